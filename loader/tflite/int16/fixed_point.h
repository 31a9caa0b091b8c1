/* Fixed-point arithmetic, as nodes on int64 values. */
#ifndef PRT_LOADER_TFLITE_INT16_FIXED_POINT_H
#define PRT_LOADER_TFLITE_INT16_FIXED_POINT_H

#include "loader/tflite/emit/operands.h"

/* The bits in the fraction of a multiplier: for sums of 32 bits, and of 64. */
enum { PRT_TFL_LONG_BITS = 31, PRT_TFL_SHORT_BITS = 15 };

/* fraction * 2^(exponent - bits) */
typedef struct prt_tfl_multiplier {
    int64_t fraction;
    int exponent;
} prt_tfl_multiplier;

/* With PRT_TFL_LONG_BITS. The exponent is from -31 to 30, whatever the number. */
prt_tfl_multiplier prt_tfl_long_multiplier(double real);

prt_value_id prt_tfl_integer(prt_tfl_op *op, int64_t value);

/* A node whose second operand is that number. */
prt_value_id prt_tfl_apply(prt_tfl_op *op, const char *type, prt_value_id x, int64_t y);
#define APPLY prt_tfl_apply

prt_value_id prt_tfl_clamp(prt_tfl_op *op, prt_value_id x, int64_t low, int64_t high);
prt_value_id prt_tfl_shift_left(prt_tfl_op *op, prt_value_id x, prt_value_id bits);

/* 256 high + low */
prt_value_id prt_tfl_join_bytes(prt_tfl_op *op, prt_value_id high, prt_value_id low);

/* x / 2^bits: rounded down, rounded with ties upwards, and rounded with ties away from zero. The last needs at least
 * one bit. */
prt_value_id prt_tfl_shift_down(prt_tfl_op *op, prt_value_id x, prt_value_id bits);
prt_value_id prt_tfl_shift_to_nearest(prt_tfl_op *op, prt_value_id x, prt_value_id bits);
prt_value_id prt_tfl_shift_away(prt_tfl_op *op, prt_value_id x, prt_value_id bits);

/* x times a real number, as LiteRT multiplies 32-bit integers: it rounds the high half of the product, and then rounds
 * again when it shifts that. */
prt_value_id prt_tfl_rescale(prt_tfl_op *op, prt_value_id x, double factor);

/* The same for the factors fraction * 2^-(PRT_TFL_LONG_BITS + shift), which broadcast. */
prt_value_id prt_tfl_rescale_by(prt_tfl_op *op, prt_value_id x, prt_value_id fraction, prt_value_id shift);

/* The place of the highest bit, at most 32. x has a last axis of length 1. */
prt_value_id prt_tfl_floor_log2(prt_tfl_op *op, prt_value_id x);

/* Interpolates linearly between neighbours along an axis of `samples`, after which there are `later_axes`. The
 * positions are within that axis. They and the result have `bits` bits of fraction. */
prt_value_id prt_tfl_interpolate(prt_tfl_op *op, prt_value_id samples, size_t later_axes, prt_value_id positions,
                                 int bits);

#endif
