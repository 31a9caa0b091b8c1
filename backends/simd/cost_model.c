/* The estimates of the simd backend's cost model, and the numbers that only they use. */
#include "backends/simd/cost_model.h"

#include "kernels/simd/gemm.h"
#include "kernels/simd/window/planes.h"
#include "kernels/simd/winograd.h"
#include "runtime/base/threads.h"
#include "runtime/interface/environment.h"

static size_t l2_floats(const prt_processor *processor)
{
    return processor->l2_bytes / sizeof(float);
}

/* ---- Throughput of whole steps ---- */

enum {
    /* Moving the result to another core's cache costs as much as copying it, so only a large copy gains from
     * threads. */
    COPIED_BYTES_PER_CYCLE = 32,
    SMALL_ITEM_BYTES = 16,   /* shorter items fill no vector, */
    SMALL_ITEM_SLOWDOWN = 4, /* and take this many times as long */
    INDEXED_SLOWDOWN = 2,    /* for a copy that follows indices, which the processor cannot prefetch */
    INDEX_CYCLES = 2,        /* to check one index */
    POINT_CYCLES = 32,       /* to find the taps of one of GridSample's points */
    BLENDED_PER_CYCLE = 2,   /* channels of such a point */
    HEAD_PACKING_ROWS = 8,   /* packing a head's keys and values costs as much as this many more queries */
    SCORE_SOFTMAX_FMAS = 16  /* the softmax of a score costs as much as this many multiply-adds */
};

size_t prt_copy_cycles(size_t bytes, size_t item_bytes)
{
    return bytes / COPIED_BYTES_PER_CYCLE * (item_bytes < SMALL_ITEM_BYTES ? SMALL_ITEM_SLOWDOWN : 1);
}

size_t prt_table_copy_cycles(size_t bytes)
{
    return bytes / COPIED_BYTES_PER_CYCLE * INDEXED_SLOWDOWN;
}

size_t prt_gather_cycles(size_t items, size_t item_bytes)
{
    return items * INDEX_CYCLES + prt_table_copy_cycles(items * item_bytes);
}

/* A third of size^3 multiply-adds, two in a cycle, and for each entry a comparison and a share of a division. */
size_t prt_determinant_cycles(size_t size)
{
    return size * size * (size / 6 + 8);
}

size_t prt_grid_sample_cycles(size_t points, size_t channels)
{
    return points * (POINT_CYCLES + channels / BLENDED_PER_CYCLE);
}

size_t prt_attention_cycles(const prt_processor *processor, size_t queries, size_t keys, size_t head_sizes)
{
    const size_t fmas = (queries + HEAD_PACKING_ROWS) * keys * (head_sizes + SCORE_SOFTMAX_FMAS);

    return fmas / (PRT_FMAS_PER_CYCLE * processor->lanes);
}

size_t prt_head_packing_cycles(size_t keys, size_t head_sizes)
{
    return keys * head_sizes / PRT_PACK_PER_CYCLE;
}

/* ---- Threads ---- */

enum {
    SPINNING_CYCLES = 3000,  /* to reach workers that spin, with the data that then moves between their caches */
    SLEEPING_CYCLES = 40000, /* to wake workers that sleep */
    TASK_CYCLES = 600,       /* to claim a task, find its place in the tensors and start the prefetchers */
    MAX_THREAD_TASKS = 8,    /* with this many, a thread idles for little of a step however uneven the cores are */
    SETUP_SHARE = 64,        /* a thread may spend one part in this many on starting its further tasks */
    MIN_TASK_ROWS = 96,      /* of a grid: enough that a last, partial register tile hardly matters */
    MIN_OWN_ROWS = 16,       /* of a reduction, for each thread: enough to repay combining the threads' results */
    MIN_OWN_FLOATS = 4096    /* likewise, and enough to repay reaching the thread */
};

static size_t sharing_cycles(const prt_step *step)
{
    const prt_threads *threads = step->call.environment->threads;

    return threads && threads->are_awake ? SPINNING_CYCLES : SLEEPING_CYCLES;
}

/* A second thread saves half the cycles at best, and no thread gets less work than it costs to reach it. */
size_t prt_useful_threads(const prt_step *step, size_t cycles, size_t max_parts)
{
    if (cycles / 2 < sharing_cycles(step))
        return 1;

    const size_t parts = PRT_MIN(max_parts, cycles / SPINNING_CYCLES), workers = prt_worker_count(&step->call);
    return PRT_MIN(parts, workers);
}

