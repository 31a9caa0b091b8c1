"""Times one entry in PlumbRT and in ONNX Runtime, in one process and on the same buffers.

Inputs and outputs are bound in place in both, so that neither copies or allocates them.
"""

import json
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from bench.operators.entry import Entry
from bench.peers.contenders import NoResultError, run_program
from bench.zoo import cases, compare, library
from bench.zoo.cases import Array, Tensors
from bench.zoo.oracle import Oracle

NEGLIGIBLE_MS = 0.1
MAX_RATIO = 1.5

_ROUNDS = 2
_MAX_ROUNDS = 6  # for an entry that misses the mark narrowly enough for noise to be the cause
_NARROW_RATIO = 2.5
_TURN_SECONDS = 0.008
_TURN_RUNS = 3  # at least, unless they take longer than:
_LONG_TURN_SECONDS = 0.05


@dataclass(frozen=True)
class Setup:
    build: Path
    backend: str
    threads: int
    scratch: Path


@dataclass
class Result:
    name: str
    ours_ms: float = math.inf
    theirs_ms: float = math.inf
    kernels: str = ""
    fault: str = ""  # why PlumbRT has no time
    refusal: str = ""  # why ONNX Runtime has none

    @property
    def ratio(self) -> float:
        return self.ours_ms / self.theirs_ms

    @property
    def is_slow(self) -> bool:
        return self.ours_ms > NEGLIGIBLE_MS and self.ratio > MAX_RATIO


def _least_ms(run: Callable[[], object]) -> float:
    times: list[float] = []
    began = now = time.perf_counter()
    while now - began < (_TURN_SECONDS if len(times) >= _TURN_RUNS else _LONG_TURN_SECONDS):
        started = time.perf_counter()
        run()
        now = time.perf_counter()
        times.append(now - started)
    return 1e3 * min(times)


def _time_ours(model: Path, inputs: Tensors, outputs: Tensors, setup: Setup) -> float:
    shared_library = setup.build / "lib" / "libplumbrt.so"
    with library.Context(
        shared_library, model, [*outputs], setup.backend, setup.threads
    ) as context:
        return _least_ms(context.bind(inputs, outputs))


def _time_theirs(model: Path, inputs: Tensors, outputs: Tensors, setup: Setup) -> float:
    """The session ends with the turn, so that its threads do not spin during PlumbRT's."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = setup.threads
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    binding = session.io_binding()
    for bind, tensors in (binding.bind_input, inputs), (binding.bind_output, outputs):
        for name, array in tensors.items():
            bind(name, "cpu", 0, array.dtype.type, array.shape, array.ctypes.data)
    return _least_ms(lambda: session.run_with_iobinding(binding))


def _output_fault(entry: Entry, name: str, actual: Array, expected: Array) -> str | None:
    if np.array_equal(actual, expected):
        return None
    tolerance = entry.tolerance_of(expected)
    if expected.dtype.kind == "f":
        return compare.tensor_fault(name, actual, expected, tolerance)
    error = np.abs(actual.astype(np.int64) - expected.astype(np.int64)).max()
    return None if error <= tolerance else f"{name} is off by {error}"


def _take_turns(
    entry: Entry, result: Result, inputs: Tensors, expected: Tensors, setup: Setup
) -> None:
    model = cases.model_file(setup.scratch)
    outputs = {name: library.bindable(np.zeros_like(array)) for name, array in expected.items()}
    for index in range(_MAX_ROUNDS):
        result.ours_ms = min(result.ours_ms, _time_ours(model, inputs, outputs, setup))
        for name in outputs if index == 0 else ():
            if fault := _output_fault(entry, name, outputs[name], expected[name]):
                raise NoResultError(f"wrong result: {fault}")
        result.theirs_ms = min(result.theirs_ms, _time_theirs(model, inputs, outputs, setup))
        if index + 1 >= _ROUNDS and not (result.is_slow and result.ratio < _NARROW_RATIO):
            return


def _kernels(inputs: Tensors, setup: Setup) -> str:
    data = cases.data_set(setup.scratch)
    cases.write_tensors(data, "input", inputs)
    flags = [f"--backend={setup.backend}", f"--threads={setup.threads}", f"--inputs={data}"]
    command = [str(setup.build / "bin" / "rtbench"), str(cases.model_file(setup.scratch)), *flags]
    report = json.loads(run_program([*command, "--json", "--plan", "--warmup=0", "--runs=1"]))
    steps = (f"{step['backend']} {step['kernel']}".strip() for step in report["plan"])
    return ", ".join(dict.fromkeys(steps))


def measure(entry: Entry, setup: Setup) -> Result:
    """`setup.scratch` is left with the model and its inputs."""
    result = Result(entry.name)
    model, drawn = entry.build()
    inputs = {name: library.bindable(array) for name, array in drawn.items()}
    setup.scratch.mkdir(parents=True, exist_ok=True)
    onnx.save(model, cases.model_file(setup.scratch))
    try:
        expected = Oracle(cases.model_file(setup.scratch)).run(inputs)
    except Exception as error:  # ONNX Runtime's exceptions share no narrower class
        result.refusal = str(error).partition("\n")[0][:200]
        return result
    try:
        _take_turns(entry, result, inputs, expected, setup)
        result.kernels = _kernels(inputs, setup)
    except (NoResultError, library.LibraryError) as error:
        result.fault = str(error)
    return result
