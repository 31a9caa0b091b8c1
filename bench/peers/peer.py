"""Measures one model in another runtime, with rtbench's flags and JSON keys."""

import argparse
import json
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np

from bench.peers.engines import ENGINES, Run
from bench.zoo import cases

_Result = TypeVar("_Result")


def timed(action: Callable[[], _Result]) -> tuple[_Result, float]:
    """The action's result, and the milliseconds that it took."""
    started = time.perf_counter()
    result = action()
    return result, 1e3 * (time.perf_counter() - started)


def memory_bytes(field: str) -> int:
    match = re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return 1024 * int(match[1]) if match else 0


def measure_latency(run: Run, options: argparse.Namespace) -> dict[str, float]:
    for _ in range(options.warmup):
        run()
    deadline = time.monotonic() + options.max_seconds
    latencies = [timed(run)[1]]
    while len(latencies) < options.runs and time.monotonic() < deadline:
        latencies.append(timed(run)[1])
    p99 = np.percentile(latencies, 99, method="inverted_cdf")  # the nearest rank, as in rtbench
    return {"min": min(latencies), "median": float(np.median(latencies)), "p99": float(p99)}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", choices=ENGINES)
    parser.add_argument("model", type=Path)
    for flag in ("--inputs", "--save-outputs"):
        parser.add_argument(flag, type=Path, required=True)
    parser.add_argument("--threads", type=int, default=0, help="0: the runtime's own choice")
    for flag in ("--runs", "--warmup"):
        parser.add_argument(flag, type=int, default=1)
    parser.add_argument("--max-seconds", type=float, default=1)
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    inputs = cases.read_tensors(options.inputs, "input")
    engine = ENGINES[options.engine]()
    baseline = memory_bytes("VmRSS")
    run, load_ms = timed(lambda: engine.open(options.model, inputs, options.threads))
    outputs, first_run_ms = timed(run)
    report = {
        "load_ms": load_ms,
        "first_run_ms": first_run_ms,
        "latency_ms": measure_latency(run, options),
        "peak_rss_bytes": memory_bytes("VmHWM") - baseline,  # Python and the imports do not count
    }
    named = {f"output_{index}": array for index, array in enumerate(outputs)}
    cases.write_tensors(options.save_outputs, "output", named)
    print(json.dumps(report))


if __name__ == "__main__":
    main()
