/* Random changes to a model's structure, and to a file's bytes. */
#include "tests/fuzz/mutate.h"

#include <math.h>
#include <string.h>

#include "bench/common/random.h"
#include "bench/tensors/onnx_value.h"
#include "kernels/ops/registry.h"
#include "tests/fuzz/messages.h"

enum { MAX_REFITTED_BYTES = 16 << 10, NEWEST_OPSET = 29 };

typedef struct mutation {
    PrtOnnx__Model *model;
    prt_region *region;
    uint64_t seed;
} mutation;

static size_t draw_below(mutation *change, size_t limit)
{
    return (size_t)(draw_bits(&change->seed) % limit);
}

#define DRAW_FROM(change, array) (array)[draw_below(change, PRT_COUNT(array))]

static int64_t draw_integer(mutation *change)
{
    static const int64_t extremes[] = {INT64_MAX, INT64_MIN, INT64_MIN + 1, INT32_MAX,  INT32_MIN, 1LL << 31, 1LL << 32,
                                       1LL << 40, 1LL << 62, -(1LL << 62),  1000000000, 65536,     255,       64};

    return draw_below(change, 4) == 0 ? DRAW_FROM(change, extremes) : (int64_t)draw_below(change, 13) - 4;
}

static double draw_real(mutation *change)
{
    static const double reals[] = {0, -0.0, 1, -1, 0.5, 0.3, 2, 7.5, 1e-40, 1e9, 3e38, -3e38, INFINITY, -INFINITY, NAN};

    return DRAW_FROM(change, reals);
}

static int64_t draw_length(mutation *change)
{
    static const int64_t lengths[] = {0, 0, 1, 1, 2, 3, 4, 5, 7, 8, 9, 16, 17, 33, 1 << 20, 1LL << 31, 1LL << 40};

    return DRAW_FROM(change, lengths);
}

/* NULL if the model has none. */
static void *draw_message(mutation *change, const ProtobufCMessageDescriptor *descriptor)
{
    const message_list found = find_messages(change->model, descriptor, change->region);

    return found.count ? found.items[draw_below(change, found.count)] : NULL;
}

static char *draw_value_name(mutation *change)
{
    const PrtOnnx__Node *node = draw_message(change, &prt_onnx__node__descriptor);
    const size_t choice = node ? draw_below(change, node->n_inputs + node->n_outputs + 1) : 0;

    if (!node || choice == node->n_inputs + node->n_outputs)
        return "";
    return choice < node->n_inputs ? node->inputs[choice] : node->outputs[choice - node->n_inputs];
}

/* ---- Any field ---- */

static void redraw_value(mutation *change, ProtobufCType type, void *value)
{
    static char *const words[] = {
        "",        "SAME_UPPER", "SAME_LOWER", "VALID",         "linear",     "cubic",
        "nearest", "reflect",    "edge",       "wrap",          "reverse",    "bidirectional",
        "border",  "add",        "max",        "align_corners", "asymmetric", "tf_crop_and_resize",
        "ceil",    "not_larger", "ii->i",      "...j,j...",     "none",       "(a*)*[^"};
    char *word = DRAW_FROM(change, words);

    if (type == PROTOBUF_C_TYPE_INT32)
        *(int32_t *)value = (int32_t)draw_integer(change);
    else if (type == PROTOBUF_C_TYPE_FLOAT)
        *(float *)value = (float)draw_real(change);
    else if (type == PROTOBUF_C_TYPE_DOUBLE)
        *(double *)value = draw_real(change);
    else if (type == PROTOBUF_C_TYPE_STRING)
        *(char **)value = draw_value_name(change);
    else if (type == PROTOBUF_C_TYPE_BYTES)
        *(ProtobufCBinaryData *)value = (ProtobufCBinaryData){strlen(word), (uint8_t *)word};
    else if (type != PROTOBUF_C_TYPE_MESSAGE)
        *(int64_t *)value = draw_integer(change);
}

