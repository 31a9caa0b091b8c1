"""Estimates of our AArch64 kernels beside XNNPACK's. Exits with 1 past a limit."""

import argparse
import dataclasses
import statistics
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import onnx

from bench.arm_report import assembly, estimates, limits
from bench.arm_report.cores import CORES, Core
from bench.arm_report.emulator import Emulator
from bench.arm_report.layers import LAYERS, Kind, Layer
from bench.arm_report.limits import LayerResult, ModelResult
from bench.arm_report.llvm import Llvm
from bench.gpu_report.tables import grid
from bench.zoo import cases, catalog

_BACKENDS = ("cpu", "xnnpack")
_EVERY_MODEL = ["speed", "int8"]
_KEY = f"""\
These are estimates from llvm-mca and counts from qemu, and no board's speed. Each cell has ours,
XNNPACK's and their ratio. llvm-mca takes every load to hit the nearest cache.

A loop or a layer may take at most {limits.MAX_CYCLE_RATIO} of XNNPACK's cycles, and no loop may \
spill. A model may
execute at most {limits.MAX_INSTRUCTION_RATIO} of XNNPACK's instructions, and all together \
{limits.MAX_MEAN_INSTRUCTION_RATIO} by their geometric mean."""


@dataclass(frozen=True)
class Tools:
    emulator: Emulator
    llvm: Llvm


def measure_layer(tools: Tools, layer: Layer, core: Core) -> LayerResult:
    """XNNPACK chose its kernels on real cores, and llvm-mca may prefer those for another core."""
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        onnx.save(layer.model(), file.name)

        def estimate(backend: str, pose: Core) -> estimates.Estimate:
            flags = [f"--backend={backend}"]
            recording = tools.emulator.record(
                pose,
                Path(file.name),
                flags,
                with_trace=True,
                simd_first=layer.kind is Kind.LEFT_TO_XNNPACK,
            )
            return estimates.estimate(tools.llvm, core, layer, recording)

        ours = estimate("cpu", core)
        poses = (pose for pose in CORES.values() if pose.features == core.features)
        theirs = estimates.best_of([estimate("xnnpack", pose) for pose in poses])
    return LayerResult(layer.name, core.name, ours, theirs, layer.expected_function(core))


def with_loop(result: LayerResult, loop: estimates.HotLoop) -> LayerResult:
    """Offers XNNPACK's side one more loop."""
    other = dataclasses.replace(result.theirs, loop=loop)
    return dataclasses.replace(result, theirs=estimates.best_of([result.theirs, other]))


def measure_layers(
    pool: Executor, tools: Tools, layers: Sequence[Layer], cores: Sequence[Core], xnnpack: Path
) -> list[LayerResult]:
    jobs = [
        (layer, core, pool.submit(measure_layer, tools, layer, core))
        for layer in layers
        for core in cores
    ]
    loops = list(assembly.innermost_loops(tools.llvm.listing(xnnpack)))
    best = {
        (core, of_bytes): estimates.best_gemm_loop(tools.llvm, core, loops, of_bytes=of_bytes)
        for core in cores
        for of_bytes in (False, True)
    }
    return [
        with_loop(job.result(), best[core, layer.of_bytes])
        if layer.kind in (Kind.GEMM, Kind.WINOGRAD)
        else job.result()
        for layer, core, job in jobs
    ]


def count_instructions(tools: Tools, case: Path, core: Core, backend: str) -> int:
    flags = [f"--backend={backend}", f"--inputs={cases.data_sets(case)[0]}"]
    return tools.emulator.record(core, cases.model_file(case), flags).instructions


def measure_models(
    pool: Executor, tools: Tools, folders: Sequence[Path], core: Core
) -> list[ModelResult]:
    jobs = [
        [pool.submit(count_instructions, tools, folder, core, name) for name in _BACKENDS]
        for folder in folders
    ]
    return [
        ModelResult(folder.name, core.name, ours.result(), theirs.result())
        for folder, (ours, theirs) in zip(folders, jobs, strict=True)
    ]


def cell(ours: float, theirs: float) -> str:
    return f"{ours:.1f} / {theirs:.1f} = {ours / theirs:.2f}"


