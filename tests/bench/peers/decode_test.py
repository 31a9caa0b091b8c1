"""The decoding benchmark's sums and verdicts, with a script in rtbench's place."""

import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
import onnx

from bench.peers import decode
from bench.peers.decode import Heat, Row
from bench.peers.decoding import traffic
from bench.peers.decoding.entrants import OnnxRuntime, PlumbRt
from bench.zoo import cases

# Its times are the prompt's length, so each column shows which prompt it was given.
RTBENCH = f"""#!{sys.executable}
import json, sys, numpy
assert "--generate=16" in sys.argv and "--threads=2" in sys.argv
assert any(flag.startswith("--input=past_key_values.0.encoder.key=") for flag in sys.argv)
length = numpy.load(sys.argv[-1].removeprefix("--input=input_ids=")).shape[1]
times = dict(prompt_ms=10 * length, token_ms=dict(min=0, median=length), tokens=[7])
print(json.dumps(dict(generation=times)))
"""
RIVALS = [[[8, 0.11], [9, 0.09]]]
FORM = decode.FORMS["int8"]


def generations(
    prompt: float, short: float, long: float, token: int = 7
) -> list[dict[str, object]]:
    return [
        {"prompt_ms": prompt, "token_ms": {"median": time}, "tokens": [token], "rivals": RIVALS}
        for time in (0, short, long)
    ]


def model_of(nodes: str) -> onnx.ModelProto:
    """With a table of 80 bytes and a matrix of 16."""
    model = onnx.parser.parse_model(f"g (int64[1] ids) => (float[1, n] y) {{ {nodes} }}")
    for name, shape in {"table": (10, 2), "matrix": (2, 2)}.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(shape, "f"), name))
    return model


class WeightsTest(unittest.TestCase):
    def test_a_table_counts_only_as_the_output_projection(self) -> None:
        layer = "x = Gather(table, ids)  h = MatMul(x, matrix)"
        self.assertEqual(traffic.weight_bytes(model_of(layer).graph), 16)
        tied = f"{layer}  t = Transpose(table)  y = MatMul(h, t)"
        self.assertEqual(traffic.weight_bytes(model_of(tied).graph), 96)

    def test_a_merged_decoder_counts_its_cached_branch(self) -> None:
        merged = """y = If <then_branch = a () => (u) { u = MatMul(x, matrix) },
                           else_branch = b () => (v) { v = MatMul(x, table) }> (flag)"""
        self.assertEqual(traffic.weight_bytes(model_of(merged).graph), 16)


class RowsTest(unittest.TestCase):
    def setUp(self) -> None:
        self.case = Path(self.enterContext(tempfile.TemporaryDirectory()))
        onnx.save(model_of("y = MatMul(x, matrix)"), cases.model_file(self.case))
        inputs = {
            "input_ids": np.array([[1, 2, 3]]),
            "past_key_values.0.key": np.zeros((1, 2, 3, 5), np.float32),
            "past_key_values.0.encoder.key": np.zeros((1, 1, 100, 1), np.float32),
        }
        for index in range(2):
            cases.write_tensors(cases.data_set(self.case, index), "input", inputs)
        cases.write_settings(self.case, {"atol_of_largest": 0.1})
        self.rtbench = self.case / "rtbench"
        self.rtbench.write_text(RTBENCH)
        self.rtbench.chmod(0o700)
        self.ours = Row(FORM, PlumbRt("PlumbRT, int8", self.case, self.rtbench, "cpu"))
        self.peer = Row(FORM, OnnxRuntime("ONNX Runtime, int8", self.case))

    def test_tokens_lie_around_their_length(self) -> None:
        self.ours.run(2)
        self.assertEqual(self.ours.times(), [1280, 56, 992])

    def test_a_form_without_a_timed_prompt(self) -> None:
        row = Row(decode.FORMS["whisper"], self.ours.entrant)
        row.run(2)
        self.assertEqual(row.times(), [None, 56, None])

    def test_a_failed_round_voids_the_others(self) -> None:
        self.ours.run(2)
        self.rtbench.write_text("#!/bin/sh\necho no such flag >&2; exit 2")
        self.ours.run(2)
        self.assertEqual(self.ours.times(), [None] * 3)
        self.assertIn("no such flag", self.ours.failure or "")

    def test_only_the_growing_cache_is_halved(self) -> None:
        self.assertEqual(traffic.cache_bytes(self.case, 64, is_half=False), 64 * 40 + 400)
        self.assertEqual(traffic.cache_bytes(self.case, 64, is_half=True), 64 * 20 + 400)

    def test_ratios_are_of_the_best_rounds(self) -> None:
        self.ours.rounds = [generations(10, 4, 9), generations(20, 2, 6)]
        self.peer.rounds = [generations(40, 4, 8)]
        lines = decode.ratios(Heat(1, [self.ours, self.peer], bandwidth=1e-6))
        self.assertEqual(lines["int8 / ONNX Runtime"], [0.25, 0.5, 0.75])
        self.assertAlmostEqual(lines["int8 / its bytes"][2] or 0, 6 / (16 + 40_000 + 400))

    def test_other_tokens_void_a_row(self) -> None:
        self.peer.rounds = [generations(1, 1, 1)]
        self.ours.rounds = [generations(1, 1, 1)]
        decode.check_tokens([self.ours, self.peer])
        self.assertIsNone(self.ours.failure)
        self.ours.rounds.append(generations(1, 1, 1, token=8))
        decode.check_tokens([self.ours, self.peer])
        self.assertEqual(self.ours.times(), [None] * 3)
        self.assertIsNone(self.peer.failure)

    def test_tokens_may_part_at_a_near_tie(self) -> None:
        expected = {"tokens": [5, 7, 1], "rivals": [[], *RIVALS, []]}
        self.assertTrue(decode.decodes_alike({"tokens": [5, 9, 30]}, expected, 0.1))
        self.assertFalse(decode.decodes_alike({"tokens": [5, 8, 1]}, expected, 0.1))
        self.assertFalse(decode.decodes_alike({"tokens": [5, 6, 1]}, expected, 1))
        self.assertFalse(decode.decodes_alike({"tokens": [5, 7, 9]}, expected, 1))
