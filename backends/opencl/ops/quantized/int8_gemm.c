/* Integer convolutions, matrix multiplications and average pools, each as two launches. The first subtracts the
 * activations' zero point and pads them. The second is int8_gemm.cl, whose weights stay 8-bit on the device, as K rows
 * of N. */
#include "kernels/ops/quantized/integer_gemm.h"

#include <string.h>

#include "backends/opencl/ops/quantized/int8.h"
#include "kernels/ops/quantized/qlinear.h"

/* A tile's vectors may reach this far past the last channel's parameters. */
enum { SPARE_COLUMNS = 32 };

typedef struct int8_gemm {
    prt_cl_int8_gemm_args args;
    prt_cl_slot a, b, parameters, a_scale;
    size_t groups, m, n;
    bool is_depthwise;
    uint32_t *indirection; /* see int8_gemm.cl */
} int8_gemm;

static uint32_t bits_of(float value)
{
    uint32_t bits;

    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static bool is_data(const prt_tensor *tensor)
{
    return tensor && tensor->constness != PRT_CONSTANT;
}

/* Makes A in the workspace. `args` has the axes and the channels' stride. */
static prt_status add_subtract_zero_point(prt_step *step, prt_cl_subtract_zero_point_args *args, size_t channels,
                                          size_t zero_position, prt_cl_slot *result)
{
    const prt_tensor *zero_point = prt_input(&step->call, zero_position);
    size_t lines = 1;
    prt_cl_builder builder;

    for (int axis = 1; axis < args->rank; axis++)
        lines *= (size_t)args->axes[axis].output;
    *result = prt_cl_workspace(step, prt_cl_int8_activation_type(prt_cl_profile_of(step)),
                               lines * (size_t)args->axes[0].output * channels);
    args->zero_point = zero_point && !is_data(zero_point) ? (int)prt_get_integer(zero_point, 0) : 0;
    prt_cl_begin(&builder, step, &prt_cl_file_subtract_zero_point);
    builder.width = args->channel_stride == 1 ? builder.width : 1;
    prt_cl_define(&builder, "ZERO_POINT_IS_DATA", is_data(zero_point));
    prt_cl_tensor(&builder, "output", *result);
    prt_cl_tensor(&builder, "input", prt_cl_input(step, 0));
    prt_cl_tensor(&builder, "zero_point", prt_cl_input(step, is_data(zero_point) ? zero_position : SIZE_MAX));

    const size_t patches = prt_cl_cut(step, builder.width, channels, (size_t)args->axes[0].output, &args->patches);

    return prt_cl_add_launch(&builder, PRT_CL_EACH_PATCH, patches * lines, args, sizeof *args);
}

static size_t indirection_length(const int8_gemm *gemm)
{
    return gemm->m + (size_t)gemm->args.taps + 2 * gemm->groups;
}

static uint32_t *group_offsets(const int8_gemm *gemm, size_t group)
{
    return gemm->indirection + gemm->m + gemm->args.taps + 2 * group;
}

/* Makes A from input 0, whose `strides` are along [batch, channels, spatial axes], and lists the rows and the taps. */
static prt_status add_image(prt_step *step, const prt_padded_image *image, const int64_t *strides, size_t zero_position,
                            int8_gemm *gemm)
{
    const prt_window *window = image->window;
    prt_cl_subtract_zero_point_args args = {.rank = (int)window->rank + 1, .channel_stride = (int)strides[1]};
    prt_shape padded;
    size_t size;

    if (!prt_padded_image_size(image, &padded, &size) || prt_window_taps(window) > size)
        return prt_fail(step->call.error, PRT_UNSUPPORTED, "the padded input is too large for the device kernel");
    for (size_t axis = 0; axis < window->rank; axis++)
        args.axes[window->rank - 1 - axis] = (prt_cl_padded_axis){.output = (int)padded.dims[axis + 1],
                                                                  .input = (int)window->axes[axis].input,
                                                                  .pad_begin = (int)window->axes[axis].pad_begin,
                                                                  .stride = (int)strides[axis + 2]};
    args.axes[window->rank] =
        (prt_cl_padded_axis){.output = (int)image->batch, .input = (int)image->batch, .stride = (int)strides[0]};
    gemm->m = image->batch * prt_window_output_size(window);
    gemm->args.taps = (int)prt_window_taps(window);
    gemm->indirection = prt_bind_memory(&step->call, indirection_length(gemm), sizeof *gemm->indirection);
    if (!gemm->indirection)
        return prt_out_of_memory(step->call.error);
    prt_list_window_offsets(image, false, gemm->indirection, gemm->indirection + gemm->m);
    return add_subtract_zero_point(step, &args, image->pixel_size, zero_position, &gemm->a);
}

static prt_status add_int8_gemm(prt_step *step, int8_gemm *gemm)
{
    const prt_cl_profile *profile = prt_cl_profile_of(step);
    const prt_type type = step->call.outputs[0]->type;
    const prt_cl_tile tile = prt_cl_int8_tile(profile, gemm->m, gemm->is_depthwise);
    const bool scale_is_data = gemm->a_scale.place != PRT_CL_NOWHERE;
    prt_cl_builder builder;
    prt_cl_slot indirection;

    PRT_ASSERT(tile.vectors * profile->width <= SPARE_COLUMNS);
    PRT_TRY(prt_cl_upload_table(step, gemm->indirection, indirection_length(gemm), &indirection));
    prt_cl_begin(&builder, step, &prt_cl_file_int8_gemm);
    prt_cl_define(&builder, "TILE_ROWS", tile.rows);
    prt_cl_define(&builder, "TILE_VECTORS", tile.vectors);
    prt_cl_define(&builder, "DEPTHWISE", gemm->is_depthwise);
    prt_cl_define(&builder, "HAS_WEIGHTS", gemm->b.place != PRT_CL_NOWHERE);
    prt_cl_define(&builder, "SCALE_IS_DATA", scale_is_data);
    prt_cl_define(&builder, "CHECKS_SCALE", scale_is_data && step->call.node->op->domain != PRT_DOMAIN_internal);
    prt_cl_define(&builder, "STORES_INT32", type == PRT_INT32);
    prt_cl_define(&builder, "QUANTIZES", prt_type_in(type, PRT_BYTE_TYPES));
    prt_cl_tensor(&builder, "output", prt_cl_output(step, 0));
    prt_cl_tensor(&builder, "a", gemm->a);
    prt_cl_tensor(&builder, "b", gemm->b);
    prt_cl_tensor(&builder, "indirection", indirection);
    prt_cl_tensor(&builder, "parameters", gemm->parameters);
    prt_cl_tensor(&builder, "scale", gemm->a_scale);
    prt_cl_fault(&builder, PRT_CL_BAD_SCALE);

    const size_t patches =
        prt_cl_cut_into(gemm->n, gemm->m, tile.vectors * profile->width, tile.rows, &gemm->args.patches);

    return prt_cl_add_launch(&builder, PRT_CL_EACH_PATCH, patches * gemm->groups, &gemm->args, sizeof gemm->args);
}

/* ---- Convolutions and matrix multiplications ---- */

static prt_status add_with_weights(prt_step *step, size_t channels, int8_gemm *gemm)
{
    const prt_call *call = &step->call;
    const prt_tensor *scale = prt_qgemm_input(call, PRT_QGEMM_A_SCALE);
    const float known_scale = scale && !is_data(scale) ? (float)prt_get_double(scale, 0) : 1;
    const size_t length = channels + SPARE_COLUMNS;
    uint32_t *parameters = prt_bind_memory(&step->call, length, PRT_CL_CHANNEL_PARAMETERS * sizeof *parameters);

    if (!parameters)
        return prt_out_of_memory(call->error);
    for (size_t channel = 0; channel < channels; channel++) {
        const prt_channel_requantization given = prt_qgemm_requantization(call, known_scale, channel);

        parameters[PRT_CL_B_ZERO_POINTS * length + channel] = (uint32_t)given.b_zero_point;
        parameters[PRT_CL_BIASES * length + channel] = (uint32_t)given.bias;
        parameters[PRT_CL_MULTIPLIERS * length + channel] = bits_of(given.multiplier);
        parameters[PRT_CL_ADDENDS * length + channel] = bits_of(given.addend);
    }
    PRT_TRY(prt_cl_upload_table(step, parameters, PRT_CL_CHANNEL_PARAMETERS * length, &gemm->parameters));
    gemm->b = prt_cl_input(step, prt_qgemm_position(call, PRT_QGEMM_B));
    gemm->a_scale = prt_cl_input(step, is_data(scale) ? prt_qgemm_position(call, PRT_QGEMM_A_SCALE) : SIZE_MAX);
    gemm->args.parameter_stride = (int)length;
    gemm->args.b_stride = gemm->args.output_stride = (int)channels;
    gemm->args.result = prt_cl_quantization_of(prt_qgemm_quantization(call));
    return add_int8_gemm(step, gemm);
}

static prt_status describe_conv(prt_step *step)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(&step->call, prt_conv_geometry);
    const prt_padded_image image = {&geometry->window, geometry->batch, geometry->input_channels};
    const bool is_depthwise =
        geometry->groups == geometry->input_channels && geometry->groups == geometry->output_channels;
    int8_gemm gemm = {.groups = is_depthwise ? 1 : geometry->groups, .is_depthwise = is_depthwise};

    gemm.n = geometry->output_channels / gemm.groups;
    gemm.args.k = (int)(geometry->input_channels / geometry->groups);
    gemm.args.output_step = gemm.args.channel_step = (int)gemm.n;
    PRT_TRY(add_image(step, &image, step->call.inputs[0]->strides,
                      prt_qgemm_position(&step->call, PRT_QGEMM_A_ZERO_POINT), &gemm));
    for (size_t group = 0; group < gemm.groups; group++) {
        group_offsets(&gemm, group)[0] = group * (size_t)gemm.args.k;
        group_offsets(&gemm, group)[1] = group * gemm.n;
    }
    return add_with_weights(step, geometry->output_channels, &gemm);
}

