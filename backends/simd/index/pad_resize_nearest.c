/* Pad and nearest Resize, in the layout that the input has. Both copy through one index table for each axis. */
#include <string.h>

#include "backends/simd/claims.h"
#include "backends/simd/halves/halves.h"
#include "backends/simd/layouts.h"
#include "kernels/ops/image/resize.h"
#include "kernels/ops/shape/pad.h"
#include "kernels/simd/baseline/copy.h"

typedef struct looped_axis {
    prt_index_table table;
    int64_t length, stride; /* of the output, and of the input in bytes */
} looped_axis;

/* Axes are in the order of memory. The unchanged ones at the end make an item, and the last before them a row. */
typedef struct table_copy_state {
    looped_axis axes[PRT_MAX_RANK];
    size_t row_axis, rows, element_size, item_size, item_elements;
    bool repeats_edges;
    size_t max_band; /* how many rows may be made together */
    const void *fill;
    size_t first_taken, end_taken; /* a row's positions that do not take the fill */
    size_t first_run, end_run;     /* among them, the longest run that copies consecutive items */
    const char *source;
    char *target;
} table_copy_state;

static bool is_unchanged(const prt_call *call, const prt_table_copy *tables, size_t axis)
{
    const int64_t length = call->outputs[0]->shape.dims[axis];

    for (int64_t position = 0; position < length; position++)
        if (prt_table_source(&tables->axes[axis], position) != position)
            return false;
    return length == call->inputs[0]->shape.dims[axis];
}

/* In both operators, the fill value appears only at the ends of a row. */
static void find_runs(table_copy_state *args)
{
    const looped_axis *row = &args->axes[args->row_axis];
    const int32_t *sources = row->table.sources;

    for (args->end_taken = (size_t)row->length; args->end_taken > 0; args->end_taken--)
        if (prt_table_source(&row->table, (int64_t)args->end_taken - 1) >= 0)
            break;
    while (args->first_taken < args->end_taken && prt_table_source(&row->table, (int64_t)args->first_taken) < 0)
        args->first_taken++;
    args->first_run = args->end_run = args->first_taken;
    for (size_t first = args->first_taken, end; first < args->end_taken; first = end) {
        for (end = first + 1; end < args->end_taken && sources[end] == sources[end - 1] + 1;)
            end++;
        if (end - first >= PRT_MIN_COPIED_RUN && end - first > args->end_run - args->first_run) {
            args->first_run = first;
            args->end_run = end;
        }
    }
}

/* Short rows are all overhead, so a band of them is made a column at a time, with the run as one column. */
static size_t choose_max_band(const table_copy_state *args)
{
    const size_t row_bytes = (size_t)args->axes[args->row_axis].length * args->item_size;
    const size_t single_columns = args->end_taken - args->first_taken - (args->end_run - args->first_run);

    if (args->row_axis == 0 || row_bytes > PRT_MAX_BANDED_ROW || single_columns > PRT_MAX_BAND_COLUMNS)
        return 1;
    return PRT_BAND_BYTES / row_bytes;
}

