/* Integer convolutions, matrix products and average pools. One job centres and pads the activations, and a second sums
 * their products with weights that stay 8-bit on the device, as rows of columns. */
#include "kernels/ops/quantized/integer_gemm.h"

#include <string.h>

#include "backends/opencl/ops/quantized/integer.h"
#include "kernels/ops/quantized/qlinear.h"

/* The arrays of column terms, each with room for a tile's overreach. */
enum { ZERO_POINTS, BIASES, MULTIPLIERS, ADDENDS, TERM_COUNT, SPARE_COLUMNS = 32 };

typedef struct product {
    prt_cl_integer_product_arguments arguments;
    prt_cl_slot left, weights, terms, scale;
    size_t groups, rows, columns;
    bool is_per_channel;
    uint32_t *table; /* see int8_gemm.cl */
} product;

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

/* `arguments` has the axes and the channels' stride. Halves save a GPU's bandwidth, and cost a CPU conversions. */
static prt_status add_centring(prt_step *step, prt_cl_centre_arguments *arguments, size_t channels,
                               size_t zero_position, prt_cl_slot *result)
{
    const prt_tensor *zero_point = prt_input(&step->call, zero_position);
    size_t lines = 1;
    prt_cl_builder builder;

    for (int axis = 1; axis < arguments->rank; axis++)
        lines *= (size_t)arguments->axes[axis].output;
    *result = prt_cl_workspace(step, prt_cl_style_of(step)->variant == PRT_VARIANT_CPU ? PRT_FLOAT32 : PRT_FLOAT16,
                               lines * (size_t)arguments->axes[0].output * channels);
    arguments->zero_point = zero_point && !is_data(zero_point) ? (int)prt_get_integer(zero_point, 0) : 0;
    prt_cl_begin(&builder, step, &prt_cl_file_subtract_zero_point);
    builder.width = arguments->channel_stride == 1 ? builder.width : 1;
    prt_cl_define(&builder, "ZERO_POINT_IS_DATA", is_data(zero_point));
    prt_cl_tensor(&builder, "output", *result);
    prt_cl_tensor(&builder, "input", prt_cl_input(step, 0));
    prt_cl_tensor(&builder, "zero_point", prt_cl_input(step, is_data(zero_point) ? zero_position : SIZE_MAX));

    const size_t blocks =
        prt_cl_cut(step, builder.width, channels, (size_t)arguments->axes[0].output, &arguments->blocks);

    return prt_cl_add_job(&builder, PRT_CL_EACH_ITEM, blocks * lines, arguments, sizeof *arguments);
}

static size_t table_length(const product *job)
{
    return job->rows + (size_t)job->arguments.taps + 2 * job->groups;
}

static uint32_t *group_offsets(const product *job, size_t group)
{
    return job->table + job->rows + job->arguments.taps + 2 * group;
}

/* Centres input 0, whose `strides` are along [batch, channels, spatial axes], and lists the rows and the taps. */
static prt_status add_image(prt_step *step, const prt_padded_image *image, const int64_t *strides, size_t zero_position,
                            product *job)
{
    const prt_window *window = image->window;
    prt_cl_centre_arguments arguments = {.rank = (int)window->rank + 1, .channel_stride = (int)strides[1]};
    prt_shape padded;
    size_t size;

    if (!prt_padded_image_size(image, &padded, &size) || prt_window_taps(window) > size)
        return prt_fail(step->call.error, PRT_UNSUPPORTED, "the padded input is too large for the device kernel");
    for (size_t axis = 0; axis < window->rank; axis++)
        arguments.axes[window->rank - 1 - axis] =
            (prt_cl_centre_axis){(int)padded.dims[axis + 1], (int)window->axes[axis].input,
                                 (int)window->axes[axis].pad_begin, (int)strides[axis + 2]};
    arguments.axes[window->rank] = (prt_cl_centre_axis){(int)image->batch, (int)image->batch, 0, (int)strides[0]};
    job->rows = image->batch * prt_window_output_size(window);
    job->arguments.taps = (int)prt_window_taps(window);
    job->table = prt_bind_memory(&step->call, table_length(job), sizeof *job->table);
    if (!job->table)
        return prt_out_of_memory(step->call.error);
    prt_list_window_offsets(image, false, job->table, job->table + job->rows);
    return add_centring(step, &arguments, image->pixel_size, zero_position, &job->left);
}

