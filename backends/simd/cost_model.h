/* The simd backend's cost model: every number that decides how a step is blocked, which method it uses, and whether
 * threads share it. They affect speed only, except that another blocking or method can round differently.
 *
 * Cycles are estimates for one x86-64 core, and only have to rank the alternatives. What belongs to the registers
 * of an instruction set, such as MR and NR, is in kernels/simd, and the cache sizes come from prt_processor. */
#ifndef PRT_BACKENDS_SIMD_COST_MODEL_H
#define PRT_BACKENDS_SIMD_COST_MODEL_H

#include "kernels/simd/processor.h"
#include "runtime/interface/backend.h"

/* The length of the parts when `count` is cut evenly into as few as have at most `max_length`. */
static inline size_t prt_even_part(size_t count, size_t max_length)
{
    PRT_ASSERT(max_length > 0);
    return count > max_length ? prt_divide_up(count, prt_divide_up(count, max_length)) : count;
}

/* ---- Throughput of whole steps. prt_simd_split compares the resulting cycles with the cost of threads. ---- */

enum {
    /* Vector multiply-adds in a cycle of a GEMM: a core has two units. Depthwise, pooling, transposed and recurrent
     * kernels load a vector for each one, and count as one a cycle. */
    PRT_FMAS_PER_CYCLE = 2,
    PRT_INT8_MACS_PER_CYCLE = 32, /* multiply-adds of bytes, through 16 bits */

    /* Elements in a cycle, of steps that memory bounds. The more bytes or passes an element takes, the fewer. */
    PRT_REDUCE_PER_CYCLE = 16,     /* reads only */
    PRT_INT8_POOL_PER_CYCLE = 16,  /* taps, which are mostly in the cache */
    PRT_ELEMENTWISE_PER_CYCLE = 8, /* for each stage, and once more for the pass through memory */
    PRT_MINMAX_PER_CYCLE = 8,
    PRT_INT8_CONVERT_PER_CYCLE = 8, /* padding and widening a GEMM's activations */
    PRT_BATCH_NORM_PER_CYCLE = 6,
    PRT_PACK_PER_CYCLE = 4,
    PRT_CAST_PER_CYCLE = 4,
    PRT_INT8_ELEMENTWISE_PER_CYCLE = 4, /* also quantizing, dequantizing, lookups and Concat */
    PRT_NORM_PER_CYCLE = 3,             /* layer and group normalisation: three passes */
    PRT_RESIZE_PER_CYCLE = 2,
    PRT_BLOCK_QUANTIZE_PER_CYCLE = 3,
    PRT_ROTARY_PER_CYCLE = 4,
    PRT_SEARCH_PER_CYCLE = 2, /* ArgMax, and TopK's scan */
    PRT_INT8_DEPTHWISE_PER_CYCLE = 2,

    /* Cycles for an element, of steps that arithmetic or branches bound. */
    PRT_SOFTMAX_CYCLES = 1,       /* an exponential */
    PRT_LRN_CYCLES = 2,           /* a logarithm and an exponential */
    PRT_ROI_ALIGN_CYCLES = 4,     /* an output, which blends about 16 taps */
    PRT_GATHERED_CODE_CYCLES = 6, /* a code that is unpacked and dequantized */
    PRT_NMS_CYCLES = 4,           /* a score. Few pass the threshold */
    PRT_TOP_K_SORT_CYCLES = 64    /* each of the k results, which is sorted several times */
};

/* An item is what kernels/simd/baseline/copy.h moves at once. A table copy is a Pad or a nearest Resize. */
size_t prt_copy_cycles(size_t bytes, size_t item_bytes);
size_t prt_gather_cycles(size_t items, size_t item_bytes);
size_t prt_table_copy_cycles(size_t bytes);
size_t prt_determinant_cycles(size_t size);
size_t prt_grid_sample_cycles(size_t points, size_t channels);

/* For one head. `head_sizes` is the sum of those of the keys and the values. */
size_t prt_attention_cycles(const prt_processor *processor, size_t queries, size_t keys, size_t head_sizes);

