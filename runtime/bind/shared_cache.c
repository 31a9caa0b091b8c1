/* What a plan's contexts make once and share: folded constants, constants in other layouts, and packed weights. */
#include "runtime/bind/shared_cache.h"

#include <string.h>

/* The outcome of one kernel's `pack`: either `packed`, or a `status` with its `failure` message. */
typedef struct prt_packing {
    struct prt_packing *next;
    const prt_kernel *kernel;
    uint32_t packing_key;
    prt_precision precision;
    void *shared, *packed;
    prt_status status;
    const char *failure;
} prt_packing;

typedef struct prt_constant_copy {
    struct prt_constant_copy *next;
    prt_tensor tensor;
} prt_constant_copy;

/* Smaller constants are not worth a system call. */
enum { MIN_RELEASED_BYTES = 32 * 1024 };

void prt_release_file_pages(const prt_plan *plan, const prt_tensor *constant)
{
    if (!constant->in_file || prt_tensor_bytes(constant) < MIN_RELEASED_BYTES)
        return;
    for (const prt_mapping *file = plan->model->mappings; file; file = file->next) {
        const uintptr_t offset = (uintptr_t)constant->data - (uintptr_t)file->bytes;

        if (offset < file->size)
            prt_os_release_pages(constant->data, prt_tensor_bytes(constant));
    }
}

static prt_status fold_once(prt_plan *plan, prt_shared_cache *cache, const prt_call *call)
{
    const prt_node *node = call->node;

    if (cache->values[node->outputs[0]].folded)
        return PRT_OK;

    prt_tensor *outputs = prt_region_allocate(&plan->region, node->output_count, sizeof *outputs);
    if (!outputs)
        return prt_out_of_memory(call->error);
    PRT_TRY(prt_plan_fold(plan, node, call->inputs, outputs, call->error));

    /* Output 0 comes last, because it tells that all are there. */
    for (size_t i = node->output_count; i-- > 0;)
        if (node->outputs[i] != PRT_NO_VALUE)
            cache->values[node->outputs[i]].folded = &outputs[i];
    return PRT_OK;
}

prt_status prt_share_folded(prt_plan *plan, prt_shared_cache *cache, const prt_call *call)
{
    prt_mutex_lock(&plan->lock);
    const prt_status status = fold_once(plan, cache, call);
    prt_mutex_unlock(&plan->lock);
    return status;
}

static const prt_tensor *find_copy(prt_value_info *info, const prt_tensor *layout)
{
    for (const prt_constant_copy *entry = info->copies; entry; entry = entry->next)
        if (prt_tensor_same_layout(&entry->tensor, layout))
            return &entry->tensor;
    return NULL;
}

static prt_status fill_copy(prt_plan *plan, const prt_tensor *constant, prt_tensor *copy, prt_region *staging,
                            prt_error *error)
{
    const size_t bytes = prt_tensor_bytes(copy) + (copy->on_device ? PRT_SLACK : 0);

    copy->data = prt_region_buffer(copy->on_device ? staging : &plan->region, bytes);
    if (!copy->data)
        return prt_out_of_memory(error);
    PRT_TRY(prt_tensor_convert(constant, copy, staging, error));
    prt_release_file_pages(plan, constant);
    if (!copy->on_device)
        return PRT_OK;

    char *contents = copy->data;
    copy->data = NULL;
    memset(contents + bytes - PRT_SLACK, 0, PRT_SLACK);
    return plan->device->backend->memory->allocate(plan->device->shared, bytes, contents, &copy->buffer, error);
}

static prt_status add_copy(prt_plan *plan, prt_value_info *info, const prt_tensor *constant, const prt_tensor *layout,
                           prt_error *error)
{
    prt_constant_copy *entry = prt_region_allocate(&plan->region, 1, sizeof *entry);
    prt_region staging = {.allocator = &plan->options.allocator};

    if (!entry)
        return prt_out_of_memory(error);
    *entry = (prt_constant_copy){.next = info->copies, .tensor = *layout};
    entry->tensor.constness = PRT_CONSTANT;

    const prt_status status = fill_copy(plan, constant, &entry->tensor, &staging, error);
    prt_region_release(&staging);
    if (status == PRT_OK)
        info->copies = entry;
    return status;
}

prt_status prt_share_constant_copy(prt_plan *plan, prt_value_info *info, const prt_tensor *constant,
                                   const prt_tensor *layout, const prt_tensor **copy, prt_error *error)
{
    PRT_ASSERT(constant->constness == PRT_CONSTANT);
    *copy = find_copy(info, layout);
    if (*copy)
        return PRT_OK;
    prt_mutex_lock(&plan->lock);
    const prt_status status = find_copy(info, layout) ? PRT_OK : add_copy(plan, info, constant, layout, error);
    prt_mutex_unlock(&plan->lock);
    *copy = find_copy(info, layout);
    return status;
}

static const prt_packing *find_packing(prt_packings *packings, const prt_step *step)
{
    const prt_packing *entry = *packings;

    while (entry && (entry->kernel != step->kernel || entry->packing_key != step->packing_key ||
                     entry->precision != step->precision))
        entry = entry->next;
    return entry;
}

static void add_packing(prt_plan *plan, prt_packings *packings, prt_step *step)
{
    prt_packing *entry = prt_region_allocate(&plan->region, 1, sizeof *entry);
    const char *message = step->call.error->message;

    if (!entry)
        return;
    *entry = (prt_packing){.next = *packings,
                           .kernel = step->kernel,
                           .packing_key = step->packing_key,
                           .precision = step->precision,
                           .shared = step->shared};
    entry->status = step->kernel->pack(step, &entry->packed);
    if (entry->status != PRT_OK && entry->status != PRT_OUT_OF_MEMORY)
        entry->failure = prt_region_text(&plan->region, message, strlen(message));
    if (entry->status == PRT_OK || entry->failure)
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

static void release_packings(const prt_plan *plan, const prt_packing *entry)
{
    for (; entry; entry = entry->next) {
        if (entry->failure || !entry->packed)
            continue;
        if (entry->kernel->unpack)
            entry->kernel->unpack(entry->shared, &plan->options.allocator, entry->packed);
        else
            prt_release(&plan->options.allocator, entry->packed);
    }
}

void prt_release_shared(prt_plan *plan)
{
    for (prt_shared_cache *cache = plan->caches; cache; cache = cache->next) {
        for (size_t i = 0; i < cache->node_count; i++)
            release_packings(plan, cache->nodes[i].packings);
        for (size_t i = 0; i < cache->value_count; i++) {
            release_packings(plan, cache->values[i].packings);
            for (const prt_constant_copy *copy = cache->values[i].copies; copy; copy = copy->next)
                if (copy->tensor.on_device)
                    plan->device->backend->memory->release(plan->device->shared, copy->tensor.buffer);
        }
    }
}
