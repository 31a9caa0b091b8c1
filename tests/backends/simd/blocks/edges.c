/* Extreme values of each type. */
#include "tests/backends/simd/blocks/edges.h"

#include <math.h>

static void store_edge(const prt_tensor *tensor, size_t index)
{
    static const double reals[EDGE_COUNT] = {0,     -0.0,  1,        -1,        2,       -3,     0.5,    -0.5,
                                             1.5,   -2.5,  7,        0.1,       127.5,   -128.5, 255.5,  2049,
                                             65519, 65520, -32769,   0x1p31,    -0x1p31, 0x1p32, 0x1p63, -1e19,
                                             3e-8,  1e30,  INFINITY, -INFINITY, NAN};
    static const int64_t integers[EDGE_COUNT] = {0,
                                                 1,
                                                 -1,
                                                 2,
                                                 -2,
                                                 3,
                                                 7,
                                                 -7,
                                                 8,
                                                 15,
                                                 16,
                                                 31,
                                                 32,
                                                 63,
                                                 64,
                                                 INT8_MAX,
                                                 INT8_MIN,
                                                 UINT8_MAX,
                                                 INT16_MAX,
                                                 INT16_MIN,
                                                 65520,
                                                 INT32_MAX,
                                                 INT32_MIN,
                                                 UINT32_MAX,
                                                 INT64_C(1) << 32,
                                                 (INT64_C(1) << 53) + 1,
                                                 -(INT64_C(1) << 51),
                                                 INT64_MAX,
                                                 INT64_MIN};

    if (prt_type_is_float(tensor->type))
        prt_store_double(tensor->data, tensor->type, index, reals[index % EDGE_COUNT]);
    else
        prt_store_integer(tensor->data, tensor->type, index, integers[index % EDGE_COUNT]);
}

test_model *with_edges(test_model *model)
{
    for (size_t input = 0; input < model->input_count; input++)
        for (size_t i = 0; i < prt_tensor_count(&model->inputs[input].tensor); i++)
            store_edge(&model->inputs[input].tensor, i);
    return model;
}

tolerance tolerance_for(prt_type type)
{
    switch (type) {
    case PRT_FLOAT64:
        return (tolerance){.rtol = 1e-12, .atol = 1e-12};
    case PRT_FLOAT32:
        return (tolerance){.rtol = 2e-5, .atol = 1e-5};
    case PRT_FLOAT16:
        return (tolerance){.rtol = 0x1p-10, .atol = 1e-5};
    case PRT_BFLOAT16:
        return (tolerance){.rtol = 0x1p-7, .atol = 1e-5};
    default:
        return exactly;
    }
}
