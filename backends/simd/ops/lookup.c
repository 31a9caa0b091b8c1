/* Pad and nearest Resize, in the layout that the input has. */
#include <string.h>

#include "backends/simd/ops/movement.h"
#include "kernels/ops/image/resize.h"
#include "kernels/ops/shape/pad.h"

typedef struct looped_axis {
    prt_index_table table;
    int64_t length, stride; /* of the output, and of the input in bytes */
} looped_axis;

/* Axes are in the order of memory. The unchanged ones at the end make a block, and the last before them a row. */
typedef struct looking_up {
    looped_axis axes[PRT_MAX_RANK];
    size_t row_axis, rows, element_size, block_size;
    const void *fill;
    size_t first_taken, end_taken; /* a row's positions that do not take the fill */
    size_t first_run, end_run;     /* among them, those that copy neighbouring blocks */
    const char *source;
    char *target;
} looking_up;

static bool is_unchanged(const prt_call *call, const prt_table_copy *lookup, size_t axis)
{
    const int64_t length = call->outputs[0]->shape.dims[axis];

    for (int64_t position = 0; position < length; position++)
        if (prt_table_source(&lookup->axes[axis], position) != position)
            return false;
    return length == call->inputs[0]->shape.dims[axis];
}

/* In both operators the fill can only surround what is taken. */
static void find_runs(looking_up *job)
{
    const looped_axis *row = &job->axes[job->row_axis];
    const int32_t *sources = row->table.sources;

    for (job->end_taken = (size_t)row->length; job->end_taken > 0; job->end_taken--)
        if (prt_table_source(&row->table, (int64_t)job->end_taken - 1) >= 0)
            break;
    while (job->first_taken < job->end_taken && prt_table_source(&row->table, (int64_t)job->first_taken) < 0)
        job->first_taken++;
    job->first_run = job->end_run = job->first_taken;
    for (size_t first = job->first_taken, end; first < job->end_taken; first = end) {
        for (end = first + 1; end < job->end_taken && sources[end] == sources[end - 1] + 1;)
            end++;
        if (end - first > PRT_MAX(job->end_run - job->first_run, 3)) {
            job->first_run = first;
            job->end_run = end;
        }
    }
}

static prt_status bind_lookup(prt_step *step)
{
    const prt_call *call = &step->call;
    const prt_tensor *input = call->inputs[0], *output = call->outputs[0];
    const size_t size = prt_type_size(input->type);
    looking_up *job = step->state;
    uint8_t order[PRT_MAX_RANK];
    prt_table_copy lookup;

    if (call->node->op->family == PRT_FAMILY_PAD)
        prt_pad_table_copy(call->geometry, &lookup);
    else
        prt_resize_table_copy(call->geometry, &lookup);
    prt_shared_order(call, order);
    *job = (looking_up){
        .row_axis = output->shape.rank - 1, .rows = 1, .element_size = size, .block_size = size, .fill = lookup.fill};
    for (; job->row_axis > 0 && is_unchanged(call, &lookup, order[job->row_axis]); job->row_axis--)
        job->block_size *= (size_t)output->shape.dims[order[job->row_axis]];
    for (size_t place = 0; place <= job->row_axis; place++) {
        const size_t axis = order[place];

        job->axes[place] =
            (looped_axis){lookup.axes[axis], output->shape.dims[axis], input->strides[axis] * (int64_t)size};
        job->rows *= place < job->row_axis ? (size_t)output->shape.dims[axis] : 1;
    }
    find_runs(job);
    return PRT_OK;
}

static void fill_blocks(const looking_up *job, size_t first, size_t end, char *row)
{
    static const char zeros[sizeof(double) * 2];
    const size_t bytes = (end - first) * job->block_size;

    if (bytes == 0)
        return;
    if (memcmp(job->fill, zeros, job->element_size) == 0)
        memset(row + first * job->block_size, 0, bytes);
    else
        prt_repeat_block(job->fill, bytes / job->element_size, job->element_size, row + first * job->block_size);
}