size_t prt_tasks_per_thread(double own_cycles, double setup_cycles, size_t max_tasks)
{
    const double further = own_cycles / (SETUP_SHARE * (setup_cycles + TASK_CYCLES));
    const size_t tasks = 1 + (size_t)PRT_MIN(further, MAX_THREAD_TASKS - 1);

    return PRT_MAX(PRT_MIN(tasks, max_tasks), 1);
}

/* Cuts each thread's rectangle along the axis that allows more tasks. A further task fetches the other axis again. */
static prt_grid_cut with_tasks(const prt_grid *grid, prt_grid_cut cut)
{
    const size_t rows = grid->rows / cut.row_parts, panels = grid->panels / cut.panel_parts;
    const double own_cycles = (double)rows * (double)panels * grid->cell_cycles;
    const size_t down = prt_tasks_per_thread(own_cycles, (double)panels * grid->panel_cycles, rows / MIN_TASK_ROWS);
    const size_t across = prt_tasks_per_thread(own_cycles, (double)rows * grid->row_cycles, panels);

    if (down >= across)
        cut.row_tasks = down;
    else
        cut.panel_tasks = across;
    return cut;
}

/* Until the largest rectangle is done. */
static double cut_cycles(const prt_step *step, const prt_grid *grid, prt_grid_cut cut)
{
    const double rows = (double)prt_divide_up(grid->rows, cut.row_parts);
    const double panels = (double)prt_divide_up(grid->panels, cut.panel_parts);
    const double work = rows * panels * grid->cell_cycles + rows * grid->row_cycles + panels * grid->panel_cycles;

    return cut.row_parts * cut.panel_parts > 1 ? work + (double)sharing_cycles(step) : work;
}

prt_grid_cut prt_cheapest_cut(const prt_step *step, const prt_grid *grid)
{
    const size_t workers = prt_worker_count(&step->call);
    prt_grid_cut best = {.row_parts = 1, .panel_parts = 1};
    double min_cycles = cut_cycles(step, grid, best);

    for (size_t panel_parts = 1; panel_parts <= PRT_MIN(workers, grid->panels); panel_parts++) {
        const prt_grid_cut cut = {.row_parts = PRT_MIN(workers / panel_parts, grid->rows), .panel_parts = panel_parts};
        const double cycles = cut_cycles(step, grid, cut);

        if (cycles < min_cycles) {
            min_cycles = cycles;
            best = cut;
        }
    }
    best.row_tasks = best.panel_tasks = 1;
    return best.row_parts * best.panel_parts > 1 ? with_tasks(grid, best) : best;
}

/* The threads that made a channels-last image each hold some of its rows. If each reduces its own, much less passes
 * between their caches. */
bool prt_reduction_splits_rows(size_t workers, size_t rows, size_t columns)
{
    return workers > 1 && rows >= MIN_OWN_ROWS * workers && rows * columns >= MIN_OWN_FLOATS * workers;
}

/* ---- float32 GEMM ---- */

enum {
    MIN_MC = 8 * PRT_GEMM_MR,    /* rows: enough tiles to repay bringing a panel into L1 */
    MAX_MC = 44 * PRT_GEMM_MR,   /* rows: with this many, fetching B is already a small part of the time */
    FETCHED_FLOATS_PER_CYCLE = 4 /* from beyond the core's own caches */
};

_Static_assert(PRT_ATTENTION_MC % PRT_GEMM_MR == 0, "attention rounds its blocks up to MR, within PRT_ATTENTION_MC");

size_t prt_fetch_cycles(size_t bytes)
{
    return bytes / sizeof(float) / FETCHED_FLOATS_PER_CYCLE;
}

/* MC may grow by a quarter to avoid a small last block. */
static size_t stretched(size_t mc)
{
    return mc + mc / 4;
}

/* A B of up to a quarter of L2 stays there, so small blocks cost nothing. A larger one is fetched again for each block,
 * which therefore takes as many rows as fill half of L2. */
