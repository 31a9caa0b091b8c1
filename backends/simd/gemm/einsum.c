/* Einsum as a sequence of batched GEMMs, from left to right. A label of two factors is an axis of the batch if it is
 * needed later, and else part of K. A label of only one is part of M or N, or is summed beforehand by multiplying with
 * ones. A factor whose strides do not make it a batch of matrices is copied first. */
#include "kernels/ops/linalg/einsum.h"
#include "backends/simd/gemm/batched.h"
#include "backends/simd/index/copy.h"

/* Where a factor's elements are: in an input, which is given by its index, or in one of these. */
enum { IN_WORKSPACE = -1, IN_OUTPUT = -2, IN_ONE = -3 };

typedef struct place {
    int home;
    size_t offset; /* in bytes */
} place;

typedef struct factor {
    place at;
    prt_label_set labels; /* those whose length is not 1 */
    int64_t strides[PRT_LABEL_COUNT];
} factor;

/* A copy of `a`, or a product. */
typedef struct operation {
    bool is_copy;
    place a, b, result;
    prt_copy_plan copy;
    prt_batched_gemm product;
} operation;

typedef struct einsum_state {
    operation *operations;
    size_t count;
    size_t factor_bytes, scratch_floats;
} einsum_state;

typedef struct planner {
    prt_step *step;
    const prt_einsum_geometry *geometry;
    einsum_state *state;
    factor output;
    uint8_t order[PRT_LABEL_COUNT]; /* of the labels within each axis of a GEMM: as in the output, or else an input */
    size_t label_count;
} planner;

/* An input brings up to two sums and a product, each with two copies. The first one also has the output's copy. */
enum { OPERATIONS_PER_INPUT = 9, GROUPS = 3 };

/* A repeated label walks a diagonal. */
static factor factor_of(const prt_tensor *tensor, const prt_einsum_term *term, int home)
{
    factor made = {.at = {.home = home}};

    for (size_t axis = 0; axis < term->count; axis++) {
        if (tensor->shape.dims[axis] == 1)
            continue;
        made.labels |= (prt_label_set)1 << term->labels[axis];
        made.strides[term->labels[axis]] += tensor->strides[axis];
    }
    return made;
}

/* Treats some labels as one axis, whose stride is 0 if there are none. False if they are not evenly spaced. */
static bool merge(const planner *plan, const factor *of, prt_label_set group, size_t *length, int64_t *stride)
{
    bool is_even = true;

    *length = 1;
    *stride = 0;
    for (size_t index = plan->label_count; index-- > 0;) {
        const uint8_t label = plan->order[index];

        if (!prt_has_label(group, label))
            continue;
        if (*length == 1)
            *stride = of->strides[label];
        is_even &= (uint64_t)of->strides[label] == (uint64_t)*stride * *length;
        *length = prt_saturating_multiply(*length, (size_t)plan->geometry->lengths[label]);
    }
    return is_even;
}

/* Reads a factor as a batch of matrices, whose axes are the three groups. */
static bool as_matrices(const planner *plan, const factor *of, const prt_label_set *groups, size_t *lengths,
                        prt_matrix_strides *strides)
{
    const bool has_batch = merge(plan, of, groups[0], &lengths[0], &strides->batch[0]);
    const bool has_rows = merge(plan, of, groups[1], &lengths[1], &strides->row);

    return merge(plan, of, groups[2], &lengths[2], &strides->column) && has_batch && has_rows;
}

/* A new dense factor. It is the output itself if it is the last one and has that layout. */
static factor make_factor(const planner *plan, const prt_label_set *groups, bool is_last)
{
    factor made = {.at = {IN_WORKSPACE, plan->state->factor_bytes}, .labels = groups[0] | groups[1] | groups[2]};
    size_t count = 1;

    for (size_t group = GROUPS; group-- > 0;)
        for (size_t index = plan->label_count; index-- > 0;) {
            const uint8_t label = plan->order[index];

            if (!prt_has_label(groups[group], label))
                continue;
            made.strides[label] = (int64_t)count;
            is_last &= made.strides[label] == plan->output.strides[label];
            count = prt_saturating_multiply(count, (size_t)plan->geometry->lengths[label]);
        }
    if (is_last)
        return plan->output;

    const size_t bytes = prt_saturating_multiply(count, prt_type_size(plan->step->call.outputs[0]->type));

    plan->state->factor_bytes =
        prt_saturating_add(plan->state->factor_bytes, prt_saturating_add(bytes, PRT_SLACK + PRT_ALIGNMENT)) /
        PRT_ALIGNMENT * PRT_ALIGNMENT;
    return made;
}

