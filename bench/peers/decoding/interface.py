"""A decoder that keeps its own cache, and greedy generation with rtbench's JSON keys."""

import statistics
from typing import Any, Protocol

import numpy as np

from bench.zoo.cases import Array

_RIVALS = 4


class Decoder(Protocol):
    def reset(self, capacity: int) -> None:
        """Empties the cache, which will grow to at most `capacity` positions."""

    def step(self, tokens: list[int]) -> tuple[Array, float]:
        """The last position's logits, and the milliseconds spent inside the runtime."""


def _rivals(logits: Array) -> list[tuple[int, float]]:
    """The next best tokens, and how far each trails as a fraction of the largest magnitude."""
    best, *others = np.argsort(-logits, kind="stable")[: 1 + _RIVALS]
    gaps = (logits[best] - logits[others]) / np.abs(logits).max()
    return [(int(token), float(gap)) for token, gap in zip(others, gaps, strict=True)]


def generate(decoder: Decoder, prompt: list[int], count: int) -> dict[str, Any]:
    """The prompt's run gives the first of the `count` tokens, so `count` is at least 2."""
    decoder.reset(len(prompt) + count)
    tokens: list[int] = []
    times, rivals = [], []
    for _ in range(count):
        logits, milliseconds = decoder.step(tokens[-1:] or prompt)
        tokens.append(int(logits.argmax()))
        rivals.append(_rivals(logits))
        times.append(milliseconds)
    token_ms = {"min": min(times[1:]), "median": statistics.median(times[1:])}
    return {"prompt_ms": times[0], "token_ms": token_ms, "tokens": tokens, "rivals": rivals}
