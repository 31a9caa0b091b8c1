"""Tables as aligned Markdown, and latencies as an SVG chart."""

import argparse
import enum
import re
import statistics
from dataclasses import dataclass
from html import escape
from pathlib import Path

Values = list[float | None]  # one for each model; None where there is no result


class Style(enum.Enum):
    AMOUNT = enum.auto()
    RATIO = enum.auto()  # summed up by a geometric mean
    SHARE = enum.auto()


@dataclass(frozen=True)
class Column:
    title: str
    values: Values
    style: Style = Style.AMOUNT

    def cells(self) -> list[str]:
        """The title, the values and the summary."""
        known = [value for value in self.values if value is not None]
        has_mean = self.style is Style.RATIO and known
        summary = self._format(statistics.geometric_mean(known)) if has_mean else ""
        return [self.title, *map(self._format, self.values), summary]

    def _format(self, value: float | None) -> str:
        if value is None:
            return "-"
        if self.style is Style.SHARE:
            return f"{value:.0%}"
        return f"{value:.{2 if value < 10 or self.style is Style.RATIO else 1}f}"


def divide(tops: Values, bottoms: Values) -> Values:
    pairs = zip(tops, bottoms, strict=True)
    return [top / bottom if top and bottom else None for top, bottom in pairs]


def least(columns: list[Values]) -> Values:
    return [min(filter(None, row), default=None) for row in zip(*columns, strict=True)]


def markdown(names: list[str], columns: list[Column], heading: str = "model") -> str:
    """Padded, so that it reads as well in a terminal. Columns without values are left out."""
    labels = [heading, *names, "geometric mean"]
    width = max(map(len, labels))
    padded = [[label.ljust(width) for label in labels]]
    rule = ["-" * width]
    for cells in (column.cells() for column in columns if any(column.values)):
        width = max(map(len, cells))
        padded.append([cell.rjust(width) for cell in cells])
        rule.append("-" * (width - 1) + ":")
    header, *body = zip(*padded, strict=True)
    if not "".join(body[-1][1:]).strip():
        body.pop()
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *body))


def find_section(page: str, name: str) -> re.Match[str] | None:
    return re.search(rf"(?s)(?<=<!-- {re.escape(name)} -->\n).*?(?=<!-- end -->)", page)


def with_section(page: str, name: str, text: str) -> str:
    """The page with the text between the section's marks replaced."""
    match = find_section(page, name)
    if not match:
        raise ValueError(f"the page has no section {name}")
    return f"{page[: match.start()]}\n{text}\n\n{page[match.end() :]}"


def rewrite_section(page: Path, name: str, text: str) -> None:
    page.write_text(with_section(page.read_text(), name, text))


def add_page_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--page", type=Path, help="a page with a --section to replace by the report"
    )
    parser.add_argument("--section", help="the text between <!-- NAME --> and <!-- end -->")


def check_page_options(parser: argparse.ArgumentParser, options: argparse.Namespace) -> None:
    if bool(options.page) != bool(options.section):
        parser.error("--page and --section go together")
    if options.page and not find_section(options.page.read_text(), options.section):
        parser.error(f"{options.page} has no section {options.section}")


_COLORS = ("#0b6bcb", "#6b7280", "#d9922e", "#5fa883")
_CHART_WIDTH, _LABEL_WIDTH, _BAR_ROOM = 720, 150, 480
_BAR_HEIGHT, _GROUP_GAP, _HEADER_HEIGHT = 12, 12, 58


def _text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(content)}</text>'


def _bar(x: float, y: float, length: float, color: str) -> str:
    size = f'width="{length:.1f}" height="{_BAR_HEIGHT - 1}"'
    return f'<rect x="{x:.0f}" y="{y:.0f}" {size} fill="{color}"/>'


def chart(caption: str, names: list[str], series: list[Column]) -> str:
    """One group of bars for each model, scaled so that the group's slowest fills the width."""
    parts = [_text(12, 20, caption, 'font-size="14" font-weight="bold"')]
    for index, (column, color) in enumerate(zip(series, _COLORS, strict=False)):
        left = _LABEL_WIDTH + 120 * index
        parts += [_bar(left, 33, _BAR_HEIGHT, color), _text(left + 17, 43, column.title)]
    top = _HEADER_HEIGHT
    for row, name in enumerate(names):
        entries = zip((column.values[row] for column in series), _COLORS, strict=False)
        bars = [(value, color) for value, color in entries if value]
        middle = top + len(bars) * _BAR_HEIGHT / 2 + 3
        parts.append(_text(_LABEL_WIDTH - 8, middle, name, 'text-anchor="end"'))
        for value, color in bars:
            length = _BAR_ROOM * value / max(bars)[0]
            parts.append(_bar(_LABEL_WIDTH, top, length, color))
            parts.append(
                _text(_LABEL_WIDTH + length + 5, top + 9, f"{value:.1f} ms", 'font-size="10"')
            )
            top += _BAR_HEIGHT
        top += _GROUP_GAP
    frame = f'viewBox="0 0 {_CHART_WIDTH} {top}" font-family="sans-serif" font-size="12"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" width="{_CHART_WIDTH}" {frame}>'
    background = '<rect width="100%" height="100%" fill="white"/>'
    return "\n".join([opening, background, *parts, "</svg>\n"])
