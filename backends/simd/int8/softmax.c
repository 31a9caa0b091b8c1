/* Softmax of 8-bit tensors, through floats, one fiber at a time. */
#include "backends/simd/int8/int8.h"
#include "kernels/ops/quantized/qlinear.h"

/* Each worker has a fiber of floats, and one of bytes. */
static size_t softmax_worker_bytes(const prt_step *step)
{
    return prt_round_up(PRT_GEOMETRY(&step->call, prt_axis_split)->length, PRT_ALIGNMENT) * (sizeof(float) + 1);
}

static prt_status bind_softmax(prt_step *step)
{
    step->workspace_bytes = prt_worker_count(&step->call) * softmax_worker_bytes(step);
    return PRT_OK;
}

static void softmax_fibers(void *data, size_t worker, size_t first, size_t end)
{
    const prt_step *step = data;
    const prt_axis_split split = *PRT_GEOMETRY(&step->call, prt_axis_split);
    const prt_quantization result = prt_result_quantization(&step->call);
    const prt_int8_kernels *kernels = prt_int8_kernels_of(step);
    const float scale = prt_operand_quantization(&step->call, 0).scale;
    float *probabilities = (float *)((uint8_t *)step->workspace->data + worker * softmax_worker_bytes(step));
    uint8_t *bytes = (uint8_t *)(probabilities + prt_round_up(split.length, PRT_ALIGNMENT));

    for (size_t fiber = first; fiber < end; fiber++) {
        const size_t start = prt_fiber_start(&split, fiber);
        prt_int8_source source = prt_int8_source_of(step->call.inputs[0], 0);
        uint8_t *target = (uint8_t *)step->call.outputs[0]->data + start;

        for (size_t index = 0; split.inner > 1 && index < split.length; index++)
            bytes[index] = source.data[start + index * split.inner];
        source.data = split.inner > 1 ? bytes : source.data + start;
        kernels->softmax(&source, split.length, scale, probabilities);
        kernels->quantize(probabilities, split.length, &result, split.inner > 1 ? bytes : target);
        for (size_t index = 0; split.inner > 1 && index < split.length; index++)
            target[index * split.inner] = bytes[index];
    }
}

static prt_status run_softmax(prt_step *step)
{
    prt_simd_split(step, prt_fiber_count(PRT_GEOMETRY(&step->call, prt_axis_split)), 1,
                   prt_tensor_count(step->call.outputs[0]) * PRT_SOFTMAX_CYCLES, softmax_fibers, step);
    return PRT_OK;
}

static const prt_kernel softmax_kernel = {.name = "int8_softmax", .bind = bind_softmax, .run = run_softmax};

const char *prt_simd_claim_integer_softmax(const prt_step *step, prt_claim *claim)
{
    claim->kernel = &softmax_kernel;
    return prt_integer_refusal(&step->call);
}

PRT_CLAIM(INTEGER_SOFTMAX, prt_simd_claim_integer_softmax);
