/* Linear and cubic Resize along two axes that are neighbours in memory. Each input row that is needed is resampled
 * once, and an output row blends a few of those. */
#include "kernels/ops/image/resize.h"
#include "backends/simd/int8/int8.h"
#include "backends/simd/ops/movement.h"

/* The tensors are [images, rows, columns, across.width]. */
typedef struct resizing {
    const prt_step *step;
    const prt_resize_axis *down; /* NULL if only the columns change */
    prt_resampling across;
    size_t images, input_rows, output_rows, input_row_floats;
    size_t taps, slot_floats; /* a worker keeps `taps` resampled rows */
} resizing;

/* Walks outward from the innermost axis. Axes that have one position on both sides take no part. */
static bool describe_resizing(const prt_call *call, const uint8_t *order, resizing *job)
{
    const prt_resize_geometry *geometry = call->geometry;
    const prt_shape *input = &call->inputs[0]->shape, *output = &call->outputs[0]->shape;

    *job = (resizing){.across.width = 1, .images = 1, .input_rows = 1, .output_rows = 1, .taps = 1};
    for (size_t place = input->rank; place-- > 0;) {
        const prt_resize_axis *axis = &geometry->axes[order[place]];
        const size_t before = (size_t)input->dims[order[place]], after = (size_t)output->dims[order[place]];

        if (axis->is_identity) {
            *(job->across.indices ? &job->images : &job->across.width) *= before;
        } else if (!job->across.indices) {
            job->across = (prt_resampling){after, axis->taps, job->across.width, axis->indices, axis->weights};
            job->input_row_floats = before * job->across.width;
        } else if (!job->down && job->images == 1) {
            job->down = axis;
            job->taps = axis->taps;
            job->input_rows = before;
            job->output_rows = after;
        } else {
            return false;
        }
    }
    job->slot_floats = prt_round_up(job->across.positions * job->across.width, PRT_MAX_LANES) + PRT_MAX_LANES;
    return job->across.indices != NULL;
}

/* What a worker knows about its slots, after the rows themselves. */
static size_t bookkeeping_floats(const resizing *job)
{
    return job->taps * (sizeof(size_t) + sizeof(float *)) / sizeof(float);
}

/* 8-bit rows pass through one row of floats, after the bookkeeping. */
static size_t conversion_floats(const prt_call *call, const resizing *job)
{
    return call->inputs[0]->type == PRT_FLOAT32 ? 0 : PRT_MAX(job->input_row_floats, job->slot_floats);
}

static const float *row_as_floats(const resizing *job, size_t row, float *converted)
{
    const prt_tensor *input = job->step->call.inputs[0];

    if (input->type == PRT_FLOAT32)
        return (const float *)input->data + row * job->input_row_floats;

    prt_byte_source bytes = prt_byte_source_of(input, 0);

    bytes.data += row * job->input_row_floats;
    prt_step_byte_kernels(job->step)->dequantize(&bytes, job->input_row_floats, 1, converted);
    return converted;
}

static prt_status bind_resize(prt_step *step)
{
    resizing *job = step->state;
    uint8_t order[PRT_MAX_RANK];

    prt_shared_order(&step->call, order);
    if (!describe_resizing(&step->call, order, job))
        return prt_fail(step->call.error, PRT_UNSUPPORTED, "the resized axes are no neighbours in memory");
    return prt_simd_reserve(step, prt_saturating_add(prt_saturating_multiply(job->taps, job->slot_floats),
                                                     bookkeeping_floats(job) + conversion_floats(&step->call, job)));
}

static void resize_rows(void *data, size_t worker, size_t first, size_t end)
{
    static const int32_t only_row = 0;
    static const float whole = 1;
    const resizing *job = data;
    const prt_movement_kernels *kernels = prt_movement_kernels_of(job->step);
    const size_t row_floats = job->across.positions * job->across.width, taps = job->taps;
    const prt_tensor *output = job->step->call.outputs[0];
    const prt_quantization whole_numbers = prt_read_quantization(output->type, NULL, NULL);
    float *slots = prt_simd_scratch(job->step, worker);
    size_t *held = (size_t *)(slots + taps * job->slot_floats);
    const float **rows = (const float **)(held + taps);
    float *converted = (float *)(rows + taps);

    for (size_t slot = 0; slot < taps; slot++)
        held[slot] = SIZE_MAX;
    for (size_t row = first, image = first / job->output_rows, y = first % job->output_rows; row < end; row++) {
        const int32_t *indices = job->down ? job->down->indices + y * taps : &only_row;

        /* The taps are neighbouring rows, so no two of them want the same slot. */
        for (size_t tap = 0; tap < taps; tap++) {
            const size_t source = image * job->input_rows + (size_t)indices[tap];
            const size_t slot = taps == 2 ? source & 1 : source % taps;

            rows[tap] = slots + slot * job->slot_floats;
            if (held[slot] != source)
                kernels->resample(&job->across, row_as_floats(job, source, converted), slots + slot * job->slot_floats);
            held[slot] = source;
        }
        kernels->blend(rows, job->down ? job->down->weights + y * taps : &whole, taps, row_floats,
                       output->type == PRT_FLOAT32 ? (float *)output->data + row * row_floats : converted);
        if (output->type != PRT_FLOAT32)
            prt_step_byte_kernels(job->step)->quantize(converted, row_floats, &whole_numbers,
                                                       (uint8_t *)output->data + row * row_floats);
        if (++y == job->output_rows) {
            y = 0;
            image++;
        }
    }
}

static prt_status run_resize(prt_step *step)
{
    resizing *job = step->state;

    job->step = step;
    prt_simd_split(step, job->images * job->output_rows, 1, prt_tensor_count(step->call.outputs[0]) / 2, resize_rows,
                   job);
    return PRT_OK;
}

const char *prt_simd_claim_resize(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {
        .name = "resize", .state_size = sizeof(resizing), .bind = bind_resize, .run = run_resize};
    const prt_call *call = &step->call;
    const prt_resize_geometry *geometry = call->geometry;
    resizing trial;

    if (geometry->mode == PRT_RESIZE_NEAREST || prt_shape_equal(&call->inputs[0]->shape, &call->outputs[0]->shape)) {
        bool only_copies = call->inputs[0]->type == call->outputs[0]->type;

        for (size_t axis = 0; axis < call->inputs[0]->shape.rank; axis++)
            only_copies &= geometry->axes[axis].taps == 1;
        if (only_copies)
            return prt_simd_claim_nearest_resize(step, claim);
    }

    const bool keeps_bytes = prt_type_in(call->outputs[0]->type, PRT_BYTE_TYPES);
    const char *reason = keeps_bytes ? NULL : prt_simd_refuse_unless_bare(step);
    if (reason || geometry->extrapolates)
        return reason ? reason : "the crop leaves the input";

    /* What the graph returns must be plain, and of an enlargement's two tensors the input is cheaper to reorder. */
    prt_layout_request layout = prt_layout_like(call->inputs[0]);
    if ((prt_is_graph_output(step) && prt_tensor_count(call->outputs[0]) > prt_tensor_count(call->inputs[0])) ||
        !describe_resizing(call, layout.order, &trial))
        prt_order_contiguous(call->inputs[0]->shape.rank, layout.order);
    if (!describe_resizing(call, layout.order, &trial))
        return "the simd kernel resizes two neighbouring axes";
    claim->kernel = &kernel;
    claim->inputs[0] = claim->outputs[0] = layout;
    return NULL;
}

PRT_CLAIM(RESIZE, prt_simd_claim_resize);
