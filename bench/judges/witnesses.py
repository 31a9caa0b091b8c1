"""The expected outputs of a node: ONNX Runtime's, except in the classes where it is wrong.

Each class is one function, which tells from attributes, shapes and types whether a node belongs to
it, and never looks at PlumbRT's result. docs/judges.md gives the evidence for each, under its name.
"""

from bench.judges import resize_classes, window_classes
from bench.judges.nodes import Node, RefusedError, run_onnx_reference, run_onnxruntime
from bench.zoo.cases import Array

Testimony = tuple[list[Array], set[str]]  # the outputs, and the classes that the node fell in


def _outside_the_classes(node: Node) -> Testimony:
    try:
        return run_onnxruntime(node), set()
    except RefusedError:
        if node.operator == "Resize" and node.opset >= 11 and node.x.ndim and node.x.size:
            return resize_classes.axis_by_axis(node), {"refused_by_onnxruntime"}
        if node.operator == "Pad" and node.x.size:
            return run_onnx_reference(node), {"refused_by_onnxruntime"}
        raise


def testify(node: Node) -> Testimony:
    """Raises RefusedError if no witness runs the node."""
    for each in window_classes.CLASSES + resize_classes.CLASSES:
        answer = each(node)
        if answer is None:
            continue
        classes: set[str] = set()
        if isinstance(answer, list):
            outputs = answer
        elif isinstance(answer, Node):
            outputs, classes = testify(answer)
        else:
            stand_in, convert = answer
            outputs, classes = testify(stand_in)
            outputs = [convert(output) for output in outputs]
        return outputs, classes | {each.__name__}
    return _outside_the_classes(node)
