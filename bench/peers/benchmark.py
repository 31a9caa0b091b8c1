"""Compares PlumbRT with other runtimes on zoo models, in alternating rounds of one run."""

import argparse
import json
import platform
import re
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.peers import contenders, report
from bench.peers.contenders import PEER_TITLES, PLUMBRT, Contender, NoResultError, Race, Workload
from bench.peers.report import Column, Style, Values
from bench.zoo import cases, catalog

_MEBIBYTE = 2**20
_LARGE_BATCH = 10

_Measure = Callable[[dict[str, Any]], float]


@dataclass(frozen=True)
class Results:
    caption: str
    columns: list[Column]
    races: list[Race]


def latency_ms(entry: dict[str, Any]) -> float:
    return float(entry["latency_ms"]["min"])


def best(races: list[Race], title: str, measure: _Measure) -> Values:
    """For each race, the least that the contender measured in any round."""
    return [min(map(measure, race.reports.get(title, [])), default=None) for race in races]


def race(
    field: list[Contender], workloads: list[Workload], options: argparse.Namespace
) -> list[Race]:
    timing = ["--warmup=2", "--runs=1000", f"--max-seconds={options.seconds}"]
    flags = ["--warmup=0", "--runs=1"] if options.mode == "startup" else timing
    return contenders.race(
        field, workloads, [f"--threads={options.threads}", *flags], options.rounds
    )


def measure_peak(options: argparse.Namespace) -> dict[str, Any]:
    """One core's instruction set and GFLOP/s, the best of as many tries as there are rounds."""
    command = [str(options.rtbench), "--peak", "--json"]
    tries = [json.loads(contenders.run_program(command)) for _ in range(options.rounds)]
    return dict(max(tries, key=lambda entry: entry["peak_gflops"]))


def share_of_peak(races: list[Race], options: argparse.Namespace) -> Values:
    """Direct arithmetic over time, against the FMA peak. Winograd can take it past 100%."""
    if options.backend == "gpu":
        return [None] * len(races)
    per_millisecond = 1e6 * options.peak["peak_gflops"] * options.threads
    possible = [
        per_millisecond * time if time else None for time in best(races, PLUMBRT, latency_ms)
    ]
    return report.divide(best(races, PLUMBRT, lambda entry: entry.get("flops", 0)), possible)


def compare_latency(
    field: list[Contender], workloads: list[Workload], options: argparse.Namespace
) -> Results:
    races = race(field, workloads, options)
    ours, *peers = (Column(each.title, best(races, each.title, latency_ms)) for each in field)
    rivals = {peer.title: peer.values for peer in peers}
    if len(peers) > 1:
        rivals["fastest peer"] = report.least(list(rivals.values()))
    ratios = [
        Column(f"/ {title}", report.divide(ours.values, values), Style.RATIO)
        for title, values in rivals.items()
    ]
    peak = Column("of FMA peak", share_of_peak(races, options), Style.SHARE)
    if options.chart:
        caption = f"Latency at {describe_threads(options)} (shorter is better)"
        names = [workload.name for workload in workloads]
        options.chart.write_text(report.chart(caption, names, [ours, *peers]))
    caption = "Least latency in ms" + (", then PlumbRT's over each peer's" if peers else "")
    return Results(caption, [ours, *peers, *ratios, peak], races)


def compare_startup(
    field: list[Contender], workloads: list[Workload], options: argparse.Namespace
) -> Results:
    races = race(field, workloads, options)
    measures: dict[str, _Measure] = {
        "ms": lambda entry: entry["load_ms"] + entry["first_run_ms"],
        "MiB": lambda entry: entry["peak_rss_bytes"] / _MEBIBYTE,
    }
    columns = []
    for unit, measure in measures.items():
        ours = best(races, PLUMBRT, measure)
        columns.append(Column(f"{PLUMBRT} {unit}", ours))
        for peer in field[1:]:
            theirs = best(races, peer.title, measure)
            columns.append(Column(f"{peer.title} {unit}", theirs))
            columns.append(Column("ratio", report.divide(ours, theirs), Style.RATIO))
    caption = (
        "Time from opening the file to the first result, and peak memory (PlumbRT's whole process;"
        " what a peer adds to Python and its imports)"
    )
    return Results(caption, columns, races)


def repeat_batch(workload: Workload, folder: Path) -> Workload:
    for role in ("input", "output"):
        tensors = cases.read_tensors(workload.data, role)
        repeated = {name: np.repeat(array, _LARGE_BATCH, 0) for name, array in tensors.items()}
        cases.write_tensors(folder, role, repeated)
    return Workload(f"{workload.name} at batch {_LARGE_BATCH}", workload.case, folder)


