"""The resizes that ONNX Runtime gets wrong. expected.py explains the form."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from bench.judges.nodes import Answer, Node, run_onnx_reference, run_onnxruntime
from bench.zoo.cases import Array

ROI, SCALES, SIZES = 1, 2, 3
HALF, TINY = Fraction(1, 2), Fraction(1, 10**5)
ROUNDINGS: dict[str, Callable[[Fraction], int]] = {
    "round_prefer_floor": lambda x: math.ceil(x - HALF),
    "round_prefer_ceil": lambda x: math.floor(x + HALF),
    "floor": math.floor,
    "ceil": math.ceil,
}

Number = Callable[[Any], Any]  # Fraction or np.float32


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
class _ResizedAxis:
    """One axis that a Resize of opset 11 or later names."""

    axis: int
    before: int
    after: int
    scale: Fraction  # as the file states it, or the ratio of lengths that it was rounded from
    region: tuple[float, float]
    is_ratio: bool  # the scale comes from lengths, and so is exact


def _resized_axes(node: Node) -> list[_ResizedAxis]:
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
    has_sizes = node.input(SIZES).size > 0
    ratios = [has_sizes or n * s == m for n, m, s in zip(before, after, scales, strict=True)]
    every = map(_ResizedAxis, axes, before, after, scales, regions, ratios)
    return [each for each in every if each.scale != 1 or each.region != (0, 1)]


def _source(coordinates: str, resized: _ResizedAxis, position: int, number: Number) -> Fraction:
    """The specification's formulas for the coordinate in the input, in that kind of number."""
    at, half, scale = number(position), number(HALF), number(resized.scale)
    before, after = number(resized.before), number(resized.after)
    source = {
        "half_pixel": (at + half) / scale - half,
        "half_pixel_symmetric": (at + half - after * half) / scale + before * half - half,
        "pytorch_half_pixel": (at + half) / scale - half if resized.after > 1 else 0,
        "asymmetric": at / scale,
        "tf_half_pixel_for_nn": (at + half) / scale,
        "align_corners": Fraction(position * (resized.before - 1), max(resized.after - 1, 1)),
    }[coordinates]
    return Fraction(*source.as_integer_ratio())


def nearest_ties_lost_to_rounding(node: Node) -> Answer:
    """A coordinate lies just where the rounding changes, and float32 cannot hold the scale."""
    coordinates = _coordinates(node)
    if _mode(node) != "nearest" or coordinates == "tf_crop_and_resize":
        return None
    rounding = ROUNDINGS[node.attributes.get("nearest_mode", "round_prefer_floor")]
    result, has_tie = node.x, False
    for resized in _resized_axes(node):
        number: Number = Fraction if resized.is_ratio else np.float32
        sources = [_source(coordinates, resized, at, number) for at in range(resized.after)]
        result = result.take([rounding(x) for x in sources], resized.axis, mode="clip")
        if resized.scale.denominator not in (1, 2, 4, 8, 16):
            has_tie |= any(x > 0 and rounding(x - TINY) != rounding(x + TINY) for x in sources)
    return [result] if has_tie and result.shape != node.x.shape else None


def _resize_rows(node: Node, resized: _ResizedAxis, rows: Array) -> Array:
    """Each row becomes an image whose lines are alike, and whose height changes too. So ONNX
    Runtime never takes it for a copy, and under an aspect policy the height sets the scale."""
    roi = np.array([0, resized.region[0], 1, resized.region[1]], np.float32)
    node = replace(node, opset=max(node.opset, 19)).with_attributes(axes=[2, 3])
    inputs: list[Array | None] = [rows[None, :, None], roi]
    if "keep_aspect_ratio_policy" in node.attributes:
        node = node.with_attributes(keep_aspect_ratio_policy="not_larger")
        inputs[0] = rows[None, :, None].repeat(resized.scale.denominator, 2)
        inputs += [None, np.array([resized.scale.numerator, resized.after + 1], np.int64)]
    elif node.input(SIZES).size:
        inputs += [None, np.array([3, resized.after], np.int64)]
    else:
        inputs.append(np.array([3, resized.scale], np.float32))
    (images,) = run_onnxruntime(replace(node, inputs=inputs))
    return images[0, :, 0]


def axis_by_axis(node: Node) -> list[Array]:
    """Resizing is separable, and ONNX Runtime can resize the last axis in every mode."""
    result = node.x.astype(np.float32)
    for resized in _resized_axes(node):
        moved = np.moveaxis(result, resized.axis, -1)
        rows = _resize_rows(node, resized, moved.reshape(-1, resized.before))
        result = np.moveaxis(rows.reshape(*moved.shape[:-1], -1), -1, resized.axis)
    return [result.astype(node.x.dtype)]


def crop_that_flips_or_keeps_a_length(node: Node) -> Answer:
    if _mode(node) is None or _coordinates(node) != "tf_crop_and_resize":
        return None
    if all(s.region[0] <= s.region[1] and s.after != s.before for s in _resized_axes(node)):
        return None
    # onnx.reference multiplies a length by its scale in float64, which can come out one short.
    scales = node.input(SCALES)
    if scales.size:
        perturbed = np.where(scales == np.floor(scales), scales, np.nextafter(scales, np.inf))
        node = node.with_input(SCALES, perturbed)
    return run_onnx_reference(replace(node, opset=max(node.opset, 19)))


def filter_on_other_axes(node: Node) -> Answer:
    filters = node.attributes.get("antialias") or _mode(node) == "cubic"
    if filters and any(each.axis < node.x.ndim - 2 for each in _resized_axes(node)):
        return axis_by_axis(node)
    return None


def cubic_that_keeps_every_length(node: Node) -> Answer:
    if _mode(node) != "cubic" or node.attributes.get("antialias"):
        return None
    resized_axes = _resized_axes(node)
    if resized_axes and all(each.after == each.before for each in resized_axes):
        return axis_by_axis(node)
    return None


DEFECTS: list[Callable[[Node], Answer]] = [
    interpolated_integers,
    aspect_policy_with_negative_axes,
    nearest_shrinks_in_opset_10,
    nearest_ties_lost_to_rounding,
    crop_that_flips_or_keeps_a_length,
    cubic_that_keeps_every_length,
    filter_on_other_axes,
]
