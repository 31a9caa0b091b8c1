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

/* `slots` are the output and the operands that the loops walk. A lookup's table follows them. */
static prt_status add_loops(prt_cl_builder *builder, const prt_loops *loops, const prt_cl_slot *slots,
                            prt_cl_int8_elementwise_args *args)
{
    static const char *const names[] = {"output", "first", "second"};
    const int *inner_strides = args->axes[0].strides;
    int64_t steps[PRT_COUNT(names)] = {0};
    size_t outer = 1;

    args->axes[1].length = 1;
    for (size_t place = 0; place < loops->rank; place++) {
        const size_t axis = loops->rank - 1 - place;

        args->axes[place].length = (int)loops->lengths[axis];
        for (size_t tensor = 0; tensor < loops->tensor_count; tensor++) {
            args->axes[place].strides[tensor] = (int)loops->strides[tensor][axis];
            steps[tensor] |= place == 0 ? loops->lengths[axis] : loops->strides[tensor][axis];
        }
        outer *= place < 2 ? 1 : (size_t)loops->lengths[axis];
    }
    for (size_t tensor = 0; tensor < loops->tensor_count; tensor++)
        if (inner_strides[tensor] != 1 && (inner_strides[tensor] != 0 || tensor == 0))
            builder->width = 1;
    prt_cl_define(builder, "RANK",
                  (int64_t)(prt_cl_is_on_cpu(builder->step) ? PRT_CL_MAX_AXES : PRT_MAX(loops->rank, 2)));
    for (size_t tensor = 0; tensor < PRT_COUNT(names); tensor++) {
        const bool is_repeated = builder->width > 1 && inner_strides[tensor] == 0;

        prt_cl_write(builder, "#define %s_REPEATS %d\n", names[tensor], is_repeated);
        prt_cl_vector_tensor(builder, names[tensor], slots[tensor], is_repeated ? 1 : steps[tensor]);
    }
    args->rank = (int)loops->rank;

    const size_t patches = prt_cl_cut(builder->step, builder->width, (size_t)args->axes[0].length,
                                      (size_t)args->axes[1].length, &args->patches);

    return prt_cl_add_launch(builder, PRT_CL_EACH_PATCH, patches * outer, args, sizeof *args);
}

/* ---- Add and Mul ---- */

static prt_status describe_binary(prt_step *step)
{
    const prt_call *call = &step->call;
    const prt_loops loops = loops_over(call, &call->outputs[0]->shape, 0, 2);
    prt_cl_int8_elementwise_args args = {.binary = prt_cl_describe_int8_binary(call, 0)};
    const prt_cl_slot slots[] = {prt_cl_output(step, 0), prt_cl_input(step, prt_operand_position(call, 0)),
                                 prt_cl_input(step, prt_operand_position(call, 1))};
    prt_cl_builder builder;

    prt_cl_begin(&builder, step, &prt_cl_file_int8_elementwise);
    prt_cl_define(&builder, "LOOKS_UP", false);
    prt_cl_define(&builder, "MULTIPLIES", PRT_PARAMS(call, prt_integer_params)->function == PRT_INTEGER_MULTIPLY);
    return add_loops(&builder, &loops, slots, &args);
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
    prt_cl_define(&builder, "LOOKS_UP", true);

    const prt_cl_slot slots[] = {prt_cl_advanced(prt_cl_raw(step, prt_cl_output(step, 0)), offset),
                                 prt_cl_raw(step, prt_cl_input(step, prt_operand_position(call, operand))), table};

    /* A lane past the end of a row would be an index too, so a lookup takes only whole vectors. */
    if (prt_cl_is_on_cpu(step) || loops.rank == 0 || loops.lengths[loops.rank - 1] % builder.width != 0)
        builder.width = 1;
    return add_loops(&builder, &loops, slots, &(prt_cl_int8_elementwise_args){0});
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