/* Redraws, drops or repeats one value of a message of this kind. */
static void change_field(mutation *change, const ProtobufCMessageDescriptor *descriptor)
{
    ProtobufCMessage *message = draw_message(change, descriptor);

    for (size_t attempt = 0; message && message->descriptor->n_fields > 0 && attempt < 32; attempt++) {
        const ProtobufCFieldDescriptor *field =
            &message->descriptor->fields[draw_below(change, message->descriptor->n_fields)];
        const field_values values = values_of(message, field);
        const bool is_label = field->type == PROTOBUF_C_TYPE_STRING || field->type == PROTOBUF_C_TYPE_INT32;

        /* A node or attribute with another name or type is refused at once. */
        if (values.count == 0 || (descriptor && is_label && !values.count_address))
            continue;

        const size_t position = draw_below(change, values.count),
                     kind = values.count_address ? draw_below(change, 5) : 2;
        char *value = values.items + position * values.size;

        if (kind == 0)
            remove_value(values, position);
        else if (kind == 1)
            insert_value(values, draw_below(change, values.count + 1), value, change->region);
        else
            redraw_value(change, field->type, value);
        return;
    }
}

static void change_anything(mutation *change)
{
    change_field(change, NULL);
}

static void change_attribute(mutation *change)
{
    change_field(change, &prt_onnx__attribute__descriptor);
}

static void change_wiring(mutation *change)
{
    change_field(change, &prt_onnx__node__descriptor);
}

static void change_opset(mutation *change)
{
    PrtOnnx__Import *import = draw_message(change, &prt_onnx__import__descriptor);

    if (import)
        import->version = 1 + (int64_t)draw_below(change, NEWEST_OPSET);
}

/* ---- Tensors and ports ---- */

static bool holds_numbers(int32_t type)
{
    return prt_type_in((prt_type)type, PRT_NUMERIC_TYPES | PRT_TYPE(PRT_BOOL));
}

/* Without elements if the tensor is damaged or does not hold numbers. */
static prt_tensor decode_tensor(mutation *change, const PrtOnnx__Tensor *message)
{
    prt_tensor tensor;

    if (holds_numbers(message->type) &&
        decode_onnx_value(pack_message(message, change->region), NULL, change->region, &tensor, NULL, NULL) == PRT_OK)
        return tensor;
    return (prt_tensor){.shape = {1, {0}}};
}

/* Gives a tensor as many elements as its new type and shape need, by repeating its old ones. Returns them. */
static prt_tensor refit(mutation *change, PrtOnnx__Tensor *message, const prt_tensor *old)
{
    const prt_type type = (prt_type)message->type;
    const size_t old_count = prt_tensor_count(old);
    prt_shape shape = {.rank = message->n_dims};
    size_t bytes = 0;

    for (size_t axis = 0; axis < PRT_MIN(shape.rank, PRT_MAX_RANK); axis++)
        shape.dims[axis] = message->dims[axis];
    if (!holds_numbers(type) || prt_shape_bytes(&shape, type, &bytes, NULL) != PRT_OK || bytes > MAX_REFITTED_BYTES)
        return (prt_tensor){.shape = {1, {0}}};

    prt_tensor tensor = prt_tensor_wrap(type, &shape, must_allocate(change->region, bytes, 1));
    for (size_t i = 0; i < prt_tensor_count(&tensor); i++)
        prt_set_double(&tensor, i, old_count ? prt_get_double(old, i % old_count) : 1);
    message->n_floats = message->n_int32s = message->n_int64s = message->n_doubles = message->n_uint64s = 0;
    message->has_raw = true;
    message->raw = (ProtobufCBinaryData){bytes, tensor.data};
    return tensor;
}

static void change_element(mutation *change)
{
    PrtOnnx__Tensor *message = draw_message(change, &prt_onnx__tensor__descriptor);

    if (!message)
        return;

    const prt_tensor old = decode_tensor(change, message);
    prt_tensor tensor = refit(change, message, &old);
    const size_t count = prt_tensor_count(&tensor);

    if (count > 0 && prt_type_is_float(tensor.type))
        prt_set_double(&tensor, draw_below(change, count), draw_real(change));
    else if (count > 0)
        prt_set_integer(&tensor, draw_below(change, count), draw_integer(change));
}

typedef struct substitution {
    int64_t from, to;
    bool is_type;
    size_t odds; /* one in this many occurrences changes */
} substitution;

static bool substitute_in_tensor(mutation *change, const substitution *swap, PrtOnnx__Tensor *message)
{
    bool changed = swap->is_type && message->type == swap->from && draw_below(change, swap->odds) == 0;

    if (changed)
        message->type = (int32_t)swap->to;
    for (size_t axis = 0; !swap->is_type && axis < message->n_dims; axis++) {
        if (message->dims[axis] == swap->from && draw_below(change, swap->odds) == 0) {
            message->dims[axis] = swap->to;
            changed = true;
        }
    }
    return changed;
}

