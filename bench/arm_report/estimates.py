"""From the recording of a layer's run, the cycles that its hot loop and the whole of it take."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from bench.arm_report import assembly
from bench.arm_report.cores import Core
from bench.arm_report.emulator import Recording
from bench.arm_report.layers import Layer
from bench.arm_report.llvm import Llvm

_LOOP_ITERATIONS = 100
# A longer run is estimated from so many evenly spaced windows of so many instructions.
_WINDOWS, _WINDOW_LENGTH = 48, 1500


@dataclass(frozen=True)
class HotLoop:
    function: str
    cycles: float  # for 100 of the layer's operations, if this loop did all its multiplying
    spills: int = 0


@dataclass(frozen=True)
class Estimate:
    cycles: float  # of the whole run, for 100 of the layer's operations
    loop: HotLoop | None


def best_of(estimates: Sequence[Estimate]) -> Estimate:
    loops = (each.loop for each in estimates if each.loop)
    return Estimate(
        min(each.cycles for each in estimates),
        min(loops, key=lambda loop: loop.cycles, default=None),
    )


def hot_path(trace: Sequence[int], weights: Sequence[int]) -> tuple[int, ...]:
    """The commonest path from the block of the greatest weight back to it."""
    head = max(range(len(weights)), key=weights.__getitem__)
    visits = [position for position, block in enumerate(trace) if block == head]
    paths = Counter(tuple(trace[start:end]) for start, end in itertools.pairwise(visits))
    return paths.most_common(1)[0][0]


def windows(instructions: Sequence[str]) -> list[Sequence[str]]:
    if len(instructions) <= _WINDOWS * _WINDOW_LENGTH:
        return [instructions]
    starts = (len(instructions) * index // _WINDOWS for index in range(_WINDOWS))
    return [instructions[start : start + _WINDOW_LENGTH] for start in starts]


def _hot_loop(
    llvm: Llvm, core: Core, layer: Layer, recording: Recording, code: Sequence[Sequence[str]]
) -> HotLoop:
    products = [
        block.count * assembly.products(instructions, of_bytes=layer.of_bytes)
        for block, instructions in zip(recording.blocks, code, strict=True)
    ]
    path = hot_path(recording.trace, products)
    body = [instruction for block in path for instruction in code[block]]
    # Not the layer's own count: some products are of padding, and Winograd's method needs fewer.
    iterations = sum(products) / assembly.products(body, of_bytes=layer.of_bytes)
    cycles = llvm.cycles(core, [body], _LOOP_ITERATIONS)[0] * iterations
    function = recording.blocks[path[0]].function
    return HotLoop(function, 100 * cycles / layer.operations, assembly.spills(body))


def estimate(llvm: Llvm, core: Core, layer: Layer, recording: Recording) -> Estimate:
    text = llvm.disassemble(word for block in recording.blocks for word in block.words)
    code = [[text[word] for word in block.words] for block in recording.blocks]
    run = [instruction for block in recording.trace for instruction in code[block]]
    samples = windows(run)
    cycles = sum(llvm.cycles(core, samples, 1)) * len(run) / sum(map(len, samples))
    loop = _hot_loop(llvm, core, layer, recording, code) if layer.has_hot_loop else None
    return Estimate(100 * cycles / layer.operations, loop)


def best_gemm_loop(
    llvm: Llvm, core: Core, loops: Sequence[assembly.Loop], *, of_bytes: bool
) -> HotLoop:
    """The fastest of those of these loops that are a GEMM's, and that the core can run."""
    usable = [
        loop
        for loop in loops
        if loop.is_gemm(of_bytes=of_bytes)
        and (core.has_dot_product or not assembly.needs_dot_product(loop.instructions))
        and (core.has_i8mm or not assembly.needs_i8mm(loop.instructions))
    ]
    cycles = llvm.cycles(core, [loop.instructions for loop in usable], _LOOP_ITERATIONS)
    rates = (
        HotLoop(loop.function, 100 * each / assembly.products(loop.instructions, of_bytes=of_bytes))
        for loop, each in zip(usable, cycles, strict=True)
    )
    return min(rates, key=lambda loop: loop.cycles)
