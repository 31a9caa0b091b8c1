/* The gathers and scatters. An index picks an item: the contiguous elements after the indexed axes. Each operator turns
 * its indices into positions of items, a chunk at a time, and then moves the items. A bad index stops it, and the
 * reference kernel runs instead, to report it or to write zeros. */
#include <stdatomic.h>
#include <string.h>

#include "backends/simd/index/copy.h"
#include "kernels/ops/index/scatter.h"

/* Finds the positions of at most PRT_CHUNK_ELEMENTS items from number `first` on, counted from item `*base` of the
 * data. Returns how many, or 0 at a bad index. */
typedef size_t locator(const prt_call *call, size_t first, size_t end, int32_t *positions, size_t *base);

typedef struct index_args {
    const prt_call *call;
    locator *locate;
    size_t items, item_size;
    atomic_bool has_failed;
} index_args;

/* The arithmetic is unsigned, since a bad index may overflow it. */
static inline bool add_index(int64_t index, uint64_t length, uint64_t wrap, uint32_t stride, int32_t *position)
{
    const uint64_t place = (uint64_t)index + (index < 0 ? wrap : 0);

    *position = (int32_t)((uint32_t)*position + (uint32_t)place * stride);
    return place < length;
}

/* Adds stride times each of `count` indices, which are `step` apart, to the positions. False if one is bad. */
static bool add_indices(const prt_tensor *indices, size_t first, size_t step, size_t count, int64_t length,
                        int64_t stride, prt_index_policy policy, int32_t *positions)
{
    const uint64_t wrap = policy == PRT_INDEX_WRAPS ? (uint64_t)length : 0;
    const bool is_wide = indices->type == PRT_INT64;
    const int64_t *wide = indices->data;
    const int32_t *narrow = indices->data;

    for (size_t i = 0; i < count; i++, first += step)
        if (!add_index(is_wide ? wide[first] : narrow[first], (uint64_t)length, wrap, (uint32_t)stride, &positions[i]))
            return false;
    return true;
}

/* Gather applies one list of indices to each outer slice. A short list is resolved once, and then shifted for as many
 * slices as fit in the chunk. */
static size_t locate_slices(const prt_call *call, size_t first, size_t end, int32_t *positions, size_t *base)
{
    const prt_gather_geometry *geometry = PRT_GEOMETRY(call, prt_gather_geometry);
    const size_t slice = first / geometry->count, k = first % geometry->count;
    const size_t in_batch = (geometry->outer - slice % geometry->outer) * geometry->count - k;
    const size_t count = PRT_MIN(PRT_MIN(end - first, PRT_CHUNK_ELEMENTS), k == 0 ? in_batch : geometry->count - k);
    const size_t resolved = PRT_MIN(count, geometry->count);

    *base = slice * geometry->length;
    memset(positions, 0, resolved * sizeof *positions);
    if (!add_indices(call->inputs[1], slice / geometry->outer * geometry->count + k, 1, resolved,
                     (int64_t)geometry->length, 1, geometry->policy, positions))
        return 0;

    const size_t whole = count - count % resolved;
    for (size_t i = resolved; i < whole; i++)
        positions[i] = positions[i - resolved] + (int32_t)geometry->length;
    return whole;
}

/* GatherND and ScatterND. */
static size_t locate_tuples(const prt_call *call, size_t first, size_t end, int32_t *positions, size_t *base)
{
    const prt_gather_nd_geometry *geometry = PRT_GEOMETRY(call, prt_gather_nd_geometry);
    const size_t count = PRT_MIN(PRT_MIN(end - first, PRT_CHUNK_ELEMENTS), geometry->count - first % geometry->count);

    *base = first / geometry->count * geometry->batch_stride / geometry->inner;
    memset(positions, 0, count * sizeof *positions);
    for (size_t j = 0; j < geometry->depth; j++)
        if (!add_indices(call->inputs[1], first * geometry->depth + j, geometry->depth, count, geometry->lengths[j],
                         geometry->strides[j] / (int64_t)geometry->inner, geometry->policy, positions))
            return 0;
    return count;
}

