/* Resize: one remap for nearest, and otherwise one pass for each axis that changes. */
#include "kernels/ops/image/resize.h"

#include <string.h>

#include "backends/opencl/launch/claim.h"
#include "backends/opencl/launch/remap.h"

/* Writes output 0 from `source`. If that is resized already, it only puts in the extrapolation value. */
static prt_status add_nearest(prt_step *step, prt_cl_slot source, bool is_resized)
{
    const prt_resize_geometry *geometry = PRT_GEOMETRY(&step->call, prt_resize_geometry);
    const prt_tensor *output = step->call.outputs[0], *layout = is_resized ? output : step->call.inputs[0];
    prt_cl_remap remap = {.output = prt_cl_output(step, 0),
                          .input = source,
                          .rank = output->shape.rank,
                          .fill = geometry->fill,
                          .fill_type = output->type};
    uint8_t order[PRT_MAX_RANK];

    prt_order_of(output, order);
    for (size_t place = 0; place < remap.rank; place++) {
        const size_t axis = order[place];
        const prt_resize_axis *tables = &geometry->axes[axis];

        remap.axes[place] =
            (prt_cl_source_axis){.length = output->shape.dims[axis],
                                 .stride = layout->strides[axis],
                                 .positions = is_resized || tables->is_identity ? NULL : tables->indices,
                                 .outside = tables->outside};
    }
    return prt_cl_add_remap(step, &remap);
}

static prt_status describe_nearest(prt_step *step)
{
    return add_nearest(step, prt_cl_input(step, 0), false);
}

static prt_status upload_taps(prt_step *step, const prt_resize_axis *tables, size_t length, prt_cl_slot *table)
{
    const size_t count = length * tables->taps;
    int32_t *entries = prt_bind_memory(&step->call, count, 2 * sizeof *entries);

    if (entries == NULL)
        return prt_out_of_memory(step->call.error);
    for (size_t i = 0; i < count; i++) {
        const float weight = tables->weights != NULL ? tables->weights[i] : 1;

        entries[2 * i] = tables->indices[i];
        memcpy(&entries[2 * i + 1], &weight, sizeof weight);
    }
    return prt_cl_upload_table(step, entries, 2 * count, table);
}

/* A tensor on its way from the input's lengths to the output's. Its axes are in their order in memory. */
typedef struct partial_result {
    uint8_t order[PRT_MAX_RANK];
    prt_shape shape;
    prt_cl_slot slot;
} partial_result;

/* Resizes the axis at `place` into `target`, or into new floats in the workspace if that is NULL. */
static prt_status add_pass(prt_step *step, partial_result *tensor, size_t place, const prt_cl_slot *target)
{
    const size_t axis = tensor->order[place], length = (size_t)step->call.outputs[0]->shape.dims[axis];
    const prt_resize_axis *tables = &PRT_GEOMETRY(&step->call, prt_resize_geometry)->axes[axis];
    const size_t outer = prt_shape_product(&tensor->shape, 0, place);
    const size_t inner = prt_shape_product(&tensor->shape, place + 1, tensor->shape.rank);
    prt_cl_interpolate_args args = {.input_length = (int)tensor->shape.dims[place], .taps = (int)tables->taps};
    const prt_cl_slot result = target != NULL ? *target : prt_cl_workspace(step, PRT_FLOAT32, outer * length * inner);
    prt_cl_builder builder;
    prt_cl_slot table;

    PRT_TRY(upload_taps(step, tables, length, &table));
    prt_cl_begin(&builder, step, &prt_cl_file_interpolate);
    builder.width = prt_cl_suits_vectors(step, inner) ? builder.width : 1;
    builder.launch.item_cost = tables->taps * builder.width;
    prt_cl_define(&builder, "TAPS", tables->taps == 2 ? 2 : 0);
    prt_cl_define(&builder, "ROUNDS", !prt_type_is_float(result.stored));
    prt_cl_vector_tensor(&builder, "output", result, (int64_t)inner);
    prt_cl_vector_tensor(&builder, "input", tensor->slot, (int64_t)inner);
    prt_cl_tensor(&builder, "table", table);
    tensor->slot = result;
    tensor->shape.dims[place] = (int64_t)length;

    const size_t patches = prt_cl_cut(step, builder.width, inner, length, &args.patches);

    return prt_cl_add_launch(&builder, PRT_CL_EACH_PATCH, patches * outer, &args, sizeof args);
}

static prt_status describe_interpolation(prt_step *step)
{
    const prt_resize_geometry *geometry = PRT_GEOMETRY(&step->call, prt_resize_geometry);
    const prt_tensor *input = step->call.inputs[0], *output = step->call.outputs[0];
    const size_t rank = output->shape.rank, count = prt_tensor_count(output);
    partial_result tensor = {.shape.rank = rank, .slot = prt_cl_input(step, 0)};
    size_t last = rank - 1;

    if (count == 0)
        return PRT_OK;
    if (step->packing_key == PRT_LAYOUT_CONTIGUOUS)
        prt_order_contiguous(rank, tensor.order);
    else
        prt_order_channels_last(rank, tensor.order);
    for (size_t place = 0; place < rank; place++)
        tensor.shape.dims[place] = input->shape.dims[tensor.order[place]];

    /* The last pass is along the outermost axis that changes. If none does, one pass still copies the input. */
    for (size_t place = rank; place-- > 0;)
        last = geometry->axes[tensor.order[place]].is_identity ? last : place;

    /* The innermost axes go first: their passes have the shortest vectors, and the tensor usually grows. */
    for (size_t place = rank - 1; place > last; place--)
        if (!geometry->axes[tensor.order[place]].is_identity)
            PRT_TRY(add_pass(step, &tensor, place, NULL));

    const prt_cl_slot result =
        geometry->extrapolates ? prt_cl_workspace(step, output->stored, count) : prt_cl_output(step, 0);

    PRT_TRY(add_pass(step, &tensor, last, &result));
    return geometry->extrapolates ? add_nearest(step, result, true) : PRT_OK;
}

const char *prt_cl_claim_resize(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel nearest = {.base = PRT_CL_BASE("resize_nearest", .run = prt_cl_run),
                                          .describe = describe_nearest};
    static const prt_cl_kernel interpolation = {.base = PRT_CL_BASE("resize", .run = prt_cl_run),
                                                .describe = describe_interpolation};
    const prt_type_set exact_in_float =
        PRT_CL_REAL_TYPES | PRT_TYPE(PRT_INT8) | PRT_TYPE(PRT_UINT8) | PRT_TYPE(PRT_INT16) | PRT_TYPE(PRT_UINT16);
    const prt_tensor *input = step->call.inputs[0];

    if (PRT_GEOMETRY(&step->call, prt_resize_geometry)->mode == PRT_RESIZE_NEAREST || input->shape.rank == 0) {
        claim->inputs[0].layout = PRT_LAYOUT_ANY;
        prt_cl_request_like(&claim->outputs[0], input);
        return prt_cl_accept_move(step, claim, &nearest);
    }
    claim->packing_key =
        input->shape.rank > 2 && prt_tensor_is_channels_last(input) ? PRT_LAYOUT_CHANNELS_LAST : PRT_LAYOUT_CONTIGUOUS;
    claim->inputs[0].layout = claim->outputs[0].layout = (prt_layout)claim->packing_key;
    return prt_cl_accept(step, claim, &interpolation, exact_in_float);
}

PRT_CLAIM(RESIZE, prt_cl_claim_resize);
