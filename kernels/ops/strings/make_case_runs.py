"""Print case_runs.inc, unicode.c's table of letter case, from Python's Unicode database."""

import sys
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

MAX_COUNT = 255  # a run's count is one byte
STEPS = (1, 2)  # capitals lie together, or alternate with their small letters


@dataclass
class Run:
    """`count` pairs of letters, `step` code points apart."""

    upper: int
    lower: int
    count: int = 1
    step: int = 1

    def extend(self, upper: int, lower: int) -> bool:
        """Add the pair if it is the next of this run."""
        for step in STEPS if self.count == 1 else (self.step,):
            distance = self.count * step
            if (upper, lower) == (
                self.upper + distance,
                self.lower + distance,
            ) and self.count < MAX_COUNT:
                self.count += 1
                self.step = step
                return True
        return False


def case_pairs() -> Iterator[tuple[int, int]]:
    """Yield the code points that are each other's upper and lower case, by rising capital."""
    for code in range(sys.maxunicode + 1):
        upper = chr(code)
        lower = upper.lower()
        if len(lower) == 1 and lower != upper and lower.upper() == upper:
            yield code, ord(lower)


def main() -> None:
    runs: list[Run] = []
    for upper, lower in case_pairs():
        if not runs or not runs[-1].extend(upper, lower):
            runs.append(Run(upper, lower))

    version = unicodedata.unidata_version
    print(f"/* Written by `make unicode-table` from Unicode {version}. Do not edit. */")
    for run in runs:
        letters = f".upper = 0x{run.upper:X}, .lower = 0x{run.lower:X}"
        print(f"{{{letters}, .count = {run.count}, .step = {run.step}}},")


if __name__ == "__main__":
    main()
