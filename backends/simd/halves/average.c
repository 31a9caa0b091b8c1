/* The mean of each channel of a channels-last image of halves. A sum in half would stop growing after about a thousand
 * pixels, so this one is in float32.
 *
 * The image is read as rows of several pixels, which fill the vectors however few the channels are. A task adds up a
 * band of those rows. The bands' sums are then added in double. */
#include <string.h>

#include "backends/simd/halves/halves.h"
#include "backends/simd/stage.h"

enum { MIN_ROW_FLOATS = 256, BAND_ROWS = 64 };

typedef struct average_args {
    const prt_step *step;
    size_t images, channels, image_size;
    size_t row_size, bands; /* in each image, whose last row may be shorter */
} average_args;

static average_args describe(const prt_step *step)
{
    const prt_tensor *input = step->call.inputs[0];
    average_args args = {
        .step = step, .images = (size_t)input->shape.dims[0], .channels = (size_t)input->shape.dims[1]};

    args.image_size = prt_tensor_count(input) / args.images;
    args.row_size = PRT_MIN(prt_divide_up(MIN_ROW_FLOATS, args.channels) * args.channels, args.image_size);
    args.bands = prt_divide_up(args.image_size, BAND_ROWS * args.row_size);
    return args;
}

/* The micro-kernel may read beyond a band's sums, so slack keeps it from those of another thread. */
static size_t band_stride(const average_args *args)
{
    return args->row_size + PRT_SLACK / sizeof(float);
}

static float *sums_of(const average_args *args, size_t band)
{
    return (float *)args->step->workspace->data + band * band_stride(args);
}

static void add_row(prt_isa isa, uint16_t *row, size_t count, float *sums)
{
    prt_float_tile tile;

    for (size_t done = 0; done < count; done += PRT_STAGE_FLOATS) {
        const size_t columns = PRT_MIN(count - done, PRT_STAGE_FLOATS);
        const prt_out_matrix target = prt_contiguous_matrix(sums + done, 1, columns);

        prt_elementwise_kernels_for(isa)->functions[PRT_ADD](
            &(prt_elementwise_args){.target = target,
                                    .x = prt_as_input(target),
                                    .y = prt_widen_tile(isa, (prt_half_matrix){row + done, 0, 1, 1, columns}, &tile)});
    }
}

/* Bands are counted over all images. */
static void add_bands(void *data, size_t worker, size_t first, size_t end)
{
    const average_args *args = data;
    const size_t band_size = BAND_ROWS * args->row_size;

    (void)worker;
    for (size_t band = first; band < end; band++) {
        uint16_t *image = (uint16_t *)args->step->call.inputs[0]->data + band / args->bands * args->image_size;
        const size_t start = band % args->bands * band_size, stop = PRT_MIN(start + band_size, args->image_size);

        memset(sums_of(args, band), 0, args->row_size * sizeof(float));
        for (size_t at = start; at < stop; at += args->row_size)
            add_row(prt_simd_isa(args->step), image + at, PRT_MIN(stop - at, args->row_size), sums_of(args, band));
    }
}

static float mean_of(const average_args *args, size_t image, size_t channel)
{
    double sum = 0;

    for (size_t band = image * args->bands; band < (image + 1) * args->bands; band++)
        for (size_t at = channel; at < args->row_size; at += args->channels)
            sum += sums_of(args, band)[at];
    return (float)(sum * (double)args->channels / (double)args->image_size);
}

static void store_means(const average_args *args)
{
    const prt_tensor *output = args->step->call.outputs[0];
    const size_t count = prt_tensor_count(output);
    prt_float_tile tile;

    for (size_t done = 0; done < count; done += PRT_STAGE_FLOATS) {
        const size_t columns = PRT_MIN(count - done, PRT_STAGE_FLOATS);
        float *means = output->stored == PRT_FLOAT32 ? (float *)output->data + done : tile.elements;

        for (size_t i = 0; i < columns; i++)
            means[i] = mean_of(args, (done + i) / args->channels, (done + i) % args->channels);
        if (output->stored == PRT_FLOAT16)
            prt_narrow_tile(prt_simd_isa(args->step), &tile,
                            (prt_half_matrix){(uint16_t *)output->data + done, 0, 1, 1, columns});
    }
}

static prt_status bind_average(prt_step *step)
{
    const average_args args = describe(step);

    step->workspace_bytes = args.images * args.bands * band_stride(&args) * sizeof(float);
    return PRT_OK;
}

static prt_status run_average(prt_step *step)
{
    average_args args = describe(step);

    prt_simd_split(step, args.images * args.bands, 1, 3 * args.images * args.image_size / PRT_ELEMENTWISE_PER_CYCLE,
                   add_bands, &args);
    store_means(&args);
    return PRT_OK;
}

bool prt_simd_claim_half_average(const prt_step *step, uint32_t axes, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "average_of_halves", .bind = bind_average, .run = run_average};
    const prt_tensor *input = step->call.inputs[0];
    const size_t rank = input->shape.rank;

    if (input->type != PRT_FLOAT32 || input->stored != PRT_FLOAT16 || prt_tensor_count(input) == 0 || rank < 3 ||
        axes != (1U << rank) - (1U << 2) || !prt_tensor_is_channels_last(input) || step->call.node->epilogue ||
        !prt_elementwise_kernels_for(prt_simd_isa(step))->functions[PRT_ADD])
        return false;
    claim->kernel = &kernel;
    claim->inputs[0] = (prt_layout_request){.layout = PRT_LAYOUT_CHANNELS_LAST, .stored = PRT_FLOAT16};
    claim->outputs[0].stored = prt_simd_stored_result(step);
    return true;
}
