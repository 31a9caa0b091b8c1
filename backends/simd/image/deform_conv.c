/* DeformConv as a GEMM. A is built for some output pixels at a time, by blending pixels of the channels-last input. */
#include "kernels/ops/conv/deform_conv.h"

#include "backends/simd/gemm/gemm.h"
#include "backends/simd/image/pixel_blend.h"

typedef struct deform_args {
    const prt_step *step;
    const prt_conv_geometry *geometry;
    prt_window_2d window;
    size_t taps, positions; /* of one output plane */
    prt_panels panels;      /* of the first group */
    prt_simd_epilogue epilogue;
} deform_args;

static void describe(const prt_step *step, deform_args *args)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(&step->call, prt_conv_geometry);

    args->step = step;
    args->geometry = geometry;
    prt_window_as_2d(&geometry->window, &args->window);
    args->taps = prt_window_taps(&geometry->window);
    args->positions = prt_window_output_size(&geometry->window);
    args->panels = prt_panels_for(prt_simd_processor(step), geometry->input_channels / geometry->groups * args->taps,
                                  geometry->output_channels / geometry->groups);
}

/* Collects the corners around a point that are inside the input. */
static void add_corners(const prt_window_2d *window, double y, double x, float factor, prt_pixel_blend *blend)
{
    if (!(y >= -1 && y < (double)window->height.input && x >= -1 && x < (double)window->width.input))
        return;

    const int64_t top = (int64_t)(y + 1) - 1, left = (int64_t)(x + 1) - 1;
    const float down = (float)(y - (double)top), across = (float)(x - (double)left);

    for (int64_t row = PRT_MAX(top, 0); row < PRT_MIN(top + 2, window->height.input); row++)
        for (int64_t column = PRT_MAX(left, 0); column < PRT_MIN(left + 2, window->width.input); column++)
            prt_add_tap(blend, (size_t)(row * window->width.input + column),
                        factor * (row > top ? down : 1 - down) * (column > left ? across : 1 - across));
}

/* Fills every tap of `blend->channels` channels from `channel` on, which share their offsets and their group. A row of
 * A is [group, tap, channel of the group]. */
static void gather_taps(const deform_args *args, size_t image, prt_range positions, size_t channel, float *a,
                        prt_pixel_blend *blend)
{
    const prt_call *call = &args->step->call;
    const prt_window_axis *height = &args->window.height, *width = &args->window.width;
    const prt_tensor *mask = prt_input(call, PRT_DEFORM_MASK);
    const size_t channels = args->geometry->input_channels, grouped = channels / args->geometry->groups;
    const size_t offset_groups = (size_t)PRT_PARAMS(call, prt_deform_params)->offset_groups;
    const size_t first_sample = (image * offset_groups + channel / (channels / offset_groups)) * args->taps;

    blend->image = (const float *)call->inputs[PRT_DEFORM_INPUT]->data +
                   image * channels * (size_t)(height->input * width->input) + channel;
    for (size_t tap = 0; tap < args->taps; tap++) {
        const size_t sample = (first_sample + tap) * args->positions;
        const float *offsets = (const float *)call->inputs[PRT_DEFORM_OFFSETS]->data + 2 * sample;
        const int64_t top = (int64_t)tap / width->kernel * height->dilation - height->pad_begin;
        const int64_t left = (int64_t)tap % width->kernel * width->dilation - width->pad_begin;
        int64_t y = (int64_t)positions.first / width->output, x = (int64_t)positions.first % width->output;

        blend->target = a + (channel / grouped * args->taps + tap) * grouped + channel % grouped;
        for (size_t position = positions.first; position < positions.end; position++) {
            add_corners(&args->window, (double)(top + y * height->stride) + offsets[position],
                        (double)(left + x * width->stride) + offsets[args->positions + position],
                        mask ? ((const float *)mask->data)[sample + position] : 1, blend);
            prt_finish_pixel(blend);
            if (++x == width->output) {
                x = 0;
                y++;
            }
        }
    }
}

