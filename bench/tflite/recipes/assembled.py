"""Operators and options that TensorFlow's converter does not write, but other tools do."""

from collections.abc import Iterator, Sequence

import numpy as np
from ai_edge_litert.schema_py_generated import ActivationFunctionType as Activation
from ai_edge_litert.schema_py_generated import Padding, TensorType
from flatbuffers import flexbuffers

from bench.tflite.assemble import ABSENT, Graph, Spec, options
from bench.tflite.case import Case, Draw
from bench.zoo.cases import Array, Tensors

Operand = Array | str | None  # a constant, the name of one of the usual inputs, or none


def _single(
    name: str,
    operator: str,
    operands: Sequence[Operand],
    result: Spec,
    table: object = None,
) -> Case:
    draw = Draw("assembled")
    usual: Tensors = {
        "image": draw.normal(2, 8, 7, 8),
        "rows": draw.normal(6, 4),
        "other_rows": draw.uniform(0.2, 2, 6, 4),
        "patch": draw.normal(2, 3),
        "ids": np.array([4, 0, 5, 4], np.int32),
        "corner": np.array([1, 1], np.int32),
        "far_corner": np.array([5, -2], np.int32),
        "volume": draw.normal(1, 4, 6, 5, 4),
        "column": draw.normal(1, 3, 1, 2),
    }
    graph = Graph()

    def tensor(operand: Operand) -> int:
        if isinstance(operand, str):
            return graph.input(operand, Spec(usual[operand].shape, usual[operand].dtype))
        return ABSENT if operand is None else graph.constant(operand)

    graph.output(graph.builtin(operator, list(map(tensor, operands)), [result], table))
    return Case(name, graph.file(), [usual], "single/float32")


def _integers(*values: int) -> Array:
    return np.array(values, np.int32)


def rare_options() -> Iterator[Case]:
    draw, rows = Draw("rare_options"), Spec((6, 4))
    window = {"padding": Padding.SAME, "strideH": 2, "strideW": 2}
    table = options("Pool2D", filterHeight=3, filterWidth=2, **window)
    yield _single("l2_pool", "L2_POOL_2D", ["image"], Spec((2, 4, 4, 8)), table)
    table = options(
        "DepthwiseConv2D", depthMultiplier=1, dilationHFactor=2, dilationWFactor=3, **window
    )
    operands: list[Operand] = ["image", draw.normal(1, 3, 3, 8), draw.normal(8)]
    yield _single(
        "depthwise_stride_and_dilation", "DEPTHWISE_CONV_2D", operands, Spec((2, 4, 4, 8)), table
    )
    table = options("Conv3D", strideD=1, dilationDFactor=2, dilationWFactor=2, **window)
    operands = ["volume", draw.weights(2, 3, 3, 4, 4), draw.normal(4)]
    yield _single("conv3d_dilated", "CONV_3D", operands, Spec((1, 4, 3, 3, 4)), table)
    table = options("FullyConnected", fusedActivationFunction=Activation.RELU6)
    operands = ["image", draw.normal(5, 56), None]
    yield _single("fully_connected_of_image", "FULLY_CONNECTED", operands, Spec((16, 5)), table)
    table = options("Div", fusedActivationFunction=Activation.RELU_N1_TO_1)
    yield _single("div_relu_n1_to_1", "DIV", ["rows", "other_rows"], rows, table)
    yield _single("relu_0_to_1", "RELU_0_TO_1", ["rows"], rows)
    yield _single("softmax_beta", "SOFTMAX", ["rows"], rows, options("Softmax", beta=0.4))
    table = options("Reshape", newShape=[3, -1])
    yield _single("reshape_by_option", "RESHAPE", ["rows"], Spec((3, 8)), table)
    table = options("Squeeze", squeezeDims=[-2])
    yield _single("squeeze", "SQUEEZE", ["column"], Spec((1, 3, 2)), table)
    yield _single("squeeze_all", "SQUEEZE", ["column"], Spec((3, 2)), options("Squeeze"))
    yield _single("expand_dims", "EXPAND_DIMS", ["rows", _integers(-1)], Spec((6, 4, 1)))
    yield _single("rank", "RANK", ["rows"], Spec((), np.int32))
    table = options("Shape", outType=TensorType.INT64)
    yield _single("shape_int64", "SHAPE", ["rows"], Spec((2,), np.int64), table)
    table = options("Reducer")
    yield _single("sum_of_repeated_axes", "SUM", ["rows", _integers(1, -1)], Spec((6,)), table)
    yield _single("mean_of_no_axes", "MEAN", ["rows", _integers()], rows, table)
    table = options("FakeQuant", min=-1.1, max=1.7, numBits=6)
    yield _single("fake_quant", "FAKE_QUANT", ["rows"], rows, table)
    yield _single("embedding_lookup", "EMBEDDING_LOOKUP", ["ids", draw.normal(6, 5)], Spec((4, 5)))
    for name, corner in (("", "corner"), ("_clamped", "far_corner")):
        operands = ["rows", "patch", corner]
        yield _single(f"dynamic_update_slice{name}", "DYNAMIC_UPDATE_SLICE", operands, rows)


