/* QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear between float32 and 8 bits, with one scale for the tensor
 * or for each long run of its elements. With one scale, each keeps its input's layout. */
#include "backends/simd/int8/int8.h"

#include <string.h>

enum { INPUT, SCALE, ZERO_POINT };

typedef struct convert_args {
    const prt_step *step;
    prt_quantization quantization;
    size_t run_length; /* the neighbouring elements that share a scale */
} convert_args;

static void quantize_range(void *data, size_t worker, size_t first, size_t end)
{
    const convert_args *args = data;
    const prt_call *call = &args->step->call;

    (void)worker;
    prt_int8_kernels_of(args->step)
        ->quantize((const float *)call->inputs[INPUT]->data + first, end - first, &args->quantization,
                   (uint8_t *)call->outputs[0]->data + first);
}

static void dequantize_range(void *data, size_t worker, size_t first, size_t end)
{
    const convert_args *args = data;
    const prt_call *call = &args->step->call;
    prt_int8_source source = prt_int8_source_of(call->inputs[INPUT], args->quantization.zero_point);

    (void)worker;
    source.data += first;
    prt_int8_kernels_of(args->step)
        ->dequantize(&source, end - first, args->quantization.scale, (float *)call->outputs[0]->data + first);
}

/* How many consecutive elements share each scale, which the runs take in turn. 0 if that is not so. */
static size_t run_length(const prt_call *call)
{
    const prt_quantize_geometry *geometry = PRT_GEOMETRY(call, prt_quantize_geometry);

    if (geometry->granularity != PRT_PER_BLOCK)
        return geometry->split.inner;
    return geometry->split.inner == 1 && geometry->split.length % geometry->block_size == 0 ? geometry->block_size : 0;
}

static void convert(const prt_step *step, prt_quantization quantization, size_t length, prt_range_task *task)
{
    const size_t count = prt_tensor_count(step->call.inputs[INPUT]);
    convert_args args = {.step = step, .quantization = quantization, .run_length = length};

    prt_simd_split(step, count, PRT_ALIGNMENT, count / PRT_INT8_ELEMENTWISE_PER_CYCLE, task, &args);
}

static void convert_runs(void *data, size_t worker, size_t first, size_t end)
{
    convert_args args = *(const convert_args *)data;
    const prt_call *call = &args.step->call;
    const prt_tensor *zero_points = prt_input(call, ZERO_POINT);
    const size_t length = args.run_length, scales = prt_tensor_count(call->inputs[SCALE]);
    prt_range_task *task = call->node->op->family == PRT_FAMILY_QUANTIZE ? quantize_range : dequantize_range;

    for (size_t run = first / length, which = run % scales; run * length < end; run++) {
        args.quantization.scale = ((const float *)call->inputs[SCALE]->data)[which];
        args.quantization.zero_point = zero_points ? (int32_t)prt_get_integer(zero_points, which) : 0;
        task(&args, worker, PRT_MAX(first, run * length), PRT_MIN(end, (run + 1) * length));
        which = which + 1 < scales ? which + 1 : 0;
    }
}

static prt_status run_conversion(prt_step *step)
{
    const prt_call *call = &step->call;
    const bool quantizes = call->node->op->family == PRT_FAMILY_QUANTIZE;
    const prt_type type = quantizes ? call->outputs[0]->type : call->inputs[INPUT]->type;

    if (call->inputs[SCALE]->constness == PRT_DATA)
        PRT_TRY(prt_check_scales(call, call->inputs[SCALE], "the scale"));
    convert(step, prt_read_quantization(type, NULL, NULL), run_length(call), convert_runs);
    return PRT_OK;
}

static const prt_kernel quantize_kernel = {.name = "quantize", .run = run_conversion};
static const prt_kernel dequantize_kernel = {.name = "dequantize", .run = run_conversion};

