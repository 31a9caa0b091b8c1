/* Keeping the records of a resizable segment. */
#include "runtime/bind/resize/resize.h"

static prt_record *add_record(prt_segment *segment, prt_record_kind kind, prt_call *call, size_t position)
{
    prt_record *record = prt_region_allocate(&segment->memory, 1, sizeof *record);

    if (record) {
        *record = (prt_record){.kind = kind, .call = call, .position = position, .next = segment->records};
        segment->records = record;
    }
    return record;
}

prt_status prt_record_call(prt_binder *binder, prt_record_kind kind, const prt_call *call)
{
    prt_call *copy = prt_region_copy(&binder->segment->memory, call, 1, sizeof *call);

    return copy && add_record(binder->segment, kind, copy, binder->position) ? PRT_OK
                                                                             : prt_out_of_memory(binder->error);
}

prt_status prt_record_conversion(prt_binder *binder, const prt_tensor *source, prt_tensor *target)
{
    prt_region *memory = &binder->segment->memory;
    const prt_call call = {.node = &prt_reorder_node,
                           .inputs = prt_region_copy(memory, &source, 1, sizeof source),
                           .input_count = 1,
                           .outputs = prt_region_copy(memory, &target, 1, sizeof target),
                           .output_count = 1};

    if (!call.inputs || !call.outputs)
        return prt_out_of_memory(binder->error);
    return prt_record_call(binder, PRT_RECORD_CONVERTED, &call);
}

/* A Shape of the first pass may have read the output of a fused node, which its parts then made instead. */
static void follow_split_nodes(const prt_frame *frame, const prt_call *call)
{
    for (size_t i = 0; i < call->input_count + call->node->extra_count; i++) {
        const prt_value_version *version = call->inputs[i] ? prt_version_of(call->inputs[i]) : NULL;

        if (version && !version->segment && !version->is_borrowed)
            call->inputs[i] = prt_original_version(frame, call->node->inputs[i]);
    }
}

static prt_record *merge(prt_record *first, prt_record *second)
{
    prt_record *merged = NULL, **end = &merged;

    for (; first && second; end = &(*end)->next) {
        prt_record **earlier = second->position < first->position ? &second : &first;

        *end = *earlier;
        *earlier = (*earlier)->next;
    }
    *end = first ? first : second;
    return merged;
}

/* The first pass reads the shapes of outputs that only the second makes, so the order in which records were made will
 * not do. This merge sort keeps the order of those that one node made. */
static prt_record *sort_by_position(prt_record *records, size_t count)
{
    prt_record *last_of_half = records;

    if (count < 2)
        return records;
    for (size_t i = 1; i < count / 2; i++)
        last_of_half = last_of_half->next;

    prt_record *rest = last_of_half->next;
    last_of_half->next = NULL;
    return merge(sort_by_position(records, count / 2), sort_by_position(rest, count - count / 2));
}

/* A part that several fused nodes share may have been bound for a later one, and yet be read by an earlier one. */
static bool are_in_order(const prt_segment *segment)
{
    for (const prt_record *record = segment->records; record; record = record->next) {
        const prt_call *call = record->call;

        for (size_t i = 0; i < call->input_count + call->node->extra_count; i++) {
            const prt_value_version *input = call->inputs[i] ? prt_version_of(call->inputs[i]) : NULL;

            if (input && input->segment == segment && !input->is_recorded)
                return false;
        }
        for (size_t i = 0; i < call->output_count; i++)
            if (call->outputs[i])
                ((prt_value_version *)call->outputs[i])->is_recorded = true;
    }
    return true;
}

prt_status prt_finish_records(prt_frame *frame, prt_segment *segment)
{
    prt_record *oldest_first = NULL;
    size_t count = 0;

    for (prt_bound_step *bound = segment->first_step; bound; bound = bound->next) {
        prt_record *record = add_record(segment, PRT_RECORD_STEP, &bound->step.call, bound->position);

        if (!record)
            return prt_out_of_memory(&frame->instance->error);
        record->bound = bound;
    }
    while (segment->records) {
        prt_record *record = segment->records;

        segment->records = record->next;
        if (record->kind == PRT_RECORD_KNOWN)
            follow_split_nodes(frame, record->call);
        record->next = oldest_first;
        oldest_first = record;
        count++;
    }
    segment->records = sort_by_position(oldest_first, count);
    segment->is_resizable = are_in_order(segment);
    return PRT_OK;
}

bool prt_note_change(prt_resizer *resizer, prt_value_version *version)
{
    if (version->variation)
        return true;
    if (!resizer->is_surveying) {
        resizer->has_surprise = true;
        return false;
    }

    /* An input's lasts until the first segment is unbound, as the input's other versions do. */
    prt_segment *owner = version->segment ? (prt_segment *)version->segment : resizer->frame->segments[0];
    version->variation = prt_region_allocate(&owner->memory, 1, sizeof *version->variation);
    resizer->frame->variation_count++;
    return version->variation != NULL;
}
