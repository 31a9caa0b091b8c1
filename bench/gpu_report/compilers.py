"""Compiles OpenCL programs for GPUs that are not here, and keeps the listings."""

import argparse
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from bench.gpu_report import listings
from bench.gpu_report.listings import Counts, ListingError

NAMES = ("mali-g57", "mali-g52", "intel", "nvidia", "amd")
_USUAL_OPTIONS = "-cl-std=CL1.2 -w"
_TIME_LIMIT = 900  # seconds


class CompileError(Exception):
    """Holds the end of what the compiler said."""


def run(command: Sequence[object], **variables: object) -> str:
    try:
        done = subprocess.run(
            [str(word) for word in command],
            env=os.environ | {name: str(value) for name, value in variables.items()},
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TIME_LIMIT,
        )
    except subprocess.TimeoutExpired as error:
        raise CompileError(str(error)) from error
    said = done.stdout + done.stderr
    if done.returncode != 0:
        raise CompileError(f"exit status {done.returncode}: {said.strip()[-600:]}")
    return said


def build_options(source: Path) -> str:
    """The posing driver puts them on the first line."""
    given = re.match(r"// Options: (.*)", source.read_text())
    return given[1] if given else _USUAL_OPTIONS


class Compiler(ABC):
    name: str  # also that of the posed GPU
    lacks: str  # the GPU's features that this compiler cannot build, for PLUMBRT_OPENCL_DISABLE
    files: list[Path]  # which make up its version

    def prepare(self) -> None:  # noqa: B027 (most have nothing to do)
        """Called before compiling begins."""

    @abstractmethod
    def compile(self, source: Path, scratch: Path) -> str:
        """Returns the listing."""

    @abstractmethod
    def read(self, listing: str) -> Counts: ...


class Mali(Compiler):
    """Mesa's, under an emulator, since Debian builds it only for Arm."""

    lacks = "sub-groups,dot-product"

    def __init__(self, name: str, gpu_id: str, tools: Path) -> None:
        self.name, self.gpu_id, self.root = name, gpu_id, tools / "mali"
        self.libraries = self.root / "usr/lib/aarch64-linux-gnu"
        self.files = [self.libraries / "libRusticlOpenCL.so.1", tools / "build_program"]
        self.warm_cache = tools / f"{name}-cache"

    def prepare(self) -> None:
        """Mesa compiles its own library when it starts, and can cache that."""
        if self.warm_cache.exists():
            return
        with tempfile.TemporaryDirectory(dir=self.warm_cache.parent) as folder:
            source, cache = Path(folder) / "empty.cl", Path(folder) / "cache"
            source.write_text("kernel void empty(void) {}")
            self.build(source, cache)
            shutil.copytree(cache, self.warm_cache, dirs_exist_ok=True)

    def compile(self, source: Path, scratch: Path) -> str:
        """Works on a copy of the cache, because Mesa prints nothing for a program that is in it."""
        return self.build(source, shutil.copytree(self.warm_cache, scratch / "cache"))

    def build(self, source: Path, cache: Path) -> str:
        # The default processor has pointer authentication, which is very slow to emulate.
        emulator = ["qemu-aarch64", "-cpu", "cortex-a72", "-L", self.root]
        shim = f"LD_PRELOAD={self.libraries}/libpanfrost_noop_drm_shim.so"
        return run(
            [*emulator, "-E", shim, self.files[1], build_options(source), source],
            OCL_ICD_VENDORS=self.files[0],
            RUSTICL_ENABLE="panfrost",
            RUSTICL_FEATURES="fp16",
            PAN_GPU_ID=self.gpu_id,
            BIFROST_MESA_DEBUG="shaders,shaderdb",
            MESA_SHADER_CACHE_DIR=cache,
        )

    def read(self, listing: str) -> Counts:
        return listings.read_mali(listing)


class Intel(Compiler):
    """Intel's own, for Xe-LP."""

    name = "intel"
    lacks = "dot-product"

    def __init__(self, tools: Path) -> None:
        self.root = tools / "intel"
        self.libraries = self.root / "usr/lib/x86_64-linux-gnu"
        self.files = [self.root / "usr/bin/ocloc", self.libraries / "libigc.so.1"]

    def compile(self, source: Path, scratch: Path) -> str:
        """Of the widths that the compiler keeps, the driver runs the widest."""
        places = ["-file", source, "-out_dir", scratch]
        run(
            [
                self.files[0],
                "compile",
                *places,
                "-device",
                "tgllp",
                "-options",
                build_options(source),
            ],
            LD_LIBRARY_PATH=f"{self.libraries}:{self.root}/usr/lib",
            IGC_ShaderDumpEnable=1,
            IGC_DumpToCustomDir=scratch,
        )
        for width in (32, 16, 8):
            # The last is from the compiler's second attempt, if the first spilled.
            if dumps := sorted(scratch.glob(f"*_simd{width}_*.asm"), key=os.path.getmtime):
                return f"//.simd {width}\n{dumps[-1].read_text()}"
        raise CompileError("the compiler left no assembly")

    def read(self, listing: str) -> Counts:
        return listings.read_intel(listing)


