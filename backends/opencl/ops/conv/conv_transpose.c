/* Transposed convolution: a GEMM of every input pixel and every tap's weights, and then col2im. */
#include "backends/opencl/ops/conv/conv.h"

static prt_cl_b_matrices weight_matrices(const prt_conv_geometry *geometry)
{
    const int64_t taps = (int64_t)prt_window_taps(&geometry->window);
    const size_t k = geometry->input_channels / geometry->groups;
    const size_t n = geometry->output_channels / geometry->groups;

    return (prt_cl_b_matrices){
        .input = PRT_CONV_WEIGHTS,
        .batch = {2, {(int64_t)geometry->groups, taps}},
        .taps = 1,
        .k = k,
        .n = n,
        .strides = {.batch = {(int64_t)(k * n) * taps, 1}, .row = (int64_t)n * taps, .column = taps}};
}

static prt_status pack_conv_transpose(prt_step *step, void **packed)
{
    const prt_cl_b_matrices matrices = weight_matrices(PRT_GEOMETRY(&step->call, prt_conv_geometry));

    return prt_cl_pack_constant(step, &matrices, packed);
}

static prt_status add_col2im(prt_step *step, prt_cl_slot results)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(&step->call, prt_conv_geometry);
    const size_t channels = geometry->output_channels;
    prt_cl_window_axis axes[PRT_CL_MAX_WINDOW_AXES];
    prt_cl_epilogue epilogue = {0};
    prt_cl_builder builder;

    prt_cl_describe_window(&geometry->window, axes);

    prt_cl_col2im_args args = {.x = axes[0], .y = axes[1], .z = axes[2]};

    prt_cl_describe_conv_epilogue(step, &epilogue);
    prt_cl_begin(&builder, step, &prt_cl_file_col2im);
    builder.launch.item_cost = prt_window_taps(&geometry->window) * builder.width;
    prt_cl_vector_tensor(&builder, "output", prt_cl_output(step, 0), (int64_t)channels);
    prt_cl_vector_tensor(&builder, "columns", results, (int64_t)channels);
    prt_cl_write_epilogue(&builder, &epilogue, PRT_CL_PIXEL_AXIS, &args.epilogue);

    const size_t patches = prt_cl_cut(step, builder.width, channels, (size_t)args.x.output, &args.patches);

    return prt_cl_add_launch(&builder, PRT_CL_EACH_PATCH, patches * geometry->batch * args.y.output * args.z.output,
                             &args, sizeof args);
}

static prt_status describe_conv_transpose(prt_step *step)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(&step->call, prt_conv_geometry);
    const prt_cl_b_matrices matrices = weight_matrices(geometry);
    const size_t pixels = geometry->batch * prt_window_input_size(&geometry->window);
    const size_t row_length = prt_window_taps(&geometry->window) * geometry->output_channels;
    prt_cl_gemm gemm = {.output = prt_cl_workspace(step, PRT_FLOAT32, pixels * row_length),
                        .a = prt_cl_input(step, PRT_CONV_INPUT),
                        .output_strides = {.batch = {(int64_t)matrices.n, (int64_t)geometry->output_channels},
                                           .row = (int64_t)row_length},
                        .a_strides = {.batch = {(int64_t)matrices.k}, .row = (int64_t)geometry->input_channels},
                        .m = pixels,
                        .taps = 1,
                        .k = matrices.k};

    PRT_TRY(prt_cl_add_panels(step, &matrices, &gemm.b));
    PRT_TRY(prt_cl_add_gemm(step, &gemm));
    return add_col2im(step, gemm.output);
}

const char *prt_cl_claim_conv_transpose(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {
        .base = PRT_CL_BASE("conv_transpose", .run = prt_cl_run, .pack = pack_conv_transpose, .unpack = prt_cl_unpack),
        .describe = describe_conv_transpose,
        .takes_epilogue = true};
    const prt_conv_geometry *geometry = PRT_GEOMETRY(&step->call, prt_conv_geometry);
    const char *reason = prt_cl_check_window(&geometry->window, PRT_CL_MAX_WINDOW_AXES);

    claim->inputs[PRT_CONV_INPUT].layout = PRT_LAYOUT_CHANNELS_LAST;
    prt_cl_request_matrices(step, claim, PRT_CONV_WEIGHTS, PRT_LAYOUT_CONTIGUOUS);
    return reason != NULL ? reason : prt_cl_accept_conv(step, claim, &kernel);
}

PRT_CLAIM(CONV_TRANSPOSE, prt_cl_claim_conv_transpose);
