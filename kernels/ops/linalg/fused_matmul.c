/* ONNX Runtime's FusedMatMul: alpha times a MatMul whose operands may be transposed. It joins MatMul's family, except
 * that the transposition of a batch axis is lowered to a view. */
#include "kernels/ops/common/expect.h"
#include "kernels/ops/linalg/matmul.h"
#include "kernels/ops/lowered/emit.h"

/* Where axis `axis` of the output comes from: [rows, batch..., columns] becomes [batch..., rows, columns]. */
static size_t source_axis(size_t axis, size_t rank)
{
    if (axis == rank - 1)
        return axis;
    return axis == rank - 2 ? 0 : axis + 1;
}

static prt_status infer_batch_first(prt_call *call)
{
    const prt_shape *input = &call->inputs[0]->shape;
    prt_shape shape = *input;

    PRT_TRY(prt_expect_rank(call, 0, "an operand with a transposed batch", 3, PRT_MAX_RANK));
    for (size_t axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = input->dims[source_axis(axis, shape.rank)];
    return prt_set_output(call, 0, call->inputs[0]->type, &shape);
}

static bool view_batch_first(const prt_call *call, size_t output, prt_view *view)
{
    const prt_tensor *input = call->inputs[0];

    (void)output;
    for (size_t axis = 0; axis < input->shape.rank; axis++)
        view->strides[axis] = input->strides[source_axis(axis, input->shape.rank)];
    return true;
}

PRT_OPERATOR(internal, BatchFirst, .since = 1, .flags = PRT_EXACT, .min_inputs = 1, .max_inputs = 1,
             .infer = infer_batch_first, .view = view_batch_first, .run = prt_run_views);

static prt_status lower_transposed_batches(prt_lowering *lowering)
{
    const bool is_transposed[] = {prt_attribute_flag(&lowering->parse, "transBatchA", false),
                                  prt_attribute_flag(&lowering->parse, "transBatchB", false)};
    prt_value_id operands[PRT_COUNT(is_transposed)];

    if (!is_transposed[PRT_MATMUL_A] && !is_transposed[PRT_MATMUL_B])
        return PRT_OK;
    for (size_t i = 0; i < PRT_COUNT(operands); i++) {
        const prt_value_id given = prt_lowered_input(lowering, i);

        operands[i] = is_transposed[i] ? prt_emit_value(lowering) : given;
        if (is_transposed[i])
            prt_emit_node(lowering, PRT_DOMAIN_internal, "BatchFirst", PRT_VALUES(given), PRT_VALUES(operands[i]));
    }
    PRT_PASS_ATTRIBUTES(lowering, "alpha", "transA", "transB");
    prt_emit_node(lowering, PRT_DOMAIN_microsoft, "FusedMatMul", (prt_values){operands, PRT_COUNT(operands)},
                  PRT_VALUES(prt_lowered_output(lowering, 0)));
    return PRT_OK;
}

static prt_status parse_fused_matmul(prt_parse *parse)
{
    prt_has_attribute(parse, "transBatchA");
    prt_has_attribute(parse, "transBatchB");
    *(prt_matmul_params *)parse->params =
        (prt_matmul_params){.alpha = prt_attribute_float(parse, "alpha", 1),
                            .beta = 1,
                            .transpose_a = prt_attribute_int(parse, "transA", 0) != 0,
                            .transpose_b = prt_attribute_int(parse, "transB", 0) != 0};
    return PRT_OK;
}

static prt_status infer_fused_matmul(prt_call *call)
{
    PRT_TRY(prt_expect_like_first(call, PRT_MATMUL_B, "B"));
    return prt_infer_transposed_matmul(call, PRT_PARAMS(call, prt_matmul_params), call->inputs[PRT_MATMUL_A],
                                       call->inputs[PRT_MATMUL_B], call->inputs[0]->type);
}

PRT_OPERATOR(microsoft, FusedMatMul, PRT_MATMUL_FIELDS, .max_inputs = 2, .params_size = sizeof(prt_matmul_params),
             .lower = lower_transposed_batches, .parse = parse_fused_matmul, .infer = infer_fused_matmul);

/* The name that ONNX Runtime wrote before it had transposed batches. */
static prt_status lower_transpose_matmul(prt_lowering *lowering)
{
    const prt_node *node = lowering->parse.node;

    PRT_PASS_ATTRIBUTES(lowering, "alpha", "transA", "transB");
    prt_emit_node(lowering, PRT_DOMAIN_microsoft, "FusedMatMul", (prt_values){node->inputs, node->input_count},
                  PRT_VALUES(prt_lowered_output(lowering, 0)));
    return PRT_OK;
}

PRT_OPERATOR(microsoft, TransposeMatMul, .since = 1, .min_inputs = 2, .max_inputs = 2, .lower = lower_transpose_matmul);
