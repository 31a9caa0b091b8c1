"""The cores that the report estimates for, and a root that makes qemu's guest pose as one."""

from dataclasses import dataclass
from pathlib import Path

_ARMV7 = "half thumb fastmult vfp edsp neon vfpv3 tls vfpv4 idiva idivt vfpd32 lpae evtstrm"
_BASELINE = "fp asimd evtstrm aes pmull sha1 sha2 crc32 cpuid"
_ARMV8_2 = f"{_BASELINE} atomics fphp asimdhp asimdrdm lrcpc dcpop asimddp"


@dataclass(frozen=True)
class Core:
    name: str
    qemu_cpu: str
    llvm_cpu: str
    part: int  # the design's number in the main ID register
    features: str  # as /proc/cpuinfo lists them
    is_in_order: bool = False
    target: str = "aarch64"  # as make calls it. For the other, only instructions are counted

    @property
    def has_dot_product(self) -> bool:
        return "asimddp" in self.features

    @property
    def has_i8mm(self) -> bool:
        return "i8mm" in self.features


# qemu 7 has no Cortex-A55, whose instructions are an A76's. LLVM, up to 22 at least, schedules a
# Cortex-A76 as an A57. The Neoverse N1 is the A76's pipeline in a server, and has its own model.
A53 = Core("A53", "cortex-a53", "cortex-a53", 0xD03, _BASELINE, is_in_order=True)
A55 = Core("A55", "cortex-a76", "cortex-a55", 0xD05, _ARMV8_2, is_in_order=True)
A72 = Core("A72", "cortex-a72", "cortex-a72", 0xD08, _BASELINE)
A76 = Core("A76", "cortex-a76", "neoverse-n1", 0xD0B, _ARMV8_2)
# The first big core with i8mm. qemu's `max` has those instructions.
A710 = Core("A710", "max", "cortex-a710", 0xD47, f"{_ARMV8_2} i8mm")
A7 = Core("A7", "cortex-a7", "cortex-a7", 0xC07, _ARMV7, is_in_order=True, target="armhf")

CORES = {core.name: core for core in (A7, A53, A55, A72, A76, A710)}


def make_root(core: Core, sysroot: Path, root: Path) -> None:
    """qemu looks for a guest's file under its root first. XNNPACK chooses its kernels by these."""
    cpus = root / "sys/devices/system/cpu"
    (cpus / "cpu0").mkdir(parents=True)
    for name in ("possible", "present", "online", "kernel_max"):
        (cpus / name).write_text("0\n")
    (root / "proc").mkdir()
    (root / "proc/cpuinfo").write_text(
        f"processor\t: 0\nFeatures\t: {core.features}\nCPU implementer\t: 0x41\n"
        f"CPU architecture: {7 if core.target == 'armhf' else 8}\n"
        f"CPU variant\t: 0x1\nCPU part\t: {core.part:#05x}\n"
        "CPU revision\t: 0\n\n"
    )
    for name in ("lib", "usr"):
        (root / name).symlink_to(sysroot.resolve() / name)
