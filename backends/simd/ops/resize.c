/* Linear and cubic Resize along two axes that are neighbours in memory. Each input row that is needed is resampled
 * once, and an output row blends a few of those. */
#include "kernels/ops/image/resize.h"
#include "backends/simd/claims.h"
#include "backends/simd/int8/int8.h"
#include "kernels/simd/interpolate.h"

/* The tensors are [images, rows, columns, across.width]. */
typedef struct resize_state {
    const prt_step *step;
    const prt_resize_axis *down; /* NULL if only the columns change */
    prt_resample_args across;
    size_t images, input_rows, output_rows, input_row_floats;
    size_t taps, slot_floats; /* a worker keeps `taps` resampled rows */
} resize_state;

/* Walks outward from the innermost axis. Axes that have one position on both sides take no part. */
static bool describe_resize(const prt_call *call, const uint8_t *order, resize_state *args)
{
    const prt_resize_geometry *geometry = PRT_GEOMETRY(call, prt_resize_geometry);
    const prt_shape *input = &call->inputs[0]->shape, *output = &call->outputs[0]->shape;

    *args = (resize_state){.across.width = 1, .images = 1, .input_rows = 1, .output_rows = 1, .taps = 1};
    for (size_t place = input->rank; place-- > 0;) {
        const prt_resize_axis *axis = &geometry->axes[order[place]];
        const size_t before = (size_t)input->dims[order[place]], after = (size_t)output->dims[order[place]];

        if (axis->is_identity && args->across.indices) {
            args->images *= before;
        } else if (axis->is_identity) {
            args->across.width *= before;
        } else if (!args->across.indices) {
            args->across = (prt_resample_args){.positions = after,
                                               .taps = axis->taps,
                                               .width = args->across.width,
                                               .indices = axis->indices,
                                               .weights = axis->weights};
            args->input_row_floats = before * args->across.width;
        } else if (!args->down && args->images == 1) {
            args->down = axis;
            args->taps = axis->taps;
            args->input_rows = before;
            args->output_rows = after;
        } else {
            return false;
        }
    }
    args->slot_floats = prt_round_up(args->across.positions * args->across.width, PRT_MAX_LANES) + PRT_MAX_LANES;
    return args->across.indices != NULL;
}

/* After the slots come the number of the input row that each holds, and the list of rows to blend. */
static size_t bookkeeping_floats(const resize_state *args)
{
    return args->taps * (sizeof(size_t) + sizeof(float *)) / sizeof(float);
}

/* 8-bit rows pass through one row of floats, after the bookkeeping. */
static size_t conversion_floats(const prt_call *call, const resize_state *args)
{
    return call->inputs[0]->type == PRT_FLOAT32 ? 0 : PRT_MAX(args->input_row_floats, args->slot_floats);
}

static const float *row_as_floats(const resize_state *args, size_t row, float *converted)
{
    const prt_tensor *input = args->step->call.inputs[0];

    if (input->type == PRT_FLOAT32)
        return (const float *)input->data + row * args->input_row_floats;

    prt_int8_source bytes = prt_int8_source_of(input, 0);

    bytes.data += row * args->input_row_floats;
    prt_int8_kernels_of(args->step)->dequantize(&bytes, args->input_row_floats, 1, converted);
    return converted;
}

static prt_status bind_resize(prt_step *step)
{
    resize_state *args = PRT_STATE(step, resize_state);
    uint8_t order[PRT_MAX_RANK];

    prt_shared_order(&step->call, order);
    if (!describe_resize(&step->call, order, args))
        return prt_fail(step->call.error, PRT_UNSUPPORTED, "the resized axes are no neighbours in memory");
    return prt_simd_reserve(step, prt_saturating_add(prt_saturating_multiply(args->taps, args->slot_floats),
                                                     bookkeeping_floats(args) + conversion_floats(&step->call, args)));
}

