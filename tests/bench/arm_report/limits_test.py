"""Each limit, just within it and just past it."""

import unittest

from bench.arm_report import limits
from bench.arm_report.assembly import Loop
from bench.arm_report.estimates import Estimate, HotLoop
from bench.arm_report.limits import LayerResult, ModelResult

THEIRS = Estimate(100, HotLoop("-", 100))


def layer_faults(
    cycles: int = 110, loop_cycles: int = 110, function: str = "q8_gemm_dot", spills: int = 0
) -> list[str]:
    ours = Estimate(cycles, HotLoop(function, loop_cycles, spills))
    return list(limits.layer_faults(LayerResult("GEMM", "A76", ours, THEIRS, "q8_gemm_dot")))


def model_faults(counts: list[int], is_every_model: bool = True) -> list[str]:
    results = [ModelResult(f"m{index}", "A76", count, 1000) for index, count in enumerate(counts)]
    return list(limits.model_faults(results, is_every_model=is_every_model))


class LimitsTest(unittest.TestCase):
    def assert_one_fault(self, faults: list[str], text: str) -> None:
        self.assertEqual(len(faults), 1, faults)
        self.assertIn(text, faults[0])

    def test_cycles(self) -> None:
        self.assertEqual(layer_faults(), [])
        self.assert_one_fault(layer_faults(loop_cycles=111), "the loop takes 1.11")
        self.assert_one_fault(layer_faults(cycles=111), "the layer takes 1.11")

    def test_another_kernel_than_the_core_should_run(self) -> None:
        self.assert_one_fault(layer_faults(function="q8_gemm_dot_in_order"), "ran q8_gemm_dot_in")

    def test_spills_in_the_hot_loop_and_in_any_other_tile(self) -> None:
        body = ["fmla\tv0.4s, v1.4s, v2.4s", "str\tq0, [sp]"]
        loops = limits.kernel_loops([Loop("f32_gemm_2x1v", 0, body), Loop("f32_fft", 0, body)])
        self.assert_one_fault(layer_faults(spills=1), "spills")
        self.assert_one_fault(list(limits.spill_faults(loops)), "f32_gemm_2x1v")

    def test_instructions(self) -> None:
        self.assertEqual(model_faults([1000, 639]), [])
        self.assert_one_fault(model_faults([1001, 500]), "m0 on the A76")
        self.assert_one_fault(model_faults([1000, 641]), "the models execute 0.801")

    def test_the_mean_of_only_some_models_has_no_limit(self) -> None:
        self.assertEqual(model_faults([900], is_every_model=False), [])
