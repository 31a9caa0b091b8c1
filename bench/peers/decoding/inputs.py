"""The parts of a decoder's golden case. Data set 0 is a token after the prompt in data set 1."""

from pathlib import Path

from bench.zoo import cases
from bench.zoo.cases import Tensors

_MADE_FOR_EACH_STEP = ("input_ids", "attention_mask", "position_ids")


def _is_growing(name: str) -> bool:
    return name.startswith("past_key_values.") and ".encoder." not in name


def prompt(case: Path) -> list[int]:
    return list(cases.read_tensors(cases.data_set(case, 1), "input")["input_ids"][0].tolist())


def growing_caches(case: Path) -> Tensors:
    """Each has the axes batch, head, position and feature."""
    inputs = cases.read_tensors(cases.data_set(case), "input")
    return {name: array for name, array in inputs.items() if _is_growing(name)}


def fixed_inputs(case: Path) -> Tensors:
    """Those that stay the same for every token, such as an encoder's keys and values."""
    inputs = cases.read_tensors(cases.data_set(case), "input")
    return {
        name: array
        for name, array in inputs.items()
        if not _is_growing(name) and name not in _MADE_FOR_EACH_STEP
    }
