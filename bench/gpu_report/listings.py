"""Reads each compiler's listing of a kernel into the same few counts."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass


class ListingError(Exception):
    """The listing lacks something that its compiler always prints."""


@dataclass(frozen=True)
class Instruction:
    target: int | None = None  # where it may branch to
    always_branches: bool = False
    is_multiply_add: bool = False  # of floats, or a dot product of integers
    is_load: bool = False  # from global memory or an image
    is_vector: bool = False  # whether a load gives a work-item more than 32 bits


@dataclass(frozen=True)
class Counts:
    instructions: int
    loop_instructions: int  # of the inner loop with the most multiply-adds; 0 if none has any
    loop_multiply_adds: int
    loads: int
    vector_loads: int
    registers: int  # of 32 bits, for each work-item
    spills: int  # instructions on Mali and AMD, and bytes on Intel and NVIDIA
    private_bytes: int

    @property
    def multiply_add_share(self) -> float:
        return self.loop_multiply_adds / max(self.loop_instructions, 1)


@dataclass(frozen=True)
class Syntax:
    """Patterns, of which all but `label` are looked for in the lines that match `instruction`."""

    instruction: str
    label: str  # captures its name
    branch: str  # captures the label
    jump: str  # a branch that is always taken, or the program's end
    multiply_add: str
    load: str
    vector: str


def read_code(lines: Iterable[str], syntax: Syntax) -> list[Instruction]:
    labels: dict[str, int] = {}
    texts: list[str] = []
    for line in lines:
        if label := re.match(syntax.label, line):
            labels[label[1]] = len(texts)
        elif re.match(syntax.instruction, line):
            texts.append(line)

    def read(text: str) -> Instruction:
        branch = re.search(syntax.branch, text)
        if branch and branch[1] not in labels:
            raise ListingError(f"there is no label {branch[1]}")
        return Instruction(
            target=labels[branch[1]] if branch else None,
            always_branches=bool(re.search(syntax.jump, text)),
            is_multiply_add=bool(re.search(syntax.multiply_add, text)),
            is_load=bool(re.search(syntax.load, text)),
            is_vector=bool(re.search(syntax.vector, text)),
        )

    if not texts:
        raise ListingError("there are no instructions")
    return [read(text) for text in texts]


def is_loop(code: Sequence[Instruction], first: int, last: int) -> bool:
    """A compiler also branches backwards out of a rare path that it has moved to the end."""
    reached = {first}
    for place in range(first, last):
        if place in reached:
            step = code[place]
            reached |= {step.target} if step.target is not None else set()
            reached |= set() if step.always_branches else {place + 1}
    return last in reached


def inner_loops(code: Sequence[Instruction]) -> list[Sequence[Instruction]]:
    """The loops with multiply-adds that hold no other such loop."""
    ends = {
        step.target: place
        for place, step in enumerate(code)
        if step.target is not None and step.target <= place and is_loop(code, step.target, place)
    }
    spans = [
        (first, last)
        for first, last in ends.items()
        if any(step.is_multiply_add for step in code[first : last + 1])
    ]
    return [
        code[first : last + 1]
        for first, last in spans
        if not any(first < start and end <= last for start, end in spans)
    ]


def count(code: Sequence[Instruction], registers: int, spills: int, private_bytes: int) -> Counts:
    loops = [(sum(step.is_multiply_add for step in loop), len(loop)) for loop in inner_loops(code)]
    multiply_adds, length = max(loops, default=(0, 0))
    return Counts(
        instructions=len(code),
        loop_instructions=length,
        loop_multiply_adds=multiply_adds,
        loads=sum(step.is_load for step in code),
        vector_loads=sum(step.is_load and step.is_vector for step in code),
        registers=registers,
        spills=spills,
        private_bytes=private_bytes,
    )


def numbers(pattern: str, text: str) -> list[int]:
    return [int(found) for found in re.findall(pattern, text, re.MULTILINE)]


def required(pattern: str, text: str) -> list[int]:
    if not (found := numbers(pattern, text)):
        raise ListingError(f"nothing matches {pattern}")
    return found


# ---- Mali ----

# A product alone is an FMA that adds -0.
_MALI_MULTIPLY_ADD = r"\bIDP|\bFMA\.(?!.*, (0x0|#0)\S*\.neg\S*\s*$)"
_MALI_LOAD = r"\bLOAD\.(?!.*(\.tl\b|thread_local_pointer))|\bTEX|\bLD_(TEX|ATTR_TEX|CVT)"
_MALI_VECTOR = r"\bLOAD\.i(48|64|96|128)|\bTEX|\bLD_"
_BIFROST = Syntax(
    instruction=r"\s+[*+](?!NOP)",
    label=r"(clause_\d+):",
    branch=r"(clause_\d+)",
    jump=r"\+JUMP",
    multiply_add=_MALI_MULTIPLY_ADD,
    load=_MALI_LOAD,
    vector=_MALI_VECTOR,
)
_VALHALL = Syntax(
    instruction=r"\s+[A-Z]",
    label=r"(\d+):",
    branch=r"-> (\d+)",
    jump=r"BRANCHZ\.eq\S* 0x0,|\.end\b",
    multiply_add=_MALI_MULTIPLY_ADD,
    load=_MALI_LOAD,
    vector=_MALI_VECTOR,
)


def label_offsets(lines: Iterable[str]) -> Iterable[str]:
    """Valhall's branches count from the next instruction. This gives them labels."""
    for place, line in enumerate(line for line in lines if line.strip()):
        yield f"{place}:"
        offset = re.search(r"BRANCHZ\..*offset:(-?\d+)", line)
        yield f"{line} -> {place + 1 + int(offset[1])}" if offset else line


