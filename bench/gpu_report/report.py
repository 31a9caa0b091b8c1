"""Counts what GPU compilers make of some models' programs, and fails past the limits."""

import argparse
import os
import shutil
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path

from bench.gpu_report import compilers, limits, tables, workloads
from bench.gpu_report.compilers import Compiler
from bench.gpu_report.limits import Measurements, Program, Run
from bench.gpu_report.pose import PoseError, steady_run
from bench.gpu_report.workloads import Workload

_PLAIN = Path(__file__).parent / "plain"
_PRODUCT_KERNELS = ("gemm_direct", "gemm_local")


@dataclass
class Posed:
    runs: list[Run] = field(default_factory=list)
    users: dict[Path, list[Workload]] = field(default_factory=dict)  # of each program
    failures: list[str] = field(default_factory=list)


def pose(gpu: str, lacks: str, chosen: Sequence[Workload], build: Path, folder: Path) -> Posed:
    """Gathers the programs in the folder, with those that only prepare weights."""
    posed = Posed()
    for workload in chosen:
        try:
            calls = steady_run(build, gpu, workload.arguments, folder / "new", lacks)
        except PoseError as error:
            posed.failures.append(str(error))
            shutil.rmtree(folder / "new")
            continue
        (folder / f"{workload.name}-{workload.precision}.txt").write_text("\n".join([*calls, ""]))
        launches = [call.split()[1] for call in calls if call.startswith("launch")]
        waits = sum(call.startswith("wait") for call in calls)
        posed.runs.append(Run(gpu, workload.name, workload.precision, launches, waits))
        for source in sorted(folder.glob("new/*.cl")):
            posed.users.setdefault(source.replace(folder / source.name), []).append(workload)
    return posed


def kind_of(source: Path) -> str:
    kernel = source.stem.partition("-")[0]
    if kernel not in _PRODUCT_KERNELS:
        return kernel
    return "convolution" if "#define INDIRECT 1\n" in source.read_text() else "gemm"


def measure(
    chosen: Sequence[Compiler], posed: dict[str, Posed], options: argparse.Namespace
) -> Measurements:
    runs = [run for each in posed.values() for run in each.runs]
    ours = [
        (compiler, source)
        for compiler in chosen
        for source in posed[compiler.name].users
        if any(
            fnmatch(name, glob)
            for name in (source.stem, kind_of(source))
            for glob in options.kernels
        )
    ]
    jobs = {kind_of(source) for _, source in ours} | {run.model for run in runs}
    plain = [(each, path) for each in chosen for path in _PLAIN.glob("*.cl") if path.stem in jobs]
    results = compilers.measure_all(ours + plain, options.tools)
    programs = []
    for compiler, source in ours:
        users = posed[compiler.name].users[source]
        program = Program(
            gpu=compiler.name,
            name=source.stem,
            kind=kind_of(source),
            precision=max(user.precision for user in users),
            result=results[compiler, source],
            models=list(dict.fromkeys(user.name for user in users)),
        )
        programs.append(program)
    plain_results = {(each.name, path.stem): results[each, path] for each, path in plain}
    return Measurements(runs, programs, plain_results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    workloads.add_options(parser)
    compilers.add_options(parser)
    precisions = ("fp32", "fp16")
    parser.add_argument("--precisions", nargs="+", choices=precisions, default=precisions)
    parser.add_argument("--kernels", nargs="+", default=["*"], help="globs of those to compile")
    options = parser.parse_args()

    chosen = compilers.chosen(options)
    folder = options.build / "gpu-report"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    models = workloads.workloads(options.models, options.precisions, options.zoo, folder)
    # There is no compiler for Adreno, so it only has its launches counted.
    lacks = {compiler.name: compiler.lacks for compiler in chosen} | {"adreno": ""}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        poses = pool.map(
            lambda gpu: pose(gpu, lacks[gpu], models, options.build, folder / gpu), lacks
        )
        posed = dict(zip(lacks, poses, strict=True))
    measured = measure(chosen, posed, options)

    faults = [failure for each in posed.values() for failure in each.failures]
    faults += limits.breaches(measured)
    verdict = (
        "\n".join([f"{len(faults)} past the limits:\n", *faults]) if faults else "All are met."
    )
    text = f"{tables.summary(measured)}\n\n## Limits\n\n{limits.STATEMENT}\n\n{verdict}"
    (folder / "report.md").write_text(f"{text}\n\n{tables.details(measured)}\n")
    print(
        f"{text}\n\nEach program's counts are in {folder}/report.md, and its source is beside that."
    )
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
