/* Compiling the int64 arithmetic that one int16 operator of a .tflite file was lowered to into integer programs. The
 * Gathers of such an operator never leave their tables, so a program need not report a bad index. */
#include "kernels/ops/elementwise/integer_program.h"

#include "loader/rewrite/match.h"
#include "loader/rewrite/rewrites.h"

enum { MAX_PARTS = 48, NO_OPCODE = PRT_OPCODE_LOOK_UP + 1 };

typedef struct compiler {
    const prt_editor *editor;
    const prt_node *parts[MAX_PARTS]; /* the last to run comes first */
    size_t part_count;
    prt_value_id slots[PRT_SLOT_COUNT];
    size_t input_count, min_rank;
    bool lacks_slots;
    prt_integer_program program;
    prt_integer_instruction instructions[2 * MAX_PARTS];
} compiler;

/* ---- Finding the parts ---- */

/* A Clip is this opcode and then a minimum. */
static unsigned opcode_of(const prt_editor *editor, const prt_node *node)
{
    static const uint8_t functions[] = {[PRT_OPCODE_ADD] = PRT_ADD,
                                        [PRT_OPCODE_SUB] = PRT_SUB,
                                        [PRT_OPCODE_MUL] = PRT_MUL,
                                        [PRT_OPCODE_MAXIMUM] = PRT_MAXIMUM,
                                        [PRT_OPCODE_MINIMUM] = PRT_MINIMUM,
                                        [PRT_OPCODE_BITWISE_AND] = PRT_BITWISE_AND,
                                        [PRT_OPCODE_SHIFT_LEFT] = PRT_SHIFT_LEFT,
                                        [PRT_OPCODE_SHIFT_RIGHT] = PRT_SHIFT_RIGHT,
                                        [PRT_OPCODE_ABS] = PRT_ABS};

    for (unsigned opcode = 0; opcode < PRT_COUNT(functions); opcode++)
        if (prt_node_applies(node, functions[opcode]))
            return opcode;
    if (prt_node_applies(node, PRT_CLIP) && node->input_count == 3)
        return PRT_OPCODE_MAXIMUM;

    const prt_tensor *table = prt_node_is(node, "Gather") ? prt_constant(editor, node->inputs[0]) : NULL;
    return table && table->shape.rank == 1 && table->shape.dims[0] > 0 ? PRT_OPCODE_LOOK_UP : NO_OPCODE;
}

/* Only the last part may be a Cast to another type than int64. */
static bool can_be_part(const prt_editor *editor, const prt_node *node, bool is_last)
{
    const prt_type type = editor->values[node->outputs[0]].type;

    if (!prt_is_data(editor, node->outputs[0]))
        return false;
    if (prt_node_is(node, "Cast"))
        return type == PRT_INT64 || (is_last && prt_type_in(type, PRT_INTEGER_TYPES));
    return type == PRT_INT64 && opcode_of(editor, node) != NO_OPCODE;
}

/* Whether the node's first variable operand comes from a reduction in its operator. Such a node has few elements, and
 * would be computed again for each of a larger result. */
static bool follows_reduction(const prt_editor *editor, const prt_node *node)
{
    const prt_node *source = node->lowered_from;

    while (node && node->lowered_from == source) {
        if (node->op->family == PRT_FAMILY_REDUCE)
            return true;
        node = prt_producer(editor, prt_input_id(node, prt_constant(editor, prt_input_id(node, 0)) ? 1 : 0));
    }
    return false;
}

/* How many of the first `count` parts read the value. */
static size_t count_readers(const compiler *own, size_t count, prt_value_id value)
{
    size_t readers = 0;

    for (size_t i = 0; i < count; i++) {
        bool reads = false;

        for (size_t input = 0; input < own->parts[i]->input_count; input++)
            reads |= own->parts[i]->inputs[input] == value;
        readers += reads;
    }
    return readers;
}

/* Takes the node at `last`, and those from `first` on whose results nothing else needs. */
static void find_parts(compiler *own, size_t first, size_t last)
{
    const prt_editor *editor = own->editor;
    const bool is_reduced = follows_reduction(editor, editor->entries[last].node);

    own->parts[own->part_count++] = editor->entries[last].node;
    for (size_t position = last; position-- > first && own->part_count < MAX_PARTS;) {
        const prt_node *node = editor->entries[position].node;
        const size_t readers = node ? count_readers(own, own->part_count, node->outputs[0]) : 0;

        if (readers > 0 && readers == editor->values[node->outputs[0]].readers && can_be_part(editor, node, false) &&
            follows_reduction(editor, node) == is_reduced)
            own->parts[own->part_count++] = node;
    }
}

/* ---- Compiling them ---- */

