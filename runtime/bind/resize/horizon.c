/* Trying a newly bound segment at the length that its caches will reach. */
#include "runtime/bind/resize/resize.h"
#include "runtime/bind/state/state.h"

static const prt_state *growing_state(const prt_frame *frame, size_t input)
{
    const prt_state *state = prt_state_of(&frame->inputs[input].version.tensor);

    return state && state->kind == PRT_STATE_GROWING ? state : NULL;
}

/* The first cache that has begun to grow stands for all. */
static const prt_state *leading_cache(const prt_frame *frame)
{
    for (size_t i = 0; i < prt_frame_input_count(frame); i++)
        if (growing_state(frame, i) && prt_state_length(growing_state(frame, i)) > 0)
            return growing_state(frame, i);
    return NULL;
}

/* A body does not declare what it captures. */
static bool is_open_axis(const prt_frame *frame, size_t input, size_t axis)
{
    const prt_frame_input *given = &frame->inputs[input];
    const prt_port *port = frame->parent ? NULL : &frame->graph->input_ports[input];

    if (!given->is_set || given->version.tensor.kind != PRT_TENSOR || prt_state_of(&given->version.tensor))
        return false;
    return !port || !port->has_shape || port->dims[axis].length < 0;
}

static bool has_open_axis_of(const prt_frame *frame, int64_t length)
{
    for (size_t i = 0; i < prt_frame_input_count(frame); i++)
        for (size_t axis = 0; axis < frame->inputs[i].version.tensor.shape.rank; axis++)
            if (frame->inputs[i].version.tensor.shape.dims[axis] == length && is_open_axis(frame, i, axis))
                return true;
    return false;
}

/* How far decoding has come. `limit` is 0 if nothing is expected to grow. */
typedef struct progress {
    int64_t batch, past, total, limit;
    bool caches_grow;
} progress;

/* A cache may have its full size from the start, and be filled a token at a time. Only the mask then grows. */
static progress progress_of_mask(const prt_frame *frame, const prt_state *cache)
{
    const prt_shape *whole = &cache->whole.tensor.shape;
    int64_t longest = 0, shortest = INT64_MAX;

    for (size_t i = 0; i < prt_frame_input_count(frame); i++) {
        const prt_shape *shape = &frame->inputs[i].version.tensor.shape;

        if (shape->rank >= 2 && is_open_axis(frame, i, 1)) {
            longest = PRT_MAX(longest, shape->dims[1]);
            shortest = PRT_MIN(shortest, shape->dims[1]);
        }
    }
    if (shortest != 1 || longest == 1 || longest >= whole->dims[cache->axis])
        return (progress){0};
    return (progress){
        .batch = whole->dims[0], .past = longest - 1, .total = longest, .limit = whole->dims[cache->axis]};
}

/* Before the segment that appends has been bound, one new token is assumed. */
static progress find_progress(const prt_frame *frame)
{
    const prt_state *cache = leading_cache(frame);

    for (size_t i = 0; i < prt_frame_input_count(frame) && !cache; i++) {
        const prt_state *state = prt_state_of(&frame->inputs[i].version.tensor);

        if (state && state->kind == PRT_STATE_FIXED && state->keeps_rows)
            return progress_of_mask(frame, state);
    }
    if (!cache)
        return (progress){0};

    const size_t past = prt_state_length(cache), reserved = frame->instance->reserved_length;
    if (cache->has_padding && progress_of_mask(frame, cache).limit > 0)
        return progress_of_mask(frame, cache);
    return (progress){.batch = cache->whole.tensor.shape.dims[0],
                      .past = (int64_t)past,
                      .total = (int64_t)PRT_MAX(cache->bound_length, past + 1),
                      .limit = (int64_t)(reserved > 0 ? reserved : cache->capacity),
                      .caches_grow = true};
}

bool prt_expects_growth(prt_frame *frame, size_t index)
{
    if (index > 0)
        return frame->segments[index - 1]->is_resizable && find_progress(frame).limit > 0;
    if (frame->binds_until_survey > 0) {
        frame->binds_until_survey--;
        return false;
    }
    return find_progress(frame).limit > 0;
}

/* A tensor from outside a segment that will change as the caches grow. */
typedef struct root {
    prt_tensor *tensor;
    prt_tensor other; /* the one that it is not at the moment: itself at the horizon, or itself as it really is */
    struct root *next;
} root;

typedef struct horizon {
    prt_frame *frame;
    prt_region *memory;
    progress now;
    int64_t distance;
    root *roots;
    root *stand_ins; /* the newest first */
} horizon;

