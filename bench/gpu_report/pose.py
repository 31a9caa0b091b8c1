"""Writes a model's OpenCL programs for a GPU that is not here, and prints one run's calls."""

import argparse
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

GPUS = ("mali-g57", "mali-g52", "adreno", "intel", "nvidia", "amd")


class PoseError(Exception):
    """rtbench could not run the model."""


def extra_calls(shorter: Sequence[str], longer: Sequence[str]) -> list[str]:
    """The calls of one run, from the logs of two benchmarks that differ by that run."""
    pairs = enumerate(zip(shorter, longer, strict=False))
    start = next((i for i, (a, b) in pairs if a != b), len(shorter))
    return list(longer[start : start + len(longer) - len(shorter)])


def steady_run(
    build: Path, gpu: str, arguments: Sequence[str], folder: Path, disabled: str = ""
) -> list[str]:
    """Returns the calls of a run after warming up, and leaves the programs in the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    log = folder / "calls.txt"
    environment = os.environ | {
        "PLUMBRT_OPENCL_LIBRARY": str(build.resolve() / "lib/libposing_driver.so"),
        "PLUMBRT_POSE": gpu,
        "PLUMBRT_POSE_FOLDER": str(folder),
    }
    if disabled:
        environment["PLUMBRT_OPENCL_DISABLE"] = disabled
    command = [str(build / "bin/rtbench"), *arguments, "--backend=gpu", "--threads=1"]
    logs = []
    for runs in (1, 2):
        log.write_text("")
        done = subprocess.run(
            [*command, f"--runs={runs}"], env=environment, capture_output=True, text=True
        )
        if done.returncode != 0:
            raise PoseError(f"{' '.join(arguments)} as {gpu}: {done.stderr.strip()}")
        logs.append(log.read_text().splitlines())
    log.unlink()
    return extra_calls(logs[0], logs[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("gpu", choices=GPUS)
    parser.add_argument("folder", type=Path, help="for the programs")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="the model and rtbench's flags")
    options = parser.parse_args()
    try:
        calls = steady_run(options.build, options.gpu, options.arguments, options.folder)
    except PoseError as error:
        sys.exit(str(error))
    launches = [call.split()[1] for call in calls if call.startswith("launch")]
    waits = sum(call.startswith("wait") for call in calls)
    print(*calls, sep="\n")
    print(f"{len(launches)} launches, {len(set(launches))} programs, {waits} waits")


if __name__ == "__main__":
    main()
