/* Reads and checks the layouts of attention heads. */
#include "kernels/ops/attention/heads.h"

#include <inttypes.h>

#include "kernels/ops/common/expect.h"

prt_status prt_read_heads(prt_call *call, size_t index, const char *what, int64_t heads, prt_heads *result)
{
    const prt_shape *shape = &call->inputs[index]->shape;
    const int64_t *dims = shape->dims;

    PRT_TRY(prt_expect_rank(call, index, what, 3, 4));
    if (shape->rank == 3 && heads > 0 && heads <= INT32_MAX && dims[2] % heads == 0)
        *result = (prt_heads){.batch = (size_t)dims[0],
                              .heads = (size_t)heads,
                              .length = (size_t)dims[1],
                              .size = (size_t)(dims[2] / heads),
                              .is_packed = true};
    else if (shape->rank == 4 && (heads == 0 || heads == dims[1]))
        *result = (prt_heads){.batch = (size_t)dims[0],
                              .heads = (size_t)dims[1],
                              .length = (size_t)dims[2],
                              .size = (size_t)dims[3],
                              .is_packed = false};
    else
        return prt_fail(call->error, PRT_INVALID_MODEL,
                        "%s has shape %s, which does not suit the %" PRId64 " heads that the attributes give", what,
                        prt_shape_text(shape).text, heads);
    return PRT_OK;
}

/* A packed length that overflows becomes one that prt_set_output refuses. */
prt_shape prt_heads_shape(const prt_heads *layout)
{
    const int64_t batch = (int64_t)layout->batch, length = (int64_t)layout->length;
    int64_t width;

    if (!layout->is_packed)
        return (prt_shape){4, {batch, (int64_t)layout->heads, length, (int64_t)layout->size}};
    if (!prt_checked_multiply(layout->heads, layout->size, &width))
        width = INT64_MAX;
    return (prt_shape){3, {batch, length, width}};
}

prt_status prt_read_grouped_heads(prt_call *call, int64_t query_heads, int64_t key_heads, int64_t value_heads,
                                  prt_grouped_heads *result)
{
    const prt_heads *query = &result->query, *key = &result->key, *value = &result->value;

    PRT_TRY(prt_read_heads(call, 0, "Q", query_heads, &result->query));
    PRT_TRY(prt_read_heads(call, 1, "K", key_heads, &result->key));
    PRT_TRY(prt_read_heads(call, 2, "V", value_heads, &result->value));
    PRT_TRY(prt_expect_like_first(call, 1, "K"));
    PRT_TRY(prt_expect_type(call, 2, "V", PRT_FLOAT_TYPES));
    if (key->batch != query->batch || key->size != query->size || value->batch != key->batch ||
        (value_heads == key_heads && value->heads != key->heads) || value->length != key->length)
        return prt_fail(call->error, PRT_INVALID_MODEL, "the shapes of Q %s, K %s and V %s do not agree",
                        prt_shape_text(&call->inputs[0]->shape).text, prt_shape_text(&call->inputs[1]->shape).text,
                        prt_shape_text(&call->inputs[2]->shape).text);
    const size_t left_over = key->heads == 0 ? query->heads : query->heads % key->heads;
    if (left_over != 0)
        return prt_fail(call->error, PRT_INVALID_MODEL, "Q has %zu heads, which is not a multiple of K's %zu",
                        query->heads, key->heads);
    result->group = key->heads ? query->heads / key->heads : 0;
    return PRT_OK;
}

prt_heads prt_attended_heads(const prt_grouped_heads *heads)
{
    prt_heads attended = heads->query;

    attended.size = heads->value.size;
    return attended;
}

prt_status prt_parse_softmax_precision(prt_parse *parse, prt_type *precision)
{
    *precision = prt_attribute_element_type(parse, "softmax_precision", PRT_UNDEFINED);
    if (*precision && !prt_type_in(*precision, PRT_FLOAT_TYPES))
        return prt_fail(parse->error, PRT_INVALID_MODEL, "softmax_precision cannot be %s", prt_type_name(*precision));
    return PRT_OK;
}