def layer_tables(results: Sequence[LayerResult]) -> list[str]:
    loops = {
        (each.layer, each.core): cell(each.ours.loop.cycles, each.theirs.loop.cycles)
        for each in results
        if each.ours.loop and each.theirs.loop
    }
    wholes = {
        (each.layer, each.core): cell(each.ours.cycles, each.theirs.cycles) for each in results
    }
    return [
        grid("Hot loops: cycles for 100 multiply-adds", "layer", loops),
        grid("Whole layers: cycles for 100 multiply-adds, or taps of a pool", "layer", wholes),
    ]


def model_table(results: Sequence[Sequence[ModelResult]]) -> str:
    cells = {
        (each.model, each.core): cell(each.ours / 1e6, each.theirs / 1e6)
        for on_core in results
        for each in on_core
    }
    for on_core in results:
        mean = statistics.geometric_mean(each.ratio for each in on_core)
        cells["geometric mean", on_core[0].core] = f"{mean:.2f}"
    return grid("Models: millions of instructions in one run", "model", cells)


def parse_options() -> argparse.Namespace:
    modelled = [name for name, core in CORES.items() if core.target == "aarch64"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--plugin", type=Path, required=True)
    parser.add_argument("--sysroot", type=Path, help="instead of the build's own")
    parser.add_argument("--llvm-suffix", default="")
    parser.add_argument("--arm-cores", nargs="+", choices=modelled, required=True)
    parser.add_argument("--layers", default="", help="only those whose name has this text")
    parser.add_argument("--model-cores", nargs="+", choices=CORES, required=True)
    parser.add_argument("--models", nargs="+", required=True, help="of the zoo, or cases' folders")
    return parser.parse_args()


def case_folders(build: Path, names: Sequence[str]) -> list[Path]:
    given = [Path(name) for name in names if "/" in name]
    for folder in given:
        if not folder.is_dir() or not cases.data_sets(folder):
            raise SystemExit(
                f"{folder} is not a golden case: a folder with a model and its data sets"
            )
    zoo = catalog.select([name for name in names if "/" not in name])
    return [*(catalog.folder(build, model.name) for model in zoo), *given]


def main() -> None:
    options = parse_options()
    emulator = Emulator(options.build, options.plugin.resolve(), options.sysroot)
    tools = Tools(emulator, Llvm(options.llvm_suffix))
    rtbench, sysroot = emulator.rtbench("aarch64"), emulator.sysroot("aarch64")
    xnnpack = next(sysroot.glob("usr/lib/**/libXNNPACK.so"), None)
    layers = [layer for layer in LAYERS if options.layers in layer.name]
    if not xnnpack:
        raise SystemExit(f"{sysroot} has no libXNNPACK.so")
    if not layers:
        raise SystemExit(f'no layer has "{options.layers}" in its name')
    folders = case_folders(options.build, options.models)
    is_every_model = set(folders) == set(case_folders(options.build, _EVERY_MODEL))

    loops = limits.kernel_loops(assembly.innermost_loops(tools.llvm.listing(rtbench)))
    faults = list(limits.spill_faults(loops)) if loops else ["rtbench has no named micro-kernels"]
    print(_KEY, f"Loops of micro-kernels searched for spills: {len(loops)}", sep="\n\n", flush=True)
    with ProcessPoolExecutor() as pool:
        cores = [CORES[name] for name in options.arm_cores]
        results = measure_layers(pool, tools, layers, cores, xnnpack)
        print("", *layer_tables(results), sep="\n\n", flush=True)
        counts = [measure_models(pool, tools, folders, CORES[name]) for name in options.model_cores]
    print("", model_table(counts), "", sep="\n")

    unlimited = {layer.name for layer in layers if layer.kind is Kind.LEFT_TO_XNNPACK}
    for result in results:
        faults += [] if result.layer in unlimited else limits.layer_faults(result)
    for on_core in counts:
        faults += limits.model_faults(on_core, is_every_model=is_every_model)
    print(*(f"Past a limit: {fault}" for fault in faults), sep="\n")
    print(f"{len(faults)} past the limits" if faults else "All within the limits")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