static prt_status add_product(prt_step *step, product *job)
{
    const prt_cl_style *style = prt_cl_style_of(step);
    const prt_type type = step->call.outputs[0]->type;
    const size_t rows = job->rows == 1 ? 1 : style->width == 16 && !job->is_per_channel ? 8 : 4;
    const size_t vectors = job->is_per_channel || style->variant == PRT_VARIANT_MOBILE ? 1 : 2;
    const bool scale_is_data = job->scale.place != PRT_CL_NOWHERE;
    prt_cl_builder builder;
    prt_cl_slot table;

    PRT_TRY(prt_cl_upload_table(step, job->table, table_length(job), &table));
    prt_cl_begin(&builder, step, &prt_cl_file_int8_gemm);
    prt_cl_define(&builder, "ROWS", (int64_t)rows);
    prt_cl_define(&builder, "VECTORS", (int64_t)vectors);
    prt_cl_define(&builder, "PER_CHANNEL", job->is_per_channel);
    prt_cl_define(&builder, "WEIGHTED", job->weights.place != PRT_CL_NOWHERE);
    prt_cl_define(&builder, "SCALE_IS_DATA", scale_is_data);
    prt_cl_define(&builder, "CHECKS_SCALE", scale_is_data && step->call.node->op->domain != PRT_DOMAIN_internal);
    prt_cl_define(&builder, "STORES_SUMS", type == PRT_INT32);
    prt_cl_define(&builder, "QUANTIZES", prt_type_in(type, PRT_BYTE_TYPES));
    prt_cl_tensor(&builder, "output", prt_cl_output(step, 0));
    prt_cl_tensor(&builder, "left", job->left);
    prt_cl_tensor(&builder, "weights", job->weights);
    prt_cl_tensor(&builder, "table", table);
    prt_cl_tensor(&builder, "terms", job->terms);
    prt_cl_tensor(&builder, "scale", job->scale);
    prt_cl_fault(&builder, PRT_CL_BAD_SCALE);

    const size_t blocks =
        prt_cl_cut_into(job->columns, job->rows, vectors * style->width, rows, &job->arguments.blocks);

    return prt_cl_add_job(&builder, PRT_CL_EACH_ITEM, blocks * job->groups, &job->arguments, sizeof job->arguments);
}

/* ---- Convolutions and matrix products ---- */

static prt_status add_weighted_product(prt_step *step, size_t channels, product *job)
{
    const prt_call *call = &step->call;
    const prt_tensor *scale = prt_qgemm_input(call, PRT_QGEMM_A_SCALE);
    const float known_scale = scale && !is_data(scale) ? (float)prt_get_double(scale, 0) : 1;
    const size_t length = channels + SPARE_COLUMNS;
    uint32_t *terms = prt_bind_memory(&step->call, length, TERM_COUNT * sizeof *terms);

    if (!terms)
        return prt_out_of_memory(call->error);
    for (size_t channel = 0; channel < channels; channel++) {
        const prt_channel_requantization given = prt_qgemm_requantization(call, known_scale, channel);

        terms[ZERO_POINTS * length + channel] = (uint32_t)given.b_zero_point;
        terms[BIASES * length + channel] = (uint32_t)given.bias;
        terms[MULTIPLIERS * length + channel] = bits_of(given.multiplier);
        terms[ADDENDS * length + channel] = bits_of(given.addend);
    }
    PRT_TRY(prt_cl_upload_table(step, terms, TERM_COUNT * length, &job->terms));
    job->weights = prt_cl_input(step, prt_qgemm_position(call, PRT_QGEMM_B));
    job->scale = prt_cl_input(step, is_data(scale) ? prt_qgemm_position(call, PRT_QGEMM_A_SCALE) : SIZE_MAX);
    job->arguments.terms = (int)length;
    job->arguments.weight_stride = job->arguments.output_stride = (int)channels;
    job->arguments.result = prt_cl_quantization_of(prt_qgemm_quantization(call));
    return add_product(step, job);
}

