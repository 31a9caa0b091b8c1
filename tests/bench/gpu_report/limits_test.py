"""Each limit, just within it and just past it."""

import unittest
from dataclasses import replace
from pathlib import Path

from bench.gpu_report import limits
from bench.gpu_report.compilers import Result
from bench.gpu_report.limits import Measurements, Program, Run
from bench.gpu_report.listings import Counts
from bench.gpu_report.pose import extra_calls

GOOD = Counts(
    instructions=100,
    loop_instructions=100,
    loop_multiply_adds=45,
    loads=1,
    vector_loads=1,
    registers=32,
    spills=0,
    private_bytes=0,
)


def result(**changes: int) -> Result:
    return Result(Path("listing"), replace(GOOD, **changes))


def run(model: str, launches: int) -> Run:
    return Run("mali-g57", model, "fp32", ["ours"] * launches, waits=1)


def count_breaches(ours: Result, *runs: Run, kind: str = "gemm") -> int:
    program = Program("mali-g57", "ours", kind, "fp32", ours, ["model"])
    plain = {("mali-g57", "add"): result(instructions=50)}
    return len(list(limits.breaches(Measurements(runs, [program], plain))))


class Limits(unittest.TestCase):
    def test_memory(self) -> None:
        self.assertEqual(count_breaches(result()), 0)
        self.assertEqual(count_breaches(result(spills=1)), 1)
        self.assertEqual(count_breaches(result(private_bytes=4)), 1)

    def test_a_program_without_counts(self) -> None:
        self.assertEqual(count_breaches(Result(Path("listing"), None, "does not compile")), 1)

    def test_the_share_of_multiply_adds_in_products(self) -> None:
        self.assertEqual(count_breaches(result(loop_multiply_adds=44)), 1)
        self.assertEqual(count_breaches(result(loop_multiply_adds=0, loop_instructions=0)), 1)
        self.assertEqual(count_breaches(result(loop_multiply_adds=44), kind="softmax"), 0)

    def test_an_operator_counts_all_its_launches(self) -> None:
        self.assertEqual(count_breaches(result(), run("add", 1)), 0)
        self.assertEqual(count_breaches(result(instructions=101), run("add", 1)), 1)
        self.assertEqual(count_breaches(result(), run("add", 2)), 1)

    def test_launches(self) -> None:
        in_float = run(limits.FLOAT_MOBILENET, 60)
        self.assertEqual(count_breaches(result(), run(limits.DIRECT_RESNET, 26)), 0)
        self.assertEqual(count_breaches(result(), run(limits.DIRECT_RESNET, 27)), 1)
        self.assertEqual(count_breaches(result(), in_float, run(limits.INT8_MOBILENET, 69)), 0)
        self.assertEqual(count_breaches(result(), in_float, run(limits.INT8_MOBILENET, 70)), 1)

    def test_one_run_is_the_difference_of_two_logs(self) -> None:
        one_run = ["write", "a", "a", "read"]
        shorter, longer = (["pack", *one_run * runs, "finish"] for runs in (2, 3))
        self.assertEqual(extra_calls(shorter, longer), one_run)
