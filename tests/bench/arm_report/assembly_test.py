"""Reading listings and recordings."""

import unittest

from bench.arm_report import assembly, estimates
from bench.arm_report.emulator import Recording, parse_blocks

LISTING = """
0000000000001000 <f32_gemm_1x1v>:
    1000:      \tmov\tx2, #0x0               // =0
    1004:      \tldr\tq1, [x0], #0x10
    1008:      \tfmla\tv0.4s, v1.4s, v2.s[0]
    100c:      \tfmla\tv3.4s, v1.4s, v2.s[1]
    1010:      \tb.ne\t0x1004 <f32_gemm_1x1v+0x4>
    1014:      \tcbnz\tx3, 0x1000 <f32_gemm_1x1v>

0000000000001018 <copy>:
    1018:      \tstr\tq0, [sp, #0x10]
    101c:      \tcbnz\tx3, 0x1018 <copy>
"""


class AssemblyTest(unittest.TestCase):
    def test_only_loops_without_a_branch_inside_are_found(self) -> None:
        gemm, copy = assembly.innermost_loops(LISTING)
        self.assertEqual((gemm.function, gemm.address), ("f32_gemm_1x1v", 0x1004))
        self.assertEqual(len(gemm.instructions), 4)
        self.assertTrue(gemm.is_gemm(of_bytes=False))
        self.assertFalse(gemm.is_gemm(of_bytes=True))
        self.assertFalse(copy.is_gemm(of_bytes=False))

    def test_products_are_those_of_arms_manual(self) -> None:
        counts = {
            "sdot\tv0.4s, v1.16b, v2.4b[1]": 16,
            "smmla\tv0.4s, v1.16b, v2.16b": 32,
            "smlsl2\tv0.8h, v1.16b, v2.16b": 8,
            "smlal\tv0.4s, v1.4h, v2.h[0]": 4,
            "sadalp\tv0.4s, v1.8h": 0,
            "smull\tx0, w1, w2": 0,
        }
        for instruction, count in counts.items():
            self.assertEqual(assembly.products([instruction], of_bytes=True), count, instruction)

    def test_a_spill_is_a_vector_in_the_stack_frame(self) -> None:
        spilled = ["str\tq0, [sp, #0x10]", "ldp\tq1, q2, [sp]", "ldr\td3, [sp, #8]"]
        others = ["ldr\tq0, [x0]", "ldr\tx1, [sp, #8]"]
        self.assertEqual(assembly.spills(spilled + others), 3)

    def test_instructions_are_counted_by_function(self) -> None:
        recording = Recording(parse_blocks("3 f 00000001 00000002\n5 - 00000003\n1 f 00000004\n"))
        self.assertEqual(recording.by_function(), {"f": 7, "-": 5})
        self.assertEqual(recording.instructions, 12)

    def test_the_hot_loop_is_the_commonest_way_back_to_the_heaviest_block(self) -> None:
        trace = [0, 1, 2, 1, 2, 1, 2, 3, 0, 1, 2, 1]
        self.assertEqual(estimates.hot_path(trace, [0, 9, 1, 0]), (1, 2))

    def test_windows_cover_a_short_run_and_spread_over_a_long_one(self) -> None:
        self.assertEqual(estimates.windows(["nop"] * 9), [["nop"] * 9])
        starts = [int(each[0]) for each in estimates.windows(list(map(str, range(480_000))))]
        self.assertEqual(starts, list(range(0, 480_000, 10_000)))
