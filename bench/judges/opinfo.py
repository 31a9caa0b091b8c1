"""Writes PyTorch's OpInfo samples as golden cases, where ONNX Runtime agrees with PyTorch."""

import argparse
import fnmatch
import gc
import multiprocessing
import os
import random
import signal
from collections import Counter
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from itertools import repeat
from pathlib import Path

import torch

from bench.judges import opinfo_cases, opinfo_export
from bench.judges.opinfo_cases import KEPT, NO_SAMPLE, NOT_EXPORTED, Job
from bench.judges.opinfo_samples import OPERATORS
from bench.zoo.catalog import Exporter

# How many samples of an operator to export in each type: through TorchScript, and through dynamo,
# which takes thirty times as long.
_TURNS = {
    "float32": (24, 2),
    "float16": (3, 0),
    "float64": (3, 0),
    "int64": (4, 1),
    "int32": (3, 0),
    "int16": (1, 0),
    "int8": (2, 0),
    "uint8": (2, 0),
    "bool": (2, 0),
}
_MAX_FAILED_EXPORTS = 6  # in a row, after which the exporter is taken to lack the operator
_TIME_LIMIT_SECONDS = 120
_FORK = multiprocessing.get_context("fork")  # importing PyTorch again would take seconds

Series = list[Job]  # the turns of one operator, type and exporter


def plan(patterns: list[str], share: float) -> list[Series]:
    """A smaller share is a subset of a larger one, with the same cases under the same names."""
    return [
        [Job(name, dtype, exporter, turn) for turn in range(count)]
        for name, operator in OPERATORS.items()
        if any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)
        for dtype, counts in _TURNS.items()
        if operator.supports_dtype(getattr(torch, dtype), "cpu")
        and random.Random(f"{name}-{dtype}").random() < share
        for exporter, count in zip((Exporter.TORCHSCRIPT, Exporter.DYNAMO), counts, strict=True)
        if count
    ]


def _send_output_to(log: Path) -> None:
    with log.open("a") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)


def _run_job(job: Job, folder: Path) -> list[str]:
    signal.alarm(_TIME_LIMIT_SECONDS)
    with torch.no_grad():
        return opinfo_cases.make_cases(job, folder / job.operator)


class _Worker:
    """A process that is replaced when it dies: odd samples crash both PyTorch and ONNX Runtime."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._start()

    def _start(self) -> None:
        self._pool = ProcessPoolExecutor(1, _FORK, _send_output_to, (self._folder / "log.txt",))

    def run(self, job: Job) -> list[str]:
        try:
            return self._pool.submit(_run_job, job, self._folder).result()
        except BrokenExecutor:
            self.stop()
            self._start()
            return ["a judge crashed"]

    def stop(self) -> None:
        self._pool.shutdown()


def _run_all(work: list[Series], folder: Path) -> Counter[str]:
    outcomes: Counter[str] = Counter()
    worker = _Worker(folder)
    for series in work:
        failed_exports = 0
        for job in series:
            results = worker.run(job)
            failed_exports = failed_exports + 1 if results == [NOT_EXPORTED] else 0
            if results == [NO_SAMPLE] or failed_exports > _MAX_FAILED_EXPORTS:
                break
            outcomes.update(results)
    worker.stop()
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("operators", nargs="*", default=["*"], help="OpInfo names or globs")
    parser.add_argument("--share", type=float, default=1, help="of the operators in each type")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    work = plan(options.operators, options.share)
    options.folder.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    opinfo_export.prepare_dynamo()
    gc.freeze()
    random.Random(0).shuffle(work)  # to give each process an equal part
    work.sort(key=lambda series: series[0].exporter is Exporter.DYNAMO)
    parts = [work[first :: options.jobs] for first in range(options.jobs)]
    with ProcessPoolExecutor(options.jobs, _FORK) as pool:
        outcomes = sum(pool.map(_run_all, parts, repeat(options.folder)), Counter[str]())
    counts = "; ".join(f"{name}: {count}" for name, count in outcomes.most_common())
    print("OpInfo:", counts, flush=True)
    if not outcomes[KEPT]:
        raise SystemExit(f"no case was kept: see {options.folder / 'log.txt'}")
    _send_output_to(options.folder / "log.txt")  # Triton lists its leaks at exit


if __name__ == "__main__":
    main()