/* GatherElements and ScatterElements. Walks the indices' own coordinates, and then adds each index along the axis. */
static size_t locate_elements(const prt_call *call, size_t first, size_t end, int32_t *positions, size_t *base)
{
    const prt_gather_elements_geometry *geometry = PRT_GEOMETRY(call, prt_gather_elements_geometry);
    const prt_shape *shape = &call->inputs[1]->shape;
    const size_t count = PRT_MIN(end - first, PRT_CHUNK_ELEMENTS), last = shape->rank - 1;
    const int32_t step = (int32_t)geometry->strides[last];
    int64_t index[PRT_MAX_RANK], offset = 0;

    *base = 0;
    for (size_t axis = shape->rank, rest = first; axis-- > 0; rest /= (size_t)shape->dims[axis]) {
        index[axis] = (int64_t)(rest % (size_t)shape->dims[axis]);
        offset += index[axis] * geometry->strides[axis];
    }
    for (size_t done = 0; done < count;) {
        const size_t run = PRT_MIN(count - done, (size_t)(shape->dims[last] - index[last]));

        for (size_t i = 0; i < run; i++)
            positions[done + i] = (int32_t)offset + (int32_t)i * step;
        done += run;
        offset -= index[last] * geometry->strides[last];
        index[last] = 0;
        for (size_t axis = last; axis-- > 0; index[axis] = 0) {
            offset += geometry->strides[axis];
            if (++index[axis] < shape->dims[axis])
                break;
            offset -= index[axis] * geometry->strides[axis];
        }
    }
    if (!add_indices(call->inputs[1], first, 1, count, geometry->length, geometry->axis_stride, PRT_INDEX_WRAPS,
                     positions))
        return 0;
    return count;
}

/* `moved` is the tensor that has one item for each index: a gather's output, or a scatter's updates. */
static index_args describe(const prt_call *call, const prt_tensor *moved)
{
    const prt_family family = call->node->op->family;
    index_args args = {.call = call, .locate = locate_elements};
    size_t inner = 1;

    if (family == PRT_FAMILY_GATHER) {
        args.locate = locate_slices;
        inner = PRT_GEOMETRY(call, prt_gather_geometry)->inner;
    } else if (family == PRT_FAMILY_GATHER_ND || family == PRT_FAMILY_SCATTER_ND) {
        args.locate = locate_tuples;
        inner = PRT_GEOMETRY(call, prt_gather_nd_geometry)->inner;
    }
    args.items = prt_tensor_count(moved) / inner;
    args.item_size = inner * prt_type_size(moved->type);
    return args;
}

static const char *refuse_data(const prt_call *call)
{
    const size_t count = prt_tensor_count(call->inputs[0]);

    if (count == 0)
        return "the data is empty";
    return count > INT32_MAX ? "the data is too large for 32-bit positions" : NULL;
}

/* ---- Gathers ---- */

static void gather_range(void *data, size_t worker, size_t first, size_t end)
{
    index_args *args = data;
    const char *source = args->call->inputs[0]->data;
    char *target = args->call->outputs[0]->data;
    int32_t positions[PRT_CHUNK_ELEMENTS];

    (void)worker;
    for (size_t count, base; first < end; first += count) {
        count = args->locate(args->call, first, end, positions, &base);
        if (count == 0) {
            args->has_failed = true;
            return;
        }
        prt_gather_items(source + base * args->item_size, (ptrdiff_t)args->item_size, positions, count, args->item_size,
                         target + first * args->item_size);
    }
}

static prt_status run_gather(prt_step *step)
{
    prt_call *call = &step->call;
    index_args args = describe(call, call->outputs[0]);

    prt_simd_split(step, args.items, 1, prt_gather_cycles(args.items, args.item_size), gather_range, &args);
    return args.has_failed ? call->node->op->run(call) : PRT_OK;
}

/* An embedding table stays in the model's file, where only the rows that are used get paged in. */
const char *prt_simd_claim_gather_items(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "gather", .run = run_gather};

    claim->kernel = &kernel;
    claim->inputs[0].layout = PRT_LAYOUT_UNALIGNED;
    return refuse_data(&step->call);
}

PRT_CLAIM(GATHER_ND, prt_simd_claim_gather_items);
PRT_CLAIM(GATHER_ELEMENTS, prt_simd_claim_gather_items);

/* One index picks a slice, which is a strided copy of the data in whatever layout that has. */
typedef struct pick_state {
    prt_copy_plan plan;
    ptrdiff_t stride; /* in bytes */
} pick_state;

