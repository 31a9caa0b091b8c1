#include "tests/support/model_text.h"

#include <criterion/criterion.h>
#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "bench/common/random.h"
#include "bench/tensors/onnx_value.h"
#include "runtime/graph/graph.h"

/* ONNX's field numbers. */
enum { MODEL_IR_VERSION = 1, MODEL_GRAPH = 7, MODEL_IMPORT = 8, IMPORT_DOMAIN = 1, IMPORT_VERSION = 2 };
enum { GRAPH_NODE = 1, GRAPH_NAME = 2, GRAPH_INITIALIZER = 5, GRAPH_INPUT = 11, GRAPH_OUTPUT = 12 };
enum { NODE_INPUT = 1, NODE_OUTPUT = 2, NODE_NAME = 3, NODE_TYPE = 4, NODE_ATTRIBUTE = 5, NODE_DOMAIN = 7 };
enum { ATTRIBUTE_NAME = 1, ATTRIBUTE_KIND = 20 }; /* a value's field is its kind plus one */
enum { PORT_NAME = 1, PORT_TYPE = 2, TYPE_TENSOR = 1, TENSOR_ELEMENT = 1, TENSOR_SHAPE = 2, SHAPE_AXIS = 1 };
enum { AXIS_LENGTH = 1, AXIS_NAME = 2 };

typedef struct parser {
    test_model *model;
    const char *at;
    proto imports;
    int64_t opset;
} parser;

static proto parse_graph(parser *text, bool is_main);

static void require(const parser *text, bool condition, const char *what)
{
    cr_assert(condition, "model text: expected %s at \"%.40s\"", what, text->at);
}

static char peek(parser *text)
{
    text->at += strspn(text->at, " \t");
    return *text->at;
}

static bool accept(parser *text, char symbol)
{
    const bool is_there = peek(text) == symbol;

    text->at += is_there;
    return is_there;
}

static bool at_statement_end(parser *text)
{
    return peek(text) == '\0' || strchr(";\n}>", *text->at);
}

/* A name or a number, perhaps empty; or anything in single quotes. */
static const char *word(parser *text)
{
    const bool is_quoted = accept(text, '\'');
    const size_t length = strcspn(text->at, is_quoted ? "'" : " \t\n;,=:()[]{}<>~");
    const char *found = format_text(&text->model->region, "%.*s", (int)length, text->at);

    text->at += length;
    require(text, !is_quoted || accept(text, '\''), "a closing quote");
    return found;
}

static double number(parser *text)
{
    char *end;
    const double value = strtod(word(text), &end);

    require(text, *end == '\0', "a number");
    return value;
}

static prt_type parse_type(parser *text)
{
    const char *name = word(text);
    int type = PRT_TYPE_COUNT - 1;

    while (type > 0 && strcmp(prt_type_name((prt_type)type), name) != 0)
        type--;
    require(text, type > 0, "a type");
    return (prt_type)type;
}

static prt_shape parse_shape(parser *text, proto *declared)
{
    prt_shape shape = {0};

    require(text, accept(text, '['), "[");
    for (; !accept(text, ']'); accept(text, ',')) {
        proto axis = inner_proto(declared);
        const bool is_open = isalpha(peek(text));

        if (is_open)
            proto_text(&axis, AXIS_NAME, word(text));
        require(text, shape.rank < PRT_MAX_RANK && (!is_open || accept(text, '=')) && isdigit(peek(text)), "a length");
        shape.dims[shape.rank] = (int64_t)number(text);
        if (!is_open)
            proto_integer(&axis, AXIS_LENGTH, shape.dims[shape.rank]);
        proto_message(declared, SHAPE_AXIS, &axis);
        shape.rank++;
    }
    return shape;
}

static void parse_elements(parser *text, prt_tensor *tensor)
{
    for (size_t i = 0; i < prt_tensor_count(tensor); i++, accept(text, ',')) {
        require(text, !at_statement_end(text), "another element");
        if (prt_type_is_float(tensor->type)) {
            prt_set_double(tensor, i, number(text));
            continue;
        }

        const char *element = word(text);
        if (tensor->type == PRT_STRING)
            ((prt_string *)tensor->data)[i] = (prt_string){element, strlen(element)};
        else
            prt_set_integer(tensor, i, (int64_t)strtoull(element, NULL, 10));
    }
}

