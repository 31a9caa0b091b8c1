/* RoiAlign. The threads share the rows of all regions. */
#include "kernels/ops/detection/roi_align.h"

#include "backends/simd/image/pixel_blend.h"

enum { USUAL_SAMPLES = 2 };

typedef struct measured_roi {
    int64_t image;
    prt_roi_side sides[2];
} measured_roi;

typedef struct roi_align_args {
    const prt_step *step;
    const measured_roi *rois;
} roi_align_args;

static void pool_bin(const measured_roi *roi, int64_t row, int64_t column, prt_pixel_blend *blend)
{
    const prt_roi_side *down = &roi->sides[0], *across = &roi->sides[1];
    const double share = blend->takes_max ? 1 : 1 / (double)PRT_MAX(down->samples * across->samples, 1);

    for (int64_t i = 0; i < down->samples; i++) {
        const prt_neighbours y = prt_find_neighbours(down, row, i);

        for (int64_t j = 0; j < across->samples; j++) {
            const prt_neighbours x = prt_find_neighbours(across, column, j);

            for (size_t corner = 0; corner < 4; corner++)
                prt_add_tap(blend, y.positions[corner / 2] * (size_t)across->length + x.positions[corner % 2],
                            (float)(share * y.weights[corner / 2] * x.weights[corner % 2]));
        }
    }
    prt_finish_pixel(blend);
}

static void align_rows(void *data, size_t worker, size_t first, size_t end)
{
    const roi_align_args *args = data;
    const int64_t *dims = args->step->call.outputs[0]->shape.dims;
    prt_pixel_blend blend;

    (void)worker;
    prt_begin_pixel_blend(args->step, &blend);
    blend.takes_max = PRT_PARAMS(&args->step->call, prt_roi_align_params)->takes_max;
    for (int64_t line = (int64_t)first; line < (int64_t)end; line++) {
        const int64_t region = line / dims[2], row = line % dims[2];

        prt_seek_pixel(args->step, &blend, (size_t)args->rois[region].image, (size_t)region, (size_t)(row * dims[3]));
        for (int64_t column = 0; column < dims[3]; column++)
            pool_bin(&args->rois[region], row, column, &blend);
    }
}

static prt_status run_roi_align(prt_step *step)
{
    const prt_tensor *output = step->call.outputs[0];
    const size_t count = (size_t)output->shape.dims[0];
    measured_roi *rois = prt_scratch(&step->call, count, sizeof *rois);

    if (!rois)
        return prt_out_of_memory(step->call.error);
    for (size_t i = 0; i < count; i++)
        PRT_TRY(prt_measure_roi(&step->call, i, &rois[i].image, rois[i].sides));
    prt_simd_split(step, count * (size_t)output->shape.dims[2], 1, prt_tensor_count(output) * PRT_ROI_ALIGN_CYCLES,
                   align_rows, &(roi_align_args){step, rois});
    return PRT_OK;
}

const char *prt_simd_claim_roi_align(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "roi_align", .run = run_roi_align};
    const size_t ratio = (size_t)PRT_PARAMS(&step->call, prt_roi_align_params)->sampling_ratio;
    const size_t samples = ratio ? PRT_MIN(ratio, PRT_MAX_ROI_SAMPLES) : USUAL_SAMPLES;

    claim->kernel = &kernel;
    return prt_claim_pixel_blend(step, 4 * samples * samples, claim);
}

PRT_CLAIM(ROI_ALIGN, prt_simd_claim_roi_align);
