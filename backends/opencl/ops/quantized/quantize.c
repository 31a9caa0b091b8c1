/* QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear. Scales stay float32 at either precision. */
#include "backends/opencl/ops/quantized/int8.h"

enum { INPUT, SCALE, ZERO_POINT };

static prt_cl_quantize_linear_args describe_scales(const prt_quantize_geometry *geometry)
{
    const prt_axis_split *split = &geometry->split;
    prt_cl_quantize_linear_args args = {
        .length = split->length, .inner = split->inner, .block_size = 1, .block_stride = 1};

    if (geometry->granularity == PRT_PER_BLOCK) {
        args.block_size = PRT_MIN(geometry->block_size, split->length);
        args.outer_stride = prt_divide_up(split->length, geometry->block_size) * split->inner;
        args.block_stride = split->inner;
        args.inner_stride = 1;
    }
    return args;
}

static prt_status add_quantize_linear(prt_step *step, const prt_quantize_geometry *geometry, prt_cl_slot scales,
                                      prt_cl_slot zero_points)
{
    const prt_call *call = &step->call;
    const bool quantizes = call->node->op->family != PRT_FAMILY_DEQUANTIZE;
    const size_t count = prt_tensor_count(call->inputs[INPUT]);
    prt_cl_quantize_linear_args args = describe_scales(geometry);
    prt_cl_builder builder;
    int64_t low = 0, high = 0;

    if (quantizes)
        prt_integer_range(call->outputs[0]->type, &low, &high);
    args.low = (float)low;
    args.high = (float)high;
    prt_cl_begin(&builder, step, &prt_cl_file_quantize_linear);
    builder.width = geometry->granularity == PRT_PER_TENSOR ? builder.width : 1;
    prt_cl_define(&builder, "QUANTIZES", quantizes);
    prt_cl_define(&builder, "VARIES", geometry->granularity != PRT_PER_TENSOR);
    prt_cl_define(&builder, "HAS_ZERO_POINT", zero_points.place != PRT_CL_NOWHERE);
    prt_cl_vector_tensor(&builder, "output", prt_cl_output(step, 0), (int64_t)count);
    prt_cl_vector_tensor(&builder, "input", prt_cl_input(step, INPUT), (int64_t)count);
    prt_cl_tensor(&builder, "scales", scales);
    prt_cl_tensor(&builder, "zero_points", zero_points);
    prt_cl_check_scale(&builder, scales.place == PRT_CL_INPUT && call->inputs[SCALE]->constness == PRT_DATA);

    const size_t items = prt_cl_cut(step, builder.width, count, 1, &args.patches);

    return prt_cl_add_launch(&builder, PRT_CL_EACH_PATCH, items, &args, sizeof args);
}

static prt_status describe_quantize_linear(prt_step *step)
{
    return add_quantize_linear(step, PRT_GEOMETRY(&step->call, prt_quantize_geometry), prt_cl_input(step, SCALE),
                               prt_cl_input(step, ZERO_POINT));
}

static prt_type division_type(const prt_call *call)
{
    const prt_quantize_params *params = PRT_PARAMS(call, prt_quantize_params);

    return params->precision != PRT_UNDEFINED ? params->precision : call->inputs[SCALE]->type;
}

static void keep_order(const prt_call *call, prt_claim *claim)
{
    prt_cl_request_like(&claim->inputs[INPUT], call->inputs[INPUT]);
    prt_cl_request_like(&claim->outputs[0], call->inputs[INPUT]);
}

const char *prt_cl_claim_quantize_linear(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel quantize = {.base = PRT_CL_BASE("quantize", .run = prt_cl_run),
                                           .describe = describe_quantize_linear};
    static const prt_cl_kernel dequantize = {.base = PRT_CL_BASE("dequantize", .run = prt_cl_run),
                                             .describe = describe_quantize_linear};
    const prt_call *call = &step->call;
    const bool quantizes = call->node->op->family == PRT_FAMILY_QUANTIZE;

    if (quantizes && division_type(call) != PRT_FLOAT32)
        return "the device kernel divides in float32 only";
    if (PRT_GEOMETRY(call, prt_quantize_geometry)->granularity == PRT_PER_TENSOR)
        keep_order(call, claim);
    claim->inputs[SCALE].stored = call->inputs[SCALE]->type;
    return prt_cl_accept(step, claim, quantizes ? &quantize : &dequantize,
                         PRT_CL_NUMBER_TYPES | PRT_SMALL_INTEGER_TYPES);
}

