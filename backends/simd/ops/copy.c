/* Strided copies: Concat, Tile, the block shuffles and every change of layout. */
#include <string.h>

#include "backends/simd/ops/movement.h"

/* Threads take shares of every piece, and a share of a plane is a multiple of its grain. */
enum { SHARES = 1024, GRAIN = 16 };

typedef struct copying {
    const prt_step *step;
    const prt_copy_plan *plans;
    size_t count;
} copying;

/* ---- Planning ---- */

/* If an outer axis walks the source in order, that one makes the plane's rows, so that both sides use whole lines. */
static bool choose_rows(prt_copy_axis *axes, size_t rank, int64_t block_size)
{
    if (axes[rank - 1].target_stride != block_size || axes[rank - 1].source_stride == 0 || block_size > 16)
        return false;
    for (size_t axis = rank - 1; axis-- > 0;) {
        const prt_copy_axis rows = axes[axis];

        if (rows.source_stride != block_size)
            continue;
        for (; axis < rank - 2; axis++)
            axes[axis] = axes[axis + 1];
        axes[rank - 2] = rows;
        return true;
    }
    return false;
}

/* The outermost axis that divides evenly enough, so that each thread writes one stretch of the target. */
static size_t choose_shared_axis(const prt_copy_plan *plan, size_t workers)
{
    size_t best = plan->rank, best_parts = plan->block_size / (GRAIN * PRT_ALIGNMENT);

    for (size_t axis = 0; axis < plan->rank; axis++) {
        const size_t parts = (size_t)plan->axes[axis].length / (plan->transposes && axis + 2 >= plan->rank ? GRAIN : 1);

        if (parts >= 4 * workers || (parts > 0 && parts % workers == 0 && workers > 1))
            return axis;
        if (parts > best_parts) {
            best = axis;
            best_parts = parts;
        }
    }
    return best_parts > 0 ? best : 0;
}

prt_status prt_plan_copy(prt_step *step, const prt_copy *copy, prt_copy_plan *plan)
{
    const int64_t size = (int64_t)prt_type_size(step->call.outputs[0]->type);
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
                            .block_size = (size_t)(is_run ? inner.length * size : size)};
    if (!plan->axes)
        return prt_out_of_memory(step->call.error);
    for (size_t axis = 0; axis < rank; axis++) {
        const prt_copy_axis given = axis < rank - kept ? (prt_copy_axis){1, 0, 0} : simple.axes[axis - (rank - kept)];

        plan->axes[axis] = (prt_copy_axis){given.length, given.source_stride * size, given.target_stride * size};
    }
    plan->transposes = kept >= 2 && choose_rows(plan->axes, rank, (int64_t)plan->block_size);
    plan->shared_axis = choose_shared_axis(plan, prt_worker_count(&step->call));
    return PRT_OK;
}

/* ---- Running ---- */

typedef void plane_mover(const prt_plane *plane, const char *source, char *target);

/* One thread's share of a plan. */
typedef struct share {
    prt_copy_axis axes[PRT_MAX_COPY_RANK];
    size_t outer_rank;
    prt_plane plane;
    plane_mover *move;
} share;

static void move_planes(const share *job, size_t axis, const char *source, char *target)
{
    const prt_copy_axis *loop = &job->axes[axis];

    if (axis == job->outer_rank) {
        job->move(&job->plane, source, target);
        return;
    }
    for (int64_t i = 0; i < loop->length; i++)
        move_planes(job, axis + 1, source + i * loop->source_stride, target + i * loop->target_stride);
}

static int64_t share_border(int64_t length, int64_t grain, size_t shares)
{
    const int64_t grains = length / grain;

    return shares == SHARES ? length
                            : (grains / SHARES * (int64_t)shares + grains % SHARES * (int64_t)shares / SHARES) * grain;
}