/* What is no state, such as a mask, is taken to grow if it spans the past and the new tokens. A wrong guess costs only
 * time. */
static bool spans_all_tokens(const horizon *far, int64_t length)
{
    return length > far->now.past && has_open_axis_of(far->frame, length - far->now.past);
}

/* The first of several axes is the batch, if the caches begin with the same. */
static bool axis_spans_all_tokens(const horizon *far, const prt_shape *shape, size_t axis)
{
    const bool is_batch = axis == 0 && shape->rank > 1 && shape->dims[0] == far->now.batch;

    return !is_batch && spans_all_tokens(far, shape->dims[axis]);
}

static bool add_root(horizon *far, const prt_tensor *tensor, const prt_tensor *other)
{
    prt_resizer resizer = {.frame = far->frame, .is_surveying = true};
    prt_value_version *version = prt_version_of(tensor);
    root *added = prt_region_allocate(far->memory, 1, sizeof *added);
    size_t bytes;

    if (!added || prt_shape_bytes(&other->shape, other->type, &bytes, NULL) != PRT_OK)
        return false;
    *added = (root){.tensor = &version->tensor, .other = *other, .next = far->roots};
    if (!prt_state_of(tensor))
        prt_tensor_lay_out(&added->other, NULL);
    far->roots = added;
    return prt_note_change(&resizer, version);
}

static const root *find_root(const horizon *far, const prt_tensor *tensor)
{
    const root *found = far->roots;

    while (found && found->tensor != tensor)
        found = found->next;
    return found;
}

static bool stretch_input(horizon *far, size_t index)
{
    prt_frame_input *input = &far->frame->inputs[index];
    const prt_state *state = growing_state(far->frame, index);
    prt_tensor other = input->version.tensor;

    for (size_t axis = 0; axis < other.shape.rank; axis++)
        if (state ? far->now.caches_grow && axis == state->axis && prt_state_length(state) > 0
                  : is_open_axis(far->frame, index, axis) && axis_spans_all_tokens(far, &other.shape, axis))
            other.shape.dims[axis] += far->distance;
    if (prt_shape_equal(&other.shape, &input->version.tensor.shape))
        return true;

    /* The application will copy in longer and longer masks. */
    return add_root(far, &input->version.tensor, &other) &&
           (!input->is_copy || prt_region_make_room(&input->memory, prt_tensor_bytes(&other)));
}

/* A shape that an earlier segment has computed from data. */
static bool stretch_elements(horizon *far, const prt_tensor *tensor)
{
    const root *known = find_root(far, tensor);
    prt_tensor other;

    if (known)
        return prt_shape_equal(&known->other.shape, &tensor->shape); /* else it would have no elements to read */
    if (!prt_type_in(tensor->type, PRT_INDEX_TYPES))
        return true;
    if (prt_tensor_clone(tensor, far->memory, &other, NULL) != PRT_OK)
        return false;
    for (size_t i = 0; i < prt_tensor_count(&other); i++)
        if (prt_get_integer(&other, i) == far->now.past || spans_all_tokens(far, prt_get_integer(&other, i)))
            prt_set_integer(&other, i, prt_get_integer(&other, i) + far->distance);
    return prt_same_constant(&other, tensor) || add_root(far, tensor, &other);
}

/* The output of an If or a selection. */
static bool stretch_deferred(horizon *far, const prt_tensor *tensor)
{
    prt_tensor other = *tensor;

    if (!prt_version_of(tensor)->segment || tensor->kind != PRT_TENSOR || find_root(far, tensor))
        return true;
    for (size_t axis = 0; axis < other.shape.rank; axis++)
        other.shape.dims[axis] += axis_spans_all_tokens(far, &other.shape, axis) ? far->distance : 0;
    return prt_shape_equal(&other.shape, &tensor->shape) || add_root(far, tensor, &other);
}

/* The earlier segments have run, and the memory of their shape inputs may have been reused. Their guards have copies,
 * which stand in for as long as those segments are being redone. */
static bool use_guarded_elements(horizon *far, size_t last_segment)
{
    for (size_t i = 0; i < last_segment; i++) {
        for (const prt_shape_guard *guard = far->frame->segments[i]->guards; guard; guard = guard->next) {
            root *added = guard->elements ? prt_region_allocate(far->memory, 1, sizeof *added) : NULL;

            if (!guard->elements)
                continue;
            if (!added)
                return false;
            *added = (root){(prt_tensor *)guard->tensor, *guard->tensor, far->stand_ins};
            added->tensor->data = guard->elements;
            far->stand_ins = added;
        }
    }
    return true;
}