class Clang(Compiler):
    """With libclc, which has none of the optional built-in functions."""

    lacks = "images,sub-groups,dot-product"

    def __init__(self, library: str, *target: str) -> None:
        self.target = target
        self.files = [
            Path(shutil.which("clang-15") or "clang-15"),
            Path(f"/usr/lib/clc/{library}.bc"),
        ]

    def compile(self, source: Path, scratch: Path) -> str:
        flags = ["-x", "cl", *build_options(source).split(), "-O3", "-S", "-nogpulib", *self.target]
        library = ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", self.files[1]]
        run([self.files[0], *flags, *library, source, "-o", scratch / "assembly"])
        return (scratch / "assembly").read_text()


class Amd(Clang):
    name = "amd"

    def __init__(self) -> None:
        super().__init__("gfx900-amdgcn-mesa-mesa3d", "--target=amdgcn-mesa-mesa3d", "-mcpu=gfx900")

    def read(self, listing: str) -> Counts:
        return listings.read_amd(listing)


class Nvidia(Clang):
    """Only NVIDIA's ptxas knows about registers and spills."""

    name = "nvidia"

    def __init__(self, ptxas: Path) -> None:
        half = ["-Xclang", "-cl-ext=+cl_khr_fp16"]
        super().__init__("nvptx64--nvidiacl", "--target=nvptx64--nvidiacl", "-march=sm_70", *half)
        self.files.append(Path(shutil.which(ptxas) or ptxas))

    def compile(self, source: Path, scratch: Path) -> str:
        ptx = super().compile(source, scratch)
        command = [
            self.files[2],
            "-v",
            "-arch=sm_75",
            scratch / "assembly",
            "-o",
            scratch / "cubin",
        ]
        return ptx + run(command)

    def read(self, listing: str) -> Counts:
        return listings.read_nvidia(listing)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--compilers", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--tools", type=Path, required=True, help="the toolchains' folder")
    parser.add_argument("--ptxas", type=Path, default=Path("ptxas"))


def chosen(options: argparse.Namespace) -> list[Compiler]:
    tools = options.tools.resolve()
    malis = [Mali("mali-g57", "9093", tools), Mali("mali-g52", "7212", tools)]
    known = [*malis, Intel(tools), Nvidia(options.ptxas), Amd()]
    compilers = [compiler for compiler in known if compiler.name in options.compilers]
    for compiler in compilers:
        for file in compiler.files:
            if not file.exists():
                sys.exit(f"Compiling for {compiler.name} needs {file}, which is missing")
    return compilers


@dataclass(frozen=True)
class Result:
    listing: Path
    counts: Counts | None
    failure: str = ""


Job = tuple[Compiler, Path]


def listing_path(job: Job, cache: Path) -> Path:
    """Named for the source, the compiler's files, and the way in which this file calls it."""
    compiler, source = job
    version = [(file.stat().st_size, file.stat().st_mtime) for file in compiler.files]
    key = hashlib.sha256(source.read_bytes() + Path(__file__).read_bytes() + str(version).encode())
    return cache / compiler.name / f"{source.stem}-{key.hexdigest()[:16]}.txt"


def measure(job: Job, listing: Path) -> Result:
    compiler, source = job
    try:
        if not listing.exists():
            listing.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=listing.parent) as folder:
                finished = Path(folder) / "listing"
                finished.write_text(compiler.compile(source.resolve(), Path(folder)))
                finished.replace(listing)
        return Result(listing, compiler.read(listing.read_text()))
    except CompileError as error:
        return Result(listing, None, f"does not compile: {error}")
    except ListingError as error:
        return Result(listing, None, f"cannot be counted: {error} in {listing}")


def measure_all(jobs: Iterable[Job], tools: Path) -> dict[Job, Result]:
    paths = {job: listing_path(job, tools.resolve() / "listings") for job in jobs}
    fresh = [job for job, path in paths.items() if not path.exists()]
    print(f"Compiling {len(fresh)} of {len(paths)} programs", file=sys.stderr)
    for compiler in {compiler for compiler, _ in fresh}:
        compiler.prepare()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return dict(zip(paths, pool.map(measure, paths, paths.values()), strict=True))
