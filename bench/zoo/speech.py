"""Recipes for speech recognition and synthesis."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import huggingface_hub
import numpy as np
import transformers

from bench.zoo import cases, streams
from bench.zoo.cases import Array, Contents, Tensors
from bench.zoo.catalog import Model
from bench.zoo.oracle import Oracle

_WHISPER = "openai/whisper-tiny"
_WHISPER_PROMPT = (50258, 50259, 50359, 50363)  # start, English, transcribe, no timestamps
_WHISPER_DECODER = "decoder.onnx"  # exported with the encoder, and kept beside it
_PIPER = ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
_KOKORO = ("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model_quantized.onnx")


def _export_with_optimum(repository: str, task: str, folder: Path) -> None:
    packages = Path(sys.prefix) / "optimum"
    command = [sys.executable, "-m", "optimum.exporters.onnx", f"--model={repository}"]
    subprocess.run(
        [*command, f"--task={task}", folder],
        env={**os.environ, "PYTHONPATH": str(packages)},
        capture_output=True,
        check=True,
    )


def whisper_encoder(_: Model, path: Path) -> Contents:
    with tempfile.TemporaryDirectory() as scratch:
        _export_with_optimum(_WHISPER, "automatic-speech-recognition-with-past", Path(scratch))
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
        return {"input_ids": tokens, "encoder_hidden_states": encoded, "use_cache_branch": flag} | past

    empty = dict.fromkeys(caches, np.zeros((1, 6, 0, 64), np.float32))
    prompt = inputs(np.array([_WHISPER_PROMPT]), empty, is_cached=False)
    outputs = oracle.run(prompt)
    past = {name: outputs[name.replace("past_key_values", "present")] for name in caches}
    step = inputs(outputs["logits"][:, -1:].argmax(-1), past, is_cached=True)
    return Contents([step, prompt], _WHISPER)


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
    """The voice is a seeded style vector."""
    shutil.copyfile(huggingface_hub.hf_hub_download(*_KOKORO), path)
    style = np.random.default_rng(0).normal(0, 0.1, (1, 256)).astype(np.float32)
    inputs: list[Tensors] = [
        {
            "input_ids": np.pad(_phonemes(count, (43, 69)), ((0, 0), (1, 1))),
            "style": style,
            "speed": np.ones(1, np.float32),
        }
        for count in (16, 7)
    ]
    return Contents(inputs, f"the published file of {_KOKORO[0]}")
