"""The single layers whose kernels the report compares with XNNPACK's."""

import enum
import math
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper

from bench.arm_report.cores import Core
from bench.operators.entry import Entry, Operand, f32, i8, i32, op


class Kind(enum.Enum):
    GEMM = enum.auto()  # any of XNNPACK's GEMM loops could compute it
    WINOGRAD = enum.auto()
    DEPTHWISE = enum.auto()
    OTHER = enum.auto()  # only the whole layer is compared
    LEFT_TO_XNNPACK = enum.auto()  # likewise, on simd all the same, and so without a limit


@dataclass(frozen=True)
class Layer:
    name: str
    kind: Kind
    entry: Entry
    operations: int  # multiply-adds, or a pool's taps

    @property
    def has_hot_loop(self) -> bool:
        return self.kind not in (Kind.OTHER, Kind.LEFT_TO_XNNPACK)

    @property
    def of_bytes(self) -> bool:
        return self.entry.operator.startswith("QLinear")

    def expected_function(self, core: Core) -> str:
        """A pattern for the micro-kernel of the hot loop, by the core's features."""
        if self.kind is Kind.DEPTHWISE and self.of_bytes:
            return "q8_dwconv_dot" if core.has_dot_product else "q8_dwconv_pairs"
        if self.kind is Kind.DEPTHWISE:
            return r"f32_dwconv_\ds\d_\w+"
        order = "_in_order" if core.is_in_order else ""
        if not self.of_bytes:
            return rf"f32_gemm{order}_\dx4v"
        if core.has_i8mm:
            return "q8_gemm_i8mm"
        return f"q8_gemm_dot{order}" if core.has_dot_product else "q8_gemm_pairs"

    def model(self) -> onnx.ModelProto:
        """An image is channels-last in and out, as between other layers, so it is not reordered."""
        model, inputs = self.entry.build()
        graph = model.graph
        if inputs["x0"].ndim != 4:
            return model
        image = inputs["x0"].transpose(0, 2, 3, 1)
        element_type = helper.np_dtype_to_tensor_dtype(image.dtype)
        graph.input[0].CopyFrom(helper.make_tensor_value_info("input", element_type, image.shape))
        graph.output[0].name = "output"
        graph.node.insert(0, helper.make_node("Transpose", ["input"], ["x0"], perm=[0, 3, 1, 2]))
        graph.node.append(helper.make_node("Transpose", ["y0"], ["output"], perm=[0, 2, 3, 1]))
        return model


def _convolution(
    name: str, kind: Kind, image: Operand, filters: int, side: int, stride: int = 1
) -> Layer:
    """`side` is the kernel's."""
    channels = image.shape[1]
    groups = channels if kind is Kind.DEPTHWISE else 1
    weights = (filters, channels // groups, side, side)
    if image.dtype == np.int8:
        scales, zeros = f32.of(np.linspace(0.01, 0.02, filters)), i8.of([0] * filters)
        symmetric = i8(*weights).within(-127, 128).constant()
        operands = (image, 0.1, i8.of(3), symmetric, scales, zeros, 0.5, i8.of(-5))
        entry = op("QLinearConv", *operands, i32(filters).constant())
    else:
        entry = op("Conv", image, f32(*weights).constant(), f32(filters).constant())
    attributes = {"group": groups, "pads": [side // 2] * 4, "strides": [stride] * 2}
    multiply_adds = math.prod(image.shape[2:]) // stride**2 * math.prod(weights)
    return Layer(name, kind, entry.with_attributes(attributes), multiply_adds)


def _odd_depthwise(name: str, kernel: tuple[int, int], **attributes: object) -> Layer:
    entry = op("Conv", f32(1, 96, 28, 28), f32(96, 1, *kernel).constant(), group=96)
    operations = 96 * 28 * 28 * math.prod(kernel)
    return Layer(
        f"left to XNNPACK: depthwise {name}",
        Kind.LEFT_TO_XNNPACK,
        entry.with_attributes(attributes),
        operations,
    )


def _pool(operator: str, side: int, pad: int) -> Layer:
    window = {"kernel_shape": [side] * 2, "strides": [2, 2], "pads": [pad] * 4}
    entry = op(operator, f32(1, 64, 56, 56)).with_attributes(window)
    return Layer(f"float32 {operator} {side}x{side} /2", Kind.OTHER, entry, 64 * (28 * side) ** 2)


# The sizes are those of the middle of a MobileNet or a ResNet.
LAYERS = [
    _convolution("float32 GEMM", Kind.GEMM, f32(1, 192, 14, 14), 64, 1),
    _convolution("float32 conv 3x3 /2", Kind.GEMM, f32(1, 32, 28, 28), 64, 3, 2),
    _convolution("float32 Winograd", Kind.WINOGRAD, f32(1, 32, 28, 28), 32, 3),
    _convolution("float32 depthwise 3x3", Kind.DEPTHWISE, f32(1, 96, 28, 28), 96, 3),
    _convolution("float32 depthwise 3x3 /2", Kind.DEPTHWISE, f32(1, 96, 56, 56), 96, 3, 2),
    _convolution("float32 depthwise 5x5", Kind.DEPTHWISE, f32(1, 96, 28, 28), 96, 5),
    _convolution("int8 GEMM", Kind.GEMM, i8(1, 192, 14, 14), 64, 1),
    _convolution("int8 conv 3x3", Kind.GEMM, i8(1, 64, 14, 14), 64, 3),
    _convolution("int8 depthwise 3x3", Kind.DEPTHWISE, i8(1, 96, 28, 28), 96, 3),
    _convolution("int8 depthwise 3x3 /2", Kind.DEPTHWISE, i8(1, 96, 56, 56), 96, 3, 2),
    _convolution("int8 depthwise 5x5", Kind.DEPTHWISE, i8(1, 96, 28, 28), 96, 5),
    Layer(
        "float32 one row",
        Kind.OTHER,
        op("MatMul", f32(1, 512), f32(512, 512).constant()),
        512 * 512,
    ),
    Layer(
        "float32 ConvTranspose 4x4 /2",
        Kind.OTHER,
        op(
            "ConvTranspose",
            f32(1, 64, 14, 14),
            f32(64, 32, 4, 4).constant(),
            strides=[2, 2],
            pads=[1] * 4,
        ),
        14 * 14 * 64 * 32 * 4 * 4,
    ),
    _pool("MaxPool", 3, 1),
    _pool("AveragePool", 2, 0),
    Layer(
        "left to XNNPACK: ConvTranspose 2x2 /2",
        Kind.LEFT_TO_XNNPACK,
        op("ConvTranspose", f32(1, 32, 16, 16), f32(32, 16, 2, 2).constant(), strides=[2, 2]),
        16 * 16 * 32 * 16 * 2 * 2,
    ),
    _odd_depthwise("1x9", (1, 9), pads=[0, 4, 0, 4]),
    _odd_depthwise("3x3, dilation 12", (3, 3), pads=[12] * 4, dilations=[12, 12]),
]
