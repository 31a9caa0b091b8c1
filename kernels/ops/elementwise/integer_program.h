/* PRT_FAMILY_INTEGER_PROGRAM: several elementwise functions of int64 values, as one node. The inputs are cast to int64
 * and broadcast, and the result is cast to the output's type. Its parts are its definition. */
#ifndef PRT_KERNELS_OPS_ELEMENTWISE_INTEGER_PROGRAM_H
#define PRT_KERNELS_OPS_ELEMENTWISE_INTEGER_PROGRAM_H

#include "runtime/interface/operator.h"

/* An operand is a slot, or PRT_IMMEDIATE. The first slots are the node's inputs, and the others are registers. */
enum {
    PRT_INPUT_SLOTS = 10,
    PRT_REGISTER_SLOTS = 6,
    PRT_SLOT_COUNT = PRT_INPUT_SLOTS + PRT_REGISTER_SLOTS,
    PRT_IMMEDIATE = PRT_SLOT_COUNT
};

/* Each but the last is the elementwise function of that name. */
typedef enum prt_integer_opcode {
    PRT_OPCODE_ADD,
    PRT_OPCODE_SUB,
    PRT_OPCODE_MUL,
    PRT_OPCODE_MAXIMUM,
    PRT_OPCODE_MINIMUM,
    PRT_OPCODE_BITWISE_AND,
    PRT_OPCODE_SHIFT_LEFT,
    PRT_OPCODE_SHIFT_RIGHT,
    PRT_OPCODE_ABS,
    PRT_OPCODE_LOOK_UP /* element x of the table y, or its last, number `immediate`, if x is outside it */
} prt_integer_opcode;

/* target = opcode(x, y). The target is a register, which may be an operand too. Only y may be PRT_IMMEDIATE. */
typedef struct prt_integer_instruction {
    uint8_t opcode, target, x, y;
    int64_t immediate;
} prt_integer_instruction;

/* The operator's parameters. */
typedef struct prt_integer_program {
    const prt_integer_instruction *instructions;
    size_t count;
    uint32_t tables; /* the inputs, as PRT_INPUT bits, that are int64 tables and so do not broadcast */
    uint8_t result;  /* a slot */
    prt_type type;   /* of the output */
} prt_integer_program;

extern const prt_operator prt_operator_internal_IntegerProgram;

#endif
