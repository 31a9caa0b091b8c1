"""Reading AArch64 assembly: what multiplies, what spills, and where the innermost loops are."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

# The products in one vector instruction, by its mnemonic and its result's arrangement.
_FLOAT_PRODUCTS = {("fmla", "4s"): 4, ("fmla", "2s"): 2}
_BYTE_PRODUCTS = {
    **{(name, "4s"): 16 for name in ("sdot", "udot", "usdot", "sudot")},
    **{(name, "4s"): 32 for name in ("smmla", "ummla", "usmmla")},
    **{
        (sign + name + half, arrangement): products
        for sign in "su"
        for name in ("mull", "mlal", "mlsl")
        for half in ("", "2")
        for arrangement, products in (("4s", 4), ("8h", 8))
    },
}
_OPERATION = re.compile(r"(\S+)\s+v\d+\.(\w+)")
_BRANCH = re.compile(r"(b|b\.\w+|bl|blr|br|ret|cbn?z|tbn?z)\b")
_LISTED = re.compile(r"\s*([0-9a-f]+):\s+([^/<]*)")
_TARGET = re.compile(r"0x[0-9a-f]+$")


def products(instructions: Iterable[str], *, of_bytes: bool) -> int:
    table = _BYTE_PRODUCTS if of_bytes else _FLOAT_PRODUCTS
    matches = filter(None, map(_OPERATION.match, instructions))
    return sum(table.get((match[1], match[2]), 0) for match in matches)


def spills(instructions: Iterable[str]) -> int:
    """The loads and stores of vector registers in the stack frame."""
    return sum(bool(re.match(r"(ld|st)\w+\s+[qd]\d.*\[sp\b", each)) for each in instructions)


def needs_dot_product(instructions: Iterable[str]) -> bool:
    return any(re.match(r"\w+dot\b", each) for each in instructions)


def needs_i8mm(instructions: Iterable[str]) -> bool:
    return any(re.match(r"(\w+mmla|usdot|sudot)\b", each) for each in instructions)


@dataclass(frozen=True)
class Loop:
    function: str
    address: int
    instructions: Sequence[str]

    def is_gemm(self, *, of_bytes: bool) -> bool:
        """It stores nothing, and at least two fifths of it multiplies."""
        multiplying = [each for each in self.instructions if products([each], of_bytes=of_bytes)]
        stores = any(each.startswith("st") for each in self.instructions)
        return not stores and 5 * len(multiplying) >= 2 * len(self.instructions)


def innermost_loops(listing: str) -> Iterator[Loop]:
    """The loops without a branch inside, in what llvm-objdump prints with --no-show-raw-insn."""
    function = ""
    straight: dict[int, str] = {}  # the instructions since the last branch
    for line in listing.splitlines():
        if heading := re.fullmatch(r"[0-9a-f]+ <(.*)>:", line):
            function = heading[1]
        elif listed := _LISTED.match(line):
            instruction = listed[2].strip()
            straight[int(listed[1], 16)] = instruction
            if not _BRANCH.match(instruction):
                continue
            target = _TARGET.search(instruction)
            if target and (start := int(target[0], 16)) in straight:
                body = [each for address, each in straight.items() if address >= start]
                yield Loop(function, start, [*body[:-1], _TARGET.sub("#0", instruction)])
            straight = {}
