"""Decoding in llama.cpp, through its C interface and with its default settings."""

from pathlib import Path

import llama_cpp
import numpy as np

from bench.peers.peer import timed
from bench.zoo.cases import Array

_CONTEXT_POSITIONS = 1024


class LlamaDecoder:
    def __init__(self, model: Path, threads: int) -> None:
        llama_cpp.llama_backend_init()
        defaults = llama_cpp.llama_model_default_params()
        loaded = llama_cpp.llama_model_load_from_file(bytes(model), defaults)
        if not loaded:
            raise RuntimeError(f"llama.cpp cannot load {model}")
        settings = llama_cpp.llama_context_default_params()
        settings.n_ctx = _CONTEXT_POSITIONS
        settings.n_threads = settings.n_threads_batch = threads
        self._context = llama_cpp.llama_init_from_model(loaded, settings)
        self._words = llama_cpp.llama_vocab_n_tokens(llama_cpp.llama_model_get_vocab(loaded))

    def reset(self, capacity: int) -> None:
        assert capacity <= _CONTEXT_POSITIONS
        llama_cpp.llama_memory_clear(llama_cpp.llama_get_memory(self._context), False)

    def step(self, tokens: list[int]) -> tuple[Array, float]:
        """A batch made in this way asks for the last position's logits only."""
        held = (llama_cpp.llama_token * len(tokens))(*tokens)
        batch = llama_cpp.llama_batch_get_one(held, len(tokens))
        status, milliseconds = timed(lambda: llama_cpp.llama_decode(self._context, batch))
        if status != 0:
            raise RuntimeError(f"llama_decode returned {status}")
        logits = llama_cpp.llama_get_logits_ith(self._context, -1)
        return np.ctypeslib.as_array(logits, (self._words,)), milliseconds
