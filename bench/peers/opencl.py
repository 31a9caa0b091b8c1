"""The OpenCL driver's own buffer copy and CLBlast's SGEMM, through ctypes."""

import ctypes
import time
from collections.abc import Callable
from ctypes import byref, c_float, c_size_t, c_uint, c_uint64, c_void_p

import numpy as np

_ALL_DEVICES = c_uint64(0xFFFFFFFF)
_COPY_HOST_POINTER = c_uint64(1 << 5)
_ROW_MAJOR, _NOT_TRANSPOSED = 101, 111
_MAX_HANDLES = 64


def _check(code: int, what: str) -> None:
    if code != 0:
        raise SystemExit(f"{what} returned {code}")


class Device:
    """One device, numbered as `rtbench --list-devices` does, with a queue."""

    def __init__(self, index: int) -> None:
        self._cl = ctypes.CDLL("libOpenCL.so.1")
        for name in ("clCreateContext", "clCreateCommandQueue", "clCreateBuffer"):
            getattr(self._cl, name).restype = c_void_p
        devices = self._list_devices()
        if index >= len(devices):
            raise SystemExit(f"there is no OpenCL device {index}")
        device = devices[index]
        self._context = c_void_p(self._cl.clCreateContext(None, 1, byref(device), None, None, None))
        self._queue = c_void_p(
            self._cl.clCreateCommandQueue(self._context, device, c_uint64(0), None)
        )

    def _list_devices(self) -> list[c_void_p]:
        platforms, count = (c_void_p * _MAX_HANDLES)(), c_uint()
        self._cl.clGetPlatformIDs(_MAX_HANDLES, platforms, byref(count))
        devices = []
        for platform in platforms[: count.value]:
            ids, found = (c_void_p * _MAX_HANDLES)(), c_uint()
            self._cl.clGetDeviceIDs(
                c_void_p(platform), _ALL_DEVICES, _MAX_HANDLES, ids, byref(found)
            )
            devices += [c_void_p(handle) for handle in ids[: found.value]]
        return devices

    def _ones(self, count: int) -> c_void_p:
        ones = np.ones(count, np.float32)
        size, contents = c_size_t(ones.nbytes), c_void_p(ones.ctypes.data)
        return c_void_p(
            self._cl.clCreateBuffer(self._context, _COPY_HOST_POINTER, size, contents, None)
        )

    def _least_ms(self, enqueue: Callable[[], int], buffers: list[c_void_p], runs: int) -> float:
        """Releases the buffers afterwards."""
        times = []
        for _ in range(runs):
            started = time.perf_counter()
            _check(enqueue(), "the timed call")
            _check(self._cl.clFinish(self._queue), "clFinish")
            times.append(1e3 * (time.perf_counter() - started))
        for buffer in buffers:
            self._cl.clReleaseMemObject(buffer)
        return min(times)

    def copy_ms(self, size: int, runs: int) -> float:
        """The least time that clEnqueueCopyBuffer takes for `size` bytes."""
        buffers = [self._ones(size // 4), self._ones(size // 4)]
        extent = [c_size_t(0), c_size_t(0), c_size_t(size)]
        return self._least_ms(
            lambda: self._cl.clEnqueueCopyBuffer(self._queue, *buffers, *extent, 0, None, None),
            buffers,
            runs,
        )

    def clblast_ms(self, m: int, n: int, k: int, runs: int) -> float:
        try:
            sgemm = ctypes.CDLL("libclblast.so.1").CLBlastSgemm
        except OSError as error:
            raise SystemExit(f"{error}: install libclblast1") from error
        a, b, c = self._ones(m * k), self._ones(k * n), self._ones(m * n)
        arguments = [
            *(_ROW_MAJOR, _NOT_TRANSPOSED, _NOT_TRANSPOSED, *map(c_size_t, (m, n, k)), c_float(1)),
            *(a, c_size_t(0), c_size_t(k), b, c_size_t(0), c_size_t(n), c_float(0)),
            *(c, c_size_t(0), c_size_t(n), byref(self._queue), None),
        ]
        return self._least_ms(lambda: sgemm(*arguments), [a, b, c], runs)
