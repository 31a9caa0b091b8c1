"""Recurrent layers. Each case has three data sets, over which the variable tensors carry on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import tensorflow as tf
import tf_keras
from ai_edge_litert.schema_py_generated import ActivationFunctionType as Activation

from bench.tflite import convert
from bench.tflite.assemble import ABSENT, Graph, Spec, options
from bench.tflite.case import Case, Draw
from bench.tflite.convert import Form
from bench.zoo.cases import Tensors

_BATCH, _STEPS, _FEATURES, _CELLS = 2, 5, 6, 8


def _series(draw: Draw, *shape: int) -> list[Tensors]:
    return [{"x": draw.normal(*shape)} for _ in range(3)]


def _leading_axes(time_major: bool) -> tuple[int, int]:
    return (_STEPS, _BATCH) if time_major else (_BATCH, _STEPS)


@dataclass(frozen=True)
class Cell:
    """The optional parts of an LSTM."""

    coupled: bool = False  # the input gate is one minus the forget gate
    peepholes: bool = False
    projection: int = 0
    layer_norm: bool = False
    clip: float = 0
    activation: int = Activation.TANH

    @property
    def width(self) -> int:
        return self.projection or _CELLS

    def _gates(self, graph: Graph, draw: Draw, count: int, *shape: int) -> list[int]:
        tensors = [
            graph.constant(draw.normal(*shape, deviation=0.5)) for _ in range(count - self.coupled)
        ]
        return [ABSENT] * self.coupled + tensors

    def weights(self, graph: Graph, draw: Draw) -> list[int]:
        tensors = self._gates(graph, draw, 4, _CELLS, _FEATURES)
        tensors += self._gates(graph, draw, 4, _CELLS, self.width)
        tensors += self._gates(graph, draw, 3, _CELLS) if self.peepholes else [ABSENT] * 3
        tensors += self._gates(graph, draw, 4, _CELLS)
        if not self.projection:
            return [*tensors, ABSENT, ABSENT]
        projection = draw.normal(self.width, _CELLS), draw.normal(self.width, deviation=0.3)
        return [*tensors, *map(graph.constant, projection)]

    def states(self, graph: Graph) -> list[int]:
        return [graph.variable(_BATCH, self.width), graph.variable(_BATCH, _CELLS)]

    def gains(self, graph: Graph, draw: Draw) -> list[int]:
        return self._gates(graph, draw, 4, _CELLS) if self.layer_norm else [ABSENT] * 4

    @property
    def fields(self) -> dict[str, float]:
        return {
            "fusedActivationFunction": self.activation,
            "cellClip": self.clip,
            "projClip": self.clip,
        }


def _lstm(name: str, cell: Cell, time_major: bool | None = False) -> Case:
    """With `time_major` None, the operator that takes one step."""
    draw, graph = Draw(name), Graph()
    if time_major is None:
        axes: tuple[int, ...] = (_BATCH,)
        operator, table = "LSTM", options("LSTM", **cell.fields)
    else:
        axes, operator = _leading_axes(time_major), "UNIDIRECTIONAL_SEQUENCE_LSTM"
        table = options("UnidirectionalSequenceLSTM", timeMajor=time_major, **cell.fields)
    operands = [graph.input("x", Spec((*axes, _FEATURES))), *cell.weights(graph, draw)]
    operands += cell.states(graph) + cell.gains(graph, draw)
    graph.output(graph.builtin(operator, operands, [Spec((*axes, cell.width))], table))
    return Case(name, graph.file(), _series(draw, *axes, _FEATURES), carries_variables=True)


def _direction_results(axes: tuple[int, int], width: int, merged: bool) -> list[Spec]:
    return [Spec((*axes, 2 * width))] if merged else [Spec((*axes, width))] * 2


def _bidirectional_lstm(name: str, cell: Cell, time_major: bool, merged: bool) -> Case:
    draw, graph, axes = Draw(name), Graph(), _leading_axes(time_major)
    operands = [graph.input("x", Spec((*axes, _FEATURES)))]
    operands += cell.weights(graph, draw) + cell.weights(graph, draw)
    operands += cell.states(graph) + cell.states(graph) + [ABSENT] * 9
    table = options(
        "BidirectionalSequenceLSTM", timeMajor=time_major, mergeOutputs=merged, **cell.fields
    )
    results = _direction_results(axes, cell.width, merged)
    graph.output(graph.builtin("BIDIRECTIONAL_SEQUENCE_LSTM", operands, results, table))
    return Case(name, graph.file(), _series(draw, *axes, _FEATURES), carries_variables=True)


def lstms() -> Iterator[Case]:
    yield _lstm("lstm", Cell())
    yield _lstm("lstm_time_major_clipped", Cell(clip=0.6), time_major=True)
    yield _lstm("lstm_coupled_peepholes", Cell(coupled=True, peepholes=True))
    yield _lstm("lstm_projection", Cell(projection=4, clip=1.2))
    yield _lstm("lstm_layer_norm", Cell(layer_norm=True))
    yield _lstm("lstm_relu", Cell(activation=Activation.RELU))
    yield _lstm("lstm_one_step", Cell(), time_major=None)
    # Where the batch comes first and the outputs are merged, LiteRT reads past its states.
    yield _bidirectional_lstm("lstm_bidirectional", Cell(), time_major=False, merged=False)
    yield _bidirectional_lstm(
        "lstm_bidirectional_merged", Cell(peepholes=True), time_major=True, merged=True
    )


def _rnn(
    name: str, operator: str, table: object, axes: tuple[int, ...], results: list[Spec]
) -> Case:
    draw, graph = Draw(name), Graph()
    is_bidirectional = operator.startswith("BI")
    operands = [graph.input("x", Spec((*axes, _FEATURES)))]
    for _ in range(1 + is_bidirectional):
        shapes = (_CELLS, _FEATURES), (_CELLS, _CELLS), (_CELLS,)
        operands += [graph.constant(draw.normal(*shape, deviation=0.3)) for shape in shapes]
        operands.append(graph.variable(_BATCH, _CELLS))
    graph.output(
        graph.builtin(operator, operands + [ABSENT] * 3 * is_bidirectional, results, table)
    )
    return Case(name, graph.file(), _series(draw, *axes, _FEATURES), carries_variables=True)


def rnns() -> Iterator[Case]:
    for suffix, other, activation in (
        ("", False, Activation.TANH),
        ("_time_major", True, Activation.RELU),
    ):
        axes = _leading_axes(other)
        fields = {"timeMajor": other, "fusedActivationFunction": activation}
        table = options("SequenceRNN", **fields)
        yield _rnn(
            f"rnn{suffix}", "UNIDIRECTIONAL_SEQUENCE_RNN", table, axes, [Spec((*axes, _CELLS))]
        )
        table = options("BidirectionalSequenceRNN", mergeOutputs=other, **fields)
        results = _direction_results(axes, _CELLS, merged=other)
        yield _rnn(f"rnn_bidirectional{suffix}", "BIDIRECTIONAL_SEQUENCE_RNN", table, axes, results)
    table = options("RNN", fusedActivationFunction=Activation.RELU6)
    yield _rnn("rnn_one_step", "RNN", table, (_BATCH,), [Spec((_BATCH, _CELLS))])


def keras_layers() -> Iterator[Case]:
    """The converter fuses an LSTM into one operator, and makes a WHILE of the others."""
    layers = tf_keras.layers
    makers: dict[str, Callable[[], object]] = {
        "lstm": lambda: layers.LSTM(32, return_sequences=True),
        "lstm_both_ways": lambda: layers.Bidirectional(layers.LSTM(8)),
        "gru": lambda: layers.GRU(8, return_sequences=True),
        "simple_rnn": lambda: layers.SimpleRNN(8, go_backwards=True),
    }
    for name, make in makers.items():
        tf_keras.utils.set_random_seed(1)
        samples = _series(Draw(name), _BATCH, _STEPS, 32)
        model = tf_keras.Sequential([layers.Input((_STEPS, 32), _BATCH, name="x"), make()])
        for form in (Form.FLOAT32, Form.DYNAMIC, Form.INT8) if name == "lstm" else (Form.FLOAT32,):
            converter = tf.lite.TFLiteConverter.from_keras_model(model)
            converted = convert.finish(converter, form, samples)
            yield Case(f"keras_{name}_{form}", converted, samples, carries_variables=True)


RECIPES = [lstms, rnns, keras_layers]