size_t prt_gemm_mc(const prt_processor *processor, size_t m, size_t row_floats, size_t b_floats)
{
    size_t mc = MIN_MC;

    if (m <= stretched(MIN_MC))
        return m;
    if (!prt_stays_in_l2(processor, b_floats)) {
        const size_t fitting = l2_floats(processor) / 2 / row_floats;

        mc = PRT_MIN(PRT_MAX(fitting, MIN_MC), MAX_MC);
    }
    mc = prt_round_up(prt_even_part(m, stretched(mc)), PRT_GEMM_MR);
    return PRT_MIN(mc, m);
}

/* With a B in half of L1, a block's rows of A and C fill the rest of L1 twice. Short rows then share the cost of a call
 * among many, and long ones are written nearly in order. */
size_t prt_plain_gemm_mc(const prt_processor *processor, size_t m, size_t k, size_t n)
{
    const size_t l1_floats = processor->l1_bytes / sizeof(float);

    if (m <= stretched(MIN_MC) || k * n > l1_floats / 2)
        return prt_gemm_mc(processor, m, k, k * n);
    return prt_round_up(prt_even_part(m, PRT_MAX(l1_floats / (k + n), 1)), PRT_GEMM_MR);
}

/* For each element of the large operand, the GEMM takes 2/3 of a cycle with one vector of columns, and so does
 * transposing it. A dot product takes a cycle for each vector, and a few more to add up the lanes. */
bool prt_dots_beat_gemm(const prt_processor *processor, size_t few, size_t k)
{
    enum { LANE_SUM_CYCLES = 4 };

    return few < processor->lanes && 3 * few * (k / processor->lanes + LANE_SUM_CYCLES) < 2 * k;
}

bool prt_gemm_is_tiny(const prt_processor *processor, size_t m, size_t n, size_t k)
{
    return m * k + k * n + m * n <= processor->l1_bytes / sizeof(float);
}

prt_grid prt_gemm_cost(const prt_processor *processor, size_t m, size_t row_floats, size_t panels, double panel_floats)
{
    return (prt_grid){.rows = m,
                      .panels = panels,
                      .cell_cycles = panel_floats / (double)(PRT_FMAS_PER_CYCLE * processor->lanes),
                      .row_cycles = (double)row_floats / FETCHED_FLOATS_PER_CYCLE,
                      .panel_cycles = panel_floats / FETCHED_FLOATS_PER_CYCLE};
}

/* Such a B is usually a part of a large model, and comes from memory and not from a shared cache. */
prt_grid prt_compact_gemm_cost(prt_grid floats, double weight_bytes, bool has_int8_a)
{
    enum { MEMORY_SLOWDOWN = 2, INT8_SPEEDUP = 3 };
    prt_grid grid = floats;

    grid.panel_cycles *= MEMORY_SLOWDOWN * weight_bytes / sizeof(float);
    if (has_int8_a)
        grid.cell_cycles /= INT8_SPEEDUP;
    return grid;
}

/* ---- float32 convolutions ---- */

/* An output pixel moves the window on by `stride_area` pixels. Twice that allows for the lines above and below a
 * block. */
size_t prt_new_pixels_per_output(size_t taps, size_t stride_area)
{
    return PRT_MIN(taps, 2 * stride_area);
}

enum {
    DIRECT_TAPS = 9,
    MIN_WINOGRAD_MC = 54,   /* tiles: fewer do not repay transforming the weights, which is done for each block */
    WINOGRAD_KC_GRAIN = 16, /* channels: a cache line of transformed inputs */
    MIN_WINOGRAD_KC = 2 * WINOGRAD_KC_GRAIN,

    /* Cycles to transform one vector, for the choice of the method. */
    WEIGHT_TRANSFORM_CYCLES = 110,
    BUNDLED_WEIGHT_TRANSFORM_CYCLES = 60, /* in registers, with no stores */
    TILE_TRANSFORM_CYCLES = 120,          /* of an input or an output */

    /* The same for the choice of a cut, where fetching from another core's cache is included. */
    FETCHED_TILE_CYCLES = 150,
    FETCHED_WEIGHT_CYCLES = 120
};

/* Winograd's method rounds more, so it must promise to save a tenth of the time. */
#define WINOGRAD_MARGIN 0.9

/* Two thirds of L2 hold a block's inputs, and its accumulators and outputs for one panel. */
size_t prt_winograd_mc(const prt_processor *processor, size_t channels, size_t nr)
{
    const size_t fitting = l2_floats(processor) / PRT_WINOGRAD_POSITIONS / (channels + 2 * nr) * 2 / 3;

    return PRT_MAX(fitting, MIN_WINOGRAD_MC);
}

