/* Files that are damaged, or are not ONNX at all. */
#include "tests/loader/onnx/edit.h"

#define EXPECT_BYTES(literal, fragment) \
    expect_load_failure(literal, sizeof(literal) - 1, NULL, PRT_INVALID_MODEL, fragment)

Test(onnx_bytes, other_kinds_of_file_are_named)
{
    EXPECT_BYTES("", "the file is empty");
    EXPECT_BYTES("version https://git-lfs.github.com/spec/v1\noid sha256:0123\nsize 9\n", "git lfs pull");
    EXPECT_BYTES("\xef\xbb\xbf\n  <!DOCTYPE HTML><html>", "an HTML page");
    EXPECT_BYTES("PK\x03\x04\x00\x00\x08\x08", "a zip archive");
    EXPECT_BYTES("\x80\x02\x8a\x0a\x6c\xfc\x9c\x46", "a Python pickle");
    EXPECT_BYTES("\x1c\x00\x00\x00TFL3\x14\x00", "the .tflite file is truncated");
    EXPECT_BYTES("\x14\x00\x00\x00ORTM\x00\x00", ".ort file");
    EXPECT_BYTES("\x89HDF\r\n\x1a\n", "an HDF5 file");
    EXPECT_BYTES("\x93NUMPY\x01\x00", "a NumPy array");
    EXPECT_BYTES("\x10\x00\x00\x00\x00\x00\x00\x00{\"a\":{}}", "a safetensors file");
    EXPECT_BYTES("ir_version: 8\ngraph {\n", "text, not a binary ONNX file");
}

Test(onnx_bytes, faults_of_the_wire_format)
{
    EXPECT_BYTES("\x08\x08", "holds no graph");
    EXPECT_BYTES("\x08\x08\x3a\x09\x0a", "truncated");
    EXPECT_BYTES("\x08\x08\x38\x01", "a field of the wrong type at byte 2");
    EXPECT_BYTES("\x08\x08\x3a\x00\x3a\x00", "a second copy");
    EXPECT_BYTES("\x08\x08\x3a\x02\x0a\x05", "a malformed field at byte 4");
    EXPECT_BYTES("\x08\x08\x3a\x0a\x0a\x08\x22\x06Relu\x00x", "a NUL");
}

Test(onnx_bytes, every_truncation_is_refused)
{
    test_model *model = model_from_text("input x float32[2]; const w float32[2]; y = Add(x, w); output y");
    const file_contents packed = pack_message(edit_model(model), &model->region);

    for (size_t size = 0; size < packed.size; size++)
        expect_load_failure(packed.bytes, size, NULL, PRT_INVALID_MODEL, "model: ");
    free_test_model(model);
}

/* A graph of one node, which has `count` times the same attribute. */
static PrtOnnx__Graph *graph_with_attributes(PrtOnnx__Attribute *attribute, size_t count, prt_region *region)
{
    PrtOnnx__Graph *graph = new_message(&prt_onnx__graph__descriptor, region);
    PrtOnnx__Node *node = new_message(&prt_onnx__node__descriptor, region);

    for (size_t i = 0; i < count; i++)
        *APPEND(region, node->attributes, node->n_attributes) = attribute;
    *APPEND(region, graph->nodes, graph->n_nodes) = node;
    return graph;
}

Test(onnx_bytes, deep_nesting_stops_before_the_stack_does)
{
    prt_region region = new_region();
    PrtOnnx__Model *message = new_message(&prt_onnx__model__descriptor, &region);

    for (int level = 0; level < 500; level++) {
        PrtOnnx__Attribute *attribute = new_message(&prt_onnx__attribute__descriptor, &region);

        attribute->graph = message->graph;
        message->graph = graph_with_attributes(attribute, 1, &region);
    }

    const file_contents model = pack_message(message, &region);
    expect_load_failure(model.bytes, model.size, NULL, PRT_LIMIT_EXCEEDED, "nest past the limit");
    prt_region_release(&region);
}

Test(onnx_bytes, empty_messages_cannot_multiply_memory)
{
    prt_region region = new_region();
    PrtOnnx__Model *message = new_message(&prt_onnx__model__descriptor, &region);
    prt_options options = options_for(PRT_BACKEND_REF);

    message->graph = graph_with_attributes(new_message(&prt_onnx__attribute__descriptor, &region), 50000, &region);

    const file_contents model = pack_message(message, &region);
    cr_assert_eq(prt_options_set_limit(&options, PRT_LIMIT_LOAD_BYTES, 1 << 20, NULL), PRT_OK);
    expect_load_failure(model.bytes, model.size, &options, PRT_LIMIT_EXCEEDED, "PRT_LIMIT_LOAD_BYTES");
    prt_region_release(&region);
}