/* To pack one head's keys and values. */
size_t prt_head_packing_cycles(size_t keys, size_t head_sizes);

/* To bring an operand from beyond the core's own caches. */
size_t prt_fetch_cycles(size_t bytes);

/* ---- Threads ---- */

/* How many threads should share work that takes `cycles` and can be cut into at most `max_parts`. */
size_t prt_useful_threads(const prt_step *step, size_t cycles, size_t max_parts);

/* How many tasks, up to `max_tasks`, a thread's share should be cut into, so that a faster thread can take some over.
 * Each task begins by spending `setup_cycles`. */
size_t prt_tasks_per_thread(double own_cycles, double setup_cycles, size_t max_tasks);

/* The rows of a GEMM by the panels of its B, for threads to share. */
typedef struct prt_grid {
    size_t rows, panels;
    double cell_cycles;              /* the arithmetic of one row with one panel */
    double row_cycles, panel_cycles; /* what each thread that touches a row or a panel spends on fetching it */
} prt_grid;

typedef struct prt_grid_cut {
    size_t row_parts, panel_parts;
    size_t row_tasks, panel_tasks; /* into which each of those rectangles is cut */
} prt_grid_cut;

/* The cut into equal rectangles, at most one for each thread, that finishes soonest. */
prt_grid_cut prt_cheapest_cut(const prt_step *step, const prt_grid *grid);

/* Whether each thread should reduce some rows of a matrix, instead of some columns. */
bool prt_reduction_splits_rows(size_t workers, size_t rows, size_t columns);

enum {
    /* Items. Threads cut a transposed plane at multiples of this, so that each has whole squares of vectors. */
    PRT_TRANSPOSE_GRAIN = 16,
    /* Bytes. A thread's part of one long item is worth cutting off from this size. */
    PRT_MIN_ITEM_PART = 1024,
    /* With this many parts for each thread, it no longer matters whether they divide evenly. */
    PRT_PARTS_FOR_BALANCE = 4,
    /* Rows. The 8-bit micro-kernel computes them in pairs. */
    PRT_INT8_ROW_GRAIN = 2
};

/* ---- float32 GEMM ---- */

enum {
    /* Rows of A, or queries. With fewer, which are at most two register tiles, reading B in place is quicker than
     * packing it. */
    PRT_MIN_ROWS_TO_PACK = 13,
    /* Rows. A row-major B is packed this many at a time through all panels, so that it is read nearly in order. */
    PRT_PACKED_ROWS_AT_ONCE = 32,
    /* Floats of a compact B that are widened at a time. They are on the stack, and stay in L1. */
    PRT_WIDENED_FLOATS = 8192,
    /* Rows of A that share each widening, if there are so many. */
    PRT_WIDENED_MC = 192,
    /* Rows of A. Up to two tiles, it is quicker to widen B in registers for each. */
    PRT_MAX_UNWIDENED_ROWS = 8,
    /* Rows of an A in 8-bit blocks that share each unpacking of B. They stay in L2. */
    PRT_INT8_BLOCKS_MC = 192,
    /* Bytes of a few such rows that each thread quantizes for itself, on its stack. */
    PRT_OWN_QUANTIZED_BYTES = 24 * 1024,
    /* Queries whose scores exist at a time: eight register tiles, which stay in the cache between the two GEMMs. */
    PRT_ATTENTION_MC = 48,
    /* Panels of a recurrent layer's R that go together when it is walked backward: what the one-row kernel streams. */
    PRT_RECURRENT_PANELS = 4,
    /* Rows of a B that is read in place, for each pass along C: as many streams as the processor prefetches well. */
    PRT_STREAMED_ROWS = 8,
    /* To find the operands of one product in a batch, and to call the micro-kernel. */
    PRT_GEMM_CALL_CYCLES = 80,
    /* The block of A in other types than float32. It takes half of a small L2, and a panel of B fits in L1. */
    PRT_TYPED_GEMM_MC = 192,
    PRT_TYPED_GEMM_KC = 160
};

