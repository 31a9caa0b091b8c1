"""The resizes that ONNX Runtime gets wrong. witnesses.py explains the form."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from bench.judges.nodes import Answer, Node, RefusedError, run_onnx_reference, run_onnxruntime
from bench.zoo.cases import Array

ROI, SCALES, SIZES = 1, 2, 3
HALF, TINY = Fraction(1, 2), Fraction(1, 10**9)


def _mode(node: Node) -> str | None:
    resizes = node.operator in ("Resize", "Upsample")
    return node.attributes.get("mode", "nearest") if resizes else None


def _coordinates(node: Node) -> str:
    return str(node.attributes.get("coordinate_transformation_mode", "half_pixel"))


def interpolated_integers(node: Node) -> Answer:
    if _mode(node) not in ("linear", "cubic") or node.x.dtype.kind == "f":
        return None
    limits = np.iinfo(node.x.dtype)

    def round_to_type(real: Array) -> Array:
        return np.asarray(np.rint(real).clip(limits.min, limits.max), node.x.dtype)

    return node.with_input(0, node.x.astype(np.float32)), round_to_type


def aspect_policy_with_negative_axes(node: Node) -> Answer:
    axes = node.attributes.get("axes", [0])
    if "keep_aspect_ratio_policy" in node.attributes and min(axes) < 0:
        return node.with_attributes(axes=[axis % node.x.ndim for axis in axes])
    return None


def nearest_shrinks_in_opset_10(node: Node) -> Answer:
    if _mode(node) != "nearest" or node.opset != 10 or node.input(1).min() >= 1:
        return None
    lengths, scales = np.array(node.x.shape, np.float32), node.input(1)
    scales = np.where(scales < 1, np.floor(lengths * scales) / lengths, scales)
    attributes = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    return Node("Resize", 13, [node.x, None, scales], attributes)


@dataclass(frozen=True)
class _Stretch:
    """One axis that a Resize of opset 11 or later names."""

    axis: int
    before: int
    after: int
    scale: Fraction  # as the file states it, or the ratio of lengths that it was rounded from
    region: tuple[float, float]


def _stretches(node: Node) -> list[_Stretch]:
    if node.operator != "Resize" or node.opset < 11:
        return []
    axes = [axis % node.x.ndim for axis in node.attributes.get("axes", range(node.x.ndim))]
    before = [node.x.shape[axis] for axis in axes]
    if 0 in before:
        return []
    if node.input(SIZES).size:
        after = node.input(SIZES).tolist()
        scales = [Fraction(*pair) for pair in zip(after, before, strict=True)]
        if policy := node.attributes.get("keep_aspect_ratio_policy"):
            scales = [min(scales) if policy == "not_larger" else max(scales)] * len(axes)
            after = [math.floor(scales[0] * length + HALF) for length in before]
    else:
        after = [int(np.float32(n) * s) for n, s in zip(before, node.input(SCALES), strict=True)]
        scales = [
            Fraction(m, n) if np.float32(m / n) == s else Fraction(float(s))
            for n, m, s in zip(before, after, node.input(SCALES), strict=True)
        ]
    roi = node.input(ROI).tolist() or [0] * len(axes) + [1] * len(axes)
    regions = zip(roi[: len(axes)], roi[len(axes) :], strict=True)
    every = map(_Stretch, axes, before, after, scales, regions)
    return [each for each in every if each.scale != 1 or each.region != (0, 1)]


def _source(coordinates: str, stretch: _Stretch, position: int) -> Fraction:
    """The specification's formulas for the coordinate in the input, without rounding."""
    centred = (position + HALF) / stretch.scale - HALF
    return {
        "half_pixel": centred,
        "half_pixel_symmetric": centred + (stretch.before - stretch.after / stretch.scale) / 2,
        "pytorch_half_pixel": centred if stretch.after > 1 else Fraction(0),
        "asymmetric": position / stretch.scale,
        "tf_half_pixel_for_nn": centred + HALF,
        "align_corners": Fraction(position * (stretch.before - 1), max(stretch.after - 1, 1)),
    }[coordinates]


