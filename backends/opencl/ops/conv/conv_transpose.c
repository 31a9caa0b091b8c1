/* Transposed convolution: every input pixel times every tap's weights, and then each output pixel's sum of those. */
#include "backends/opencl/ops/conv/conv.h"

static prt_cl_matrices weight_matrices(const prt_conv_geometry *geometry)
{
    const int64_t taps = (int64_t)prt_window_taps(&geometry->window);
    const size_t depth = geometry->input_channels / geometry->groups;
    const size_t columns = geometry->output_channels / geometry->groups;

    return (prt_cl_matrices){
        .input = PRT_CONV_WEIGHTS,
        .batch = {2, {(int64_t)geometry->groups, taps}},
        .taps = 1,
        .depth = depth,
        .columns = columns,
        .strides = {.batch = {(int64_t)(depth * columns) * taps, 1}, .row = (int64_t)columns * taps, .column = taps}};
}

static prt_status pack_conv_transpose(prt_step *step, void **packed)
{
    const prt_cl_matrices matrices = weight_matrices(step->call.geometry);

    return prt_cl_pack_constant(step, &matrices, packed);
}

static prt_status add_overlap(prt_step *step, prt_cl_slot products)
{
    const prt_conv_geometry *geometry = step->call.geometry;
    prt_cl_overlap_arguments arguments = {.channels = geometry->output_channels};
    prt_cl_chain chain = {0};
    prt_cl_builder builder;

    prt_cl_describe_window(&geometry->window, arguments.axes);
    prt_cl_describe_conv_chain(step, &chain);
    prt_cl_begin(&builder, step, &prt_cl_file_col2im);
    prt_cl_tensor(&builder, "output", prt_cl_output(step, 0));
    prt_cl_tensor(&builder, "products", products);
    prt_cl_write_epilogue(&builder, &chain, PRT_CL_PIXEL_AXIS, &arguments.epilogue);

    const size_t pixels = geometry->batch * prt_window_output_size(&geometry->window);

    return prt_cl_add_job(&builder, PRT_CL_EACH_RUN, pixels * prt_divide_up(arguments.channels, builder.width),
                          &arguments, sizeof arguments);
}

static prt_status describe_conv_transpose(prt_step *step)
{
    const prt_conv_geometry *geometry = step->call.geometry;
    const prt_cl_matrices matrices = weight_matrices(geometry);
    const size_t pixels = geometry->batch * prt_window_input_size(&geometry->window);
    const size_t row = prt_window_taps(&geometry->window) * geometry->output_channels;
    prt_cl_product product = {
        .output = prt_cl_workspace(step, PRT_FLOAT32, pixels * row),
        .left = prt_cl_input(step, PRT_CONV_INPUT),
        .output_strides = {.batch = {(int64_t)matrices.columns, (int64_t)geometry->output_channels},
                           .row = (int64_t)row},
        .left_strides = {.batch = {(int64_t)matrices.depth}, .row = (int64_t)geometry->input_channels},
        .rows = pixels,
        .taps = 1,
        .depth = matrices.depth};

    PRT_TRY(prt_cl_add_panels(step, &matrices, &product.right));
    PRT_TRY(prt_cl_add_product(step, &product));
    return add_overlap(step, product.output);
}

const char *prt_cl_claim_conv_transpose(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {
        PRT_CL_BASE("conv_transpose", .run = prt_cl_run, .pack = pack_conv_transpose, .unpack = prt_cl_unpack),
        describe_conv_transpose, true};
    const prt_conv_geometry *geometry = step->call.geometry;
    const char *reason = prt_cl_check_window(&geometry->window, PRT_CL_MAX_WINDOW_AXES);

    claim->inputs[PRT_CONV_INPUT].layout = PRT_LAYOUT_CHANNELS_LAST;
    prt_cl_request_matrices(step, claim, PRT_CONV_WEIGHTS, PRT_LAYOUT_CONTIGUOUS);
    return reason != NULL ? reason : prt_cl_accept_conv(step, claim, &kernel);
}

PRT_CLAIM(CONV_TRANSPOSE, prt_cl_claim_conv_transpose);
