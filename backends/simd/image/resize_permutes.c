/* The tables with which Resize picks a vector of taps out of two vectors of the input. They are for positions that are
 * narrower than a vector, where a gather instruction would be many times slower. */
#include "backends/simd/image/resize.h"

typedef struct permuted_row {
    const prt_resized_axis *axes;
    size_t count, width;
    size_t inputs, outputs, taps;
} permuted_row;

/* The input float that an output float reads at a tap, and its weight. */
static size_t find_tap(const permuted_row *row, size_t output, size_t tap, float *weight)
{
    size_t source = output % row->width, stride = row->width, rest = output / row->width;

    *weight = 1;
    for (const prt_resized_axis *axis = row->axes; axis < row->axes + row->count; axis++) {
        const size_t entry = rest % axis->output * axis->table->taps + tap % axis->table->taps;

        source += (size_t)axis->table->indices[entry] * stride;
        *weight *= prt_resize_weight(axis->table, entry);
        stride *= axis->input;
        rest /= axis->output;
        tap /= axis->table->taps;
    }
    return source;
}

/* Fills one vector of the tables, and returns false if its taps are too far apart. */
static bool list_taps(const permuted_row *row, size_t lanes, prt_range outputs, size_t tap, int32_t *start,
                      int32_t *picks, float *weights)
{
    const size_t count = outputs.end - outputs.first;
    size_t sources[PRT_MAX_LANES], lowest = row->inputs - lanes;

    for (size_t lane = 0; lane < count; lane++) {
        sources[lane] = find_tap(row, outputs.first + lane, tap, &weights[lane]);
        lowest = PRT_MIN(lowest, sources[lane]);
    }
    *start = (int32_t)lowest;
    for (size_t lane = 0; lane < count; lane++) {
        if (sources[lane] - lowest >= 2 * lanes)
            return false;
        picks[lane] = (int32_t)(sources[lane] - lowest);
    }
    return true;
}

/* Without tables, only finds whether the blocks fit. */
static bool list_blocks(const permuted_row *row, size_t lanes, size_t block, int32_t *starts, int32_t *picks,
                        float *weights)
{
    int32_t unused_ints[PRT_MAX_LANES];
    float unused_weights[PRT_MAX_LANES];

    for (size_t first = 0, entry = 0; first < row->outputs; first += block)
        for (size_t tap = 0; tap < row->taps; tap++, entry++) {
            const prt_range outputs = {first, PRT_MIN(first + block, row->outputs)};

            if (!list_taps(row, lanes, outputs, tap, starts ? starts + entry : unused_ints,
                           starts ? picks + entry * lanes : unused_ints,
                           starts ? weights + entry * lanes : unused_weights))
                return false;
        }
    return true;
}

prt_status prt_plan_permutes(prt_step *step, const prt_resized_axis *axes, size_t count, size_t width, size_t min_block,
                             prt_permute_args *args)
{
    const size_t lanes = prt_simd_processor(step)->lanes;
    permuted_row row = {.axes = axes, .count = count, .width = width, .inputs = width, .outputs = width, .taps = 1};
    size_t block = lanes;

    for (size_t index = 0; index < count; index++) {
        row.inputs *= axes[index].input;
        row.outputs *= axes[index].output;
        row.taps *= axes[index].table->taps;
    }
    if (row.inputs < lanes || row.inputs > INT32_MAX ||
        prt_saturating_multiply(row.outputs, row.taps) > PRT_MAX_PERMUTED_TAPS)
        return PRT_OK;
    while (block >= min_block && !list_blocks(&row, lanes, block, NULL, NULL, NULL))
        block--;
    if (block < min_block)
        return PRT_OK;

    const size_t entries = prt_divide_up(row.outputs, block) * row.taps;
    int32_t *starts = prt_bind_memory(&step->call, entries, sizeof *starts);
    int32_t *picks = prt_bind_memory(&step->call, entries * lanes, sizeof *picks);
    float *weights = prt_bind_memory(&step->call, entries * lanes, sizeof *weights);

    if (!starts || !picks || !weights)
        return prt_out_of_memory(step->call.error);
    list_blocks(&row, lanes, block, starts, picks, weights);
    *args = (prt_permute_args){
        .count = row.outputs, .block = block, .taps = row.taps, .starts = starts, .picks = picks, .weights = weights};
    return PRT_OK;
}
