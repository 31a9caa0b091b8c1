/* The OpenCL backend's cost model: every choice that is made for speed alone. Any of them is correct on any device.
 * The numbers are in cost_model/, apart from the few that a kernel's own source is written around. Those for CPUs are
 * for PoCL. Those for GPUs follow from how such devices are built, and from `make gpu-report`. */
#ifndef PRT_BACKENDS_OPENCL_COST_MODEL_H
#define PRT_BACKENDS_OPENCL_COST_MODEL_H

#include "backends/opencl/launch/launch.h"

enum { PRT_CL_GPU_WIDTH = 4 }; /* floats: the 16 bytes that a GPU's work-item loads at once */

/* The profile of the variant that the options ask for, or that suits the device. */
prt_cl_profile prt_cl_choose_profile(const prt_cl_device *device);

/* ---- Vectors and patches. Functions that cut fill `patches`, and return how many there are. ---- */

/* Whether runs of so many consecutive elements are worth taking in vectors. Those of a resized step always are. */
bool prt_cl_suits_vectors(const prt_step *step, size_t length);

/* The width with which to move runs of `length` consecutive elements. */
unsigned prt_cl_move_width(const prt_step *step, prt_type stored, size_t length);

/* A GPU narrows vectors of small elements until they are aligned. `steps` is as for prt_cl_is_aligned. */
unsigned prt_cl_aligned_width(const prt_step *step, unsigned width, int64_t steps);

/* The rank that a map of `rank` axes is compiled for. */
size_t prt_cl_map_rank(const prt_step *step, size_t rank, bool has_whole_vectors);

/* Whether a map of such elements takes vectors apart in registers, to transpose them or to compute on scalars. */
bool prt_cl_moves_lanes(const prt_step *step, size_t element_size);

/* Whether rows of this length are best copied by code that is compiled for it. */
bool prt_cl_unrolls_row(const prt_step *step, size_t length);

/* For a kernel that streams through `columns` by `rows` elements, in vectors of `width`. */
size_t prt_cl_cut(const prt_step *step, size_t width, size_t columns, size_t rows, prt_cl_patches *patches);

/* For one that writes along the rows, and reads down the columns, `height` rows at once. Also shapes the work-group. */
size_t prt_cl_cut_transposed(prt_cl_builder *builder, size_t height, size_t columns, size_t rows,
                             prt_cl_patches *patches);

/* Whether the rows are so short that a kernel should swap the two axes. It then cuts them with prt_cl_cut_swapped. */
bool prt_cl_swaps_axes(const prt_step *step, size_t width, size_t columns, size_t rows);
size_t prt_cl_cut_swapped(size_t columns, size_t rows, prt_cl_patches *patches);

/* ---- Reductions ---- */

/* Whether each of the `items`, fibers or vectors of them, gets a work-item or a whole work-group. */
prt_cl_grain prt_cl_fiber_grain(const prt_step *step, prt_cl_fibers fibers, size_t items);

/* Fills the span and the segments of those fibers, and sets the launch's item_cost. */
void prt_cl_cut_fibers(prt_cl_builder *builder, prt_cl_grain grain, size_t items, prt_cl_fibers *fibers);

bool prt_cl_reduces_in_sub_groups(const prt_step *step);

/* The work-groups that first reduce a tensor of `count` elements, before one combines their results. */
size_t prt_cl_reduction_groups(size_t count);

/* ---- Long loops. Functions that take a launch set its item_cost. ---- */

/* Sets the launch's rounds for a loop that each work-item runs with FOR_ROUND, and returns the span. */
size_t prt_cl_cut_loop(const prt_step *step, prt_cl_launch *launch, size_t passes, uint64_t pass_cost);

/* Likewise for steps that `groups` work-groups take together. Several of them can meet only between rounds. */
size_t prt_cl_cut_steps(const prt_step *step, prt_cl_launch *launch, size_t groups, size_t steps, uint64_t step_cost);

