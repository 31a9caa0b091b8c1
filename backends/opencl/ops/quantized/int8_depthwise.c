/* Integer depthwise convolutions and average pools, which share int8_depthwise.cl. */
#include "backends/opencl/ops/conv/conv.h"
#include "backends/opencl/ops/quantized/int8_gemm.h"
#include "kernels/ops/quantized/qlinear.h"

/* A float counts exactly up to 2^24. */
enum { MAX_EXACT_FLOAT = 1 << 24 };

typedef struct sliding_window {
    prt_window window;
    size_t batch, channels;
    prt_cl_strides input;
    prt_cl_slot weights; /* PRT_CL_NOWHERE for a pool */
    prt_cl_int8_epilogue epilogue;
} sliding_window;

static prt_cl_int8_depthwise_args describe_args(const sliding_window *given)
{
    const size_t rank = given->window.rank;
    const int64_t *spatial_strides = given->input.strides + 2;
    prt_cl_window_axis axes[PRT_CL_MAX_WINDOW_AXES];

    prt_cl_describe_window(&given->window, axes);
    return (prt_cl_int8_depthwise_args){.x = axes[0],
                                        .y = axes[1],
                                        .z = axes[2],
                                        .image_stride = (int)given->input.strides[0],
                                        .channel_stride = (int)given->input.strides[1],
                                        .x_stride = rank > 0 ? (int)spatial_strides[rank - 1] : 0,
                                        .y_stride = rank > 1 ? (int)spatial_strides[rank - 2] : 0,
                                        .z_stride = rank > 2 ? (int)spatial_strides[rank - 3] : 0,
                                        .epilogue = given->epilogue.args};
}

static prt_status add_sliding_window(prt_step *step, const sliding_window *given)
{
    const bool has_weights = given->weights.place != PRT_CL_NOWHERE;
    const size_t taps = prt_window_taps(&given->window);
    const size_t largest_term = has_weights ? UINT8_MAX * UINT8_MAX : UINT8_MAX;
    const int64_t channels = (int64_t)given->channels;
    prt_cl_int8_depthwise_args args = describe_args(given);
    const size_t lines = given->batch * (size_t)args.y.output * (size_t)args.z.output;
    const prt_cl_int8_line line = prt_cl_choose_int8_line(step, &args.x, lines * given->channels);
    prt_cl_builder builder;

    prt_cl_begin(&builder, step, &prt_cl_file_int8_depthwise);
    builder.width = args.channel_stride == 1 ? builder.width : 1;
    prt_cl_write(&builder, "#define SUM_TYPE %s\n", taps <= MAX_EXACT_FLOAT / largest_term ? "float" : "int");
    prt_cl_define(&builder, "HAS_WEIGHTS", has_weights);
    prt_cl_define(&builder, "HAS_DEPTH", given->window.rank > 2);
    prt_cl_define(&builder, "PIXELS", line.pixels);
    prt_cl_define(&builder, "LINE_TAPS", line.is_unrolled ? args.x.taps : 1);
    prt_cl_define(&builder, "STRIDE", line.is_unrolled ? args.x.stride : 1);
    prt_cl_int8_epilogue_tensors(&builder, &given->epilogue, channels);
    prt_cl_vector_tensor(&builder, "input", prt_cl_input(step, 0), given->input.steps | channels);
    prt_cl_vector_tensor(&builder, "weights", given->weights, channels);

    const size_t patches =
        prt_cl_cut_int8_line(step, builder.width, given->channels, (size_t)args.x.output, line.pixels, &args.patches);

    builder.launch.item_cost = 4 * (uint64_t)taps * args.patches.column_span * args.patches.row_span;
    return prt_cl_add_launch(&builder, line.splits_taps ? PRT_CL_EACH_GROUP : PRT_CL_EACH_PATCH, patches * lines, &args,
                             sizeof args);
}

/* ---- Depthwise convolutions ---- */

