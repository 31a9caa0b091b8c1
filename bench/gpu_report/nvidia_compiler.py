"""Builds a folder's GPU programs with the OpenCL compiler of NVIDIA's driver, which needs no GPU.

NVIDIA does not document the compiler's entry point. It is as below in driver 535.
"""

import argparse
import ctypes
import sys
from pathlib import Path

_OPTIONS = (
    b"-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt "
    b"-cl-nv-cstd=CL1.2 -cl-nv-arch sm_90 -nv-m64"
)

# The kernels' code for this compiler alone: definitions, and the PTX that they must give.
_EXPECTED = {
    ("PTX_DOT_PRODUCTS 1",): "dp4a.",
    ("b_IMAGE 0", "b_HALF 1", "b_ALIGNED 1", "B_BITS 0"): ".v4.u16",
}


def find_fault(compiler: ctypes.CDLL, source: str) -> str | None:
    text = source.encode()
    log, ptx = ctypes.c_char_p(), ctypes.c_char_p()
    status = compiler.NvCliCompileProgram(
        ctypes.byref(ctypes.c_char_p(text)),
        1,
        ctypes.byref(ctypes.c_size_t(len(text))),
        _OPTIONS,
        ctypes.byref(log),
        ctypes.byref(ptx),
    )
    if status != 0 or ptx.value is None:
        return f"does not compile: {(log.value or b'').decode(errors='replace')}"
    for definitions, instruction in _EXPECTED.items():
        applies = all(f"#define {definition}\n" in source for definition in definitions)
        if applies and instruction.encode() not in ptx.value:
            return f"has no {instruction}"
    return None


def suits_nvidia(source: str) -> bool:
    """Driver 535 does not offer half arithmetic."""
    return "#define ON_CPU 0\n" in source and "#define HALF_ARITHMETIC 1\n" not in source


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="the driver's libnvidia-nvvm.so.4")
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    try:
        compiler = ctypes.CDLL(options.library)
    except OSError as error:
        sys.exit(f"cannot load NVIDIA's compiler: {error}")
    paths = [path for path in sorted(options.folder.glob("*.cl")) if suits_nvidia(path.read_text())]
    if not paths:
        sys.exit(f"{options.folder} has no program for a GPU")
    faults = [
        f"{path} {fault}" for path in paths if (fault := find_fault(compiler, path.read_text()))
    ]
    print(*faults, f"{len(paths)} programs compiled; {len(faults)} failed", sep="\n")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
