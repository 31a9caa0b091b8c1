/* The records and limits that the host shares with several device kernels. A record that one kernel reads is in that
 * kernel's file, from which the build copies every `typedef struct prt_cl_*` into opencl_records.h for the host.
 *
 * Records are both C and OpenCL C, so every field has 32 bits. Strides count elements, and lists of axes begin with the
 * innermost.
 *
 * A kernel indexes the arrays of its record only in unrolled loops. An index that is known only at run time makes a
 * GPU's compiler copy the record into private memory. No record has an array of arrays, whose size rusticl 22.3 gets
 * wrong. */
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

/* How the two innermost axes are cut into patches, one for each item. */
typedef struct prt_cl_patches {
    unsigned columns, rows;         /* of the whole */
    unsigned column_span, row_span; /* of one patch */
    unsigned across, down;          /* the number of patches */
} prt_cl_patches;

typedef struct prt_cl_stage_constants {
    float scalar, alpha, beta;
} prt_cl_stage_constants;

/* For a result seen as rows and columns. There are no more operands than stages. */
typedef struct prt_cl_epilogue_args {
    prt_cl_stage_constants stages[PRT_CL_MAX_STAGES];
    int row_strides[PRT_CL_MAX_STAGES];
} prt_cl_epilogue_args;

/* A dense tensor as [outer, length, inner]. A fiber is the `length` elements that share the other two indices. */
typedef struct prt_cl_fibers {
    int length, inner;
    int span, segments; /* see axis.cl */
} prt_cl_fibers;

/* A row of `length` elements, cut into `count` segments of `span`, of which only the last can be shorter. Joining them
 * in pairs takes `merges` rounds. */
typedef struct prt_cl_segments {
    int length, span, count, merges;
} prt_cl_segments;

/* The first round that sees the whole row sorted: see merge_sort.cl. */
#define PRT_CL_SORTED_ROUND(segments) ((segments).merges + ((segments).merges > 0))

typedef struct prt_cl_window_axis {
    int input, output, taps, stride, dilation, pad_begin, pad_end;
} prt_cl_window_axis;

/* ---- Moving elements ---- */

/* How a map's kernel walks one of its tensors. */
typedef enum prt_cl_access {
    PRT_CL_CONTIGUOUS, /* along the columns */
    PRT_CL_BROADCAST,  /* along the columns */
    PRT_CL_STRIDED,    /* one element at a time */
    PRT_CL_TRANSPOSED, /* contiguous down the rows */
    PRT_CL_TRIPLES     /* dense pixels of 3 channels, which are an operand's rows or the output's columns */
} prt_cl_access;

/* Up to so many axes, a GPU's kernel is compiled for their number. */
enum { PRT_CL_COMPILED_AXES = 4 };

/* A program declares only as many words as it has axes and tensors for. */
#ifndef MAP_WORDS
#define MAP_WORDS 140
#endif

typedef struct prt_cl_map_args {
    prt_cl_patches patches;
    prt_cl_stage_constants stages[PRT_CL_MAX_STAGES];
    int words[MAP_WORDS]; /* for each axis: its length, the inverse of that as a float, the output's stride, and each
                             input's */
} prt_cl_map_args;

/* What a tuple of indices means. */
typedef struct prt_cl_tuples {
    unsigned depth;       /* the indices in a tuple */
    unsigned wraps;       /* a negative index counts from the end */
    unsigned gives_zeros; /* an index out of range gives zeros, and is no fault */
    int lengths[PRT_CL_MAX_AXES], strides[PRT_CL_MAX_AXES];
} prt_cl_tuples;

/* The phases of scatter_nd.cl. */
enum { PRT_CL_CLEAR_OWNERS, PRT_CL_CHOOSE_OWNERS, PRT_CL_WRITE_OWNED, PRT_CL_APPLY_IN_ORDER };

/* ---- GEMM and convolution ---- */

/* A length, and each tensor's stride. */
typedef struct prt_cl_batch_axis {
    unsigned length;
    int output, a, b, operands[PRT_CL_MAX_STAGES];
} prt_cl_batch_axis;

/* For a B in blocks: see compact_b.cl. */
typedef struct prt_cl_blocks {
    unsigned count, words;                    /* in a column */
    unsigned scales_start, zero_points_start; /* in bytes */
} prt_cl_blocks;

/* See gemm_common.cl. */
typedef struct prt_cl_gemm_args {
    prt_cl_patches patches; /* over N and M */
    int k, taps;
    int output_stride, a_stride; /* from row to row */
    prt_cl_epilogue_args epilogue;
    unsigned zeros;                    /* where they are in the indirection buffer */
    unsigned split_bits, split_length; /* K has 2^split_bits parts of that length */
    prt_cl_blocks blocks;
    unsigned batch_rank;
    prt_cl_batch_axis batch[PRT_CL_MAX_BATCH_AXES];
} prt_cl_gemm_args;

/* For the three transforms; see winograd_weights.cl. */
typedef struct prt_cl_winograd_args {
    prt_cl_patches patches;
    prt_cl_window_axis x, y;
    int image_stride, line_stride, pixel_stride;             /* of the convolution's input */
    int filters, input_channels, panel_width, matrix_stride; /* of the packed weights */
    prt_cl_epilogue_args epilogue;
} prt_cl_winograd_args;

/* ---- Attention ---- */

/* See tokens.cl. */
typedef struct prt_cl_tokens {
    int new_count, limit, first, count_offset;
    unsigned ends_at_count;
} prt_cl_tokens;

typedef struct prt_cl_head_strides {
    int item, head, row;
} prt_cl_head_strides;

/* ---- Sizes that a kernel is compiled for ---- */

enum {
    PRT_CL_HALF_TERMS = 32,      /* products that half arithmetic adds before their sum moves to float */
    PRT_CL_NONZERO_SPAN = 4096,  /* elements that one work-group of nonzero.cl searches */
    PRT_CL_SAMPLED_CHANNELS = 16 /* channels that share one point's weights in grid_sample.cl */
};

/* For attention.cl: the queries in a tile, and the vectors in a work-item's running state. */
enum { PRT_CL_ATTENTION_QUERIES = 4, PRT_CL_ATTENTION_STATE = PRT_CL_ATTENTION_QUERIES + 2 };

/* ---- 8-bit tensors ---- */

/* The arrays of int8_epilogue.cl's parameters, with an entry for each output channel. The last two hold floats. */
enum prt_cl_channel_parameter {
    PRT_CL_B_ZERO_POINTS,
    PRT_CL_BIASES,
    PRT_CL_MULTIPLIERS,
    PRT_CL_ADDENDS,
    PRT_CL_CHANNEL_PARAMETERS
};

/* A product of two differences of bytes is at most 255 * 255, so a float holds the sum of this many exactly. */
enum { PRT_CL_EXACT_PRODUCTS = 256 };

typedef struct prt_cl_quantization {
    float scale, zero_point, low, high;
} prt_cl_quantization;

/* A sum or product of two operands; see kernels/ops/quantized/qlinear.h. */
typedef struct prt_cl_int8_binary {
    float zero_points[2], factors[2];
    prt_cl_quantization result;
} prt_cl_int8_binary;

typedef struct prt_cl_int8_epilogue_args {
    int a_zero_point;     /* unless it is data */
    int parameter_stride; /* from one array to the next */
    prt_cl_quantization result;
    prt_cl_int8_binary add; /* of that result and the residual */
} prt_cl_int8_epilogue_args;

#endif