/* How many bytes ahead a few rows prefetch a B of so many weights: enough to cover the latency of memory twice. A small
 * B is probably cached, and most of its prefetches would land past its end. */
static inline size_t prt_prefetch_distance(size_t weights)
{
    enum { MIN_STREAMED_WEIGHTS = 1 << 16, DISTANCE = 8192 };

    return weights < MIN_STREAMED_WEIGHTS ? DISTANCE / 8 : DISTANCE;
}

/* Whether dot products are faster than a GEMM, for a C with only `few` rows or columns. */
bool prt_dots_beat_gemm(const prt_processor *processor, size_t few, size_t k);

/* Whether all three matrices fit in L1, so that nothing is gained by packing. */
bool prt_gemm_is_tiny(const prt_processor *processor, size_t m, size_t n, size_t k);

/* MC: how many of `m` rows pass through all the panels together. A row of A brings `row_floats` into the cache. */
size_t prt_gemm_mc(const prt_processor *processor, size_t m, size_t row_floats, size_t b_floats);

/* The same for an A of plain rows, and a B of `k` by `n`. */
size_t prt_plain_gemm_mc(const prt_processor *processor, size_t m, size_t k, size_t n);

/* A quarter of L2 is what stays there from one use to the next. */
static inline bool prt_stays_in_l2(const prt_processor *processor, size_t floats)
{
    return floats <= processor->l2_bytes / 4 / sizeof(float);
}

/* The most floats in KC rows of a panel: an eighth of L2, which leaves room for the next panel, MC rows of A, and C. */
static inline size_t prt_max_panel_floats(const prt_processor *processor)
{
    return processor->l2_bytes / 8 / sizeof(float);
}

prt_grid prt_gemm_cost(const prt_processor *processor, size_t m, size_t row_floats, size_t panels, double panel_floats);

/* From the cost with a B of floats, to that with `weight_bytes` for each weight. */
prt_grid prt_compact_gemm_cost(prt_grid floats, double weight_bytes, bool has_int8_a);

/* ---- float32 convolutions ---- */

enum {
    /* Input channels. With no more than these, one tap is too short a run for the micro-kernel, so im2col joins a line
     * of taps. */
    PRT_MAX_IM2COL_CHANNELS = 12,
    /* A wider dilation would have im2col copy many lines that no tap reads. */
    PRT_MAX_IM2COL_DILATION = 8,
    /* Tiles at a time beside weights that Winograd's method keeps: five register tiles. */
    PRT_KEPT_WINOGRAD_MC = 30,
    /* Output pixels. An im2col band takes whole lines until it has this many, so that it stays in L2. */
    PRT_IM2COL_PIXELS = 240,
    /* Output pixels. A longer line than this would outgrow L2, so it is cut into several bands. */
    PRT_MAX_IM2COL_PIXELS = 4 * PRT_IM2COL_PIXELS,
    /* Output pixels of a conv block's band: enough to repay a pass over the pointwise weights. */
    PRT_CONV_BLOCK_PIXELS = 48,
    /* What such a pass costs for each vector of weights, which come from L2. */
    PRT_WEIGHT_PASS_CYCLES = 2,
    /* Output lines that a depthwise micro-kernel takes together. With this many, the lines that only the edges of its
     * windows read are a small part of what it brings into L1. */
    PRT_MAX_DEPTHWISE_LINES = 8,
    /* Input pixels that ConvTranspose multiplies at a time, so that the products are still cached when they are added
     * up. */
    PRT_CONV_TRANSPOSE_PIXELS = 96,
    /* Channels. ConvTranspose adds this few without vectors, since each partial vector would wait for the store of the
     * one before. */
    PRT_MAX_SCALAR_CHANNELS = 6
};

/* How many input pixels each output pixel brings into the cache, when neighbouring windows overlap. */
size_t prt_new_pixels_per_output(size_t taps, size_t stride_area);

