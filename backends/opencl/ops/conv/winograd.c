/* 3x3 convolution by Winograd's method: see kernels/opencl/conv/winograd.cl. */
#include "backends/opencl/cost_model.h"
#include "backends/opencl/ops/conv/conv.h"

enum { TILE_SIDE = 4, POINTS = 36, TAPS = 9, CHANNEL_MULTIPLE = 16, MIN_CHANNELS = 32 };

/* The transformed weights are four times as large. With fewer tiles than this, reading them costs what is saved. */
enum { MIN_TILES = 16 };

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
    const prt_conv_geometry *geometry = step->call.geometry;
    const size_t width = prt_cl_panel_width(prt_cl_style_of(step), geometry->output_channels);

    return (prt_cl_panels){
        .slot = {.place = PRT_CL_BUFFER, .stored = PRT_FLOAT32, .buffer = (cl_mem)step->packed},
        .batch = {1, {POINTS}},
        .columns = geometry->output_channels,
        .width = width,
        .batch_strides = {(int64_t)(prt_round_up(geometry->output_channels, width) * geometry->input_channels)}};
}

/* A tile's 36 vectors would not fit a GPU's registers, where neighbouring work-items coalesce anyway. */
static void begin_transform(prt_cl_builder *builder, prt_step *step, const char *name, prt_cl_slot output,
                            prt_cl_slot input)
{
    prt_cl_begin(builder, step, &prt_cl_file_winograd);
    if (prt_cl_style_of(step)->variant != PRT_VARIANT_CPU)
        builder->width = 1;
    prt_cl_define(builder, name, true);
    prt_cl_tensor(builder, "output", output);
    prt_cl_tensor(builder, "input", input);
}

static prt_status add_weight_transform(prt_step *step, const void *data, prt_cl_slot target, prt_cl_slot source)
{
    const prt_cl_panels *panels = data;
    const prt_conv_geometry *geometry = step->call.geometry;
    prt_cl_winograd_arguments arguments = {.filters = (int)panels->columns,
                                           .matrix_stride = (int)panels->batch_strides[0]};
    const size_t blocks = prt_cl_cut(step, 1, panels->width, geometry->input_channels, &arguments.blocks);
    prt_cl_builder builder;

    begin_transform(&builder, step, "OF_WEIGHTS", target, source);
    builder.width = 1;
    prt_cl_write(&builder, "#define EACH_OPERAND(DO)\n");
    return prt_cl_add_job(&builder, PRT_CL_EACH_ITEM, blocks * prt_divide_up(panels->columns, panels->width),
                          &arguments, sizeof arguments);
}

static prt_status pack_winograd(prt_step *step, void **packed)
{
    const prt_cl_panels panels = weight_panels(step);

    return prt_cl_run_packer(step, PRT_CONV_WEIGHTS, (POINTS + TAPS) * (size_t)panels.batch_strides[0],
                             add_weight_transform, &panels, packed);
}

static prt_status add_tile_transform(prt_cl_builder *builder, const prt_cl_chain *chain, size_t channels)
{
    const prt_conv_geometry *geometry = builder->step->call.geometry;
    const prt_tensor *input = builder->step->call.inputs[PRT_CONV_INPUT];
    const size_t across = tiles_along(&geometry->window.axes[1]);
    const bool on_cpu = prt_cl_style_of(builder->step)->variant == PRT_VARIANT_CPU;
    const prt_cl_panels panels = weight_panels(builder->step);
    prt_cl_window_axis axes[PRT_CL_MAX_WINDOW_AXES];

    prt_cl_describe_window(&geometry->window, axes);

    prt_cl_winograd_arguments arguments = {.x = axes[0],
                                           .y = axes[1],
                                           .image_stride = (int)input->strides[0],
                                           .line_stride = (int)input->strides[2],
                                           .pixel_stride = (int)input->strides[3],
                                           .depth = (int)geometry->input_channels,
                                           .panel_width = (int)panels.width,
                                           .matrix_stride = (int)panels.batch_strides[0]};
    const size_t blocks = prt_cl_cut_into(channels, across, on_cpu ? channels : 1, on_cpu ? 4 : 1, &arguments.blocks);

    prt_cl_write_epilogue(builder, chain, PRT_CL_PIXEL_AXIS, &arguments.epilogue);
    return prt_cl_add_job(builder, PRT_CL_EACH_ITEM, blocks * count_tiles(geometry) / across, &arguments,
                          sizeof arguments);
}