/* A is dense, so it is taken as one line of rows. With one matrix of weights, they all belong to one GEMM. */
static prt_status describe_matmul(prt_step *step)
{
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(&step->call, prt_matmul_geometry);
    const prt_tensor *a = step->call.inputs[0], *b = prt_qgemm_input(&step->call, PRT_QGEMM_B);
    const prt_matrix_strides a_strides = prt_matmul_strides(geometry, PRT_MATMUL_A, a);
    const prt_matrix_strides b_strides = prt_matmul_strides(geometry, PRT_MATMUL_B, b);
    const int all_rows = (int)(prt_tensor_count(a) / geometry->k), k = (int)geometry->k;
    prt_cl_subtract_zero_point_args subtraction = {
        .rank = 1, .channel_stride = 1, .axes = {{.output = all_rows, .input = all_rows, .stride = k}}};
    int8_gemm gemm = {.args = {.taps = 1, .k = k, .output_step = (int)(geometry->m * geometry->n)},
                      .groups = prt_tensor_count(b) == geometry->k * geometry->n ? 1 : geometry->batch_count,
                      .n = geometry->n};

    gemm.m = geometry->batch_count / gemm.groups * geometry->m;
    gemm.indirection = prt_bind_memory(&step->call, indirection_length(&gemm), sizeof *gemm.indirection);
    if (!gemm.indirection)
        return prt_out_of_memory(step->call.error);
    for (size_t row = 0; row < gemm.m; row++)
        gemm.indirection[row] = row * geometry->k;
    for (size_t group = 0; group < gemm.groups; group++) {
        group_offsets(&gemm, group)[0] = (uint32_t)prt_matrix_offset(&geometry->batch, &a_strides, group);
        group_offsets(&gemm, group)[1] = (uint32_t)prt_matrix_offset(&geometry->batch, &b_strides, group);
    }
    PRT_TRY(add_subtract_zero_point(step, &subtraction, geometry->k,
                                    prt_qgemm_position(&step->call, PRT_QGEMM_A_ZERO_POINT), &gemm.a));
    return add_with_weights(step, geometry->n, &gemm);
}

