/* MatMul, Gemm and ScaledAttention. */
#include "backends/opencl/gemm/gemm.h"
#include "backends/opencl/launch/axis.h"
#include "kernels/ops/attention/scaled_attention.h"

static const char *check_batch(const prt_shape *batch)
{
    size_t long_axes = 0;

    for (size_t axis = 0; axis < batch->rank; axis++)
        long_axes += batch->dims[axis] > 1;
    return long_axes > PRT_CL_MAX_BATCH_AXES ? "the device kernel takes at most 4 batch axes" : NULL;
}

/* The kernels read along a row, and take any other strides. */
static void want_rows(prt_layout_request *want, const prt_tensor *tensor)
{
    const size_t rank = tensor->shape.rank;
    const bool has_rows = rank == 0 || tensor->shape.dims[rank - 1] == 1 || tensor->strides[rank - 1] == 1;

    want->layout = has_rows ? PRT_LAYOUT_ANY : PRT_LAYOUT_CONTIGUOUS;
}

static int add_matrix_operand(prt_cl_chain *chain, prt_cl_slot slot, size_t batch_rank,
                              const prt_matrix_strides *strides)
{
    const int number = prt_cl_add_operand(chain, slot, strides->batch, batch_rank);

    chain->operands[number].strides[batch_rank] = strides->row;
    chain->operands[number].strides[batch_rank + 1] = strides->column;
    return number;
}

static prt_cl_matrices right_matrices(const prt_call *call)
{
    const prt_matmul_geometry *geometry = call->geometry;

    return (prt_cl_matrices){.input = PRT_MATMUL_B,
                             .batch = geometry->batch,
                             .taps = 1,
                             .depth = geometry->k,
                             .columns = geometry->n,
                             .strides = prt_matmul_strides(geometry, PRT_MATMUL_B, call->inputs[PRT_MATMUL_B])};
}

static prt_status pack_matmul(prt_step *step, void **packed)
{
    const prt_cl_matrices matrices = right_matrices(&step->call);

    return prt_cl_pack_constant(step, &matrices, packed);
}

static void describe_chain(const prt_step *step, prt_cl_chain *chain)
{
    const prt_call *call = &step->call;
    const prt_matmul_params *params = call->params;
    const prt_matmul_geometry *geometry = call->geometry;
    const prt_tensor *addend = prt_input(call, PRT_MATMUL_C);

    if (params->alpha != 1)
        prt_cl_add_stage(chain, "mul", PRT_CL_NO_OPERAND)->constants.scalar = params->alpha;
    if (addend != NULL && params->beta != 0) {
        const prt_matrix_strides strides = prt_matmul_strides(geometry, PRT_MATMUL_C, addend);
        const int operand = add_matrix_operand(chain, prt_cl_input(step, PRT_MATMUL_C), geometry->batch.rank, &strides);

        prt_cl_add_stage(chain, params->beta == 1 ? "add" : "add_scaled", operand)->constants.alpha = params->beta;
    }

    const size_t first = chain->operand_count, rows = geometry->batch.rank;

    /* The output lacks the axis that a vector lacks. */
    prt_cl_add_epilogue(chain, step);
    for (size_t i = first; i < chain->operand_count && geometry->a_is_vector; i++) {
        chain->operands[i].strides[rows + 1] = chain->operands[i].strides[rows];
        chain->operands[i].strides[rows] = 0;
    }
}

static prt_status describe_matmul(prt_step *step)
{
    const prt_call *call = &step->call;
    const prt_matmul_geometry *geometry = call->geometry;
    const prt_cl_matrices matrices = right_matrices(call);
    prt_cl_product product = {.output = prt_cl_output(step, 0),
                              .left = prt_cl_input(step, PRT_MATMUL_A),
                              .output_strides = prt_matmul_strides(geometry, PRT_MATMUL_Y, call->outputs[0]),
                              .left_strides = prt_matmul_strides(geometry, PRT_MATMUL_A, call->inputs[PRT_MATMUL_A]),
                              .rows = geometry->m,
                              .taps = 1,
                              .depth = geometry->k};

    describe_chain(step, &product.chain);
    PRT_TRY(prt_cl_add_panels(step, &matrices, &product.right));
    return prt_cl_add_product(step, &product);
}

const char *prt_cl_claim_matmul(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {
        PRT_CL_BASE("matmul", .run = prt_cl_run, .pack = pack_matmul, .unpack = prt_cl_unpack), describe_matmul, true};
    const prt_call *call = &step->call;
    const prt_matmul_geometry *geometry = call->geometry;
    const char *reason = check_batch(&geometry->batch);

    if (geometry->batch.rank + 2 > PRT_MAX_RANK)
        return "the device kernel takes at most 10 batch axes";
    if (geometry->transpose_a)
        claim->inputs[PRT_MATMUL_A] = prt_request_transposed(call->inputs[PRT_MATMUL_A]);
    else
        want_rows(&claim->inputs[PRT_MATMUL_A], call->inputs[PRT_MATMUL_A]);
    prt_cl_request_matrices(step, claim, PRT_MATMUL_B, PRT_LAYOUT_ANY);
    for (size_t i = PRT_MATMUL_C; i < call->input_count + call->node->extra_count; i++)
        if (call->inputs[i] != NULL)
            want_rows(&claim->inputs[i], call->inputs[i]);
    return reason != NULL ? reason : prt_cl_accept(step, claim, &kernel, PRT_CL_REAL_TYPES);
}