static prt_status add_copy(const planner *plan, const factor *source, const factor *target)
{
    operation *added = &plan->state->operations[plan->state->count++];
    prt_copy copy = {0};

    if (plan->state->factor_bytes > PTRDIFF_MAX)
        return prt_out_of_memory(plan->step->call.error);
    for (size_t label = 0; label < PRT_LABEL_COUNT; label++)
        if (prt_has_label(target->labels, label))
            copy.axes[copy.rank++] =
                (prt_copy_axis){plan->geometry->lengths[label], source->strides[label], target->strides[label]};
    *added = (operation){.is_copy = true, .a = source->at, .result = target->at};
    return prt_plan_copy(plan->step, &copy, &added->copy);
}

/* Copies the factor unless it is a batch of matrices with contiguous rows, or if allowed with contiguous columns. */
static prt_status arrange(const planner *plan, factor *of, const prt_label_set *groups, bool allows_columns,
                          size_t *lengths, prt_matrix_strides *strides)
{
    if (as_matrices(plan, of, groups, lengths, strides) && of->at.home != IN_ONE &&
        (strides->column == 1 || lengths[2] == 1 || (allows_columns && strides->row == 1)))
        return PRT_OK;

    const factor source = *of;

    *of = make_factor(plan, groups, false);
    as_matrices(plan, of, groups, lengths, strides);
    return add_copy(plan, &source, of);
}

/* Whether the label that is the output's last is in `a` alone, which should then give the columns. */
static bool gives_columns(const planner *plan, const factor *a, const factor *b)
{
    for (size_t label = 0; label < PRT_LABEL_COUNT; label++)
        if (plan->output.strides[label] == 1)
            return prt_has_label(a->labels & ~b->labels, label) && (b->labels & ~a->labels);
    return false;
}

/* Replaces `a` by its product with `b`. Each label that is not kept must be in both. */
static prt_status add_product(const planner *plan, factor *a, factor b, prt_label_set kept, bool is_last)
{
    if (gives_columns(plan, a, &b)) {
        const factor other = *a;

        *a = b;
        b = other;
    }

    const prt_label_set shared = a->labels & b.labels, batch = shared & kept, summed = shared & ~kept;
    const prt_label_set rows = a->labels & ~shared, columns = b.labels & ~shared;
    prt_batched_gemm product = {.type = plan->step->call.outputs[0]->type};
    size_t a_lengths[GROUPS], b_lengths[GROUPS];

    PRT_TRY(arrange(plan, a, (prt_label_set[]){batch, rows, summed}, false, a_lengths, &product.a_strides));
    PRT_TRY(arrange(plan, &b, (prt_label_set[]){batch, summed, columns}, true, b_lengths, &product.b_strides));
    product.batch = (prt_shape){1, {(int64_t)a_lengths[0]}};
    product.m = a_lengths[1];
    product.k = b_lengths[1];
    product.n = b_lengths[2];

    const factor result = make_factor(plan, (prt_label_set[]){batch, rows, columns}, is_last);
    const size_t scratch =
        prt_batched_gemm_scratch_size(prt_simd_processor(plan->step), product.type, product.k, product.n);

    plan->state->scratch_floats = PRT_MAX(plan->state->scratch_floats, scratch);
    plan->state->operations[plan->state->count++] =
        (operation){.a = a->at, .b = b.at, .result = result.at, .product = product};
    *a = result;
    return PRT_OK;
}

/* Sums over the labels that are not kept. The ones go on the side where the factor need not be transposed. */
static prt_status add_sum(const planner *plan, factor *of, prt_label_set kept, bool is_last)
{
    const factor whole = *of, ones = {.at = {.home = IN_ONE}, .labels = of->labels & ~kept};
    size_t length;
    int64_t stride;

    if (!ones.labels)
        return PRT_OK;
    if (merge(plan, of, ones.labels, &length, &stride) && stride == 1)
        return add_product(plan, of, ones, kept, is_last);
    *of = ones;
    return add_product(plan, of, whole, kept, is_last);
}

static void order_labels(planner *plan, const prt_einsum_term *term, prt_label_set *seen)
{
    for (size_t axis = 0; axis < term->count; axis++) {
        if (!prt_has_label(*seen, term->labels[axis]))
            plan->order[plan->label_count++] = term->labels[axis];
        *seen |= (prt_label_set)1 << term->labels[axis];
    }
}

static prt_status plan_operations(planner *plan)
{
    const prt_call *call = &plan->step->call;
    const prt_einsum_geometry *geometry = plan->geometry;
    factor product = factor_of(call->inputs[0], &geometry->inputs[0], 0);

    if (call->input_count == 1)
        PRT_TRY(add_sum(plan, &product, geometry->needed[0], true));
    for (size_t index = 1; index < call->input_count; index++) {
        const prt_label_set kept = geometry->needed[index];
        factor next = factor_of(call->inputs[index], &geometry->inputs[index], (int)index);

        PRT_TRY(add_sum(plan, &product, kept | next.labels, false));
        PRT_TRY(add_sum(plan, &next, kept | product.labels, false));
        PRT_TRY(add_product(plan, &product, next, kept, index + 1 == call->input_count));
    }
    return product.at.home == IN_OUTPUT ? PRT_OK : add_copy(plan, &product, &plan->output);
}