static const char *accept_int8_gemm(const prt_step *step, prt_claim *claim, const prt_cl_kernel *kernel)
{
    const prt_call *call = &step->call;
    const char *refusal = prt_qgemm_refusal(call);

    for (prt_qgemm_operand operand = PRT_QGEMM_A_SCALE; operand < PRT_QGEMM_OPERAND_COUNT; operand++) {
        const prt_tensor *input = prt_qgemm_input(call, operand);

        if (input && operand != PRT_QGEMM_B)
            claim->inputs[prt_qgemm_position(call, operand)] = (prt_layout_request){
                .layout = is_data(input) ? PRT_LAYOUT_CONTIGUOUS : PRT_LAYOUT_UNREAD, .stored = input->type};
    }
    return refusal ? refusal : prt_cl_accept(step, claim, kernel, PRT_CL_NUMBER_TYPES);
}

const char *prt_cl_claim_integer_conv(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("int8_conv", .run = prt_cl_run),
                                         .describe = describe_conv};
    const size_t axes = PRT_GEOMETRY(&step->call, prt_conv_geometry)->window.rank;
    prt_layout_request *weights = &claim->inputs[prt_qgemm_position(&step->call, PRT_QGEMM_B)];

    /* B is [taps, input channel, output channel]. */
    *weights = (prt_layout_request){.layout = PRT_LAYOUT_ORDER};
    for (size_t place = 0; place < axes; place++)
        weights->order[place] = (uint8_t)(place + 2);
    weights->order[axes] = 1;
    weights->order[axes + 1] = 0;
    claim->inputs[0].layout = PRT_LAYOUT_ANY;
    claim->outputs[0].layout = PRT_LAYOUT_CHANNELS_LAST;
    return accept_int8_gemm(step, claim, &kernel);
}

