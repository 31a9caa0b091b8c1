/* Convolution with one filter for each channel. */
#include "backends/opencl/launch/factors.h"
#include "backends/opencl/ops/conv/conv.h"

static prt_status describe_depthwise(prt_step *step)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(&step->call, prt_conv_geometry);
    const prt_tensor *input = step->call.inputs[PRT_CONV_INPUT];
    const size_t rank = input->shape.rank, channels = geometry->output_channels;
    const size_t taps = prt_window_taps(&geometry->window);
    const prt_cl_slot weights = prt_cl_input(step, PRT_CONV_WEIGHTS);
    const bool is_half = prt_cl_multiplies_in_half(step, weights.stored);
    prt_cl_window_axis axes[PRT_CL_MAX_WINDOW_AXES];
    prt_cl_epilogue epilogue = {0};
    prt_cl_builder builder;

    prt_cl_describe_window(&geometry->window, axes);

    const bool unrolls = prt_cl_unrolls_depthwise(step, &axes[0]);
    prt_cl_depthwise_args args = {.x = axes[0],
                                  .y = axes[1],
                                  .image_stride = (int)input->strides[0],
                                  .line_stride = rank == 4 ? (int)input->strides[2] : 0,
                                  .pixel_stride = (int)input->strides[rank - 1]};

    prt_cl_describe_conv_epilogue(step, &epilogue);
    prt_cl_begin(&builder, step, &prt_cl_file_depthwise);
    prt_cl_define(&builder, "PIXELS", (int64_t)prt_cl_depthwise_pixels(step));
    prt_cl_define(&builder, "TAPS", unrolls ? axes[0].taps : 0);
    prt_cl_define(&builder, "STRIDE", unrolls ? axes[0].stride : 0);
    prt_cl_define(&builder, "DILATION", unrolls ? axes[0].dilation : 0);
    prt_cl_define(&builder, "HALF_ARITHMETIC", is_half);
    prt_cl_define(&builder, "LARGE_WINDOW", is_half && taps > PRT_CL_HALF_TERMS);
    prt_cl_vector_tensor(&builder, "output", prt_cl_output(step, 0), (int64_t)channels);
    prt_cl_factor_tensor(&builder, "input", prt_cl_input(step, PRT_CONV_INPUT), prt_cl_pixel_steps(input), true);
    prt_cl_factor_tensor(&builder, "weights", weights, (int64_t)channels, true);
    builder.launch.item_cost = taps * prt_cl_depthwise_pixels(step) * builder.width;
    prt_cl_write_epilogue(&builder, &epilogue, PRT_CL_PIXEL_AXIS, &args.epilogue);

    const size_t patches = prt_cl_cut_depthwise(step, channels, (size_t)axes[0].output, &args.patches);

    return prt_cl_add_launch(&builder, PRT_CL_EACH_PATCH, patches * geometry->batch * (size_t)axes[1].output, &args,
                             sizeof args);
}

const char *prt_cl_claim_depthwise(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {
        .base = PRT_CL_BASE("depthwise", .run = prt_cl_run), .describe = describe_depthwise, .takes_epilogue = true};
    const prt_tensor *input = step->call.inputs[PRT_CONV_INPUT], *weights = step->call.inputs[PRT_CONV_WEIGHTS];
    prt_layout_request *request = &claim->inputs[PRT_CONV_WEIGHTS];

    prt_cl_request_channel_runs(&claim->inputs[PRT_CONV_INPUT], input);
    prt_cl_request_first_axis_last(request, weights->shape.rank);
    request->stored = prt_cl_stored_type(step, weights->type);
    return prt_cl_accept_conv(step, claim, &kernel);
}
