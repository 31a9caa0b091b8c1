"""LLVM's disassembler, and llvm-mca's estimate of how long instructions take on a core."""

import re
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.arm_report.cores import Core

# The C library may use any extension that the emulator has.
_EXTENSIONS = "--mattr=+v8.6a,+dotprod,+i8mm,+fullfp16,+sve"
_NO_VIEWS = ("--instruction-info=false", "--resource-pressure=false")


@dataclass(frozen=True)
class Llvm:
    suffix: str  # of the programs' names, such as "-19"

    def _run(self, program: str, arguments: Sequence[str], text: str = "") -> str:
        command = [program + self.suffix, *arguments]
        done = subprocess.run(command, input=text, capture_output=True, text=True)
        if done.returncode != 0:
            raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr[:2000]}")
        return done.stdout

    def listing(self, binary: Path) -> str:
        return self._run("llvm-objdump", ["-d", "--no-show-raw-insn", _EXTENSIONS, str(binary)])

    def disassemble(self, words: Iterable[int]) -> dict[int, str]:
        distinct = sorted(set(words))
        text = " ".join(f"{byte:#x}" for word in distinct for byte in word.to_bytes(4, "little"))
        output = self._run("llvm-mc", ["--triple=aarch64", _EXTENSIONS, "--disassemble"], text)
        lines = (line.split("//")[0].strip() for line in output.splitlines())
        instructions = [line for line in lines if line and not line.startswith(".")]
        return dict(zip(distinct, instructions, strict=True))

    def cycles(self, core: Core, regions: Sequence[Sequence[str]], iterations: int) -> list[float]:
        """For one iteration of each region. Every load hits the nearest cache."""
        text = "".join(
            "# LLVM-MCA-BEGIN\n" + "\n".join(region) + "\n# LLVM-MCA-END\n" for region in regions
        )
        arguments = ["--mtriple=aarch64", f"--mcpu={core.llvm_cpu}", f"--iterations={iterations}"]
        # A call is followed by what it runs. LLVM has no timing for a few system instructions.
        arguments += ["--call-latency=1", "--skip-unsupported-instructions=lack-sched"]
        output = self._run("llvm-mca", [*arguments, *_NO_VIEWS], text)
        totals = re.findall(r"Total Cycles:\s+(\d+)", output)
        return [int(total) / iterations for total, _ in zip(totals, regions, strict=True)]
