/* Cast, and the elementwise operators that are no float32 arithmetic: comparisons, logic, Where and integers. */
#include "kernels/simd/exact.h"

#include <string.h>

#include "backends/simd/ops/movement.h"

enum { CHUNK = 512, MAX_OPERANDS = 3 };

/* ---- Elementwise ---- */

typedef struct mapping {
    const prt_call *call;
    prt_exact_loop *loop;
    prt_loops loops;
    size_t chunks; /* in each row */
} mapping;

static prt_exact_loop *loop_for(const prt_call *call)
{
    const prt_elementwise_function function = ((const prt_elementwise_params *)call->params)->function;

    if (call->node->epilogue || call->input_count != prt_function_arity(function) ||
        !call->inputs[call->input_count - 1])
        return NULL;
    return prt_find_exact_loop(function, call->inputs[call->input_count - 1]->type);
}

/* An operand whose elements are no neighbours is copied into `spare`, unless that holds them already. */
typedef struct operand {
    const char *copied;
    size_t copied_count;
    uint64_t spare[CHUNK];
} operand;

static const void *line_up(const prt_tensor *tensor, int64_t offset, int64_t stride, size_t count, operand *kept)
{
    const ptrdiff_t size = (ptrdiff_t)prt_type_size(tensor->type);
    const char *first = (const char *)tensor->data + offset * size;

    if (stride == 1)
        return first;
    if (first != kept->copied || count > kept->copied_count) {
        prt_move_plane(&(prt_plane){1, count, (size_t)size, 0, stride * size, 0, size}, first, (char *)kept->spare);
        kept->copied = first;
        kept->copied_count = count;
    }
    return kept->spare;
}

static void map_chunks(void *data, size_t worker, size_t first, size_t end)
{
    const mapping *job = data;
    const prt_call *call = job->call;
    const size_t last = job->loops.rank - 1, length = (size_t)job->loops.lengths[last];
    const size_t result_size = prt_type_size(call->outputs[0]->type);
    operand kept[MAX_OPERANDS];

    (void)worker;
    for (size_t i = 0; i < MAX_OPERANDS; i++) {
        kept[i].copied = NULL;
        kept[i].copied_count = 0;
    }
    for (size_t chunk = first; chunk < end; chunk++) {
        const size_t column = chunk % job->chunks * CHUNK, count = PRT_MIN(length - column, CHUNK);
        const void *operands[MAX_OPERANDS] = {NULL};
        int64_t offsets[PRT_MAX_LOOP_TENSORS];

        prt_loops_row_offsets(&job->loops, chunk / job->chunks, offsets);
        for (size_t i = 0; i < PRT_MIN(call->input_count, MAX_OPERANDS); i++) {
            const int64_t stride = job->loops.strides[1 + i][last];

            operands[i] = line_up(call->inputs[i], offsets[1 + i] + (int64_t)column * stride, stride, count, &kept[i]);
        }
        job->loop(count, (char *)call->outputs[0]->data + ((size_t)offsets[0] + column) * result_size, operands[0],
                  operands[1], operands[2]);
    }
}

static prt_status bind_exact(prt_step *step)
{
    mapping *job = step->state;

    if (!prt_elementwise_loops(&step->call, &job->loops))
        return prt_fail(step->call.error, PRT_UNSUPPORTED, "too many inputs for the simd kernel");
    job->call = &step->call;
    job->loop = loop_for(&step->call);
    job->chunks = prt_divide_up((size_t)job->loops.lengths[job->loops.rank - 1], CHUNK);
    return PRT_OK;
}

static prt_status run_exact(prt_step *step)
{
    mapping *job = step->state;

    prt_simd_split(step, prt_loops_row_count(&job->loops) * job->chunks, 1, prt_tensor_count(step->call.outputs[0]) / 2,
                   map_chunks, job);
    return PRT_OK;
}

const char *prt_simd_claim_any_elementwise(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {
        .name = "elementwise_exact", .state_size = sizeof(mapping), .bind = bind_exact, .run = run_exact};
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

/* ---- Cast ---- */

static void cast_range(void *data, size_t worker, size_t first, size_t end)
{
    const prt_call *call = data;
    const prt_type from = call->inputs[0]->type, to = call->outputs[0]->type;
    const char *source = (const char *)call->inputs[0]->data + first * prt_type_size(from);
    char *target = (char *)call->outputs[0]->data + first * prt_type_size(to);

    (void)worker;
    if (from == to)
        memcpy(target, source, (end - first) * prt_type_size(to));
    else
        prt_find_conversion(from, to)(end - first, target, source, NULL, NULL);
}

static prt_status run_cast(prt_step *step)
{
    const size_t count = prt_tensor_count(step->call.outputs[0]);

    prt_simd_split(step, count, PRT_ALIGNMENT, count / 4, cast_range, &step->call);
    return PRT_OK;
}

const char *prt_simd_claim_cast(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "cast", .run = run_cast};
    const prt_tensor *input = step->call.inputs[0];
    const prt_type to = step->call.outputs[0]->type;

    if (input->type != to && !prt_find_conversion(input->type, to))
        return "simd lacks this conversion";
    claim->kernel = &kernel;
    claim->inputs[0] = claim->outputs[0] = prt_layout_like(input);
    return NULL;
}

PRT_CLAIM(CAST, prt_simd_claim_cast);