def nearest_ties_lost_to_rounding(node: Node) -> Answer:
    """A coordinate lies just where the rounding changes, and float32 cannot hold the scale."""
    if _mode(node) != "nearest" or _coordinates(node) == "tf_crop_and_resize":
        return None
    rounding: Callable[[Fraction], int] = {
        "round_prefer_floor": lambda x: math.ceil(x - HALF),
        "round_prefer_ceil": lambda x: math.floor(x + HALF),
        "floor": math.floor,
        "ceil": math.ceil,
    }[node.attributes.get("nearest_mode", "round_prefer_floor")]
    result, has_tie = node.x, False
    for stretch in _stretches(node):
        sources = [_source(_coordinates(node), stretch, at) for at in range(stretch.after)]
        result = result.take([rounding(x) for x in sources], stretch.axis, mode="clip")
        is_inexact = stretch.scale.denominator.bit_count() > 1
        has_tie |= is_inexact and any(
            x > 0 and rounding(x - TINY) != rounding(x + TINY) for x in sources
        )
    return [result] if has_tie and result.shape != node.x.shape else None


def _keeps_a_length(node: Node) -> bool:
    return any(each.after == each.before for each in _stretches(node))


def in_reference(node: Node) -> list[Array]:
    """onnx.reference multiplies a length by its scale in float64, which can come out one short."""
    crops = _coordinates(node) == "tf_crop_and_resize"
    if node.attributes.get("antialias") and _keeps_a_length(node) and not crops:
        raise RefusedError("onnx.reference filters an axis that PyTorch and ONNX Runtime copy")
    scales = node.input(SCALES)
    if scales.size:
        nudged = np.where(scales == np.floor(scales), scales, np.nextafter(scales, np.inf))
        node = node.with_input(SCALES, nudged)
    return run_onnx_reference(replace(node, opset=max(node.opset, 19)))


def _axis_by_axis(node: Node) -> list[Array]:
    """Resizing is separable, and ONNX Runtime can resize the last axis of any matrix."""
    would_copy = _keeps_a_length(node) and not node.attributes.get("antialias")
    if would_copy or "keep_aspect_ratio_policy" in node.attributes:
        return in_reference(node)
    result = node.x.astype(np.float32)
    for stretch in _stretches(node):
        rows = np.moveaxis(result, stretch.axis, -1)
        roi = np.array([0, stretch.region[0], 1, stretch.region[1]], np.float32)
        scales = np.array([1, stretch.scale], np.float32)
        inputs: list[Array | None] = [rows.reshape(-1, stretch.before), roi, scales]
        (matrix,) = run_onnxruntime(replace(node.with_attributes(axes=None), inputs=inputs))
        result = np.moveaxis(matrix.reshape(*rows.shape[:-1], -1), -1, stretch.axis)
    return [result.astype(node.x.dtype)]


def crop_that_flips_or_keeps_a_length(node: Node) -> Answer:
    if _mode(node) is None or _coordinates(node) != "tf_crop_and_resize":
        return None
    if _keeps_a_length(node) or any(each.region[0] > each.region[1] for each in _stretches(node)):
        return in_reference(node)
    return None


def filter_on_other_axes(node: Node) -> Answer:
    filters = node.attributes.get("antialias") or _mode(node) == "cubic"
    if filters and any(each.axis < node.x.ndim - 2 for each in _stretches(node)):
        return _axis_by_axis(node)
    return None


def cubic_that_keeps_every_length(node: Node) -> Answer:
    if _mode(node) != "cubic" or node.attributes.get("antialias"):
        return None
    stretches = _stretches(node)
    if stretches and all(each.after == each.before for each in stretches):
        return in_reference(node)
    return None


CLASSES: list[Callable[[Node], Answer]] = [
    interpolated_integers,
    aspect_policy_with_negative_axes,
    nearest_shrinks_in_opset_10,
    nearest_ties_lost_to_rounding,
    crop_that_flips_or_keeps_a_length,
    cubic_that_keeps_every_length,
    filter_on_other_axes,
]
