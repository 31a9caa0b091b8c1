/* The records and limits that the host shares with several device kernels. A record that one kernel reads is in that
 * kernel's file, from which the build copies every `typedef struct prt_cl_*` into opencl_records.h for the host.
 *
 * Records are both C and OpenCL C, so every field has 32 bits. Strides count elements, and lists of axes begin with the
 * innermost. */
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

/* What a tuple of indices means. */
typedef struct prt_cl_tuples {
    unsigned depth, wraps, forgives;
    int lengths[PRT_CL_MAX_AXES], strides[PRT_CL_MAX_AXES];
} prt_cl_tuples;

enum { PRT_CL_CLEAR_OWNERS, PRT_CL_CHOOSE_OWNERS, PRT_CL_WRITE_OWNED, PRT_CL_APPLY_IN_ORDER };

/* ---- Products and windows ---- */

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

/* ---- Choosing elements ---- */

enum { PRT_CL_FIND_CHUNK = 4096 };

/* ---- Sampling ---- */

enum { PRT_CL_SAMPLED_CHANNELS = 16 };

/* ---- 8-bit tensors ---- */

typedef struct prt_cl_quantization {
    float scale;
    int zero_point, low, high;
} prt_cl_quantization;

#endif
