"""Compiles the GPU variants among a folder's programs, and fails if one spills."""

import argparse
import sys
from pathlib import Path

from bench.gpu_report import compilers
from bench.gpu_report.compilers import Compiler, Mali
from bench.gpu_report.limits import memory_fault


def is_for(compiler: Compiler, source: Path) -> bool:
    """Only the desktop variant has tiles in local memory."""
    if isinstance(compiler, Mali) and source.name.startswith("gemm_local-"):
        return False
    return "#define ON_CPU 0\n" in source.read_text()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    compilers.add_options(parser)
    options = parser.parse_args()
    sources = sorted(options.folder.glob("*.cl"))
    chosen = compilers.chosen(options)
    jobs = [
        (compiler, source) for compiler in chosen for source in sources if is_for(compiler, source)
    ]
    if not jobs:
        sys.exit(f"{options.folder} has no program for a GPU")
    results = compilers.measure_all(jobs, options.tools)
    faults = [
        f"{compiler.name}: {source} {fault}"
        for (compiler, source), result in results.items()
        if (fault := memory_fault(result))
    ]
    names = ", ".join(options.compilers)
    print(*faults, f"{len(jobs)} programs compiled for {names}; {len(faults)} failed", sep="\n")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
