/* QuantizeLinear and DequantizeLinear between any integers and floats, with any scales, as block programs. */
#include "kernels/ops/quantized/quantize.h"

#include "backends/simd/blocks/program.h"
#include "backends/simd/layouts.h"
#include "kernels/simd/baseline/quantize.h"

enum { INPUT, SCALE, ZERO_POINT };

/* The tensor as [outer, scales along the axis, elements for each, inner]. Integers of under 8 bits fill a byte. */
static prt_tensor operand_of(const prt_call *call, const prt_tensor *tensor, bool is_parameter)
{
    const prt_quantize_geometry *geometry = PRT_GEOMETRY(call, prt_quantize_geometry);
    const prt_axis_split *split = &geometry->split;
    const bool has_blocks = geometry->granularity == PRT_PER_BLOCK;
    const size_t each = has_blocks ? geometry->block_size : 1;
    prt_shape shape = {
        .rank = 4,
        .dims = {(int64_t)split->outer, (int64_t)(split->length / each), (int64_t)each, (int64_t)split->inner}};

    if (is_parameter)
        shape.dims[2] = 1;
    if (is_parameter && !has_blocks)
        shape.dims[0] = shape.dims[3] = 1;
    return prt_tensor_wrap(prt_type_in(tensor->type, PRT_SMALL_INTEGER_TYPES) ? PRT_INT8 : tensor->type, &shape,
                           tensor->data);
}

static prt_type quotient_type(const prt_call *call)
{
    const prt_type precision = PRT_PARAMS(call, prt_quantize_params)->precision;

    return precision ? precision : call->inputs[SCALE]->type;
}

static void append_quantize(prt_block_program *program, const prt_tensor *scales, const prt_tensor *zero_points)
{
    const prt_call *call = &program->step->call;
    static const float unit = 1;
    const prt_tensor one = {.type = PRT_FLOAT32, .data = (void *)&unit};
    prt_span_function function = {.op = prt_quantize_op(prt_simd_isa(program->step)), .type = PRT_FLOAT32};
    int64_t low, high;

    prt_program_cast(program, PRT_FLOAT32);
    if (quotient_type(call) != PRT_FLOAT32) {
        prt_program_apply(program, PRT_DIV, scales);
        prt_program_cast(program, quotient_type(call));
        prt_program_cast(program, PRT_FLOAT32);
        scales = &one;
    }
    prt_integer_range(call->outputs[0]->type, &low, &high);
    function.alpha = (float)low;
    function.beta = (float)high;
    prt_program_append(program, &function, scales, zero_points, PRT_INT16);
}

static prt_status run_conversion(prt_step *step)
{
    const prt_call *call = &step->call;
    float zero = 0;
    const prt_tensor *zero_point = prt_input(call, ZERO_POINT);
    const prt_tensor x = operand_of(call, call->inputs[INPUT], false), y = operand_of(call, call->outputs[0], false);
    const prt_tensor scales = operand_of(call, call->inputs[SCALE], true);
    const prt_tensor zero_points =
        zero_point ? operand_of(call, zero_point, true) : (prt_tensor){.type = PRT_FLOAT32, .data = &zero};
    prt_block_program program;

    if (call->inputs[SCALE]->constness == PRT_DATA)
        PRT_TRY(prt_check_scales(call, call->inputs[SCALE], "the scale"));
    prt_program_begin(&program, step, &y, &x);
    if (call->node->op->family == PRT_FAMILY_QUANTIZE) {
        append_quantize(&program, &scales, &zero_points);
    } else {
        const prt_type type = x.type == PRT_INT8 ? PRT_INT8 : PRT_FLOAT32;
        const prt_span_function function = {.op = prt_rescale_op(prt_simd_isa(step), type), .type = PRT_FLOAT32};

        prt_program_cast(&program, type);
        prt_program_append(&program, &function, &scales, &zero_points, PRT_FLOAT32);
    }
    prt_program_run(&program);
    return PRT_OK;
}

/* With one scale the elements may be in any order, so the result keeps the input's. */
static const char *claim_blocks(const prt_call *call, prt_type real, prt_claim *claim)
{
    const prt_quantize_geometry *geometry = PRT_GEOMETRY(call, prt_quantize_geometry);

    if (geometry->granularity == PRT_PER_TENSOR)
        prt_keep_dense_order(call->inputs[INPUT], &claim->inputs[INPUT], &claim->outputs[0]);
    if (geometry->granularity == PRT_PER_BLOCK && geometry->split.length % geometry->block_size != 0)
        return "the last block is shorter than the others";
    if (!prt_type_in(real, PRT_NARROW_FLOAT_TYPES) || !prt_type_in(call->inputs[SCALE]->type, PRT_NARROW_FLOAT_TYPES))
        return "simd lacks this type";
    return NULL;
}

static bool is_short_integer(prt_type type)
{
    return prt_type_in(type, PRT_INTEGER_TYPES | PRT_SMALL_INTEGER_TYPES) && prt_type_size(type) <= sizeof(int16_t);
}

const char *prt_simd_claim_any_quantize(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "quantize_blocks", .run = run_conversion};
    const prt_call *call = &step->call;

    if (!prt_simd_claim_quantize(step, claim))
        return NULL;
    claim->kernel = &kernel;
    if (!is_short_integer(call->outputs[0]->type) || !prt_type_in(quotient_type(call), PRT_NARROW_FLOAT_TYPES))
        return "simd lacks this type";
    return claim_blocks(call, call->inputs[INPUT]->type, claim);
}

PRT_CLAIM(QUANTIZE, prt_simd_claim_any_quantize);

const char *prt_simd_claim_any_dequantize(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "dequantize_blocks", .run = run_conversion};
    const prt_call *call = &step->call;

    if (!prt_simd_claim_dequantize(step, claim))
        return NULL;
    claim->kernel = &kernel;
    if (!is_short_integer(call->inputs[INPUT]->type) && call->inputs[INPUT]->type != PRT_INT32)
        return "simd lacks this type";
    return claim_blocks(call, call->outputs[0]->type, claim);
}

PRT_CLAIM(DEQUANTIZE, prt_simd_claim_any_dequantize);