static prt_status describe_winograd(prt_step *step)
{
    const prt_conv_geometry *geometry = step->call.geometry;
    const size_t tiles = count_tiles(geometry), depth = geometry->input_channels, filters = geometry->output_channels;
    prt_cl_product product = {.left = prt_cl_workspace(step, PRT_FLOAT32, tiles * POINTS * depth),
                              .output_strides = {.batch = {(int64_t)filters}, .row = POINTS * (int64_t)filters},
                              .left_strides = {.batch = {(int64_t)depth}, .row = POINTS * (int64_t)depth},
                              .right = weight_panels(step),
                              .rows = tiles,
                              .taps = 1,
                              .depth = depth};
    prt_cl_builder builder;

    product.output = prt_cl_workspace(step, PRT_FLOAT32, tiles * POINTS * filters);
    begin_transform(&builder, step, "OF_INPUT", product.left, prt_cl_input(step, PRT_CONV_INPUT));
    PRT_TRY(add_tile_transform(&builder, &product.chain, depth));
    PRT_TRY(prt_cl_add_product(step, &product));
    prt_cl_describe_conv_chain(step, &product.chain);
    begin_transform(&builder, step, "OF_PRODUCTS", prt_cl_output(step, 0), product.output);
    prt_cl_tensor(&builder, "images", prt_cl_input(step, PRT_CONV_INPUT));
    prt_cl_tensor(&builder, "weights", product.right.slot);
    return add_tile_transform(&builder, &product.chain, filters);
}

/* Half cannot hold the transformed weights closely enough, and a phone lacks the bandwidth for the transformed tiles.
 */
bool prt_cl_suits_winograd(const prt_step *step)
{
    const prt_conv_geometry *geometry = step->call.geometry;
    const prt_tensor *weights = step->call.inputs[PRT_CONV_WEIGHTS];
    const size_t channels[] = {geometry->input_channels, geometry->output_channels};
    const size_t most_bytes = prt_cl_memory.largest_buffer(step->shared) / 8;

    if (step->forbid_winograd || prt_cl_style_of(step)->variant == PRT_VARIANT_MOBILE ||
        weights->constness != PRT_CONSTANT || prt_cl_stored_type(step, weights->type) != PRT_FLOAT32 ||
        geometry->groups != 1 || geometry->window.rank != 2)
        return false;
    for (size_t i = 0; i < 2; i++) {
        const prt_window_axis *axis = &geometry->window.axes[i];

        if (axis->kernel != 3 || axis->stride != 1 || axis->dilation != 1 || axis->output < 2 * TILE_SIDE ||
            channels[i] < MIN_CHANNELS || channels[i] % CHANNEL_MULTIPLE != 0 ||
            count_tiles(geometry) * channels[i] > most_bytes / (POINTS * sizeof(float)))
            return false;
    }
    return count_tiles(geometry) >= MIN_TILES && prt_tensor_bytes(weights) <= most_bytes;
}

const char *prt_cl_claim_winograd(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {
        PRT_CL_BASE("winograd", .run = prt_cl_run, .pack = pack_winograd, .unpack = prt_cl_unpack), describe_winograd,
        true};

    prt_cl_request_channel_runs(&claim->inputs[PRT_CONV_INPUT], step->call.inputs[PRT_CONV_INPUT]);
    claim->inputs[PRT_CONV_WEIGHTS].layout = PRT_LAYOUT_UNREAD;
    return prt_cl_accept_conv(step, claim, &kernel);
}
