#include "kernels/ops/common/axis_split.h"

#include <math.h>
#include <string.h>

void prt_load_fiber(const prt_tensor *tensor, const prt_axis_split *split, size_t lane, double *values)
{
    const size_t start = prt_fiber_start(split, lane);

    if (split->inner == 1)
        prt_load_doubles(tensor->data, tensor->type, start, split->length, values);
    else
        for (size_t i = 0; i < split->length; i++)
            values[i] = prt_get_double(tensor, start + i * split->inner);
}

void prt_store_fiber(prt_tensor *tensor, const prt_axis_split *split, size_t lane, const double *values)
{
    const size_t start = prt_fiber_start(split, lane);

    if (split->inner == 1)
        prt_store_doubles(tensor->data, tensor->type, start, split->length, values);
    else
        for (size_t i = 0; i < split->length; i++)
            prt_set_double(tensor, start + i * split->inner, values[i]);
}

size_t prt_fiber_reduction_length(const prt_call *call)
{
    return ((const prt_axis_split *)call->geometry)->length;
}

typedef struct lane_job {
    const prt_call *call;
    const prt_axis_split *split;
    prt_fiber_transform *transform;
    double *values; /* a lane for each worker */
} lane_job;

static void transform_lane(void *data, size_t worker, size_t lane)
{
    const lane_job *job = data;
    double *values = job->values + worker * job->split->length;

    prt_load_fiber(job->call->inputs[0], job->split, lane, values);
    job->transform(job->call, lane, values, job->split->length);
    prt_store_fiber(job->call->outputs[0], job->split, lane, values);
}

prt_status prt_transform_fibers(prt_call *call, const prt_axis_split *split, prt_fiber_transform *transform)
{
    lane_job job = {call, split, transform, prt_scratch(call, split->length, prt_worker_count(call) * sizeof(double))};

    if (!job.values)
        return prt_out_of_memory(call->error);
    prt_parallel_for(call, prt_fiber_count(split), transform_lane, &job);
    return PRT_OK;
}

#define SIGN_BIT ((uint64_t)1 << 63)

static uint64_t real_key(double value)
{
    uint64_t bits;

    if (isnan(value))
        return PRT_NAN_KEY;
    memcpy(&bits, &value, sizeof bits);
    return value < 0 ? ~bits : bits | SIGN_BIT;
}

void prt_load_fiber_keys(const prt_tensor *tensor, const prt_axis_split *split, size_t lane, uint64_t *keys)
{
    const size_t start = prt_fiber_start(split, lane);
    const uint64_t bias = tensor->type == PRT_UINT64 ? 0 : SIGN_BIT;
    const bool is_float = prt_type_is_float(tensor->type);

    for (size_t i = 0; i < split->length; i++) {
        const size_t position = start + i * split->inner;

        keys[i] = is_float ? real_key(prt_get_double(tensor, position)) : prt_get_integer(tensor, position) ^ bias;
    }
}