def compare_batches(
    field: list[Contender], workloads: list[Workload], options: argparse.Namespace
) -> Results:
    with tempfile.TemporaryDirectory() as scratch:
        pairs = [(each, repeat_batch(each, Path(scratch) / each.name)) for each in workloads]
        races = race(field, [workload for pair in pairs for workload in pair], options)

    def growth(title: str, measure: _Measure) -> Values:
        return report.divide(best(races[1::2], title, measure), best(races[::2], title, measure))

    columns = [
        Column("batch 1, ms", best(races[::2], PLUMBRT, latency_ms)),
        Column(f"batch {_LARGE_BATCH}, ms", best(races[1::2], PLUMBRT, latency_ms)),
        Column("arena", growth(PLUMBRT, lambda entry: entry["arena_bytes"]), Style.RATIO),
        *(
            Column(f"{each.title} time", growth(each.title, latency_ms), Style.RATIO)
            for each in field
        ),
    ]
    return Results(f"Growth from batch 1 to batch {_LARGE_BATCH}", columns, races)


MODES = {"latency": compare_latency, "startup": compare_startup, "batch": compare_batches}


def describe_threads(options: argparse.Namespace) -> str:
    return "1 thread" if options.threads == 1 else f"{options.threads} threads"


def processor_name() -> str:
    match = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return match[1] if match else platform.machine()


def describe_method(field: list[Contender], options: argparse.Namespace) -> str:
    versions = ", ".join(f"{each.title} {each.version}" for each in field)
    core = "{instruction_set}, FMA peak {peak_gflops:.0f} GFLOP/s a core".format(**options.peak)
    rounds = f"best of {options.rounds} rounds"
    return f"{processor_name()} ({core}), {describe_threads(options)}, {rounds}.\n{versions}."


def describe_exceptions(races: list[Race]) -> list[str]:
    """Each missing result with its cause, and each OpenCL device that was timed."""
    notes = [
        f"- {race.name}, {title}: {why}" for race in races for title, why in race.failures.items()
    ]
    devices = {entry.get("device") for race in races for entry in race.reports.get(PLUMBRT, [])}
    return notes + [f"- {PLUMBRT} ran on {device}" for device in devices - {None, "cpu"}]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mode", choices=MODES, default="latency")
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--rtbench", type=Path, help="default: bin/rtbench under --build")
    parser.add_argument("--backend", default="cpu")
    parser.add_argument(
        "--peers", nargs="*", choices=PEER_TITLES, default=["onnxruntime", "openvino", "ncnn"]
    )
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.4, help="timed in each process")
    parser.add_argument("--markdown", type=Path, help="also write the report here")
    report.add_page_options(parser)
    parser.add_argument("--chart", type=Path, help="write latencies here as SVG")
    parser.add_argument("models", nargs="+", help="model or group names, or paths of cases")
    options = parser.parse_args()
    if min(options.threads, options.rounds, options.seconds) <= 0:
        parser.error("--threads, --rounds and --seconds must be positive")
    report.check_page_options(parser, options)
    options.rtbench = options.rtbench or options.build / "bin" / "rtbench"
    return options


def main() -> int:
    options = parse_options()
    zoo = catalog.select([name for name in options.models if "/" not in name])
    folders = [catalog.folder(options.build, model.name) for model in zoo]
    folders += [Path(name) for name in options.models if "/" in name]
    names = [case.name for case in folders]
    workloads = [Workload(case.name, case, cases.data_set(case)) for case in folders]
    try:
        ours = contenders.plumbrt(options.rtbench, options.backend)
        options.peak = measure_peak(options)
    except NoResultError as error:
        print(f"cannot run {options.rtbench}: {error}", file=sys.stderr)
        return 2
    field = [ours, *contenders.installed_peers(options.peers)]
    results = MODES[options.mode](field, workloads, options)
    paragraphs = [
        f"{results.caption}.\n{describe_method(field, options)}",
        report.markdown(names, results.columns),
        "\n".join(describe_exceptions(results.races)),
    ]
    text = "\n\n".join(filter(None, paragraphs))
    print(text)
    if options.markdown:
        options.markdown.write_text(text + "\n")
    if any(PLUMBRT in each.failures for each in results.races):
        return 1
    if options.page:
        report.rewrite_section(options.page, options.section, text)
    return 0


if __name__ == "__main__":
    sys.exit(main())
