"""Compares the time of a prompt and of a token with other runtimes', and with the memory's rate."""

import argparse
import functools
import importlib.metadata
import sys
from dataclasses import dataclass, field
from pathlib import Path

from bench.peers import contenders, report
from bench.peers.benchmark import processor_name
from bench.peers.contenders import PLUMBRT, NoResultError
from bench.peers.decoding.entrants import Entrant, Generation, Llama, OnnxRuntime, PlumbRt
from bench.peers.report import Column, Values
from bench.zoo import cases, catalog

_GENERATED = 16
_PROMPT_LENGTH = 128
_TOKEN_LENGTHS = (64, 1000)
_PEERS = ("onnxruntime", "llama")
# "The quick brown fox jumps over the lazy dog.", as a line in SmolLM2's vocabulary. A prompt
# repeats it, which makes near-ties among the next tokens rare.
_SENTENCE = [504, 2365, 6354, 16438, 27003, 690, 260, 23790, 2767, 30, 198]


@dataclass(frozen=True)
class Form:
    title: str
    model: str
    prompt_length: int | None = _PROMPT_LENGTH  # None where the prompt is not timed
    token_lengths: tuple[int, ...] = _TOKEN_LENGTHS

    def prompt_lengths(self) -> list[int]:
        """The timed prompt's, then one for each token length, which its tokens lie around."""
        around = [length - _GENERATED // 2 for length in self.token_lengths]
        return [self.prompt_length, *around] if self.prompt_length else around


FORMS = {
    "int4": Form("int4", "smollm2_genai_int4"),
    "int8": Form("int8", "smollm2_int8"),
    "q4": Form("q4", "smollm2_q4"),
    "opset23": Form("opset 23", "smollm2_opset23"),
    "whisper": Form("Whisper", "whisper_decoder_with_past", None, _TOKEN_LENGTHS[:1]),
    "merged": Form("Whisper merged", "whisper_decoder", None, _TOKEN_LENGTHS[:1]),
}


@dataclass
class Row:
    """One entrant's results at one count of threads."""

    form: Form
    entrant: Entrant
    rounds: list[list[Generation]] = field(default_factory=list)
    failure: str | None = None

    @property
    def name(self) -> str:
        return self.entrant.title

    @property
    def is_ours(self) -> bool:
        return isinstance(self.entrant, PlumbRt)

    def fail(self, reason: str) -> None:
        self.failure = reason
        self.rounds.clear()

    def run(self, threads: int) -> None:
        if self.failure:
            return
        prompts = [(_SENTENCE * length)[:length] for length in self.form.prompt_lengths()]
        try:
            self.rounds.append(self.entrant.generate(prompts, _GENERATED, threads))
        except NoResultError as error:
            self.fail(str(error))

    def times(self) -> Values:
        """The prompt's, then a token's at each length: the least of any round."""
        best: Values = [None] * (1 + len(_TOKEN_LENGTHS))
        for generations in self.rounds:
            times: Values = [each["token_ms"]["median"] for each in generations]
            if self.form.prompt_length:
                times[0] = generations[0]["prompt_ms"]
            else:
                times.insert(0, None)
            best = report.least([best, times + [None] * (len(best) - len(times))])
        return best

    def bounds(self, bandwidth: float) -> Values:
        """The milliseconds that a token's bytes take at each length, at `bandwidth` GB/s."""
        weights = _weight_bytes(self.entrant)
        return [
            1e-6 * (weights + self.entrant.cache_bytes(length)) / bandwidth
            if length in self.form.token_lengths
            else None
            for length in _TOKEN_LENGTHS
        ]


@functools.cache
def _weight_bytes(entrant: Entrant) -> int:
    return entrant.weight_bytes()


@dataclass
class Heat:
    """Everything that is measured at one count of threads."""

    threads: int
    rows: list[Row]
    bandwidth: float = 0


def entrants_for(name: str, options: argparse.Namespace) -> list[Entrant]:
    form = FORMS[name]
    case = catalog.folder(options.build, form.model)
    is_int4 = name == "int4"
    ours = f"{PLUMBRT}, {form.title}"
    entrants: list[Entrant] = [PlumbRt(ours, case, options.rtbench, options.backend)]
    if is_int4:
        title = f"{ours}, float16 cache"
        entrants.append(PlumbRt(title, case, options.rtbench, options.backend, has_half_cache=True))
    if "onnxruntime" in options.peers:
        entrants.append(OnnxRuntime(f"ONNX Runtime, {form.title}", case, shares_buffers=is_int4))
    if "llama" in options.peers and is_int4:
        entrants.append(Llama("llama.cpp, Q4_0", case, options.llama_python, options.gguf))
    return entrants


def decodes_alike(found: Generation, expected: Generation, tolerance: float) -> bool:
    """Correct runtimes may part at a near-tie, and from there on they continue different texts."""
    for index, (token, best) in enumerate(zip(found["tokens"], expected["tokens"], strict=True)):
        if token != best:
            rivals = expected["rivals"][index]
            return any(rival == token and gap <= tolerance for rival, gap in rivals)
    return True


def check_tokens(rows: list[Row]) -> None:
    """No time counts unless the tokens are those that ONNX Runtime gave for the same form."""
    references = [row for row in rows if isinstance(row.entrant, OnnxRuntime) and row.rounds]
    for reference in references:
        expected, tolerance = reference.rounds[0], cases.read_tolerance(reference.entrant.case)
        for row in (row for row in rows if row.form == reference.form):
            pairs = (pair for found in row.rounds for pair in zip(found, expected, strict=True))
            if not all(decodes_alike(*pair, tolerance) for pair in pairs):
                row.fail("its tokens differ from ONNX Runtime's, and not at a near-tie")


def measure(forms: list[str], options: argparse.Namespace) -> list[Heat]:
    """A round takes every row once, so a busy spell cannot spoil all of one row's rounds."""
    entrants = [(FORMS[name], each) for name in forms for each in entrants_for(name, options)]
    heats = [Heat(threads, [Row(*each) for each in entrants]) for threads in options.threads]
    for index in range(options.rounds):
        for heat in heats:
            rate = contenders.run_program([str(options.bandwidth), str(heat.threads)])
            heat.bandwidth = max(heat.bandwidth, float(rate))
            for row in reversed(heat.rows) if index % 2 else heat.rows:
                contenders.show_progress(f"round {index + 1} of {options.rounds}: {row.name}")
                row.run(heat.threads)
    contenders.show_progress("")
    for heat in heats:
        check_tokens(heat.rows)
    return heats


def table(heading: str, lines: dict[str, Values], titles: list[str]) -> str:
    values = zip(*lines.values(), strict=True)
    columns = [Column(title, list(each)) for title, each in zip(titles, values, strict=True)]
    return report.markdown(list(lines), columns, heading)


def ratios(heat: Heat) -> dict[str, Values]:
    lines = {}
    for ours in (row for row in heat.rows if row.is_ours):
        peers = (row for row in heat.rows if row.form == ours.form and not row.is_ours)
        rivals = {peer.name.partition(",")[0]: peer.times() for peer in peers}
        rivals["its bytes"] = [None, *ours.bounds(heat.bandwidth)]
        for title, times in rivals.items():
            name = f"{ours.name.removeprefix(f'{PLUMBRT}, ')} / {title}"
            lines[name] = report.divide(ours.times(), times)
    return lines


def describe_heat(heat: Heat) -> list[str]:
    titles = [f"prompt of {_PROMPT_LENGTH}", *(f"token at {each:,}" for each in _TOKEN_LENGTHS)]
    bounds = [f"bytes at {each:,}" for each in _TOKEN_LENGTHS]
    times = {row.name: row.times() + row.bounds(heat.bandwidth) for row in heat.rows}
    threads = (
        "1 thread, which reads" if heat.threads == 1 else f"{heat.threads} threads, which read"
    )
    return [
        f"At {threads} {heat.bandwidth:.1f} GB/s:",
        table("ms", times, titles + bounds),
        table(f"{PLUMBRT}'s time over", ratios(heat), titles),
        "\n".join(f"- {row.name}: {row.failure}" for row in heat.rows if row.failure),
    ]


def describe_method(options: argparse.Namespace) -> str:
    versions = [f"{PLUMBRT} {contenders.plumbrt(options.rtbench, options.backend).version}"]
    if "onnxruntime" in options.peers:
        versions.append(f"ONNX Runtime {importlib.metadata.version('onnxruntime')}")
    if "llama" in options.peers:
        script = "import llama_cpp; print(llama_cpp.__version__)"
        version = contenders.run_program([str(options.llama_python), "-c", script]).strip()
        versions.append(f"llama.cpp from llama-cpp-python {version}")
    return (
        "Time of a prompt and of a median token, and a token's bytes over the measured bandwidth.\n"
        f"{processor_name()}, best of {options.rounds} rounds.\n{', '.join(versions)}."
    )


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--rtbench", type=Path, help="default: bin/rtbench under --build")
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=list(FORMS))
    parser.add_argument("--peers", nargs="*", choices=_PEERS, default=list(_PEERS))
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=3)
    report.add_page_options(parser)
    options = parser.parse_args()
    if min(*options.threads, options.rounds) <= 0:
        parser.error("--threads and --rounds must be positive")
    report.check_page_options(parser, options)
    options.rtbench = options.rtbench or options.build / "bin" / "rtbench"
    options.bandwidth = options.build / "bin" / "bandwidth"
    options.llama_python = options.build / "venv" / "llama" / "bin" / "python"
    options.gguf = catalog.folder(options.build, "smollm2") / "q4_0.gguf"
    return options


def main() -> int:
    options = parse_options()
    if "llama" in options.peers and not options.gguf.exists():
        print("llama.cpp is not set up, so it is left out", file=sys.stderr)
        options.peers.remove("llama")
    try:
        method = describe_method(options)
        heats = measure(list(dict.fromkeys(options.forms)), options)
    except NoResultError as error:
        print(f"cannot run the benchmark: {error}", file=sys.stderr)
        return 2
    paragraphs = [method, *(paragraph for heat in heats for paragraph in describe_heat(heat))]
    text = "\n\n".join(filter(None, paragraphs))
    print(text)
    if any(row.is_ours and row.failure for heat in heats for row in heat.rows):
        return 1
    if options.page:
        report.rewrite_section(options.page, options.section, text)
    return 0


if __name__ == "__main__":
    sys.exit(main())
