"""A fault that can be planted in a file."""

import enum
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations


class Kind(enum.StrEnum):
    ROUNDING = enum.auto()
    PADDING = enum.auto()
    AXIS = enum.auto()


@dataclass(frozen=True)
class Fault:
    kind: Kind
    node: str  # the name under which rtcheck must blame it
    operator: str
    change: str
    plant: Callable[[], bytes]  # gives the faulty file


def other_axes(axes: Sequence[int], rank: int) -> Iterator[list[int]]:
    """The axes of another layout: each moved by as many places, and none onto the batch."""
    for shift in range(1, rank - 1):
        yield sorted(1 + (axis % rank - 1 + shift) % (rank - 1) for axis in axes)


def other_permutations(order: Sequence[int]) -> Iterator[list[int]]:
    """Those in which two axes have changed places."""
    for other in permutations(order):
        if sum(a != b for a, b in zip(order, other, strict=True)) == 2:
            yield list(other)


def other_paddings(pads: Sequence[tuple[int, int]]) -> Iterator[list[tuple[int, int]]]:
    """The same amounts for each axis, with one element moved to the other side."""
    for move in (-1, 1):
        moved = [
            (before + move, after - move) if before + after else (0, 0) for before, after in pads
        ]
        if min(map(min, moved)) >= 0 and moved != list(pads):
            yield moved
