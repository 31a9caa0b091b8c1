/* MaxUnpool and Col2Im, which put elements back into the planes that a window took them from. */
#include "backends/simd/planes/planes.h"

#include <string.h>

#include "backends/simd/stage.h"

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

typedef struct col2im_args {
    const prt_step *step;
    prt_window_axis axes[PRT_VOLUME_AXES];
    size_t taps, patches, image_floats; /* of one plane */
} col2im_args;

static void add_pixels(const prt_step *step, prt_matrix source, ptrdiff_t spacing, prt_out_matrix target)
{
    if (spacing == 1) {
        prt_elementwise_kernels_for(prt_simd_isa(step))
            ->functions[PRT_ADD](&(prt_elementwise_args){.target = target, .x = prt_as_input(target), .y = source});
        return;
    }
    for (size_t row = 0; row < target.rows; row++, source.data += source.row_stride, target.data += target.row_stride)
#pragma GCC unroll 4
        for (ptrdiff_t x = 0; x < (ptrdiff_t)target.columns; x++)
            target.data[x * spacing] += source.data[x];
}

/* Adds one tap of every patch to the images of some planes. */
static void add_tap(const col2im_args *args, size_t tap, prt_range planes)
{
    const prt_window_axis *depth = &args->axes[PRT_DEPTH], *height = &args->axes[PRT_HEIGHT];
    const prt_window_axis *width = &args->axes[PRT_WIDTH];
    const float *patches = (const float *)args->step->call.inputs[0]->data + tap * args->patches;
    float *images = args->step->call.outputs[0]->data;
    size_t counts[PRT_VOLUME_AXES];
    int64_t source = 0, target = 0, source_stride = 1, target_stride = 1;

    for (size_t index = PRT_VOLUME_AXES; index-- > 0;) {
        const prt_window_axis *axis = &args->axes[index];
        const int64_t start = (int64_t)(tap % (size_t)axis->kernel) * axis->dilation - axis->pad_begin;
        const prt_range inside = prt_inside_input(axis, start, (size_t)axis->output, axis->stride);

        if (inside.first == inside.end)
            return;
        counts[index] = inside.end - inside.first;
        source += (int64_t)inside.first * source_stride;
        target += (start + (int64_t)inside.first * axis->stride) * target_stride;
        source_stride *= axis->output;
        target_stride *= axis->input;
        tap /= (size_t)axis->kernel;
    }
    for (size_t plane = planes.first; plane < planes.end; plane++)
        for (int64_t z = 0; z < (int64_t)counts[PRT_DEPTH]; z++) {
            const float *from =
                patches + plane * args->taps * args->patches + source + z * height->output * width->output;
            float *to = images + plane * args->image_floats + target + z * depth->stride * height->input * width->input;

            add_pixels(args->step, (prt_matrix){from, width->output, 1}, width->stride,
                       (prt_out_matrix){.data = to,
                                        .row_stride = height->stride * width->input,
                                        .rows = counts[PRT_HEIGHT],
                                        .columns = counts[PRT_WIDTH]});
        }
}

/* As many planes go together as fill half of L1. */
static void add_planes(void *data, size_t worker, size_t first, size_t end)
{
    const col2im_args *args = data;
    const size_t bytes = args->image_floats * sizeof(float);
    const size_t together = prt_divide_up(prt_simd_processor(args->step)->l1_bytes / 2, bytes);

    (void)worker;
    for (; first < end; first += together) {
        const size_t count = PRT_MIN(end - first, together);

        memset((char *)args->step->call.outputs[0]->data + first * bytes, 0, count * bytes);
        for (size_t tap = 0; tap < args->taps; tap++)
            add_tap(args, tap, (prt_range){first, first + count});
    }
}

static prt_status run_col2im(prt_step *step)
{
    const prt_window *window = PRT_GEOMETRY(&step->call, prt_window);
    col2im_args args = {.step = step,
                        .taps = prt_window_taps(window),
                        .patches = prt_window_output_size(window),
                        .image_floats = prt_window_input_size(window)};

    prt_window_as_volume(window, args.axes);
    prt_simd_split(step, prt_shape_product(&step->call.outputs[0]->shape, 0, 2), 1,
                   prt_tensor_count(step->call.inputs[0]), add_planes, &args);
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