def slice_masks() -> Iterator[Case]:
    """The converter turns these masks into a RESHAPE."""

    def sliced(name: str, bounds: list[list[int]], shape: Sequence[int], **masks: int) -> Case:
        operands: list[Operand] = ["image", *(_integers(*each) for each in bounds)]
        table = options("StridedSlice", **masks)
        return _single(f"strided_slice_{name}", "STRIDED_SLICE", operands, Spec(shape), table)

    bounds = [[1, 0, 2], [2, 0, 7], [1, 1, 2]]
    yield sliced("ellipsis_mask", bounds, (8, 7, 3), ellipsisMask=2, shrinkAxisMask=1)
    yield sliced("new_axis_mask", bounds, (1, 1, 3, 7, 8), newAxisMask=2)
    yield sliced("few_bounds", bounds, (1, 8, 3, 8), endMask=2)
    yield sliced("offset", [[0, 2, 1, 4], [1, 3, 4, 2], [1] * 4], (1, 3, 4, 2), offset=True)


def stablehlo() -> Iterator[Case]:
    """What ai-edge-torch leaves in StableHLO."""
    table = options(
        "StablehloPad", edgePaddingLow=[1, -1], edgePaddingHigh=[0, 2], interiorPadding=[1, 0]
    )
    operands: list[Operand] = ["rows", np.array(0.5, np.float32)]
    yield _single("stablehlo_pad", "STABLEHLO_PAD", operands, Spec((12, 5)), table)
    table = options(
        "StablehloGather",
        offsetDims=[1],
        collapsedSliceDims=[0],
        startIndexMap=[0],
        indexVectorDim=1,
        sliceSizes=[1, 4],
    )
    operands = ["rows", _integers(4, 0, 5).reshape(3, 1)]
    yield _single("stablehlo_gather", "STABLEHLO_GATHER", operands, Spec((3, 4)), table)
    table = options(
        "StablehloGather",
        offsetDims=[0, 3],
        collapsedSliceDims=[0, 2],
        startIndexMap=[2, 1],
        indexVectorDim=0,
        sliceSizes=[1, 3, 1, 8],
    )
    operands = ["image", _integers(4, 0, 9, 6, 2, 1, 7, 5).reshape(2, 2, 2)]
    yield _single(
        "stablehlo_gather_windows", "STABLEHLO_GATHER", operands, Spec((3, 2, 2, 8)), table
    )
    operands = ["rows", _integers(2, 3), np.array(0.5, np.float32)]
    yield _single("dilate", "DILATE", operands, Spec((11, 10)), options("Dilate"))
    for name, combiner in {"replace": None, "add": "STABLEHLO_ADD"}.items():
        yield _scatter(f"stablehlo_scatter_{name}", combiner)
    yield _reduce_window(
        "ADD",
        0.5,
        (2, 4, 3, 8),
        windowDimensions=[1, 3, 2, 1],
        windowStrides=[1, 2, 2, 1],
        padding=[0, 0, 1, 1, 0, 0, 0, 0],
    )
    yield _reduce_window(
        "MAXIMUM", 0.2, (2, 8, 3, 7), windowDimensions=[1, 1, 3, 2], windowDilations=[1, 1, 2, 1]
    )
    yield _reduce_window(
        "MINIMUM", 9, (2, 13, 7, 8), windowDimensions=[1, 3, 1, 1], baseDilations=[1, 2, 1, 1]
    )


def _scalar_function(graph: Graph, operator: str | None) -> int:
    """A subgraph that combines two floats, or gives the second."""
    body, scalar = Graph(graph), Spec(())
    pair = [body.input("old", scalar), body.input("new", scalar)]
    body.output(body.builtin(operator, pair, [scalar]) if operator else pair[1:])
    return body.index


