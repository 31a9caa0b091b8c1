/* The table of the file's operators, and the functions that lower them. */
#ifndef PRT_LOADER_TFLITE_OPS_OPERATORS_H
#define PRT_LOADER_TFLITE_OPS_OPERATORS_H

#include "loader/tflite/emit/operands.h"

/* Each gives NULL for one that is not known. */
const prt_tfl_operator *prt_tfl_find_builtin(int32_t number);
const prt_tfl_operator *prt_tfl_find_custom(const char *name);

/* Stands for any that prt_options_add_operator has defined. */
extern const prt_tfl_operator prt_tfl_application_operator;

/* A bit for each field of the operator's options that names a subgraph. `kind` may be NULL. */
unsigned prt_tfl_subgraph_fields(const prt_tfl_operator *kind);

/* Whether a convolution's or a pool's options ask for SAME padding, and not VALID. */
bool prt_tfl_pads_to_same(prt_tfl_op *op);

/* The fields of a pool's options, and of RESIZE_BILINEAR's. */
enum {
    PRT_TFL_STRIDE_ACROSS = 1,
    PRT_TFL_STRIDE_DOWN,
    PRT_TFL_WINDOW_WIDTH,
    PRT_TFL_WINDOW_HEIGHT,
    PRT_TFL_POOL_ACTIVATION
};
enum { PRT_TFL_ALIGN_CORNERS = 2, PRT_TFL_HALF_PIXEL_CENTERS };

/* A node of that type, with the window of a pool's options. */
prt_value_id prt_tfl_emit_pool(prt_tfl_op *op, const char *type, prt_value_id x);

/* A custom operator's options: all their bytes, and the entries of their map. An entry that is absent has the type 0,
 * or gives the default or 0. */
prt_fb_vector prt_tfl_custom_options(const prt_tfl_op *op);
prt_attribute prt_tfl_custom_option(prt_tfl_op *op, const char *name);
int32_t prt_tfl_custom_int(prt_tfl_op *op, const char *name, int32_t default_value);
float prt_tfl_custom_float(prt_tfl_op *op, const char *name);

/* A pointwise CONV_2D as a product with a row for each pixel, without its activation. */
prt_value_id prt_tfl_multiply_pixels(prt_tfl_op *op);

/* ---- The lowerings ---- */

/* attention.c: PRT_NO_VALUE for any other composite, with nothing emitted */
prt_tfl_lower prt_tfl_attention;

/* control.c */
prt_tfl_lower prt_tfl_composite, prt_tfl_call_once, prt_tfl_if, prt_tfl_while;

/* layers/convolutions.c */
prt_tfl_lower prt_tfl_conv_2d, prt_tfl_depthwise_conv_2d, prt_tfl_conv_3d, prt_tfl_transpose_conv,
    prt_tfl_conv_3d_transpose, prt_tfl_transpose_conv_with_bias;

/* detection.c */
prt_tfl_lower prt_tfl_non_max_suppression, prt_tfl_detection_post_process;

/* elementwise.c */
prt_tfl_lower prt_tfl_unary, prt_tfl_binary, prt_tfl_arithmetic, prt_tfl_multiply, prt_tfl_convert,
    prt_tfl_cast_elements, prt_tfl_bitcast, prt_tfl_relu6, prt_tfl_relu_n1_to_1, prt_tfl_relu_0_to_1,
    prt_tfl_leaky_relu, prt_tfl_gelu, prt_tfl_rsqrt, prt_tfl_square, prt_tfl_squared_difference, prt_tfl_not_equal,
    prt_tfl_floor_div, prt_tfl_arctangent, prt_tfl_right_shift, prt_tfl_add_n, prt_tfl_select_v2, prt_tfl_select,
    prt_tfl_fake_quant, prt_tfl_bucketize;

/* images.c */
prt_tfl_lower prt_tfl_pool, prt_tfl_l2_pool, prt_tfl_local_response, prt_tfl_move_depth, prt_tfl_resize_bilinear,
    prt_tfl_resize_nearest;

/* indexing.c */
prt_tfl_lower prt_tfl_gather, prt_tfl_gather_nd, prt_tfl_embedding_lookup, prt_tfl_where, prt_tfl_one_hot,
    prt_tfl_reverse_sequence, prt_tfl_matrix_diag, prt_tfl_matrix_set_diag, prt_tfl_scatter_nd, prt_tfl_sparse_to_dense,
    prt_tfl_segments, prt_tfl_dynamic_update_slice;

/* landmarks.c */
prt_tfl_lower prt_tfl_landmarks_to_matrix, prt_tfl_transform_landmarks, prt_tfl_transform_tensor;

/* padding.c */
prt_tfl_lower prt_tfl_pad, prt_tfl_mirror_pad, prt_tfl_space_to_batch, prt_tfl_batch_to_space;

/* layers/products.c */
prt_tfl_lower prt_tfl_fully_connected, prt_tfl_batch_matmul;

/* recurrent.c */
prt_tfl_lower prt_tfl_lstm, prt_tfl_sequence_lstm, prt_tfl_bidirectional_lstm, prt_tfl_rnn, prt_tfl_sequence_rnn,
    prt_tfl_bidirectional_rnn;

/* reductions.c */
prt_tfl_lower prt_tfl_reduction, prt_tfl_mean, prt_tfl_arg_reduction, prt_tfl_top_k, prt_tfl_cumsum, prt_tfl_softmax,
    prt_tfl_l2_normalization, prt_tfl_unique;

/* shapes.c */
prt_tfl_lower prt_tfl_reshape, prt_tfl_squeeze_axes, prt_tfl_with_list, prt_tfl_permute, prt_tfl_concatenation,
    prt_tfl_pack, prt_tfl_unpack, prt_tfl_split, prt_tfl_split_v, prt_tfl_slice_by_size, prt_tfl_strided_slice,
    prt_tfl_reverse, prt_tfl_shape, prt_tfl_count_axes, prt_tfl_broadcast_shapes, prt_tfl_fill, prt_tfl_zeros_like,
    prt_tfl_range, prt_tfl_random;

/* signal.c */
prt_tfl_lower prt_tfl_rfft_2d, prt_tfl_real_part, prt_tfl_imaginary_part, prt_tfl_magnitude;

/* stablehlo.c */
prt_tfl_lower prt_tfl_stablehlo_pad, prt_tfl_dilate, prt_tfl_stablehlo_gather, prt_tfl_stablehlo_scatter,
    prt_tfl_reduce_window;

/* variables.c */
prt_tfl_lower prt_tfl_variable_handle, prt_tfl_read_variable, prt_tfl_assign_variable;

#endif
