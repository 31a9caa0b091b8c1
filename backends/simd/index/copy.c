/* Strided copies: Concat, Tile, DepthToSpace and its kin, and every change of layout. */
#include <stdlib.h>
#include <string.h>

#include "backends/simd/halves/halves.h"
#include "backends/simd/index/copy.h"
#include "built_families.h"
#include "kernels/simd/transpose.h"

/* A step has one copy for each input. Threads divide the range [0, SHARES), and each does that fraction of every
 * copy. */
enum { SHARES = 1024 };

typedef struct copy_args {
    const prt_step *step;
    const prt_copy_plan *plans;
    size_t count;
    const char *source; /* NULL for each plan's own input */
    char *target;
} copy_args;

/* ---- Planning ---- */

/* If an outer axis walks the source in order, that one makes the plane's rows, so that both sides use whole cache
 * lines. Returns whether the plane is then a transposition. */
static bool choose_rows(prt_copy_axis *axes, size_t rank, int64_t item_size)
{
    if (axes[rank - 1].target_stride != item_size || axes[rank - 1].source_stride == 0 ||
        item_size > PRT_MAX_TRANSPOSED_ITEM)
        return false;
    for (size_t axis = rank - 1; axis-- > 0;) {
        const prt_copy_axis rows = axes[axis];

        if (rows.source_stride != item_size)
            continue;
        for (; axis < rank - 2; axis++)
            axes[axis] = axes[axis + 1];
        axes[rank - 2] = rows;
        return true;
    }
    return false;
}

/* Threads cut the axis at multiples of this. */
static size_t grain_of(const prt_copy_plan *plan, size_t axis)
{
    if (axis == plan->rank)
        return PRT_ALIGNMENT;
    return plan->transposes && axis + 2 >= plan->rank ? PRT_TRANSPOSE_GRAIN : 1;
}

/* The outermost axis that divides evenly enough, so that each thread writes one stretch of the target. */
static size_t choose_shared_axis(const prt_copy_plan *plan, size_t workers)
{
    size_t best = plan->rank, best_parts = plan->table ? 0 : plan->item_size / PRT_MIN_ITEM_PART;

    for (size_t axis = 0; axis < plan->rank; axis++) {
        const size_t parts = (size_t)plan->axes[axis].length / grain_of(plan, axis);

        if (parts >= PRT_PARTS_FOR_BALANCE * workers || (parts > 0 && parts % workers == 0 && workers > 1))
            return axis;
        if (parts > best_parts) {
            best = axis;
            best_parts = parts;
        }
    }
    return best_parts > 0 ? best : 0;
}

/* Whether the source offsets of a chunk along the axis, added to those along all others, fit in 32 bits. */
static bool has_short_stride(const prt_copy_axis *axis)
{
    return llabs(axis->source_stride) <= INT32_MAX / (2 * PRT_CHUNK_ELEMENTS);
}

/* Folds the last axes into the item for as long as the target is dense along them and they fit in a table. */
static prt_status tabulate(prt_step *step, prt_copy_plan *plan)
{
    int32_t *table = prt_bind_memory(&step->call, PRT_CHUNK_ELEMENTS, sizeof *table);

    if (!table)
        return prt_out_of_memory(step->call.error);
    plan->table = table;
    plan->block = 1;
    for (;; plan->rank--) {
        const prt_copy_axis *last = &plan->axes[plan->rank - 1];
        const bool continues = last->target_stride == (int64_t)plan->item_size && has_short_stride(last);

        plan->tabled_items = continues ? PRT_MIN((size_t)last->length, PRT_CHUNK_ELEMENTS / plan->block) : 1;
        for (size_t i = plan->block; i < plan->tabled_items * plan->block; i++)
            table[i] = table[i - plan->block] + (int32_t)last->source_stride;
        if (plan->rank == 2 || plan->tabled_items < (size_t)last->length)
            return PRT_OK;
        plan->block *= plan->tabled_items;
        plan->item_size *= plan->tabled_items;
    }
}