static prt_status bind_pick(prt_step *step)
{
    const prt_tensor *data = step->call.inputs[0], *output = step->call.outputs[0];
    const size_t picked = PRT_GEOMETRY(&step->call, prt_gather_geometry)->axis;
    pick_state *args = PRT_STATE(step, pick_state);
    prt_copy copy = {0};

    for (size_t axis = 0; axis < data->shape.rank; axis++) {
        if (axis == picked)
            continue;

        /* The axes after the picked one are the last of the output. */
        const size_t output_axis = axis < picked ? axis : output->shape.rank - (data->shape.rank - axis);
        copy.axes[copy.rank++] =
            (prt_copy_axis){data->shape.dims[axis], data->strides[axis], output->strides[output_axis]};
    }
    args->stride = data->strides[picked] * (ptrdiff_t)prt_type_size(data->type);
    return prt_plan_copy(step, &copy, &args->plan);
}

static prt_status run_pick(prt_step *step)
{
    const prt_gather_geometry *geometry = PRT_GEOMETRY(&step->call, prt_gather_geometry);
    const int64_t index = prt_index_at(step->call.inputs[1], 0), length = (int64_t)geometry->length;
    const int64_t position = prt_resolve_index(index, length, geometry->policy);
    pick_state *args = PRT_STATE(step, pick_state);

    if (position < 0)
        return prt_fail_index(step->call.error, index, length, geometry->policy);
    args->plan.source_offset = position * args->stride;
    prt_run_copy_plans(step, &args->plan, 1);
    return PRT_OK;
}

const char *prt_simd_claim_gather(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {
        .name = "pick", .state_size = sizeof(pick_state), .bind = bind_pick, .run = run_pick};
    const prt_call *call = &step->call;

    if (prt_tensor_count(call->inputs[1]) != 1 || call->inputs[0]->constness != PRT_DATA)
        return prt_simd_claim_gather_items(step, claim);
    claim->kernel = &kernel;
    claim->inputs[0].layout = PRT_LAYOUT_ANY;
    return NULL;
}

PRT_CLAIM(GATHER, prt_simd_claim_gather);

/* ---- Scatters ---- */

static void add_items(const float *updates, const int32_t *positions, size_t count, size_t width, float *target)
{
    for (size_t i = 0; i < count; i++)
        for (size_t column = 0; column < width; column++)
            target[(size_t)positions[i] * width + column] += updates[i * width + column];
}

static prt_status bind_scatter(prt_step *step)
{
    prt_copy whole;

    prt_copy_whole(step->call.inputs[0], step->call.outputs[0], &whole);
    return prt_plan_copy(step, &whole, PRT_STATE(step, prt_copy_plan));
}

/* The updates apply on one thread, because their order decides among duplicate indices. */
static prt_status run_scatter(prt_step *step)
{
    prt_call *call = &step->call;
    const index_args args = describe(call, call->inputs[2]);
    int32_t positions[PRT_CHUNK_ELEMENTS];

    prt_run_copy_plans(step, PRT_STATE(step, prt_copy_plan), 1);
    for (size_t first = 0, count, base; first < args.items; first += count) {
        const char *updates = (const char *)call->inputs[2]->data + first * args.item_size;

        count = args.locate(call, first, args.items, positions, &base);
        if (count == 0)
            return call->node->op->run(call);
        if (PRT_PARAMS(call, prt_scatter_params)->reduction == PRT_SCATTER_REPLACE)
            prt_scatter_items(updates, positions, count, args.item_size, call->outputs[0]->data);
        else
            add_items((const float *)updates, positions, count, args.item_size / sizeof(float), call->outputs[0]->data);
    }
    return PRT_OK;
}

const char *prt_simd_claim_scatter(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {
        .name = "scatter", .state_size = sizeof(prt_copy_plan), .bind = bind_scatter, .run = run_scatter};
    const prt_scatter_reduction reduction = PRT_PARAMS(&step->call, prt_scatter_params)->reduction;

    if (reduction != PRT_SCATTER_REPLACE && (reduction != PRT_SCATTER_ADD || step->call.inputs[0]->type != PRT_FLOAT32))
        return "the simd kernel replaces elements, or adds float32";
    claim->kernel = &kernel;
    return refuse_data(&step->call);
}

PRT_CLAIM(SCATTER_ND, prt_simd_claim_scatter);
PRT_CLAIM(SCATTER_ELEMENTS, prt_simd_claim_scatter);
