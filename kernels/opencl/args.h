/* What the host and the device kernels share. This is both C and OpenCL C, so every field has 32 bits. Strides count
 * elements, and lists of axes begin with the innermost. */
#ifndef PRT_KERNELS_OPENCL_ARGS_H
#define PRT_KERNELS_OPENCL_ARGS_H

/* The first fault that a kernel finds in its data. */
typedef struct prt_cl_fault_record {
    unsigned token; /* 0 if there is none */
    unsigned value_low, value_high, limit;
} prt_cl_fault_record;

enum {
    PRT_CL_MAX_AXES = 12,
    PRT_CL_MAX_STAGES = 10,
    PRT_CL_MAX_BATCH_AXES = 4,
    PRT_CL_MAX_WINDOW_AXES = 3,
    PRT_CL_OUTSIDE = -0x7fffffff /* in a table of offsets: the element is the fill */
};

/* ---- Parts that several kernels share ---- */

/* How the two innermost axes are cut into blocks, one for each work-item. */
typedef struct prt_cl_blocks {
    unsigned columns, rows;
    unsigned column_span, row_span;
    unsigned across, down;
} prt_cl_blocks;

typedef struct prt_cl_stage_constants {
    float scalar, alpha, beta;
} prt_cl_stage_constants;

/* For a result seen as rows and columns. There are no more operands than stages. */
typedef struct prt_cl_epilogue {
    prt_cl_stage_constants stages[PRT_CL_MAX_STAGES];
    int row_strides[PRT_CL_MAX_STAGES];
} prt_cl_epilogue;

/* A dense tensor as [outer, length, inner]. */
typedef struct prt_cl_lanes {
    int length, inner;
} prt_cl_lanes;

typedef struct prt_cl_window_axis {
    int input, output, taps, stride, dilation, pad_begin, pad_end;
} prt_cl_window_axis;

/* ---- Moving elements ---- */

/* A program declares only as many words as it has axes and tensors for. */
#ifndef MAP_WORDS
#define MAP_WORDS 128
#endif

typedef struct prt_cl_map_arguments {
    prt_cl_blocks blocks;
    prt_cl_stage_constants stages[PRT_CL_MAX_STAGES];
    int words[MAP_WORDS]; /* for each axis: its length, the output's stride, and each input's */
} prt_cl_map_arguments;

typedef struct prt_cl_lookup_axis {
    unsigned length;
    int stride;
    int table; /* where the axis's offsets begin in the table, or -1 to use the stride */
} prt_cl_lookup_axis;

typedef struct prt_cl_lookup_arguments {
    prt_cl_blocks blocks;
    unsigned rank, fill[4];
    prt_cl_lookup_axis axes[PRT_CL_MAX_AXES];
} prt_cl_lookup_arguments;

/* What a tuple of indices means. */
typedef struct prt_cl_tuples {
    unsigned depth, wraps, forgives;
    int lengths[PRT_CL_MAX_AXES], strides[PRT_CL_MAX_AXES];
} prt_cl_tuples;

/* The output is [batch, outer, rows, columns], and the tuples are [batch, rows]. */
typedef struct prt_cl_gather_arguments {
    prt_cl_blocks blocks;
    prt_cl_tuples tuples;
    unsigned outer;
    int outer_stride;
} prt_cl_gather_arguments;

typedef struct prt_cl_scatter_arguments {
    prt_cl_tuples tuples;
    unsigned count, inner, phase;
} prt_cl_scatter_arguments;

enum { PRT_CL_CLEAR_OWNERS, PRT_CL_CHOOSE_OWNERS, PRT_CL_WRITE_OWNED, PRT_CL_APPLY_IN_ORDER };

/* The axes are the indices'. An item covers `lane_length` of them, `lane_stride` apart. */
typedef struct prt_cl_elements_arguments {
    unsigned rank, lengths[PRT_CL_MAX_AXES];
    int data_strides[PRT_CL_MAX_AXES], index_strides[PRT_CL_MAX_AXES];
    int axis_length, axis_stride, lane_length, lane_stride;
} prt_cl_elements_arguments;

/* The columns are the inner elements, and the rows the output's positions. */
typedef struct prt_cl_interpolate_arguments {
    prt_cl_blocks blocks;
    int input_length, taps;
} prt_cl_interpolate_arguments;

typedef struct prt_cl_triangle_arguments {
    unsigned rows, columns, upper;
    int diagonal;
} prt_cl_triangle_arguments;

typedef struct prt_cl_one_hot_arguments {
    unsigned depth, inner, wraps;
} prt_cl_one_hot_arguments;

/* ---- Products and windows ---- */

typedef struct prt_cl_pack_arguments {
    prt_cl_blocks blocks; /* over one panel's columns, and the depth */
    unsigned columns, panels, taps, batch_lengths[PRT_CL_MAX_BATCH_AXES];
    int column_stride, depth_stride, tap_stride, batch_strides[PRT_CL_MAX_BATCH_AXES];
} prt_cl_pack_arguments;

typedef struct prt_cl_batch_axis {
    unsigned length;
    int output, left, right, operands[PRT_CL_MAX_STAGES];
} prt_cl_batch_axis;

typedef struct prt_cl_product_arguments {
    prt_cl_blocks blocks;
    int depth, taps, output_stride, left_stride;
    prt_cl_epilogue epilogue;
    unsigned tiles, batch_rank;
    prt_cl_batch_axis batch[PRT_CL_MAX_BATCH_AXES];
} prt_cl_product_arguments;

/* The columns are the channels, and the rows are the pixels of one line of the output. */
typedef struct prt_cl_depthwise_arguments {
    prt_cl_blocks blocks;
    prt_cl_window_axis x, y;
    int image_stride, line_stride, pixel_stride;
    prt_cl_epilogue epilogue;
} prt_cl_depthwise_arguments;