/* The most tiles, and the most input channels of a panel of weights, that Winograd's method transforms at a time. */
size_t prt_winograd_mc(const prt_processor *processor, size_t channels, size_t nr);
size_t prt_winograd_kc(const prt_processor *processor, size_t nr);

/* Whether the weights are one panel, which stays in the cache once it is transformed. */
bool prt_winograd_keeps_weights(const prt_processor *processor, size_t input_channels, size_t output_channels,
                                size_t nr);

typedef struct prt_winograd_work {
    size_t pixels, tiles, input_channels, output_channels;
    size_t mc, nr;
    bool is_bundled;
} prt_winograd_work;

bool prt_winograd_beats_direct(const prt_winograd_work *work);
prt_grid prt_winograd_cost(const prt_processor *processor, const prt_winograd_work *work);

/* How many output lines a depthwise layer computes before it applies its epilogue. */
size_t prt_depthwise_band_lines(const prt_processor *processor, size_t line_floats);

/* The floats from pixel to pixel in a conv block's buffers. */
size_t prt_conv_block_pixel_stride(const prt_processor *processor, size_t channels);

/* Whether a conv block, whose buffers take `buffer_floats`, should halve its band. Never for a single line. */
bool prt_conv_block_band_is_too_high(const prt_processor *processor, size_t lines, size_t width, size_t buffer_floats);

/* Whether a pointwise and a depthwise layer should run a panel at a time. `parts` is the panels times the images. */
bool prt_conv_block_suits_panels(const prt_processor *processor, size_t workers, size_t pixels, size_t nr,
                                 size_t parts);

/* The pixels that pass through two pointwise layers together. */
size_t prt_pointwise_pair_rows(const prt_processor *processor, size_t wide_channels);

typedef struct prt_conv_block_work {
    size_t wide_floats;   /* the output of the first layer, or the input if that is the depthwise one */
    size_t weight_floats; /* of all the layers, packed */
    size_t buffer_floats; /* the ring and the band */
    size_t input_lines;   /* of the depthwise layer, over the batch */
    size_t shared_lines;  /* those that two neighbouring threads both compute */
} prt_conv_block_work;

/* NULL if running the layers together by lines is faster than one by one, or else the reason. */
const char *prt_conv_block_drawback(const prt_processor *processor, size_t workers, const prt_conv_block_work *work);

/* ---- Convolutions and pools over planes, and the FFT ---- */

enum {
    /* The input under a tile fills at most one in this many parts of a cache. The rest is for the output, and for the
     * tensor that it is copied from. */
    PRT_TILE_CACHE_SHARE = 3,
    /* A tile has this many lines for each that it shares with the next, and so stages again. */
    PRT_TILE_LINES_PER_SHARED = 4,
    /* Pixels of a tile's line: at least a register tile, and at most what leaves a long signal in L1. */
    PRT_MIN_TILE_PIXELS = 64,
    PRT_MAX_TILE_PIXELS = 2048,
    /* Floats. A window that needs a larger copy is mostly padding or holes, which channels-last kernels skip. */
    PRT_MAX_STAGED_FLOATS = 1 << 22,
    /* Phases of a transposed convolution. With more, each store would touch a cache line of its own. */
    PRT_MAX_PLANE_PHASES = 64,
    /* Channels of a group. From this many on, a channels-last input is transposed while it is staged, without a step
     * that reorders it. */
    PRT_MIN_TRANSPOSED_CHANNELS = 8,
    /* Vector operations that reducing one window by itself costs. */
    PRT_REDUCED_WINDOW_VECTORS = 16,
    /* LpPool's p. Higher powers of ordinary values would overflow float32. */
    PRT_MAX_POOL_POWER = 6,
    /* Frames that are transformed together: two vectors of doubles. */
    PRT_MAX_FFT_FRAMES = 16,
    /* Cycles for each complex sample of an FFT, most of them to load and store it. */
    PRT_FFT_CYCLES = 16
};

