/* Packs the B matrices of a GEMM into panels. Float constants are packed by the same kernel as data, but only once. */
#include "backends/opencl/gemm/gemm.h"

#include "kernels/ops/conv/conv.h"
#include "kernels/ops/registry.h"

void prt_cl_request_matrices(const prt_step *step, prt_claim *claim, size_t input, prt_layout layout)
{
    claim->inputs[input].layout = step->call.inputs[input]->constness == PRT_CONSTANT ? PRT_LAYOUT_UNREAD : layout;
}

/* bfloat16 filters are packed as floats. */
static bool find_compact(const prt_step *step, prt_compact_weights *b)
{
    if (!PRT_BUILDS_COMPACT_WEIGHTS)
        return false;
    if (step->call.node->op->family == PRT_FAMILY_MATMUL)
        return prt_find_compact_b(&step->call, b);
    return prt_find_half_filters(step->call.inputs[PRT_CONV_WEIGHTS], b) && b->format == PRT_WEIGHTS_FLOAT16;
}

void prt_cl_request_compact(const prt_step *step, prt_claim *claim)
{
    prt_compact_weights b;

    _Static_assert((int)PRT_MATMUL_B == (int)PRT_CONV_WEIGHTS, "both take their weights as input 1");
    if (find_compact(step, &b) && b.dims[0] * b.dims[1] <= PRT_CL_MAX_ELEMENTS)
        claim->compact_inputs = PRT_INPUT(PRT_MATMUL_B);
}

static size_t panel_width(const prt_step *step, const prt_cl_b_matrices *matrices)
{
    return prt_cl_panel_width(prt_cl_profile_of(step), matrices->has_open_sizes ? PRT_CL_TYPICAL_N : matrices->n);
}

/* Returns the elements that the panels take. A matrix that the batch repeats is there once. */
static size_t lay_out_panels(const prt_step *step, const prt_cl_b_matrices *matrices, prt_cl_panels *panels)
{
    const size_t width = panel_width(step, matrices);
    size_t count = prt_round_up(matrices->n, width) * matrices->taps * (matrices->k + matrices->zero_rows);

    *panels = (prt_cl_panels){
        .batch = matrices->batch, .n = matrices->n, .width = width, .has_open_sizes = matrices->has_open_sizes};
    for (size_t axis = matrices->batch.rank; axis-- > 0;) {
        if (matrices->strides.batch[axis] == 0)
            continue;
        panels->batch_strides[axis] = (int64_t)count;
        count *= (size_t)matrices->batch.dims[axis];
    }
    return count;
}

static prt_status add_packing(prt_step *step, const void *data, prt_cl_slot target, prt_cl_slot source)
{
    const prt_cl_b_matrices *matrices = data;
    const size_t width = panel_width(step, matrices);
    prt_cl_pack_b_args args = {.n = matrices->n,
                               .k = matrices->k,
                               .panels = prt_divide_up(matrices->n, width),
                               .taps = matrices->taps,
                               .batch_lengths = {1, 1, 1, 1},
                               .column_stride = (int)matrices->strides.column,
                               .k_stride = (int)matrices->strides.row,
                               .tap_stride = (int)matrices->tap_stride};
    prt_cl_builder builder;

    prt_cl_begin(&builder, step, &prt_cl_file_pack_b);
    prt_cl_vector_tensor(&builder, "output", target, (int64_t)width);
    prt_cl_tensor(&builder, "input", source);

    size_t items = prt_cl_cut(step, builder.width, width, matrices->k + matrices->zero_rows, &args.patches) *
                   args.panels * args.taps;

    for (size_t axis = matrices->batch.rank, place = 0; axis-- > 0;) {
        if (matrices->strides.batch[axis] == 0 || matrices->batch.dims[axis] <= 1)
            continue;
        args.batch_lengths[place] = matrices->batch.dims[axis];
        args.batch_strides[place++] = (int)matrices->strides.batch[axis];
        items *= (size_t)matrices->batch.dims[axis];
    }
    return prt_cl_add_launch(&builder, PRT_CL_EACH_PATCH, items, &args, sizeof args);
}

static prt_type packed_type(const prt_step *step, size_t input)
{
    return prt_cl_stored_type(step, step->call.inputs[input]->type);
}

static prt_status run_apart(const prt_step *step, prt_cl_packer *describe, const void *data, prt_cl_slot target,
                            prt_cl_slot source)
{
    prt_cl_state state = {0};
    prt_step apart = prt_cl_step_apart(step, &state);
    prt_status status = describe(&apart, data, target, source);

    if (status == PRT_OK)
        status = prt_cl_run_and_wait(&apart);
    prt_cl_release(&apart);
    return status;
}

