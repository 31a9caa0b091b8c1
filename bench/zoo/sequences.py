"""Recipes for text and audio models."""

import importlib.metadata
import shutil
from pathlib import Path

import huggingface_hub
import numpy as np
import torch
import transformers

from bench.zoo import streams, weights
from bench.zoo.cases import Contents, Tensors
from bench.zoo.catalog import Model
from bench.zoo.export import DynamicAxes, export
from bench.zoo.oracle import Oracle
from bench.zoo.quantized import rounded_contents

_MINILM = "Xenova/all-MiniLM-L6-v2"
_MINILM_WEIGHTS = "sentence-transformers/all-MiniLM-L6-v2"
_DISTILGPT2 = "distilbert/distilgpt2"
_BERT_START, _BERT_END, _BERT_WORDS = 101, 102, (2000, 20000)


def _token_batch(lengths: list[int]) -> Tensors:
    """Seeded word pieces between BERT's start and end marks, padded to the longest row."""
    generator = np.random.default_rng(0)
    tokens = np.zeros((len(lengths), max(lengths)), np.int64)
    for row, length in zip(tokens, lengths, strict=True):
        row[:length] = [_BERT_START, *generator.integers(*_BERT_WORDS, length - 2), _BERT_END]
    return {
        "input_ids": tokens,
        "attention_mask": (tokens != 0).astype(np.int64),
        "token_type_ids": np.zeros_like(tokens),
    }


def _download_onnx(repository: str) -> str:
    return str(huggingface_hub.hf_hub_download(repository, "onnx/model.onnx"))


def minilm(model: Model, path: Path) -> Contents:
    inputs = [_token_batch([128]), _token_batch([37, 21])]
    if published := weights.try_download(_MINILM, _download_onnx):
        shutil.copyfile(published, path)
        return Contents(inputs, f"the published file of {_MINILM}")
    config = transformers.BertConfig(
        hidden_size=384, num_hidden_layers=6, intermediate_size=1536, attn_implementation="eager"
    )
    module = weights.seed(transformers.BertModel(config, add_pooling_layer=False))
    axes = {name: {0: "batch", 1: "length"} for name in [*inputs[1], "last_hidden_state"]}
    export(module, path, model.exporter, inputs[1], ["last_hidden_state"], axes)
    return Contents(inputs, weights.SEEDED)


def minilm_int8(_: Model, path: Path, source: Path) -> Contents:
    shutil.copyfile(huggingface_hub.hf_hub_download(_MINILM, "onnx/model_quantized.onnx"), path)
    return rounded_contents(path, source, "its published quantized form")


class _Encoder(torch.nn.Module):
    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(
        self, tokens: torch.Tensor, mask: torch.Tensor, kinds: torch.Tensor
    ) -> torch.Tensor:
        return self.network(tokens, attention_mask=mask, token_type_ids=kinds).last_hidden_state


def minilm_exported(model: Model, path: Path) -> Contents:
    """From the PyTorch weights that the published file was made from."""
    inputs = [_token_batch([128]), _token_batch([37, 21])]
    network = transformers.BertModel.from_pretrained(_MINILM_WEIGHTS, add_pooling_layer=False)
    axes = {name: {0: "batch", 1: "length"} for name in inputs[1]}
    export(_Encoder(network), path, model.exporter, inputs[1], ["last_hidden_state"], axes)
    return Contents(inputs, _MINILM_WEIGHTS)


class CachedDecoder(torch.nn.Module):
    """A language model whose key-value cache comes in and goes out as plain tensors."""

    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(
        self, tokens: torch.Tensor, mask: torch.Tensor, positions: torch.Tensor, *past: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        cache = transformers.DynamicCache()
        for layer, (key, value) in enumerate(zip(past[::2], past[1::2], strict=True)):
            cache.layers.append(transformers.cache_utils.DynamicLayer())
            cache.layers[layer].keys, cache.layers[layer].values = key, value
            cache.layers[layer].is_initialized = True
        # The library's own mask is built with vmap, which the TorchScript exporter cannot trace.
        causal = torch.arange(mask.shape[1]) <= positions[:, None, :, None]
        bias = torch.where(causal & mask[:, None, None, :].bool(), 0.0, torch.finfo().min)
        result = self.network(
            tokens, attention_mask=bias, position_ids=positions, past_key_values=cache
        )
        present = (part for layer in cache.layers for part in (layer.keys, layer.values))
        return result.logits, *present


def _decoder_axes() -> DynamicAxes:
    axes = {name: {1: "new"} for name in ("input_ids", "position_ids", "logits")}
    axes["attention_mask"] = {1: "total"}
    for name in streams.CACHE_NAMES:
        axes[f"past.{name}"] = {2: "past"}
        axes[f"present.{name}"] = {2: "total"}
    return axes


def distilgpt2(model: Model, path: Path) -> Contents:
    """Data set 0 is one token after 24 cached ones; data set 1 is the prompt on an empty cache."""
    network = weights.try_download(_DISTILGPT2, transformers.GPT2LMHeadModel.from_pretrained)
    origin = _DISTILGPT2
    if network is None:
        network = weights.seed(transformers.GPT2LMHeadModel(transformers.GPT2Config(n_layer=6)))
        origin = weights.SEEDED
    network.set_attn_implementation("eager")
    cache = [np.zeros((1, 12, 5, 64), np.float32) for _ in streams.CACHE_NAMES]
    example = streams.decoder_inputs(list(streams.PROMPT), cache)
    outputs = ["logits", *(f"present.{name}" for name in streams.CACHE_NAMES)]
    export(CachedDecoder(network), path, model.exporter, example, outputs, _decoder_axes())
    _, step = streams.decode(Oracle(path).run, 16)
    return Contents([step, streams.decoder_inputs(list(streams.PROMPT))], origin)


def silero_vad(_: Model, path: Path) -> Contents:
    """Data set 0 is a chunk in mid-speech with its carried state; data set 1 is the first chunk."""
    package = importlib.metadata.distribution("silero-vad")
    shutil.copyfile(str(package.locate_file("silero_vad/data/silero_vad.onnx")), path)
    inputs = [inputs for inputs, _outputs in streams.detect_speech(Oracle(path).run)]
    origin = f"the file in the silero-vad {package.version} package"
    return Contents([inputs[len(inputs) // 3], inputs[0]], origin)


class _Tagger(torch.nn.Module):
    """Labels each token with two bidirectional recurrent layers."""

    def __init__(self, cell: type[torch.nn.RNNBase]) -> None:
        super().__init__()
        self.embedding = torch.nn.Embedding(_BERT_WORDS[1], 128)
        self.recurrent = cell(128, 256, num_layers=2, bidirectional=True, batch_first=True)
        self.head = torch.nn.Linear(512, 17)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        features, _ = self.recurrent(self.embedding(tokens) * 128**0.5)
        return self.head(features).log_softmax(-1)


def tagger(model: Model, path: Path) -> Contents:
    cell = {"lstm_tagger": torch.nn.LSTM, "gru_tagger": torch.nn.GRU}[model.architecture]
    inputs = [{"tokens": _token_batch([length])["input_ids"]} for length in (64, 11)]
    axes = {name: {1: "length"} for name in ("tokens", "tags")}
    export(weights.seed(_Tagger(cell)), path, model.exporter, inputs[0], ["tags"], axes)
    return Contents(inputs, weights.SEEDED)