static prt_status bind_table_copy(prt_step *step)
{
    const prt_call *call = &step->call;
    const prt_tensor *input = call->inputs[0], *output = call->outputs[0];
    const size_t size = prt_type_size(input->stored);
    table_copy_state *args = PRT_STATE(step, table_copy_state);
    uint8_t order[PRT_MAX_RANK];
    prt_table_copy tables;

    if (call->node->op->family == PRT_FAMILY_PAD)
        prt_pad_table_copy(PRT_GEOMETRY(call, prt_pad_geometry), &tables);
    else
        prt_resize_table_copy(PRT_GEOMETRY(call, prt_resize_geometry), &tables);
    prt_shared_order(call, order);
    *args = (table_copy_state){
        .row_axis = output->shape.rank - 1, .rows = 1, .element_size = size, .item_size = size, .fill = tables.fill};
    for (; args->row_axis > 0 && is_unchanged(call, &tables, order[args->row_axis]); args->row_axis--)
        args->item_size *= (size_t)output->shape.dims[order[args->row_axis]];
    for (size_t place = 0; place <= args->row_axis; place++) {
        const size_t axis = order[place];

        args->axes[place] =
            (looped_axis){tables.axes[axis], output->shape.dims[axis], input->strides[axis] * (int64_t)size};
        args->rows *= place < args->row_axis ? (size_t)output->shape.dims[axis] : 1;
    }
    args->item_elements = args->item_size / size;
    find_runs(args);
    args->max_band = choose_max_band(args);
    args->repeats_edges = call->node->op->family == PRT_FAMILY_PAD && args->first_run < args->end_run &&
                          PRT_GEOMETRY(call, prt_pad_geometry)->mode == PRT_PAD_EDGE;
    return PRT_OK;
}

static void fill_items(const table_copy_state *args, size_t first, size_t end, char *row)
{
    if (first < end)
        prt_repeat_item(args->fill, (end - first) * args->item_elements, args->element_size,
                        row + first * args->item_size);
}

static void gather_items(const table_copy_state *args, size_t first, size_t end, const char *source, char *row)
{
    const looped_axis *axis = &args->axes[args->row_axis];

    if (args->repeats_edges && end - first >= PRT_MIN_REPEATED_EDGE)
        prt_repeat_item(source + axis->table.sources[first] * axis->stride, end - first, args->item_size,
                        row + first * args->item_size);
    else if (first < end)
        prt_gather_items(source, axis->stride, axis->table.sources + first, end - first, args->item_size,
                         row + first * args->item_size);
}

static void make_row(const table_copy_state *args, const char *source, char *row)
{
    const looped_axis *axis = &args->axes[args->row_axis];

    fill_items(args, 0, args->first_taken, row);
    gather_items(args, args->first_taken, args->first_run, source, row);
    if (args->first_run < args->end_run)
        memcpy(row + args->first_run * args->item_size, source + axis->table.sources[args->first_run] * axis->stride,
               (args->end_run - args->first_run) * args->item_size);
    gather_items(args, args->end_run, args->end_taken, source, row);
    fill_items(args, args->end_taken, (size_t)axis->length, row);
}

/* For `rows` rows whose sources follow each other. */
static void make_band(const table_copy_state *args, size_t rows, const char *source, char *target)
{
    const looped_axis *axis = &args->axes[args->row_axis];
    const size_t length = (size_t)axis->length;
    prt_plane plane = {.rows = 1,
                       .columns = rows,
                       .source_column = axis[-1].stride,
                       .target_column = (ptrdiff_t)(length * args->item_size)};

    if (args->end_taken - args->first_taken < length)
        fill_items(args, 0, rows * length, target);
    for (size_t first = args->first_taken, end; first < args->end_taken; first = end) {
        end = first == args->first_run ? PRT_MAX(args->end_run, first + 1) : first + 1;
        plane.size = (end - first) * args->item_size;
        prt_move_plane(&plane, source + axis->table.sources[first] * axis->stride, target + first * args->item_size);
    }
}

/* How many rows from `index` on, of at most `limit`, all take the fill or have sources that follow each other. Steps
 * `index` to the last of them. */
static size_t take_band(const table_copy_state *args, size_t limit, int64_t *index)
{
    const looped_axis *axis = &args->axes[args->row_axis - 1];
    const int64_t first = index[args->row_axis - 1], source = prt_table_source(&axis->table, first);
    const int64_t most = PRT_MIN((int64_t)limit, axis->length - first);
    int64_t rows = 1;

    while (rows < most && prt_table_source(&axis->table, first + rows) == (source < 0 ? source : source + rows))
        rows++;
    index[args->row_axis - 1] += rows - 1;
    return (size_t)rows;
}

