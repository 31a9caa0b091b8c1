/* The step that writes a scatter's rows straight into a state, on the host or the device. It saves the rows that they
 * replace, so that a run which then fails can be undone. */
#include <inttypes.h>

#include "runtime/bind/state/in_place.h"

enum { CACHE, NEW_ROWS, STARTS };

/* Moves one item's rows between the state and a dense tensor of new or saved rows. Those that pass the end of the cache
 * continue at its start. */
static prt_status move_rows(prt_instance *instance, const prt_state *state, size_t item, prt_rows dense, bool writes,
                            prt_error *error)
{
    const prt_tensor *cache = &state->whole.tensor;
    const prt_shape *shape = &cache->shape;
    const size_t row_bytes = prt_shape_product(shape, state->axis + 1, shape->rank) * prt_type_size(cache->stored);
    const size_t length = (size_t)shape->dims[state->axis], planes = prt_shape_product(shape, 1, state->axis);
    size_t start = state->overwritten.starts[item], left = state->overwritten.row_count;

    dense.pitch = left * row_bytes;
    dense.offset += item * planes * dense.pitch;
    for (; left > 0; start = 0) {
        const size_t count = PRT_MIN(left, length - start);
        prt_rows cached = prt_rows_of(cache, length * row_bytes);

        cached.offset += item * planes * cached.pitch + start * row_bytes;

        const prt_row_copy rows = {.source = writes ? dense : cached,
                                   .target = writes ? cached : dense,
                                   .count = planes,
                                   .bytes = count * row_bytes};
        PRT_TRY(prt_state_copy_rows(instance, state, &rows, error));
        dense.offset += rows.bytes;
        left -= count;
    }
    return PRT_OK;
}

void prt_state_undo_scatter(prt_instance *instance, prt_state *state)
{
    /* A device that fails here has lost the state in any case. */
    for (prt_overwritten_rows *rows = &state->overwritten; rows->item_count > 0; rows->item_count--)
        if (move_rows(instance, state, rows->item_count - 1, (prt_rows){.memory = state->journal.memory}, true, NULL) !=
            PRT_OK)
            state->is_blank = true;
}

static prt_status find_start(const prt_call *call, const prt_state *state, size_t item, size_t *place)
{
    const prt_tensor *starts = prt_input(call, STARTS);
    const int64_t length = state->whole.tensor.shape.dims[state->axis];
    const int64_t start = starts ? prt_get_integer(starts, item) : 0, rows = (int64_t)state->overwritten.row_count;

    if (!call->node->op->describe_update(call->node, 0).wraps && (start < 0 || start > length - rows))
        return prt_fail(call->error, PRT_INVALID_INPUT,
                        "%" PRId64 " rows at write index %" PRId64 " do not fit a cache of %" PRId64, rows, start,
                        length);
    *place = (size_t)((start % length + length) % length);
    return PRT_OK;
}

static prt_status run_scatter(prt_step *step)
{
    const prt_call *call = &step->call;
    const prt_tensor *rows = call->inputs[NEW_ROWS];
    const size_t items = (size_t)rows->shape.dims[0];
    prt_instance *instance = prt_frame_of(call)->instance;
    prt_state *state = ((const prt_value_version *)call->outputs[0])->allocation->state;
    prt_overwritten_rows *saved = &state->overwritten;

    PRT_ASSERT(saved->item_count == 0);
    if (!prt_reserve(step->allocator, &saved->starts, &saved->start_capacity, items, sizeof *saved->starts))
        return prt_out_of_memory(call->error);
    PRT_TRY(prt_page_reserve(instance->plan, state->whole.tensor.on_device, &state->journal,
                             PRT_MAX(prt_tensor_bytes(rows), 1), call->error));
    saved->row_count = (size_t)rows->shape.dims[state->axis];
    for (size_t item = 0; item < items; item++) {
        PRT_TRY(find_start(call, state, item, &saved->starts[item]));
        PRT_TRY(move_rows(instance, state, item, (prt_rows){.memory = state->journal.memory}, false, call->error));
        saved->item_count++;
        PRT_TRY(move_rows(instance, state, item, prt_rows_of(rows, 0), true, call->error));
    }
    return PRT_OK;
}

prt_status prt_bind_scatter_in_place(prt_binder *binder, prt_bound_step *bound, bool *is_placed)
{
    static const prt_kernel kernel = {.name = "scatter_rows", .run = run_scatter};
    prt_call *call = &bound->step.call;
    prt_state *state = prt_state_to_update(binder, call, 0);

    *is_placed = state && call->node->op->describe_update(call->node, 0).kind == PRT_UPDATE_SCATTERS;
    if (!*is_placed)
        return PRT_OK;

    const prt_tensor *cache = &state->whole.tensor;
    PRT_TRY(prt_convert(binder, call->node->inputs[NEW_ROWS], &(prt_layout_request){.stored = cache->stored},
                        cache->on_device, &call->inputs[NEW_ROWS]));
    if (prt_input(call, STARTS))
        PRT_TRY(prt_convert_contiguous(binder, call->node->inputs[STARTS], &call->inputs[STARTS]));
    prt_assign_backend(binder, &bound->step, prt_copying_backend(binder, cache->on_device));
    bound->step.kernel = &kernel;
    prt_put_in_state(bound, 0, state);
    prt_add_step(binder, bound);
    prt_add_outputs(binder, call);
    return PRT_OK;
}