/* The other third holds the transformed weights. */
size_t prt_winograd_kc(const prt_processor *processor, size_t nr)
{
    const size_t fitting = l2_floats(processor) / PRT_WINOGRAD_POSITIONS / 3 / nr;

    return PRT_MAX(fitting - fitting % WINOGRAD_KC_GRAIN, MIN_WINOGRAD_KC);
}

/* They may take five eighths of L2, since the blocks of tiles beside them can be small. */
bool prt_winograd_keeps_weights(const prt_processor *processor, size_t input_channels, size_t output_channels,
                                size_t nr)
{
    return output_channels <= nr && input_channels <= l2_floats(processor) * 5 / 8 / PRT_WINOGRAD_POSITIONS / nr;
}

/* Compares the cycles for one vector of output channels. */
bool prt_winograd_beats_direct(const prt_winograd_work *work)
{
    const double inputs = (double)work->input_channels, blocks = (double)prt_divide_up(work->tiles, work->mc);
    const double direct = (double)work->pixels * inputs * DIRECT_TAPS / PRT_FMAS_PER_CYCLE;

    /* Fewer tiles than a bundle wait for the latency of their additions, and are no faster. */
    const double gemms =
        (double)PRT_MAX(work->tiles, PRT_BUNDLE_TILES) * inputs * PRT_WINOGRAD_POSITIONS / PRT_FMAS_PER_CYCLE;
    const double weights =
        (work->is_bundled ? BUNDLED_WEIGHT_TRANSFORM_CYCLES : WEIGHT_TRANSFORM_CYCLES) * inputs * blocks;
    const double tiles = TILE_TRANSFORM_CYCLES * (double)work->tiles * (1 + inputs / (double)work->output_channels);

    return gemms + (weights + tiles) < direct * WINOGRAD_MARGIN;
}

/* A bundle takes the same time however few tiles it has, so dividing its tiles saves no arithmetic. */
prt_grid prt_winograd_cost(const prt_processor *processor, const prt_winograd_work *work)
{
    const double lanes = (double)processor->lanes;
    const double panel_vectors = (double)(work->input_channels * work->nr) / lanes;

    return (prt_grid){.rows = work->tiles,
                      .panels = prt_divide_up(work->output_channels, work->nr),
                      .cell_cycles = work->is_bundled ? 0 : panel_vectors * PRT_WINOGRAD_POSITIONS / PRT_FMAS_PER_CYCLE,
                      .row_cycles = FETCHED_TILE_CYCLES * (double)work->input_channels / lanes,
                      .panel_cycles = FETCHED_WEIGHT_CYCLES * panel_vectors};
}

/* An even number, for the micro-kernels that take lines in pairs, whose results fill at most a quarter of L2. */
size_t prt_depthwise_band_lines(const prt_processor *processor, size_t line_floats)
{
    const size_t pairs = l2_floats(processor) / 4 / 2 / line_floats;

    return PRT_MIN(2 * PRT_MAX(pairs, 1), PRT_MAX_DEPTHWISE_LINES);
}

/* Whole vectors, but no multiple of four cache lines: one channel of neighbouring pixels would then crowd into a few
 * of L1's sets. */
size_t prt_conv_block_pixel_stride(const prt_processor *processor, size_t channels)
{
    const size_t floats = prt_round_up(channels, processor->lanes);

    return floats % (4 * PRT_MAX_LANES) == 0 ? floats + PRT_MAX_LANES : floats;
}

/* A higher band shares more of the depthwise layer's loads, as long as the buffers leave most of L2 to the rest. */
bool prt_conv_block_band_is_too_high(const prt_processor *processor, size_t lines, size_t width, size_t buffer_floats)
{
    if (lines / 2 * width < PRT_CONV_BLOCK_PIXELS)
        return false;
    return buffer_floats > l2_floats(processor) / (lines > 2 ? 4 : 2);
}

/* A panel's image must fit in a quarter of L2, and the threads must get nearly equal shares. */
bool prt_conv_block_suits_panels(const prt_processor *processor, size_t workers, size_t pixels, size_t nr, size_t parts)
{
    const size_t idle = prt_round_up(parts, workers) - parts;

    return pixels <= l2_floats(processor) / 4 / nr && pixels >= MIN_MC && idle * 8 <= parts;
}

