"""Operators that move, pick or make elements."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from bench.tflite.case import Case, Draw
from bench.tflite.convert import INTEGER_FORMS, Form, Function, Inputs
from bench.tflite.family import Family

_FORMS = (Form.FLOAT32, *INTEGER_FORMS)
_SHAPE = (2, 4, 6, 8)


def slices() -> Iterator[Case]:
    members: dict[str, Function] = {
        "strided_slice": lambda t: t.x[0:1, 1:3, 1:6:2, 2:7:3],
        "strided_slice_masks": lambda t: t.x[:, :3, 2:, ::2],
        "strided_slice_negative_bounds": lambda t: t.x[:, -3:-1, -100:100:2, :-5],
        "strided_slice_backwards": lambda t: t.x[::-1, 3:0:-1, :1:-2, -2::-3],
        "strided_slice_backwards_past_start": lambda t: t.x[:, :, 100:-100:-2],
        "strided_slice_shrink": lambda t: t.x[1, :, -1],
        "strided_slice_shrink_all": lambda t: t.x[1, 2, -3, 4],
        "strided_slice_ellipsis": lambda t: t.x[1:, ..., 3],
        "strided_slice_new_axis": lambda t: t.x[0, tf.newaxis, ..., 1:3, tf.newaxis],
        "slice": lambda t: tf.slice(t.x, [0, 1, 2, 3], [-1, 2, -1, 4]),
        "slice_int64": lambda t: tf.slice(t.x, np.array([1, 0, 0, 2]), np.array([1, -1, 3, 2])),
        "split": lambda t: tf.split(t.x, 2, -1),
        "split_v": lambda t: tf.split(t.x, [1, -1, 2], 2),
        "unpack": lambda t: tf.unstack(t.x, axis=-3),
        "reverse": lambda t: tf.reverse(t.x, [2]),
        "reverse_two_axes": lambda t: tf.reverse(t.x, [1, 2]),
    }
    yield from Family("slices", {"x": Draw("slices").normal(*_SHAPE)}, members, _FORMS).cases()


def moves() -> Iterator[Case]:
    draw = Draw("moves")
    margins = [[0, 0], [1, 2], [3, 0], [0, 0]]
    members: dict[str, Function] = {
        "reshape": lambda t: tf.reshape(t.x, [4, -1, 3]),
        "transpose": lambda t: tf.transpose(t.x, [0, 3, 1, 2]),
        "transpose_5d": lambda t: tf.transpose(t.volume, [4, 2, 0, 3, 1]),
        "concatenation": lambda t: tf.concat([t.x, t.y], -1),
        "concatenation_of_three": lambda t: tf.concat([t.y, t.x, t.y], 1),
        "pack": lambda t: tf.stack([t.x, t.y], -2),
        "tile": lambda t: tf.tile(t.column, [1, 2, 3]),
        "broadcast_to": lambda t: tf.broadcast_to(t.column, [2, 2, 3, 4]),
        "pad": lambda t: tf.pad(t.x, margins),
        "pad_channels": lambda t: tf.pad(t.x, [[0, 0], [0, 0], [0, 0], [0, 3]]),
        "pad_v2": lambda t: tf.pad(t.x, margins, constant_values=-1.5),
        "mirror_pad_reflect": lambda t: tf.pad(t.x, margins, "REFLECT"),
        "mirror_pad_symmetric": lambda t: tf.pad(
            t.x, [[0, 0], [4, 1], [0, 2], [1, 0]], "SYMMETRIC"
        ),
        "space_to_depth": lambda t: tf.nn.space_to_depth(t.x, 2),
        "depth_to_space": lambda t: tf.nn.depth_to_space(t.x, 2),
        "space_to_batch": lambda t: tf.space_to_batch(t.x, [2, 3], [[1, 1], [0, 3]]),
        "space_to_batch_3d": lambda t: tf.space_to_batch(t.column, [2], [[1, 0]]),
        "batch_to_space": lambda t: tf.batch_to_space(t.batches, [2, 3], [[1, 0], [1, 2]]),
        "batch_to_space_3d": lambda t: tf.batch_to_space(t.column, [2], [[0, 1]]),
    }
    inputs = {
        "x": draw.normal(*_SHAPE) + 0.5,
        "y": draw.normal(*_SHAPE, deviation=2),
        "column": draw.normal(2, 3, 1),
        "volume": draw.normal(2, 3, 2, 4, 3),
        "batches": draw.normal(12, 2, 3, 2),
    }
    yield from Family("moves", inputs, members, _FORMS).cases()


def gathers() -> Iterator[Case]:
    draw = Draw("gathers")
    members: dict[str, Function] = {
        "gather": lambda t: tf.gather(t.x, t.ids, axis=1),
        "gather_last_axis_int64": lambda t: tf.gather(t.x, t.wide, axis=-1),
        "gather_scalar": lambda t: tf.gather(t.x, t.one, axis=2),
        "gather_batch_dims": lambda t: tf.gather(t.x, t.ids, axis=1, batch_dims=1),
        "gather_batch_dims_later_axis": lambda t: tf.gather(t.x, t.ids, axis=3, batch_dims=1),
        "gather_two_batch_dims": lambda t: tf.gather(t.x, t.deep, axis=2, batch_dims=2),
        "gather_negative_batch_dims": lambda t: tf.raw_ops.GatherV2(
            params=t.x, indices=t.deep, axis=3, batch_dims=-1
        ),
        "gather_nd": lambda t: tf.gather_nd(t.x, t.pairs),
        "gather_nd_elements": lambda t: tf.gather_nd(t.x, t.places),
    }
    inputs = {
        "x": draw.normal(*_SHAPE),
        "ids": draw.integers(0, 4, 2, 3),
        "wide": draw.integers(0, 8, 5).astype(np.int64),
        "one": np.array(4, np.int32),
        "deep": draw.integers(0, 6, 2, 4, 3),
        "pairs": draw.integers(0, 2, 3, 2, 2),
        "places": draw.integers(0, 2, 5, 4),
    }
    yield from Family("gathers", inputs, members, _FORMS).cases()


def scatters() -> Iterator[Case]:
    draw = Draw("scatters")

    def unsorted(kind: str) -> Function:
        return lambda t: getattr(tf.math, f"unsorted_segment_{kind}")(t.x, t.segments, 3)

    members: dict[str, Function] = {
        "scatter_nd_adds_repeats": lambda t: tf.scatter_nd(t.rows, t.x, [7, 4]),
        "tensor_scatter_update": lambda t: tf.tensor_scatter_nd_update(t.x, t.cells, t.values),
        "one_hot": lambda t: tf.one_hot(t.segments, 4),
        "one_hot_first_axis": lambda t: tf.one_hot(t.cells, 4, 5, -1, axis=0),
        "sparse_to_dense": lambda t: tf.raw_ops.SparseToDense(
            sparse_indices=t.cells, output_shape=[6, 4], sparse_values=t.values, default_value=0.5
        ),
        "reverse_sequence": lambda t: tf.reverse_sequence(t.x, t.lengths, 1, 0),
        "matrix_diag": lambda t: tf.linalg.diag(t.x),
        "matrix_set_diag": lambda t: tf.linalg.set_diag(t.x, t.x[0] * 2),
        "segment_sum_constant": lambda t: tf.math.segment_sum(t.x, [0, 0, 1, 2, 2, 2]),
    }
    members |= {
        f"unsorted_segment_{kind}": unsorted(kind) for kind in ("sum", "prod", "max", "min")
    }
    inputs = {
        "x": draw.normal(6, 4),
        "rows": np.array([[5], [0], [2], [5], [1], [5]], np.int32),
        "cells": np.array([[0, 1], [2, 3], [5, 0]], np.int32),
        "values": draw.normal(3),
        "segments": np.array([2, 0, -1, 1, 2, 0], np.int32),
        "lengths": np.array([4, 1, 0, 3, 2, 4], np.int32),
    }
    yield from Family("scatters", inputs, members).cases()


def computed_shapes() -> Iterator[Case]:
    """Operators whose outputs' shapes depend on their inputs' values."""
    draw = Draw("computed_shapes")
    members: dict[str, Function] = {
        "where": lambda t: tf.where(t.x > 0.5),
        "boolean_mask": lambda t: tf.boolean_mask(t.x, t.sorted > 0),
        "unique": lambda t: tuple(tf.unique(t.ids)),
        "unique_floats": lambda t: tuple(tf.unique(tf.round(tf.reshape(t.x, [-1]) * 2), tf.int64)),
        "unique_of_one_value": lambda t: tuple(tf.unique(tf.minimum(t.ids, -99))),
        "segment_sum": lambda t: tf.math.segment_sum(t.x, t.sorted),
        "range": lambda t: tf.range(t.count, -4, -2),
        "range_float": lambda t: tf.range(0.5, tf.cast(t.count, tf.float32), 0.75),
        "fill": lambda t: tf.fill(t.sides, t.x[0, 0]),
        "zeros_like": lambda t: tf.zeros_like(t.x[: t.count]),
        "reshape_computed": lambda t: tf.reshape(t.x, t.sides),
        "tile_computed": lambda t: tf.tile(t.x, t.sides - 2),
        "slice_computed": lambda t: tf.slice(t.x, t.sides // 4, t.sides // 3),
        "strided_slice_computed": lambda t: t.x[t.count, t.count - 2 :],
        "pad_computed": lambda t: tf.pad(t.x, tf.stack([t.sides, t.sides // 2])),
        "top_k_computed": lambda t: tuple(tf.math.top_k(t.x, t.count)),
        "resize_computed": lambda t: tf.image.resize(t.x[tf.newaxis, ..., tf.newaxis], t.sides),
        "broadcast_args": lambda t: tf.broadcast_dynamic_shape(t.sides, t.ids[:1]),
    }
    inputs = {
        "x": draw.normal(6, 4),
        "ids": np.array([1, 7, 1, -3, 7, 2], np.int32),
        "sorted": np.array([0, 0, 1, 2, 2, 2], np.int32),
        "count": np.array(3, np.int32),
        "sides": np.array([3, 8], np.int32),
    }
    yield from Family("computed_shapes", inputs, members).cases()


def suppression() -> Iterator[Case]:
    draw = Draw("suppression")
    centres, sides = draw.uniform(0.3, 0.7, 24, 2), draw.uniform(0.1, 0.3, 24, 2)
    boxes = np.concatenate([centres - sides, centres + sides], axis=1)
    boxes[::5] = boxes[::5, [2, 3, 0, 1]]  # either pair of opposite corners is allowed

    def arguments(t: Inputs, count: float, overlap: float, score: float) -> dict[str, Any]:
        limits = {"max_output_size": count, "iou_threshold": overlap, "score_threshold": score}
        return {"boxes": t.boxes, "scores": t.scores, "pad_to_max_output_size": True, **limits}

    def v4(*limits: float) -> Function:
        return lambda t: tuple(tf.raw_ops.NonMaxSuppressionV4(**arguments(t, *limits)))

    def v5(sigma: float, *limits: float) -> Function:
        return lambda t: tuple(
            tf.raw_ops.NonMaxSuppressionV5(soft_nms_sigma=sigma, **arguments(t, *limits))
        )

    members = {
        "nms_v4": v4(5, 0.5, 0.1),
        "nms_v4_few": v4(12, 0.3, 0.5),
        "nms_v4_none": v4(4, 0.5, 2.0),
        "nms_v5_hard": v5(0.0, 12, 0.4, 0.3),
        "nms_v5_soft": v5(0.25, 12, 1.0, 0.2),
        "nms_v5_soft_with_threshold": v5(0.5, 30, 0.5, 0.05),
    }
    inputs = {"boxes": boxes, "scores": draw.uniform(0, 1, 24)}
    yield from Family("suppression", inputs, members).cases()


RECIPES = [slices, moves, gathers, scatters, computed_shapes, suppression]
