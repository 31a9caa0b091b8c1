"""The verdicts of the comparison with LiteRT."""

import unittest

import numpy as np

from bench.tflite.check import Output
from bench.zoo.cases import Array


def steps(*values: int) -> list[Array]:
    return [np.array(values, np.int8)]


class VerdictTest(unittest.TestCase):
    def test_floats_may_be_a_thousandth_of_the_largest_off(self) -> None:
        output = Output("y", [[np.array([10.0, 0.0])]], 1e-3)
        self.assertTrue(output.judge([np.array([10, 0.009])])[0])
        for wrong in ([10, 0.011], [10, np.nan], [10, 0, 0], [10, 0]):
            self.assertFalse(output.judge([np.array(wrong)])[0], wrong)

    def test_a_quantized_output_may_be_as_far_as_the_kernel_sets_are_apart(self) -> None:
        output = Output("y", [steps(0, 0, 0, 127), steps(4, 0, 0, 127)], 1)
        for near in (steps(1, 1, 1, 126), steps(0, -4, 0, 127), steps(4, 2, 2, 127)):
            self.assertTrue(output.judge(near)[0], near)
        for far in (steps(0, 5, 0, 127), steps(2, 2, 2, 127), steps(0, 0, 0, -128)):
            self.assertFalse(output.judge(far)[0], far)