/* Whether the calls for many small planes would cost more than their items, and a table can cover several. */
static bool has_small_planes(const prt_copy_plan *plan, const prt_copy *simple)
{
    const prt_copy_axis *rows = &plan->axes[plan->rank - 2], *columns = rows + 1;
    const prt_copy_axis *outer = &simple->axes[plan->rank - 2];

    return plan->rank > 2 && rows->length * columns->length <= PRT_MAX_TABLED_PLANE &&
           plan->item_size <= PRT_MAX_TRANSPOSED_ITEM && prt_copy_count(simple) >= PRT_MIN_TABLED_COPY &&
           columns->target_stride == (int64_t)plan->item_size && outer[-1].source_stride != 0 &&
           outer->target_stride == outer[1].length * outer[1].target_stride;
}

/* A plane needs two axes, so a shorter copy gets leading ones of length 1. */
static void take_axes(const prt_copy *simple, size_t kept, int64_t size, prt_copy_plan *plan)
{
    const size_t added = plan->rank - kept;

    for (size_t axis = 0; axis < plan->rank; axis++) {
        const prt_copy_axis given = axis < added ? (prt_copy_axis){1, 0, 0} : simple->axes[axis - added];

        plan->axes[axis] = (prt_copy_axis){given.length, given.source_stride * size, given.target_stride * size};
    }
}

prt_status prt_plan_copy(prt_step *step, const prt_copy *copy, prt_copy_plan *plan)
{
    return prt_plan_copy_of(step, copy, step->call.outputs[0]->stored, plan);
}

prt_status prt_plan_copy_of(prt_step *step, const prt_copy *copy, prt_type type, prt_copy_plan *plan)
{
    const int64_t size = (int64_t)prt_type_size(type);
    prt_copy simple = *copy;

    prt_copy_simplify(&simple);

    const prt_copy_axis inner = simple.axes[simple.rank - 1];
    const bool is_run = inner.source_stride == 1 && inner.target_stride == 1;
    const size_t kept = simple.rank - is_run, rank = PRT_MAX(kept, 2);
    *plan = (prt_copy_plan){.input = copy->input,
                            .source_offset = copy->source_offset * size,
                            .target_offset = copy->target_offset * size,
                            .axes = prt_bind_memory(&step->call, rank, sizeof *plan->axes),
                            .rank = rank,
                            .item_size = (size_t)(is_run ? inner.length * size : size)};
    if (!plan->axes)
        return prt_out_of_memory(step->call.error);
    take_axes(&simple, kept, size, plan);
    plan->transposes = kept >= 2 && choose_rows(plan->axes, rank, (int64_t)plan->item_size);
    if (has_small_planes(plan, &simple)) {
        take_axes(&simple, kept, size, plan);
        plan->transposes = false;
        PRT_TRY(tabulate(step, plan));
    }
    plan->shared_axis = choose_shared_axis(plan, prt_worker_count(&step->call));
    return PRT_OK;
}

/* ---- Running ---- */

typedef void plane_mover(const prt_plane *plane, const char *source, char *target);

/* One thread's share of a plan. */
typedef struct share_args {
    prt_copy_axis axes[PRT_MAX_COPY_RANK];
    size_t outer_rank;
    size_t first_dense_axis; /* from here on the share has no gaps in the target, so a repetition can be copied whole */
    prt_plane plane;
    plane_mover *move;
    const prt_copy_plan *plan;
} share_args;

static void gather_plane(const prt_copy_plan *plan, const prt_plane *plane, const char *source, char *target)
{
    const size_t piece_size = plan->item_size / plan->block;

    for (ptrdiff_t row = 0; row < (ptrdiff_t)plane->rows; row++)
        for (size_t column = 0; column < plane->columns; column += plan->tabled_items)
            prt_gather_items(source + row * plane->source_row + (ptrdiff_t)column * plane->source_column, 1,
                             plan->table, PRT_MIN(plane->columns - column, plan->tabled_items) * plan->block,
                             piece_size, target + row * plane->target_row + (ptrdiff_t)column * plane->target_column);
}

static void move_planes(const share_args *args, size_t axis, const char *source, char *target)
{
    const prt_copy_axis *loop = &args->axes[axis];

    if (axis == args->outer_rank) {
        if (args->plan->table)
            gather_plane(args->plan, &args->plane, source, target);
        else
            args->move(&args->plane, source, target);
        return;
    }
    if (loop->source_stride == 0 && axis >= args->first_dense_axis && loop->length > 1) {
        move_planes(args, axis + 1, source, target);
        prt_repeat_item(target, (size_t)loop->length - 1, (size_t)loop->target_stride, target + loop->target_stride);
        return;
    }
    for (int64_t i = 0; i < loop->length; i++)
        move_planes(args, axis + 1, source + i * loop->source_stride, target + i * loop->target_stride);
}