static prt_status describe_depthwise(prt_step *step)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(&step->call, prt_conv_geometry);
    const prt_cl_int8_channels channels = {.groups = 1,
                                           .n = geometry->output_channels,
                                           .padded_n =
                                               prt_round_up(geometry->output_channels, prt_cl_profile_of(step)->width)};
    sliding_window given = {.window = geometry->window,
                            .batch = geometry->batch,
                            .channels = geometry->output_channels,
                            .input = prt_cl_image_strides(step->call.inputs[0], false),
                            .weights = prt_cl_input(step, prt_qgemm_position(&step->call, PRT_QGEMM_B))};

    PRT_TRY(prt_cl_describe_int8_epilogue(step, &channels, &given.epilogue));
    return add_sliding_window(step, &given);
}

const char *prt_cl_claim_int8_depthwise(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("int8_depthwise", .run = prt_cl_run),
                                         .describe = describe_depthwise};
    const size_t weights = prt_qgemm_position(&step->call, PRT_QGEMM_B);

    prt_cl_request_first_axis_last(&claim->inputs[weights], step->call.inputs[weights]->shape.rank);
    return prt_cl_accept_qgemm(step, claim, &kernel);
}

/* ---- Average pools ---- */

/* A window that is the whole of a dense input becomes one line, which a work-group can share. */
static void join_axes(sliding_window *given)
{
    const int64_t size = (int64_t)prt_window_input_size(&given->window);

    given->window =
        (prt_window){.rank = 1, .axes = {{.input = size, .output = 1, .kernel = size, .stride = 1, .dilation = 1}}};
    given->input.strides[2] = (int64_t)given->channels;
}

static prt_status describe_pool(prt_step *step)
{
    const prt_call *call = &step->call;
    const prt_integer_params *params = PRT_PARAMS(call, prt_integer_params);
    const prt_pool_geometry *geometry = PRT_GEOMETRY(call, prt_pool_geometry);
    const prt_quantization source = prt_operand_quantization(call, 0), result = prt_result_quantization(call);
    const size_t pixels = prt_window_output_size(&geometry->window);
    float *multipliers = prt_bind_memory(&step->call, pixels, sizeof *multipliers);
    sliding_window given = {
        .window = geometry->window,
        .batch = geometry->batch,
        .channels = geometry->channels,
        .input = prt_cl_image_strides(call->inputs[0], params->channels_last),
        .weights.stored = PRT_INT8,
        .epilogue.args = {.a_zero_point = source.zero_point, .result = prt_cl_quantization_of(result)}};

    if (!multipliers)
        return prt_out_of_memory(call->error);
    for (size_t pixel = 0; pixel < pixels; pixel++)
        multipliers[pixel] =
            source.scale / (result.scale * (float)prt_pool_divisor(&params->pool, &geometry->window, pixel));
    PRT_TRY(prt_cl_upload_table(step, multipliers, pixels, &given.epilogue.parameters));
    if (prt_window_covers_input(&geometry->window))
        join_axes(&given);
    return add_sliding_window(step, &given);
}

const char *prt_cl_claim_integer_pool(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("int8_average_pool", .run = prt_cl_run),
                                         .describe = describe_pool};
    const prt_window *window = &PRT_GEOMETRY(&step->call, prt_pool_geometry)->window;
    const bool is_channels_last = PRT_PARAMS(&step->call, prt_integer_params)->channels_last;
    const size_t taps = prt_pool_reduction_length(&step->call);
    const bool is_global = prt_window_covers_input(window);
    const char *refusal = is_global ? NULL : prt_cl_check_window(window, PRT_CL_MAX_WINDOW_AXES);

    if (taps == 0 || taps > INT32_MAX / UINT8_MAX)
        return "the window is empty, or its sums could overflow 32 bits";
    claim->outputs[0].layout = is_channels_last ? PRT_LAYOUT_CONTIGUOUS : PRT_LAYOUT_CHANNELS_LAST;
    claim->inputs[0].layout = is_global ? claim->outputs[0].layout : PRT_LAYOUT_ANY;
    return refusal ? refusal : prt_cl_accept_integer(step, claim, &kernel);
}

PRT_CLAIM(INTEGER_POOL, prt_cl_claim_integer_pool);
