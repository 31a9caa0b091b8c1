/* ArgMax, ArgMin and Hardmax. */
#include "backends/simd/ops/arg_reduce.h"

#include <string.h>

#include "kernels/simd/baseline/arg_extreme.h"
#include "kernels/simd/baseline/copy.h"
#include "kernels/simd/search.h"

/* The micro-kernel has 32-bit positions, and a call for each row or each matrix. */
static bool suits_micro_kernel(prt_type type, const prt_axis_split *split)
{
    if (type != PRT_FLOAT32 || split->length > INT32_MAX)
        return false;
    return split->inner == 1 || (split->inner > 2 && split->length * split->inner >= PRT_MIN_SEARCHED_MATRIX);
}

/* A row that does not fill a vector is searched as a column, beside its neighbours. */
static void search_short_rows(const prt_step *step, prt_argmax_args search, const float *rows, size_t count,
                              int64_t *positions)
{
    enum { BATCH = 64 };
    float columns[PRT_MAX_LANES * BATCH] = {0};
    prt_plane plane = {.rows = search.length,
                       .size = sizeof(float),
                       .source_row = sizeof(float),
                       .source_column = (ptrdiff_t)(search.length * sizeof(float)),
                       .target_row = BATCH * sizeof(float),
                       .target_column = sizeof(float)};

    search.stride = BATCH;
    for (size_t done = 0; done < count; done += BATCH) {
        search.columns = plane.columns = PRT_MIN(count - done, BATCH);
        prt_move_plane(&plane, (const char *)(rows + done * search.length), (char *)columns);
        prt_search_kernels_for(prt_simd_isa(step))->argmax(&search, columns, positions + done);
    }
}

static void find_positions(const prt_step *step, const prt_arg_reduce_params *params, const prt_axis_split *split,
                           size_t first, size_t count, int64_t *positions)
{
    const prt_tensor *input = step->call.inputs[0];

    if (!suits_micro_kernel(input->type, split)) {
        prt_find_extremes(params, split, input->type, input->data, first, count, positions);
        return;
    }

    size_t start = prt_fiber_start(split, first);
    prt_argmax_args search = {.length = split->length,
                              .stride = split->inner,
                              .sign = params->largest ? 1 : -1,
                              .last_of_ties = params->last_of_ties};

    if (split->inner == 1 && split->length <= PRT_MAX_LANES) {
        search_short_rows(step, search, (const float *)input->data + start, count, positions);
        return;
    }
    for (size_t done = 0, column = first % split->inner; done < count; done += search.columns, column = 0) {
        search.columns = PRT_MIN(split->inner - column, count - done);
        prt_search_kernels_for(prt_simd_isa(step))
            ->argmax(&search, (const float *)input->data + start, positions + done);
        start += split->length * split->inner - column;
    }
}

/* Reducing the channels of a channels-last tensor leaves the rest contiguous, so that needs no reorder. */
static bool reduces_last_channels(const prt_call *call)
{
    return PRT_GEOMETRY(call, prt_axis_split)->axis == 1 && prt_tensor_is_channels_last(call->inputs[0]);
}

static prt_status bind_arg_reduce(prt_step *step)
{
    prt_axis_split *split = PRT_STATE(step, prt_axis_split);

    *split = *PRT_GEOMETRY(&step->call, prt_axis_split);
    if (reduces_last_channels(&step->call)) {
        split->outer *= split->inner;
        split->inner = 1;
    }
    return PRT_OK;
}

static void search_fibers(void *data, size_t worker, size_t first, size_t end)
{
    const prt_step *step = data;

    (void)worker;
    find_positions(step, PRT_PARAMS(&step->call, prt_arg_reduce_params), PRT_STATE(step, prt_axis_split), first,
                   end - first, (int64_t *)step->call.outputs[0]->data + first);
}

static prt_status run_arg_reduce(prt_step *step)
{
    prt_simd_split(step, prt_fiber_count(PRT_STATE(step, prt_axis_split)), 1,
                   prt_tensor_count(step->call.inputs[0]) / PRT_SEARCH_PER_CYCLE, search_fibers, step);
    return PRT_OK;
}

const char *prt_simd_claim_arg_reduce(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {
        .name = "arg_reduce", .state_size = sizeof(prt_axis_split), .bind = bind_arg_reduce, .run = run_arg_reduce};

    claim->kernel = &kernel;
    claim->inputs[0].layout = reduces_last_channels(&step->call) ? PRT_LAYOUT_CHANNELS_LAST : PRT_LAYOUT_CONTIGUOUS;
    return NULL;
}

PRT_CLAIM(ARG_REDUCE, prt_simd_claim_arg_reduce);

/* The output is all zeros on entry. */
static void mark_maxima(void *data, size_t worker, size_t first, size_t end)
{
    const prt_step *step = data;
    const prt_axis_split *split = PRT_GEOMETRY(&step->call, prt_axis_split);
    const prt_tensor *output = step->call.outputs[0];
    const size_t size = prt_type_size(output->type);
    size_t start = prt_fiber_start(split, first), column = first % split->inner;
    int64_t positions[PRT_CHUNK_ELEMENTS];
    uint64_t one;

    (void)worker;
    prt_store_double(&one, output->type, 0, 1);
    for (size_t count; first < end; first += count) {
        count = PRT_MIN(end - first, PRT_COUNT(positions));
        find_positions(step, &(prt_arg_reduce_params){.largest = true}, split, first, count, positions);
        for (size_t i = 0; i < count; i++, start++) {
            memcpy((char *)output->data + (start + (size_t)positions[i] * split->inner) * size, &one, size);
            if (++column == split->inner) {
                column = 0;
                start += (split->length - 1) * split->inner;
            }
        }
    }
}

static prt_status run_hardmax(prt_step *step)
{
    memset(step->call.outputs[0]->data, 0, prt_tensor_bytes(step->call.outputs[0]));
    prt_simd_split(step, prt_fiber_count(PRT_GEOMETRY(&step->call, prt_axis_split)), 1,
                   prt_tensor_count(step->call.inputs[0]) / PRT_SEARCH_PER_CYCLE, mark_maxima, step);
    return PRT_OK;
}

const prt_kernel prt_hardmax_kernel = {.name = "hardmax", .run = run_hardmax};
