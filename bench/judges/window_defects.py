"""The convolutions and pools that ONNX Runtime gets wrong. expected.py explains the form."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bench.judges.nodes import Answer, Node, run_onnxruntime
from bench.zoo.cases import Array

POOLS = {"MaxPool", "AveragePool", "LpPool", "QLinearAveragePool"}
CONVOLUTIONS = {"Conv", "ConvInteger", "QLinearConv"}


def _axes_of_window(node: Node) -> list[tuple[int, int, int]]:
    """The input's length, the dilated kernel's length and the stride, on each spatial axis."""
    weights = node.input(3 if node.operator == "QLinearConv" else 1)
    kernel = node.attributes.get("kernel_shape", weights.shape[2:])
    ones = [1] * len(kernel)
    strides, dilations = (node.attributes.get(name, ones) for name in ("strides", "dilations"))
    lengths = node.x.shape[1:-1] if node.attributes.get("channels_last") else node.x.shape[2:]
    axes = zip(lengths, kernel, strides, dilations, strict=True)
    return [(length, (side - 1) * gap + 1, stride) for length, side, stride, gap in axes]


def _pads_to_same(node: Node) -> bool:
    return node.attributes.get("auto_pad") in ("SAME_UPPER", "SAME_LOWER")


def _same_totals(node: Node) -> list[int]:
    return [
        (math.ceil(length / stride) - 1) * stride + extent - length
        for length, extent, stride in _axes_of_window(node)
    ]


def _with_explicit_pads(node: Node) -> Node:
    totals = [max(total, 0) for total in _same_totals(node)]
    less, more = [total // 2 for total in totals], [total - total // 2 for total in totals]
    pads = less + more if node.attributes["auto_pad"] == "SAME_UPPER" else more + less
    return node.with_attributes(auto_pad=None, ceil_mode=None, pads=pads)


def same_padding_with_dilation(node: Node) -> Answer:
    dilates = max(node.attributes.get("dilations", [1])) > 1
    if node.operator in POOLS | CONVOLUTIONS and _pads_to_same(node) and dilates:
        return _with_explicit_pads(node)
    return None


def same_padding_below_zero(node: Node) -> Answer:
    if node.operator not in POOLS | CONVOLUTIONS or not _pads_to_same(node):
        return None
    least_right = 0 if node.operator in POOLS else -1
    return _with_explicit_pads(node) if min(_same_totals(node)) < least_right else None


def transposed_same_padding_below_zero(node: Node) -> Answer:
    if node.operator != "ConvTranspose" or not _pads_to_same(node):
        return None
    axes = _axes_of_window(node)
    if "output_shape" in node.attributes or all(extent >= stride for _, extent, stride in axes):
        return None
    return node.with_attributes(output_shape=[length * stride for length, _, stride in axes])


def _is_longer_than_input(node: Node) -> bool:
    axes = _axes_of_window(node)
    pads = node.attributes.get("pads", [0] * 2 * len(axes))
    return not _pads_to_same(node) and any(
        extent > length + sum(pads[i :: len(axes)]) for i, (length, extent, _) in enumerate(axes)
    )


def average_with_overhang_before_opset_19(node: Node) -> Answer:
    counts_padding = node.operator == "AveragePool" and node.attributes.get("count_include_pad")
    if counts_padding and node.opset < 19 and _is_longer_than_input(node):
        return replace(node, opset=19)
    return None


def maximum_of_padding_alone(node: Node) -> Answer:
    if node.operator != "MaxPool" or node.x.dtype.kind != "f":
        return None
    dilations = node.attributes.get("dilations", [])
    if all(gap <= length for gap, length in zip(dilations, node.x.shape[2:], strict=False)):
        return None
    maxima, *positions = run_onnxruntime(node)
    is_empty = maxima <= np.finfo(maxima.dtype).min
    return [np.where(is_empty, -np.inf, maxima), *(np.where(is_empty, -1, p) for p in positions)]


def quantized_average_with_overhang(node: Node) -> Answer:
    if node.operator != "QLinearAveragePool" or not node.attributes["count_include_pad"]:
        return None
    if not node.attributes.get("ceil_mode") and not _is_longer_than_input(node):
        return None
    channels = -1 if node.attributes.get("channels_last") else 1
    image = np.moveaxis(node.x, channels, 1)
    real = run_onnxruntime(Node("DequantizeLinear", 21, [image, *node.inputs[1:3]]))
    attributes = node.with_attributes(channels_last=None).attributes

    def quantize(pooled: Array) -> Array:
        inputs = [np.moveaxis(pooled, 1, channels), *node.inputs[3:5]]
        return run_onnxruntime(Node("QuantizeLinear", 21, inputs))[0]

    return Node("AveragePool", 21, [*real], attributes), quantize


def products_saturate_at_16_bits(node: Node) -> Answer:
    if node.operator != "QLinearConv" or node.x.dtype != np.uint8 or node.input(3).dtype != np.int8:
        return None
    weights, zero_point = (np.asarray(node.input(i).view(np.uint8) ^ 0x80) for i in (3, 5))
    return node.with_input(3, weights).with_input(5, zero_point)


DEFECTS: list[Callable[[Node], Answer]] = [
    quantized_average_with_overhang,
    same_padding_with_dilation,
    same_padding_below_zero,
    transposed_same_padding_below_zero,
    average_with_overhang_before_opset_19,
    maximum_of_padding_alone,
    products_saturate_at_16_bits,
]
