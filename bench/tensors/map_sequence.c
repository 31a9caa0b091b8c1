/* Turns a sequence of maps into the tensor that ZipMap gives. */
#include "bench/tensors/map_sequence.h"

#include <string.h>

#include "bench/common/graphs.h"
#include "bench/tensors/map_sequence.pb-c.h"
#include "bench/tensors/onnx_messages.h"
#include "bench/tensors/onnx_value.h"
#include "kernels/ops/ml/zip_map.h"
#include "loader/onnx/decode.h"
#include "runtime/graph/model.h"

enum { MAP_ITEMS = 4 }; /* SequenceProto.DataType.MAP */

/* NULL unless the value comes from a ZipMap. Converters often rename its output with an Identity. */
static const prt_tensor *zip_map_labels(const prt_graph *graph, prt_value_id value)
{
    const prt_node *node = producer_of(graph, value);

    while (node && node->op->domain == PRT_DOMAIN_onnx && strcmp(node->op->name, "Identity") == 0)
        node = producer_of(graph, node->inputs[0]);
    if (!node || node->op->domain != PRT_DOMAIN_ml || strcmp(node->op->name, "ZipMap") != 0)
        return NULL;
    return &((const prt_zip_map_params *)node->params)->labels;
}

bool is_zip_map_output(const prt_model *model, size_t output)
{
    return zip_map_labels(&model->graph, model->graph.outputs[output]) != NULL;
}

static bool key_is_label(const MapSequence__Map *map, size_t key, const prt_tensor *labels, size_t label)
{
    if (labels->type != PRT_STRING)
        return map->integer_keys[key] == prt_get_integer(labels, label);

    const prt_string text = ((const prt_string *)labels->data)[label];
    const ProtobufCBinaryData bytes = map->string_keys[key];
    return bytes.len == text.length && (text.length == 0 || memcmp(bytes.data, text.text, text.length) == 0);
}

static prt_status read_row(const MapSequence__Map *map, const prt_tensor *labels, prt_region *region, float *row,
                           prt_error *error)
{
    const size_t classes = prt_tensor_count(labels);
    const size_t keys = labels->type == PRT_STRING ? map->n_string_keys : map->n_integer_keys;
    prt_tensor values;

    PRT_TRY(prt_decode_value(map->values.data, map->values.len, PRT_SEQUENCE_PROTO, region, &values, NULL, error));
    if (keys != classes || values.item_count != classes)
        return prt_fail(error, PRT_INVALID_INPUT, "it has %zu %s keys and %zu values, but the model has %zu classes",
                        keys, prt_type_name(labels->type), values.item_count, classes);
    for (size_t label = 0; label < classes; label++) {
        size_t key = 0;

        while (key < keys && !key_is_label(map, key, labels, label))
            key++;
        if (key == keys)
            return prt_fail(error, PRT_INVALID_INPUT, "it has no key for the label of class %zu", label);
        if (!prt_type_is_float(values.type) || prt_tensor_count(&values.items[key]) != 1)
            return prt_fail(error, PRT_INVALID_INPUT, "value %zu is not one float", key);
        row[label] = (float)prt_get_double(&values.items[key], 0);
    }
    return PRT_OK;
}

prt_status read_expected_output(const char *path, const prt_model *model, size_t output, prt_region *region,
                                prt_tensor *value, prt_error *error)
{
    const prt_tensor *labels = zip_map_labels(&model->graph, model->graph.outputs[output]);
    const MapSequence__Sequence *sequence = NULL;
    file_contents file;

    if (labels) {
        PRT_TRY(read_file(path, region, &file, error));

        /* These messages do not nest, so any bytes are safe to unpack. */
        sequence = unpack_trusted_message(&map_sequence__sequence__descriptor, file, region);
    }
    if (!sequence || sequence->item_kind != MAP_ITEMS)
        return read_onnx_value(path, prt_model_output(model, output), region, value, error);

    const size_t classes = prt_tensor_count(labels);
    float *rows = must_allocate(region, sequence->n_maps, classes * sizeof *rows);
    *value = prt_tensor_wrap(PRT_FLOAT32, &(prt_shape){2, {(int64_t)sequence->n_maps, (int64_t)classes}}, rows);
    for (size_t i = 0; i < sequence->n_maps; i++) {
        const prt_status status = read_row(sequence->maps[i], labels, region, rows + i * classes, error);

        if (status != PRT_OK) {
            prt_error_prefix(error, "%s: map %zu", path, i);
            return status;
        }
    }
    return PRT_OK;
}
