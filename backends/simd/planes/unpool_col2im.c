/* MaxUnpool and Col2Im, which put elements back into the planes that a window took them from. */
#include "backends/simd/planes/planes.h"

#include <string.h>

/* ---- MaxUnpool. An index may name any plane, and the last of equal ones wins, so it runs on one thread. ---- */

static prt_status run_unpool(prt_step *step)
{
    const prt_call *call = &step->call;
    const size_t count = prt_tensor_count(call->inputs[0]), limit = prt_tensor_count(call->outputs[0]);
    const float *values = call->inputs[0]->data;
    const int64_t *indices = call->inputs[1]->data;
    float *output = call->outputs[0]->data;

    /* The output is zeroed a piece ahead of the indices, so that it is still in the cache when the values arrive. */
    size_t zeroed = 0;

    for (size_t item = 0; item < count; item++) {
        const uint64_t index = (uint64_t)indices[item];

        if (index >= zeroed) {
            if (index >= limit)
                return call->node->op->run(&step->call); /* for its message */

            const size_t end = PRT_MIN((size_t)index + PRT_STAGE_FLOATS, limit);

            memset(output + zeroed, 0, (end - zeroed) * sizeof *output);
            zeroed = end;
        }
        output[index] = values[item];
    }
    memset(output + zeroed, 0, (limit - zeroed) * sizeof *output);
    return PRT_OK;
}

const char *prt_simd_claim_max_unpool(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "max_unpool", .run = run_unpool};

    claim->kernel = &kernel;
    return step->call.inputs[0]->type == PRT_FLOAT32 ? NULL : "the simd kernel is for float32";
}

PRT_CLAIM(MAX_UNPOOL, prt_simd_claim_max_unpool);

/* ---- Col2Im. The window's input is the image, and its output the patches. ---- */

/* Adds one tap of every patch to the image. */
static void add_tap(const prt_window_axis *axes, size_t tap, const float *patches, float *image)
{
    const prt_window_axis *depth = &axes[PRT_DEPTH], *height = &axes[PRT_HEIGHT], *width = &axes[PRT_WIDTH];
    int64_t starts[PRT_VOLUME_AXES];
    prt_range inside[PRT_VOLUME_AXES];

    for (size_t index = PRT_VOLUME_AXES; index-- > 0;) {
        const prt_window_axis *axis = &axes[index];

        starts[index] = (int64_t)(tap % (size_t)axis->kernel) * axis->dilation - axis->pad_begin;
        inside[index] = prt_inside_input(axis, starts[index], (size_t)axis->output, axis->stride);
        tap /= (size_t)axis->kernel;
    }
    for (int64_t z = (int64_t)inside[PRT_DEPTH].first; z < (int64_t)inside[PRT_DEPTH].end; z++)
        for (int64_t y = (int64_t)inside[PRT_HEIGHT].first; y < (int64_t)inside[PRT_HEIGHT].end; y++) {
            const int64_t slice = starts[PRT_DEPTH] + z * depth->stride, row = starts[PRT_HEIGHT] + y * height->stride;
            const float *source = patches + (z * height->output + y) * width->output;
            float *line = image + (slice * height->input + row) * width->input;

            for (size_t x = inside[PRT_WIDTH].first; x < inside[PRT_WIDTH].end; x++)
                line[starts[PRT_WIDTH] + (int64_t)x * width->stride] += source[x];
        }
}

static void add_planes(void *data, size_t worker, size_t first, size_t end)
{
    const prt_call *call = data;
    const prt_window *window = PRT_GEOMETRY(call, prt_window);
    const size_t taps = prt_window_taps(window), patches = prt_window_output_size(window);
    const size_t size = prt_window_input_size(window);
    prt_window_axis axes[PRT_VOLUME_AXES];

    (void)worker;
    prt_window_as_volume(window, axes);
    for (size_t plane = first; plane < end; plane++) {
        float *image = memset((float *)call->outputs[0]->data + plane * size, 0, size * sizeof *image);

        for (size_t tap = 0; tap < taps; tap++)
            add_tap(axes, tap, (const float *)call->inputs[0]->data + (plane * taps + tap) * patches, image);
    }
}

static prt_status run_col2im(prt_step *step)
{
    prt_simd_split(step, prt_shape_product(&step->call.outputs[0]->shape, 0, 2), 1,
                   prt_tensor_count(step->call.inputs[0]), add_planes, &step->call);
    return PRT_OK;
}

const char *prt_simd_claim_col2im(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "col2im", .run = run_col2im};
    prt_window_axis axes[PRT_VOLUME_AXES];

    claim->kernel = &kernel;
    if (!prt_window_as_volume(PRT_GEOMETRY(&step->call, prt_window), axes))
        return "the simd kernel is for at most three spatial axes";
    return prt_simd_refuse_unless_bare(step);
}

PRT_CLAIM(COL2IM, prt_simd_claim_col2im);
