"""Makes pairs of a converted file and its source with real converters, and keeps them on disk."""

import contextlib
import json
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import onnx2tf
import onnxruntime
import tensorflow as tf
import tf2onnx
from onnxruntime import quantization

from bench.judges.conversions import calibration, onnx_network, runtimes, tensorflow_network
from bench.tflite import convert
from bench.tflite.convert import Form
from bench.zoo import cases
from bench.zoo.cases import Tensors

CALIBRATION_SAMPLES = 8
SOURCE_INPUTS = "inputs"

# onnx2tf looks for this file in the current folder, and would otherwise download photographs.
_ONNX2TF_SAMPLES = "calibration_image_sample_data_20x128x128x3_float32.npy"


@dataclass(frozen=True)
class Pair:
    converter: str
    converted: Path
    source: Path
    inputs: Path  # a folder of input_N.pb files, in float32 and with their channels first
    is_sound: bool = True
    gives_inputs: bool = (
        True  # if not, rtcheck draws its own, and `inputs` only show what is a fault
    )


def _samples(seed: int, shape: tuple[int, ...]) -> list[Tensors]:
    random = np.random.default_rng(seed)
    return [
        {"image": random.standard_normal(shape, np.float32)} for _ in range(CALIBRATION_SAMPLES)
    ]


def _channels_last(samples: list[Tensors]) -> list[Tensors]:
    return [{name: np.moveaxis(x, 1, -1).copy() for name, x in each.items()} for each in samples]


def _save_tflite(
    folder: Path, make_converter: Callable[[], object], samples: list[Tensors], forms: list[Form]
) -> Iterator[Path]:
    for form in forms:
        path = folder / f"{form}.tflite"
        path.write_bytes(convert.finish(make_converter(), form, _channels_last(samples)))
        yield path


def _through_onnx2tf(folder: Path, source: Path, inputs: Path, forms: list[Form]) -> Iterator[Pair]:
    reals = cases.read_tensors(inputs, "input")
    samples = _samples(0, next(iter(reals.values())).shape)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        np.save(_ONNX2TF_SAMPLES, np.random.default_rng(0).random((20, 128, 128, 3), np.float32))
        onnx2tf.convert(
            input_onnx_file_path=shutil.copy(source, scratch),
            output_folder_path="saved",
            output_signaturedefs=True,
            not_use_onnxsim=True,
            verbosity="error",
        )
        from_saved = partial(tf.lite.TFLiteConverter.from_saved_model, "saved")
        paths = list(_save_tflite(folder, from_saved, samples, [Form.FLOAT32, *forms]))
    is_sound = runtimes.is_sound(paths[0].read_bytes(), runtimes.read(source), reals)
    return (Pair(f"onnx2tf, {path.stem}", path, source, inputs, is_sound) for path in paths)


def _optimized(folder: Path, source: Path, inputs: Path) -> Pair:
    options, path = onnxruntime.SessionOptions(), folder / "optimized.onnx"
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(path)
    onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"])
    return Pair("ONNX Runtime's optimiser", path, source, inputs)


class _Calibration(quantization.CalibrationDataReader):
    def __init__(self, samples: list[Tensors]) -> None:
        self._samples = iter(samples)

    def get_next(self) -> Tensors | None:
        return next(self._samples, None)


def _network_samples(folder: Path, seed: int) -> list[Tensors]:
    """Also saves inputs that the calibration does not see."""
    *samples, unseen = _samples(seed, (1, 3, onnx_network.IMAGE_SIDE, onnx_network.IMAGE_SIDE))
    cases.write_tensors(folder / SOURCE_INPUTS, "input", unseen)
    return samples


def from_onnx_network(folder: Path, seed: int) -> Iterator[Pair]:
    samples = _network_samples(folder, seed)
    source, inputs = folder / "source.onnx", folder / SOURCE_INPUTS
    onnx.save(onnx_network.draw(seed), source)
    yield _optimized(folder, source, inputs)
    quantized = folder / "int8.onnx"
    quantization.quantize_static(source, quantized, _Calibration(samples), per_channel=True)
    yield Pair("ONNX Runtime's quantizer", quantized, source, inputs)
    yield from _through_onnx2tf(folder, source, inputs, [Form.FLOAT16, Form.INT8])


