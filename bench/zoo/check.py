"""Checks zoo models on one PlumbRT backend against ONNX Runtime."""

import argparse
import multiprocessing
import statistics
import sys
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from pathlib import Path

from bench.zoo import cases, catalog, compare, streams
from bench.zoo.library import BACKENDS, Context, LibraryError
from bench.zoo.oracle import Oracle

_DECODED_TOKENS = 32


class MismatchError(Exception):
    """Results that differ from ONNX Runtime's."""


def check_data_sets(context: Context, case: Path) -> str:
    """All in one context, so those of another shape exercise binding again."""
    folders = cases.data_sets(case)
    for folder in folders:
        outputs = list(context.run(cases.read_tensors(folder, "input")).values())
        expected = cases.read_tensors(folder, "output")
        if fault := compare.outputs_fault(outputs, expected, cases.read_tolerance(case)):
            raise MismatchError(f"{folder.name}: {fault}")
    return f"{len(folders)} data sets"


def check_decoding(context: Context, case: Path) -> str:
    expected, _ = streams.decode(Oracle(cases.model_file(case)).run, _DECODED_TOKENS)
    tokens, _ = streams.decode(context.run, _DECODED_TOKENS)
    if tokens != expected:
        raise MismatchError(f"decoded {tokens}, not {expected}")
    bind, run = (
        1e3 * statistics.median(seconds[-_DECODED_TOKENS:])
        for seconds in (context.prepare_seconds, context.run_seconds)
    )
    share = f"{bind / (bind + run):.1%} of a token's {bind + run:.1f} ms"
    return f"the same {len(tokens)} tokens; binding a new cache length takes {share}"


def check_carried_state(context: Context, case: Path) -> str:
    """Each runtime carries its own state, so a drift would build up."""
    expected = streams.detect_speech(Oracle(cases.model_file(case)).run)
    calls = streams.detect_speech(context.run)
    for index, ((_, ours), (_, theirs)) in enumerate(zip(calls, expected, strict=True)):
        if fault := compare.outputs_fault([*ours.values()], theirs, cases.read_tolerance(case)):
            raise MismatchError(f"chunk {index}: {fault}")
    return f"state carried over {len(calls)} chunks"


_STREAM_CHECKS: dict[str, Callable[[Context, Path], str]] = {
    "distilgpt2": check_decoding,
    "silero_vad": check_carried_state,
}


def check_model(model: catalog.Model, options: argparse.Namespace) -> str:
    """Says what was checked, or raises."""
    case = catalog.folder(options.build, model.name)
    library = options.library or options.build / "lib" / "libplumbrt.so"
    outputs = list(cases.read_tensors(cases.data_set(case), "output"))
    checks = filter(None, [check_data_sets, _STREAM_CHECKS.get(model.architecture)])
    path = cases.model_file(case)
    with Context(library, path, outputs, options.backend, options.threads) as context:
        return "; ".join(check(context, case) for check in checks)


def check_in_new_process(model: catalog.Model, options: argparse.Namespace) -> tuple[bool, str]:
    """A crash fails that model alone."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        try:
            return True, pool.submit(check_model, model, options).result()
        except (MismatchError, LibraryError, OSError) as error:
            return False, str(error)
        except BrokenExecutor:
            return False, "crashed"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--library", type=Path, help="default: lib/libplumbrt.so under --build")
    parser.add_argument("--backend", choices=BACKENDS, default="cpu")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("models", nargs="*", default=["all"], help="model or group names")
    options = parser.parse_args()
    models = catalog.select(options.models)
    passed = 0
    for model in models:
        ok, text = check_in_new_process(model, options)
        print(f"{'ok' if ok else 'FAIL':4}  {model.name:26}  {text}", flush=True)
        passed += ok
    print(f"{passed} passed, {len(models) - passed} failed")
    return 0 if passed == len(models) else 1


if __name__ == "__main__":
    sys.exit(main())
