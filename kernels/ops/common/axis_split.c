/* Loads, stores and transforms the fibers of a tensor. */
#include "kernels/ops/common/axis_split.h"

#include <math.h>
#include <string.h>

void prt_load_fiber(const prt_tensor *tensor, const prt_axis_split *split, size_t fiber, double *values)
{
    const size_t start = prt_fiber_start(split, fiber);

    PRT_ASSERT(fiber < prt_fiber_count(split));
    if (split->inner == 1)
        prt_load_doubles(tensor->data, tensor->type, start, split->length, values);
    else
        for (size_t i = 0; i < split->length; i++)
            values[i] = prt_get_double(tensor, start + i * split->inner);
}

void prt_store_fiber(prt_tensor *tensor, const prt_axis_split *split, size_t fiber, const double *values)
{
    const size_t start = prt_fiber_start(split, fiber);

    PRT_ASSERT(fiber < prt_fiber_count(split));
    if (split->inner == 1)
        prt_store_doubles(tensor->data, tensor->type, start, split->length, values);
    else
        for (size_t i = 0; i < split->length; i++)
            prt_set_double(tensor, start + i * split->inner, values[i]);
}

size_t prt_fiber_reduction_length(const prt_call *call)
{
    return PRT_GEOMETRY(call, prt_axis_split)->length;
}

typedef struct transform_args {
    const prt_call *call;
    const prt_axis_split *split;
    prt_fiber_transform *transform;
    double *values; /* a fiber for each worker */
} transform_args;

static void transform_fiber(void *data, size_t worker, size_t fiber)
{
    const transform_args *args = data;
    double *values = args->values + worker * args->split->length;

    prt_load_fiber(args->call->inputs[0], args->split, fiber, values);
    args->transform(args->call, fiber, values, args->split->length);
    prt_store_fiber(args->call->outputs[0], args->split, fiber, values);
}

prt_status prt_transform_fibers(prt_call *call, const prt_axis_split *split, prt_fiber_transform *transform)
{
    transform_args args = {.call = call,
                           .split = split,
                           .transform = transform,
                           .values = prt_scratch(call, split->length, prt_worker_count(call) * sizeof(double))};

    if (!args.values)
        return prt_out_of_memory(call->error);
    prt_parallel_for(call, prt_fiber_count(split), transform_fiber, &args);
    return PRT_OK;
}

#define SIGN_BIT ((uint64_t)1 << 63)

/* Flipping the sign bit of a positive double, and every bit of a negative one, orders the bits as the numbers. */
static uint64_t real_key(double value)
{
    uint64_t bits;

    if (isnan(value))
        return PRT_NAN_KEY;
    memcpy(&bits, &value, sizeof bits);
    return value < 0 ? ~bits : bits | SIGN_BIT;
}

void prt_load_fiber_keys(const prt_tensor *tensor, const prt_axis_split *split, size_t fiber, uint64_t *keys)
{
    const size_t start = prt_fiber_start(split, fiber);
    /* Flipping the sign bit orders signed integers as unsigned ones. */
    const uint64_t bias = tensor->type == PRT_UINT64 ? 0 : SIGN_BIT;
    const prt_type type = tensor->type;
    const bool is_float = prt_type_is_float(type);

    for (size_t i = 0; i < split->length; i++) {
        const size_t position = start + i * split->inner;

        if (type == PRT_INT64)
            keys[i] = ((const uint64_t *)tensor->data)[position] ^ bias;
        else if (type == PRT_FLOAT32)
            keys[i] = real_key(((const float *)tensor->data)[position]);
        else
            keys[i] = is_float ? real_key(prt_get_double(tensor, position)) : prt_get_integer(tensor, position) ^ bias;
    }
}
