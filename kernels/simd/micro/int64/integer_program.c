/* An interpreter of integer programs, with one loop over a block for each instruction. */
#include "kernels/simd/integer_program.h"

#include "kernels/simd/micro/vector.h"

/* Arithmetic is unsigned, so that it wraps. */
typedef uint64_t words __attribute__((vector_size(sizeof(vector)), aligned(1), may_alias));
typedef int64_t signed_words __attribute__((vector_size(sizeof(vector))));

enum { WORDS = sizeof(words) / sizeof(uint64_t), LAST_BIT = 63 };

#if !defined(PRT_SIMD_AVX512)
INLINE words choose(signed_words mask, words chosen, words other)
{
    return (chosen & (words)mask) | (other & ~(words)mask);
}
#endif

INLINE words maximum(words x, words y)
{
#if defined(PRT_SIMD_AVX512)
    return (words)_mm512_max_epi64((__m512i)x, (__m512i)y);
#else
    return choose((signed_words)x > (signed_words)y, x, y);
#endif
}

INLINE words minimum(words x, words y)
{
#if defined(PRT_SIMD_AVX512)
    return (words)_mm512_min_epi64((__m512i)x, (__m512i)y);
#else
    return choose((signed_words)x > (signed_words)y, y, x);
#endif
}

INLINE words shift_left(words x, words bits)
{
#if defined(PRT_SIMD_AVX512)
    return (words)_mm512_sllv_epi64((__m512i)x, (__m512i)bits);
#elif defined(PRT_SIMD_AVX2)
    return (words)_mm256_sllv_epi64((__m256i)x, (__m256i)bits);
#else
    return (x << (bits & LAST_BIT)) & (words)(bits <= LAST_BIT);
#endif
}

INLINE words shift_right(words x, words bits)
{
#if defined(PRT_SIMD_AVX512)
    return (words)_mm512_srav_epi64((__m512i)x, (__m512i)bits);
#elif defined(PRT_SIMD_AVX2)
    const words signs = (words)((signed_words)x < 0);

    return (words)_mm256_srlv_epi64((__m256i)(x ^ signs), (__m256i)bits) ^ signs;
#else
    return (words)((signed_words)x >> (signed_words)((bits | (words)(bits > LAST_BIT)) & LAST_BIT));
#endif
}

static void look_up(const int64_t *table, uint64_t last, const uint64_t *indices, size_t count, int64_t *target)
{
    for (size_t i = 0; i < count; i++)
        target[i] = table[PRT_MIN(indices[i], last)];
}

#define EACH_VECTOR(expression) \
    do {                        \
        *target++ = expression; \
        x++;                    \
        y += y_step;            \
    } while (target < end)

static void run_instruction(const prt_integer_instruction *instruction, const void *const *slots, size_t count)
{
    const words immediate = (words){0} + (uint64_t)instruction->immediate;
    const size_t y_step = instruction->y != PRT_IMMEDIATE;
    const words *x = slots[instruction->x], *y = y_step ? slots[instruction->y] : &immediate;
    words *target = (words *)slots[instruction->target];
    const words *end = target + prt_divide_up(count, WORDS);

    switch ((prt_integer_opcode)instruction->opcode) {
    case PRT_OPCODE_ADD:
        EACH_VECTOR(*x + *y);
        break;
    case PRT_OPCODE_SUB:
        EACH_VECTOR(*x - *y);
        break;
    case PRT_OPCODE_MUL:
        EACH_VECTOR(*x * *y);
        break;
    case PRT_OPCODE_MAXIMUM:
        EACH_VECTOR(maximum(*x, *y));
        break;
    case PRT_OPCODE_MINIMUM:
        EACH_VECTOR(minimum(*x, *y));
        break;
    case PRT_OPCODE_BITWISE_AND:
        EACH_VECTOR(*x & *y);
        break;
    case PRT_OPCODE_SHIFT_LEFT:
        EACH_VECTOR(shift_left(*x, *y));
        break;
    case PRT_OPCODE_SHIFT_RIGHT:
        EACH_VECTOR(shift_right(*x, *y));
        break;
    case PRT_OPCODE_ABS:
        EACH_VECTOR(maximum(*x, -*x));
        break;
    case PRT_OPCODE_LOOK_UP:
        look_up((const int64_t *)y, immediate[0], (const uint64_t *)x, count, (int64_t *)target);
        break;
    }
}

static void run_program(const prt_integer_program *program, const void *const slots[PRT_SLOT_COUNT], size_t count)
{
    for (size_t i = 0; i < program->count; i++)
        run_instruction(&program->instructions[i], slots, count);
}

const prt_integer_program_kernels PRT_SIMD_TABLE(prt_integer_program_kernels_for) = {.run = run_program};
