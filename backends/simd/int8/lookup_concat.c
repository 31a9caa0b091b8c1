/* The 8-bit operators that are a lookup: any function of one operand, and Concat, whose operands may have other scales
 * than its result. */
#include "backends/simd/int8/int8.h"
#include "kernels/ops/quantized/qlinear.h"

#include <string.h>

typedef struct packed_lookup {
    uint8_t entries[PRT_LOOKUP_SIZE];
    bool changes; /* false if every byte maps to itself */
} packed_lookup;

static prt_status pack_lookups(prt_step *step, void **packed)
{
    const size_t count = prt_operand_count(&step->call);
    packed_lookup *lookups = *packed = prt_allocate(step->allocator, count, sizeof *lookups);

    if (!lookups)
        return prt_out_of_memory(step->call.error);
    for (size_t operand = 0; operand < count; operand++)
        lookups[operand].changes = prt_fill_lookup(&step->call, operand, lookups[operand].entries);
    return PRT_OK;
}

static void look_up_range(void *data, size_t worker, size_t first, size_t end)
{
    const prt_step *step = data;

    (void)worker;
    prt_int8_kernels_of(step)->look_up(((const packed_lookup *)step->packed)->entries,
                                       (const uint8_t *)step->call.inputs[0]->data + first, end - first,
                                       (uint8_t *)step->call.outputs[0]->data + first);
}

static prt_status run_lookup(prt_step *step)
{
    const size_t count = prt_tensor_count(step->call.outputs[0]);

    prt_simd_split(step, count, PRT_ALIGNMENT, count / PRT_INT8_ELEMENTWISE_PER_CYCLE, look_up_range, step);
    return PRT_OK;
}

static const prt_kernel lookup_kernel = {.name = "int8_lookup", .pack = pack_lookups, .run = run_lookup};

const char *prt_simd_claim_lookup(const prt_step *step, prt_claim *claim)
{
    claim->kernel = &lookup_kernel;
    prt_keep_dense_order(step->call.inputs[0], &claim->inputs[0], &claim->outputs[0]);
    return prt_integer_refusal(&step->call);
}

PRT_CLAIM(LOOKUP, prt_simd_claim_lookup);

/* In any order, the output is rows that each hold one run of every operand. */
typedef struct concat_state {
    size_t rows, inner;
} concat_state;

static prt_status bind_concat(prt_step *step)
{
    const prt_axis_split *split = PRT_GEOMETRY(&step->call, prt_axis_split);
    const prt_tensor *output = step->call.outputs[0];
    concat_state *state = PRT_STATE(step, concat_state);

    state->inner = split->length > 1 ? (size_t)output->strides[split->axis] : prt_tensor_count(output);
    state->rows = prt_tensor_count(output) ? prt_tensor_count(output) / (split->length * state->inner) : 0;
    return PRT_OK;
}

static void concat_rows(void *data, size_t worker, size_t first, size_t end)
{
    const prt_step *step = data;
    const prt_axis_split *split = PRT_GEOMETRY(&step->call, prt_axis_split);
    const size_t inner = PRT_STATE(step, concat_state)->inner;
    uint8_t *start = step->call.outputs[0]->data;

    (void)worker;
    for (size_t operand = 0; operand < prt_operand_count(&step->call); operand++) {
        const prt_tensor *input = prt_operand(&step->call, operand);
        const packed_lookup *lookup = (const packed_lookup *)step->packed + operand;
        const size_t run = (size_t)input->shape.dims[split->axis] * inner;

        for (size_t row = first; run > 0 && row < end; row++) {
            const uint8_t *source = (const uint8_t *)input->data + row * run;
            uint8_t *target = start + row * split->length * inner;

            if (lookup->changes)
                prt_int8_kernels_of(step)->look_up(lookup->entries, source, run, target);
            else
                memcpy(target, source, run);
        }
        start += run;
    }
}

static prt_status run_concat(prt_step *step)
{
    prt_simd_split(step, PRT_STATE(step, concat_state)->rows, 1,
                   prt_tensor_count(step->call.outputs[0]) / PRT_INT8_ELEMENTWISE_PER_CYCLE, concat_rows, step);
    return PRT_OK;
}

static const prt_kernel concat_kernel = {.name = "int8_concat",
                                         .state_size = sizeof(concat_state),
                                         .pack = pack_lookups,
                                         .bind = bind_concat,
                                         .run = run_concat};

const char *prt_simd_claim_integer_concat(const prt_step *step, prt_claim *claim)
{
    const prt_call *call = &step->call;

    for (size_t operand = 0; operand < prt_operand_count(call); operand++)
        if (prt_tensor_is_channels_last(prt_operand(call, operand)) &&
            !prt_tensor_is_contiguous(prt_operand(call, operand)))
            claim->outputs[0].layout = PRT_LAYOUT_CHANNELS_LAST;
    for (size_t operand = 0; operand < prt_operand_count(call); operand++)
        claim->inputs[prt_operand_position(call, operand)] = claim->outputs[0];
    claim->kernel = &concat_kernel;
    return prt_integer_refusal(call);
}

PRT_CLAIM(INTEGER_CONCAT, prt_simd_claim_integer_concat);
