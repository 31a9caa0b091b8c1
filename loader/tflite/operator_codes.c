/* What the file's operator codes stand for, and the list of those that are not supported. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "loader/tflite/ops/operators.h"

enum { OLD_BUILTIN_CODE, CUSTOM_CODE, BUILTIN_CODE = 3 };
enum { OPERATOR_CODE, OPERATOR_OUTPUTS = 2, OPTIONS = 4, LATER_OPTIONS = 12 };
enum { TENSOR_NAME = 3 };
enum { CUSTOM = 32 };

prt_fb_table prt_tfl_options(prt_fb_table message)
{
    const prt_fb_table options = prt_fb_child(message, OPTIONS);

    return options.position ? options : prt_fb_child(message, LATER_OPTIONS);
}

/* Gives the code its kind, and returns its name. NULL when memory is exhausted. */
static const char *identify(prt_region *region, prt_fb_table message, prt_tfl_code *code, bool *is_custom)
{
    /* Codes up to 127 may be in either field. */
    const int32_t number = PRT_MAX((int8_t)prt_fb_byte(message, OLD_BUILTIN_CODE), prt_fb_int(message, BUILTIN_CODE));
    const prt_string custom = prt_fb_string(message, CUSTOM_CODE);
    char unknown[40];

    *is_custom = number == CUSTOM;
    if (*is_custom) {
        const char *name = prt_region_text(region, custom.text, custom.length);

        code->kind = name ? prt_tfl_find_custom(name) : NULL;
        return name;
    }
    code->kind = prt_tfl_find_builtin(number);
    if (code->kind)
        return code->kind->name;
    snprintf(unknown, sizeof unknown, "built-in operator %" PRId32, number);
    return prt_region_text(region, unknown, strlen(unknown));
}

static void give_advice(prt_builder *builder, const char *name, bool is_custom)
{
    static const char edge_tpu[] = "This file was compiled for an Edge TPU. Use the .tflite file that was given to "
                                   "edgetpu_compiler. It has ";
    static const char flex[] = "Flex operators need TensorFlow itself. Convert the model without SELECT_TF_OPS, or "
                               "define them with prt_options_add_operator. It has ";

    if (strcmp(name, "edgetpu-custom-op") == 0)
        builder->advice = edge_tpu;
    else if (strncmp(name, "Flex", strlen("Flex")) == 0 && builder->advice != edge_tpu)
        builder->advice = flex;
    else if (is_custom && builder->advice != edge_tpu && builder->advice != flex)
        builder->advice =
            "The application must define this file's custom operators with prt_options_add_operator. It has ";
    else if (!builder->advice)
        builder->advice =
            "PlumbRT lacks some of this file's built-in operators. Convert the model without them, or define "
            "them with prt_options_add_operator. It has ";
}

/* The application's operators come first, as they do in an ONNX file. */
static prt_status read_code(prt_builder *builder, prt_fb_table message, const char *node_name, prt_tfl_code *code)
{
    bool is_custom;
    const char *name = identify(builder->region, message, code, &is_custom);
    prt_operator *own = prt_region_allocate(builder->region, 1, sizeof *own);
    prt_node node = {.name = node_name};

    if (!name || !own)
        return prt_out_of_memory(builder->error);
    *own = (prt_operator){.name = name, .domain = PRT_DOMAIN_tflite};
    PRT_TRY(prt_builder_choose_operator(builder, &node, NULL, name, code->kind && code->kind->lower ? own : NULL));
    code->op = node.op;
    if (!node.op)
        give_advice(builder, name, is_custom);
    else if (node.op != own)
        code->kind = &prt_tfl_application_operator;
    return PRT_OK;
}