def _reduce_window(
    operator: str, initial: float, result: tuple[int, ...], **fields: object
) -> Case:
    graph, image = Graph(), Draw(operator).normal(2, 8, 7, 8)
    defaults = dict.fromkeys(["windowStrides", "baseDilations", "windowDilations"], [1] * 4)
    body = _scalar_function(graph, f"STABLEHLO_{operator}")
    table = options(
        "StablehloReduceWindow",
        bodySubgraphIndex=body,
        **{**defaults, "padding": [0] * 8, **fields},
    )
    operands = [
        graph.input("image", Spec(image.shape)),
        graph.constant(np.array(initial, np.float32)),
    ]
    graph.output(graph.builtin("STABLEHLO_REDUCE_WINDOW", operands, [Spec(result)], table))
    return Case(
        f"stablehlo_window_{operator.lower()}", graph.file(), [{"image": image}], "single/float32"
    )


def _scatter(name: str, combiner: str | None) -> Case:
    """One start is repeated if the updates are combined, and one lies outside."""
    draw, graph = Draw(name), Graph()
    table = options(
        "StablehloScatter",
        updateWindowDims=[1],
        insertedWindowDims=[0],
        scatterDimsToOperandDims=[0],
        indexVectorDim=1,
        updateComputationSubgraphIndex=_scalar_function(graph, combiner),
    )
    inputs: Tensors = {
        "x": draw.normal(6, 4),
        "starts": _integers(4, 9, 4 if combiner else 0).reshape(3, 1),
        "updates": draw.normal(3, 4),
    }
    operands = [graph.input(key, Spec(array.shape, array.dtype)) for key, array in inputs.items()]
    graph.output(graph.builtin("STABLEHLO_SCATTER", operands, [Spec((6, 4))], table))
    return Case(name, graph.file(), [inputs], "single/float32")


_ATTENTION_SCALE = 0.375  # exact, so stored in 32 bits: LiteRT's XNNPACK misreads a wider one


def _composite(
    graph: Graph, name: str, body: Graph, inputs: list[int], result: Spec, **attributes: float
) -> list[int]:
    table = options(
        "StableHLOComposite",
        name=name,
        decompositionSubgraphIndex=body.index,
        compositeAttributes=list(flexbuffers.Dumps(attributes or {"epsilon": 1e-6})),
    )
    return graph.builtin("STABLEHLO_COMPOSITE", inputs, [result], table)


def composites() -> Iterator[Case]:
    """An RMS norm that is called twice, the second time from inside another composite."""
    draw, rows, column = Draw("composites"), Spec((2, 5, 8)), Spec((2, 5, 1))
    graph = Graph()
    norm, gated = Graph(graph), Graph(graph)

    x, gain = norm.input("norm_x", rows), norm.input("norm_gain", Spec((8,)))
    squares = norm.builtin("MUL", [x, x], [rows], options("Mul"))
    mean = norm.builtin(
        "MEAN", [*squares, norm.integers(2)], [column], options("Reducer", keepDims=True)
    )
    epsilon = norm.constant(np.array(1e-6, np.float32))
    factor = norm.builtin(
        "RSQRT", norm.builtin("ADD", [*mean, epsilon], [column], options("Add")), [column]
    )
    scaled = norm.builtin("MUL", [x, *factor], [rows], options("Mul"))
    norm.output(norm.builtin("MUL", [*scaled, gain], [rows], options("Mul")))

    x = gated.input("gated_x", rows)
    normed = _composite(gated, "odml.rms_norm", norm, [x, gated.constant(draw.normal(8))], rows)
    gate = gated.builtin("LOGISTIC", [x], [rows])
    gated.output(gated.builtin("MUL", normed + gate, [rows], options("Mul")))

    operands = [graph.input("x", rows), graph.constant(draw.normal(8))]
    first = _composite(graph, "odml.rms_norm", norm, operands, rows)
    graph.output(first + _composite(graph, "example.gated_norm", gated, first, rows))
    yield Case("composites", graph.file(), [{"x": draw.normal(2, 5, 8)}])


def _attention(graph: Graph, query: Spec, cache: Spec, mask: Spec) -> Graph:
    """The keys and values have as many heads as the query, or one that all share."""
    body, (_, rows, heads, width), length = Graph(graph), query.shape, cache.shape[1]
    q, k, v, bias = (
        body.input(*port) for port in zip("qkvm", (query, cache, cache, mask), strict=True)
    )
    by_heads, scores = Spec((1, heads, rows, width)), Spec((1, heads, rows, length))

    def swapped(x: int, result: Spec) -> list[int]:
        return body.builtin("TRANSPOSE", [x, body.integers(0, 2, 1, 3)], [result])

    (q,) = body.builtin(
        "MUL", [q, body.constant(np.array(_ATTENTION_SCALE, np.float32))], [query], options("Mul")
    )
    keys, values = (swapped(x, Spec((1, cache.shape[2], length, width))) for x in (k, v))
    x = body.builtin(
        "BATCH_MATMUL", swapped(q, by_heads) + keys, [scores], options("BatchMatMul", adjY=True)
    )
    x = body.builtin("ADD", [*x, bias], [scores], options("Add"))
    x = body.builtin("SOFTMAX", x, [scores], options("Softmax", beta=1))
    x = body.builtin("BATCH_MATMUL", x + values, [by_heads], options("BatchMatMul"))
    body.output(swapped(x[0], query))
    return body