prt_status prt_cl_run_packer(prt_step *step, size_t input, size_t count, prt_cl_packer *describe, const void *data,
                             void **packed)
{
    const prt_tensor *constant = step->call.inputs[input];
    const prt_type stored = packed_type(step, input);
    void *source = NULL, *target = NULL;

    *packed = NULL;
    if (count == 0 || prt_tensor_count(constant) == 0)
        return PRT_OK;
    if (count > PRT_CL_MAX_ELEMENTS)
        return prt_fail(step->call.error, PRT_UNSUPPORTED, "the device kernels take at most 2^30 weights");
    PRT_TRY(
        prt_cl_memory.allocate(step->shared, prt_tensor_bytes(constant), constant->data, &source, step->call.error));

    prt_status status = prt_cl_memory.allocate(step->shared, count * prt_type_size(stored) + PRT_SLACK, NULL, &target,
                                               step->call.error);

    if (status == PRT_OK)
        status =
            run_apart(step, describe, data, (prt_cl_slot){.place = PRT_CL_BUFFER, .stored = stored, .buffer = target},
                      (prt_cl_slot){.place = PRT_CL_BUFFER, .stored = constant->stored, .buffer = source});
    prt_cl_memory.release(step->shared, source);
    if (status == PRT_OK)
        *packed = target;
    else
        prt_cl_memory.release(step->shared, target);
    return status;
}

static prt_compact_panels lay_out_compact(const prt_step *step, const prt_cl_b_matrices *matrices,
                                          prt_compact_weights *b)
{
    const size_t width = panel_width(step, matrices);

    PRT_ASSERT(matrices->zero_rows == 0);
    find_compact(step, b);
    return prt_lay_out_compact(b, width, width);
}

/* On the host, which has the packer that the CPU kernels use. */
static prt_status pack_compact(prt_step *step, const prt_cl_b_matrices *matrices, void **packed)
{
    prt_compact_weights b;
    const prt_compact_panels layout = lay_out_compact(step, matrices, &b);
    char *bytes = prt_allocate(step->allocator, layout.bytes + PRT_SLACK, 1);

    if (bytes == NULL)
        return prt_out_of_memory(step->call.error);
    prt_pack_compact(&b, &layout, matrices->taps, bytes);

    const prt_status status =
        prt_cl_memory.allocate(step->shared, layout.bytes + PRT_SLACK, bytes, packed, step->call.error);

    prt_release(step->allocator, bytes);
    return status;
}

prt_status prt_cl_pack_constant(prt_step *step, const prt_cl_b_matrices *matrices, void **packed)
{
    if (PRT_BUILDS_COMPACT_WEIGHTS && step->compact_inputs != 0)
        return pack_compact(step, matrices, packed);

    const bool is_constant = step->call.inputs[matrices->input]->constness == PRT_CONSTANT;
    prt_cl_panels panels;
    const size_t count = is_constant ? lay_out_panels(step, matrices, &panels) : 0;

    return prt_cl_run_packer(step, matrices->input, count, add_packing, matrices, packed);
}

void prt_cl_unpack(void *shared, const prt_allocator *allocator, void *packed)
{
    (void)allocator;
    prt_cl_memory.release(shared, packed);
}

prt_status prt_cl_add_panels(prt_step *step, const prt_cl_b_matrices *matrices, prt_cl_panels *panels)
{
    size_t count = lay_out_panels(step, matrices, panels);
    prt_type stored = matrices->stays_float ? PRT_FLOAT32 : packed_type(step, matrices->input);

    if (PRT_BUILDS_COMPACT_WEIGHTS && step->compact_inputs != 0) {
        prt_compact_weights b;

        /* The kernels find their own way through the other formats. */
        panels->compact = lay_out_compact(step, matrices, &b);
        stored = b.format == PRT_WEIGHTS_FLOAT16 ? PRT_FLOAT16 : PRT_FLOAT32;
        count = prt_divide_up(panels->compact.bytes, prt_type_size(stored));
    }
    if (step->packed != NULL || count == 0) {
        panels->slot = (prt_cl_slot){.place = count == 0 ? PRT_CL_NOWHERE : PRT_CL_BUFFER,
                                     .stored = stored,
                                     .buffer = (cl_mem)step->packed,
                                     .count = count};
        return PRT_OK;
    }
    panels->slot = prt_cl_workspace(step, stored, count);
    return add_packing(step, matrices, panels->slot, prt_cl_input(step, matrices->input));
}