def read_mali(listing: str) -> Counts:
    """Mesa compiles a kernel twice. The second, for ranges without offsets, is the one counted."""
    shader = listing.rpartition("shader: MESA_SHADER_KERNEL\n")[2]
    spills = required(r"(\d+):\d+ spills", shader)[0] + required(r":(\d+) spills", shader)[0]
    text = shader.partition("SHADER-DB:")[0]
    if "\nclause_0:" in text:
        assembly = text[text.index("\nclause_0:") :]
        code = read_code(assembly.splitlines(), _BIFROST)
    else:
        assembly = text.rpartition("\n}")[2].partition("\n")[2]
        code = read_code(label_offsets(assembly.splitlines()), _VALHALL)
    # The size stays in the header even when every access has been optimised away.
    private_bytes = required(r"^scratch: (\d+)", text)[0] if "_scratch (" in text else 0
    # The numbers have a gap, so the highest says nothing.
    registers = len(set(numbers(r"\br(\d+)", assembly)))
    return count(code, registers, spills, private_bytes)


# ---- The others ----

_INTEL = Syntax(
    instruction=r"(\(\S+\))?\s+[a-z]",
    label=r"(\w+):",
    branch=r"\b(?:while|jmpi|goto(?:\.b)?)\s+(?:\(\S+\)\s+)?([A-Za-z_]\w*)",
    jump=r"^(\(W\))?\s+jmpi|\{EOT",
    multiply_add=r"\bmad \S+\s+\S+:h?f\s|\bdp4a\b",
    load=r"\bsend\.(?!.*(scratch|SLM|slm)).*(\bread\b|sampler|; ld)",
    vector=r"\(16\|.*rd:([3-9]|\d\d)|\([18]\|.*rd:([2-9]|\d\d)",
)


def read_intel(listing: str) -> Counts:
    """A thread's registers are shared out among its 8, 16 or 32 work-items."""
    code = read_code(listing.splitlines(), _INTEL)
    words = 8 * required(r"numGRF=(\d+)", listing)[0]
    return count(
        code,
        registers=words // required(r"^//\.simd (\d+)", listing)[0],
        spills=sum(numbers(r"^//\.spill size (\d+)", listing)),
        private_bytes=sum(numbers(r"^//\.private memory size (\d+)", listing)),
    )


_PTX = Syntax(
    instruction=r"\s+(@!?%p\d+\s+)?[a-z][\w.]*(\s.*)?;",
    label=r"(\$L__\w+):",
    branch=r"\bbra\S*\s+(\$L__\w+)",
    jump=r"^\s+(bra|ret)\b",
    multiply_add=r"\b(fma|mad)\.[a-z.]*f(16|32)|\bdp4a\b",
    load=r"\bld\.global",
    vector=r"\.v[24]\.[a-z]32|\.v4\.[a-z]16|\.[a-z]64\s",
)


def read_nvidia(listing: str) -> Counts:
    """PTX, followed by what ptxas says of it."""
    return count(
        read_code(listing.splitlines(), _PTX),
        registers=max(required(r"Used (\d+) registers", listing)),
        spills=sum(required(r"(\d+) bytes spill", listing)),
        private_bytes=max(required(r"(\d+) bytes stack frame", listing)),
    )


_AMD = Syntax(
    instruction=r"\s+(s|v|ds|global|flat|buffer|image|scratch)_",
    label=r"(\.LBB\w+):",
    branch=r"s_c?branch\S*\s+(\.LBB\w+)",
    jump=r"\bs_(branch|endpgm|setpc)",
    multiply_add=r"\bv_(pk_)?(fmac?|mac|mad)(_legacy)?_(f16|f32|mix)|\bv_dot",
    load=r"\b(global|flat|image)_load",
    vector=r"_dwordx|image_",
)


def read_amd(listing: str) -> Counts:
    return count(
        read_code(listing.splitlines(), _AMD),
        registers=max(required(r"^; NumVgprs: (\d+)", listing)),
        spills=len(re.findall(r"Folded (?:Spill|Reload)", listing)),
        private_bytes=max(required(r"^; ScratchSize: (\d+)", listing)),
    )
