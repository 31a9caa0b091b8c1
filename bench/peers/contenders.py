"""Runs PlumbRT and its peers in turn, each in a fresh process, and checks what they compute."""

import importlib.metadata
import importlib.util
import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench.zoo import cases, compare

PLUMBRT = "PlumbRT"
PEER_TITLES = {
    "onnxruntime": "ONNX Runtime",
    "openvino": "OpenVINO",
    "ncnn": "ncnn",
    "litert": "LiteRT",
}

_PACKAGES = {"ncnn": ["ncnn", "pnnx"], "litert": ["ai_edge_litert"]}  # where not the peer's name
_TIME_LIMIT_SECONDS = 600


class NoResultError(Exception):
    """A contender cannot run a model, or computes it wrongly."""


def run_program(command: list[str], folder: Path | None = None) -> str:
    """Gives the standard output, or raises with the last line of the program's complaint."""
    try:
        done = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, timeout=_TIME_LIMIT_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise NoResultError(str(error)) from error
    if done.returncode != 0:
        complaint = done.stderr.strip().rpartition("\n")[2]
        raise NoResultError(f"exit status {done.returncode}: {complaint[:200]}")
    return done.stdout


@dataclass(frozen=True)
class Workload:
    name: str
    case: Path
    data: Path  # inputs and expected outputs

    def fault(self, outputs: list[cases.Array]) -> str | None:
        expected, settings = cases.read_tensors(self.data, "output"), cases.read_settings(self.case)
        tolerance, steps = settings["atol_of_largest"], settings.get("integer_steps", 0)
        if cases.model_file(self.case).suffix == ".tflite":
            # The case allows the gap between LiteRT's kernel sets, and near either set is right.
            tolerance, steps = 2 * tolerance - cases.FLOAT_TOLERANCE, 2 * steps
        return compare.outputs_fault(outputs, expected, tolerance, steps)


@dataclass(frozen=True)
class Contender:
    """A program that takes rtbench's flags and writes its JSON."""

    title: str
    version: str
    command: list[str]

    def model_file(self, workload: Workload) -> Path:
        return cases.model_file(workload.case)

    def measure(self, workload: Workload, flags: list[str]) -> dict[str, Any]:
        """The program's report. No time counts unless the same process's outputs are right."""
        model = self.model_file(workload)
        with tempfile.TemporaryDirectory() as saved:
            files = [str(model), f"--inputs={workload.data}", f"--save-outputs={saved}"]
            report = run_program([*self.command, *files, *flags])
            outputs = list(cases.read_tensors(Path(saved), "output").values())
        if fault := workload.fault(outputs):
            raise NoResultError(f"wrong result: {fault}")
        return dict(json.loads(report))


class _Converted(Contender):
    """ncnn, on files that pnnx makes once and that stay in the case's folder."""

    def model_file(self, workload: Workload) -> Path:
        folder = workload.case / "ncnn"
        converted = folder / "model.ncnn.param"
        if converted.exists():
            return converted
        image, *others = cases.read_tensors(workload.data, "input").values()
        if others or image.dtype != "float32" or image.shape[0] != 1:
            raise NoResultError("only models with one image as input are converted")
        folder.mkdir(exist_ok=True)
        link = cases.model_file(folder)
        link.unlink(missing_ok=True)
        link.symlink_to(Path("..") / link.name)
        pnnx = importlib.metadata.distribution("pnnx").locate_file("pnnx/pnnx")
        shape = ",".join(map(str, image.shape))
        run_program([str(pnnx), link.name, f"inputshape=[{shape}]", "fp16=0"], folder)
        for path in folder.iterdir():
            if not path.name.startswith("model.ncnn."):
                path.unlink()
        return converted


def plumbrt(rtbench: Path, backend: str) -> Contender:
    version = run_program([str(rtbench), "--version"]).split()[-1]
    return Contender(
        PLUMBRT, f"{version} ({backend})", [str(rtbench), "--json", f"--backend={backend}"]
    )


def installed_peers(names: list[str]) -> list[Contender]:
    peers = []
    for name in names:
        packages = _PACKAGES.get(name, [name])
        if not all(map(importlib.util.find_spec, packages)):
            print(f"{PEER_TITLES[name]} is not installed, so it is left out", file=sys.stderr)
            continue
        kind = _Converted if name == "ncnn" else Contender
        command = [sys.executable, "-m", "bench.peers.peer", name]
        peers.append(kind(PEER_TITLES[name], importlib.metadata.version(packages[0]), command))
    return peers


@dataclass
class Race:
    """Each contender's reports on one workload, or why it has none. Keys are titles."""

    name: str
    reports: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def run(self, contender: Contender, workload: Workload, flags: list[str]) -> None:
        if contender.title in self.failures:
            return
        try:
            report = contender.measure(workload, flags)
        except NoResultError as error:
            self.failures[contender.title] = str(error)
            self.reports.pop(contender.title, None)
        else:
            self.reports.setdefault(contender.title, []).append(report)


def race(
    contenders: list[Contender], workloads: list[Workload], flags: list[str], rounds: int
) -> list[Race]:
    """A round takes every workload once, so a busy spell cannot spoil all of one model's rounds."""
    races = [Race(workload.name) for workload in workloads]
    for index in range(rounds):
        first = index % len(contenders)
        for workload, record in zip(workloads, races, strict=True):
            show_progress(f"round {index + 1} of {rounds}: {workload.name}")
            for contender in contenders[first:] + contenders[:first]:
                record.run(contender, workload, flags)
    show_progress("")
    return races


def show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)