/* The wide rows fill an eighth of L2. */
size_t prt_pointwise_pair_rows(const prt_processor *processor, size_t wide_channels)
{
    const size_t fitting = l2_floats(processor) / 8 / wide_channels / MIN_MC * MIN_MC;

    return PRT_MAX(fitting, MIN_MC);
}

/* A quarter of L2 is what stays there from one use to the next. Buffers beyond four times L2 save no traffic, and
 * neither does computing more than a sixth of the lines twice. */
const char *prt_conv_block_drawback(const prt_processor *processor, size_t workers, const prt_conv_block_work *work)
{
    const size_t resident_floats = l2_floats(processor) / 4;

    if (work->wide_floats <= resident_floats / workers)
        return "the tensors between these convolutions fit in the cache as they are";
    if (work->weight_floats > resident_floats)
        return "the weights of these convolutions do not fit in the cache together";
    if (work->buffer_floats > 4 * l2_floats(processor))
        return "the lines of these convolutions are too long for the cache";
    if ((workers - 1) * work->shared_lines * 6 > work->input_lines)
        return "the threads would compute too many lines twice";
    return NULL;
}

/* ---- Convolutions and pools over planes, and the FFT ---- */

/* Cycles for an element that is reordered, staged by vectors, staged one by one, or stored by itself. */
static const double reordered_cycles = 0.5, staged_cycles = 0.15, picked_cycles = 1, scattered_cycles = 1.5;

/* Cycles for a vector multiply-add that has a load of its own, and for one in a register tile. */
static const double loading_fma_cycles = 1, tiled_fma_cycles = 0.55;

enum {
    TILE_ROW_CYCLES = 8,      /* to begin and store one row of a register tile */
    MAX_PLANAR_PRODUCTS = 160 /* for each output of a wide layer. With more, its reorders hardly count */
};

double prt_plane_conv_cycles(const prt_processor *processor, const prt_plane_conv_work *work)
{
    const double vectors =
        (double)work->outputs / (double)work->line_pixels * (double)prt_divide_up(work->line_pixels, processor->lanes);
    const double products = (double)(work->channels * work->taps) / (double)work->phases;
    const double sharers = (double)prt_even_part(work->filters, PRT_MAX_PLANE_FILTERS);
    double input_cycles = work->line_stride > 2 ? picked_cycles : staged_cycles;

    if (!work->has_planar_input)
        input_cycles = reordered_cycles;
    return vectors *
               (products * (tiled_fma_cycles + loading_fma_cycles / (sharers * sharers)) + TILE_ROW_CYCLES / sharers) +
           (double)work->inputs * input_cycles + (work->phases > 1 ? (double)work->outputs * scattered_cycles : 0);
}

/* A transposed layer multiplies each input pixel by a line of taps at a time, and then adds up the products. */
static double channels_last_cycles(const prt_processor *processor, const prt_plane_conv_work *work,
                                   bool groups_share_vectors)
{
    const size_t groups = groups_share_vectors ? 1 : work->groups, filters = work->groups / groups * work->filters;
    const size_t joined = work->is_transposed ? work->line_taps : 1;
    const size_t vectors = prt_divide_up(filters * joined, processor->lanes);
    const double fma_cycles = vectors > 1 ? tiled_fma_cycles : loading_fma_cycles;
    const double products = (double)(vectors * work->channels * work->taps) / (double)joined * fma_cycles;
    const double added = filters > PRT_MAX_SCALAR_CHANNELS ? 2 * (double)prt_divide_up(filters, processor->lanes) + 1
                                                           : scattered_cycles * (double)filters;

    if (work->is_transposed)
        return (double)work->inputs / (double)(work->groups * work->channels) * (double)groups *
               (products + (added + TILE_ROW_CYCLES / (double)joined) * (double)work->taps);
    return (double)work->outputs / (double)filters * (products + TILE_ROW_CYCLES);
}

