"""PyTorch's OpInfo samples as modules, and other values to run them on."""

import functools
import math
import random
from collections.abc import Callable

import numpy as np
import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.common_utils import set_default_dtype
from torch.testing._internal.opinfo.core import BinaryUfuncInfo, OpInfo, SampleInput, UnaryUfuncInfo
from torch.utils import _pytree as pytree

# Some operators, such as `empty`, have no one right answer.
OPERATORS: dict[str, OpInfo] = {
    operator.full_name: operator for operator in op_db if not operator.has_nondeterministic_output
}

_MAX_ELEMENTS = 20_000
_NOT_FINITE = (math.nan, math.inf, -math.inf)
_EXTREME_MAGNITUDES = (0.0, 1e-30, 1e-5, 0.5, 1.0, 2.5, 20.0, 100.0, 1e4, 3e9, 1e20)
# Where an operator mixes elements, the rounding of larger ones would drown their neighbours.
_MAX_MIXED_MAGNITUDE = 100.0


def _leaves(sample: SampleInput) -> tuple[list[object], pytree.TreeSpec]:
    leaves, structure = pytree.tree_flatten(
        ((sample.input, *sample.args), sample.kwargs), lambda node: isinstance(node, torch.Size)
    )
    return leaves, structure


def _is_storable(leaf: object) -> bool:
    if not isinstance(leaf, torch.Tensor):
        return True
    return bool(leaf.layout == torch.strided and leaf.numel() <= _MAX_ELEMENTS)


@functools.lru_cache(maxsize=1)
def samples_of(operator: str, dtype: torch.dtype) -> list[SampleInput]:
    """The reference inputs, which add odd shapes and values to the plain samples. Seeded."""
    torch.default_generator.manual_seed(0)
    np.random.seed(0)
    random.seed(0)
    # OpInfo's own methods inspect the stack for each sample, which takes longer than exporting it.
    info = OPERATORS[operator]
    samples = (info.reference_inputs_func or info.sample_inputs_func)(info, "cpu", dtype, False)
    return [sample for sample in samples if all(map(_is_storable, _leaves(sample)[0]))]


def _copy(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.detach().clone(memory_format=torch.contiguous_format)


def _widen(leaf: object) -> object:
    is_float = isinstance(leaf, torch.Tensor) and leaf.is_floating_point()
    return leaf.double() if is_float else leaf  # type: ignore[attr-defined]


class Call(torch.nn.Module):
    """An operator with a sample's arguments. Its tensors are inputs, or the first alone is."""

    def __init__(self, operator: str, sample: SampleInput, *, has_weights: bool) -> None:
        super().__init__()
        self._function: Callable[..., object] = OPERATORS[operator].op
        leaves, self._structure = _leaves(sample)
        places = [place for place, leaf in enumerate(leaves) if isinstance(leaf, torch.Tensor)]
        for place in places:
            leaves[place] = _copy(leaves[place])
        self._arguments = leaves
        self._input_places = places[:1] if has_weights else places
        self.eval()

    def inputs(self) -> list[torch.Tensor]:
        return [_copy(self._arguments[place]) for place in self._input_places]

    def _with_inputs(self, inputs: list[torch.Tensor]) -> list[object]:
        given = dict(zip(self._input_places, inputs, strict=True))
        return [given.get(place, leaf) for place, leaf in enumerate(self._arguments)]

    def _apply_operator(self, leaves: list[object]) -> list[torch.Tensor]:
        arguments, keywords = pytree.tree_unflatten(leaves, self._structure)
        results = pytree.tree_leaves(self._function(*arguments, **keywords))
        tensors = [result for result in results if isinstance(result, torch.Tensor)]
        return [torch.view_as_real(t) if t.is_complex() else t for t in tensors]

    def forward(self, *inputs: torch.Tensor) -> list[torch.Tensor]:
        return self._apply_operator(self._with_inputs(list(inputs)))

    def evaluate(self, inputs: list[torch.Tensor], *, in_float64: bool) -> list[torch.Tensor]:
        """Works on copies, since some operators write to their arguments."""
        leaves = pytree.tree_map_only(torch.Tensor, _copy, self._with_inputs(inputs))
        if not in_float64:
            return self._apply_operator(leaves)
        with set_default_dtype(torch.float64):  # what integers are promoted to
            return self._apply_operator([*map(_widen, leaves)])


def _extremes(operator: str, dtype: torch.dtype) -> list[float]:
    if dtype.is_floating_point:
        is_elementwise = isinstance(OPERATORS[operator], UnaryUfuncInfo | BinaryUfuncInfo)
        largest = torch.finfo(dtype).max if is_elementwise else _MAX_MIXED_MAGNITUDE
        return [sign * size for size in _EXTREME_MAGNITUDES if size <= largest for sign in (1, -1)]
    if dtype == torch.bool:
        return []
    limits = torch.iinfo(dtype)
    return [limits.min, limits.min + 1, limits.max, limits.max - 1, 0, 1, max(limits.min, -1)]


def _plant(
    tensor: torch.Tensor, values: list[float], fraction: float, choices: random.Random
) -> torch.Tensor:
    planted = _copy(tensor)
    places = choices.sample(range(tensor.numel()), math.ceil(fraction * tensor.numel()))
    planted.view(-1)[places] = torch.tensor(
        choices.choices(values, k=len(places)), dtype=tensor.dtype
    )
    return planted


def variations(
    operator: str, inputs: list[torch.Tensor], dtype: torch.dtype, choices: random.Random
) -> dict[str, list[torch.Tensor]]:
    """The inputs as given, and with odd values planted in those of type `dtype`, by name."""
    found = {"given": inputs}
    if not any(tensor.dtype == dtype and tensor.numel() for tensor in inputs):
        return found
    not_finite = list(_NOT_FINITE) if dtype.is_floating_point else []
    extremes = _extremes(operator, dtype)
    for name, values, fraction in (("extreme", extremes, 0.5), ("nan", not_finite, 0.1)):
        if values:
            found[name] = [
                _plant(tensor, values, fraction, choices) if tensor.dtype == dtype else tensor
                for tensor in inputs
            ]
    return found
