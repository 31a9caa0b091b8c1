/* MatMul and Gemm. */
#include "backends/opencl/gemm/gemm.h"

/* A rotary embedding's angles are the outer product of known frequencies and the positions. Half would round them by
 * up to a quarter of a radian at position 1,000. */
static bool stays_float(const prt_call *call)
{
    const prt_tensor *a = call->inputs[PRT_MATMUL_A], *b = call->inputs[PRT_MATMUL_B];

    return PRT_GEOMETRY(call, prt_matmul_geometry)->k == 1 && a->constness != PRT_DATA &&
           b->constness != PRT_CONSTANT && b->stored == PRT_FLOAT32;
}

static prt_cl_b_matrices b_matrices(const prt_step *step)
{
    const prt_call *call = &step->call;
    const bool is_constant = call->inputs[PRT_MATMUL_B]->constness == PRT_CONSTANT;
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(call, prt_matmul_geometry);

    return (prt_cl_b_matrices){.input = PRT_MATMUL_B,
                               .batch = geometry->batch,
                               .taps = 1,
                               .k = geometry->k,
                               .n = geometry->n,
                               .has_open_sizes = !is_constant && prt_cl_has_open_sizes(step),
                               .stays_float = stays_float(call),
                               .strides = prt_matmul_strides(geometry, PRT_MATMUL_B, call->inputs[PRT_MATMUL_B])};
}

static prt_status pack_matmul(prt_step *step, void **packed)
{
    const prt_cl_b_matrices matrices = b_matrices(step);

    return prt_cl_pack_constant(step, &matrices, packed);
}

static void describe_epilogue(const prt_step *step, prt_cl_epilogue *epilogue)
{
    const prt_call *call = &step->call;
    const prt_matmul_params *params = PRT_PARAMS(call, prt_matmul_params);
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(call, prt_matmul_geometry);
    const prt_tensor *addend = prt_input(call, PRT_MATMUL_C);

    if (params->alpha != 1)
        prt_cl_add_stage(epilogue, "mul", PRT_CL_NO_OPERAND)->constants.scalar = params->alpha;
    if (addend != NULL && params->beta != 0) {
        const prt_matrix_strides strides = prt_matmul_strides(geometry, PRT_MATMUL_C, addend);
        const int operand =
            prt_cl_add_matrix_operand(epilogue, prt_cl_input(step, PRT_MATMUL_C), geometry->batch.rank, &strides);

        prt_cl_add_stage(epilogue, params->beta == 1 ? "add" : "add_scaled", operand)->constants.alpha = params->beta;
    }

    const size_t first = epilogue->operand_count, row_axis = geometry->batch.rank;

    prt_cl_add_node_epilogue(epilogue, step);

    /* Where A is a vector, the output has no axis of rows. An operand's stride in that place is along the columns. */
    for (size_t i = first; i < epilogue->operand_count && geometry->a_is_vector; i++) {
        epilogue->operands[i].strides[row_axis + 1] = epilogue->operands[i].strides[row_axis];
        epilogue->operands[i].strides[row_axis] = 0;
    }
}

static prt_status describe_matmul(prt_step *step)
{
    const prt_call *call = &step->call;
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(call, prt_matmul_geometry);
    const prt_cl_b_matrices matrices = b_matrices(step);
    prt_cl_gemm gemm = {.output = prt_cl_output(step, 0),
                        .a = prt_cl_input(step, PRT_MATMUL_A),
                        .output_strides = prt_matmul_strides(geometry, PRT_MATMUL_Y, call->outputs[0]),
                        .a_strides = prt_matmul_strides(geometry, PRT_MATMUL_A, call->inputs[PRT_MATMUL_A]),
                        .m = geometry->m,
                        .taps = 1,
                        .k = geometry->k};

    describe_epilogue(step, &gemm.epilogue);
    PRT_TRY(prt_cl_add_panels(step, &matrices, &gemm.b));
    return prt_cl_add_gemm(step, &gemm);
}

const char *prt_cl_claim_matmul(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("matmul", .run = prt_cl_run, .pack = pack_matmul,
                                                             .unpack = prt_cl_unpack, .packs_weights_alone = true),
                                         .describe = describe_matmul,
                                         .takes_epilogue = true};
    const prt_call *call = &step->call;
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(call, prt_matmul_geometry);
    const char *reason = prt_cl_check_batch(&geometry->batch);

    if (geometry->batch.rank + 2 > PRT_MAX_RANK)
        return "the device kernel takes at most 10 batch axes";
    if (geometry->transpose_a)
        claim->inputs[PRT_MATMUL_A] = prt_request_transposed(call->inputs[PRT_MATMUL_A]);
    else
        prt_cl_request_rows(&claim->inputs[PRT_MATMUL_A], call->inputs[PRT_MATMUL_A]);
    if (stays_float(call))
        claim->outputs[0].stored = PRT_FLOAT32;
    claim->packing_key = geometry->transpose_b;
    prt_cl_request_matrices(step, claim, PRT_MATMUL_B, PRT_LAYOUT_ANY);
    prt_cl_request_compact(step, claim);
    for (size_t i = PRT_MATMUL_C; i < call->input_count + call->node->extra_count; i++)
        if (call->inputs[i] != NULL)
            prt_cl_request_rows(&claim->inputs[i], call->inputs[i]);
    return reason != NULL ? reason : prt_cl_accept(step, claim, &kernel, PRT_CL_REAL_TYPES);
}

PRT_CLAIM(MATMUL, prt_cl_claim_matmul);