/* These cut a row into segments, one for each item. `sharers` work-items share it. */
prt_cl_segments prt_cl_cut_scan(const prt_step *step, prt_cl_launch *launch, size_t sharers, size_t length);
prt_cl_segments prt_cl_cut_top_k(const prt_step *step, prt_cl_launch *launch, size_t length, size_t k, size_t key_bits);
prt_cl_segments prt_cl_cut_nms(const prt_step *step, prt_cl_launch *launch, size_t boxes, size_t limit);
prt_cl_segments prt_cl_cut_soft_nms(const prt_step *step, size_t boxes, uint64_t *pass_cost);
prt_cl_segments prt_cl_cut_among_groups(const prt_step *step, size_t length); /* for a few operations on each element */

/* The hidden units that a recurrent cell's work-item computes together. */
unsigned prt_cl_cell_width(const prt_step *step, size_t hidden, bool has_default_activations);

/* Whether several work-groups share a time step, which would cost each work-item of a single one `step_cost`. */
bool prt_cl_spreads_cell(const prt_step *step, size_t hidden, size_t sequences, uint64_t step_cost);

/* ---- Attention ---- */

/* Whether attention_cpu.cl takes the step, whose query and value have so many elements together. */
bool prt_cl_attends_in_cache(const prt_step *step, size_t head_sizes);

typedef struct prt_cl_cpu_attention_tile {
    size_t query_vectors, block_keys;
} prt_cl_cpu_attention_tile;

prt_cl_cpu_attention_tile prt_cl_choose_cpu_attention_tile(const prt_cl_profile *profile);

/* See attention.cl. The tile suits the longer of a query and a value. */
typedef struct prt_cl_attention_tile {
    size_t group_size, sharers, keys_each;
} prt_cl_attention_tile;

size_t prt_cl_attention_group_size(const prt_cl_device *device);
prt_cl_attention_tile prt_cl_choose_attention_tile(const prt_cl_profile *profile, size_t group_size, size_t head_size);

/* In each of the launches, each split takes `span` keys. */
typedef struct prt_cl_key_split {
    size_t launches, splits, span;
} prt_cl_key_split;

prt_cl_key_split prt_cl_split_keys(const prt_cl_device *device, const prt_cl_attention_tile *tile, size_t tiles,
                                   size_t keys, size_t head_size, bool has_one_query);

/* ---- GEMM ---- */

enum {
    PRT_CL_MAX_TILES = 16,
    PRT_CL_TYPICAL_N = 64, /* columns: stands for an N that is open */
    PRT_CL_GROUP_TILES_ACROSS =
        8 /* tiles: they read 128 consecutive bytes of B, and leave a work-group rows to share it */
};

/* These two are stored in the tuning cache as they are. */
typedef struct prt_cl_problem {
    uint32_t batch, m, n, k, panel_width;
    uint32_t form;                   /* tells apart the kernel's other code, for tuning */
    uint32_t has_open_m, has_open_k; /* M and the batch, or K and N, may follow an input's shape */
} prt_cl_problem;

typedef struct prt_cl_tile {
    uint32_t uses_local_memory; /* a work-group shares A and B there */
    uint32_t rows, vectors;     /* a work-item's accumulators */
    uint32_t group_size;
    uint32_t row_span; /* the rows of an item */
    uint32_t k_splits; /* with split-K, the work-items that share a tile: 1, 2, 4 and so on, all in one program. Or 0 */
} prt_cl_tile;

/* The columns in a panel of B. It depends on nothing that an input's shape could change, so weights are packed once. */
size_t prt_cl_panel_width(const prt_cl_profile *profile, size_t n);

/* Lists the tiles that the device can run on the problem, with the likely best first. Returns how many there are. */
size_t prt_cl_list_tiles(const prt_cl_device *device, const prt_cl_problem *problem, prt_cl_tile *tiles);

/* Lists a tile for each program that the likely best can have at other sizes, unless there is only one. */
size_t prt_cl_list_open_tiles(const prt_cl_device *device, const prt_cl_problem *problem, prt_cl_tile *tiles);