/* A value that is in no slot becomes an input. A Cast needs no instruction, since every input is cast. */
static uint8_t slot_of(compiler *own, prt_value_id value)
{
    for (size_t i = 0; i < own->part_count; i++)
        if (own->parts[i]->outputs[0] == value && own->parts[i]->op->family == PRT_FAMILY_CAST)
            value = own->parts[i]->inputs[0];
    for (size_t slot = 0; slot < PRT_SLOT_COUNT; slot++)
        if (own->slots[slot] == value)
            return (uint8_t)slot;
    if (own->input_count == PRT_INPUT_SLOTS) {
        own->lacks_slots = true;
        return 0;
    }
    own->slots[own->input_count] = value;
    return (uint8_t)own->input_count++;
}

static prt_integer_instruction *append(compiler *own, unsigned opcode, uint8_t x, prt_value_id y)
{
    prt_integer_instruction *instruction = &own->instructions[own->program.count++];
    const prt_tensor *constant = prt_constant(own->editor, y);

    *instruction = (prt_integer_instruction){.opcode = (uint8_t)opcode, .x = x, .y = PRT_IMMEDIATE};
    if (opcode == PRT_OPCODE_LOOK_UP) {
        instruction->y = slot_of(own, y);
        instruction->immediate = constant->shape.dims[0] - 1;
        own->program.tables |= PRT_INPUT(instruction->y);
    } else if (constant && prt_tensor_count(constant) == 1) {
        instruction->immediate = prt_get_integer(constant, 0);
        own->min_rank = PRT_MAX(own->min_rank, constant->shape.rank);
    } else if (y != PRT_NO_VALUE) {
        instruction->y = slot_of(own, y);
    }
    return instruction;
}

/* Gives the result of a part a register that no later part reads. */
static uint8_t allocate_register(compiler *own, size_t part)
{
    uint8_t slot = PRT_INPUT_SLOTS;

    while (slot + 1 < PRT_SLOT_COUNT && count_readers(own, part, own->slots[slot]) > 0)
        slot++;
    own->lacks_slots |= count_readers(own, part, own->slots[slot]) > 0;
    own->slots[slot] = own->parts[part]->outputs[0];
    return slot;
}

static void compile_part(compiler *own, size_t part)
{
    const prt_node *node = own->parts[part];
    const unsigned opcode = opcode_of(own->editor, node);
    const size_t x = opcode == PRT_OPCODE_LOOK_UP ? 1 : 0;
    prt_integer_instruction *first = append(own, opcode, slot_of(own, node->inputs[x]), prt_input_id(node, 1 - x));

    first->target = allocate_register(own, part);
    if (node->input_count == 3) {
        PRT_ASSERT(prt_constant(own->editor, node->inputs[2])); /* so the first instruction has not overwritten it */
        append(own, PRT_OPCODE_MINIMUM, first->target, node->inputs[2])->target = first->target;
    }
}

static prt_status fuse_up_to(prt_editor *editor, size_t first, size_t last)
{
    compiler own = {.editor = editor};

    find_parts(&own, first, last);
    if (own.part_count == 1)
        return PRT_OK;
    for (size_t slot = 0; slot < PRT_SLOT_COUNT; slot++)
        own.slots[slot] = PRT_NO_VALUE;
    for (size_t part = own.part_count; part-- > 0;)
        if (own.parts[part]->op->family != PRT_FAMILY_CAST)
            compile_part(&own, part);
    own.program.result = slot_of(&own, own.parts[0]->outputs[0]);
    own.program.type = editor->values[own.parts[0]->outputs[0]].type;
    if (own.lacks_slots || own.program.count == 0)
        return PRT_OK;
    own.program.instructions = prt_keep(editor, own.instructions, own.program.count * sizeof *own.instructions);

    const prt_node proposal = {.op = &prt_operator_internal_IntegerProgram,
                               .params = prt_keep(editor, &own.program, sizeof own.program),
                               .inputs = own.slots,
                               .input_count = own.input_count,
                               .min_rank = own.min_rank,
                               .rewrite = "integer program",
                               .lowered_from = own.parts[0]->lowered_from};
    if (!own.program.instructions || !proposal.params)
        return prt_out_of_memory(editor->error);
    return prt_replace(editor, &proposal, own.parts, own.part_count);
}

static bool is_from_other_operator(const prt_editor *editor, size_t position, const prt_node *source)
{
    const prt_node *node = editor->entries[position].node;

    return node && node->lowered_from != source;
}

/* The anchor is the last node of its operator. Going back from there makes each program as long as it can be. */
prt_status prt_fuse_integer_programs(prt_editor *editor, const prt_node *anchor)
{
    const prt_node *source = anchor->lowered_from;

    if (!source || !source->needs_float32)
        return PRT_OK;

    const size_t last = editor->values[anchor->outputs[0]].producer;
    size_t first = last, next = last + 1;

    while (next < editor->entry_count && !editor->entries[next].node)
        next++;
    if (next < editor->entry_count && !is_from_other_operator(editor, next, source))
        return PRT_OK;
    while (first > 0 && !is_from_other_operator(editor, first - 1, source))
        first--;
    for (size_t position = last; position > first; position--)
        if (editor->entries[position].node && can_be_part(editor, editor->entries[position].node, true))
            PRT_TRY(fuse_up_to(editor, first, position));
    return PRT_OK;
}
