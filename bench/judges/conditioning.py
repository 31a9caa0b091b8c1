"""Expected outputs for a whole graph, such that any right implementation gives them.

A random graph may round, compare or divide a value that two right implementations compute with
different last bits. So each node also runs on inputs that carry a little more noise than float32
rounding leaves. Where that moves its result, the graph is cut: the value becomes an output, and
its expected elements return as a new input. Every node is still run and compared.
"""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from bench.judges.expected import expected_outputs
from bench.judges.nodes import Node, RefusedError, describe
from bench.zoo.cases import Array, Tensors, largest_magnitude

TOLERANCE = 1e-4  # as a fraction of each output's largest magnitude
HALF_TOLERANCE = 2e-3
NOISE = 2e-6  # that a node adds, as a fraction of its result's largest magnitude
DEFAULT_EPSILON = 1e-5  # of the normalisations

# These move, select or round elements, and so add no noise.
EXACT = {
    *("Abs", "Neg", "Relu", "Clip", "Max", "Min", "Floor", "Round", "Sign", "Cast", "Where"),
    *("MaxPool", "GlobalMaxPool", "ReduceMax", "ReduceMin", "TopK", "Identity", "Transpose"),
    *("Reshape", "Flatten", "Unsqueeze", "Slice", "Concat", "Pad", "Tile", "Expand", "Gather"),
    "GatherElements",
}
# These can give a small result with the rounding error of their larger input, or of the number 1.
CANCELLING = {
    *("Add", "Sub", "Sum", "ReduceSum", "ReduceMean", "CumSum", "MatMul", "Gemm", "Conv"),
    *("AveragePool", "GlobalAveragePool", "Resize", "ReduceLogSumExp", "LogSoftmax", "Sigmoid"),
    *("HardSigmoid", "HardSwish", "Softplus", "Mish", "Gelu", "Elu", "Selu", "Sin", "Cos", "Log"),
}


def _largest(*arrays: Array) -> float:
    return largest_magnitude(array[np.isfinite(array)] for array in arrays)


def _moved(noisy: Array, exact: Array) -> bool:
    if noisy.shape != exact.shape or exact.dtype.kind != "f":
        return not np.array_equal(noisy, exact)
    tolerance = TOLERANCE / 4 * _largest(exact)
    return not np.allclose(noisy, exact, rtol=0, atol=tolerance, equal_nan=True)


class DataSet:
    """A graph's values for one set of inputs, and two copies with opposite noise."""

    def __init__(self, model: onnx.ModelProto, inputs: Tensors) -> None:
        constants = {each.name: numpy_helper.to_array(each) for each in model.graph.initializer}
        self.opset = model.opset_import[0].version
        self.exact = constants | inputs
        self.noisy = [dict(self.exact), dict(self.exact)]
        self.defects: set[str] = set()
        self._generator = np.random.default_rng(0)

    def _run(self, proto: onnx.NodeProto, values: Tensors) -> None:
        outputs, defects = expected_outputs(Node.from_proto(proto, self.opset, values))
        values.update(zip(proto.output, outputs, strict=True))
        self.defects |= defects

    def run(self, proto: onnx.NodeProto) -> bool:
        """Returns whether the inputs' noise leaves the outputs in place."""
        self._run(proto, self.exact)
        for values in self.noisy:
            if all(values.get(name) is self.exact.get(name) for name in proto.input):
                values.update({name: self.exact[name] for name in proto.output})
            else:
                self._run(proto, values)
        return not any(self.has_moved(name) for name in proto.output)

    def has_moved(self, name: str) -> bool:
        return any(_moved(values[name], self.exact[name]) for values in self.noisy)

    def noise_in(self, name: str) -> float:
        with np.errstate(invalid="ignore"):
            return _largest(*(np.asarray(each[name] - self.exact[name]) for each in self.noisy))

    def is_noisy(self, name: str) -> bool:
        return any(values.get(name) is not self.exact.get(name) for values in self.noisy)

    def add_noise(self, proto: onnx.NodeProto) -> None:
        name = proto.output[0]
        result = self.exact[name]
        if proto.op_type in EXACT or result.dtype != np.float32:
            return
        size = NOISE * _largest(result)
        if proto.op_type in CANCELLING:
            size = max(size, NOISE / 10 * max(_largest(self.exact[proto.input[0]]), 1))
        if proto.op_type in ("InstanceNormalization", "LayerNormalization"):
            size = max(size, self._rounding_of_mean(proto))
        noise = size * self._generator.choice([-1, 1], result.shape)
        for values, sign in zip(self.noisy, (1, -1), strict=True):
            values[name] = np.asarray(values[name] + sign * noise, np.float32)

    def _rounding_of_mean(self, proto: onnx.NodeProto) -> float:
        """A normalisation divides it by the deviation, which is tiny where the input is flat."""
        x, scale = (self.exact[name] for name in proto.input[:2])
        axes = (-1,) if proto.op_type == "LayerNormalization" else tuple(range(2, x.ndim))
        if x.size == 0:
            return 0
        gain = np.abs(x).max(axes) / np.sqrt(x.var(axes) + DEFAULT_EPSILON)
        return NOISE / 10 * _largest(np.asarray(gain)) * _largest(scale)

    def feed(self, name: str, source: str) -> None:
        for values in (self.exact, *self.noisy):
            values[name] = self.exact[source]


