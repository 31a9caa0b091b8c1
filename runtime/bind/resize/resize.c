/* The passes over a resizable segment's records. */
#include "runtime/bind/resize/resize.h"

#include <string.h>

enum { PREFETCHED_RECORDS = 4 };

/* ---- Passes ---- */

static bool reads_varying_value(const prt_call *call)
{
    for (size_t i = 0; i < call->input_count + call->node->extra_count; i++)
        if (prt_variation_of(call->inputs[i]))
            return true;
    return false;
}

static void begin_pass(prt_frame *frame, prt_segment *segment)
{
    prt_region_reset(&segment->resize_memory);
    frame->environment.bind_memory = &segment->resize_memory;
    frame->environment.run_memory = NULL;
}

static bool list_visited(prt_segment *segment)
{
    size_t count = 0;

    for (const prt_record *record = segment->volatile_records; record; record = record->next_volatile)
        count++;
    if (count > segment->visited_capacity) {
        segment->visited = prt_region_allocate(&segment->memory, count, sizeof *segment->visited);
        if (!segment->visited)
            return false;
        segment->visited_capacity = count;
    }
    segment->visited_count = 0;
    for (prt_record *record = segment->volatile_records; record; record = record->next_volatile) {
        record->ports = record->call->outputs;
        record->first_output = record->call->outputs[0];
        segment->visited[segment->visited_count++] = *record;
    }
    return true;
}

PRT_PREFETCHING void prefetch_record(const prt_record *record)
{
    prt_prefetch(record->call, record->bound ? sizeof *record->bound : sizeof *record->call);
    prt_prefetch(record->ports, 1);
    prt_prefetch(record->first_output, sizeof(prt_value_version));
}

bool prt_survey_segment(prt_frame *frame, prt_segment *segment)
{
    prt_resizer resizer = {.frame = frame, .segment = segment, .is_surveying = true};
    prt_record **end = &segment->volatile_records;

    begin_pass(frame, segment);
    for (prt_record *record = segment->records; record; record = record->next) {
        if (!reads_varying_value(record->call))
            continue;
        if (!prt_redo_record(&resizer, record))
            return false;
        *end = record;
        end = &record->next_volatile;
    }
    *end = NULL;
    prt_group_inputs(frame);
    prt_group_records(frame, segment);
    segment->surveyed_variations = frame->variation_count;

    /* The groups of the later segments rest on this one's. */
    for (size_t i = frame->bound_count; frame->segments[--i] != segment;)
        frame->segments[i]->surveyed_variations = 0;
    return list_visited(segment);
}

bool prt_redo_leaders(prt_frame *frame, prt_segment *segment)
{
    prt_resizer resizer = {.frame = frame, .segment = segment};

    if (segment->surveyed_variations != frame->variation_count || !prt_inputs_stay_grouped(frame))
        return prt_survey_segment(frame, segment);
    begin_pass(frame, segment);
    for (size_t i = 0; i < segment->visited_count; i++) {
        const prt_record *record = &segment->visited[i];

        if (i + PREFETCHED_RECORDS < segment->visited_count)
            prefetch_record(record + PREFETCHED_RECORDS);
        if (!(record->leader ? prt_follow_leader(&resizer, record) : prt_redo_record(&resizer, record)))
            return resizer.has_surprise && prt_survey_segment(frame, segment);
    }
    return true;
}

/* ---- A run's length ---- */

/* Only what has varied at the horizon may have a new shape. Anything else, such as another number of new tokens, would
 * make nearly every record volatile. The elements of a shape input are free to change. */
static bool follow_guard(prt_resizer *resizer, prt_shape_guard *guard)
{
    const prt_tensor *now = guard->tensor;
    prt_value_version *version = prt_version_of(now);

    if (prt_guard_holds(guard))
        return true;
    if (now->kind != PRT_TENSOR || guard->seen.kind != PRT_TENSOR || now->type != guard->seen.type ||
        now->type == PRT_STRING || now->stored != guard->seen.stored || now->on_device != guard->seen.on_device ||
        now->shape.rank != guard->seen.shape.rank)
        return false;
    if (guard->elements) {
        if (!prt_shape_equal(&now->shape, &guard->seen.shape) || !prt_note_change(resizer, version))
            return false;
        memcpy(guard->elements, now->data, prt_tensor_bytes(now));
    }
    guard->seen.shape = now->shape;
    memcpy(guard->seen.strides, now->strides, sizeof now->strides);
    return version->variation != NULL;
}

/* The application's buffer is checked for an output when that is bound. */
static bool has_varying_bound_output(const prt_frame *frame, const prt_segment *segment)
{
    for (size_t i = 0; i < frame->graph->output_count && segment->is_last; i++)
        if (frame->outputs[i].sparse && prt_variation_of(frame->outputs[i].tensor))
            return true;
    return false;
}

bool prt_resize_segment(prt_frame *frame, prt_segment *segment)
{
    prt_resizer resizer = {.frame = frame, .segment = segment, .is_surveying = true};

    for (prt_shape_guard *guard = segment->guards; guard; guard = guard->next) {
        if (guard->next)
            prt_prefetch(guard->next, sizeof *guard);
        if (!follow_guard(&resizer, guard))
            return false;
    }
    return prt_redo_leaders(frame, segment) && !has_varying_bound_output(frame, segment);
}
