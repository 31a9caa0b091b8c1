/* Trilu: the upper or lower triangle of each matrix. */
#include "kernels/ops/shape/trilu.h"

#include <string.h>

static prt_status parse_trilu(prt_parse *parse)
{
    *(bool *)parse->params = prt_attribute_flag(parse, "upper", true);
    return PRT_OK;
}

static prt_status infer_trilu(prt_call *call)
{
    const prt_shape *shape = &call->inputs[0]->shape;

    PRT_TRY(prt_expect_rank(call, 0, "the input", 2, PRT_MAX_RANK));
    PRT_TRY(prt_expect_type(call, 1, "k", PRT_INDEX_TYPES));
    PRT_TRY(prt_expect_scalar(call, 1, "k"));

    const int64_t rows = shape->dims[shape->rank - 2], columns = shape->dims[shape->rank - 1];
    const int64_t diagonal = prt_input(call, 1) ? prt_get_integer(call->inputs[1], 0) : 0;
    *PRT_GEOMETRY(call, prt_trilu_geometry) =
        (prt_trilu_geometry){.batch = prt_shape_product(shape, 0, shape->rank - 2),
                             .rows = (size_t)rows,
                             .columns = (size_t)columns,
                             .diagonal = PRT_MIN(PRT_MAX(diagonal, -rows), columns),
                             .upper = *PRT_PARAMS(call, bool)};
    return prt_set_output(call, 0, call->inputs[0]->type, shape);
}

static prt_status run_trilu(prt_call *call)
{
    const prt_trilu_geometry *geometry = PRT_GEOMETRY(call, prt_trilu_geometry);
    const size_t size = prt_type_size(call->inputs[0]->type), row_bytes = geometry->columns * size;
    char *output = call->outputs[0]->data;

    memcpy(output, call->inputs[0]->data, prt_tensor_bytes(call->outputs[0]));
    for (size_t row = 0; row < geometry->batch * geometry->rows; row++, output += row_bytes) {
        /* The first column that is kept in the upper triangle, or that is zero in the lower one. */
        const int64_t border = (int64_t)(row % geometry->rows) + geometry->diagonal + (geometry->upper ? 0 : 1);
        const size_t left_bytes = PRT_MIN((size_t)PRT_MAX(border, 0), geometry->columns) * size;

        if (geometry->upper)
            memset(output, 0, left_bytes);
        else
            memset(output + left_bytes, 0, row_bytes - left_bytes);
    }
    return PRT_OK;
}

PRT_OPERATOR(onnx, Trilu, .since = 14, .types = PRT_ALL_TYPES, .family = PRT_FAMILY_TRILU, .flags = PRT_EXACT,
             .min_inputs = 1, .max_inputs = 2, .shape_inputs = PRT_INPUT(1), .params_size = sizeof(bool),
             .geometry_size = sizeof(prt_trilu_geometry), .parse = parse_trilu, .infer = infer_trilu, .run = run_trilu);