/* length * shares / SHARES, rounded down to whole grains, without overflow. */
static int64_t share_border(int64_t length, int64_t grain, size_t shares)
{
    if (shares == 0 || shares == SHARES)
        return shares == 0 ? 0 : length;

    const int64_t grains = length / grain, whole = grains / SHARES, rest = grains % SHARES;
    return (whole * (int64_t)shares + rest * (int64_t)shares / SHARES) * grain;
}

/* The widest vectors have shuffles for two or three lines, but a few more would leave most of their square empty. */
static plane_mover *mover_for(const prt_step *step, const prt_copy_plan *plan)
{
    const size_t lines = (size_t)PRT_MIN(plan->axes[plan->rank - 2].length, plan->axes[plan->rank - 1].length);

    if (!plan->transposes)
        return prt_move_plane;
    if (plan->item_size == sizeof(float) && (lines <= 3 || 4 * lines > 3 * prt_simd_processor(step)->lanes))
        return prt_transpose_kernels_for(prt_simd_isa(step))->transpose;
    return prt_transpose_plane;
}

static void move_share(const copy_args *copy, const prt_copy_plan *plan, size_t first, size_t end)
{
    const prt_step *step = copy->step;
    const char *source = copy->source ? copy->source : step->call.inputs[plan->input]->data;
    const size_t rank = plan->rank, shared = plan->shared_axis;
    const int64_t grain = (int64_t)grain_of(plan, shared);
    prt_copy_axis item = {(int64_t)plan->item_size, 1, 1};
    share_args args;

    memcpy(args.axes, plan->axes, rank * sizeof *args.axes);

    prt_copy_axis *narrowed = shared == rank ? &item : &args.axes[shared];
    const int64_t start = share_border(narrowed->length, grain, first);
    narrowed->length = share_border(narrowed->length, grain, end) - start;
    if (narrowed->length == 0 || item.length == 0)
        return;

    const prt_copy_axis *rows = &args.axes[rank - 2], *columns = rows + 1;
    args.outer_rank = rank - 2;
    args.first_dense_axis = rank;
    for (int64_t bytes = item.length;
         args.first_dense_axis > 0 && args.axes[args.first_dense_axis - 1].target_stride == bytes;)
        bytes *= args.axes[--args.first_dense_axis].length;
    args.plane = (prt_plane){.rows = (size_t)rows->length,
                             .columns = (size_t)columns->length,
                             .size = (size_t)item.length,
                             .source_row = rows->source_stride,
                             .source_column = columns->source_stride,
                             .target_row = rows->target_stride,
                             .target_column = columns->target_stride};
    args.plan = plan;
    args.move = mover_for(step, plan);
    move_planes(&args, 0, source + plan->source_offset + start * narrowed->source_stride,
                copy->target + plan->target_offset + start * narrowed->target_stride);
}

static void move_shares(void *data, size_t worker, size_t first, size_t end)
{
    const copy_args *args = data;

    (void)worker;
    for (size_t piece = 0; piece < args->count; piece++)
        move_share(args, &args->plans[piece], first, end);
}

void prt_run_copy_plans(const prt_step *step, const prt_copy_plan *plans, size_t count)
{
    const size_t bytes = prt_tensor_bytes(step->call.outputs[0]);
    const size_t cycles = count > 0 ? prt_copy_cycles(bytes, plans->item_size / PRT_MAX(plans->block, 1)) : 0;

    prt_simd_split(step, SHARES, 1, cycles, move_shares,
                   &(copy_args){.step = step, .plans = plans, .count = count, .target = step->call.outputs[0]->data});
}

void prt_run_copy_plan(const prt_step *step, const prt_copy_plan *plan, const void *source, void *target)
{
    size_t bytes = plan->item_size;

    for (size_t axis = 0; axis < plan->rank; axis++)
        bytes *= (size_t)plan->axes[axis].length;
    prt_simd_split(step, SHARES, 1, prt_copy_cycles(bytes, plan->item_size), move_shares,
                   &(copy_args){.step = step, .plans = plan, .count = 1, .source = source, .target = target});
}

