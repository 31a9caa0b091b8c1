"""The part of plumbrt.h that running a model needs, through ctypes."""

import ctypes
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self

import numpy as np
from onnx import helper

from bench.zoo.cases import Array, Tensors

BACKENDS = ("cpu", "ref", "xnnpack", "gpu")  # in the order of prt_backend_choice

_BUFFER_SLACK = 64  # PRT_BUFFER_SLACK
_CACHE_LINE = 64


class LibraryError(Exception):
    """A failed call, with the library's message."""


class _Error(ctypes.Structure):
    _fields_ = (("status", ctypes.c_int), ("message", ctypes.c_char * 1024))


class _Array(ctypes.Structure):
    _fields_ = (
        ("type", ctypes.c_int),
        ("rank", ctypes.c_size_t),
        ("dims", ctypes.POINTER(ctypes.c_int64)),
        ("data", ctypes.c_void_p),
        ("kind", ctypes.c_int),
        ("item_count", ctypes.c_size_t),
        ("items", ctypes.c_void_p),
    )


def bindable(array: Array) -> Array:
    """A copy that begins on a cache line, and has the slack that a bound buffer needs."""
    memory = np.zeros(_CACHE_LINE + array.nbytes + _BUFFER_SLACK, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


class Context:
    """One model in one context, for use in a `with` statement."""

    def __init__(
        self,
        library: Path,
        model: Path,
        outputs: list[str],
        backend: str,
        threads: int,
        fallback: bool = True,
    ) -> None:
        self._library = ctypes.CDLL(str(library.resolve()))
        self._outputs = outputs
        self._context = ctypes.c_void_p()
        self.prepare_seconds: list[float] = []  # for each run so far
        self.run_seconds: list[float] = []
        options = ctypes.c_void_p()
        self._call("prt_options_create", None, ctypes.byref(options))
        try:
            self._library.prt_options_set_backend(options, BACKENDS.index(backend))
            self._library.prt_options_set_threads(options, ctypes.c_size_t(threads))
            self._library.prt_options_set_fallback(options, ctypes.c_bool(fallback))
            self._call("prt_context_open", bytes(model), options, ctypes.byref(self._context))
        finally:
            self._library.prt_options_destroy(options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._library.prt_context_destroy(self._context)

    def _call(self, function: str, *arguments: object) -> float:
        """Passes an error record last and raises if the call fails. Gives the seconds it took."""
        error = _Error()
        started = time.perf_counter()
        if getattr(self._library, function)(*arguments, ctypes.byref(error)) != 0:
            raise LibraryError(error.message.decode(errors="replace"))
        return time.perf_counter() - started

    def _set_input(self, name: str, array: Array, function: str = "prt_context_set_input") -> None:
        dense = np.asarray(array, order="C")
        dims = (ctypes.c_int64 * dense.ndim)(*dense.shape)
        element = helper.np_dtype_to_tensor_dtype(dense.dtype)
        value = _Array(element, dense.ndim, dims, dense.ctypes.data)
        self._call(function, self._context, name.encode(), ctypes.byref(value))

    def _get_output(self, name: str) -> Array:
        value = _Array()
        self._call("prt_context_get_output", self._context, name.encode(), ctypes.byref(value))
        array = np.empty(value.dims[: value.rank], helper.tensor_dtype_to_np_dtype(value.type))
        ctypes.memmove(array.ctypes.data, value.data, array.nbytes)
        return array

    def run(self, inputs: Tensors) -> Tensors:
        for name, array in inputs.items():
            self._set_input(name, array)
        self.prepare_seconds.append(self._call("prt_context_prepare", self._context))
        self.run_seconds.append(self._call("prt_context_run", self._context))
        return {name: self._get_output(name) for name in self._outputs}

    def bind(self, inputs: Tensors, outputs: Tensors) -> Callable[[], object]:
        """Runs once on `bindable` arrays, in place. Gives a function that runs again."""
        for name, array in inputs.items():
            self._set_input(name, array, "prt_context_bind_input")
        for name, array in outputs.items():
            buffer = ctypes.c_void_p(array.ctypes.data), ctypes.c_size_t(array.nbytes)
            self._call("prt_context_bind_output", self._context, name.encode(), *buffer)
        self._call("prt_context_run", self._context)
        for name, array in outputs.items():
            actual = self._get_output(name)
            if (actual.dtype, actual.shape) != (array.dtype, array.shape):
                raise LibraryError(f"{name} is {actual.dtype}{list(actual.shape)}")
        return lambda: self._call("prt_context_run", self._context)