def from_tensorflow_network(folder: Path, seed: int) -> Iterator[Pair]:
    """The ONNX file and the .tflite files come from one function, and each serves as a source."""
    samples = _network_samples(folder, seed)
    exported, inputs = folder / "exported.onnx", folder / SOURCE_INPUTS
    function = tf.function(partial(tensorflow_network.apply, seed), autograph=False)
    signature = [tf.TensorSpec(_channels_last(samples)[0]["image"].shape, tf.float32, "image")]
    tf2onnx.convert.from_function(
        function, signature, opset=17, inputs_as_nchw=["image"], output_path=exported
    )
    converter = partial(
        convert.converter_with_signature, function.get_concrete_function(*signature)
    )
    forms = [Form.FLOAT32, Form.DYNAMIC, Form.INT8]
    exact, *narrowed = _save_tflite(folder, converter, samples, forms)
    reals = cases.read_tensors(inputs, "input")
    is_sound = runtimes.is_sound(exact.read_bytes(), exported.read_bytes(), reals)
    yield Pair("tf2onnx", exported, exact, inputs, is_sound)
    yield Pair("TensorFlow, float32", exact, exported, inputs, is_sound)
    for path in narrowed:
        yield Pair(f"TensorFlow, {path.stem}", path, exact, inputs)


def _calibrated_on(folder: Path, seed: int, data: calibration.Data) -> Pair:
    """The network standardises its input itself."""
    random = np.random.default_rng(seed)
    *samples, unseen = (
        {"image": data.draw(random, onnx_network.IMAGE_SIDE)} for _ in range(CALIBRATION_SAMPLES)
    )
    samples = _channels_last(samples)
    inputs = folder / f"{data.name}_{SOURCE_INPUTS}"
    cases.write_tensors(inputs, "input", unseen)
    traced = convert.trace(
        lambda x: tensorflow_network.apply(seed, (x.image - data.mean) / data.deviation), samples[0]
    )
    source, path = folder / f"{data.name}_source.tflite", folder / f"{data.name}.tflite"
    source.write_bytes(convert.finish(convert.converter_of(traced), Form.FLOAT32, samples))
    ports = {"float_inputs": data.has_float_ports, "float_outputs": data.has_float_ports}
    path.write_bytes(convert.finish(convert.converter_of(traced), Form.INT8, samples, **ports))
    return Pair(f"calibrated, {data.name}", path, source, inputs, gives_inputs=False)


def from_calibrated_network(folder: Path, seed: int) -> Iterator[Pair]:
    """TensorFlow's int8 files, for which rtcheck must find inputs that suit the calibration."""
    return (_calibrated_on(folder, seed, data) for data in calibration.KINDS)


def from_zoo_model(folder: Path, case: Path) -> Iterator[Pair]:
    source, inputs = cases.model_file(case), cases.data_set(case)
    yield _optimized(folder, source, inputs)
    yield from _through_onnx2tf(folder, source, inputs, [Form.INT8])


def from_zoo_form(zoo: Path, form: str) -> Pair:
    """Such as lraspp_dynamo or resnet18_qdq, against the model whose name it begins with."""
    source = zoo / form.rsplit("_", 1)[0]
    converter = "PyTorch's two exporters" if form.endswith("_dynamo") else "the zoo's narrow forms"
    return Pair(
        converter, cases.model_file(zoo / form), cases.model_file(source), cases.data_set(source)
    )


def kept(folder: Path, make: Callable[[Path], Iterator[Pair]]) -> list[Pair]:
    """Converts unless an earlier run has done so."""
    index = folder / "pairs.json"
    if not index.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with contextlib.redirect_stdout(sys.stderr):  # the converters print at length
            index.write_text(json.dumps([vars(pair) for pair in make(folder)], default=str))
    return [
        Pair(**(row | {key: Path(row[key]) for key in ("converted", "source", "inputs")}))
        for row in json.loads(index.read_text())
    ]