static prt_status find_code(prt_tfl_reader *reader, prt_fb_table message, prt_string node_name,
                            const prt_tfl_code **code)
{
    prt_builder *builder = reader->builder;
    const uint32_t index = (uint32_t)prt_fb_int(message, OPERATOR_CODE);

    if (index >= reader->operator_codes.count)
        return prt_fail(builder->error, PRT_INVALID_MODEL,
                        "an operator has code %" PRIu32 ", but the file lists %" PRIu32, index,
                        reader->operator_codes.count);
    if (!reader->codes[index]) {
        prt_tfl_code *made = prt_region_allocate(&builder->scratch, 1, sizeof *made);
        const char *name = prt_region_text(&builder->scratch, node_name.text, node_name.length);

        if (!made || !name)
            return prt_out_of_memory(builder->error);
        PRT_TRY(read_code(builder, prt_fb_table_at(&reader->file, reader->operator_codes, index), name, made));
        reader->codes[index] = made;
    }
    *code = reader->codes[index];
    return PRT_OK;
}

prt_status prt_tfl_find_code(prt_tfl_reader *reader, prt_fb_table message, const prt_tfl_code **code)
{
    return find_code(reader, message, (prt_string){"", 0}, code);
}

/* ---- Checking ahead ---- */

/* The subgraphs that have been found to be used, in the order in which they are checked. */
typedef struct subgraph_queue {
    uint32_t *indices;
    bool *is_queued;
    size_t count, capacity;
} subgraph_queue;

static void enqueue(subgraph_queue *queue, int64_t index)
{
    if (index < 0 || (uint64_t)index >= queue->capacity || queue->is_queued[index])
        return;
    queue->is_queued[index] = true;
    queue->indices[queue->count++] = (uint32_t)index;
}

/* This does not read the tensor, whose type may be unsupported only because its operator is. */
static prt_string first_output_name(prt_fb_vector tensors, prt_fb_table message)
{
    const prt_fb_vector outputs = prt_fb_list(message, OPERATOR_OUTPUTS, sizeof(int32_t));
    const int64_t index = outputs.count > 0 ? prt_fb_int_at(outputs, 0) : -1;

    if (index < 0 || index >= tensors.count)
        return (prt_string){"", 0};
    return prt_fb_string(prt_fb_table_at(message.file, tensors, (size_t)index), TENSOR_NAME);
}

static prt_status check_subgraph(prt_tfl_reader *reader, uint32_t index, subgraph_queue *queue)
{
    const prt_fb_table subgraph = prt_fb_table_at(&reader->file, reader->subgraphs, index);
    const prt_fb_vector tensors = prt_fb_list(subgraph, PRT_TFL_TENSORS, PRT_FB_OFFSET);
    const prt_fb_vector operators = prt_fb_list(subgraph, PRT_TFL_OPERATORS, PRT_FB_OFFSET);

    /* Many subgraphs may share one list of operators. */
    if (!prt_budget_spend(&reader->builder->budget, (size_t)operators.count * PRT_FB_OFFSET))
        return prt_out_of_memory(reader->builder->error);
    for (size_t i = 0; i < operators.count; i++) {
        const prt_fb_table message = prt_fb_table_at(&reader->file, operators, i);
        const prt_tfl_code *code = NULL;

        PRT_TRY(find_code(reader, message, first_output_name(tensors, message), &code));
        for (unsigned fields = prt_tfl_subgraph_fields(code->kind), field = 0; fields; fields >>= 1, field++)
            if (fields & 1)
                enqueue(queue, prt_fb_int(prt_tfl_options(message), field));
    }
    return PRT_OK;
}

prt_status prt_tfl_check_support(prt_tfl_reader *reader, int64_t subgraph)
{
    prt_region *scratch = &reader->builder->scratch;
    const size_t count = reader->subgraphs.count;
    subgraph_queue queue = {.indices = prt_region_allocate(scratch, count, sizeof(uint32_t)),
                            .is_queued = prt_region_allocate(scratch, count, sizeof(bool)),
                            .capacity = count};

    reader->codes = prt_region_allocate(scratch, reader->operator_codes.count, sizeof *reader->codes);
    if (!queue.indices || !queue.is_queued || !reader->codes)
        return prt_out_of_memory(reader->builder->error);
    enqueue(&queue, subgraph);
    for (size_t next = 0; next < queue.count; next++)
        PRT_TRY(check_subgraph(reader, queue.indices[next], &queue));
    return prt_builder_report_unsupported(reader->builder);
}
