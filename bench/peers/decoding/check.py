"""Checks that `rtbench --generate` gives ONNX Runtime's greedy tokens for float32 decoders."""

import argparse
import sys
from pathlib import Path

from bench.peers.contenders import PLUMBRT, NoResultError
from bench.peers.decoding import inputs
from bench.peers.decoding.entrants import Entrant, OnnxRuntime, PlumbRt
from bench.zoo import catalog

_TOKENS = 32


def tokens_of(entrant: Entrant, threads: int) -> list[int]:
    [generation] = entrant.generate([inputs.prompt(entrant.case)], _TOKENS, threads)
    return list(generation["tokens"])


def fault_of(entrant: Entrant, expected: list[int], threads: int) -> str | None:
    try:
        tokens = tokens_of(entrant, threads)
    except NoResultError as error:
        return str(error)
    return None if tokens == expected else f"decoded {tokens}, not {expected}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--rtbench", type=Path, required=True)
    parser.add_argument("--backends", nargs="+", required=True)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("models", nargs="+", help="model or group names")
    options = parser.parse_args()
    failures = 0
    for model in catalog.select(options.models):
        case = catalog.folder(options.build, model.name)
        expected = tokens_of(OnnxRuntime("ONNX Runtime", case), options.threads)
        for backend in options.backends:
            ours = PlumbRt(PLUMBRT, case, options.rtbench, backend)
            fault = fault_of(ours, expected, options.threads)
            text = fault or f"the same {_TOKENS} tokens"
            print(
                f"{'FAIL' if fault else 'ok':4}  {model.name:26}  {backend:7}  {text}", flush=True
            )
            failures += bool(fault)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
