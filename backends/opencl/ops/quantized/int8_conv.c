/* Integer convolutions as GEMMs, with a row for each output pixel. */
#include "backends/opencl/ops/conv/conv.h"
#include "backends/opencl/ops/quantized/int8_gemm.h"

static prt_cl_int8_matrices matrices_of(const prt_call *call)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(call, prt_conv_geometry);
    const size_t taps = prt_window_taps(&geometry->window), k = geometry->input_channels / geometry->groups;

    return (prt_cl_int8_matrices){.count = geometry->groups,
                                  .taps = taps,
                                  .k = k,
                                  .n = geometry->output_channels / geometry->groups,
                                  .tap_stride = 1,
                                  .k_stride = taps,
                                  .column_stride = taps * k,
                                  .has_own_channels = true};
}

static prt_status pack_conv(prt_step *step, void **packed)
{
    const prt_cl_int8_matrices matrices = matrices_of(&step->call);

    return prt_cl_pack_int8(step, &matrices, packed);
}

/* Whether each output pixel reads just the input pixel in its place, and those are evenly spaced. */
static bool is_pointwise(const prt_window *window, const prt_tensor *input)
{
    uint8_t order[PRT_MAX_RANK];

    for (size_t index = 0; index < window->rank; index++) {
        const prt_window_axis *axis = &window->axes[index];

        if (axis->kernel != 1 || axis->stride != 1 || axis->output != axis->input)
            return false;
    }
    prt_order_channels_last(input->shape.rank, order);
    return prt_tensor_has_order(input, order);
}

/* Writes a record for each of `count` row-major positions among the output pixels, or among the taps. Offsets wrap, as
 * those far out in the padding are never used. */
static void list_records(const prt_window *window, const int64_t *strides, bool lists_taps, size_t count,
                         int32_t *records)
{
    for (size_t position = 0; position < count; position++, records += 1 + window->rank) {
        size_t rest = position;
        uint64_t offset = 0;

        for (size_t index = window->rank; index-- > 0;) {
            const prt_window_axis *axis = &window->axes[index];
            const size_t length = (size_t)(lists_taps ? axis->kernel : axis->output);
            const int64_t step = (int64_t)(rest % length);
            const int64_t place = lists_taps ? step * axis->dilation : step * axis->stride - axis->pad_begin;

            records[1 + index] = (int32_t)place;
            offset += (uint64_t)place * (uint64_t)strides[2 + index];
            rest /= length;
        }
        records[0] = (int32_t)(offset + rest * (uint64_t)strides[0]);
    }
}

static prt_status describe_conv(prt_step *step)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(&step->call, prt_conv_geometry);
    const prt_window *window = &geometry->window;
    const prt_cl_strides input = prt_cl_image_strides(step->call.inputs[0], false);
    prt_cl_int8_gemm gemm = {.b = matrices_of(&step->call),
                             .groups = geometry->groups,
                             .m = geometry->batch * prt_window_output_size(window),
                             .window_axes = is_pointwise(window, step->call.inputs[0]) ? 0 : window->rank,
                             .a_steps = input.steps};
    const size_t record_size = gemm.window_axes == 0 ? 0 : 1 + gemm.window_axes;

    gemm.indirection_length = 2 * gemm.groups + (gemm.b.taps + gemm.m) * record_size;
    if (gemm.indirection_length > PRT_CL_MAX_ELEMENTS)
        return prt_fail(step->call.error, PRT_UNSUPPORTED, "the output has too many pixels for the device kernel");
    gemm.indirection = prt_bind_memory(&step->call, gemm.indirection_length, sizeof *gemm.indirection);
    if (!gemm.indirection)
        return prt_out_of_memory(step->call.error);
    gemm.args = (prt_cl_int8_gemm_args){.row_stride = (int)geometry->input_channels,
                                        .k_stride = (int)input.strides[1],
                                        .output_stride = (int)geometry->output_channels,
                                        .output_step = (int)gemm.b.n,
                                        .tap_records = (int)(2 * gemm.groups),
                                        .row_records = (int)(2 * gemm.groups + gemm.b.taps * record_size)};
    for (size_t group = 0; group < gemm.groups; group++) {
        gemm.indirection[2 * group] = (int32_t)(group * gemm.b.k) * gemm.args.k_stride;
        gemm.indirection[2 * group + 1] = (int32_t)group;
    }
    for (size_t axis = 0; axis < gemm.window_axes; axis++)
        gemm.args.sides[axis] = (unsigned)window->axes[axis].input;
    if (gemm.window_axes > 0) {
        list_records(window, input.strides, true, gemm.b.taps, gemm.indirection + gemm.args.tap_records);
        list_records(window, input.strides, false, gemm.m, gemm.indirection + gemm.args.row_records);
    }
    return prt_cl_add_int8_gemm(step, &gemm);
}

const char *prt_cl_claim_integer_conv(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {
        .base = PRT_CL_BASE("int8_conv", .run = prt_cl_run, .pack = pack_conv, .unpack = prt_cl_unpack),
        .describe = describe_conv};
    const prt_conv_geometry *geometry = PRT_GEOMETRY(&step->call, prt_conv_geometry);
    const char *refusal = prt_cl_check_window(&geometry->window, PRT_MAX_SPATIAL_RANK);

    if (refusal)
        return refusal;
    claim->outputs[0].layout = PRT_LAYOUT_CHANNELS_LAST;
    if (prt_cl_int8_gathers_channels(geometry->input_channels))
        claim->inputs[0].layout = PRT_LAYOUT_ANY;
    else
        prt_cl_request_channel_runs(&claim->inputs[0], step->call.inputs[0]);
    if (geometry->groups == geometry->input_channels && geometry->groups == geometry->output_channels &&
        geometry->window.rank <= PRT_CL_MAX_WINDOW_AXES)
        return prt_cl_claim_int8_depthwise(step, claim);
    prt_cl_request_matrices(step, claim, prt_qgemm_position(&step->call, PRT_QGEMM_B), PRT_LAYOUT_CONTIGUOUS);
    return prt_cl_accept_qgemm(step, claim, &kernel);
}

PRT_CLAIM(INTEGER_CONV, prt_cl_claim_integer_conv);