/* Changing every occurrence of a length or type tends to keep the model valid. */
static void substitute(mutation *change, int64_t from, int64_t to, bool is_type)
{
    const substitution swap = {.from = from, .to = to, .is_type = is_type, .odds = draw_below(change, 3) == 0 ? 2 : 1};
    const message_list messages = find_messages(change->model, NULL, change->region);

    for (size_t i = 0; i < messages.count; i++) {
        const ProtobufCMessageDescriptor *kind = messages.items[i]->descriptor;
        PrtOnnx__Dimension *dimension = (void *)messages.items[i];
        PrtOnnx__TensorType *declared = (void *)messages.items[i];

        if (kind == &prt_onnx__tensor__descriptor) {
            const prt_tensor old = decode_tensor(change, (void *)messages.items[i]);

            if (substitute_in_tensor(change, &swap, (void *)messages.items[i]))
                refit(change, (void *)messages.items[i], &old);
        } else if (draw_below(change, swap.odds) != 0) {
            continue;
        } else if (kind == &prt_onnx__dimension__descriptor && !is_type && dimension->length == from) {
            dimension->length = to;
        } else if (kind == &prt_onnx__tensor_type__descriptor && is_type && declared->element == from) {
            declared->element = (int32_t)to;
        }
    }
}

static void change_length(mutation *change)
{
    const PrtOnnx__Dimension *dimension = draw_message(change, &prt_onnx__dimension__descriptor);
    const int64_t from = dimension && draw_below(change, 4) ? dimension->length : (int64_t)draw_below(change, 5);

    substitute(change, from, draw_length(change), false);
}

/* An empty tensor costs no memory, so its other lengths can be anything. */
static void make_empty_and_vast(mutation *change)
{
    const PrtOnnx__Shape *shape = draw_message(change, &prt_onnx__shape__descriptor);

    if (!shape || shape->n_dims < 2)
        return;

    PrtOnnx__Dimension *empty = shape->dims[draw_below(change, shape->n_dims)];
    const int64_t other = shape->dims[draw_below(change, shape->n_dims)]->length, emptied = empty->length;

    substitute(change, other, 1LL << (16 + draw_below(change, 30)), false);
    substitute(change, emptied, 0, false);
    empty->length = 0;
}

static void change_type(mutation *change)
{
    const PrtOnnx__TensorType *declared = draw_message(change, &prt_onnx__tensor_type__descriptor);

    substitute(change, declared ? declared->element : PRT_INT64, 1 + (int64_t)draw_below(change, PRT_TYPE_COUNT - 1),
               true);
}

static void change_constant_shape(mutation *change)
{
    PrtOnnx__Tensor *message = draw_message(change, &prt_onnx__tensor__descriptor);

    if (!message)
        return;

    const prt_tensor old = decode_tensor(change, message);
    const int64_t length = draw_length(change);

    if (message->n_dims > 0 && draw_below(change, 3) != 0)
        remove_value(values_named(message, "dims"), draw_below(change, message->n_dims));
    if (draw_below(change, 3) != 0)
        insert_value(values_named(message, "dims"), draw_below(change, message->n_dims + 1), &length, change->region);
    refit(change, message, &old);
}

static void change_declared_shape(mutation *change)
{
    PrtOnnx__Dimension *dimension = draw_message(change, &prt_onnx__dimension__descriptor);

    if (dimension && draw_below(change, 2) == 0)
        dimension->length = draw_below(change, 2) ? -1 : draw_length(change);
    else
        change_field(change, &prt_onnx__shape__descriptor);
}

/* Shapes that depended on the constant now depend on data. */
static void make_constant_an_input(mutation *change)
{
    PrtOnnx__Graph *graph = change->model->graph;

    if (graph->n_initializers == 0)
        return;

    const size_t position = draw_below(change, graph->n_initializers);
    const char *name = graph->initializers[position]->name;

    for (size_t i = 0; i < graph->n_inputs; i++) {
        if (strcmp(graph->inputs[i]->name, name) == 0) {
            remove_value(values_named(graph, "initializers"), position);
            return;
        }
    }
}

/* ---- Operators ---- */