/* Where the row at `index` comes from, or NULL for a row of the fill. Steps `index` to the next row. */
static const char *next_source(const table_copy_state *args, int64_t *index)
{
    int64_t offset = 0;
    bool carries = true, is_fill = false;

    for (size_t place = args->row_axis; place-- > 0;) {
        const looped_axis *axis = &args->axes[place];
        const int64_t position = prt_table_source(&axis->table, index[place]);

        is_fill |= position < 0;
        offset += position * axis->stride;
        index[place] += carries;
        carries = index[place] == axis->length;
        index[place] = carries ? 0 : index[place];
    }
    return is_fill ? NULL : args->source + offset;
}

static void make_rows(void *data, size_t worker, size_t first, size_t end)
{
    const table_copy_state *args = data;
    const size_t length = (size_t)args->axes[args->row_axis].length, row_bytes = length * args->item_size;
    const char *previous = NULL;
    int64_t index[PRT_MAX_RANK] = {0};

    (void)worker;
    for (size_t place = args->row_axis, rest = first; place-- > 0; rest /= (size_t)args->axes[place].length)
        index[place] = (int64_t)(rest % (size_t)args->axes[place].length);
    for (size_t rows; first < end; first += rows) {
        rows = args->max_band > 1 ? take_band(args, PRT_MIN(args->max_band, end - first), index) : 1;

        const char *source = next_source(args, index); /* of the last of the rows */
        char *row = args->target + first * row_bytes;
        if (!source)
            fill_items(args, 0, rows * length, row);
        else if (rows > 1)
            make_band(args, rows, source - (ptrdiff_t)(rows - 1) * args->axes[args->row_axis - 1].stride, row);
        else if (source == previous)
            memcpy(row, row - row_bytes, row_bytes);
        else
            make_row(args, source, row);
        previous = source;
    }
}

static prt_status run_table_copy(prt_step *step)
{
    table_copy_state *args = PRT_STATE(step, table_copy_state);

    args->source = step->call.inputs[0]->data;
    args->target = step->call.outputs[0]->data;
    prt_simd_split(step, args->rows, 1, prt_table_copy_cycles(prt_tensor_bytes(step->call.outputs[0])), make_rows,
                   args);
    return PRT_OK;
}

/* The fill value is a float, so halves stay halves only where there is none. */
static bool keeps_halves(const prt_step *step)
{
    const prt_call *call = &step->call;

    if (!prt_simd_may_use_halves(step) || call->inputs[0]->stored != PRT_FLOAT16)
        return false;
    if (call->node->op->family == PRT_FAMILY_PAD)
        return PRT_GEOMETRY(call, prt_pad_geometry)->mode != PRT_PAD_CONSTANT;
    return !PRT_GEOMETRY(call, prt_resize_geometry)->extrapolates;
}

static const char *claim_table_copy(const prt_step *step, const prt_kernel *kernel, prt_claim *claim)
{
    const prt_tensor *input = step->call.inputs[0];

    if (input->shape.rank == 0 || prt_tensor_count(input) == 0)
        return "the input is a scalar, or empty";
    claim->kernel = kernel;
    if (!step->prefers_contiguous)
        claim->inputs[0] = claim->outputs[0] = prt_layout_like(input);
    if (keeps_halves(step))
        claim->inputs[0].stored = claim->outputs[0].stored = PRT_FLOAT16;
    return NULL;
}

const char *prt_simd_claim_pad(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {
        .name = "pad", .state_size = sizeof(table_copy_state), .bind = bind_table_copy, .run = run_table_copy};

    return claim_table_copy(step, &kernel, claim);
}

PRT_CLAIM(PAD, prt_simd_claim_pad);

const char *prt_simd_claim_nearest_resize(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "resize_nearest",
                                      .state_size = sizeof(table_copy_state),
                                      .bind = bind_table_copy,
                                      .run = run_table_copy};

    return claim_table_copy(step, &kernel, claim);
}