static void convolve_block(const deform_args *args, size_t image, prt_range positions, float *a)
{
    const prt_conv_geometry *geometry = args->geometry;
    const prt_processor *processor = prt_simd_processor(args->step);
    const size_t channels = geometry->input_channels, grouped = channels / geometry->groups;
    const size_t moved = channels / (size_t)PRT_PARAMS(&args->step->call, prt_deform_params)->offset_groups;
    const size_t row = image * args->positions + positions.first, rows = positions.end - positions.first;
    const prt_out_matrix output =
        prt_contiguous_matrix(args->step->call.outputs[0]->data, 0, geometry->output_channels);
    prt_pixel_blend blend = {.kernels = prt_interpolate_kernels_for(processor->isa),
                             .pixel_stride = channels,
                             .channel_stride = 1,
                             .target_pixel_stride = channels * args->taps,
                             .target_channel_stride = 1};

    for (size_t channel = 0; channel < channels; channel += blend.channels) {
        blend.channels = PRT_MIN(grouped - channel % grouped, moved - channel % moved);
        gather_taps(args, image, positions, channel, a, &blend);
    }
    for (size_t group = 0; group < geometry->groups; group++) {
        prt_gemm gemm = {.processor = processor,
                         .a = a + group * args->panels.k,
                         .a_stride = (ptrdiff_t)blend.target_pixel_stride,
                         .b = args->panels,
                         .c = prt_submatrix(output, row, rows, group * args->panels.n, args->panels.n),
                         .epilogue = &args->epilogue,
                         .row = row,
                         .column = group * args->panels.n};

        gemm.b.data += group * prt_panels_size(processor, &args->panels);
        prt_gemm_compute(&gemm, 0, prt_panel_count(&args->panels));
    }
}

static void convolve_pixels(void *data, size_t worker, size_t first, size_t end)
{
    const deform_args *args = data;

    while (first < end) {
        const size_t position = first % args->positions;
        const size_t count = PRT_MIN(PRT_MIN(end - first, args->positions - position), PRT_CONV_BLOCK_PIXELS);

        convolve_block(args, first / args->positions, (prt_range){position, position + count},
                       prt_simd_scratch(args->step, worker));
        first += count;
    }
}

static prt_status bind_deform_conv(prt_step *step)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(&step->call, prt_conv_geometry);

    return prt_simd_reserve(step, prt_saturating_multiply(geometry->input_channels * prt_window_taps(&geometry->window),
                                                          PRT_CONV_BLOCK_PIXELS));
}

/* The weights are packed in every run, which costs as much as a few pixels. */
static prt_status run_deform_conv(prt_step *step)
{
    prt_call *call = &step->call;
    deform_args args;

    describe(step, &args);

    const size_t groups = args.geometry->groups, pixels = args.geometry->batch * args.positions;
    const size_t size = prt_saturating_multiply(groups, prt_panels_size(prt_simd_processor(step), &args.panels));
    float *weights = prt_scratch(call, prt_saturating_add(size, PRT_MAX_LANES), sizeof *weights);

    if (!weights)
        return prt_out_of_memory(call->error);
    prt_pack_matrices(step, &args.panels,
                      (prt_matrix){call->inputs[PRT_DEFORM_WEIGHTS]->data, 1, (ptrdiff_t)args.panels.k}, args.taps,
                      groups, (ptrdiff_t)(args.panels.k * args.panels.n), weights);
    args.panels.data = weights;
    prt_simd_epilogue_begin(&args.epilogue, prt_input(call, PRT_DEFORM_BIAS));
    prt_simd_split(step, pixels, 1, pixels * size / prt_simd_processor(step)->lanes, convolve_pixels, &args);
    return PRT_OK;
}

const char *prt_simd_claim_deform_conv(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "deform_conv", .bind = bind_deform_conv, .run = run_deform_conv};

    if (PRT_GEOMETRY(&step->call, prt_conv_geometry)->window.rank != 2)
        return "the simd kernel is for two spatial axes";
    claim->kernel = &kernel;
    claim->inputs[PRT_DEFORM_INPUT].layout = claim->outputs[0].layout = PRT_LAYOUT_CHANNELS_LAST;
    return prt_simd_refuse_unless_bare(step);
}

PRT_CLAIM(DEFORM_CONV, prt_simd_claim_deform_conv);
