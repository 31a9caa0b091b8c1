/* An observer that records each step of a run, with its time and an estimate of its work. */
#include "bench/common/step_log.h"

#include "bench/common/console.h"
#include "runtime/base/assertion.h"

#include <math.h>
#include <search.h>
#include <string.h>

enum { MAX_EVENTS = 1 << 20 };

/* A step that has begun and not ended. One with bodies stays open while their steps run. */
typedef struct open_step {
    struct open_step *outer;
    logged_step *step;
    double start, inner_seconds;
} open_step;

static int order_keys(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(step_key));
}

void *record_for_step(step_index *index, const prt_frame *frame, const prt_step *step, size_t size, prt_region *region,
                      bool *is_new)
{
    step_key key;

    /* Keys are compared as bytes, padding included. */
    PRT_ASSERT(size >= sizeof key);
    memset(&key, 0, sizeof key);
    key.graph = prt_frame_graph(frame);
    key.node = step->node;
    key.kind = step->kind;
    if (!runs_nodes(step->kind)) {
        key.value = step->value;
        key.stored = step->call.outputs[0]->stored;
        prt_order_of(step->call.outputs[0], key.order);
    }
    void *const *found = tfind(&key, &index->root, order_keys);
    *is_new = !found;
    if (!found)
        found = tsearch(memcpy(must_allocate(region, 1, size), &key, sizeof key), &index->root, order_keys);
    if (!found)
        stop("out of memory");
    return *found;
}

/* A node begins with a pointer to its record. tdestroy would do, but macOS has none. */
void release_step_index(step_index *index)
{
    while (index->root)
        tdelete(*(void **)index->root, &index->root, order_keys);
}

/* An estimate of the floating-point operations in a step. A multiply-add counts as two, and anything else as one. */
static double count_flops(const prt_step *step)
{
    const prt_operator *op = step->kind == PRT_STEP_KERNEL ? step->call.node->op : NULL;
    if (!op || (op->flags & PRT_EXACT) || op->family == PRT_FAMILY_COPY || step->call.node->body_count > 0 ||
        step->call.outputs[0]->kind != PRT_TENSOR)
        return 0;

    const double elements = (double)prt_tensor_count(step->call.outputs[0]);
    if (!op->reduction_length)
        return elements;
    const double reduction_length = (double)op->reduction_length(&step->call);
    if (op->family == PRT_FAMILY_REDUCE || op->family == PRT_FAMILY_POOL)
        return reduction_length * elements;

    /* In a softmax or a normalization, a whole row of outputs shares one reduction, so each costs only a few. */
    const bool shares_reduction = op->family != PRT_FAMILY_NONE && op->family < PRT_FAMILY_CONV;
    return shares_reduction ? 4 * elements : 2 * reduction_length * elements;
}

/* The bytes that a step reads and writes. A gather reads only as much of its table as it writes. */
static double count_bytes(const prt_step *step)
{
    const size_t input_count = runs_nodes(step->kind) ? operand_count(step->call.node) : 1;
    const bool is_gather = step->kind == PRT_STEP_KERNEL && step->call.node->op->family >= PRT_FAMILY_GATHER &&
                           step->call.node->op->family <= PRT_FAMILY_GATHER_ELEMENTS;
    double bytes = 0;

    if (step->kind == PRT_STEP_VIEW)
        return 0;
    for (size_t i = 0; i < input_count + step->call.output_count; i++) {
        const prt_tensor *tensor = i < input_count ? step->call.inputs[i] : step->call.outputs[i - input_count];
        if (i == 0 && is_gather)
            tensor = step->call.outputs[0];
        if (tensor && tensor->kind == PRT_TENSOR)
            bytes += (double)prt_tensor_bytes(tensor);
    }
    return bytes;
}

static prt_status begin_step(void *data, prt_frame *frame, prt_step *step)
{
    step_log *log = data;
    bool is_new = false;

    /* A step that never ended was refused by the device. The run has started over, with other steps. */
    if (log->open && !prt_frame_parent(frame)) {
        release_step_index(&log->index);
        log->open = NULL;
        log->count = log->event_count = 0;
    }
    logged_step *entry = record_for_step(&log->index, frame, step, sizeof *entry, log->region, &is_new);

    if (is_new) {
        *APPEND(log->region, log->steps, log->count) = entry;
        entry->seconds = INFINITY;
        entry->depth = log->open ? log->open->step->depth + 1 : 0;
        entry->reason = step->reason ? format_text(log->region, "%s", step->reason) : NULL;
        if (!runs_nodes(step->kind))
            entry->value_name = prt_frame_graph(frame)->values[step->value].name;
    }
    open_step *opened = log->spare ? log->spare : ALLOCATE(log->region, 1, open_step);
    log->spare = opened->outer;
    *opened = (open_step){.outer = log->open, .step = entry, .start = clock_seconds()};
    log->open = opened;
    return PRT_OK;
}

static prt_status end_step(void *data, prt_frame *frame, prt_step *step)
{
    step_log *log = data;
    PRT_ASSERT(log->open);
    open_step *closed = log->open;
    logged_step *entry = closed->step;
    const double seconds = clock_seconds() - closed->start;

    (void)frame;
    entry->backend = backend_name(step);
    entry->kernel = kernel_name(step);
    entry->is_fallback |= step->is_fallback;
    entry->is_tuned |= step->is_tuned;
    entry->output = *step->call.outputs[0];
    entry->is_half = entry->output.stored != entry->output.type;
    entry->calls++;
    entry->flops += count_flops(step);
    entry->bytes += count_bytes(step);
    entry->seconds_this_run += seconds - closed->inner_seconds;
    if (log->keeps_events && log->event_count < MAX_EVENTS)
        *APPEND(log->region, log->events, log->event_count) = (step_event){entry, closed->start - log->origin, seconds};

    log->open = closed->outer;
    if (log->open)
        log->open->inner_seconds += seconds;
    closed->outer = log->spare;
    log->spare = closed;
    return PRT_OK;
}

prt_status log_run(step_log *log, prt_context *context, bool is_timed, prt_error *error)
{
    const prt_observer observer = {.before = begin_step, .after = end_step, .data = log, .wait_for_device = is_timed};

    for (size_t i = 0; i < log->count; i++) {
        logged_step *entry = log->steps[i];
        entry->calls = 0;
        entry->flops = entry->bytes = entry->seconds_this_run = 0;
    }
    log->open = NULL;
    log->event_count = 0;
    log->origin = clock_seconds();
    prt_context_set_observer(context, &observer);
    const prt_status status = prt_context_run(context, error);
    prt_context_set_observer(context, NULL);
    for (size_t i = 0; i < log->count && is_timed; i++)
        log->steps[i]->seconds = fmin(log->steps[i]->seconds, log->steps[i]->seconds_this_run);
    return status;
}

const logged_step *find_logged_step(const step_log *log, const step_key *key)
{
    void *const *found = tfind(key, &log->index.root, order_keys);
    return found ? *found : NULL;
}

void release_step_log(step_log *log)
{
    release_step_index(&log->index);
}