static void move_share(const prt_step *step, const prt_copy_plan *plan, size_t first, size_t end)
{
    const size_t rank = plan->rank, shared = plan->shared_axis;
    const int64_t grain = shared == rank ? PRT_ALIGNMENT : plan->transposes && shared + 2 >= rank ? GRAIN : 1;
    prt_copy_axis block = {(int64_t)plan->block_size, 1, 1};
    share job;

    memcpy(job.axes, plan->axes, rank * sizeof *job.axes);

    prt_copy_axis *narrowed = shared == rank ? &block : &job.axes[shared];
    const int64_t start = first == 0 ? 0 : share_border(narrowed->length, grain, first);
    narrowed->length = share_border(narrowed->length, grain, end) - start;
    if (narrowed->length == 0 || block.length == 0)
        return;

    const prt_copy_axis *rows = &job.axes[rank - 2], *columns = rows + 1;
    job.outer_rank = rank - 2;
    job.plane = (prt_plane){(size_t)rows->length,   (size_t)columns->length, (size_t)block.length,  rows->source_stride,
                            columns->source_stride, rows->target_stride,     columns->target_stride};
    job.move = !plan->transposes                   ? prt_move_plane
               : plan->block_size == sizeof(float) ? prt_movement_kernels_of(step)->transpose
                                                   : prt_transpose_plane;
    move_planes(&job, 0,
                (const char *)step->call.inputs[plan->input]->data + plan->source_offset +
                    start * narrowed->source_stride,
                (char *)step->call.outputs[0]->data + plan->target_offset + start * narrowed->target_stride);
}

static void move_shares(void *data, size_t worker, size_t first, size_t end)
{
    const copying *job = data;

    (void)worker;
    for (size_t piece = 0; piece < job->count; piece++)
        move_share(job->step, &job->plans[piece], first, end);
}

void prt_run_copy_plans(const prt_step *step, const prt_copy_plan *plans, size_t count)
{
    const size_t bytes = prt_tensor_bytes(step->call.outputs[0]);
    const size_t cost = prt_moving_cost(bytes) * (count > 0 && plans->block_size < 16 ? 4 : 1);

    prt_simd_split(step, SHARES, 1, cost, move_shares, &(copying){step, plans, count});
}

/* ---- The kernel ---- */

static prt_status bind_copy(prt_step *step)
{
    const prt_call *call = &step->call;
    prt_copy_plan *plans = prt_bind_memory(&step->call, call->input_count, sizeof *plans);
    copying *job = step->state;

    if (!plans)
        return prt_out_of_memory(call->error);
    *job = (copying){.plans = plans};
    for (; job->count < call->input_count; job->count++) {
        prt_copy copy = {0};

        if (!call->node->op->describe_copy(call, job->count, &copy))
            break;
        PRT_TRY(prt_plan_copy(step, &copy, &plans[job->count]));
    }
    return PRT_OK;
}

static prt_status run_copy(prt_step *step)
{
    const copying *job = step->state;

    prt_run_copy_plans(step, job->plans, job->count);
    return PRT_OK;
}

static bool is_better_leader(const prt_tensor *input, const prt_tensor *leader)
{
    if (!leader || (input->constness == PRT_DATA) != (leader->constness == PRT_DATA))
        return !leader || input->constness == PRT_DATA;
    if (prt_tensor_count(input) == prt_tensor_count(leader))
        return prt_tensor_is_channels_last(input);
    return prt_tensor_count(input) > prt_tensor_count(leader);
}

/* The output lies like its largest input, so that a network stays channels-last through its concatenations. */
const char *prt_simd_claim_copy(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {
        .name = "copy", .state_size = sizeof(copying), .bind = bind_copy, .run = run_copy};
    const prt_call *call = &step->call;
    const prt_tensor *leader = NULL;

    claim->kernel = &kernel;
    if (step->kind == PRT_STEP_REORDER)
        return NULL;
    for (size_t i = 0; i < call->input_count; i++) {
        const prt_tensor *input = call->inputs[i];

        if (!input || claim->inputs[i].layout == PRT_LAYOUT_UNREAD)
            continue;
        claim->inputs[i].layout = PRT_LAYOUT_ANY;
        if (input->shape.rank == call->outputs[0]->shape.rank && prt_tensor_count(input) > 0 &&
            is_better_leader(input, leader))
            leader = input;
    }
    if (leader && !prt_is_graph_output(step))
        claim->outputs[0] = prt_layout_like(leader);
    return NULL;
}

PRT_CLAIM(COPY, prt_simd_claim_copy);