typedef struct prt_plane_conv_work {
    size_t inputs, outputs;           /* elements */
    size_t groups, channels, filters; /* the last two are a group's */
    size_t taps, phases;
    size_t line_taps, line_pixels, line_stride; /* the pixels are those of one phase, and the stride is the input's */
    bool is_transposed, has_planar_input;
} prt_plane_conv_work;

double prt_plane_conv_cycles(const prt_processor *processor, const prt_plane_conv_work *work);
bool prt_planes_beat_channels_last(const prt_processor *processor, const prt_plane_conv_work *work,
                                   bool groups_share_vectors, bool wants_planar_output);

typedef struct prt_plane_pool_work {
    size_t channels, line_pixels; /* the pixels are the input's */
    bool has_planar_input;
} prt_plane_pool_work;

bool prt_pool_prefers_planes(const prt_processor *processor, const prt_plane_pool_work *work);

/* How many frames of `length` complex samples are transformed together. */
size_t prt_fft_frames(const prt_processor *processor, size_t length);

/* ---- Resize, GridSample and RoiAlign ---- */

enum {
    /* Outputs. A permute costs as much as taking this many taps one by one. */
    PRT_MIN_PERMUTED_BLOCK = 3,
    /* Taps of all outputs of a row. Larger tables of permutes would not stay in L2. */
    PRT_MAX_PERMUTED_TAPS = 1 << 15,
    /* Floats. Output lines up to this length are too short to repay their overhead, so a whole plane is one row. */
    PRT_MAX_JOINED_LINE = 48
};

/* Whether blending a channel at a time beats reordering planes to channels-last and back. */
bool prt_blends_planes(size_t channels, size_t inputs, size_t outputs, size_t taps);

/* ---- 8-bit GEMM and convolutions ---- */

enum {
    /* Rows. Their sums are on the stack, in 4 KiB. A multiple of MR. */
    PRT_INT8_MAX_MC = 1020,
    /* Input channels. This few are interleaved while the image is padded, which saves a reorder. */
    PRT_INT8_MAX_INTERLEAVED_CHANNELS = 4,
    /* Pixels that are so interleaved at a time, in 1 KiB of stack. */
    PRT_INT8_INTERLEAVED_PIXELS = 256,
    /* Input channels. With fewer, Winograd's transforms cost more than the multiplications that they save. */
    PRT_INT8_MIN_WINOGRAD_CHANNELS = 16,
    /* Tiles at a time. Fewer than the first do not repay transforming the weights, and the second bounds the stack. */
    PRT_INT8_MIN_WINOGRAD_MC = 54,
    PRT_INT8_MAX_WINOGRAD_MC = 120,
    /* Output pixels of a depthwise layer at a time: two register tiles, so that the overlap of chunks stays small. */
    PRT_INT8_MIN_DEPTHWISE_PIXELS = 8,
    /* 32-bit words. A depthwise worker's stacked rows are on its stack if they fit. The arena's memory was last written
     * by any core, and taking it over costs as much as a second thread gains. */
    PRT_INT8_DEPTHWISE_STACK_WORDS = 11 * 1024
};

typedef struct prt_int8_gemm_work {
    size_t m, mr, panels;
    size_t a_row_bytes, c_row_bytes, b_bytes;
} prt_int8_gemm_work;

size_t prt_int8_gemm_mc(const prt_processor *processor, const prt_int8_gemm_work *work);

/* Whether threads should divide the panels of B, instead of the rows of A. */
bool prt_int8_gemm_splits_panels(size_t workers, const prt_int8_gemm_work *work);

size_t prt_int8_winograd_mc(const prt_processor *processor, size_t tile_bytes, size_t mr);
size_t prt_int8_depthwise_pixels(const prt_processor *processor, size_t pixel_bytes);

/* ---- Elementwise operators and data movement ---- */

