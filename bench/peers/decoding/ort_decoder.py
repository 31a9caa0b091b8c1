"""Decoding in ONNX Runtime, with every input and output bound so that Python copies no cache."""

from pathlib import Path

import numpy as np
import onnxruntime
from onnxruntime import OrtValue

from bench.peers.decoding import inputs
from bench.peers.peer import timed
from bench.zoo import cases
from bench.zoo.cases import Array


class OrtDecoder:
    """Each present becomes the next past. With `shares_buffers` the two are one reserved buffer."""

    def __init__(self, case: Path, threads: int, *, shares_buffers: bool = False) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        model = cases.model_file(case)
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self._names = {value.name for value in self._session.get_inputs()}
        self._examples = inputs.growing_caches(case)
        self._fixed = inputs.fixed_inputs(case)
        self._shares_buffers = shares_buffers
        self._caches: dict[str, OrtValue] = {}
        self._length = 0

    def reset(self, capacity: int) -> None:
        self._length = 0
        positions = capacity if self._shares_buffers else 0
        for name, example in self._examples.items():
            batch, heads, _, features = example.shape
            empty = np.zeros((batch, heads, positions, features), example.dtype)
            self._caches[name] = OrtValue.ortvalue_from_numpy(empty)

    def step(self, tokens: list[int]) -> tuple[Array, float]:
        start, self._length = self._length, self._length + len(tokens)
        given = self._fixed | {
            "input_ids": np.array([tokens], np.int64),
            "attention_mask": np.ones((1, self._length), np.int64),
            "position_ids": np.arange(start, self._length, dtype=np.int64)[np.newaxis],
        }
        binding = self._session.io_binding()
        for name in self._names & given.keys():
            binding.bind_cpu_input(name, given[name])
        binding.bind_output("logits")
        for name, cache in self._caches.items():
            binding.bind_ortvalue_input(name, cache)
            present = name.replace("past_key_values", "present")
            if self._shares_buffers:
                binding.bind_ortvalue_output(present, cache)
            else:
                binding.bind_output(present)
        _, milliseconds = timed(lambda: self._session.run_with_iobinding(binding))
        logits, *presents = binding.get_outputs()
        if not self._shares_buffers:
            self._caches = dict(zip(self._caches, presents, strict=True))
        return logits.numpy()[0, -1].copy(), milliseconds