bool prt_planes_beat_channels_last(const prt_processor *processor, const prt_plane_conv_work *work,
                                   bool groups_share_vectors, bool wants_planar_output)
{
    const size_t filters = work->groups * work->filters, channels = work->groups * work->channels;
    const bool fills_vectors = (groups_share_vectors ? filters : work->filters) >= processor->lanes;
    const bool reads_planes = channels == 1 || (work->groups == 1 && channels <= PRT_MAX_IM2COL_CHANNELS &&
                                                work->line_taps > 1 && !work->is_transposed);
    const double output_reorder = filters > 1 ? (double)work->outputs * reordered_cycles : 0;
    double saved = wants_planar_output ? output_reorder : -output_reorder;

    if (fills_vectors && !(wants_planar_output && work->has_planar_input &&
                           work->channels * work->taps / work->phases <= MAX_PLANAR_PRODUCTS))
        return false;
    if (work->has_planar_input && !reads_planes)
        saved += (double)work->inputs * reordered_cycles;
    return prt_plane_conv_cycles(processor, work) < channels_last_cycles(processor, work, groups_share_vectors) + saved;
}

/* Reordering costs more than pooling, so an input keeps its layout unless that leaves the vectors mostly empty. */
bool prt_pool_prefers_planes(const prt_processor *processor, const prt_plane_pool_work *work)
{
    if (work->has_planar_input)
        return 2 * work->line_pixels > processor->lanes || work->channels < work->line_pixels;
    return 4 * work->channels <= processor->lanes && work->line_pixels >= processor->lanes;
}

/* Each sample is complex, in two buffers. */
size_t prt_fft_frames(const prt_processor *processor, size_t length)
{
    size_t frames = processor->lanes / 2;

    if (length <= processor->l1_bytes / PRT_MAX_FFT_FRAMES / (4 * sizeof(double)))
        return PRT_MAX_FFT_FRAMES;
    while (frames > 1 && length > processor->l2_bytes / frames / (4 * sizeof(double)))
        frames /= 2;
    return frames;
}

/* ---- Resize, GridSample and RoiAlign ---- */

bool prt_blends_planes(size_t channels, size_t inputs, size_t outputs, size_t taps)
{
    const double by_vectors =
        (double)(inputs + outputs) * reordered_cycles + (double)outputs / (double)channels * POINT_CYCLES / 2;

    return (double)outputs * (double)taps * picked_cycles < by_vectors;
}

/* ---- 8-bit GEMM and convolutions ---- */

/* A block of A fills a quarter of L2, but has at least eight register tiles to repay fetching each panel. */
size_t prt_int8_gemm_mc(const prt_processor *processor, const prt_int8_gemm_work *work)
{
    const size_t fitting = processor->l2_bytes / 4 / (work->a_row_bytes + 1);
    const size_t mc = prt_round_up(PRT_MAX(fitting, 8 * work->mr), work->mr);

    return prt_round_up(prt_even_part(work->m, PRT_MIN(mc, PRT_INT8_MAX_MC)), work->mr);
}

/* Threads that divide the panels all read A, and those that divide the rows all read B. So they divide the larger,
 * unless that leaves them uneven work. */
bool prt_int8_gemm_splits_panels(size_t workers, const prt_int8_gemm_work *work)
{
    const bool is_b_larger = work->b_bytes > work->m * (work->a_row_bytes + work->c_row_bytes);
    const bool is_even = work->panels % workers == 0 || work->panels >= PRT_PARTS_FOR_BALANCE * workers;
    const bool has_few_rows = work->m < workers * work->mr;

    return is_b_larger && (is_even || has_few_rows);
}

/* The transformed tiles fill a quarter of L2. */
size_t prt_int8_winograd_mc(const prt_processor *processor, size_t tile_bytes, size_t mr)
{
    const size_t fitting = processor->l2_bytes / 4 / tile_bytes / mr * mr;

    return PRT_MIN(PRT_MAX(fitting, PRT_INT8_MIN_WINOGRAD_MC), PRT_INT8_MAX_WINOGRAD_MC);
}

/* The stacked rows fill half of L1. */
size_t prt_int8_depthwise_pixels(const prt_processor *processor, size_t pixel_bytes)
{
    return PRT_MAX(processor->l1_bytes / 2 / pixel_bytes, PRT_INT8_MIN_DEPTHWISE_PIXELS);
}

/* ---- Elementwise operators and data movement ---- */

/* A bound from fewer would let so many of the next values pass that the scan's branch is often mispredicted. */
size_t prt_top_k_first_values(size_t k, size_t length)
{
    return PRT_MIN(length, 2 * k + 32);
}
