"""Checks whole .tflite models on PlumbRT's backends against LiteRT, with fallback forbidden."""

import argparse
import multiprocessing
import sys
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.tflite import litert
from bench.zoo import cases
from bench.zoo.cases import Array, Tensors
from bench.zoo.library import BACKENDS, Context, LibraryError

Series = list[Array]  # one output, for each data set
_MISS_MARGIN = 1.5


@dataclass(frozen=True)
class Gap:
    """How far one series is from another."""

    largest: float  # as litert.distance gives it
    mean: float

    @staticmethod
    def between(first: Series, second: Series) -> "Gap":
        largest = max(map(litert.distance, first, second))
        if largest in (0, np.inf):
            return Gap(largest, largest)
        pairs = zip(first, second, strict=True)
        differences = [np.abs(a.astype(np.float64) - b).ravel() for a, b in pairs]
        return Gap(largest, float(np.concatenate(differences).mean()))


@dataclass(frozen=True)
class Output:
    name: str
    series: list[Series]  # from XNNPACK and, in a quantized model, from the reference kernels
    floor: float  # the difference that is always allowed
    margin: float = 1  # how many times the two sets' own gap is allowed

    @property
    def allowed(self) -> Gap:
        own = Gap.between(self.series[-1], self.series[0])
        return Gap(max(own.largest * self.margin, self.floor), own.mean * self.margin)

    def judge(self, ours: Series) -> tuple[bool, Gap]:
        """Whether `ours` is near enough to either kernel set, and how near."""
        allowed, verdicts = self.allowed, []
        for gap in (Gap.between(ours, theirs) for theirs in self.series):
            is_as_near = gap.largest <= allowed.largest and gap.mean <= allowed.mean
            verdicts.append((gap.largest <= self.floor or is_as_near, gap))
        return min(verdicts, key=lambda verdict: (not verdict[0], verdict[1].mean))


def _read(case: Path, role: str) -> list[Tensors]:
    return [cases.read_tensors(folder, role) for folder in cases.data_sets(case)]


def expected_outputs(case: Path, margin: float = 1) -> list[Output]:
    runs, stepped = [_read(case, "output")], set()
    model = cases.model_file(case).read_bytes()
    try:
        reference = litert.Session(model, litert.Kernels.REFERENCE, carries_variables=True)
    except RuntimeError:  # it has none of MediaPipe's operators
        reference = None
    if reference and reference.is_quantized:
        runs.append(list(map(reference.run, _read(case, "input"))))
        stepped = {port["name"] for port in reference.outputs if port["quantization"][0]}
    return [
        Output(
            name,
            [[tensors[name] for tensors in run] for run in runs],
            cases.FLOAT_TOLERANCE if array.dtype.kind == "f" else int(name in stepped),
            margin,
        )
        for name, array in runs[0][0].items()
    ]


def _run(case: Path, names: list[str], backend: str, options: argparse.Namespace) -> list[Tensors]:
    model, fallback = cases.model_file(case), backend != "gpu"
    with Context(options.library, model, names, backend, options.threads, fallback) as context:
        return list(map(context.run, _read(case, "input")))


def check(
    case: Path, outputs: list[Output], backend: str, options: argparse.Namespace
) -> tuple[str, list[str]]:
    """The table's cell, and the faults. A crash fails that cell alone."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        try:
            runs = pool.submit(
                _run, case, [each.name for each in outputs], backend, options
            ).result()
        except LibraryError as error:
            return "FAIL", [str(error)]
        except BrokenExecutor:
            return "FAIL", ["crashed"]
    judged = [(each, *each.judge([run[each.name] for run in runs])) for each in outputs]
    faults = [
        f"{output.name} is off by {gap.largest:.3g}, and {gap.mean:.3g} on average"
        f" (allowed: {output.allowed.largest:.3g} and {output.allowed.mean:.3g})"
        for output, is_near, gap in judged
        if not is_near
    ]
    worst, _, gap = max(
        judged, key=lambda entry: entry[2].largest / (entry[0].allowed.largest or 1)
    )
    return f"{'FAIL ' * bool(faults)}{gap.largest:.2g} / {worst.allowed.largest:.2g}", faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", type=Path, default=Path("build/lib/libplumbrt.so"))
    parser.add_argument("--backends", nargs="+", choices=BACKENDS, default=BACKENDS)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument(
        "--known-misses",
        nargs="*",
        default=[],
        help=f"models that are held to {_MISS_MARGIN} times the kernel sets' own gap",
    )
    parser.add_argument("cases", type=Path, nargs="+")
    options = parser.parse_args()
    width = max(len(case.name) for case in options.cases)

    def show(label: str, cells: list[str]) -> None:
        print(label.ljust(width), *(cell.rjust(21) for cell in cells), flush=True)

    print("The largest difference from LiteRT / the one allowed, in the output nearest its limit.")
    show("model", options.backends)
    failed = 0
    faults: list[str] = []
    for case in options.cases:
        outputs = expected_outputs(case, _MISS_MARGIN if case.name in options.known_misses else 1)
        results = {each: check(case, outputs, each, options) for each in options.backends}
        show(case.name, [cell for cell, _ in results.values()])
        found = [f"{case.name}, {each}: {fault}" for each in results for fault in results[each][1]]
        failed, faults = failed + bool(found), faults + found
    print(*faults, f"{len(options.cases) - failed} passed, {failed} failed", sep="\n")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
