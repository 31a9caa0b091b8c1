"""Operators on shared inputs, converted one by one and all together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import tensorflow as tf
from ai_edge_litert.schema_py_generated import TensorType
from tensorflow.lite.python.convert_phase import ConverterError

from bench.tflite import convert, flatbuffer, litert
from bench.tflite.case import Case
from bench.tflite.convert import Form, Function, Inputs
from bench.zoo.cases import Tensors

_TYPE_OF_FORM = {
    Form.FLOAT16: TensorType.FLOAT16,
    Form.DYNAMIC: TensorType.INT8,
    Form.INT8: TensorType.INT8,
    Form.UINT8: TensorType.UINT8,
    Form.INT16: TensorType.INT16,
}


def _is_in_form(model: flatbuffer.Model, form: Form) -> bool:
    """The converter leaves an operator in float32 if it has no kernel for the form."""
    tensors = model.subgraphs[0].tensors
    types = {tensor.type for tensor in tensors}
    if form == Form.SPARSE:
        return any(tensor.sparsity for tensor in tensors)
    if form in convert.INTEGER_FORMS and TensorType.FLOAT32 in types:
        return False
    return form == Form.FLOAT32 or _TYPE_OF_FORM[form] in types


@dataclass(frozen=True)
class Family:
    name: str
    inputs: Tensors
    members: dict[str, Function]
    forms: Sequence[Form] = (Form.FLOAT32,)

    def _convert(self, names: Sequence[str], form: Form) -> flatbuffer.Model:
        """A model of some members, with the inputs that they read and outputs named after them."""
        labels: list[str] = []

        def results(inputs: Inputs) -> list[object]:
            made = {name: tf.nest.flatten(self.members[name](inputs)) for name in names}
            labels[:] = (f"{name}:{at}" for name in names for at in range(len(made[name])))
            return [tensor for tensors in made.values() for tensor in tensors]

        ports = convert.trace(results, self.inputs).inputs
        pairs = zip(self.inputs.items(), ports, strict=False)
        read = dict(item for item, port in pairs if port.consumers())
        model = flatbuffer.unpack(convert.convert(results, [read], form))
        graph = model.subgraphs[0]
        for index, label in zip(graph.outputs, labels, strict=True):
            graph.tensors[index].name = label
        return model

    def _case(self, name: str, model: flatbuffer.Model, group: str = "small") -> Case:
        return Case(name, flatbuffer.pack(model), [self.inputs], group)

    def _single(self, name: str, form: Form) -> Case | None:
        """None if the converter or LiteRT lacks the member in this form. All have it in float32."""
        group = f"single/{form}"
        if form == Form.FLOAT32:
            return self._case(name, self._convert([name], form), group)
        try:
            model = self._convert([name], form)
        except (ConverterError, RuntimeError):
            return None
        case = self._case(name, model, group)
        is_usable = _is_in_form(model, form) and litert.kernels_for(case.model, self.inputs)
        return case if is_usable else None

    def cases(self) -> Iterator[Case]:
        """In each form, a case for each member, and one of them all."""
        for form in self.forms:
            singles = {name: case for name in self.members if (case := self._single(name, form))}
            yield from singles.values()
            yield self._case(f"{self.name}_{form}", self._convert(list(singles), form))