static void gather_blocks(const looking_up *job, size_t first, size_t end, const char *source, char *row)
{
    const looped_axis *axis = &job->axes[job->row_axis];

    if (first < end)
        prt_gather_blocks(source, axis->stride, axis->table.sources + first, end - first, job->block_size,
                          row + first * job->block_size);
}

static void make_row(const looking_up *job, const char *source, char *row)
{
    const looped_axis *axis = &job->axes[job->row_axis];

    fill_blocks(job, 0, job->first_taken, row);
    gather_blocks(job, job->first_taken, job->first_run, source, row);
    if (job->first_run < job->end_run)
        memcpy(row + job->first_run * job->block_size, source + axis->table.sources[job->first_run] * axis->stride,
               (job->end_run - job->first_run) * job->block_size);
    gather_blocks(job, job->end_run, job->end_taken, source, row);
    fill_blocks(job, job->end_taken, (size_t)axis->length, row);
}

/* Where the row at `index` comes from, or NULL for a row of the fill. Steps `index` to the next row. */
static const char *next_source(const looking_up *job, int64_t *index)
{
    int64_t offset = 0;
    bool carries = true, is_fill = false;

    for (size_t place = job->row_axis; place-- > 0;) {
        const looped_axis *axis = &job->axes[place];
        const int64_t position = prt_table_source(&axis->table, index[place]);

        is_fill |= position < 0;
        offset += position * axis->stride;
        index[place] += carries;
        carries = index[place] == axis->length;
        index[place] = carries ? 0 : index[place];
    }
    return is_fill ? NULL : job->source + offset;
}

static void make_rows(void *data, size_t worker, size_t first, size_t end)
{
    const looking_up *job = data;
    const size_t length = (size_t)job->axes[job->row_axis].length, row_bytes = length * job->block_size;
    const char *previous = NULL;
    int64_t index[PRT_MAX_RANK];

    (void)worker;
    for (size_t place = job->row_axis, rest = first; place-- > 0; rest /= (size_t)job->axes[place].length)
        index[place] = (int64_t)(rest % (size_t)job->axes[place].length);
    for (char *row = job->target + first * row_bytes; first < end; first++, row += row_bytes) {
        const char *source = next_source(job, index);

        if (!source)
            fill_blocks(job, 0, length, row);
        else if (source == previous)
            memcpy(row, row - row_bytes, row_bytes);
        else
            make_row(job, source, row);
        previous = source;
    }
}

static prt_status run_lookup(prt_step *step)
{
    looking_up *job = step->state;

    job->source = step->call.inputs[0]->data;
    job->target = step->call.outputs[0]->data;
    prt_simd_split(step, job->rows, 1, 2 * prt_moving_cost(prt_tensor_bytes(step->call.outputs[0])), make_rows, job);
    return PRT_OK;
}

static const char *claim_lookup(const prt_step *step, const prt_kernel *kernel, prt_claim *claim)
{
    const prt_tensor *input = step->call.inputs[0];

    if (input->shape.rank == 0 || prt_tensor_count(input) == 0)
        return "the input is a scalar, or empty";
    claim->kernel = kernel;
    if (!prt_is_graph_output(step))
        claim->inputs[0] = claim->outputs[0] = prt_layout_like(input);
    return NULL;
}

const char *prt_simd_claim_pad(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {
        .name = "pad", .state_size = sizeof(looking_up), .bind = bind_lookup, .run = run_lookup};

    return claim_lookup(step, &kernel, claim);
}

PRT_CLAIM(PAD, prt_simd_claim_pad);

const char *prt_simd_claim_nearest_resize(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {
        .name = "resize_nearest", .state_size = sizeof(looking_up), .bind = bind_lookup, .run = run_lookup};

    return claim_lookup(step, &kernel, claim);
}