PRT_CLAIM(QUANTIZE, prt_cl_claim_quantize_linear);
PRT_CLAIM(DEQUANTIZE, prt_cl_claim_quantize_linear);

/* ---- DynamicQuantizeLinear ---- */

/* Without a place for the zero point, it writes each work-group's minimum and maximum. */
static prt_status add_min_max(prt_step *step, prt_cl_slot input, size_t count, size_t groups, prt_cl_slot output,
                              prt_cl_slot zero_point)
{
    const size_t unit = zero_point.place == PRT_CL_NOWHERE ? prt_cl_profile_of(step)->width : 1;
    const size_t span = prt_round_up(prt_divide_up(count, groups), unit);
    const prt_cl_min_max_args args = {.count = (int)count, .span = (int)span};
    prt_cl_builder builder;

    prt_cl_begin(&builder, step, &prt_cl_file_min_max);
    prt_cl_define(&builder, "WRITES_SCALE", zero_point.place != PRT_CL_NOWHERE);
    prt_cl_tensor(&builder, "output", output);
    prt_cl_tensor(&builder, "zero_point", zero_point);
    prt_cl_vector_tensor(&builder, "input", input, (int64_t)(count | span));
    builder.launch.item_cost = 4 * (uint64_t)span;
    return prt_cl_add_launch(&builder, PRT_CL_EACH_GROUP, groups, &args, sizeof args);
}

static prt_cl_slot output_or_workspace(prt_step *step, size_t index, prt_type type)
{
    return prt_output(&step->call, index) ? prt_cl_output(step, index)
                                          : prt_cl_workspace(step, type, prt_dynamic_range_count(&step->call));
}

static prt_status describe_dynamic(prt_step *step)
{
    const size_t count = prt_tensor_count(step->call.inputs[INPUT]);
    const size_t ranges = prt_dynamic_range_count(&step->call);
    const size_t groups = ranges == 1 ? prt_cl_reduction_groups(count) : 1;
    const prt_cl_slot input = prt_cl_input(step, INPUT);
    const prt_cl_slot extremes = groups > 1 ? prt_cl_workspace(step, PRT_FLOAT32, 2 * groups) : input;
    const prt_cl_slot scale = output_or_workspace(step, SCALE, PRT_FLOAT32);
    const prt_cl_slot zero_point = output_or_workspace(step, ZERO_POINT, PRT_UINT8);

    if (groups > 1)
        PRT_TRY(add_min_max(step, input, count, groups, extremes, (prt_cl_slot){.stored = PRT_UINT8}));
    PRT_TRY(add_min_max(step, extremes, groups > 1 ? 2 * groups : count, ranges, scale, zero_point));

    const prt_quantize_geometry by_rows = {.granularity = PRT_PER_AXIS,
                                           .split = {.outer = 1, .length = ranges, .inner = count / ranges}};
    return add_quantize_linear(step, ranges == 1 ? &(prt_quantize_geometry){0} : &by_rows, scale, zero_point);
}

const char *prt_cl_claim_dynamic_quantize(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("dynamic_quantize", .run = prt_cl_run),
                                         .describe = describe_dynamic};

    if (!prt_quantizes_by_rows(step->call.node))
        keep_order(&step->call, claim);
    if (prt_output(&step->call, SCALE))
        claim->outputs[SCALE].stored = PRT_FLOAT32;
    return prt_cl_accept(step, claim, &kernel, PRT_CL_NUMBER_TYPES);
}

PRT_CLAIM(DYNAMIC_QUANTIZE, prt_cl_claim_dynamic_quantize);
