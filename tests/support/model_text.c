/* Parses the text form of model_text.h into ONNX's messages. */
#include "tests/support/model_text.h"

#include <criterion/criterion.h>
#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "bench/common/random.h"
#include "bench/tensors/onnx_messages.h"
#include "runtime/graph/graph.h"

enum { DEFAULT_OPSET = 21, IR_VERSION = 10 };

typedef struct parser {
    test_model *model;
    prt_region *region; /* the model's */
    const char *at;
    PrtOnnx__Model *message;
    int64_t opset;
} parser;

static PrtOnnx__Graph *parse_graph(parser *text, bool is_main);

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
static char *word(parser *text)
{
    const bool is_quoted = accept(text, '\'');
    const size_t length = strcspn(text->at, is_quoted ? "'" : " \t\n;,=:()[]{}<>~");
    char *found = format_text(text->region, "%.*s", (int)length, text->at);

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

/* An open axis gets its name in `axis_names`, and the length that it is fed with in the shape. */
static prt_shape parse_shape(parser *text, const char *axis_names[PRT_MAX_RANK])
{
    prt_shape shape = {0};

    require(text, accept(text, '['), "[");
    for (; !accept(text, ']'); accept(text, ',')) {
        require(text, shape.rank < PRT_MAX_RANK, "fewer axes");
        if (isalpha(peek(text))) {
            axis_names[shape.rank] = word(text);
            require(text, accept(text, '='), "= after an axis's name");
        }
        require(text, isdigit(peek(text)), "a length");
        shape.dims[shape.rank++] = (int64_t)number(text);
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
    const bool is_float = prt_type_is_float(tensor->type);
    double low = is_float ? -1 : 0;
    double high = is_float || tensor->type == PRT_BOOL ? 1 : 3;
    uint64_t state = state_for_name(1, name);

    if (accept(text, '~')) {
        low = number(text);
        high = number(text);
    }

    for (size_t i = 0; i < prt_tensor_count(tensor); i++) {
        if (is_float)
            prt_set_double(tensor, i, low + draw_uniform(&state) * (high - low));
        else
            prt_set_integer(tensor, i, (int64_t)low + (int64_t)(draw_uniform(&state) * (high - low + 1)));
    }
}

/* A type, a shape, and then elements or their range. `name` seeds the elements that are not given. */
static prt_tensor parse_tensor(parser *text, const char *name, const char *axis_names[PRT_MAX_RANK])
{
    const prt_type type = parse_type(text);
    const prt_shape shape = parse_shape(text, axis_names);
    prt_tensor tensor = prt_tensor_wrap(type, &shape, NULL);

    tensor.data = must_allocate(text->region, prt_tensor_bytes(&tensor) + PRT_SLACK, 1);
    if (accept(text, '='))
        parse_elements(text, &tensor);
    else
        draw_elements(text, name, &tensor);
    return tensor;
}

static PrtOnnx__Tensor *parse_constant(parser *text, const char *name)
{
    const char *axis_names[PRT_MAX_RANK] = {0};
    const prt_tensor tensor = parse_tensor(text, name, axis_names);

    return tensor_message(name, &tensor, text->region);
}

/* The spelling tells an attribute's type: 'text', 3 or 3.0. */
static prt_attribute_type parse_literal(parser *text, const char **literal)
{
    const bool is_quoted = peek(text) == '\'';

    *literal = word(text);
    if (is_quoted)
        return PRT_ATTRIBUTE_STRING;
    require(text, **literal, "a value");
    return strspn(*literal, "-0123456789") == strlen(*literal) ? PRT_ATTRIBUTE_INT : PRT_ATTRIBUTE_FLOAT;
}

static void parse_scalar(parser *text, PrtOnnx__Attribute *attribute)
{
    const char *literal = NULL;

    attribute->type = parse_literal(text, &literal);
    if (attribute->type == PRT_ATTRIBUTE_STRING) {
        attribute->has_text = true;
        attribute->text = bytes_field(literal, strlen(literal));
    } else if (attribute->type == PRT_ATTRIBUTE_FLOAT) {
        attribute->has_real = true;
        attribute->real = strtof(literal, NULL);
    } else {
        attribute->has_integer = true;
        attribute->integer = strtoll(literal, NULL, 10);
    }
}

/* An empty list is one of integers. */
static void parse_list(parser *text, PrtOnnx__Attribute *attribute)
{
    attribute->type = PRT_ATTRIBUTE_INTS;
    for (; !accept(text, ']'); accept(text, ',')) {
        const char *literal = NULL;
        const prt_attribute_type type = parse_literal(text, &literal);

        if (type == PRT_ATTRIBUTE_STRING) {
            attribute->type = PRT_ATTRIBUTE_STRINGS;
            *APPEND(text->region, attribute->texts, attribute->n_texts) = bytes_field(literal, strlen(literal));
        } else if (type == PRT_ATTRIBUTE_FLOAT) {
            attribute->type = PRT_ATTRIBUTE_FLOATS;
            *APPEND(text->region, attribute->reals, attribute->n_reals) = strtof(literal, NULL);
        } else {
            attribute->type = PRT_ATTRIBUTE_INTS;
            *APPEND(text->region, attribute->integers, attribute->n_integers) = strtoll(literal, NULL, 10);
        }
    }
}

static PrtOnnx__Attribute *parse_attribute(parser *text)
{
    PrtOnnx__Attribute *attribute = new_message(&prt_onnx__attribute__descriptor, text->region);

    attribute->name = word(text);
    attribute->has_type = true;
    require(text, accept(text, '='), "= after an attribute's name");
    if (accept(text, '[')) {
        parse_list(text, attribute);
    } else if (accept(text, '{')) {
        attribute->type = PRT_ATTRIBUTE_GRAPH;
        attribute->graph = parse_graph(text, false);
        require(text, accept(text, '}'), "}");
    } else if (accept(text, '<')) {
        attribute->type = PRT_ATTRIBUTE_TENSOR;
        attribute->tensor = parse_constant(text, attribute->name);
        require(text, accept(text, '>'), ">");
    } else {
        parse_scalar(text, attribute);
    }
    return attribute;
}

/* `first` is the statement's first word: the node's name, or else its first output. */
static PrtOnnx__Node *parse_node(parser *text, char *first)
{
    PrtOnnx__Node *node = new_message(&prt_onnx__node__descriptor, text->region);

    if (accept(text, ':')) {
        node->name = first;
        first = word(text);
    }
    *APPEND(text->region, node->outputs, node->n_outputs) = first;
    while (accept(text, ','))
        *APPEND(text->region, node->outputs, node->n_outputs) = word(text);
    require(text, accept(text, '='), "= after the outputs");

    node->type = word(text);
    if (accept(text, ':')) {
        node->domain = node->type;
        node->type = word(text);
    }
    require(text, accept(text, '('), "(");
    if (peek(text) != ')')
        do
            *APPEND(text->region, node->inputs, node->n_inputs) = word(text);
        while (accept(text, ','));
    require(text, accept(text, ')'), ")");
    while (!at_statement_end(text))
        *APPEND(text->region, node->attributes, node->n_attributes) = parse_attribute(text);
    return node;
}

static PrtOnnx__Port *parse_untyped_port(parser *text)
{
    const char *name = word(text);

    require(text, *name, "a name");
    return port_message(name, NULL, text->region);
}

/* `value` gets a tensor of undefined type if the port has only a name. */
static PrtOnnx__Port *parse_port(parser *text, named_tensor *value)
{
    PrtOnnx__Port *port = parse_untyped_port(text);
    const char *axis_names[PRT_MAX_RANK] = {0};

    *value = (named_tensor){.name = port->name};
    if (at_statement_end(text))
        return port;

    value->tensor = parse_tensor(text, port->name, axis_names);
    port->type = type_message_for_value(&value->tensor, text->region);
    for (size_t axis = 0; axis < value->tensor.shape.rank; axis++) {
        PrtOnnx__Dimension *dimension = port->type->tensor->shape->dims[axis];

        if (axis_names[axis]) {
            dimension->name = (char *)axis_names[axis];
            dimension->has_length = false;
        }
    }
    return port;
}

static void add_import(parser *text, const char *domain, int64_t version)
{
    *APPEND(text->region, text->message->imports, text->message->n_imports) =
        import_message(domain, version, text->region);
}

static void parse_statement(parser *text, PrtOnnx__Graph *graph, bool is_main)
{
    test_model *model = text->model;
    char *first = word(text);
    named_tensor value;

    if (strcmp(first, "opset") == 0) {
        text->opset = (int64_t)number(text);
    } else if (strcmp(first, "import") == 0) {
        const char *domain = word(text);

        add_import(text, domain, (int64_t)number(text));
    } else if (strcmp(first, "input") == 0) {
        *APPEND(text->region, graph->inputs, graph->n_inputs) = parse_port(text, &value);
        if (is_main && value.tensor.type != PRT_UNDEFINED)
            *APPEND(text->region, model->inputs, model->input_count) = value;
    } else if (strcmp(first, "expect") == 0) {
        *APPEND(text->region, graph->outputs, graph->n_outputs) = parse_port(text, &value);
        if (is_main)
            *APPEND(text->region, model->expected, model->expected_count) = value;
    } else if (strcmp(first, "output") == 0) {
        while (!at_statement_end(text))
            *APPEND(text->region, graph->outputs, graph->n_outputs) = parse_untyped_port(text);
    } else if (strcmp(first, "const") == 0) {
        *APPEND(text->region, graph->initializers, graph->n_initializers) = parse_constant(text, word(text));
    } else {
        *APPEND(text->region, graph->nodes, graph->n_nodes) = parse_node(text, first);
    }
    require(text, at_statement_end(text), "the end of the statement");
}

static PrtOnnx__Graph *parse_graph(parser *text, bool is_main)
{
    PrtOnnx__Graph *graph = graph_message("graph", text->region);

    while (peek(text) != '\0' && peek(text) != '}')
        if (!accept(text, ';') && !accept(text, '\n'))
            parse_statement(text, graph, is_main);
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

    parser text = {.model = model,
                   .region = &model->region,
                   .at = source,
                   .message = model_message(NULL, IR_VERSION, NULL, &model->region),
                   .opset = DEFAULT_OPSET};
    text.message->graph = parse_graph(&text, true);
    require(&text, *text.at == '\0', "the end");
    add_import(&text, "", text.opset);

    const file_contents file = pack_message(text.message, &model->region);
    model->bytes = file.bytes;
    model->size = file.size;
    free(source);
    return model;
}

void free_test_model(test_model *model)
{
    prt_region_release(&model->region);
    free(model);
}

const char *repeat_text(prt_region *region, const char *statements, int count)
{
    text_list pieces = {0};

    for (int number = 1; number <= count; number++) {
        for (const char *letter = statements; *letter; letter++) {
            const bool is_mark = *letter == '@' || *letter == '#';

            *APPEND(region, pieces.items, pieces.count) =
                is_mark ? format_text(region, "v%d", number - (*letter == '#')) : format_text(region, "%c", *letter);
        }
        *APPEND(region, pieces.items, pieces.count) = ";";
    }
    return join_texts(region, pieces, "");
}