typedef struct prt_cl_winograd_arguments {
    prt_cl_blocks blocks;
    prt_cl_window_axis x, y;
    int image_stride, line_stride, pixel_stride;
    int filters, depth, panel_width, matrix_stride; /* of the packed weights */
    prt_cl_epilogue epilogue;
} prt_cl_winograd_arguments;

typedef struct prt_cl_overlap_arguments {
    unsigned channels;
    prt_cl_window_axis axes[PRT_CL_MAX_WINDOW_AXES];
    prt_cl_epilogue epilogue;
} prt_cl_overlap_arguments;

typedef struct prt_cl_pool_arguments {
    prt_cl_blocks blocks; /* as for a depthwise convolution */
    prt_cl_window_axis axes[PRT_CL_MAX_WINDOW_AXES];
    unsigned counts_padding, column_major;
    float power;
} prt_cl_pool_arguments;

/* ---- Along lanes ---- */

typedef struct prt_cl_standardize_arguments {
    prt_cl_lanes lanes;
    float epsilon;
    unsigned is_rms, has_bias;
} prt_cl_standardize_arguments;

typedef struct prt_cl_arg_reduce_arguments {
    prt_cl_lanes lanes;
    unsigned largest, last_of_ties;
} prt_cl_arg_reduce_arguments;

typedef struct prt_cl_cumulative_arguments {
    prt_cl_lanes lanes;
    unsigned is_product, exclusive, reverse;
} prt_cl_cumulative_arguments;

typedef struct prt_cl_local_response_arguments {
    prt_cl_lanes lanes;
    int before, after;
    float scale, beta, bias;
} prt_cl_local_response_arguments;

/* ---- Choosing elements ---- */

typedef struct prt_cl_top_k_arguments {
    prt_cl_lanes lanes;
    unsigned k, largest, has_positions;
} prt_cl_top_k_arguments;

typedef struct prt_cl_suppress_arguments {
    int classes, boxes, limit;
    float iou_threshold, score_threshold, sigma;
    unsigned has_score_threshold, centred;
} prt_cl_suppress_arguments;

typedef struct prt_cl_selections_arguments {
    unsigned classes, limit, length, has_scores, has_total;
} prt_cl_selections_arguments;

enum { PRT_CL_FIND_CHUNK = 4096 };

typedef struct prt_cl_find_arguments {
    unsigned count, places, found;
    unsigned rank, lengths[PRT_CL_MAX_AXES];
} prt_cl_find_arguments;

/* ---- Sampling ---- */

enum { PRT_CL_SAMPLED_CHANNELS = 16 };

typedef struct prt_cl_grid_sample_arguments {
    unsigned channels, points, reflects, clamps, aligns_corners;
    int image_stride, channel_stride, lengths[PRT_CL_MAX_WINDOW_AXES], strides[PRT_CL_MAX_WINDOW_AXES];
} prt_cl_grid_sample_arguments;

typedef struct prt_cl_roi_align_arguments {
    int lengths[4], strides[4]; /* the image's, outermost first */
    unsigned output_height, output_width, sampling_ratio, most_samples, takes_max, half_pixel;
    float scale;
} prt_cl_roi_align_arguments;

/* ---- Recurrent cells ---- */

typedef struct prt_cl_activation {
    unsigned function; /* a prt_gate_function */
    float alpha, beta;
} prt_cl_activation;

typedef struct prt_cl_recurrent_arguments {
    int steps, batch, directions, hidden;
    unsigned reverses, batch_first, couples_gates;
    unsigned has_bias, has_lengths, has_hidden, has_cell, has_peepholes, keeps_hidden, keeps_cell;
    float clip;
    prt_cl_activation activations[2 * 3]; /* f, g and h for each direction */
} prt_cl_recurrent_arguments;

/* ---- 8-bit tensors ---- */

typedef struct prt_cl_quantization {
    float scale;
    int zero_point, low, high;
} prt_cl_quantization;

/* The tensor is [outer, length, inner], and its scales are [outer, blocks, inner] under their strides. */
typedef struct prt_cl_linear_arguments {
    prt_cl_blocks blocks;
    int low, high;
    unsigned length, inner, block_size;
    unsigned outer_stride, block_stride, inner_stride;
} prt_cl_linear_arguments;

typedef struct prt_cl_bounds_arguments {
    int count, share;
} prt_cl_bounds_arguments;

typedef struct prt_cl_centre_axis {
    int output, input, pad_begin, stride;
} prt_cl_centre_axis;

/* The columns are the channels, and the rows the first of the axes. */
typedef struct prt_cl_centre_arguments {
    prt_cl_blocks blocks;
    int rank, channel_stride, zero_point;
    prt_cl_centre_axis axes[PRT_CL_MAX_AXES];
} prt_cl_centre_arguments;

/* `terms` is how far apart the arrays of column terms are. The steps lead from one group to the next. */
typedef struct prt_cl_integer_product_arguments {
    prt_cl_blocks blocks;
    int taps, depth, weight_stride, output_stride;
    int output_step, channel_step, terms;
    prt_cl_quantization result;
} prt_cl_integer_product_arguments;

/* Strides are the output's and then each operand's. */
typedef struct prt_cl_bytes_arguments {
    prt_cl_blocks blocks;
    int rank, lengths[PRT_CL_MAX_AXES], strides[3][PRT_CL_MAX_AXES];
    float zero_points[2], factors[2];
    prt_cl_quantization result;
} prt_cl_bytes_arguments;

typedef struct prt_cl_integer_softmax_arguments {
    prt_cl_lanes lanes;
    prt_cl_quantization result;
} prt_cl_integer_softmax_arguments;

#endif
