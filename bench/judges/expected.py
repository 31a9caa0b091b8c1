"""The expected outputs of a node: ONNX Runtime's, except where it has a known defect.

Each defect is one function, which tells from attributes, shapes and types whether it concerns a
node. None looks at PlumbRT's result. docs/judges.md gives the evidence for each, under its name.
"""

from bench.judges import resize_defects, window_defects
from bench.judges.nodes import Node, RefusedError, run_onnx_reference, run_onnxruntime
from bench.zoo.cases import Array

Expectation = tuple[list[Array], set[str]]  # the outputs, and the defects that concern the node


def _without_known_defect(node: Node) -> Expectation:
    try:
        return run_onnxruntime(node), set()
    except RefusedError:
        if node.operator == "Resize" and node.opset >= 11 and node.x.ndim and node.x.size:
            return resize_defects.axis_by_axis(node), {"refused_by_onnxruntime"}
        if node.operator == "Pad" and node.x.size:
            return run_onnx_reference(node), {"refused_by_onnxruntime"}
        raise


def expected_outputs(node: Node) -> Expectation:
    """Raises RefusedError if no outside runtime runs the node."""
    for each in window_defects.DEFECTS + resize_defects.DEFECTS:
        answer = each(node)
        if answer is None:
            continue
        defects: set[str] = set()
        if isinstance(answer, list):
            outputs = answer
        elif isinstance(answer, Node):
            outputs, defects = expected_outputs(answer)
        else:
            equivalent, convert = answer
            outputs, defects = expected_outputs(equivalent)
            outputs = [convert(output) for output in outputs]
        return outputs, defects | {each.__name__}
    return _without_known_defect(node)
