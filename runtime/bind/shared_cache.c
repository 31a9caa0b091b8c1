/* What a plan's contexts make once and share: folded constants, and constants in other layouts. See packing.c too. */
#include "runtime/bind/shared_cache.h"

#include <string.h>

/* One value's copy. A constant has other values in bodies and behind an Identity, and those borrow the first copy. */
typedef struct prt_constant_copy {
    struct prt_constant_copy *next, *next_in_bucket;
    prt_tensor tensor;
    const void *source; /* the constant's elements, or its lazy ones */
} prt_constant_copy;

/* Smaller constants are not worth a system call. */
enum { MIN_RELEASED_BYTES = 32 * 1024 };

bool prt_is_mapped(const prt_plan *plan, const void *address)
{
    for (const prt_mapping *file = plan->model->mappings; file; file = file->next)
        if ((uintptr_t)address - (uintptr_t)file->bytes < file->size)
            return true;
    return false;
}

void prt_release_file_pages(const prt_plan *plan, const prt_tensor *constant)
{
    if (constant->in_file && prt_tensor_bytes(constant) >= MIN_RELEASED_BYTES && prt_is_mapped(plan, constant->data))
        prt_os_release_pages(constant->data, prt_tensor_bytes(constant));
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
    prt_tensor source = *constant;

    if (constant->lazy)
        PRT_TRY(prt_tensor_clone(constant, staging, &source, error));
    copy->data = prt_region_buffer(copy->on_device ? staging : &plan->region, bytes);
    if (!copy->data)
        return prt_out_of_memory(error);
    PRT_TRY(prt_tensor_convert(&source, copy, staging, error));
    prt_release_file_pages(plan, constant);
    if (!copy->on_device)
        return PRT_OK;

    char *contents = copy->data;
    copy->data = NULL;
    memset(contents + bytes - PRT_SLACK, 0, PRT_SLACK);
    return plan->device->backend->memory->allocate(plan->device->shared, bytes, contents, &copy->buffer, error);
}

static bool borrow_copy(const prt_constant_copy *other, prt_constant_copy *entry)
{
    for (size_t seen = 0; other && seen < PRT_MAX_BUCKET_SEARCH; other = other->next_in_bucket, seen++) {
        if (other->source == entry->source && other->tensor.type == entry->tensor.type &&
            prt_shape_equal(&other->tensor.shape, &entry->tensor.shape) &&
            prt_tensor_same_layout(&other->tensor, &entry->tensor)) {
            entry->tensor = other->tensor;
            return true;
        }
    }
    return false;
}

static prt_status add_copy(prt_plan *plan, prt_value_info *info, const prt_tensor *constant, const prt_tensor *layout,
                           prt_error *error)
{
    prt_constant_copy **bucket = &plan->copies[prt_constant_bucket(constant, PRT_WEIGHT_BUCKETS)];
    prt_constant_copy *entry = prt_region_allocate(&plan->region, 1, sizeof *entry);

    if (!entry)
        return prt_out_of_memory(error);
    *entry = (prt_constant_copy){.next = info->copies,
                                 .next_in_bucket = *bucket,
                                 .tensor = *layout,
                                 .source = constant->lazy ? (const void *)constant->lazy : constant->data};
    entry->tensor.constness = PRT_CONSTANT;
    if (!borrow_copy(*bucket, entry)) {
        prt_region staging = {.allocator = &plan->options.allocator};
        const prt_status status = fill_copy(plan, constant, &entry->tensor, &staging, error);

        prt_region_release(&staging);
        PRT_TRY(status);
        *bucket = entry;
    }
    info->copies = entry;
    return PRT_OK;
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

void prt_release_shared(prt_plan *plan)
{
    for (prt_shared_cache *cache = plan->caches; cache; cache = cache->next) {
        for (size_t i = 0; i < cache->node_count; i++)
            prt_release_packings(plan, &cache->nodes[i].packings);
        for (size_t i = 0; i < cache->value_count; i++)
            prt_release_packings(plan, &cache->values[i].packings);
    }
    for (size_t i = 0; i < PRT_WEIGHT_BUCKETS; i++)
        for (const prt_constant_copy *copy = plan->copies[i]; copy; copy = copy->next_in_bucket)
            if (copy->tensor.on_device)
                plan->device->backend->memory->release(plan->device->shared, copy->tensor.buffer);
}
