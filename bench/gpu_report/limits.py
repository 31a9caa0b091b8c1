"""What the report has measured, and the limits that it holds the kernels to."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from bench.gpu_report.compilers import Result

# Each is a model of one node, and has a plain kernel of the same name.
OPERATORS = ("add", "tile", "strided_slice", "gather", "resize")
FLOAT_MOBILENET, INT8_MOBILENET = "mobilenetv2", "mobilenetv2_qop"
DIRECT_RESNET = "resnet18-direct"
PRODUCTS = ("gemm", "convolution")

LEAST_SHARE = 0.45
MOST_TIMES_PLAIN = 2
MOST_RESNET_LAUNCHES = 26
MOST_INT8_LAUNCHES = 1.15

STATEMENT = f"""\
- No program spills or uses private memory.
- On Mali, multiply-adds are {LEAST_SHARE:.0%} or more of an fp32 GEMM's or convolution's \
inner loop.
- A single operator takes at most {MOST_TIMES_PLAIN} times the plain kernel's instructions.
- ResNet-18 takes at most {MOST_RESNET_LAUNCHES} launches without Winograd.
- int8 MobileNetV2 takes at most {MOST_INT8_LAUNCHES} times the float model's launches."""


@dataclass(frozen=True)
class Run:
    """A model on a posed GPU, after warming up."""

    gpu: str
    model: str
    precision: str
    launches: Sequence[str]  # the program of each
    waits: int


@dataclass
class Program:
    gpu: str
    name: str
    kind: str  # its kernel's name, or one of PRODUCTS
    precision: str  # of the first run that built it, fp32 before fp16
    result: Result
    models: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Measurements:
    runs: Sequence[Run]
    programs: Sequence[Program]
    plain: Mapping[tuple[str, str], Result]  # by GPU and name

    def beside_plain(self) -> Iterator[tuple[Run, int, int]]:
        """Each single operator, with the instructions of its launches and of the plain kernel."""
        counts = {(each.gpu, each.name): each.result.counts for each in self.programs}
        for run in self.runs:
            plain = self.plain.get((run.gpu, run.model))
            ours = [counts.get((run.gpu, name)) for name in run.launches]
            if run.model in OPERATORS and plain and plain.counts and all(ours):
                total = sum(each.instructions for each in ours if each)
                yield run, total, plain.counts.instructions


def memory_fault(result: Result) -> str:
    """Empty if the program compiles, and keeps all its variables in registers."""
    counts = result.counts
    if counts and (counts.spills or counts.private_bytes):
        return f"has {counts.spills} spills and {counts.private_bytes} bytes of private memory"
    return result.failure


def program_breaches(program: Program) -> Iterator[str]:
    subject = f"{program.gpu}: {program.name} ({program.precision}, {program.models[0]})"
    counts = program.result.counts
    if fault := memory_fault(program.result):
        yield f"{subject} {fault}"
    is_limited = program.kind in PRODUCTS and program.precision == "fp32"
    if counts and is_limited and "mali" in program.gpu and counts.multiply_add_share < LEAST_SHARE:
        share = f"{counts.loop_multiply_adds} multiply-adds of {counts.loop_instructions}"
        yield f"{subject} has {share} in its inner loop"


def launch_breaches(runs: Sequence[Run]) -> Iterator[str]:
    launches = {(run.gpu, run.model, run.precision): len(run.launches) for run in runs}
    for (gpu, model, precision), taken in launches.items():
        in_float = launches.get((gpu, FLOAT_MOBILENET, precision))
        if model == DIRECT_RESNET and taken > MOST_RESNET_LAUNCHES:
            yield f"{gpu}: {model} ({precision}) takes {taken} launches"
        if model == INT8_MOBILENET and in_float and taken > MOST_INT8_LAUNCHES * in_float:
            yield f"{gpu}: {model} takes {taken} launches, against {in_float} in float"


def breaches(measured: Measurements) -> Iterator[str]:
    for program in measured.programs:
        yield from program_breaches(program)
    for (gpu, name), result in measured.plain.items():
        if result.failure:
            yield f"{gpu}: the plain {name} {result.failure}"
    for run, ours, plain in measured.beside_plain():
        if not 0 < ours <= MOST_TIMES_PLAIN * plain:
            yield f"{run.gpu}: {run.model} takes {ours} instructions, and the plain kernel {plain}"
    yield from launch_breaches(measured.runs)
