"""The report's tables, as Markdown that also reads well in a terminal."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from bench.gpu_report.limits import OPERATORS, Measurements, Program
from bench.gpu_report.listings import Counts

_HEADINGS = ("instructions", "multiply-adds", "vector loads", "registers", "spills", "private")
_KEY = """\
These are static counts from compilers, and no GPU's speed. Where a row has several programs, it
gives the least and the most.

- multiply-adds: their share of the inner loop's instructions.
- vector loads: the loads from global memory that are wider than 32 bits, of all such loads.
- registers: of 32 bits, for each work-item. On Intel, what the SIMD width leaves it.
- spills: instructions on Mali and AMD, and bytes on Intel and NVIDIA. private: bytes.
- NVIDIA's instructions are PTX's."""


def table(title: str, rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    lines = [
        [row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]
        for row in (rows[0], rule, *rows[1:])
    ]
    return f"## {title}\n\n" + "\n".join(f"| {' | '.join(line)} |" for line in lines)


def grid(title: str, heading: str, cells: Mapping[tuple[str, str], str]) -> str:
    rows, columns = (dict.fromkeys(key[axis] for key in cells) for axis in (0, 1))
    body = [[row, *(cells.get((row, column), "") for column in columns)] for row in rows]
    return table(title, [[heading, *columns], *body]) if cells else ""


def span(values: Iterable[int], unit: str = "") -> str:
    ordered = sorted(set(values))
    return "-".join(map(str, ordered[:1] + ordered[1:][-1:])) + (unit if ordered else "")


def cells_of(counts: Sequence[Counts]) -> list[str]:
    shares = [int(100 * each.multiply_add_share) for each in counts if each.loop_instructions]
    return [
        span(each.instructions for each in counts),
        span(shares, "%"),
        f"{sum(each.vector_loads for each in counts)}/{sum(each.loads for each in counts)}",
        span(each.registers for each in counts),
        span(each.spills for each in counts),
        span(each.private_bytes for each in counts),
    ]


def kinds_table(measured: Measurements, gpu: str) -> str:
    kinds: dict[str, dict[str, list[Counts]]] = defaultdict(lambda: defaultdict(list))
    for program in measured.programs:
        if program.gpu == gpu and program.result.counts:
            kinds[program.kind][program.precision].append(program.result.counts)
    rows = [["kernel", "programs", *_HEADINGS]]
    for kind, precisions in sorted(kinds.items()):
        for precision, counts in sorted(precisions.items(), reverse=True):
            label = kind if precision == "fp32" else f"{kind}, {precision}"
            rows.append([label, str(len(counts)), *cells_of(counts)])
        plain = measured.plain.get((gpu, kind))
        if plain and plain.counts:
            rows.append([f"{kind}, plain", "", *cells_of([plain.counts])])
    return table(gpu, rows)


def gpus_of(programs: Iterable[Program]) -> Iterable[str]:
    return dict.fromkeys(program.gpu for program in programs)


def summary(measured: Measurements) -> str:
    operators = {
        (run.model, run.gpu): f"{ours} / {plain}" for run, ours, plain in measured.beside_plain()
    }
    runs = {
        (f"{run.model}, {run.precision}", run.gpu): (
            f"{len(run.launches)} / {len(set(run.launches))} / {run.waits}"
        )
        for run in measured.runs
        if run.model not in OPERATORS
    }
    parts = [
        _KEY,
        *(kinds_table(measured, gpu) for gpu in gpus_of(measured.programs)),
        grid("Single operators: our instructions / the plain kernel's", "operator", operators),
        grid("One run: launches / programs / waits", "model", runs),
    ]
    return "\n\n".join(filter(None, parts))


def details(measured: Measurements) -> str:
    parts = []
    for gpu in gpus_of(measured.programs):
        rows = [["program", "kind", "precision", *_HEADINGS, "models", "listing"]]
        for program in sorted(measured.programs, key=lambda each: (each.kind, each.name)):
            if program.gpu == gpu and program.result.counts:
                places = [" ".join(program.models), os.path.relpath(program.result.listing)]
                cells = cells_of([program.result.counts])
                rows.append([program.name, program.kind, program.precision, *cells, *places])
        parts.append(table(f"Every program on {gpu}", rows))
    return "\n\n".join(parts)