static void resize_rows(void *data, size_t worker, size_t first, size_t end)
{
    static const int32_t only_row = 0;
    static const float whole = 1;
    const resize_state *args = data;
    const prt_interpolate_kernels *kernels = prt_interpolate_kernels_for(prt_simd_isa(args->step));
    const size_t row_floats = args->across.positions * args->across.width, taps = args->taps;
    const prt_tensor *output = args->step->call.outputs[0];
    const prt_quantization whole_numbers = prt_read_quantization(output->type, NULL, NULL);
    float *slots = prt_simd_scratch(args->step, worker);
    size_t *held = (size_t *)(slots + taps * args->slot_floats);
    const float **rows = (const float **)(held + taps);
    float *converted = (float *)(rows + taps);

    for (size_t slot = 0; slot < taps; slot++)
        held[slot] = SIZE_MAX;
    for (size_t row = first, image = first / args->output_rows, y = first % args->output_rows; row < end; row++) {
        const int32_t *indices = args->down ? args->down->indices + y * taps : &only_row;

        /* The taps are neighbouring rows, so no two of them need the same slot. */
        for (size_t tap = 0; tap < taps; tap++) {
            const size_t source = image * args->input_rows + (size_t)indices[tap];
            const size_t slot = source % taps;

            rows[tap] = slots + slot * args->slot_floats;
            if (held[slot] != source)
                kernels->resample(&args->across, row_as_floats(args, source, converted),
                                  slots + slot * args->slot_floats);
            held[slot] = source;
        }
        kernels->blend(rows, args->down ? args->down->weights + y * taps : &whole, taps, row_floats,
                       output->type == PRT_FLOAT32 ? (float *)output->data + row * row_floats : converted);
        if (output->type != PRT_FLOAT32)
            prt_int8_kernels_of(args->step)
                ->quantize(converted, row_floats, &whole_numbers, (uint8_t *)output->data + row * row_floats);
        if (++y == args->output_rows) {
            y = 0;
            image++;
        }
    }
}

static prt_status run_resize(prt_step *step)
{
    resize_state *args = PRT_STATE(step, resize_state);

    args->step = step;
    prt_simd_split(step, args->images * args->output_rows, 1,
                   prt_tensor_count(step->call.outputs[0]) / PRT_RESIZE_PER_CYCLE, resize_rows, args);
    return PRT_OK;
}

const char *prt_simd_claim_resize(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {
        .name = "resize", .state_size = sizeof(resize_state), .bind = bind_resize, .run = run_resize};
    const prt_call *call = &step->call;
    const prt_resize_geometry *geometry = PRT_GEOMETRY(call, prt_resize_geometry);
    resize_state trial;

    if (geometry->mode == PRT_RESIZE_NEAREST || prt_shape_equal(&call->inputs[0]->shape, &call->outputs[0]->shape)) {
        bool only_copies = call->inputs[0]->type == call->outputs[0]->type;

        for (size_t axis = 0; axis < call->inputs[0]->shape.rank; axis++)
            only_copies &= geometry->axes[axis].taps == 1;
        if (only_copies)
            return prt_simd_claim_nearest_resize(step, claim);
    }

    const bool keeps_bytes = prt_type_in(call->outputs[0]->type, PRT_BYTE_TYPES);
    const char *reason = keeps_bytes ? NULL : prt_simd_refuse_unless_bare(step);
    if (reason)
        return reason;
    if (geometry->extrapolates)
        return "the crop leaves the input";

    /* What the graph returns must be contiguous, and of an enlargement's two tensors the input is cheaper to
     * reorder. */
    prt_layout_request layout = prt_layout_like(call->inputs[0]);
    if ((prt_is_graph_output(step) && prt_tensor_count(call->outputs[0]) > prt_tensor_count(call->inputs[0])) ||
        !describe_resize(call, layout.order, &trial))
        prt_order_contiguous(call->inputs[0]->shape.rank, layout.order);
    if (!describe_resize(call, layout.order, &trial))
        return "the simd kernel resizes two neighbouring axes";
    claim->kernel = &kernel;
    claim->inputs[0] = claim->outputs[0] = layout;
    return NULL;
}

PRT_CLAIM(RESIZE, prt_simd_claim_resize);
