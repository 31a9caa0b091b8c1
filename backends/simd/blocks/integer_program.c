/* Integer programs on the CPU. Each block of the output goes through every instruction while it is in L1. */
#include "kernels/simd/integer_program.h"

#include "backends/simd/blocks/block.h"
#include "backends/simd/layouts.h"

/* Half of a buffer, because a program has about ten in use. */
enum { MAX_BLOCK = PRT_BLOCK_BYTES / sizeof(int64_t) / 2 };

typedef struct program_state {
    size_t block;      /* elements in a whole one */
    size_t row_length; /* no block crosses a multiple of this */
    uint32_t periodic; /* the inputs that are the same in every block */
    prt_span_cast store;
    prt_block_reader readers[PRT_INPUT_SLOTS];
} program_state;

/* One for each worker. */
typedef struct program_scratch {
    int64_t registers[PRT_REGISTER_SLOTS][MAX_BLOCK];
    prt_block_cache caches[]; /* one for each input */
} program_scratch;

static void run_blocks(void *data, size_t worker, size_t first, size_t end)
{
    const prt_step *step = data;
    const prt_call *call = &step->call;
    const prt_integer_program *program = PRT_PARAMS(call, prt_integer_program);
    const program_state *state = PRT_STATE(step, program_state);
    program_scratch *scratch = (program_scratch *)prt_simd_scratch(step, worker);
    const void *slots[PRT_SLOT_COUNT];
    uint32_t ready = program->tables;

    for (size_t i = 0; i < PRT_REGISTER_SLOTS; i++)
        slots[PRT_INPUT_SLOTS + i] = scratch->registers[i];
    for (size_t i = 0; i < call->input_count; i++) {
        slots[i] = call->inputs[i]->data;
        scratch->caches[i].reader = NULL;
    }
    for (size_t count; first < end; first += count) {
        count = PRT_MIN(PRT_MIN(end - first, state->block), state->row_length - first % state->row_length);
        for (size_t i = 0; i < call->input_count; i++)
            if (!(ready & PRT_INPUT(i)))
                slots[i] = prt_read_block(&state->readers[i], first, count, &scratch->caches[i]);
        ready |= state->periodic;
        prt_integer_program_kernels_for(prt_simd_isa(step))->run(program, slots, count);
        prt_cast_span(&state->store, count, (char *)call->outputs[0]->data + first * state->store.target_size,
                      slots[program->result]);
    }
}

static prt_status run_program(prt_step *step)
{
    const prt_call *call = &step->call;
    program_state *state = PRT_STATE(step, program_state);
    const size_t count = prt_tensor_count(call->outputs[0]);
    const size_t passes = PRT_PARAMS(call, prt_integer_program)->count + call->input_count;

    for (size_t i = 0; i < call->input_count; i++)
        state->readers[i].data = call->inputs[i]->data;
    prt_simd_split(step, count, state->block, count / PRT_SPAN_GRAIN * passes * prt_span_cycles(sizeof(int64_t), false),
                   run_blocks, step);
    return PRT_OK;
}

/* A block is part of a long row, or several short ones, so that a list for each channel seldom has to be copied. */
static prt_status bind_program(prt_step *step)
{
    const prt_call *call = &step->call;
    const prt_integer_program *program = PRT_PARAMS(call, prt_integer_program);
    const prt_tensor *output = call->outputs[0];
    program_state *state = PRT_STATE(step, program_state);
    size_t row = prt_tensor_count(output);

    PRT_ASSERT(row > 0);
    for (size_t i = 0; i < call->input_count; i++) {
        prt_block_reader *reader = &state->readers[i];

        if (program->tables & PRT_INPUT(i))
            continue;
        prt_block_reader_open(reader, prt_simd_isa(step), call->inputs[i], output, PRT_INT64);
        row = PRT_MIN(row, (size_t)reader->lengths[reader->rank - 1]);
    }

    const bool has_long_rows = row > MAX_BLOCK;
    state->block = has_long_rows ? MAX_BLOCK : MAX_BLOCK - MAX_BLOCK % row;
    state->row_length = has_long_rows ? row : SIZE_MAX;
    state->periodic = 0;
    for (size_t i = 0; i < call->input_count && !has_long_rows; i++) {
        const prt_block_reader *reader = &state->readers[i];

        if (reader->rank == 2 && reader->strides[0] == 0 && (size_t)reader->lengths[1] == row)
            state->periodic |= PRT_INPUT(i);
    }
    prt_find_span_cast(prt_simd_isa(step), PRT_INT64, output->type, &state->store);
    return prt_simd_reserve(step,
                            (sizeof(program_scratch) + call->input_count * sizeof(prt_block_cache)) / sizeof(float));
}

/* The output has the layout of the first input that is as large. */
const char *prt_simd_claim_integer_program(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {
        .name = "integer_program", .state_size = sizeof(program_state), .bind = bind_program, .run = run_program};
    const prt_call *call = &step->call;

    claim->kernel = &kernel;
    for (size_t i = call->input_count; i-- > 0;) {
        const prt_tensor *input = call->inputs[i];

        if (PRT_PARAMS(call, prt_integer_program)->tables & PRT_INPUT(i))
            continue;
        claim->inputs[i].layout = PRT_LAYOUT_ANY;
        if (input->constness == PRT_DATA && prt_shape_equal(&input->shape, &call->outputs[0]->shape))
            claim->outputs[0] = prt_layout_like(input);
    }
    return NULL;
}

PRT_CLAIM(INTEGER_PROGRAM, prt_simd_claim_integer_program);