PRT_CLAIM(INTEGER_CONV, prt_cl_claim_integer_conv);

const char *prt_cl_claim_integer_matmul(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("int8_matmul", .run = prt_cl_run),
                                         .describe = describe_matmul};
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(&step->call, prt_matmul_geometry);
    const prt_layout_request transposed = {.layout = PRT_LAYOUT_ORDER, .order = {1, 0}};

    if (geometry->transpose_a)
        claim->inputs[0] = transposed;
    if (geometry->transpose_b)
        claim->inputs[prt_qgemm_position(&step->call, PRT_QGEMM_B)] = transposed;
    return accept_int8_gemm(step, claim, &kernel);
}

PRT_CLAIM(INTEGER_MATMUL, prt_cl_claim_integer_matmul);

/* ---- Average pools ---- */

static prt_status describe_pool(prt_step *step)
{
    const prt_call *call = &step->call;
    const prt_integer_params *params = PRT_PARAMS(call, prt_integer_params);
    const prt_pool_geometry *geometry = PRT_GEOMETRY(call, prt_pool_geometry);
    const prt_padded_image image = {&geometry->window, geometry->batch, geometry->channels};
    const prt_quantization source = prt_operand_quantization(call, 0), result = prt_result_quantization(call);
    int8_gemm gemm = {
        .args = {.k = 1, .output_stride = (int)geometry->channels, .result = prt_cl_quantization_of(result)},
        .b.stored = PRT_INT8,
        .a_scale.stored = PRT_FLOAT32,
        .groups = 1,
        .n = geometry->channels,
        .is_depthwise = true};
    int64_t strides[PRT_MAX_RANK] = {0};
    uint8_t order[PRT_MAX_RANK];

    /* The strides are along [batch, channels, spatial axes], whichever order the operator has its axes in. */
    if (params->channels_last)
        prt_order_channels_last(geometry->window.rank + 2, order);
    else
        prt_order_contiguous(geometry->window.rank + 2, order);
    for (size_t axis = 0; axis < geometry->window.rank + 2; axis++)
        strides[order[axis]] = call->inputs[0]->strides[axis];
    PRT_TRY(add_image(step, &image, strides, prt_operand_position(call, 0) + 2, &gemm));

    float *multipliers = prt_bind_memory(&step->call, gemm.m, sizeof *multipliers);

    if (!multipliers)
        return prt_out_of_memory(call->error);
    for (size_t row = 0; row < gemm.m; row++)
        multipliers[row] =
            source.scale / (result.scale * (float)prt_pool_divisor(&params->pool, &geometry->window, row));
    PRT_TRY(prt_cl_upload_table(step, multipliers, gemm.m, &gemm.parameters));
    return add_int8_gemm(step, &gemm);
}

const char *prt_cl_claim_integer_pool(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("int8_average_pool", .run = prt_cl_run),
                                         .describe = describe_pool};
    const prt_integer_params *params = PRT_PARAMS(&step->call, prt_integer_params);
    const size_t taps = prt_pool_reduction_length(&step->call);

    if (taps == 0 || taps > INT32_MAX / UINT8_MAX)
        return "the window is empty, or its sums could overflow 32 bits";
    claim->inputs[0].layout = PRT_LAYOUT_ANY;
    claim->outputs[0].layout = params->channels_last ? PRT_LAYOUT_CONTIGUOUS : PRT_LAYOUT_CHANNELS_LAST;
    return prt_cl_accept_integer(step, claim, &kernel);
}

PRT_CLAIM(INTEGER_POOL, prt_cl_claim_integer_pool);
