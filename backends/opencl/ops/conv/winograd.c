/* 3x3 convolution by Winograd's method, as three launches: the input transform, a batch of 36 GEMMs, and the output
 * transform. See kernels/opencl/conv/winograd_weights.cl. */
#include "backends/opencl/ops/conv/conv.h"

enum { TILE_SIDE = 4, POINTS = 36, TAPS = 9 };

/* The transforms store whole vectors, of any width that a profile may have. */
enum { CHANNEL_MULTIPLE = 16 };

static size_t tiles_along(const prt_window_axis *axis)
{
    return prt_divide_up((size_t)axis->output, TILE_SIDE);
}

static size_t count_tiles(const prt_conv_geometry *geometry)
{
    return geometry->batch * tiles_along(&geometry->window.axes[0]) * tiles_along(&geometry->window.axes[1]);
}

static prt_cl_panels weight_panels(const prt_step *step)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(&step->call, prt_conv_geometry);
    const size_t width = prt_cl_panel_width(prt_cl_profile_of(step), geometry->output_channels);
    const size_t matrix_size = prt_round_up(geometry->output_channels, width) * geometry->input_channels;

    return (prt_cl_panels){.slot = {.place = PRT_CL_BUFFER,
                                    .stored = PRT_FLOAT32,
                                    .buffer = (cl_mem)step->packed,
                                    .count = POINTS * matrix_size},
                           .batch = {1, {POINTS}},
                           .n = geometry->output_channels,
                           .width = width,
                           .batch_strides = {(int64_t)matrix_size}};
}

static void begin_transform(prt_cl_builder *builder, prt_step *step, const prt_cl_file *file, prt_cl_slot output,
                            prt_cl_slot input)
{
    prt_cl_begin(builder, step, file);
    builder->width = prt_cl_winograd_width(step);
    prt_cl_tensor(builder, "output", output);
    prt_cl_tensor(builder, "input", input);
}

static prt_status add_weight_transform(prt_step *step, const void *data, prt_cl_slot target, prt_cl_slot source)
{
    const prt_cl_panels *panels = data;
    const prt_conv_geometry *geometry = PRT_GEOMETRY(&step->call, prt_conv_geometry);
    prt_cl_winograd_args args = {.filters = (int)panels->n, .matrix_stride = (int)panels->batch_strides[0]};
    const size_t patches = prt_cl_cut(step, 1, panels->width, geometry->input_channels, &args.patches);
    prt_cl_builder builder;

    begin_transform(&builder, step, &prt_cl_file_winograd_weights, target, source);
    builder.width = 1;
    return prt_cl_add_launch(&builder, PRT_CL_EACH_PATCH, patches * prt_divide_up(panels->n, panels->width), &args,
                             sizeof args);
}

static prt_status pack_winograd(prt_step *step, void **packed)
{
    const prt_cl_panels panels = weight_panels(step);

    return prt_cl_run_packer(step, PRT_CONV_WEIGHTS, (POINTS + TAPS) * (size_t)panels.batch_strides[0],
                             add_weight_transform, &panels, packed);
}

static prt_status add_tile_transform(prt_cl_builder *builder, const prt_cl_epilogue *epilogue, size_t channels)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(&builder->step->call, prt_conv_geometry);
    const prt_tensor *input = builder->step->call.inputs[PRT_CONV_INPUT];
    const size_t across = tiles_along(&geometry->window.axes[1]);
    const prt_cl_panels panels = weight_panels(builder->step);
    prt_cl_window_axis axes[PRT_CL_MAX_WINDOW_AXES];

    prt_cl_describe_window(&geometry->window, axes);

    prt_cl_winograd_args args = {.x = axes[0],
                                 .y = axes[1],
                                 .image_stride = (int)input->strides[0],
                                 .line_stride = (int)input->strides[2],
                                 .pixel_stride = (int)input->strides[3],
                                 .input_channels = (int)geometry->input_channels,
                                 .panel_width = (int)panels.width,
                                 .matrix_stride = (int)panels.batch_strides[0]};
    const size_t patches = prt_cl_cut_winograd(builder->step, channels, across, &args.patches);

    prt_cl_write_epilogue(builder, epilogue, PRT_CL_PIXEL_AXIS, &args.epilogue);
    return prt_cl_add_launch(builder, PRT_CL_EACH_PATCH, patches * count_tiles(geometry) / across, &args, sizeof args);
}