/* Shapes come before elements, so that a tensor which needs both is found out. */
static bool find_roots(horizon *far, size_t last_segment)
{
    bool succeeds = true;

    for (size_t i = 0; i < prt_frame_input_count(far->frame); i++)
        succeeds = succeeds && stretch_input(far, i);
    for (size_t i = 0; i <= last_segment; i++)
        for (const prt_shape_guard *guard = far->frame->segments[i]->guards; guard; guard = guard->next)
            succeeds = succeeds && (guard->elements || stretch_deferred(far, guard->tensor));
    for (size_t i = 0; i <= last_segment; i++)
        for (const prt_shape_guard *guard = far->frame->segments[i]->guards; guard; guard = guard->next)
            succeeds = succeeds && (!guard->elements || stretch_elements(far, guard->tensor));
    return succeeds;
}

/* Goes to the horizon, or comes back. Nothing reads the elements of a root that has another shape than its own. */
static void exchange_roots(const horizon *far)
{
    for (root *each = far->roots; each; each = each->next) {
        const prt_tensor present = *each->tensor;

        *each->tensor = each->other;
        each->other = present;
    }
    far->frame->is_at_horizon = !far->frame->is_at_horizon;
}

static bool go_and_return(horizon *far, size_t index, bool *has_spoilt_earlier)
{
    prt_frame *frame = far->frame;
    bool succeeds = true;

    exchange_roots(far);
    for (size_t i = 0; i <= index && succeeds; i++)
        succeeds =
            i < index ? prt_redo_leaders(frame, frame->segments[i]) : prt_survey_segment(frame, frame->segments[i]);
    exchange_roots(far);
    for (size_t i = 0; i < index; i++)
        *has_spoilt_earlier |= !prt_survey_segment(frame, frame->segments[i]);
    return succeeds && !*has_spoilt_earlier && prt_redo_leaders(frame, frame->segments[index]);
}

bool prt_survey_horizon(prt_frame *frame, size_t index, unsigned reach, bool *has_spoilt_earlier)
{
    const progress now = find_progress(frame);
    const int64_t room = PRT_MAX(now.limit - now.total, 0);
    horizon far = {.frame = frame,
                   .memory = &frame->segments[index]->memory,
                   .now = now,
                   .distance = PRT_MAX(room >> 3 * reach, 1)};
    const bool succeeds =
        use_guarded_elements(&far, index) && find_roots(&far, index) && go_and_return(&far, index, has_spoilt_earlier);

    for (const root *each = far.stand_ins; each; each = each->next)
        each->tensor->data = each->other.data;
    return succeeds;
}

/* The shapes of a token's run are not known yet, so these are generous estimates. Pages that stay untouched cost
 * little, and if one falls short, the first token allocates. */
prt_status prt_leave_room_for_tokens(prt_frame *frame, prt_segment *segment)
{
    enum { RECORD_BYTES = 256, SCRATCH_BYTES = 32, KNOWN_BYTES = 128, SCORE_BYTES = 256, MAX_LENGTH = 1 << 15 };
    prt_instance *instance = frame->instance;
    const size_t length = PRT_MIN(instance->reserved_length, MAX_LENGTH) + 64, nodes = frame->graph->id_count + 256;
    bool has_room = prt_region_make_room(&segment->memory, nodes * RECORD_BYTES + length * KNOWN_BYTES) &&
                    prt_region_make_room(&segment->resize_memory, nodes * RECORD_BYTES + length * KNOWN_BYTES) &&
                    prt_region_make_room(&frame->scratch, nodes * SCRATCH_BYTES) &&
                    prt_region_make_room(&frame->trial_memory, length * KNOWN_BYTES);

    for (size_t i = 0; i < prt_frame_input_count(frame) && has_room; i++) {
        const prt_tensor *input = &frame->inputs[i].version.tensor;

        if (frame->inputs[i].is_copy && input->shape.rank == 2 && is_open_axis(frame, i, 1))
            has_room =
                prt_region_make_room(&frame->inputs[i].memory, (size_t)input->shape.dims[0] * length * sizeof(int64_t));
    }
    if (segment->host.page_count == 1 && !instance->plan->options.separate_buffers)
        segment->host.pages->needed += length * SCORE_BYTES * instance->threads.count;
    return has_room ? PRT_OK : prt_out_of_memory(&instance->error);
}

bool prt_binds_prompt(const prt_frame *frame)
{
    for (size_t i = 0; i < prt_frame_input_count(frame) && frame->instance->reserved_length > 0; i++)
        if (growing_state(frame, i))
            return !leading_cache(frame);
    return false;
}
