"""Writes the random graphs and the one-node sweeps as golden cases, with outside values."""

import argparse
import shutil
import signal
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from pathlib import Path

import onnx

from bench.judges.conditioning import Case
from bench.judges.nodes import RefusedError
from bench.judges.sweeps import draw_sweep
from bench.zoo import cases

MAX_SECONDS = 120  # for one case, after which its process ends

Job = Callable[[], set[str]]  # writes a case, and says what is notable about it


def _write(folder: Path, model: onnx.ModelProto, inputs: list[cases.Tensors]) -> set[str]:
    signal.alarm(MAX_SECONDS)
    try:
        case = Case(model, inputs)
    except RefusedError:
        return {"left out: no outside runtime runs it"}
    for index, data_set in enumerate(case.sets):
        for role in ("input", "output"):
            cases.write_tensors(cases.data_set(folder, index), role, case.tensors(data_set, role))
    cases.write_settings(folder, case.settings())
    onnx.save(case.model, cases.model_file(folder))
    notes = {f"written, around the defect {name}" for each in case.sets for name in each.defects}
    return notes | ({"written", "written, with cuts"} if case.cuts else {"written"})


def _write_sweep(folder: Path, seed: int) -> set[str]:
    name, model, inputs = draw_sweep(seed)
    return _write(folder / name, model, [inputs])


def _write_graph(folder: Path, source: Path) -> set[str]:
    inputs = [cases.read_tensors(each, "input") for each in cases.data_sets(source)]
    return _write(folder / source.name, onnx.load(cases.model_file(source)), inputs)


def _report(title: str, jobs: list[Job]) -> None:
    """The jobs run in another process, since odd attributes can crash ONNX Runtime."""
    notes: Counter[str] = Counter()
    worker = ProcessPoolExecutor(1)
    for job in jobs:
        try:
            notes.update(worker.submit(job).result())
        except BrokenProcessPool:
            notes["left out: ONNX Runtime crashes or hangs"] += 1
            worker = ProcessPoolExecutor(1)
    worker.shutdown()
    print(f"{len(jobs)} {title}")
    for note, count in sorted(notes.items()):
        print(f"{count:8} {note}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="replaced by the cases")
    parser.add_argument("--drafts", type=Path, required=True, help="the graphs, without outputs")
    parser.add_argument("--sweeps", type=int, required=True, help="how many")
    parser.add_argument("--seed", type=int, default=0, help="the first sweep's")
    arguments = parser.parse_args()
    folder, sources = arguments.folder, arguments.drafts

    shutil.rmtree(folder, ignore_errors=True)
    for title, pattern in ("random graphs", "graph_*"), ("proposals that ref refused", "refused_*"):
        _report(title, [partial(_write_graph, folder, path) for path in sources.glob(pattern)])
    seeds = range(arguments.seed, arguments.seed + arguments.sweeps)
    _report("sweeps", [partial(_write_sweep, folder, seed) for seed in seeds])


if __name__ == "__main__":
    main()