static prt_status describe_conv(prt_step *step)
{
    const prt_conv_geometry *geometry = step->call.geometry;
    const prt_padded_image image = {&geometry->window, geometry->batch, geometry->input_channels};
    const bool is_depthwise =
        geometry->groups == geometry->input_channels && geometry->groups == geometry->output_channels;
    product job = {.groups = is_depthwise ? 1 : geometry->groups, .is_per_channel = is_depthwise};

    job.columns = geometry->output_channels / job.groups;
    job.arguments.depth = (int)(geometry->input_channels / geometry->groups);
    job.arguments.output_step = job.arguments.channel_step = (int)job.columns;
    PRT_TRY(add_image(step, &image, step->call.inputs[0]->strides,
                      prt_qgemm_position(&step->call, PRT_QGEMM_A_ZERO_POINT), &job));
    for (size_t group = 0; group < job.groups; group++) {
        group_offsets(&job, group)[0] = group * (size_t)job.arguments.depth;
        group_offsets(&job, group)[1] = group * job.columns;
    }
    return add_weighted_product(step, geometry->output_channels, &job);
}

/* A is dense, so it is centred as one line of rows. With one matrix of weights, they all belong to one product. */
static prt_status describe_matmul(prt_step *step)
{
    const prt_matmul_geometry *geometry = step->call.geometry;
    const prt_tensor *a = step->call.inputs[0], *b = prt_qgemm_input(&step->call, PRT_QGEMM_B);
    const prt_matrix_strides a_strides = prt_matmul_strides(geometry, PRT_MATMUL_A, a);
    const prt_matrix_strides b_strides = prt_matmul_strides(geometry, PRT_MATMUL_B, b);
    const int all_rows = (int)(prt_tensor_count(a) / geometry->k), depth = (int)geometry->k;
    prt_cl_centre_arguments centring = {.rank = 1, .channel_stride = 1, .axes = {{all_rows, all_rows, 0, depth}}};
    product job = {.arguments = {.taps = 1, .depth = depth, .output_step = (int)(geometry->m * geometry->n)},
                   .groups = prt_tensor_count(b) == geometry->k * geometry->n ? 1 : geometry->batch_count,
                   .columns = geometry->n};

    job.rows = geometry->batch_count / job.groups * geometry->m;
    job.table = prt_bind_memory(&step->call, table_length(&job), sizeof *job.table);
    if (!job.table)
        return prt_out_of_memory(step->call.error);
    for (size_t row = 0; row < job.rows; row++)
        job.table[row] = row * geometry->k;
    for (size_t group = 0; group < job.groups; group++) {
        group_offsets(&job, group)[0] = (uint32_t)prt_matrix_offset(&geometry->batch, &a_strides, group);
        group_offsets(&job, group)[1] = (uint32_t)prt_matrix_offset(&geometry->batch, &b_strides, group);
    }
    PRT_TRY(
        add_centring(step, &centring, geometry->k, prt_qgemm_position(&step->call, PRT_QGEMM_A_ZERO_POINT), &job.left));
    return add_weighted_product(step, geometry->n, &job);
}

static const char *accept_product(const prt_step *step, prt_claim *claim, const prt_cl_kernel *kernel)
{
    const prt_call *call = &step->call;
    const char *refusal = prt_qgemm_refusal(call);

    for (prt_qgemm_operand role = PRT_QGEMM_A_SCALE; role < PRT_QGEMM_OPERAND_COUNT; role++) {
        const prt_tensor *input = prt_qgemm_input(call, role);

        if (input && role != PRT_QGEMM_B)
            claim->inputs[prt_qgemm_position(call, role)] = (prt_layout_request){
                .layout = is_data(input) ? PRT_LAYOUT_CONTIGUOUS : PRT_LAYOUT_UNREAD, .stored = input->type};
    }
    return refusal ? refusal : prt_cl_accept(step, claim, kernel, PRT_CL_NUMBER_TYPES);
}

