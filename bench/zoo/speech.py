"""Recipes for speech recognition and synthesis."""

import json
import os
import shutil
import tempfile
from pathlib import Path

import huggingface_hub
import numpy as np
import onnx
import transformers

from bench.zoo import cases, streams
from bench.zoo.cases import Array, Contents, Tensors
from bench.zoo.catalog import Model
from bench.zoo.export import export_with_optimum
from bench.zoo.oracle import Oracle

_WHISPER = "openai/whisper-tiny"
_WHISPER_TASK = "automatic-speech-recognition-with-past"
_WHISPER_PROMPT = (50258, 50259, 50359, 50363)  # start, English, transcribe, no timestamps
_WHISPER_DECODER = "decoder.onnx"  # exported with the encoder, and kept beside it
_PIPER = ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
_KOKORO = ("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model_quantized.onnx")
_KOKORO_PHRASES = (("həlˈO.", 1), ("nˈO", 3))  # noqa: RUF001 (phonemes), with their speeds
_LSTM = "DynamicQuantizeLSTM"
_SENSITIVE_OPERATORS = ("DynamicQuantizeLinear", _LSTM, "Round", "Floor", "Sin", "Atan")


def whisper_encoder(_: Model, path: Path) -> Contents:
    with tempfile.TemporaryDirectory() as scratch:
        export_with_optimum(_WHISPER, _WHISPER_TASK, Path(scratch))
        shutil.move(Path(scratch) / "encoder_model.onnx", path)
        shutil.move(Path(scratch) / "decoder_model_merged.onnx", path.with_name(_WHISPER_DECODER))
    extract = transformers.WhisperFeatureExtractor()
    speech = streams.synthetic_speech()
    features = (extract(wave, sampling_rate=16000).input_features for wave in (speech, speech[::2]))
    return Contents([{"input_features": np.asarray(each)} for each in features], _WHISPER)


def whisper_decoder(_: Model, path: Path, source: Path) -> Contents:
    """Data set 0 is one token on the cached branch; data set 1 is the prompt on the other."""
    os.link(source / _WHISPER_DECODER, path)
    oracle = Oracle(path)
    [encoded] = cases.read_tensors(cases.data_set(source), "output").values()
    caches = [name for name in oracle.input_names if name.startswith("past_key_values")]

    def inputs(tokens: Array, past: Tensors, *, is_cached: bool) -> Tensors:
        flag = np.array([is_cached])
        return {
            "input_ids": tokens,
            "encoder_hidden_states": encoded,
            "use_cache_branch": flag,
        } | past

    empty = dict.fromkeys(caches, np.zeros((1, 6, 0, 64), np.float32))
    prompt = inputs(np.array([_WHISPER_PROMPT]), empty, is_cached=False)
    outputs = oracle.run(prompt)
    past = {name: outputs[name.replace("past_key_values", "present")] for name in caches}
    step = inputs(outputs["logits"][:, -1:].argmax(-1), past, is_cached=True)
    return Contents([step, prompt], _WHISPER)


def whisper_decoder_with_past(_: Model, path: Path, source: Path) -> Contents:
    """The merged decoder's cached branch alone. The prompt too is given the encoder's keys."""
    with tempfile.TemporaryDirectory() as scratch:
        export_with_optimum(_WHISPER, _WHISPER_TASK, Path(scratch))
        shutil.move(Path(scratch) / "decoder_with_past_model.onnx", path)
    step, prompt = (cases.read_tensors(folder, "input") for folder in cases.data_sets(source))
    prompt |= {name: array for name, array in step.items() if ".encoder." in name}
    names = Oracle(path).input_names
    return Contents([{name: each[name] for name in names} for each in (step, prompt)], _WHISPER)


def _phonemes(count: int, symbols: tuple[int, int]) -> Array:
    return np.random.default_rng(count).integers(*symbols, (1, count))


def piper(_: Model, path: Path) -> Contents:
    """Both noise scales are 0, so the random operators do not reach the output."""
    shutil.copyfile(huggingface_hub.hf_hub_download(*_PIPER), path)
    inputs: list[Tensors] = [
        {
            "input": _phonemes(count, (14, 40)),
            "input_lengths": np.array([count]),
            "scales": np.array([0, 1, 0], np.float32),
        }
        for count in (64, 17)
    ]
    return Contents(inputs, f"the published file of {_PIPER[0]}")


def kokoro(_: Model, path: Path) -> Contents:
    """The voice is a seeded style vector.

    One activation that rounds the other way changes every sample, and sometimes their number.
    So the waveform is compared by its spectrum, and `sections` gives the sharp comparison.
    """
    shutil.copyfile(huggingface_hub.hf_hub_download(*_KOKORO), path)
    tokenizer = Path(huggingface_hub.hf_hub_download(_KOKORO[0], "tokenizer.json"))
    vocabulary = json.loads(tokenizer.read_text(encoding="utf-8"))["model"]["vocab"]
    style = np.random.default_rng(2).normal(0, 0.2, (1, 256)).astype(np.float32)
    inputs: list[Tensors] = [
        {
            "input_ids": np.array([[0, *(vocabulary[symbol] for symbol in phrase), 0]]),
            "style": style,
            "speed": np.array([speed], np.float32),
        }
        for phrase, speed in _KOKORO_PHRASES
    ]
    return Contents(inputs, f"the published file of {_KOKORO[0]}")


def sections(_: Model, path: Path, source: Path) -> Contents:
    """The source, cut wherever it rounds or wraps a value. ONNX Runtime's values feed each section.

    A DynamicQuantizeLSTM rounds inside the node, where no cut can reach, so it is left out.
    """
    model = onnx.load(cases.model_file(source))
    graph = model.graph
    inputs = cases.read_tensors(cases.data_sets(source)[-1], "input")
    producers = {name: node.op_type for node in graph.node for name in node.output}
    edges = [node.input[0] for node in graph.node if node.op_type in _SENSITIVE_OPERATORS]
    edges += [node.output[0] for node in graph.node if node.op_type in {_LSTM, "STFT"}]
    cuts = {name: f"{name}/given" for name in edges if name in producers}
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in cuts)
    values = Oracle(model.SerializeToString(), optimize=False).run(inputs)
    for node in graph.node:
        node.input[:] = [cuts.get(name, name) for name in node.input]
    for name, given in cuts.items():
        inputs[given] = value = values[name]
        kind = onnx.helper.np_dtype_to_tensor_dtype(value.dtype)
        graph.input.append(onnx.helper.make_tensor_value_info(given, kind, value.shape))
        if producers[name] == _LSTM:
            graph.output.remove(onnx.ValueInfoProto(name=name))
    onnx.save(model, path)
    return Contents([inputs], f"{source.name} in sections", optimize=False)