static const char *claim_runs(const prt_call *call, prt_type real, prt_type quantized, prt_claim *claim)
{
    const prt_quantize_params *params = PRT_PARAMS(call, prt_quantize_params);
    const bool has_one_scale = PRT_GEOMETRY(call, prt_quantize_geometry)->granularity == PRT_PER_TENSOR;

    if (!has_one_scale && run_length(call) < PRT_MIN_QUANTIZED_RUN)
        return "few neighbours share a scale";
    if (real != PRT_FLOAT32 || call->inputs[SCALE]->type != PRT_FLOAT32 || !prt_type_in(quantized, PRT_BYTE_TYPES) ||
        (params->precision && params->precision != PRT_FLOAT32))
        return "it converts between other types than float32 and 8-bit integers";
    if (has_one_scale)
        prt_keep_dense_order(call->inputs[INPUT], &claim->inputs[INPUT], &claim->outputs[0]);
    return NULL;
}

const char *prt_simd_claim_quantize(const prt_step *step, prt_claim *claim)
{
    claim->kernel = &quantize_kernel;
    return claim_runs(&step->call, step->call.inputs[INPUT]->type, step->call.outputs[0]->type, claim);
}

const char *prt_simd_claim_dequantize(const prt_step *step, prt_claim *claim)
{
    claim->kernel = &dequantize_kernel;
    return claim_runs(&step->call, step->call.outputs[0]->type, step->call.inputs[INPUT]->type, claim);
}

/* ---- DynamicQuantizeLinear. The workspace has a pair of bounds for each worker. ---- */

static prt_status bind_dynamic(prt_step *step)
{
    step->workspace_bytes = prt_worker_count(&step->call) * 2 * sizeof(float);
    return PRT_OK;
}

static void minmax_range(void *data, size_t worker, size_t first, size_t end)
{
    const prt_step *step = data;
    float *bounds = (float *)step->workspace->data + 2 * worker;

    prt_int8_kernels_of(step)->minmax((const float *)step->call.inputs[INPUT]->data + first, end - first, &bounds[0],
                                      &bounds[1]);
}

static prt_status run_dynamic(prt_step *step)
{
    const prt_call *call = &step->call;
    const size_t count = prt_tensor_count(call->inputs[INPUT]);
    float min = 0, max = 0;

    memset(step->workspace->data, 0, step->workspace_bytes);
    prt_simd_split(step, count, PRT_ALIGNMENT, count / PRT_MINMAX_PER_CYCLE, minmax_range, step);
    prt_int8_kernels_of(step)->minmax(step->workspace->data, 2 * prt_worker_count(call), &min, &max);

    const prt_quantization chosen = prt_dynamic_quantization(min, max);

    convert(step, chosen, count, quantize_range);
    prt_store_dynamic_range(call, 0, chosen);
    return PRT_OK;
}

static void quantize_rows(void *data, size_t worker, size_t first, size_t end)
{
    const prt_step *step = data;
    const prt_tensor *input = step->call.inputs[INPUT];
    const prt_int8_kernels *kernels = prt_int8_kernels_of(step);
    const size_t length = (size_t)input->shape.dims[input->shape.rank - 1];

    (void)worker;
    for (size_t row = first; row < end; row++) {
        const float *values = (const float *)input->data + row * length;
        float min = 0, max = 0;

        kernels->minmax(values, length, &min, &max);

        const prt_quantization chosen = prt_dynamic_quantization(min, max);
        kernels->quantize(values, length, &chosen, (uint8_t *)step->call.outputs[0]->data + row * length);
        prt_store_dynamic_range(&step->call, row, chosen);
    }
}

static prt_status run_dynamic_rows(prt_step *step)
{
    const size_t count = prt_tensor_count(step->call.inputs[INPUT]);

    prt_simd_split(step, prt_dynamic_range_count(&step->call), 1,
                   count / PRT_MINMAX_PER_CYCLE + count / PRT_INT8_ELEMENTWISE_PER_CYCLE, quantize_rows, step);
    return PRT_OK;
}

static const prt_kernel dynamic_kernel = {.name = "dynamic_quantize", .bind = bind_dynamic, .run = run_dynamic};

const char *prt_simd_claim_dynamic_quantize(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel rows_kernel = {.name = "dynamic_quantize_rows", .run = run_dynamic_rows};

    if (prt_quantizes_by_rows(step->call.node)) {
        claim->kernel = &rows_kernel;
        return NULL;
    }
    claim->kernel = &dynamic_kernel;
    prt_keep_dense_order(step->call.inputs[INPUT], &claim->inputs[INPUT], &claim->outputs[0]);
    return NULL;
}

PRT_CLAIM(DYNAMIC_QUANTIZE, prt_simd_claim_dynamic_quantize);
