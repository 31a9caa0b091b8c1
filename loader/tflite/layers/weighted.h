/* What convolutions and fully connected layers share: the ways in which their input and weights may be quantized. */
#ifndef PRT_LOADER_TFLITE_LAYERS_WEIGHTED_H
#define PRT_LOADER_TFLITE_LAYERS_WEIGHTED_H

#include "loader/tflite/emit/operands.h"

typedef struct prt_tfl_layer {
    size_t input, weights, bias; /* which of the operator's inputs those are */
    prt_value_id x, w;           /* as the node takes them, but with the file's types */
    int64_t filter_axis;         /* of `w` */
    size_t stored_filter_axis;   /* of the file's weights */
    bool is_convolution;         /* and not transposed. With `is_matrix`, one of the two that have integer kernels */
    bool is_matrix;              /* `w` is [outputs, inputs] */

    /* Sets the node's attributes, and gives its type. */
    const char *(*describe)(prt_tfl_op *op, const struct prt_tfl_layer *layer);
    const void *attributes;
} prt_tfl_layer;

/* The layer's result in real numbers, with its bias. */
prt_value_id prt_tfl_emit_layer(prt_tfl_op *op, const prt_tfl_layer *layer);

/* PRT_NO_VALUE if it has none. An integer bias has the scale of the sums, whatever its own tensor says. */
prt_value_id prt_tfl_real_bias(prt_tfl_op *op, const prt_tfl_layer *layer);

/* The layer's node on real numbers, with its weights dequantized. */
prt_value_id prt_tfl_multiply_by_weights(prt_tfl_op *op, const prt_tfl_layer *layer, prt_value_id x, prt_value_id bias);

/* ---- dynamic_range.c ---- */

prt_value_id prt_tfl_emit_dynamic_layer(prt_tfl_op *op, const prt_tfl_layer *layer);

/* ---- phases.c. `strides` and `output` are a TRANSPOSE_CONV's, down and across ---- */

bool prt_tfl_has_phases(const prt_tfl_op *op, const int64_t *strides, const int64_t *output);

/* Lowers such an operator, and sets its result. */
void prt_tfl_convolve_phases(prt_tfl_op *op, int64_t stride, const int64_t *output, unsigned activation_field);

#endif
