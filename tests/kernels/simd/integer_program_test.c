/* The interpreter of integer programs. The expected values follow from the contract in elementwise.h. */
#include "kernels/simd/integer_program.h"

#include <criterion/criterion.h>

enum { COUNT = 11, ROOM = 16, TARGET = PRT_INPUT_SLOTS };

typedef struct example {
    prt_integer_opcode opcode;
    int64_t x, y, expected;
} example;

static void expect_result(prt_isa isa, const example *given, uint8_t y_slot)
{
    static const int64_t table[] = {10, -20, 30};
    const prt_integer_instruction instruction = {
        .opcode = given->opcode, .target = TARGET, .y = y_slot, .immediate = given->y};
    int64_t x[ROOM] = {0}, y[ROOM] = {0}, results[ROOM] = {0};
    const void *slots[PRT_SLOT_COUNT] = {x, given->opcode == PRT_OPCODE_LOOK_UP ? table : y, [TARGET] = results};

    for (size_t i = 0; i < COUNT; i++) {
        x[i] = given->x;
        y[i] = given->y;
    }
    prt_integer_program_kernels_for(isa)->run(&(prt_integer_program){.instructions = &instruction, .count = 1}, slots,
                                              COUNT);
    for (size_t i = 0; i < COUNT; i++)
        cr_assert_eq(results[i], given->expected, "opcode %d in %s", given->opcode, prt_isa_name(isa));
}

Test(integer_program, every_opcode_holds_at_its_limits)
{
    static const example examples[] = {
        {PRT_OPCODE_ADD, INT64_MAX, 1, INT64_MIN},
        {PRT_OPCODE_SUB, 3, 5, -2},
        {PRT_OPCODE_MUL, -0x100000001, 0x7FFFFFFF, -0x7FFFFFFF7FFFFFFF},
        {PRT_OPCODE_MAXIMUM, INT64_MIN, 1, 1},
        {PRT_OPCODE_MINIMUM, INT64_MAX, -1, -1},
        {PRT_OPCODE_BITWISE_AND, -3, 127, 125},
        {PRT_OPCODE_SHIFT_LEFT, -3, 40, -0x30000000000},
        {PRT_OPCODE_SHIFT_LEFT, 1, 64, 0},
        {PRT_OPCODE_SHIFT_LEFT, 1, -1, 0},
        {PRT_OPCODE_SHIFT_RIGHT, -5, 1, -3},
        {PRT_OPCODE_SHIFT_RIGHT, -5, 64, -1},
        {PRT_OPCODE_SHIFT_RIGHT, 5, -64, 0},
        {PRT_OPCODE_ABS, -7, 0, 7},
        {PRT_OPCODE_LOOK_UP, 1, 2, -20},
        {PRT_OPCODE_LOOK_UP, 3, 2, 30},
        {PRT_OPCODE_LOOK_UP, -9, 2, 30},
    };

    for (prt_isa isa = 0; isa < PRT_ISA_COUNT; isa++) {
        for (size_t i = 0; i < PRT_COUNT(examples) && prt_isa_available(isa); i++) {
            expect_result(isa, &examples[i], 1);
            if (examples[i].opcode != PRT_OPCODE_LOOK_UP)
                expect_result(isa, &examples[i], PRT_IMMEDIATE);
        }
    }
}
