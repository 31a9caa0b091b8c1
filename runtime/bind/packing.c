/* Packed weights, which a plan's contexts make once and share.
 *
 * Each node has a list of its packings, so that binding it again takes no lock. Before a kernel packs for a node, the
 * plan is searched by the weight: any node, of any graph or body, may have had the same packing made already. */
#include <string.h>

#include "runtime/bind/shared_cache.h"
#include "runtime/interface/environment.h"

/* The outcome of one kernel's `pack`: either `packed`, or a `status` with its `failure` message. */
typedef struct prt_packing {
    struct prt_packing *next, *next_in_bucket;
    const prt_kernel *kernel;
    uint32_t packing_key, compact_inputs;
    prt_precision precision;
    void *shared, *packed;
    bool is_borrowed;
    prt_status status;
    const char *failure;

    /* What it was made from, if it is in a bucket. An input that is omitted or does not matter has no type. */
    const prt_node *node;
    prt_tensor *inputs;
} prt_packing;

static bool suits(const prt_packing *entry, const prt_step *step)
{
    return entry->kernel == step->kernel && entry->packing_key == step->packing_key &&
           entry->compact_inputs == step->compact_inputs && entry->precision == step->precision;
}

static const prt_packing *find_packing(prt_packings *packings, const prt_step *step)
{
    const prt_packing *entry = *packings;

    while (entry && !suits(entry, step))
        entry = entry->next;
    return entry;
}

/* Signed and unsigned activations share the packed weights of an integer product. */
static bool is_integer_activation(const prt_node *node, size_t index)
{
    return index == 0 && (node->op->family == PRT_FAMILY_INTEGER_CONV || node->op->family == PRT_FAMILY_INTEGER_MATMUL);
}

/* NULL for an input that is omitted, or does not matter to `pack`. */
static const prt_tensor *packed_input(const prt_step *step, size_t index)
{
    const bool matters = !step->kernel->packs_weights_alone || prt_node_takes_weights(step->call.node, index);

    return matters && !is_integer_activation(step->call.node, index) ? prt_input(&step->call, index) : NULL;
}

/* The bucket of the step's largest constant, or NULL if it has none. */
static prt_packing **bucket_of(prt_plan *plan, const prt_step *step)
{
    const prt_tensor *largest = NULL;

    for (size_t i = 0; i < step->call.input_count; i++) {
        const prt_tensor *input = packed_input(step, i);

        if (input && input->constness == PRT_CONSTANT &&
            (!largest || prt_tensor_bytes(input) > prt_tensor_bytes(largest)))
            largest = input;
    }
    return largest ? &plan->packings[prt_constant_bucket(largest, PRT_WEIGHT_BUCKETS)] : NULL;
}

static bool has_same_source(const prt_packing *entry, const prt_step *step)
{
    static const prt_tensor absent = {0};

    if (!step->kernel->packs_weights_alone && !prt_nodes_are_alike(entry->node, step->call.node))
        return false;
    for (size_t i = 0; i < PRT_MAX(entry->node->input_count, step->call.input_count); i++) {
        const prt_tensor *then = i < entry->node->input_count ? &entry->inputs[i] : &absent;
        const prt_tensor *now = packed_input(step, i) ? packed_input(step, i) : &absent;
        const bool is_constant = now->constness == PRT_CONSTANT;

        if (then->type != now->type || (then->constness == PRT_CONSTANT) != is_constant ||
            (is_constant && !prt_same_constant(then, now)))
            return false;
    }
    return true;
}

static const prt_packing *search_bucket(const prt_packing *entry, const prt_step *step)
{
    for (size_t seen = 0; entry && seen < PRT_MAX_BUCKET_SEARCH; entry = entry->next_in_bucket, seen++)
        if (suits(entry, step) && has_same_source(entry, step))
            return entry;
    return NULL;
}

static prt_status call_pack(prt_step *step, void *packed)
{
    return step->kernel->pack(step, packed);
}

/* False when memory is exhausted. `bucket` may be NULL. */
static bool pack(prt_plan *plan, prt_packing **bucket, prt_step *step, prt_packing *entry)
{
    const char *message = step->call.error->message;

    entry->inputs = prt_region_allocate(&plan->region, bucket ? step->call.input_count : 0, sizeof *entry->inputs);
    if (!entry->inputs)
        return false;
    entry->status = prt_with_weights(step, call_pack, &entry->packed);
    if (entry->status != PRT_OK) {
        if (entry->status != PRT_OUT_OF_MEMORY)
            entry->failure = prt_region_text(&plan->region, message, strlen(message));
        return entry->failure != NULL;
    }
    if (!bucket)
        return true;
    for (size_t i = 0; i < step->call.input_count; i++)
        if (packed_input(step, i))
            entry->inputs[i] = *step->call.inputs[i];
    entry->next_in_bucket = *bucket;
    *bucket = entry;
    return true;
}

static void add_packing(prt_plan *plan, prt_packings *packings, prt_step *step)
{
    prt_packing **bucket = bucket_of(plan, step);
    const prt_packing *other = bucket ? search_bucket(*bucket, step) : NULL;
    prt_packing *entry = prt_region_allocate(&plan->region, 1, sizeof *entry);

    if (!entry)
        return;
    *entry = (prt_packing){.next = *packings,
                           .kernel = step->kernel,
                           .packing_key = step->packing_key,
                           .compact_inputs = step->compact_inputs,
                           .precision = step->precision,
                           .shared = step->shared,
                           .packed = other ? other->packed : NULL,
                           .is_borrowed = other != NULL,
                           .node = step->call.node};
    if (other || pack(plan, bucket, step, entry))
        *packings = entry;
}

prt_status prt_share_packing(prt_plan *plan, prt_packings *packings, prt_step *step)
{
    const prt_packing *entry = find_packing(packings, step);

    if (!entry) {
        prt_mutex_lock(&plan->lock);
        if (!find_packing(packings, step))
            add_packing(plan, packings, step);
        prt_mutex_unlock(&plan->lock);
        entry = find_packing(packings, step);
    }
    if (!entry)
        return prt_out_of_memory(step->call.error);
    if (entry->failure)
        return prt_fail(step->call.error, entry->status, "%s", entry->failure);
    step->packed = entry->packed;
    return PRT_OK;
}

void prt_release_packings(const prt_plan *plan, prt_packings *packings)
{
    for (const prt_packing *entry = *packings; entry; entry = entry->next) {
        if (entry->failure || entry->is_borrowed || !entry->packed)
            continue;
        if (entry->kernel->unpack)
            entry->kernel->unpack(entry->shared, &plan->options.allocator, entry->packed);
        else
            prt_release(&plan->options.allocator, entry->packed);
    }
}