static void draw_elements(parser *text, const char *name, prt_tensor *tensor)
{
    const bool is_float = prt_type_is_float(tensor->type), has_range = accept(text, '~');
    const double low = has_range ? number(text) : is_float ? -1 : 0;
    const double high = has_range ? number(text) : is_float || tensor->type == PRT_BOOL ? 1 : 3;
    uint64_t state = state_for_name(1, name);

    for (size_t i = 0; i < prt_tensor_count(tensor); i++) {
        if (is_float)
            prt_set_double(tensor, i, low + draw_share(&state) * (high - low));
        else
            prt_set_integer(tensor, i, (int64_t)low + (int64_t)(draw_share(&state) * (high - low + 1)));
    }
}

/* `declared` gets the tensor's type, as a port states it. */
static prt_tensor parse_tensor(parser *text, const char *name, proto *declared)
{
    proto shape_message = inner_proto(declared), tensor_type = inner_proto(declared);
    const prt_type type = parse_type(text);
    const prt_shape shape = parse_shape(text, &shape_message);
    prt_tensor tensor = prt_tensor_wrap(type, &shape, NULL);

    tensor.data = take(&text->model->region, prt_tensor_bytes(&tensor) + PRT_SLACK, 1);
    if (accept(text, '='))
        parse_elements(text, &tensor);
    else
        draw_elements(text, name, &tensor);
    proto_integer(&tensor_type, TENSOR_ELEMENT, type);
    proto_message(&tensor_type, TENSOR_SHAPE, &shape_message);
    proto_message(declared, TYPE_TENSOR, &tensor_type);
    return tensor;
}

static void add_tensor_field(parser *text, proto *message, unsigned field, const char *name)
{
    proto declared = inner_proto(message);
    const prt_tensor tensor = parse_tensor(text, name, &declared);
    const proto encoded = encode_tensor(&text->model->region, name, &tensor);

    proto_message(message, field, &encoded);
}

/* `offset` is 0 for a single value, and the distance from its kind to that of a list otherwise. */
static unsigned parse_scalar(parser *text, proto *attribute, unsigned offset)
{
    const bool is_text = peek(text) == '\'';
    const char *value = word(text);
    const bool is_float = !is_text && value[strspn(value, "-0123456789")] != '\0';
    const unsigned kind = offset + (is_text    ? PRT_ATTRIBUTE_STRING
                                    : is_float ? PRT_ATTRIBUTE_FLOAT
                                               : PRT_ATTRIBUTE_INT);

    require(text, is_text || *value, "a value");
    if (is_text)
        proto_text(attribute, kind + 1, value);
    else if (is_float)
        proto_float(attribute, kind + 1, strtof(value, NULL));
    else
        proto_integer(attribute, kind + 1, strtoll(value, NULL, 10));
    return kind;
}

static void parse_attribute(parser *text, proto *node)
{
    proto attribute = inner_proto(node);
    const char *name = word(text);
    unsigned kind = PRT_ATTRIBUTE_INTS;

    proto_text(&attribute, ATTRIBUTE_NAME, name);
    require(text, accept(text, '='), "= after an attribute's name");
    if (accept(text, '[')) {
        for (; !accept(text, ']'); accept(text, ','))
            kind = parse_scalar(text, &attribute, PRT_ATTRIBUTE_INTS - PRT_ATTRIBUTE_INT);
    } else if (accept(text, '{')) {
        const proto body = parse_graph(text, false);

        kind = PRT_ATTRIBUTE_GRAPH;
        proto_message(&attribute, kind + 1, &body);
        require(text, accept(text, '}'), "}");
    } else if (accept(text, '<')) {
        kind = PRT_ATTRIBUTE_TENSOR;
        add_tensor_field(text, &attribute, kind + 1, name);
        require(text, accept(text, '>'), ">");
    } else {
        kind = parse_scalar(text, &attribute, 0);
    }
    proto_integer(&attribute, ATTRIBUTE_KIND, kind);
    proto_message(node, NODE_ATTRIBUTE, &attribute);
}

