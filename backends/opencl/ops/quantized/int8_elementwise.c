/* Add, Mul, lookups and Concat on 8-bit tensors. Concat requantizes each operand through a lookup. */
#include <string.h>

#include "backends/opencl/ops/quantized/int8.h"
#include "kernels/ops/elementwise/elementwise.h"
#include "kernels/ops/quantized/qlinear.h"

/* Operands may have any strides, and the output follows the order of the largest. */
static const char *accept_any_strides(const prt_step *step, prt_claim *claim, const prt_cl_kernel *kernel)
{
    const prt_call *call = &step->call;
    size_t largest = 0;

    for (size_t operand = 0; operand < prt_operand_count(call); operand++) {
        const prt_tensor *input = prt_operand(call, operand);

        claim->inputs[prt_operand_position(call, operand)].layout = PRT_LAYOUT_ANY;
        if (input->shape.rank == call->outputs[0]->shape.rank && prt_tensor_count(input) > largest) {
            largest = prt_tensor_count(input);
            prt_cl_request_like(&claim->outputs[0], input);
        }
    }
    return prt_cl_accept_integer(step, claim, kernel);
}

/* Loops over `shape` for the output and `count` operands from `first` on. */
static prt_loops loops_over(const prt_call *call, const prt_shape *shape, size_t first, size_t count)
{
    prt_loops loops = {.rank = shape->rank, .tensor_count = 1 + count};

    memcpy(loops.lengths, shape->dims, sizeof loops.lengths);
    memcpy(loops.strides[0], call->outputs[0]->strides, sizeof loops.strides[0]);
    for (size_t operand = 0; operand < count; operand++)
        prt_broadcast_strides(prt_operand(call, first + operand), shape, loops.strides[1 + operand]);
    prt_loops_simplify(&loops);
    return loops;
}

static prt_status add_loops(prt_cl_builder *builder, const prt_loops *loops, prt_cl_int8_elementwise_args *args)
{
    size_t outer = 1;

    args->rank = (int)loops->rank;
    args->axes[1].length = 1;
    for (size_t place = 0; place < loops->rank; place++) {
        const size_t axis = loops->rank - 1 - place;

        args->axes[place].length = (int)loops->lengths[axis];
        for (size_t tensor = 0; tensor < loops->tensor_count; tensor++)
            args->axes[place].strides[tensor] = (int)loops->strides[tensor][axis];
        outer *= place < 2 ? 1 : (size_t)loops->lengths[axis];
    }
    for (size_t tensor = 0; tensor < loops->tensor_count; tensor++)
        if (args->axes[0].strides[tensor] != 0 && args->axes[0].strides[tensor] != 1)
            builder->width = 1;

    const size_t patches = prt_cl_cut(builder->step, builder->width, (size_t)args->axes[0].length,
                                      (size_t)args->axes[1].length, &args->patches);

    return prt_cl_add_launch(builder, PRT_CL_EACH_PATCH, patches * outer, args, sizeof *args);
}

/* ---- Add and Mul ---- */

static prt_status describe_binary(prt_step *step)
{
    const prt_call *call = &step->call;
    const prt_loops loops = loops_over(call, &call->outputs[0]->shape, 0, 2);
    prt_cl_int8_elementwise_args args = {.zero_points = {(float)prt_operand_quantization(call, 0).zero_point,
                                                         (float)prt_operand_quantization(call, 1).zero_point},
                                         .result = prt_cl_quantization_of(prt_result_quantization(call))};
    prt_cl_builder builder;

    prt_binary_factors(call, args.factors);
    prt_cl_begin(&builder, step, &prt_cl_file_int8_elementwise);
    prt_cl_define(&builder, "LOOKS_UP", false);
    prt_cl_define(&builder, "MULTIPLIES", PRT_PARAMS(call, prt_integer_params)->function == PRT_INTEGER_MULTIPLY);
    prt_cl_tensor(&builder, "output", prt_cl_output(step, 0));
    prt_cl_tensor(&builder, "first", prt_cl_input(step, prt_operand_position(call, 0)));
    prt_cl_tensor(&builder, "second", prt_cl_input(step, prt_operand_position(call, 1)));
    return add_loops(&builder, &loops, &args);
}

const char *prt_cl_claim_integer_binary(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("int8_binary", .run = prt_cl_run),
                                         .describe = describe_binary};

    return accept_any_strides(step, claim, &kernel);
}

PRT_CLAIM(INTEGER_BINARY, prt_cl_claim_integer_binary);

/* ---- Lookups and Concat ---- */

/* Puts an operand through its lookup, into the output from `offset` on. */
static prt_status add_int8_lookup(prt_step *step, size_t operand, int64_t offset)
{
    const prt_call *call = &step->call;
    const prt_loops loops = loops_over(call, &prt_operand(call, operand)->shape, operand, 1);
    uint8_t entries[PRT_LOOKUP_SIZE];
    prt_cl_builder builder;
    prt_cl_slot table;

    prt_fill_lookup(call, operand, entries);
    PRT_TRY(prt_cl_upload_table(step, entries, sizeof entries / sizeof(int32_t), &table));
    table.stored = PRT_UINT8;
    prt_cl_begin(&builder, step, &prt_cl_file_int8_elementwise);
    builder.width = 1;
    prt_cl_define(&builder, "LOOKS_UP", true);
    prt_cl_tensor(&builder, "output", prt_cl_advanced(prt_cl_raw(step, prt_cl_output(step, 0)), offset));
    prt_cl_tensor(&builder, "first", prt_cl_raw(step, prt_cl_input(step, prt_operand_position(call, operand))));
    prt_cl_tensor(&builder, "second", table);
    return add_loops(&builder, &loops, &(prt_cl_int8_elementwise_args){0});
}

static prt_status describe_int8_lookup(prt_step *step)
{
    return add_int8_lookup(step, 0, 0);
}

const char *prt_cl_claim_lookup(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("int8_lookup", .run = prt_cl_run),
                                         .describe = describe_int8_lookup};

    return accept_any_strides(step, claim, &kernel);
}

PRT_CLAIM(LOOKUP, prt_cl_claim_lookup);

static prt_status describe_concat(prt_step *step)
{
    const size_t axis = PRT_GEOMETRY(&step->call, prt_axis_split)->axis;
    int64_t start = 0;

    for (size_t operand = 0; operand < prt_operand_count(&step->call); operand++) {
        const int64_t length = prt_operand(&step->call, operand)->shape.dims[axis];

        if (length > 0)
            PRT_TRY(add_int8_lookup(step, operand, start * step->call.outputs[0]->strides[axis]));
        start += length;
    }
    return PRT_OK;
}

const char *prt_cl_claim_integer_concat(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("int8_concat", .run = prt_cl_run),
                                         .describe = describe_concat};

    return accept_any_strides(step, claim, &kernel);
}

PRT_CLAIM(INTEGER_CONCAT, prt_cl_claim_integer_concat);