enum {
    /* Floats that pass through all the stages of an epilogue or chain together. Their 8 KiB, and an operand's, stay in
     * L1. */
    PRT_STAGE_FLOATS = 2048,
    /* Elements. A smaller operand in another layout is read through its strides, which is cheaper than a reorder
     * step. */
    PRT_MIN_REORDERED_ELEMENTS = 1024,
    /* Elements. Fewer do not repay a call of an elementwise micro-kernel. */
    PRT_MIN_ELEMENTWISE_TILE = 256,
    /* Indices, or elements of a strided operand, that are put on the stack at a time: at most 4 KiB. */
    PRT_CHUNK_ELEMENTS = 512,
    /* Bytes. Larger items use so much of each cache line that a transposition needs no special order. */
    PRT_MAX_TRANSPOSED_ITEM = 16,
    /* Items. A copy whose planes have at most the first gathers them through a table of offsets, if it has the second
     * in all to repay making that. */
    PRT_MAX_TABLED_PLANE = 64,
    PRT_MIN_TABLED_COPY = 4 * PRT_CHUNK_ELEMENTS,
    /* Items. Pad and Resize gather a shorter run of consecutive items instead of calling memcpy. */
    PRT_MIN_COPIED_RUN = 4,
    /* Items. Likewise Pad gathers fewer copies of an edge instead of filling. */
    PRT_MIN_REPEATED_EDGE = 16,
    /* Pad and Resize make rows of at most so many bytes, and so many items outside their run, a column at a time. The
     * calls for a row would cost more than these passes over a band of rows, which stays in L1. */
    PRT_MAX_BANDED_ROW = 256,
    PRT_MAX_BAND_COLUMNS = 6,
    PRT_BAND_BYTES = 8192,
    /* Bytes of items that are worth locating together. More repay the divisions that find their coordinates. */
    PRT_MAX_BLOCK_BYTES = 8192,
    /* Bytes. From this size of item on, each thread of a ScatterND reads all the indices and updates its own items. */
    PRT_MIN_OWNED_ITEM = 256,
    /* Bytes of Trilu's mask for small matrices, whose rows are too short for memcpy. It stays in L1. */
    PRT_TRILU_MASK_BYTES = 4096,
    /* NonMaxSuppression first sorts this many candidates for each box that it may select, and all if they run out. */
    PRT_NMS_CANDIDATES_PER_BOX = 16,
    /* Values that TopK scans against one bound. Their positions are on the stack, in 4 KiB. */
    PRT_TOP_K_SCAN = 1024
};

/* How many values TopK ranks before it has a bound to scan the rest against. */
size_t prt_top_k_first_values(size_t k, size_t length);

/* ---- Blocks ---- */

enum {
    /* A program has up to five blocks in L1 at a time. Shorter ones would not repay the calls that each takes. */
    PRT_BLOCK_BYTES = 4096,
    /* Elements. With fewer, making a program costs more than half-empty vectors do. */
    PRT_MIN_BLOCKED_ELEMENTS = 1024,
    /* Floats. A micro-kernel spends as long on a shorter row as on one that fills a vector. */
    PRT_MIN_VECTOR_ROW = 8,
    /* From this length, ending a block with a broadcast operand's row beats copying rows together. */
    PRT_MIN_SEPARATE_ROW_BYTES = 1024,
    PRT_FOLD_BYTES_PER_CYCLE = 16,
    /* Rows that a fold combines in one call: a batch of a long sum, or as many streams as the prefetcher follows. */
    PRT_NARROW_FOLD_ROWS = 256,
    PRT_WIDE_FOLD_ROWS = 8,
    /* Up to this many narrow rows, moving each one is quicker than halving a strip of totals. */
    PRT_MAX_SMALL_FOLD_ROWS = 24,
    /* Floats. A call of ArgMax's micro-kernel pays for a matrix of this size. */
    PRT_MIN_SEARCHED_MATRIX = 24,
    /* Elements with one scale, from which a call of a quantizing micro-kernel pays. */
    PRT_MIN_QUANTIZED_RUN = 32
};

/* For a function of 32 elements of `size` bytes: a baseline vector a cycle, or a call of the C library for each. */
static inline size_t prt_span_cycles(size_t size, bool is_reference)
{
    return is_reference ? 512 : 4 * size;
}

#endif