class Case:
    """A model, which it changes where it cuts, with its data sets. May raise RefusedError."""

    def __init__(self, model: onnx.ModelProto, inputs: list[Tensors]) -> None:
        self.model = model
        self.sets = [DataSet(model, tensors) for tensors in inputs]
        self.cuts = 0
        self._rounded: set[str] = set()  # integers that may be one step off
        for proto in list(model.graph.node):
            self._add_node(proto)
        self._keep_other_integers_exact()

    def _run(self, proto: onnx.NodeProto) -> bool:
        """A later data set has another batch size, which the model need not accept."""
        is_steady = self.sets[0].run(proto)
        for data_set in self.sets[1:]:
            try:
                is_steady &= data_set.run(proto)
            except RefusedError:
                self.sets.remove(data_set)
        return is_steady

    def _add_node(self, proto: onnx.NodeProto) -> None:
        if proto.op_type == "TopK":  # the generator leaves out the indices, which ONNX requires
            proto.output.append(f"{proto.output[0]}_indices")
        self._cut(proto, self._rounded)
        if not self._run(proto):
            if proto.op_type == "QuantizeLinear":  # cut after it, so that it can still be fused
                self._rounded.add(proto.output[0])
            else:
                self._cut(proto, {n for n in proto.input if any(s.is_noisy(n) for s in self.sets)})
                self._run(proto)
        if self._rounds_sums(proto):
            self._rounded.add(proto.output[0])
        for data_set in self.sets:
            data_set.add_noise(proto)

    def _rounds_sums(self, proto: onnx.NodeProto) -> bool:
        interpolates = any(each.s in (b"linear", b"cubic") for each in proto.attribute)
        is_integer = self.sets[0].exact[proto.output[0]].dtype.kind != "f"
        return is_integer and (interpolates or proto.op_type.startswith("QLinear"))

    def _cut(self, proto: onnx.NodeProto, names: set[str]) -> None:
        graph = self.model.graph
        for index, name in enumerate(proto.input):
            if name not in names:
                continue
            self.cuts += 1
            fed = proto.input[index] = f"{name}_fed_{self.cuts}"
            port = describe(fed, self.sets[0].exact[name])
            for axis, dimension in enumerate(port.type.tensor_type.shape.dim):
                dimension.dim_param = f"{fed}_{axis}"
            graph.input.append(port)
            if all(output.name != name for output in graph.output):
                graph.output.append(helper.make_empty_tensor_value_info(name))
            for data_set in self.sets:
                data_set.feed(fed, name)

    def _keep_other_integers_exact(self) -> None:
        """`integer_steps` would loosen every integer output, so the others leave as floats."""
        for output in self.model.graph.output if self._rounded else []:
            if self.sets[0].exact[output.name].dtype.kind == "f" or output.name in self._rounded:
                continue
            source, output.name = output.name, f"{output.name}_as_float"
            cast = helper.make_node("Cast", [source], [output.name], to=onnx.TensorProto.FLOAT)
            self.model.graph.node.append(cast)
            self._run(cast)

    def tensors(self, data_set: DataSet, role: str) -> Tensors:
        ports = self.model.graph.input if role == "input" else self.model.graph.output
        return {port.name: data_set.exact[port.name] for port in ports}

    def settings(self) -> dict[str, float]:
        """An output that is hardly larger than its own rounding needs an absolute tolerance."""
        outputs = [array for each in self.sets for array in self.tensors(each, "output").values()]
        is_half = self.sets[0].exact[self.model.graph.input[0].name].dtype == np.float16
        fraction = HALF_TOLERANCE if is_half else TOLERANCE
        settings = {"rtol": fraction, "integer_steps": int(bool(self._rounded))}
        names = [port.name for port in self.model.graph.output if port.name not in self._rounded]
        noise = [each.noise_in(n) for each in self.sets for n in names if each.has_moved(n)]
        if noise:
            return settings | {"atol": max(fraction * _largest(*outputs), 4 * max(noise))}
        return settings | {"atol_of_largest": fraction}
