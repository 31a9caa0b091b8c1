"""Makes golden cases of one OpInfo sample, where PyTorch and ONNX Runtime agree on the result."""

import copy
import random
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper
from onnx.reference import ReferenceEvaluator

from bench.judges import opinfo_export, opinfo_samples
from bench.judges.opinfo_samples import Call
from bench.zoo import cases
from bench.zoo.cases import Array, Tensors
from bench.zoo.catalog import Exporter
from bench.zoo.oracle import Oracle

KEPT = "kept"
NO_SAMPLE = "no sample"
NOT_EXPORTED = "not exported"

# Both relative and absolute, by the narrowest float among a case's inputs and outputs.
_TOLERANCES = {"float16": 1e-2, "float32": 1e-4, "float64": 1e-6}
# The judges must agree this much more closely than PlumbRT must.
_MARGIN = 4
_RANDOM_OPERATORS = ("Random", "Bernoulli", "Multinomial")


@dataclass(frozen=True)
class Job:
    """One export. Its fields seed the choice of sample, opset and form."""

    operator: str
    dtype: str
    exporter: Exporter
    turn: int  # each takes another sample


def _is_random(node: onnx.NodeProto) -> bool:
    has_training_mode = node.op_type == "Dropout" and len(node.input) > 2
    return has_training_mode or node.op_type.startswith(_RANDOM_OPERATORS)


def _tolerance(arrays: list[Array]) -> float:
    return max((_TOLERANCES.get(array.dtype.name, 0) for array in arrays), default=0)


def _is_close(actual: Array, expected: Array, tolerance: float) -> bool:
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return False
    if expected.dtype.kind != "f":
        return np.array_equal(actual, expected)
    wide = actual.astype(np.float64), expected.astype(np.float64)
    return np.allclose(*wide, tolerance, tolerance, equal_nan=True)


def _agree(actual: list[Array], expected: list[Array], tolerance: float) -> bool:
    return len(actual) == len(expected) and all(
        _is_close(*pair, tolerance / _MARGIN) for pair in zip(actual, expected, strict=True)
    )


def _arrays(tensors: list[torch.Tensor]) -> list[Array]:
    return [tensor.numpy(force=True) for tensor in tensors]


def _casts_out_of_range(model: onnx.ModelProto, inputs: Tensors) -> bool:
    """Whether a float is cast to an integer that cannot hold it, even with 32 bits.

    ONNX leaves that undefined, and both judges give what the processor's instruction gives.
    """
    bits = {}
    for node in model.graph.node:
        if node.op_type == "Cast":
            target = helper.tensor_dtype_to_np_dtype(helper.get_node_attr_value(node, "to"))
            if target.kind in "iu":
                bits[node.input[0]] = max(32, 8 * target.itemsize)
    if not bits:
        return False
    probe = copy.deepcopy(model)
    del probe.graph.output[:]
    probe.graph.output.extend(map(helper.make_empty_tensor_value_info, bits))
    values = Oracle(probe.SerializeToString(), optimize=False).run(inputs)
    return any(
        array.dtype.kind == "f" and not np.all(np.abs(array) < np.float64(2 ** (bits[name] - 1)))
        for name, array in values.items()
    )


def _needs_wider_intermediates(
    model: onnx.ModelProto, inputs: Tensors, expected: list[Array], tolerance: float
) -> bool:
    """Whether a float16 graph gives another result when every node rounds, as ONNX specifies.

    Both judges carry float32 from node to node. The onnx package's evaluator does not.
    """
    nodes = [node for node in model.graph.node if node.op_type != "Constant"]
    if len(nodes) < 2 or all(array.dtype != np.float16 for array in inputs.values()):
        return False
    try:
        outputs = ReferenceEvaluator(model).run(None, inputs)
    except Exception:  # it lacks some operators and attributes
        return False
    return not _agree([np.asarray(output) for output in outputs], expected, tolerance)


def _write_if_agreed(
    case: Path, model: onnx.ModelProto, oracle: Oracle, call: Call, inputs: list[torch.Tensor]
) -> str:
    try:
        named = dict(zip(opinfo_export.input_names(inputs), _arrays(inputs), strict=True))
        expected = _arrays(call.evaluate(inputs, in_float64=False))
        precise = _arrays(call.evaluate(inputs, in_float64=True))
        fed = {name: named[name] for name in oracle.input_names}
        outputs = oracle.run(fed)
        is_undefined = _casts_out_of_range(model, fed)
    except Exception:  # neither library has a class of its own for them
        return "inputs refused by a judge"
    tolerance = _tolerance([*named.values(), *expected])
    if not _agree([np.asarray(output) for output in outputs.values()], expected, tolerance):
        return "the judges disagree"
    rounded = [wide.astype(narrow.dtype) for wide, narrow in zip(precise, expected, strict=False)]
    if not _agree(rounded, expected, tolerance):
        return "decided by rounding"
    if _needs_wider_intermediates(model, fed, expected, tolerance):
        return "decided by rounding"
    if is_undefined:
        return "a cast out of range"
    cases.write_tensors(cases.data_set(case), "input", fed)
    cases.write_tensors(cases.data_set(case), "output", dict(zip(outputs, expected, strict=True)))
    cases.write_settings(case, {"rtol": tolerance, "atol": tolerance})
    onnx.save(model, cases.model_file(case))
    return KEPT


def make_cases(job: Job, folder: Path) -> list[str]:
    """Writes a case for each variation of the job's sample, and says what became of each."""
    dtype = getattr(torch, job.dtype)
    samples = opinfo_samples.samples_of(job.operator, dtype)
    if job.turn >= len(samples):
        return [NO_SAMPLE]
    group = f"{job.operator}-{job.dtype}-{job.exporter.name.lower()}"
    index = random.Random(group).sample(range(len(samples)), len(samples))[job.turn]
    choices = random.Random(f"{group}-{index}")
    opset = choices.choice(opinfo_export.OPSETS[job.exporter])
    form = choices.choice(("fixed", "open", "weights"))
    call = Call(job.operator, samples[index], has_weights=form == "weights")
    try:
        model = opinfo_export.export(
            call, call.inputs(), job.exporter, opset, has_open_axes=form == "open"
        )
    except Exception:  # exporters raise anything
        return [NOT_EXPORTED]
    if not model.graph.output or any(map(_is_random, model.graph.node)):
        return ["random, or without outputs"]
    try:
        oracle = Oracle(model.SerializeToString(), optimize=False)
    except Exception:
        return ["model refused by ONNX Runtime"]
    variations = opinfo_samples.variations(job.operator, call.inputs(), dtype, choices)
    return [
        _write_if_agreed(folder / f"{group}{opset}-{index}-{name}", model, oracle, call, inputs)
        for name, inputs in variations.items()
    ]
