/* The reference kernel of the elementwise operators. It widens a chunk of each input to doubles or 64-bit integers, so
 * that one definition of each function serves every type. */
#include <string.h>

#include "kernels/ops/common/broadcast.h"
#include "kernels/ops/elementwise/functions.h"

/* The elements that one thread takes at a time. */
enum { TASK_LENGTH = 64 * PRT_CHUNK };

typedef void chunk_function(const prt_call *call, size_t first, size_t count);

static void find_positions(const prt_call *call, size_t input, size_t first, size_t count, size_t *positions)
{
    int64_t strides[PRT_MAX_RANK];

    prt_elementwise_strides(call, input, strides);
    prt_chunk_positions(&call->outputs[0]->shape, strides, first, count, positions);
}

static void read_doubles(const prt_call *call, size_t input, size_t first, size_t count, double *values)
{
    int64_t strides[PRT_MAX_RANK];

    prt_elementwise_strides(call, input, strides);
    prt_chunk_doubles(call->inputs[input], &call->outputs[0]->shape, strides, first, count, values);
}

static void read_integers(const prt_call *call, size_t input, size_t first, size_t count, int64_t *values)
{
    const prt_tensor *tensor = call->inputs[input];
    size_t positions[PRT_CHUNK];

    if (prt_tensor_count(tensor) == prt_tensor_count(call->outputs[0])) {
        prt_load_integers(tensor->data, tensor->type, first, count, values);
    } else if (prt_tensor_count(tensor) == 1) {
        const int64_t only = prt_get_integer(tensor, 0);

        for (size_t i = 0; i < count; i++)
            values[i] = only;
    } else {
        find_positions(call, input, first, count, positions);
        for (size_t i = 0; i < count; i++)
            values[i] = prt_get_integer(tensor, positions[i]);
    }
}

static double bound_or(const prt_call *call, size_t input, double fallback)
{
    return prt_input(call, input) ? prt_get_double(call->inputs[input], 0) : fallback;
}

static void compute_reals(const prt_call *call, size_t first, size_t count)
{
    const prt_elementwise_params *params = PRT_PARAMS(call, prt_elementwise_params);
    const prt_elementwise_function function = params->function;
    double x[PRT_CHUNK], y[PRT_CHUNK];

    read_doubles(call, 0, first, count, x);
    if (function == PRT_CLIP) {
        prt_apply_function(function, bound_or(call, 1, params->alpha), bound_or(call, 2, params->beta), count, x, NULL);
    } else if (prt_function_arity(function) == 1) {
        prt_apply_function(function, params->alpha, params->beta, count, x, NULL);
    } else {
        for (size_t input = 1; input < call->input_count; input++) {
            read_doubles(call, input, first, count, y);
            prt_apply_function(function == PRT_MEAN ? PRT_ADD : function, params->alpha, params->beta, count, x, y);
        }
        for (size_t i = 0; function == PRT_MEAN && i < count; i++)
            x[i] /= (double)call->input_count;
    }
    prt_store_doubles(call->outputs[0]->data, call->outputs[0]->type, first, count, x);
}

static void compute_integers(const prt_call *call, size_t first, size_t count)
{
    const prt_elementwise_function function = PRT_PARAMS(call, prt_elementwise_params)->function;
    const prt_type type = call->inputs[0]->type;
    int64_t x[PRT_CHUNK], y[PRT_CHUNK];

    read_integers(call, 0, first, count, x);
    if (prt_function_arity(function) == 1)
        prt_apply_integer_function(function, type, type, count, x, NULL);
    for (size_t input = 1; input < call->input_count; input++) {
        const prt_elementwise_function bound = input == 1 ? PRT_MAXIMUM : PRT_MINIMUM;

        if (!call->inputs[input])
            continue;
        read_integers(call, input, first, count, y);
        prt_apply_integer_function(function == PRT_CLIP ? bound : function, type, call->inputs[input]->type, count, x,
                                   y);
    }
    prt_store_integers(call->outputs[0]->data, call->outputs[0]->type, first, count, x);
}

static void compare_strings(const prt_call *call, size_t first, size_t count)
{
    size_t left[PRT_CHUNK], right[PRT_CHUNK];

    find_positions(call, 0, first, count, left);
    find_positions(call, 1, first, count, right);
    for (size_t i = 0; i < count; i++) {
        const prt_string a = ((const prt_string *)call->inputs[0]->data)[left[i]];
        const prt_string b = ((const prt_string *)call->inputs[1]->data)[right[i]];

        prt_set_integer(call->outputs[0], first + i,
                        a.length == b.length && (a.length == 0 || memcmp(a.text, b.text, a.length) == 0));
    }
}

static void compute_where(const prt_call *call, size_t first, size_t count)
{
    const size_t size = prt_type_size(call->outputs[0]->type);
    const uint8_t *condition = call->inputs[0]->data;
    char *target = call->outputs[0]->data;
    size_t positions[3][PRT_CHUNK];

    for (size_t input = 0; input < 3; input++)
        find_positions(call, input, first, count, positions[input]);
    for (size_t i = 0; i < count; i++) {
        const size_t input = condition[positions[0][i]] ? 1 : 2;

        memcpy(target + (first + i) * size, (const char *)call->inputs[input]->data + positions[input][i] * size, size);
    }
}

static chunk_function *choose_arithmetic(const prt_call *call)
{
    const prt_elementwise_function function = PRT_PARAMS(call, prt_elementwise_params)->function;
    const prt_tensor *x = call->inputs[0], *y = prt_input(call, 1);

    if (function == PRT_WHERE)
        return compute_where;
    if (x->type == PRT_STRING)
        return compare_strings;
    if (prt_type_is_float(x->type) || (y && prt_type_is_float(y->type)))
        return compute_reals;
    return function == PRT_CLIP || prt_function_has_integer_form(function) ? compute_integers : compute_reals;
}

static void compute_task(void *data, size_t worker, size_t task)
{
    const prt_call *call = data;
    const size_t end = PRT_MIN((task + 1) * TASK_LENGTH, prt_tensor_count(call->outputs[0]));
    chunk_function *compute = choose_arithmetic(call);

    (void)worker;
    for (size_t first = task * TASK_LENGTH; first < end; first += PRT_CHUNK)
        compute(call, first, PRT_MIN(end - first, PRT_CHUNK));
}

prt_status prt_run_elementwise(prt_call *call)
{
    prt_parallel_for(call, prt_divide_up(prt_tensor_count(call->outputs[0]), TASK_LENGTH), compute_task, call);
    return PRT_OK;
}
