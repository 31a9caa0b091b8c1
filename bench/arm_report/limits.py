"""What the report has measured, and the limits that it holds that to."""

import re
import statistics
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from bench.arm_report import assembly
from bench.arm_report.estimates import Estimate

MAX_CYCLE_RATIO = 1.1
MAX_MEAN_INSTRUCTION_RATIO = 0.8
MAX_INSTRUCTION_RATIO = 1.0

# The micro-kernels in none of whose loops a vector may spill, whichever tile they compute.
_REGISTER_KERNELS = re.compile(r"(f32|q8)_(gemm|dwconv)_\w+|q[48]_(blocks|pairs)\w*_tile\w*")


@dataclass(frozen=True)
class LayerResult:
    layer: str
    core: str
    ours: Estimate
    theirs: Estimate
    expected_function: str  # a pattern for that of our hot loop

    @property
    def loop_ratio(self) -> float | None:
        if self.ours.loop and self.theirs.loop:
            return self.ours.loop.cycles / self.theirs.loop.cycles
        return None

    @property
    def layer_ratio(self) -> float:
        return self.ours.cycles / self.theirs.cycles


@dataclass(frozen=True)
class ModelResult:
    model: str
    core: str
    ours: int  # instructions
    theirs: int

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs


def layer_faults(result: LayerResult) -> Iterator[str]:
    where, loop = f"{result.layer} on the {result.core}", result.ours.loop
    if loop and not re.fullmatch(result.expected_function, loop.function):
        yield f"{where} ran {loop.function}, and not {result.expected_function}"
    if loop and loop.spills:
        yield f"{where} has {loop.spills} spills in its loop"
    for part, ratio in (("loop", result.loop_ratio), ("layer", result.layer_ratio)):
        if ratio and ratio > MAX_CYCLE_RATIO:
            yield f"{where}: the {part} takes {ratio:.2f} of XNNPACK's cycles"


def kernel_loops(loops: Iterable[assembly.Loop]) -> list[assembly.Loop]:
    """The loops of those micro-kernels that multiply."""
    return [
        loop
        for loop in loops
        if _REGISTER_KERNELS.fullmatch(loop.function)
        and any(assembly.products(loop.instructions, of_bytes=each) for each in (False, True))
    ]


def spill_faults(loops: Iterable[assembly.Loop]) -> Iterator[str]:
    for loop in loops:
        if count := assembly.spills(loop.instructions):
            yield f"{loop.function} has {count} spills in its loop at {loop.address:#x}"


def model_faults(results: Sequence[ModelResult], *, is_every_model: bool) -> Iterator[str]:
    """For one core. The limit on the mean is for all the models together."""
    for result in results:
        if result.ratio > MAX_INSTRUCTION_RATIO:
            where = f"{result.model} on the {result.core}"
            yield f"{where} executes {result.ratio:.3f} of XNNPACK's instructions"
    mean = statistics.geometric_mean(result.ratio for result in results)
    if is_every_model and mean > MAX_MEAN_INSTRUCTION_RATIO:
        yield f"on the {results[0].core}, the models execute {mean:.3f} of XNNPACK's instructions"
