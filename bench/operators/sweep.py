"""Times single operators beside ONNX Runtime, and lists them from the worst ratio down."""

import argparse
import importlib.metadata
import re
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from bench.operators import catalog
from bench.operators.entry import Entry
from bench.operators.timing import MAX_RATIO, NEGLIGIBLE_MS, Result, Setup, measure
from bench.peers import benchmark, contenders, report
from bench.peers.contenders import PEER_TITLES, PLUMBRT
from bench.zoo import library

_PEER = PEER_TITLES["onnxruntime"]
_PAGE_ROWS = 12


def select(patterns: list[str]) -> list[Entry]:
    """The entries whose `group/name` matches any pattern."""
    return [
        entry
        for group, entries in catalog.groups().items()
        for entry in entries
        if any(re.search(pattern, f"{group}/{entry.name}") for pattern in patterns or [""])
    ]


def measure_all(entries: list[Entry], options: argparse.Namespace) -> list[Result]:
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for index, entry in enumerate(entries):
            contenders.show_progress(f"{index + 1} of {len(entries)}: {entry.name[:60]}")
            scratch = (options.keep or Path(folder)) / re.sub(r"\W+", "_", entry.name)[:200]
            setup = Setup(options.build, options.backend, options.threads, scratch)
            results.append(measure(entry, setup))
            if not options.keep:
                shutil.rmtree(scratch)
    contenders.show_progress("")
    return results


def table(results: list[Result]) -> str:
    rows = [("ratio", f"{PLUMBRT} ms", f"{_PEER} ms", "entry", "kernels")]
    rows += [
        (f"{one.ratio:.2f}", f"{one.ours_ms:.3f}", f"{one.theirs_ms:.3f}", one.name, one.kernels)
        for one in results
    ]
    widths = [max(len(row[column]) for row in rows) for column in range(3)]
    rows.insert(
        1, ("-" * 4 + ":", "-" * (widths[1] - 1) + ":", "-" * (widths[2] - 1) + ":", "-", "-")
    )
    padded = ([*map(str.rjust, row, widths), *row[3:]] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in padded)


def summary(timed: list[Result], options: argparse.Namespace) -> str:
    mean = statistics.geometric_mean(result.ratio for result in timed)
    return (
        f"{len(timed)} entries take {mean:.2f} of {_PEER}'s time (geometric mean)."
        f" {sum(result.is_slow for result in timed)} take over {NEGLIGIBLE_MS} ms"
        f" and over {MAX_RATIO} times as long.\n"
        f"{benchmark.processor_name()}, {benchmark.describe_threads(options)},"
        f" {options.backend}, {_PEER} {importlib.metadata.version('onnxruntime')}."
    )


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--backend", choices=library.BACKENDS, default="cpu")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rows", type=int, help="show only this many of the worst")
    parser.add_argument("--part", default="1/1", help="K/N: every Nth entry, from the Kth on")
    parser.add_argument("--keep", type=Path, help="leave each model and its inputs under here")
    report.add_page_options(parser)
    parser.add_argument("patterns", nargs="*", help="regular expressions, for GROUP/ENTRY")
    options = parser.parse_args()
    report.check_page_options(parser, options)
    if options.threads <= 0:
        parser.error("--threads must be positive")
    for product in ("lib/libplumbrt.so", "bin/rtbench"):
        if not (options.build / product).exists():
            parser.error(f"{options.build} has no {product}")
    if not (part := re.fullmatch(r"([1-9]\d*)/([1-9]\d*)", options.part)):
        parser.error("--part must be like 2/3")
    try:
        options.entries = select(options.patterns)[int(part[1]) - 1 :: int(part[2])]
    except re.error as error:
        parser.error(f"bad pattern: {error}")
    if not options.entries:
        parser.error("no entry matches")
    return options


def main() -> int:
    options = parse_options()
    results = measure_all(options.entries, options)
    timed = [result for result in results if not result.fault and not result.refusal]
    timed.sort(key=lambda result: (result.ours_ms > NEGLIGIBLE_MS, result.ratio), reverse=True)
    if timed:
        print(f"{table(timed[: options.rows])}\n\n{summary(timed, options)}")
    for result in results:
        if result.fault:
            print(f"- {result.name}, {PLUMBRT}: {result.fault}")
        if result.refusal:
            print(f"- {result.name}, {_PEER}: {result.refusal}")
    if not timed or any(result.fault for result in results):
        return 1
    if options.page:
        text = f"{summary(timed, options)}\n\n{table(timed[:_PAGE_ROWS])}"
        report.rewrite_section(options.page, options.section, text)
    return int(any(result.is_slow for result in timed))


if __name__ == "__main__":
    sys.exit(main())