static prt_status bind_einsum(prt_step *step)
{
    prt_call *call = &step->call;
    const prt_einsum_geometry *geometry = PRT_GEOMETRY(call, prt_einsum_geometry);
    einsum_state *state = PRT_STATE(step, einsum_state);
    planner plan = {.step = step,
                    .geometry = geometry,
                    .state = state,
                    .output = factor_of(call->outputs[0], &geometry->output, IN_OUTPUT)};
    prt_label_set seen = 0;

    *state = (einsum_state){0};
    state->operations = prt_bind_memory(call, call->input_count * OPERATIONS_PER_INPUT, sizeof(operation));
    if (!state->operations)
        return prt_out_of_memory(call->error);
    order_labels(&plan, &geometry->output, &seen);
    for (size_t index = 0; index < call->input_count; index++)
        order_labels(&plan, &geometry->inputs[index], &seen);
    PRT_TRY(plan_operations(&plan));
    step->workspace_bytes = prt_saturating_add(
        state->factor_bytes, prt_saturating_multiply(state->scratch_floats, prt_worker_count(call) * sizeof(float)));
    return step->workspace_bytes > PTRDIFF_MAX ? prt_out_of_memory(call->error) : PRT_OK;
}

static void *address_of(const prt_step *step, place at, void *one)
{
    if (at.home == IN_WORKSPACE)
        return (char *)step->workspace->data + at.offset;
    if (at.home == IN_ONE)
        return one;
    return at.home == IN_OUTPUT ? step->call.outputs[0]->data : step->call.inputs[at.home]->data;
}

/* A batch of scalars times vectors is one elementwise product. False for any other batch. */
static bool multiply_elements(const prt_step *step, const prt_batched_gemm *product)
{
    prt_elementwise_args args = {
        .target = prt_contiguous_matrix(product->c, (size_t)product->batch.dims[0], product->m * product->n),
        .x = {product->a, product->a_strides.batch[0], product->a_strides.row},
        .y = {product->b, product->b_strides.batch[0], product->b_strides.column}};

    if (product->type != PRT_FLOAT32 || product->k > 1 || PRT_MIN(product->m, product->n) > 1)
        return false;
    if (args.target.columns == 1) {
        args.target = prt_contiguous_matrix(product->c, 1, args.target.rows);
        args.x.column_stride = args.x.row_stride;
        args.y.column_stride = args.y.row_stride;
    }
    prt_elementwise_kernels_for(prt_simd_isa(step))->functions[PRT_MUL](&args);
    return true;
}

static prt_status run_einsum(prt_step *step)
{
    const einsum_state *state = PRT_STATE(step, einsum_state);
    uint64_t one[1 + PRT_SLACK / sizeof(uint64_t)] = {0};
    prt_tensor scalar = prt_tensor_wrap(step->call.outputs[0]->type, &(prt_shape){0}, one);

    prt_set_double(&scalar, 0, 1);
    for (const operation *next = state->operations; next < state->operations + state->count; next++) {
        prt_batched_gemm product = next->product;

        product.a = address_of(step, next->a, one);
        product.c = address_of(step, next->result, one);
        if (next->is_copy) {
            prt_run_copy_plan(step, &next->copy, product.a, product.c);
            continue;
        }
        product.b = address_of(step, next->b, one);
        product.scratch = address_of(step, (place){IN_WORKSPACE, state->factor_bytes}, one);
        product.scratch_stride = state->scratch_floats;
        if (!multiply_elements(step, &product))
            prt_batched_gemm_run(step, &product);
    }
    return PRT_OK;
}

const char *prt_simd_claim_einsum(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {
        .name = "einsum", .state_size = sizeof(einsum_state), .bind = bind_einsum, .run = run_einsum};
    const prt_call *call = &step->call;
    size_t long_labels = 0;

    if (!prt_type_in(call->outputs[0]->type, PRT_BATCHED_GEMM_TYPES) || call->node->epilogue)
        return "the simd kernel is for floats and integers of 32 or 64 bits, without an epilogue";
    for (size_t index = 0; index < call->input_count; index++) {
        if (prt_tensor_count(call->inputs[index]) == 0)
            return "an input is empty";
        claim->inputs[index].layout = PRT_LAYOUT_ANY;
    }
    for (size_t label = 0; label < PRT_LABEL_COUNT; label++)
        long_labels += PRT_GEOMETRY(call, prt_einsum_geometry)->lengths[label] > 1;
    claim->kernel = &kernel;
    return long_labels > PRT_MAX_COPY_RANK ? "the equation has too many labels for the simd kernel" : NULL;
}

PRT_CLAIM(EINSUM, prt_simd_claim_einsum);
