/* Loading a model from an ONNX file. */
#include "loader/onnx/onnx.h"
#include "loader/onnx/reader.h"
#include "loader/onnx/recognise.h"

enum { FIRST_IR_WITH_IMPORTS = 3 };

static prt_status unpack_model(prt_builder *builder, const void *bytes, size_t size, const PrtOnnx__Model **message)
{
    prt_error *error = builder->error;
    void *unpacked = NULL;

    if (size == 0)
        return prt_fail(error, PRT_INVALID_MODEL, "the file is empty; export or download it again");

    const prt_status status =
        prt_unpack(&prt_onnx__model__descriptor, bytes, size, &builder->scratch, &unpacked, error);
    *message = unpacked;
    if (status == PRT_OK && (*message)->graph)
        return PRT_OK;
    if (status != PRT_OK && status != PRT_INVALID_MODEL)
        return status;

    /* The bytes are no ONNX model. Saying what they are helps more than saying where decoding stopped. */
    const char *advice = prt_recognise_file(bytes, size);
    if (advice)
        return prt_fail(error, PRT_INVALID_MODEL, "this is %s", advice);
    PRT_TRY(status);
    return prt_fail(error, PRT_INVALID_MODEL, "the file holds no graph: it is truncated or not an ONNX model");
}

prt_status prt_read_onnx(prt_builder *builder, const void *bytes, size_t size)
{
    const PrtOnnx__Model *message = NULL;
    prt_onnx_reader reader = {
        .builder = builder,
        .tensors = {
            .options = builder->options, .region = builder->region, .files = &builder->files, .error = builder->error}};

    PRT_TRY(unpack_model(builder, bytes, size, &message));
    if (message->has_ir_version && message->ir_version < FIRST_IR_WITH_IMPORTS)
        reader.opsets.versions[PRT_DOMAIN_onnx] = 1;
    PRT_TRY(prt_read_imports(builder, message->imports, message->n_imports, &reader.opsets));
    PRT_TRY(prt_index_functions(&reader, message));
    return prt_read_graph(&reader, message->graph, NULL, NULL, &builder->model->graph);
}
