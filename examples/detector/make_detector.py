"""Makes detector.onnx, which finds red, green and blue discs, and its golden case.

The weights are constructed, not trained. Input: `image`, uint8 [1, 128, 128, 3] in blue, green, red
order. Outputs, best first: `boxes` (top, left, bottom, right in pixels), `scores`, and `classes`
(0 red, 1 green, 2 blue). Discs may have a radius of 5 to 12 pixels.

The file keeps StridedSlice and GatherV2 as TensorFlow operators, which ONNX Runtime cannot run, so
the expected values come from the same graph lowered to standard operators.

Run `make detector` at the top of the repository.
"""

from pathlib import Path

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper

from bench.zoo import cases
from bench.zoo.oracle import Oracle

MODEL = Path("examples/detector/detector.onnx")
CASE = Path("tests/cases/examples/detector")
TENSORFLOW = "ai.onnx.converters.tensorflow"

SIDE = 128
CELL = 4  # pixels along one side of a grid cell
GRID = SIDE // CELL
WINDOW = 16  # half-resolution pixels that a cell looks at, along one side
COLORS = 3
CANDIDATES = 64

# Row, column, radius and class of each disc in the golden case.
DISCS = ((30, 27, 11, 0), (41, 93, 7, 1), (95, 62, 9, 2), (106, 109, 5, 0))


def floats(values: ArrayLike) -> cases.Array:
    return np.asarray(values, np.float32)


def ints(values: ArrayLike) -> cases.Array:
    return np.asarray(values, np.int64)


class Graph:
    """A graph under construction. Each node has one name, which its first output shares."""

    def __init__(self, *, lowered: bool) -> None:
        self.lowered = lowered
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, op: str, name: str, *inputs: str | cases.Array, **attributes: object) -> str:
        """Appends a node. Arrays among the inputs become initializers."""
        names = []
        for index, value in enumerate(inputs):
            names.append(value if isinstance(value, str) else f"{name}/input_{index}")
            if not isinstance(value, str):
                self.constants.append(numpy_helper.from_array(value, names[-1]))
        domain = TENSORFLOW if op in ("StridedSlice", "GatherV2") else None
        self.nodes.append(
            helper.make_node(op, names, [name], name, None, domain, None, **attributes)
        )
        return name

    def reverse_last_axis(self, name: str, value: str) -> str:
        """value[..., ::-1]"""
        if self.lowered:
            return self.add("Slice", name, value, *map(ints, ([-1], [-(2**31)], [-1], [-1])))
        bounds = map(ints, ([0, 0], [0, 0], [1, -1]))
        masks = {"ellipsis_mask": 1, "begin_mask": 2, "end_mask": 2}
        return self.add("StridedSlice", name, value, *bounds, **masks)

    def column(self, name: str, value: str, index: int) -> str:
        """value[..., index]"""
        if self.lowered:
            return self.add("Gather", name, value, ints(index), axis=-1)
        bounds = map(ints, ([0, index], [0, index + 1], [1, 1]))
        return self.add("StridedSlice", name, value, *bounds, ellipsis_mask=1, shrink_axis_mask=2)

    def batch_gather(self, name: str, value: str, indices: str) -> str:
        """tf.gather(value, indices, axis=1, batch_dims=1)"""
        if self.lowered:
            tuples = self.add("Unsqueeze", f"{name}/tuples", indices, ints([-1]))
            return self.add("GatherND", name, value, tuples, batch_dims=1)
        return self.add("GatherV2", name, value, indices, ints(1), batch_dims=1)


def color_masks(graph: Graph) -> str:
    """[1, 3, 64, 64]: the share of each 2x2 block that is red, green or blue."""
    rgb = graph.reverse_last_axis("stem/rgb", "image")
    pixels = graph.add("Cast", "stem/float", rgb, to=TensorProto.FLOAT)
    planes = graph.add("Transpose", "stem/planes", pixels, perm=[0, 3, 1, 2])
    opponent = (1.5 * np.eye(COLORS) - 0.5) / 128  # one color minus the mean of the other two
    filters = floats(opponent.reshape(COLORS, COLORS, 1, 1))
    contrast = graph.add("Conv", "stem/contrast", planes, filters, floats([-0.25] * COLORS))
    masks = graph.add("Clip", "stem/masks", contrast, floats(0), floats(1))
    return graph.add("AveragePool", "stem/shrink", masks, kernel_shape=[2, 2], strides=[2, 2])


def to_rows(graph: Graph, name: str, planes: str, columns: int) -> str:
    """[1, colors * columns, GRID, GRID] to [1, colors * cells, columns]."""
    split = graph.add("Reshape", f"{name}/split", planes, ints([1, COLORS, columns, GRID**2]))
    last = graph.add("Transpose", f"{name}/transpose", split, perm=[0, 1, 3, 2])
    return graph.add("Reshape", name, last, ints([1, COLORS * GRID**2, columns]))