static prt_status describe_winograd(prt_step *step)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(&step->call, prt_conv_geometry);
    const size_t tiles = count_tiles(geometry), k = geometry->input_channels, filters = geometry->output_channels;
    prt_cl_gemm gemm = {.a = prt_cl_workspace(step, PRT_FLOAT32, tiles * POINTS * k),
                        .output_strides = {.batch = {(int64_t)filters}, .row = POINTS * (int64_t)filters},
                        .a_strides = {.batch = {(int64_t)k}, .row = POINTS * (int64_t)k},
                        .b = weight_panels(step),
                        .m = tiles,
                        .taps = 1,
                        .k = k};
    prt_cl_builder builder;

    gemm.output = prt_cl_workspace(step, PRT_FLOAT32, tiles * POINTS * filters);
    begin_transform(&builder, step, &prt_cl_file_winograd_input, gemm.a, prt_cl_input(step, PRT_CONV_INPUT));
    PRT_TRY(add_tile_transform(&builder, &gemm.epilogue, k));
    PRT_TRY(prt_cl_add_gemm(step, &gemm));
    prt_cl_describe_conv_epilogue(step, &gemm.epilogue);
    begin_transform(&builder, step, &prt_cl_file_winograd_output, prt_cl_output(step, 0), gemm.output);
    prt_cl_tensor(&builder, "images", prt_cl_input(step, PRT_CONV_INPUT));
    prt_cl_tensor(&builder, "weights", gemm.b.slot);
    return add_tile_transform(&builder, &gemm.epilogue, filters);
}

static bool is_dense_3x3(const prt_conv_geometry *geometry)
{
    if (geometry->groups != 1 || geometry->window.rank != 2)
        return false;
    for (size_t i = 0; i < 2; i++) {
        const prt_window_axis *axis = &geometry->window.axes[i];

        if (axis->kernel != 3 || axis->stride != 1 || axis->dilation != 1)
            return false;
    }
    return true;
}

/* The transformed tiles and weights must leave most of the device's largest buffer free. */
static bool fits_device(const prt_step *step, const prt_conv_geometry *geometry)
{
    const size_t max_bytes = prt_cl_memory.largest_buffer(step->shared) / 8;
    const size_t channels = PRT_MAX(geometry->input_channels, geometry->output_channels);

    return count_tiles(geometry) * channels <= max_bytes / (POINTS * sizeof(float)) &&
           prt_tensor_bytes(step->call.inputs[PRT_CONV_WEIGHTS]) <= max_bytes;
}

bool prt_cl_suits_winograd(const prt_step *step)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(&step->call, prt_conv_geometry);
    const prt_tensor *weights = step->call.inputs[PRT_CONV_WEIGHTS];
    const prt_window_axis *axes = geometry->window.axes;

    if (step->forbid_winograd || weights->constness != PRT_CONSTANT || !is_dense_3x3(geometry))
        return false;

    /* Half cannot hold the transformed weights closely enough. */
    if (prt_cl_stored_type(step, weights->type) != PRT_FLOAT32)
        return false;
    if (geometry->input_channels % CHANNEL_MULTIPLE != 0 || geometry->output_channels % CHANNEL_MULTIPLE != 0)
        return false;

    const prt_cl_winograd_problem problem = {.min_channels =
                                                 PRT_MIN(geometry->input_channels, geometry->output_channels),
                                             .min_side = (size_t)PRT_MIN(axes[0].output, axes[1].output),
                                             .tiles = count_tiles(geometry)};

    return prt_cl_prefers_winograd(step, &problem) && fits_device(step, geometry);
}

const char *prt_cl_claim_winograd(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("winograd", .run = prt_cl_run, .pack = pack_winograd,
                                                             .unpack = prt_cl_unpack, .packs_weights_alone = true),
                                         .describe = describe_winograd,
                                         .takes_epilogue = true};

    prt_cl_request_channel_runs(&claim->inputs[PRT_CONV_INPUT], step->call.inputs[PRT_CONV_INPUT]);
    claim->inputs[PRT_CONV_WEIGHTS].layout = PRT_LAYOUT_UNREAD;
    return prt_cl_accept_conv(step, claim, &kernel);
}
