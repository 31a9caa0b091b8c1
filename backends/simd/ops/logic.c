/* The elementwise operators that are not float32 arithmetic: comparisons, logic, Where and integers. */
#include "kernels/simd/baseline/logic.h"

#include "backends/simd/claims.h"
#include "backends/simd/layouts.h"
#include "kernels/simd/baseline/copy.h"

enum { MAX_OPERANDS = 3 };

typedef struct logic_state {
    const prt_call *call;
    prt_logic_loop *loop;
    prt_loops loops;
    size_t chunks; /* in each row */
} logic_state;

static prt_logic_loop *loop_for(const prt_call *call)
{
    const prt_elementwise_function function = PRT_PARAMS(call, prt_elementwise_params)->function;

    if (call->node->epilogue || call->input_count != prt_function_arity(function) ||
        !call->inputs[call->input_count - 1])
        return NULL;
    return prt_find_logic_loop(function, call->inputs[call->input_count - 1]->type);
}

/* An operand that is strided or broadcast is copied into `spare`, unless that holds them already. */
typedef struct operand {
    const char *copied;
    size_t copied_count;
    uint64_t spare[PRT_CHUNK_ELEMENTS];
} operand;

static const void *as_contiguous(const prt_tensor *tensor, int64_t offset, int64_t stride, size_t count, operand *kept)
{
    const ptrdiff_t size = (ptrdiff_t)prt_type_size(tensor->type);
    const char *first = (const char *)tensor->data + offset * size;

    if (stride == 1)
        return first;
    if (first != kept->copied || count > kept->copied_count) {
        const prt_plane row = {
            .rows = 1, .columns = count, .size = (size_t)size, .source_column = stride * size, .target_column = size};

        prt_move_plane(&row, first, (char *)kept->spare);
        kept->copied = first;
        kept->copied_count = count;
    }
    return kept->spare;
}

static void run_chunks(void *data, size_t worker, size_t first, size_t end)
{
    const logic_state *args = data;
    const prt_call *call = args->call;
    const size_t last = args->loops.rank - 1, length = (size_t)args->loops.lengths[last];
    const size_t result_size = prt_type_size(call->outputs[0]->type);
    operand kept[MAX_OPERANDS];

    (void)worker;
    for (size_t i = 0; i < MAX_OPERANDS; i++) {
        kept[i].copied = NULL;
        kept[i].copied_count = 0;
    }
    for (size_t chunk = first; chunk < end; chunk++) {
        const size_t column = chunk % args->chunks * PRT_CHUNK_ELEMENTS,
                     count = PRT_MIN(length - column, PRT_CHUNK_ELEMENTS);
        const void *operands[MAX_OPERANDS] = {NULL};
        int64_t offsets[PRT_MAX_LOOP_TENSORS];

        prt_loops_row_offsets(&args->loops, chunk / args->chunks, offsets);
        for (size_t i = 0; i < PRT_MIN(call->input_count, MAX_OPERANDS); i++) {
            const int64_t stride = args->loops.strides[1 + i][last];

            operands[i] =
                as_contiguous(call->inputs[i], offsets[1 + i] + (int64_t)column * stride, stride, count, &kept[i]);
        }
        args->loop(count, (char *)call->outputs[0]->data + ((size_t)offsets[0] + column) * result_size, operands[0],
                   operands[1], operands[2]);
    }
}

static prt_status bind_logic(prt_step *step)
{
    logic_state *args = PRT_STATE(step, logic_state);

    if (!prt_elementwise_loops(&step->call, &args->loops))
        return prt_fail(step->call.error, PRT_UNSUPPORTED, "too many inputs for the simd kernel");
    args->call = &step->call;
    args->loop = loop_for(&step->call);
    args->chunks = prt_divide_up((size_t)args->loops.lengths[args->loops.rank - 1], PRT_CHUNK_ELEMENTS);
    return PRT_OK;
}

static prt_status run_logic(prt_step *step)
{
    logic_state *args = PRT_STATE(step, logic_state);

    prt_simd_split(step, prt_loops_row_count(&args->loops) * args->chunks, 1,
                   prt_tensor_count(step->call.outputs[0]) / PRT_LOGIC_PER_CYCLE, run_chunks, args);
    return PRT_OK;
}

const char *prt_simd_claim_any_elementwise(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {
        .name = "elementwise_exact", .state_size = sizeof(logic_state), .bind = bind_logic, .run = run_logic};
    const prt_call *call = &step->call;
    const char *reason = prt_simd_claim_elementwise(step, claim);

    if (!reason || !loop_for(call))
        return reason;
    claim->kernel = &kernel;
    for (size_t i = call->input_count; i-- > 0;) {
        claim->inputs[i].layout = PRT_LAYOUT_ANY;
        if (call->inputs[i]->constness == PRT_DATA &&
            prt_shape_equal(&call->inputs[i]->shape, &call->outputs[0]->shape))
            claim->outputs[0] = prt_layout_like(call->inputs[i]);
    }
    return NULL;
}

PRT_CLAIM(ELEMENTWISE, prt_simd_claim_any_elementwise);