static void name_operator(PrtOnnx__Node *node, const prt_operator *op)
{
    static char *const domains[PRT_DOMAIN_internal + 1] = {
        "", "ai.onnx.ml", "ai.onnx.preview", "ai.onnx.converters.tensorflow", "com.microsoft", ""};

    node->type = (char *)op->name;
    node->domain = domains[op->domain];
}

/* An operator of the same family is likelier to accept the node's inputs and attributes. */
static void change_operator(mutation *change)
{
    PrtOnnx__Node *node = draw_message(change, &prt_onnx__node__descriptor);
    const prt_operator *old = node ? prt_find_operator(PRT_DOMAIN_onnx, node->type) : NULL;
    const prt_operator *op = NULL;

    for (size_t attempts = 1 + draw_below(change, 100); attempts > 0; attempts--) {
        op = prt_operators[draw_below(change, prt_operator_count)];
        if (old && op->family == old->family && op->min_inputs <= node->n_inputs && node->n_inputs <= op->max_inputs)
            break;
    }
    if (node)
        name_operator(node, op);
}

/* Longer graphs bring fusions, views and changes of layout. */
static void append_node(mutation *change)
{
    PrtOnnx__Graph *graph = draw_message(change, &prt_onnx__graph__descriptor);
    PrtOnnx__Node *node = new_message(&prt_onnx__node__descriptor, change->region);
    const prt_operator *op = prt_operators[draw_below(change, prt_operator_count)];

    if (graph->n_outputs == 0)
        return;

    PrtOnnx__Port *output = graph->outputs[draw_below(change, graph->n_outputs)];
    name_operator(node, op);
    for (size_t i = 0; i < PRT_MAX(op->min_inputs, 1); i++) {
        const char *input = i == 0 ? output->name : draw_value_name(change);

        append_value(node, "inputs", &input, change->region);
    }
    output->name = format_text(change->region, "n%zu", draw_below(change, 1000));
    output->type = NULL;
    append_value(node, "outputs", &output->name, change->region);
    append_value(graph, "nodes", &node, change->region);
}

file_contents mutate_structure(file_contents model, uint64_t seed, prt_region *region)
{
    static void (*const changes[])(mutation *) = {
        change_attribute, change_attribute,    change_attribute,      change_element,        change_element,
        change_length,    change_length,       change_constant_shape, change_declared_shape, change_type,
        change_wiring,    change_operator,     change_opset,          append_node,           make_constant_an_input,
        change_anything,  make_empty_and_vast,
    };
    mutation change = {unpack_message(&prt_onnx__model__descriptor, model, region), region, seed};

    if (!change.model || !change.model->graph)
        return (file_contents){0};
    do
        DRAW_FROM(&change, changes)(&change);
    while (draw_below(&change, 3) == 0);
    return pack_message(change.model, region);
}

file_contents damage_bytes(file_contents file, uint64_t seed, prt_region *region)
{
    file_contents damaged = {memcpy(must_allocate(region, file.size + 1, 1), file.bytes, file.size), file.size};

    if (file.size == 0)
        return damaged;
    if (draw_bits(&seed) % 4 == 0) {
        damaged.size = draw_bits(&seed) % file.size;
        damaged.bytes[damaged.size] = '\0';
        return damaged;
    }
    do
        ((uint8_t *)damaged.bytes)[draw_bits(&seed) % file.size] ^= 1U << draw_bits(&seed) % 8;
    while (draw_bits(&seed) % 2 == 0);
    return damaged;
}

file_contents change_words(file_contents file, uint64_t seed, prt_region *region)
{
    enum { MAX_DRAWS = 50, SMALL = 300 };
    static const int32_t values[] = {-2, -1, 0, 0, 1, 1, 2, 3, 4, 5, 8, 9, 65536, INT32_MAX, INT32_MIN};
    const file_contents changed = {memcpy(must_allocate(region, file.size + 1, 1), file.bytes, file.size), file.size};

    for (bool goes_on = file.size >= sizeof(int32_t); goes_on; goes_on = draw_bits(&seed) % 2 == 0) {
        char *word = NULL;
        int32_t value = SMALL;

        /* Large words are mostly weights or text. */
        for (size_t draws = 0; draws < MAX_DRAWS && (value < -1 || value >= SMALL); draws++) {
            word = changed.bytes + draw_bits(&seed) % (file.size / sizeof value) * sizeof value;
            memcpy(&value, word, sizeof value);
        }
        memcpy(word, &values[draw_bits(&seed) % PRT_COUNT(values)], sizeof value);
    }
    return changed;
}
