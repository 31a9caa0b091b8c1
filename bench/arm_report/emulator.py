"""Running rtbench under qemu, and reading what the plugin recorded of one run."""

import array
import os
import subprocess
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.arm_report.cores import Core, make_root

# The first run also packs the weights.
_RECORDED_RUN = 2
_QEMU = {"aarch64": "qemu-aarch64", "armhf": "qemu-arm"}


@dataclass(frozen=True)
class Block:
    count: int
    function: str
    words: tuple[int, ...]


@dataclass(frozen=True)
class Recording:
    blocks: Sequence[Block]
    trace: Sequence[int] = ()  # indices of blocks, in the order in which they ran

    def by_function(self) -> Counter[str]:
        """Instructions executed. Those in shared libraries come under "-"."""
        counts: Counter[str] = Counter()
        for block in self.blocks:
            counts[block.function] += block.count * len(block.words)
        return counts

    @property
    def instructions(self) -> int:
        return self.by_function().total()


def parse_blocks(text: str) -> list[Block]:
    return [
        Block(int(count), function, tuple(int(word, 16) for word in words))
        for count, function, *words in map(str.split, text.splitlines())
    ]


@dataclass(frozen=True)
class Emulator:
    build: Path  # which has a folder for each target
    plugin: Path
    given_sysroot: Path | None

    def rtbench(self, target: str) -> Path:
        return self.build / target / "bin/rtbench"

    def sysroot(self, target: str) -> Path:
        return self.given_sysroot or self.build / target / "sysroot"

    def record(
        self,
        core: Core,
        model: Path,
        flags: Sequence[str],
        *,
        with_trace: bool = False,
        simd_first: bool = False,
    ) -> Recording:
        """One run on one thread."""
        with tempfile.TemporaryDirectory() as scratch:
            root, blocks, trace = (Path(scratch, name) for name in ("root", "blocks", "trace"))
            make_root(core, self.sysroot(core.target), root)
            plugin = f"{self.plugin},run={_RECORDED_RUN},blocks={blocks}"
            plugin += f",trace={trace}" if with_trace else ""
            qemu = [_QEMU[core.target], "-cpu", core.qemu_cpu, "-L", str(root), "-plugin", plugin]
            command = [*qemu, str(self.rtbench(core.target)), str(model), "--threads=1", *flags]
            order = "in-order" if core.is_in_order else "out-of-order"
            environment = {"PATH": os.environ["PATH"], "PLUMBRT_CORE": order}
            environment |= {"PLUMBRT_ISA": "neon"} if simd_first else {}
            done = subprocess.run(command, env=environment, capture_output=True, text=True)
            if done.returncode != 0 or not blocks.read_text():
                raise SystemExit(f"{' '.join(command)} recorded no run:\n{done.stderr}")
            indices = array.array("I", trace.read_bytes() if with_trace else b"")
            return Recording(parse_blocks(blocks.read_text()), indices)