PRT_CLAIM(MATMUL, prt_cl_claim_matmul);

/* ---- Attention: two products with a softmax between them, whose scores stay in float ---- */

static prt_matrix_strides score_strides(const prt_attention_geometry *geometry)
{
    prt_matrix_strides strides = {.row = (int64_t)geometry->keys, .column = 1};

    for (size_t axis = 0; axis < geometry->batch.rank; axis++)
        strides.batch[axis] = (int64_t)(geometry->queries * geometry->keys *
                                        prt_shape_product(&geometry->batch, axis + 1, geometry->batch.rank));
    return strides;
}

static prt_status add_attention_product(prt_step *step, size_t input, size_t columns, prt_cl_product *product)
{
    const prt_attention_geometry *geometry = step->call.geometry;
    const prt_cl_matrices matrices = {.input = input,
                                      .batch = geometry->batch,
                                      .taps = 1,
                                      .depth = product->depth,
                                      .columns = columns,
                                      .strides = prt_attention_strides(geometry, step->call.inputs[input])};

    product->rows = geometry->queries;
    product->taps = 1;
    PRT_TRY(prt_cl_add_panels(step, &matrices, &product->right));
    return prt_cl_add_product(step, product);
}

static prt_status add_scores(prt_step *step, prt_cl_slot scores)
{
    const prt_call *call = &step->call;
    const prt_attention_geometry *geometry = call->geometry;
    const prt_tensor *scale = prt_input(call, PRT_ATTENTION_SCALE), *mask = prt_input(call, PRT_ATTENTION_MASK);
    const char *scaling = ((const prt_attention_params *)call->params)->scale_divides ? "div" : "mul";
    prt_cl_product product = {.output = scores,
                              .left = prt_cl_input(step, PRT_ATTENTION_QUERY),
                              .output_strides = score_strides(geometry),
                              .left_strides = prt_attention_strides(geometry, call->inputs[PRT_ATTENTION_QUERY]),
                              .depth = geometry->head_size};
    prt_cl_chain *chain = &product.chain;

    if (prt_cl_is_known_scalar(scale))
        prt_cl_add_stage(chain, scaling, PRT_CL_NO_OPERAND)->constants.scalar = (float)prt_get_double(scale, 0);
    else if (scale != NULL)
        prt_cl_add_stage(chain, scaling,
                         prt_cl_add_broadcast_input(chain, step, PRT_ATTENTION_SCALE, &geometry->batch));
    if (mask != NULL) {
        const prt_matrix_strides strides = prt_attention_strides(geometry, mask);

        prt_cl_add_stage(
            chain, "add",
            add_matrix_operand(chain, prt_cl_input(step, PRT_ATTENTION_MASK), geometry->batch.rank, &strides));
    }
    return add_attention_product(step, PRT_ATTENTION_KEY, geometry->keys, &product);
}

static prt_status describe_attention(prt_step *step)
{
    const prt_attention_geometry *geometry = step->call.geometry;
    const prt_axis_split rows = {
        .outer = geometry->batch_count * geometry->queries, .length = geometry->keys, .inner = 1};
    const prt_cl_slot scores = prt_cl_workspace(step, PRT_FLOAT32, rows.outer * rows.length);
    prt_cl_product product = {.output = prt_cl_output(step, 0),
                              .left = prt_cl_workspace(step, PRT_FLOAT32, rows.outer * rows.length),
                              .output_strides = prt_attention_strides(geometry, step->call.outputs[0]),
                              .left_strides = score_strides(geometry),
                              .depth = geometry->keys};

    PRT_TRY(add_scores(step, scores));
    PRT_TRY(prt_cl_add_softmax(step, product.left, scores, &rows, false));
    return add_attention_product(step, PRT_ATTENTION_VALUE, geometry->value_head_size, &product);
}

const char *prt_cl_claim_attention(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {PRT_CL_BASE("attention", .run = prt_cl_run), describe_attention, false};
    const prt_call *call = &step->call;
    const prt_attention_geometry *geometry = call->geometry;
    const prt_tensor *query = call->inputs[PRT_ATTENTION_QUERY];
    const size_t rank = query->shape.rank;
    const char *reason = check_batch(&geometry->batch);

    if (call->input_count > PRT_ATTENTION_QUERY_FACTOR)
        return "the device scales Q and K in steps of their own";
    want_rows(&claim->inputs[PRT_ATTENTION_QUERY], query);
    claim->inputs[PRT_ATTENTION_KEY].layout = claim->inputs[PRT_ATTENTION_VALUE].layout = PRT_LAYOUT_ANY;
    if (prt_cl_is_known_scalar(prt_input(call, PRT_ATTENTION_SCALE)))
        claim->inputs[PRT_ATTENTION_SCALE].layout = PRT_LAYOUT_UNREAD;
    if (prt_input(call, PRT_ATTENTION_MASK) != NULL)
        want_rows(&claim->inputs[PRT_ATTENTION_MASK], call->inputs[PRT_ATTENTION_MASK]);

    /* Heads nearly always go back side by side in each position's row, which is then a view. */
    if (rank == 4)
        claim->outputs[0] = (prt_layout_request){.layout = PRT_LAYOUT_ORDER, .order = {0, 2, 1, 3}};
    return reason != NULL ? reason : prt_cl_accept(step, claim, &kernel, PRT_CL_REAL_TYPES);
}

PRT_CLAIM(ATTENTION, prt_cl_claim_attention);
