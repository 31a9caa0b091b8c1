"""Times one model on two cores that it does not have to itself, beside other runtimes."""

import argparse
import contextlib
import dataclasses
import os
import statistics
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.peers import contenders, report
from bench.peers.benchmark import processor_name
from bench.peers.contenders import PEER_TITLES, Contender, NoResultError, Workload
from bench.zoo import cases, catalog

_STATISTICS = ("median", "p99")
_OVERSUBSCRIBED_RATIO = 1.5  # the most that too many threads may cost, over one thread

Figures = dict[str, float]  # milliseconds, by statistic


@dataclasses.dataclass(frozen=True)
class Condition:
    name: str
    threads: int | None = None  # None: the runtime's default
    cores: int = 2
    processes: int = 1
    has_neighbour: bool = False

    @property
    def is_oversubscribed(self) -> bool:
        return (self.threads or 0) > self.cores

    @property
    def is_contended(self) -> bool:
        return self.is_oversubscribed or self.processes > 1 or self.has_neighbour


_ONE_THREAD = Condition("alone, 1 thread", threads=1)
_CONDITIONS = [
    _ONE_THREAD,
    Condition("alone, 2 threads", threads=2),
    Condition("two processes, default threads", processes=2),
    Condition("4 threads", threads=4),
    Condition("2 threads on one core", threads=2, cores=1),
    Condition("one busy neighbour", has_neighbour=True),
]


@contextlib.contextmanager
def imposed(condition: Condition) -> Iterator[None]:
    """Limits the programs that start meanwhile to the condition's cores, beside its neighbour."""
    allowed = os.sched_getaffinity(0)
    with contextlib.ExitStack() as stack:
        os.sched_setaffinity(0, sorted(allowed)[: condition.cores])
        stack.callback(os.sched_setaffinity, 0, allowed)
        if condition.has_neighbour:
            busy = subprocess.Popen([sys.executable, "-c", "while True: pass"])
            stack.enter_context(busy)
            stack.callback(busy.kill)
        yield


def measure(
    contender: Contender, workload: Workload, condition: Condition, seconds: float
) -> Figures:
    """Of several processes, the worst counts."""
    flags = ["--warmup=2", "--runs=100000", f"--max-seconds={seconds}"]
    if condition.threads:
        flags.append(f"--threads={condition.threads}")
    with imposed(condition), ThreadPoolExecutor(condition.processes) as starter:
        started = [
            starter.submit(contender.measure, workload, flags) for _ in range(condition.processes)
        ]
        latencies = [each.result()["latency_ms"] for each in started]
    return {name: max(each[name] for each in latencies) for name in _STATISTICS}


def race(
    field: list[Contender], workload: Workload, options: argparse.Namespace
) -> dict[tuple[str, Condition], Figures]:
    """For each title and condition, the median over the rounds."""
    rounds: dict[tuple[str, Condition], list[Figures]] = {}
    for index in range(options.rounds):
        for condition in _CONDITIONS:
            contenders.show_progress(f"round {index + 1} of {options.rounds}: {condition.name}")
            for contender in field:
                figures = measure(contender, workload, condition, options.seconds)
                rounds.setdefault((contender.title, condition), []).append(figures)
    contenders.show_progress("")
    return {
        key: {name: statistics.median(figures[name] for figures in each) for name in _STATISTICS}
        for key, each in rounds.items()
    }


def find_misses(results: dict[tuple[str, Condition], Figures]) -> Iterator[str]:
    for condition in _CONDITIONS:
        theirs = results.get((PEER_TITLES["onnxruntime"], condition))
        for name in _STATISTICS:
            if theirs and condition.is_contended and results["cpu", condition][name] > theirs[name]:
                yield f"- {condition.name}: the {name} on cpu is above ONNX Runtime's"
        for backend in ("cpu", "xnnpack"):
            ratio = results[backend, condition]["median"] / results[backend, _ONE_THREAD]["median"]
            if condition.is_oversubscribed and ratio > _OVERSUBSCRIBED_RATIO:
                yield f"- {condition.name}: {backend} takes {ratio:.1f} times one thread's time"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--rtbench", type=Path, default=Path("build/bin/rtbench"))
    parser.add_argument("--peers", nargs="*", choices=("onnxruntime", "openvino"), default=[])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=2, help="timed in each process")
    report.add_page_options(parser)
    parser.add_argument("model", choices=catalog.MODELS, metavar="MODEL")
    options = parser.parse_args()
    if min(options.rounds, options.seconds) <= 0:
        parser.error("--rounds and --seconds must be positive")
    if len(os.sched_getaffinity(0)) < 2:
        parser.error("this benchmark needs two cores")
    report.check_page_options(parser, options)
    return options


def main() -> int:
    options = parse_options()
    case = catalog.folder(options.build, options.model)
    peers = contenders.installed_peers(options.peers)
    try:
        field = [
            dataclasses.replace(contenders.plumbrt(options.rtbench, backend), title=backend)
            for backend in ("cpu", "xnnpack")
        ] + peers
        results = race(field, Workload(case.name, case, cases.data_set(case)), options)
    except NoResultError as error:
        print(f"no result: {error}", file=sys.stderr)
        return 2
    columns = [
        report.Column(
            each.title if name == "median" else name,
            [results[each.title, condition][name] for condition in _CONDITIONS],
        )
        for each in field
        for name in _STATISTICS
    ]
    versions = "".join(f", {peer.title} {peer.version}" for peer in peers)
    misses = "\n".join(find_misses(results))
    paragraphs = [
        f"Median latency of {options.model} in ms, each followed by its 99th percentile.\n"
        f"{processor_name()}, two cores, the median of {options.rounds} rounds{versions}.",
        report.markdown([each.name for each in _CONDITIONS], columns, "condition"),
        misses,
    ]
    text = "\n\n".join(filter(None, paragraphs))
    print(text)
    if options.page:
        report.rewrite_section(options.page, options.section, text)
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
