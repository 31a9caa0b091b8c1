/* ScaledAttention: two GEMMs with a softmax between them. The scores stay in float at either precision. */
#include "backends/opencl/gemm/gemm.h"
#include "backends/opencl/ops/normalization/softmax.h"
#include "kernels/ops/attention/scaled_attention.h"

static prt_matrix_strides score_strides(const prt_attention_geometry *geometry)
{
    prt_matrix_strides strides = {.row = (int64_t)geometry->keys, .column = 1};

    for (size_t axis = 0; axis < geometry->batch.rank; axis++)
        strides.batch[axis] = (int64_t)(geometry->queries * geometry->keys *
                                        prt_shape_product(&geometry->batch, axis + 1, geometry->batch.rank));
    return strides;
}

static prt_status add_attention_gemm(prt_step *step, size_t input, size_t n, prt_cl_gemm *gemm)
{
    const prt_attention_geometry *geometry = PRT_GEOMETRY(&step->call, prt_attention_geometry);
    const prt_cl_b_matrices matrices = {.input = input,
                                        .batch = geometry->batch,
                                        .taps = 1,
                                        .k = gemm->k,
                                        .n = n,
                                        .strides = prt_attention_strides(geometry, step->call.inputs[input])};

    gemm->m = geometry->queries;
    gemm->taps = 1;
    PRT_TRY(prt_cl_add_panels(step, &matrices, &gemm->b));
    return prt_cl_add_gemm(step, gemm);
}

static prt_status add_scores(prt_step *step, prt_cl_slot scores)
{
    const prt_call *call = &step->call;
    const prt_attention_geometry *geometry = PRT_GEOMETRY(call, prt_attention_geometry);
    const prt_tensor *scale = prt_input(call, PRT_ATTENTION_SCALE), *mask = prt_input(call, PRT_ATTENTION_MASK);
    const char *scaling = PRT_PARAMS(call, prt_attention_params)->scale_divides ? "div" : "mul";
    prt_cl_gemm gemm = {.output = scores,
                        .a = prt_cl_input(step, PRT_ATTENTION_QUERY),
                        .output_strides = score_strides(geometry),
                        .a_strides = prt_attention_strides(geometry, call->inputs[PRT_ATTENTION_QUERY]),
                        .k = geometry->head_size};
    prt_cl_epilogue *epilogue = &gemm.epilogue;

    if (prt_cl_is_known_scalar(scale))
        prt_cl_add_stage(epilogue, scaling, PRT_CL_NO_OPERAND)->constants.scalar = (float)prt_get_double(scale, 0);
    else if (scale != NULL)
        prt_cl_add_stage(epilogue, scaling,
                         prt_cl_add_broadcast_input(epilogue, step, PRT_ATTENTION_SCALE, &geometry->batch));
    if (mask != NULL) {
        const prt_matrix_strides strides = prt_attention_strides(geometry, mask);

        prt_cl_add_stage(epilogue, "add",
                         prt_cl_add_matrix_operand(epilogue, prt_cl_input(step, PRT_ATTENTION_MASK),
                                                   geometry->batch.rank, &strides));
    }
    return add_attention_gemm(step, PRT_ATTENTION_KEY, geometry->keys, &gemm);
}

static prt_status describe_attention(prt_step *step)
{
    const prt_attention_geometry *geometry = PRT_GEOMETRY(&step->call, prt_attention_geometry);
    const prt_axis_split split = {
        .outer = geometry->batch_count * geometry->queries, .length = geometry->keys, .inner = 1};
    const prt_cl_slot scores = prt_cl_workspace(step, PRT_FLOAT32, split.outer * split.length);
    prt_cl_gemm gemm = {.output = prt_cl_output(step, 0),
                        .a = prt_cl_workspace(step, PRT_FLOAT32, split.outer * split.length),
                        .output_strides = prt_attention_strides(geometry, step->call.outputs[0]),
                        .a_strides = score_strides(geometry),
                        .k = geometry->keys};

    PRT_TRY(add_scores(step, scores));
    PRT_TRY(prt_cl_add_softmax(step, gemm.a, scores, &split, false));
    return add_attention_gemm(step, PRT_ATTENTION_VALUE, geometry->value_head_size, &gemm);
}

const char *prt_cl_claim_attention(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("attention", .run = prt_cl_run),
                                         .describe = describe_attention};
    const prt_call *call = &step->call;
    const prt_attention_geometry *geometry = PRT_GEOMETRY(call, prt_attention_geometry);
    const prt_tensor *query = call->inputs[PRT_ATTENTION_QUERY];
    const size_t rank = query->shape.rank;
    const char *reason = prt_cl_check_batch(&geometry->batch);

    if (call->input_count > PRT_ATTENTION_QUERY_FACTOR)
        return "the device scales Q and K in steps of their own";
    prt_cl_request_rows(&claim->inputs[PRT_ATTENTION_QUERY], query);
    claim->inputs[PRT_ATTENTION_KEY].layout = claim->inputs[PRT_ATTENTION_VALUE].layout = PRT_LAYOUT_ANY;
    if (prt_cl_is_known_scalar(prt_input(call, PRT_ATTENTION_SCALE)))
        claim->inputs[PRT_ATTENTION_SCALE].layout = PRT_LAYOUT_UNREAD;
    if (prt_input(call, PRT_ATTENTION_MASK) != NULL)
        prt_cl_request_rows(&claim->inputs[PRT_ATTENTION_MASK], call->inputs[PRT_ATTENTION_MASK]);

    /* A transposition nearly always follows, to put the heads side by side again. In this order it is only a view. */
    if (rank == 4)
        claim->outputs[0] = (prt_layout_request){.layout = PRT_LAYOUT_ORDER, .order = {0, 2, 1, 3}};
    return reason != NULL ? reason : prt_cl_accept(step, claim, &kernel, PRT_CL_REAL_TYPES);
}

PRT_CLAIM(ATTENTION, prt_cl_claim_attention);
