"""The rows of the decoding benchmark: a runtime with a file, run in a fresh process each time."""

import json
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from bench.peers.contenders import run_program
from bench.peers.decoding import inputs, traffic
from bench.zoo import cases

Generation = dict[str, Any]  # as in rtbench's JSON


def _save_prompts(prompts: list[list[int]], folder: str) -> list[str]:
    paths = [f"{folder}/prompt_{index}.npy" for index in range(len(prompts))]
    for path, prompt in zip(paths, prompts, strict=True):
        np.save(path, np.array([prompt], np.int64))
    return paths


def _graph(case: Path) -> onnx.GraphProto:
    return onnx.load(cases.model_file(case), load_external_data=False).graph


@dataclass(eq=False)
class Entrant:
    title: str
    case: Path

    def generate(self, prompts: list[list[int]], count: int, threads: int) -> list[Generation]:
        """Continues each prompt by `count` tokens, or raises NoResultError."""
        raise NotImplementedError

    def weight_bytes(self) -> int:
        return traffic.weight_bytes(_graph(self.case))

    def cache_bytes(self, length: int) -> int:
        return traffic.cache_bytes(self.case, length, is_half=False)


@dataclass(eq=False)
class PlumbRt(Entrant):
    rtbench: Path
    backend: str
    has_half_cache: bool = False

    def generate(self, prompts: list[list[int]], count: int, threads: int) -> list[Generation]:
        command = [str(self.rtbench), str(cases.model_file(self.case)), "--json"]
        command += [f"--backend={self.backend}", f"--threads={threads}", f"--generate={count}"]
        if self.has_half_cache:
            command.append("--cache-precision=fp16")
        with tempfile.TemporaryDirectory() as scratch:
            for name, array in inputs.fixed_inputs(self.case).items():
                np.save(f"{scratch}/{name}.npy", array)
                command.append(f"--input={name}={scratch}/{name}.npy")
            paths = _save_prompts(prompts, scratch)
            reports = [run_program([*command, f"--input=input_ids={path}"]) for path in paths]
        return [json.loads(report)["generation"] for report in reports]

    def cache_bytes(self, length: int) -> int:
        return traffic.cache_bytes(self.case, length, is_half=self.has_half_cache)


class _Peer(Entrant):
    def command(self) -> list[str]:
        raise NotImplementedError

    def generate(self, prompts: list[list[int]], count: int, threads: int) -> list[Generation]:
        flags = [f"--generate={count}", f"--threads={threads}"]
        with tempfile.TemporaryDirectory() as scratch:
            paths = _save_prompts(prompts, scratch)
            return list(json.loads(run_program([*self.command(), *paths, *flags])))


@dataclass(eq=False)
class OnnxRuntime(_Peer):
    shares_buffers: bool = False  # which only GroupQueryAttention allows

    def command(self) -> list[str]:
        flags = ["--share-buffers"] if self.shares_buffers else []
        return [sys.executable, "-m", f"{__package__}.peer", *flags, "onnxruntime", str(self.case)]


@dataclass(eq=False)
class Llama(_Peer):
    python: Path
    model: Path

    def command(self) -> list[str]:
        return [str(self.python), "-m", f"{__package__}.peer", "llama", str(self.model)]

    def weight_bytes(self) -> int:
        """The file has no vocabulary, and its embeddings are also the output projection."""
        return self.model.stat().st_size

    def cache_bytes(self, length: int) -> int:
        return traffic.cache_bytes(self.case, length, is_half=True)