/* ---- The kernel ---- */

static prt_status bind_copy(prt_step *step)
{
    const prt_call *call = &step->call;
    prt_copy_plan *plans = prt_bind_memory(&step->call, call->input_count, sizeof *plans);
    copy_args *args = PRT_STATE(step, copy_args);

    if (!plans)
        return prt_out_of_memory(call->error);
    *args = (copy_args){.plans = plans};
    for (; args->count < call->input_count; args->count++) {
        prt_copy copy = {0};

        if (!call->node->op->describe_copy(call, args->count, &copy))
            break;
        PRT_TRY(prt_plan_copy(step, &copy, &plans[args->count]));
    }
    return PRT_OK;
}

static prt_status run_copy(prt_step *step)
{
    const copy_args *args = PRT_STATE(step, copy_args);

    prt_run_copy_plans(step, args->plans, args->count);
    return PRT_OK;
}

/* Data comes before constants, then the larger tensor, then a channels-last one. */
static bool is_better_leader(const prt_tensor *input, const prt_tensor *leader)
{
    if (!leader)
        return true;
    if ((input->constness == PRT_DATA) != (leader->constness == PRT_DATA))
        return input->constness == PRT_DATA;
    if (prt_tensor_count(input) == prt_tensor_count(leader))
        return prt_tensor_is_channels_last(input);
    return prt_tensor_count(input) > prt_tensor_count(leader);
}

/* Halves are copied as they are. Floats among them are narrowed first, if a later layer would do that anyway. */
static void keep_halves(const prt_step *step, prt_claim *claim)
{
    const prt_call *call = &step->call;
    bool has_halves = false, has_floats = false;

    if (!prt_simd_may_use_halves(step) || call->outputs[0]->type != PRT_FLOAT32)
        return;
    for (size_t i = 0; i < call->input_count; i++) {
        if (!call->inputs[i] || claim->inputs[i].layout == PRT_LAYOUT_UNREAD)
            continue;
        has_halves |= call->inputs[i]->stored == PRT_FLOAT16;
        has_floats |= call->inputs[i]->stored == PRT_FLOAT32;
    }
    if (!has_halves || (has_floats && !step->prefers_half))
        return;
    for (size_t i = 0; i < call->input_count; i++)
        claim->inputs[i].stored = PRT_FLOAT16;
    claim->outputs[0].stored = PRT_FLOAT16;
}

/* The output takes the layout of its largest input, so that a network stays channels-last through its
 * concatenations. */
const char *prt_simd_claim_copy(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {
        .name = "copy", .state_size = sizeof(copy_args), .bind = bind_copy, .run = run_copy};
    const prt_call *call = &step->call;
    const prt_tensor *leader = NULL;

    if (PRT_BUILDS_CPU_HALVES && step->kind == PRT_STEP_REORDER) {
        claim->kernel = call->inputs[0]->stored == call->outputs[0]->stored ? &kernel : &prt_simd_conversion;
        return NULL;
    }
    if (PRT_BUILDS_STATE && prt_simd_claim_cache_copy(step, claim))
        return NULL;
    claim->kernel = &kernel;
    if (step->kind == PRT_STEP_REORDER)
        return NULL;
    if (prt_shuffles_innermost_axis(call)) {
        const char *reason = prt_simd_claim_channel_shuffle(step, claim);

        keep_halves(step, claim);
        return reason;
    }
    for (size_t i = 0; i < call->input_count; i++) {
        const prt_tensor *input = call->inputs[i];

        if (!input || claim->inputs[i].layout == PRT_LAYOUT_UNREAD)
            continue;
        claim->inputs[i].layout = PRT_LAYOUT_ANY;
        if (input->shape.rank == call->outputs[0]->shape.rank && prt_tensor_count(input) > 0 &&
            is_better_leader(input, leader))
            leader = input;
    }
    claim->output_gaps = call->node->op->flags & PRT_CONCATENATES ? PRT_GAPS_ANYWHERE : PRT_GAPS_NONE;
    if (leader && !step->prefers_contiguous)
        claim->outputs[0] = prt_layout_like(leader);
    keep_halves(step, claim);
    return NULL;
}

PRT_CLAIM(COPY, prt_simd_claim_copy);
