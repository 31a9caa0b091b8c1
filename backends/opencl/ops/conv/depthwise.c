/* Convolution with one filter for each channel. */
#include "backends/opencl/ops/conv/conv.h"

/* Seven divides the widths of the common image sizes. A GPU has fewer registers for each work-item. */
enum { CPU_PIXELS = 7, GPU_PIXELS = 2, MAX_UNROLLED_TAPS = 7 };

static prt_status describe_depthwise(prt_step *step)
{
    const prt_conv_geometry *geometry = step->call.geometry;
    const prt_tensor *input = step->call.inputs[PRT_CONV_INPUT];
    const size_t rank = input->shape.rank, channels = geometry->output_channels;
    const bool on_cpu = prt_cl_style_of(step)->variant == PRT_VARIANT_CPU;
    const size_t pixels = on_cpu ? CPU_PIXELS : GPU_PIXELS;
    prt_cl_window_axis axes[PRT_CL_MAX_WINDOW_AXES];
    prt_cl_chain chain = {0};
    prt_cl_builder builder;

    prt_cl_describe_window(&geometry->window, axes);

    const bool unrolls = axes[0].taps <= MAX_UNROLLED_TAPS && axes[0].stride <= 2 && axes[0].dilation <= 2;
    prt_cl_depthwise_arguments arguments = {.x = axes[0],
                                            .y = axes[1],
                                            .image_stride = (int)input->strides[0],
                                            .line_stride = rank == 4 ? (int)input->strides[2] : 0,
                                            .pixel_stride = (int)input->strides[rank - 1]};

    prt_cl_describe_conv_chain(step, &chain);
    prt_cl_begin(&builder, step, &prt_cl_file_depthwise);
    prt_cl_define(&builder, "PIXELS", (int64_t)pixels);
    prt_cl_define(&builder, "TAPS", unrolls ? axes[0].taps : 0);
    prt_cl_define(&builder, "STRIDE", unrolls ? axes[0].stride : 0);
    prt_cl_define(&builder, "DILATION", unrolls ? axes[0].dilation : 0);
    prt_cl_tensor(&builder, "output", prt_cl_output(step, 0));
    prt_cl_tensor(&builder, "input", prt_cl_input(step, PRT_CONV_INPUT));
    prt_cl_tensor(&builder, "weights", prt_cl_input(step, PRT_CONV_WEIGHTS));
    prt_cl_write_epilogue(&builder, &chain, PRT_CL_PIXEL_AXIS, &arguments.epilogue);

    /* A core takes a line of the output, or a few hundred channels of it. */
    const size_t blocks = prt_cl_cut_into(channels, (size_t)axes[0].output, builder.width * (on_cpu ? 16 : 1),
                                          pixels * (on_cpu ? 16 : 1), &arguments.blocks);

    return prt_cl_add_job(&builder, PRT_CL_EACH_ITEM, blocks * geometry->batch * (size_t)axes[1].output, &arguments,
                          sizeof arguments);
}

const char *prt_cl_claim_depthwise(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {PRT_CL_BASE("depthwise", .run = prt_cl_run), describe_depthwise, true};
    const prt_tensor *input = step->call.inputs[PRT_CONV_INPUT], *weights = step->call.inputs[PRT_CONV_WEIGHTS];
    prt_layout_request *want = &claim->inputs[PRT_CONV_WEIGHTS];

    prt_cl_request_channel_runs(&claim->inputs[PRT_CONV_INPUT], input);
    *want = (prt_layout_request){.layout = PRT_LAYOUT_ORDER, .stored = prt_cl_stored_type(step, weights->type)};
    for (size_t place = 0; place < weights->shape.rank; place++)
        want->order[place] = (place + 1) % weights->shape.rank;
    return prt_cl_accept_conv(step, claim, &kernel);
}
