"""Plants faults in real conversions, and counts those that `rtcheck --against` names."""

import argparse
import json
import random
import shutil
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from bench.judges.conversions import converters, onnx_faults, runtimes, tflite_faults
from bench.judges.conversions.converters import Pair
from bench.judges.conversions.fault import Fault, Kind
from bench.zoo import cases

MIN_SHARE = 0.95
MAX_DRAWS = 8  # for each fault that is wanted, since many change nothing or cannot run
EXIT_FINE, EXIT_DISAGREES = 0, 1

Tally = Counter[str]


class _Bench:
    """One pair, with the inputs and outputs of its converted file."""

    def __init__(self, pair: Pair, rtcheck: Path, folder: Path) -> None:
        self.pair, self.rtcheck, self.folder = pair, rtcheck, folder
        self.model = runtimes.read(pair.converted)
        self.inputs = runtimes.inputs_for(self.model, cases.read_tensors(pair.inputs, "input"))
        try:
            self.outputs = runtimes.isolated(partial(runtimes.run, self.model, self.inputs))
        except runtimes.RefusedError:  # as when a fill of -inf has gone into a scale
            self.pair = replace(pair, is_sound=False)
        cases.write_tensors(folder / "inputs", "input", self.inputs)

    def check(self, path: Path) -> tuple[int, dict[str, Any]]:
        flags = [f"--against={self.pair.source}"]
        if self.pair.gives_inputs:
            flags.append(f"--inputs={self.folder / 'inputs'}")
        command = [str(self.rtcheck), str(path), *flags, "--threads=1", "--json"]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        return result.returncode, json.loads(result.stdout or "{}") or {
            "verdict": result.stderr.strip()
        }

    def real_faults(self, kind: Kind, count: int, seed: str) -> Iterator[tuple[Fault, bytes]]:
        """Those with which the file still runs, but gives other outputs. Operators count alike."""
        format_faults = tflite_faults if runtimes.is_tflite(self.model) else onnx_faults
        by_operator, draw = defaultdict(list), random.Random(seed)
        for fault in format_faults.faults_of(self.model):
            if fault.kind == kind:
                by_operator[fault.operator].append(fault)
        for _ in range(MAX_DRAWS * count):
            if not (left := [faults for faults in by_operator.values() if faults]):
                return
            faults = draw.choice(left)
            fault = faults.pop(draw.randrange(len(faults)))
            try:
                planted = runtimes.isolated(fault.plant)
                outputs = runtimes.isolated(partial(runtimes.run, planted, self.inputs))
            except runtimes.RefusedError:
                continue
            if not all(map(runtimes.agree, outputs, self.outputs)):
                yield fault, planted


def _is_named(fault: Fault, status: int, report: dict[str, Any]) -> bool:
    if status != EXIT_DISAGREES or not report["culprits"]:
        return False
    first = report["culprits"][0]
    return bool(first["kind"] == "conversion" and first["nodes"] == [fault.node])


def _try_pair(bench: _Bench, count: int, seed: int) -> Tally:
    """A file whose verdict is wrong is kept."""
    pair, tally = bench.pair, Tally()
    status, report = bench.check(pair.converted)
    role, due = ("sound", EXIT_FINE) if pair.is_sound else ("unsound", EXIT_DISAGREES)
    tally.update([role, f"{role} right"] if status == due else [role])
    if status != due:
        print(f"{pair.converted} is {role}, but: {report['verdict']}", flush=True)
    for kind in Kind if pair.is_sound else ():
        faults = bench.real_faults(kind, count, f"{seed} {bench.folder.name} {kind}")
        for index, (fault, planted) in enumerate(islice(faults, count)):
            path = bench.folder / f"{kind}{index}{pair.converted.suffix}"
            path.write_bytes(planted)
            status, report = bench.check(path)
            tally[kind] += 1
            if _is_named(fault, status, report):
                tally[f"{kind} right"] += 1
                path.unlink()
            else:
                planted_as = f'"{fault.node}" ({fault.operator}) has {fault.change}'
                print(f"{path}: {planted_as}, but: {report['verdict']}", flush=True)
    return tally


def _pairs(arguments: argparse.Namespace) -> Iterator[Pair]:
    folder, zoo = arguments.folder / "pairs", arguments.zoo
    for seed in range(arguments.seed, arguments.seed + arguments.networks):
        for make in (
            converters.from_onnx_network,
            converters.from_tensorflow_network,
            converters.from_calibrated_network,
        ):
            name = f"{make.__name__.split('_')[1]}{seed}"
            yield from converters.kept(folder / name, partial(make, seed=seed))
    for name in arguments.convert:
        yield from converters.kept(
            folder / name, partial(converters.from_zoo_model, case=zoo / name)
        )
    yield from (converters.from_zoo_form(zoo, form) for form in arguments.forms)


def _print_table(tallies: dict[str, Tally]) -> None:
    columns = ["sound", "unsound", *Kind]
    print(f"{'converter':26}" + "".join(f"{column:>12}" for column in columns))
    for name, tally in tallies.items():
        cells = (f"{tally[f'{column} right']}/{tally[column]}" for column in columns)
        print(f"{name:26}" + "".join(f"{cell:>12}" for cell in cells))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("--rtcheck", type=Path, required=True)
    parser.add_argument("--zoo", type=lambda text: Path(text).resolve(), required=True)
    parser.add_argument("--seed", type=lambda text: int(text or 0), default=0)
    parser.add_argument("--networks", type=int, default=1, help="for each framework")
    parser.add_argument("--faults", type=int, default=2, help="of each kind in each pair")
    parser.add_argument("--convert", nargs="*", default=[], help="zoo models to convert")
    parser.add_argument("--forms", nargs="*", default=[], help="zoo models that are conversions")
    parser.add_argument("--filter", default="", help="a part of the converted files' paths")
    arguments = parser.parse_args()

    tallies: dict[str, Tally] = defaultdict(Tally)
    for pair in _pairs(arguments):
        if arguments.filter in str(pair.converted):
            folder = (
                arguments.folder / "trials" / f"{pair.converted.parent.name}_{pair.converted.stem}"
            )
            shutil.rmtree(folder, ignore_errors=True)
            bench = _Bench(pair, arguments.rtcheck, folder)
            tallies[pair.converter] += _try_pair(bench, arguments.faults, arguments.seed)
    total = sum(tallies.values(), Tally())
    _print_table(dict(sorted(tallies.items())) | {"all": total})
    named, planted = (sum(total[f"{kind}{end}"] for kind in Kind) for end in (" right", ""))
    print(f"{named} of {planted} planted faults are named ({named / max(planted, 1):.1%})")
    are_judged = all(total[f"{role} right"] == total[role] for role in ("sound", "unsound"))
    return 0 if are_judged and planted > 0 and named >= MIN_SHARE * planted else 1


if __name__ == "__main__":
    sys.exit(main())