/* A GPU's tile that runs in work-groups of any size. */
prt_cl_tile prt_cl_plain_tile(const prt_cl_profile *profile);

/* Whether half arithmetic moves its sums to float after every four products; see gemm_direct.cl. */
bool prt_cl_prefers_short_sums(const prt_cl_profile *profile);

/* The columns of an item. */
size_t prt_cl_column_span(const prt_cl_profile *profile, const prt_cl_tile *tile, size_t panel_width);

/* ---- 8-bit GEMMs and depthwise kernels ---- */

typedef enum prt_cl_int8_products {
    PRT_CL_FLOAT_PRODUCTS,
    PRT_CL_INTEGER_PRODUCTS,
    PRT_CL_KHR_DOT_PRODUCTS,
    PRT_CL_ARM_DOT_PRODUCTS,
    PRT_CL_PTX_DOT_PRODUCTS
} prt_cl_int8_products;

typedef struct prt_cl_int8_tile {
    prt_cl_int8_products products;
    unsigned rows, vectors;
    unsigned shared_tiles; /* side by side in an item */
    bool splits_k;         /* a work-group shares the item */
} prt_cl_int8_tile;

/* The columns of every tile. They depend on nothing that an input's shape could change, so weights are packed once. */
size_t prt_cl_int8_panel_columns(const prt_cl_profile *profile);

/* The problem's K is that of one tap. Unless `is_ambitious`, the tile needs no extension and no size of work-group. */
prt_cl_int8_tile prt_cl_choose_int8_tile(const prt_cl_device *device, const prt_cl_problem *problem, bool has_windows,
                                         bool is_ambitious);

/* Whether to load 16 elements of a row of A at once, where they are aligned, instead of 4. */
bool prt_cl_int8_takes_long_runs(prt_cl_int8_products products);

/* Whether a convolution reads an input of so many channels in any layout. */
bool prt_cl_int8_gathers_channels(size_t channels);

typedef struct prt_cl_int8_line {
    unsigned pixels;  /* neighbours that are computed together */
    bool is_unrolled; /* the taps and the stride are compiled in */
    bool splits_taps; /* a work-group shares the item */
} prt_cl_int8_line;

/* For a window's innermost axis. `lines` counts those of every channel of the output. */
prt_cl_int8_line prt_cl_choose_int8_line(const prt_step *step, const prt_cl_window_axis *axis, size_t lines);
size_t prt_cl_cut_int8_line(const prt_step *step, size_t width, size_t channels, size_t length, size_t pixels,
                            prt_cl_patches *patches);

/* ---- Convolutions ---- */

/* Whether a convolution over so many channels is faster on a padded copy of its input. */
bool prt_cl_prefers_padded_copy(const prt_step *step, size_t channels);

/* The neighbouring output pixels that a depthwise work-item computes together. */
size_t prt_cl_depthwise_pixels(const prt_step *step);

/* Whether a line of the window is worth a program of its own, in which its taps are unrolled. */
bool prt_cl_unrolls_depthwise(const prt_step *step, const prt_cl_window_axis *line);

/* Cuts one line of the output. */
size_t prt_cl_cut_depthwise(const prt_step *step, size_t channels, size_t pixels, prt_cl_patches *patches);

typedef struct prt_cl_winograd_problem {
    size_t min_channels; /* of the input or the output */
    size_t min_side;     /* of the output, in pixels */
    size_t tiles;        /* in the whole batch */
} prt_cl_winograd_problem;

/* Whether Winograd's method beats the direct GEMM, for a convolution that can take either. */
bool prt_cl_prefers_winograd(const prt_step *step, const prt_cl_winograd_problem *problem);

/* The width for the input and output transforms, and how they cut one line of tiles. */
unsigned prt_cl_winograd_width(const prt_step *step);
size_t prt_cl_cut_winograd(const prt_step *step, size_t channels, size_t tiles, prt_cl_patches *patches);

#endif