static void parse_node(parser *text, proto *graph, const char *first)
{
    proto node = inner_proto(graph);

    if (accept(text, ':')) {
        proto_text(&node, NODE_NAME, first);
        first = word(text);
    }
    proto_text(&node, NODE_OUTPUT, first);
    while (accept(text, ','))
        proto_text(&node, NODE_OUTPUT, word(text));
    require(text, accept(text, '='), "= after the outputs");

    const char *type = word(text);
    if (accept(text, ':')) {
        proto_text(&node, NODE_DOMAIN, type);
        type = word(text);
    }
    proto_text(&node, NODE_TYPE, type);
    require(text, accept(text, '('), "(");
    if (peek(text) != ')')
        do
            proto_text(&node, NODE_INPUT, word(text));
        while (accept(text, ','));
    require(text, accept(text, ')'), ")");
    while (!at_statement_end(text))
        parse_attribute(text, &node);
    proto_message(graph, GRAPH_NODE, &node);
}

/* Returns a tensor of undefined type if the port has only a name. */
static named_tensor parse_port(parser *text, proto *graph, unsigned field, bool may_have_tensor)
{
    proto port = inner_proto(graph), declared = inner_proto(graph);
    named_tensor result = {.name = word(text)};

    require(text, *result.name, "a name");
    proto_text(&port, PORT_NAME, result.name);
    if (may_have_tensor && !at_statement_end(text)) {
        result.tensor = parse_tensor(text, result.name, &declared);
        proto_message(&port, PORT_TYPE, &declared);
    }
    proto_message(graph, field, &port);
    return result;
}

static void add_import(parser *text, const char *domain, int64_t version)
{
    proto import = inner_proto(&text->imports);

    proto_text(&import, IMPORT_DOMAIN, domain);
    proto_integer(&import, IMPORT_VERSION, version);
    proto_message(&text->imports, MODEL_IMPORT, &import);
}

static void parse_statement(parser *text, proto *graph, bool is_main)
{
    test_model *model = text->model;
    const char *first = word(text);

    if (strcmp(first, "opset") == 0) {
        text->opset = (int64_t)number(text);
    } else if (strcmp(first, "import") == 0) {
        const char *domain = word(text);

        add_import(text, domain, (int64_t)number(text));
    } else if (strcmp(first, "input") == 0) {
        const named_tensor input = parse_port(text, graph, GRAPH_INPUT, true);

        if (is_main && input.tensor.type != PRT_UNDEFINED)
            *APPEND(&model->region, model->inputs, model->input_count) = input;
    } else if (strcmp(first, "expect") == 0) {
        const named_tensor expected = parse_port(text, graph, GRAPH_OUTPUT, true);

        if (is_main)
            *APPEND(&model->region, model->expected, model->expected_count) = expected;
    } else if (strcmp(first, "output") == 0) {
        while (!at_statement_end(text))
            parse_port(text, graph, GRAPH_OUTPUT, false);
    } else if (strcmp(first, "const") == 0) {
        add_tensor_field(text, graph, GRAPH_INITIALIZER, word(text));
    } else {
        parse_node(text, graph, first);
    }
    require(text, at_statement_end(text), "the end of the statement");
}

static proto parse_graph(parser *text, bool is_main)
{
    proto graph = {.region = &text->model->region};

    proto_text(&graph, GRAPH_NAME, "graph");
    while (peek(text) != '\0' && peek(text) != '}')
        if (!accept(text, ';') && !accept(text, '\n'))
            parse_statement(text, &graph, is_main);
    return graph;
}

test_model *model_from_text(const char *format, ...)
{
    test_model *model = calloc(1, sizeof *model);
    char *source = NULL;
    va_list arguments;

    va_start(arguments, format);
    const int length = vasprintf(&source, format, arguments);
    va_end(arguments);
    if (!model || length < 0)
        abort();
    model->region = new_region();
    model->text = format_text(&model->region, "%s", source);

    parser text = {.model = model, .at = source, .imports = {&model->region}, .opset = 21};
    const proto graph = parse_graph(&text, true);
    require(&text, *text.at == '\0', "the end");
    add_import(&text, "", text.opset);
    proto_integer(&text.imports, MODEL_IR_VERSION, 10);
    proto_message(&text.imports, MODEL_GRAPH, &graph);
    model->bytes = text.imports.bytes;
    model->size = text.imports.size;
    free(source);
    return model;
}

void free_test_model(test_model *model)
{
    prt_region_release(&model->region);
    free(model);
}