def window_sums(graph: Graph, name: str, masks: str, filters: cases.Array) -> str:
    """Each filter applied to each color around each cell, as one row per color and cell."""
    weights = floats(np.tile(filters[:, np.newaxis], (COLORS, 1, 1, 1)))
    pads = [WINDOW // 2 - 1] * 4
    sums = graph.add("Conv", name, masks, weights, group=COLORS, strides=[2, 2], pads=pads)
    return to_rows(graph, f"{name}/rows", sums, len(filters))


def geometry(graph: Graph, masks: str) -> tuple[str, str]:
    """For each color and cell: the colored area nearby, and the offset of its centre, in pixels."""
    positions = 2.0 * (np.indices((WINDOW, WINDOW)) - (WINDOW - 1) / 2)
    area = window_sums(graph, "box/area", masks, np.full((1, WINDOW, WINDOW), 4.0))
    moments = window_sums(graph, "box/moments", masks, 4.0 * positions)
    safe_area = graph.add("Max", "box/safe_area", area, floats(1))
    return safe_area, graph.add("Div", "box/offsets", moments, safe_area)


def confidence(graph: Graph, masks: str, offsets: str) -> str:
    """[1, colors * cells]: high where a cell and its surroundings are colored, near the centre."""
    fine = graph.add("AveragePool", "neck/fine", masks, kernel_shape=[2, 2], strides=[2, 2])
    coarse = graph.add("AveragePool", "neck/coarse", fine, kernel_shape=[2, 2], strides=[2, 2])
    nearest = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    context = graph.add("Resize", "neck/upsample", coarse, "", floats([1, 1, 2, 2]), **nearest)
    merged = graph.add("Add", "neck/merge", fine, context)
    rows = graph.add("Reshape", "score/rows", merged, ints([1, -1, 1]))
    squares = graph.add("Mul", "score/squares", offsets, offsets)
    features = graph.add("Concat", "score/features", rows, squares, axis=2)
    weighted = graph.add("MatMul", "score/weigh", features, floats([[3.0], [-0.15], [-0.15]]))
    logits = graph.add("Add", "score/logits", weighted, floats([-2]))
    return graph.column("score/flat", graph.add("Sigmoid", "score/sigmoid", logits), 0)


def decode_boxes(graph: Graph, area: str, offsets: str, best: str) -> str:
    """[1, CANDIDATES, 4]: the square around the disc that each of the best cells sees."""
    anchors = (np.indices((COLORS, GRID, GRID))[1:].reshape(2, -1).T + 0.5) * CELL
    centres = graph.add("Add", "decode/centres", offsets, floats(anchors))
    best_centres = graph.batch_gather("decode/best_centres", centres, best)
    corners = graph.add("Tile", "decode/corners", best_centres, ints([1, 1, 2]))
    best_area = graph.batch_gather("decode/best_area", area, best)
    root = graph.add("Sqrt", "decode/root", best_area)
    reach = graph.add("Mul", "decode/reach", root, floats(np.array([-1, -1, 1, 1]) / np.pi**0.5))
    return graph.add("Add", "decode/boxes", corners, reach)


def suppress(graph: Graph, boxes: str, scores: str, best: str) -> None:
    one_class = graph.add("Unsqueeze", "select/one_class", scores, ints([1]))
    limits = ints([16]), floats([0.2]), floats([0.3])  # count, overlap, score
    kept = graph.add("NonMaxSuppression", "select/suppress", boxes, one_class, *limits)
    rows = graph.column("select/rows", kept, 2)
    classes = graph.add("Div", "select/classes", best, ints(GRID**2))
    for name, value in {"boxes": boxes, "scores": scores, "classes": classes}.items():
        graph.add("Gather", name, graph.add("Squeeze", f"all_{name}", value, ints([0])), rows)


def make_model(*, lowered: bool) -> onnx.ModelProto:
    graph = Graph(lowered=lowered)
    masks = color_masks(graph)
    area, offsets = geometry(graph, masks)
    scores = graph.add("TopK", "select/top", confidence(graph, masks, offsets), ints([CANDIDATES]))
    best = "select/top_cells"
    graph.nodes[-1].output.append(best)
    suppress(graph, decode_boxes(graph, area, offsets, best), scores, best)

    inputs = [helper.make_tensor_value_info("image", TensorProto.UINT8, [1, SIDE, SIDE, 3])]
    outputs = [
        helper.make_tensor_value_info("boxes", TensorProto.FLOAT, ["found", 4]),
        helper.make_tensor_value_info("scores", TensorProto.FLOAT, ["found"]),
        helper.make_tensor_value_info("classes", TensorProto.INT64, ["found"]),
    ]
    body = helper.make_graph(graph.nodes, "disc_detector", inputs, outputs, graph.constants)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(TENSORFLOW, 1)]
    return helper.make_model(body, ir_version=8, opset_imports=opsets)


def draw_discs() -> cases.Array:
    image = np.random.default_rng(0).integers(40, 72, (1, SIDE, SIDE, 3), np.uint8)
    rows, columns = np.indices((SIDE, SIDE)) + 0.5
    for row, column, radius, color in DISCS:
        image[0, np.hypot(rows - row, columns - column) <= radius, 2 - color] += 175
    return image


def require_discs_found(outputs: cases.Tensors) -> None:
    found = sorted(np.column_stack([outputs["boxes"], outputs["classes"]]).round().tolist())
    drawn = sorted([y - r, x - r, y + r, x + r, color] for y, x, r, color in DISCS)
    if found != drawn:
        raise SystemExit(f"the detector found {found}, but the image holds {drawn}")


def main() -> None:
    inputs = {"image": draw_discs()}
    outputs = Oracle(make_model(lowered=True).SerializeToString()).run(inputs)
    require_discs_found(outputs)
    onnx.save(make_model(lowered=False), MODEL)
    cases.write_tensors(cases.data_set(CASE), "input", inputs)
    cases.write_tensors(cases.data_set(CASE), "output", outputs)


if __name__ == "__main__":
    main()