def _cached_attention(case_name: str, tokens: int, cache_heads: int) -> Case:
    """A decoder's step as ai-edge-torch writes it. The second start lies past the cache's end."""
    draw, graph = Draw(case_name), Graph()
    specs = {
        "query": Spec((1, tokens, 4, 8)),
        "cache": Spec((1, 12, cache_heads, 8)),
        "rows": Spec((1, tokens, cache_heads, 8)),
        "mask": Spec((1, 1, tokens, 12)),
    }
    query, cache, rows, mask = (graph.input(*port) for port in specs.items())
    start = graph.input("start", Spec((4,), np.int32))
    table = options("DynamicUpdateSlice")
    (cache,) = graph.builtin("DYNAMIC_UPDATE_SLICE", [cache, rows, start], [specs["cache"]], table)
    body = _attention(graph, specs["query"], specs["cache"], specs["mask"])
    name = "odml.scaled_dot_product_attention"
    operands = [query, cache, cache, mask]
    attended = _composite(graph, name, body, operands, specs["query"], scale=_ATTENTION_SCALE)
    graph.output([cache, *attended])
    samples: list[Tensors] = [
        {
            **{key: draw.normal(*spec.shape) for key, spec in specs.items()},
            "start": _integers(0, first, 0, 0),
        }
        for first in (3, 20)
    ]
    return Case(case_name, graph.file(), samples)


def cached_attention() -> Iterator[Case]:
    yield _cached_attention("cached_attention", tokens=2, cache_heads=4)
    yield _cached_attention("cached_attention_shared_head", tokens=3, cache_heads=1)


def requantization() -> Iterator[Case]:
    """QUANTIZE and DEQUANTIZE between each pair of types that LiteRT has."""
    kinds = {
        "float32": Spec((4, 16)),
        "int8": Spec((4, 16), np.int8, 0.021, -9),
        "uint8": Spec((4, 16), np.uint8, 0.017, 140),
        "int16": Spec((4, 16), np.int16, 0.00009),
    }
    inputs = {"x": Draw("requantization").normal(4, 16)}
    pairs = [(kind, "float32") for kind in kinds] + [("float32", kind) for kind in kinds]
    pairs += [("int8", "uint8"), ("uint8", "int8"), ("int8", "int16"), ("int16", "int8")]
    for source, target in pairs:
        if source != target:
            graph, operator = Graph(), "DEQUANTIZE" if target == "float32" else "QUANTIZE"
            graph.output(
                graph.builtin(operator, [graph.input("x", kinds[source])], [kinds[target]])
            )
            yield Case(f"{source}_to_{target}", graph.file(), [inputs], "single/int8")


def quantized_rows() -> Iterator[Case]:
    """The weights that ai-edge-torch's quantizer writes for language models."""
    draw = Draw("quantized_rows")
    inputs = {"x": draw.normal(3, 64), "ids": draw.integers(0, 16, 3)}
    forms = {"int8": (8, (16,)), "int4": (4, (16,)), "int4_blocks": (4, (16, 2))}
    for form, (bits, scales_shape) in forms.items():
        limit = 2 ** (bits - 1)
        weights = (
            draw.integers(1 - limit, limit, 16, 64),
            # XNNPACK keeps only 8 bits of a block's scale.
            draw.integers(32, 128, *scales_shape).astype(np.float32) / 64 / limit,
        )

        graph = Graph()
        operands = [graph.input("ids", Spec((3,), np.int32)), graph.quantized_rows(*weights, bits)]
        graph.output(graph.builtin("EMBEDDING_LOOKUP", operands, [Spec((3, 64))]))
        yield Case(f"embedding_lookup_{form}", graph.file(), [inputs], "single/dynamic")

        graph, table = Graph(), options("FullyConnected", asymmetricQuantizeInputs=True)
        operands = [graph.input("x", Spec((3, 64))), graph.quantized_rows(*weights, bits), ABSENT]
        graph.output(graph.builtin("FULLY_CONNECTED", operands, [Spec((3, 16))], table))
        yield Case(f"fully_connected_{form}", graph.file(), [inputs], "single/dynamic")


RECIPES = [
    rare_options,
    slice_masks,
    stablehlo,
    composites,
    cached_attention,
    requantization,
    quantized_rows,
]