const char *prt_cl_claim_integer_conv(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {PRT_CL_BASE("int8_conv", .run = prt_cl_run), describe_conv, false};
    const size_t axes = ((const prt_conv_geometry *)step->call.geometry)->window.rank;
    prt_layout_request *weights = &claim->inputs[prt_qgemm_position(&step->call, PRT_QGEMM_B)];

    *weights = (prt_layout_request){.layout = PRT_LAYOUT_ORDER};
    for (size_t place = 0; place <= axes; place++)
        weights->order[place] = (uint8_t)(place < axes ? place + 2 : 1);
    claim->inputs[0].layout = PRT_LAYOUT_ANY;
    claim->outputs[0].layout = PRT_LAYOUT_CHANNELS_LAST;
    return accept_product(step, claim, &kernel);
}

PRT_CLAIM(INTEGER_CONV, prt_cl_claim_integer_conv);

const char *prt_cl_claim_integer_matmul(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {PRT_CL_BASE("int8_matmul", .run = prt_cl_run), describe_matmul, false};
    const prt_matmul_geometry *geometry = step->call.geometry;
    const prt_layout_request transposed = {.layout = PRT_LAYOUT_ORDER, .order = {1, 0}};

    if (geometry->transpose_a)
        claim->inputs[0] = transposed;
    if (geometry->transpose_b)
        claim->inputs[prt_qgemm_position(&step->call, PRT_QGEMM_B)] = transposed;
    return accept_product(step, claim, &kernel);
}

PRT_CLAIM(INTEGER_MATMUL, prt_cl_claim_integer_matmul);

/* ---- Average pools ---- */

static prt_status describe_pool(prt_step *step)
{
    const prt_call *call = &step->call;
    const prt_integer_params *params = call->params;
    const prt_pool_geometry *geometry = call->geometry;
    const prt_padded_image image = {&geometry->window, geometry->batch, geometry->channels};
    const prt_quantization source = prt_operand_quantization(call, 0), result = prt_result_quantization(call);
    product job = {
        .arguments = {.depth = 1, .output_stride = (int)geometry->channels, .result = prt_cl_quantization_of(result)},
        .weights.stored = PRT_INT8,
        .scale.stored = PRT_FLOAT32,
        .groups = 1,
        .columns = geometry->channels,
        .is_per_channel = true};
    int64_t strides[PRT_MAX_RANK] = {0};
    uint8_t order[PRT_MAX_RANK];

    (params->channels_last ? prt_order_channels_last : prt_order_contiguous)(geometry->window.rank + 2, order);
    for (size_t axis = 0; axis < geometry->window.rank + 2; axis++)
        strides[order[axis]] = call->inputs[0]->strides[axis];
    PRT_TRY(add_image(step, &image, strides, prt_operand_position(call, 0) + 2, &job));

    float *multipliers = prt_bind_memory(&step->call, job.rows, sizeof *multipliers);

    if (!multipliers)
        return prt_out_of_memory(call->error);
    for (size_t row = 0; row < job.rows; row++)
        multipliers[row] =
            source.scale / (result.scale * (float)prt_pool_divisor(&params->pool, &geometry->window, row));
    PRT_TRY(prt_cl_upload_table(step, multipliers, job.rows, &job.terms));
    return add_product(step, &job);
}

const char *prt_cl_claim_integer_pool(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {PRT_CL_BASE("int8_average_pool", .run = prt_cl_run), describe_pool, false};
    const prt_integer_params *params = step->call.params;
    const size_t taps = prt_pool_reduction_length(&step->call);

    if (taps == 0 || taps > INT32_MAX / UINT8_MAX)
        return "the window is empty, or its sums could overflow 32 bits";
    claim->inputs[0].layout = PRT_LAYOUT_ANY;
    claim->outputs[0].layout = params->channels_last ? PRT_LAYOUT_CONTIGUOUS : PRT_LAYOUT_CHANNELS_LAST;
    return prt_cl_accept_integer(step, claim, &kernel);
}

PRT_CLAIM(INTEGER_POOL, prt_cl_claim_integer_pool);
