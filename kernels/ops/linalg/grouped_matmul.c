/* GroupedMatMul: each token is multiplied by the weights of the groups, or experts, that it selects. */
#include <inttypes.h>

#include "kernels/ops/common/doubles.h"
#include "kernels/ops/common/expect.h"

enum { INPUT, WEIGHTS, GROUP_INDICES, BIAS };

typedef struct grouped_geometry {
    size_t groups, k, n;
    size_t routes; /* the groups that each token goes to */
} grouped_geometry;

typedef struct grouped_args {
    const prt_call *call;
    double *buffers; /* for each worker: a token, its sums, and a row of the weights */
    size_t buffer_length;
} grouped_args;

static prt_status parse_grouped_matmul(prt_parse *parse)
{
    bool *is_transposed = parse->params;

    *is_transposed = prt_attribute_int(parse, "transB", 0) != 0;
    return PRT_OK;
}

static prt_status infer_grouped_matmul(prt_call *call)
{
    const bool *is_transposed = PRT_PARAMS(call, bool);
    const prt_shape *input = &call->inputs[INPUT]->shape;
    prt_shape weights = call->inputs[WEIGHTS]->shape;

    PRT_TRY(prt_expect_rank(call, INPUT, "input", 2, 2));
    PRT_TRY(prt_expect_rank(call, WEIGHTS, "weights", 3, 3));
    PRT_TRY(prt_expect_rank(call, GROUP_INDICES, "group_indices", 2, 2));
    PRT_TRY(prt_expect_type(call, GROUP_INDICES, "group_indices", PRT_INDEX_TYPES));

    const int64_t tokens = input->dims[0], routes = call->inputs[GROUP_INDICES]->shape.dims[1];
    const int64_t groups = weights.dims[0], k = input->dims[1], n = weights.dims[*is_transposed ? 1 : 2];

    weights.dims[*is_transposed ? 2 : 1] = k;
    PRT_TRY(prt_expect_operand(call, WEIGHTS, "weights", &weights));
    PRT_TRY(prt_expect_shape(call, call->inputs[GROUP_INDICES], "group_indices", &(prt_shape){2, {tokens, routes}}));
    PRT_TRY(prt_expect_operand(call, BIAS, "bias", &(prt_shape){2, {groups, n}}));
    *PRT_GEOMETRY(call, grouped_geometry) =
        (grouped_geometry){.groups = (size_t)groups, .k = (size_t)k, .n = (size_t)n, .routes = (size_t)routes};
    return prt_set_output(call, 0, call->inputs[INPUT]->type, &(prt_shape){3, {tokens, routes, n}});
}

static void multiply_route(void *data, size_t worker, size_t route)
{
    const grouped_args *args = data;
    const prt_call *call = args->call;
    const grouped_geometry *geometry = PRT_GEOMETRY(call, grouped_geometry);
    const bool is_transposed = *PRT_PARAMS(call, bool);
    const prt_tensor *input = call->inputs[INPUT], *weights = call->inputs[WEIGHTS], *bias = prt_input(call, BIAS);
    const size_t group = (size_t)prt_get_integer(call->inputs[GROUP_INDICES], route);
    const size_t k = geometry->k, n = geometry->n, rows = is_transposed ? n : k, columns = is_transposed ? k : n;
    double *token = args->buffers + worker * args->buffer_length, *sums = token + k, *line = sums + n;

    prt_load_doubles(input->data, input->type, route / geometry->routes * k, k, token);
    for (size_t column = 0; column < n; column++)
        sums[column] = bias ? prt_get_double(bias, group * n + column) : 0;
    for (size_t row = 0; row < rows; row++) {
        prt_load_doubles(weights->data, weights->type, (group * rows + row) * columns, columns, line);
        if (is_transposed)
            for (size_t column = 0; column < columns; column++)
                sums[row] += token[column] * line[column];
        else
            for (size_t column = 0; column < columns; column++)
                sums[column] += token[row] * line[column];
    }
    prt_store_doubles(call->outputs[0]->data, input->type, route * n, n, sums);
}

static prt_status run_grouped_matmul(prt_call *call)
{
    const grouped_geometry *geometry = PRT_GEOMETRY(call, grouped_geometry);
    const size_t count = prt_tensor_count(call->inputs[GROUP_INDICES]);
    const size_t length = geometry->k + geometry->n + PRT_MAX(geometry->k, geometry->n);
    grouped_args args = {
        .call = call, .buffers = prt_scratch_matrix(call, prt_worker_count(call), length), .buffer_length = length};

    if (!args.buffers)
        return prt_out_of_memory(call->error);
    for (size_t route = 0; route < count; route++) {
        const int64_t group = prt_get_integer(call->inputs[GROUP_INDICES], route);

        if ((uint64_t)group >= geometry->groups)
            return prt_fail(call->error, PRT_INVALID_INPUT, "group index %" PRId64 " is out of range for %zu groups",
                            group, geometry->groups);
    }
    prt_parallel_for(call, count, multiply_route, &args);
    return PRT_OK;
}

static size_t grouped_reduction_length(const prt_call *call)
{
    return PRT_GEOMETRY(call, grouped_geometry)->k;
}

PRT_OPERATOR(onnx, GroupedMatMul, .since = 29, .types = PRT_FLOAT_TYPES, .min_inputs = 3, .max_inputs = 4,
             .params_size = sizeof(bool), .geometry_size = sizeof(grouped_geometry), .parse = parse_grouped_matmul,
             .infer = infer_grouped_matmul, .run = run_grouped_matmul, .reduction_length = grouped_reduction_length);
