/* Making a block program, and running it on the context's threads. */
#include "backends/simd/blocks/program.h"

#include "kernels/ops/elementwise/cast.h"
#include "kernels/ops/elementwise/functions.h"

/* An instruction's source is the number of an operand, or one of these. */
enum { RUNNING_VALUE = PRT_MAX_PROGRAM_OPERANDS, NO_SOURCE };

/* Whether each block lies within one of the operand's rows. */
static bool has_separate_rows(const prt_block_reader *reader)
{
    return reader->rank == 1 ||
           (size_t)reader->lengths[reader->rank - 1] * reader->cast.target_size >= PRT_MIN_SEPARATE_ROW_BYTES;
}

static uint8_t add_operand(prt_block_program *program, const prt_tensor *tensor, prt_type type)
{
    if (!tensor)
        return NO_SOURCE;
    PRT_ASSERT(program->operand_count < PRT_MAX_PROGRAM_OPERANDS);

    prt_block_reader *reader = &program->operands[program->operand_count];

    prt_block_reader_open(reader, prt_simd_isa(program->step), tensor, program->target, type);

    /* Rows are made of the target's innermost axes, so the shortest divides the others. */
    if (has_separate_rows(reader))
        program->row_length = PRT_MIN(program->row_length, (size_t)reader->lengths[reader->rank - 1]);
    program->largest_size = PRT_MAX(program->largest_size, PRT_MAX(prt_type_size(tensor->type), prt_type_size(type)));
    return (uint8_t)program->operand_count++;
}

void prt_program_begin(prt_block_program *program, const prt_step *step, const prt_tensor *target,
                       const prt_tensor *value)
{
    PRT_ASSERT(prt_tensor_is_dense(target));
    program->step = step;
    program->target = target;
    program->type = value->type;
    program->row_length = PRT_MAX(prt_tensor_count(target), 1);
    program->largest_size = program->cycles = program->operand_count = program->instruction_count = 0;
    add_operand(program, value, value->type);
}

void prt_program_append(prt_block_program *program, const prt_span_function *function, const prt_tensor *y,
                        const prt_tensor *z, prt_type result)
{
    PRT_ASSERT(program->instruction_count < PRT_MAX_INSTRUCTIONS);

    prt_instruction *instruction = &program->instructions[program->instruction_count];

    instruction->function = *function;
    instruction->sources[0] = program->instruction_count++ > 0 ? RUNNING_VALUE : 0;
    instruction->sources[1] = add_operand(program, y, function->type);
    instruction->sources[2] = add_operand(program, z, function->type);
    if (function->kernel && y) {
        const prt_block_reader *reader = &program->operands[instruction->sources[1]];

        instruction->function.has_scalar_y = has_separate_rows(reader) && reader->strides[reader->rank - 1] == 0;
    }
    program->type = result;
    program->largest_size = PRT_MAX(program->largest_size, function->op.target_size);
    program->cycles += prt_span_cycles(program->largest_size, prt_is_reference_function(function));
}

void prt_program_cast(prt_block_program *program, prt_type type)
{
    prt_span_cast cast;

    prt_find_span_cast(prt_simd_isa(program->step), program->type, type, &cast);
    for (size_t i = 0; i < cast.hop_count; i++)
        prt_program_append(program, &(prt_span_function){.op = cast.hops[i]}, NULL, NULL, type);
    program->type = type;
}

void prt_program_apply_with(prt_block_program *program, prt_elementwise_function function, float alpha, float beta,
                            const prt_tensor *y)
{
    const prt_span_function found =
        prt_find_span_function(prt_simd_isa(program->step), function, alpha, beta, program->type);
    const bool gives_bools = prt_function_is_predicate(function) && !prt_is_reference_function(&found);

    prt_program_cast(program, found.type);
    prt_program_append(program, &found, y, NULL, gives_bools ? PRT_BOOL : found.type);
}

void prt_program_apply(prt_block_program *program, prt_elementwise_function function, const prt_tensor *y)
{
    prt_program_apply_with(program, function, 0, 0, y);
}

void prt_program_apply_scalar(prt_block_program *program, prt_elementwise_function function, double y)
{
    PRT_ASSERT(program->operand_count < PRT_MAX_PROGRAM_OPERANDS);

    const prt_tensor scalar = {.type = PRT_FLOAT64, .data = &program->scalars[program->operand_count]};

    program->scalars[program->operand_count] = y;
    prt_program_apply(program, function, &scalar);
}

static void run_blocks(void *data, size_t worker, size_t first, size_t end)
{
    const prt_block_program *program = data;
    const size_t length = PRT_BLOCK_BYTES / program->largest_size, size = prt_type_size(program->target->type);
    size_t row_end = first - first % program->row_length + program->row_length;
    prt_block_cache caches[PRT_SPAN_OPERANDS]; /* an instruction's operands have consecutive numbers */
    prt_block_buffer values[2];

    (void)worker;
    for (size_t i = 0; i < PRT_SPAN_OPERANDS; i++)
        caches[i].reader = NULL;
    for (size_t count; first < end; first += count) {
        char *value = NULL;

        if (first == row_end)
            row_end += program->row_length;
        count = PRT_MIN(PRT_MIN(end - first, length), row_end - first);
        for (size_t i = 0; i < program->instruction_count; i++) {
            const prt_instruction *instruction = &program->instructions[i];
            const void *operands[PRT_SPAN_OPERANDS] = {value};

            for (size_t k = 0; k < PRT_SPAN_OPERANDS; k++) {
                const size_t source = instruction->sources[k];
                const size_t needed = k == 1 && instruction->function.has_scalar_y ? 1 : count;

                if (source < RUNNING_VALUE)
                    operands[k] =
                        prt_read_block(&program->operands[source], first, needed, &caches[source % PRT_SPAN_OPERANDS]);
            }
            value =
                i + 1 < program->instruction_count ? values[i % 2].bytes : (char *)program->target->data + first * size;
            prt_apply_span_function(&instruction->function, count, value, operands);
        }
    }
}

void prt_program_run(prt_block_program *program)
{
    const prt_type type = program->target->type;
    const size_t count = prt_tensor_count(program->target);

    if (prt_cast_wraps(program->type, type)) {
        const double span = 1 << prt_type_bits(type), low = prt_type_in(type, PRT_SIGNED_TYPES) ? -span / 2 : 0;

        prt_program_apply_with(program, PRT_CLIP, (float)low, (float)(low + span - 1), NULL);
    }
    prt_program_cast(program, type);

    /* A reference definition works in place, so it could overwrite its second operand. */
    if (program->instruction_count == 0 ||
        prt_is_reference_function(&program->instructions[program->instruction_count - 1].function)) {
        const prt_span_function copy = {.function = PRT_IDENTITY, .op.target_size = (uint8_t)prt_type_size(type)};

        prt_program_append(program, &copy, NULL, NULL, type);
    }
    prt_simd_split(program->step, count, PRT_ALIGNMENT, count / PRT_SPAN_GRAIN * program->cycles, run_blocks, program);
}
