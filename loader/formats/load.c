/* The public functions that load a model. A file's format is told by its contents. */
#include "kernels/ops/registry.h"
#include "loader/onnx/onnx.h"
#include "loader/tflite/tflite.h"

static prt_status read_any_format(prt_builder *builder, const void *bytes, size_t size)
{
    if (prt_is_tflite(bytes, size)) {
        if (PRT_BUILDS_TFLITE)
            return prt_read_tflite(builder, bytes, size);
        return prt_fail(builder->error, PRT_UNSUPPORTED,
                        "this is a TensorFlow Lite model, and this build has no reader for it");
    }
    if (builder->options->signature)
        return prt_fail(builder->error, PRT_INVALID_ARGUMENT, "only a .tflite file has signatures");
    return prt_read_onnx(builder, bytes, size);
}

prt_status prt_model_load_file(const char *path, const prt_options *options, prt_model **model, prt_error *error)
{
    if (model)
        *model = NULL;
    if (!path || !model)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "prt_model_load_file needs a path and a place for the model");
    return prt_build_model(read_any_format, path, NULL, 0, options, model, error);
}

prt_status prt_model_load_memory(const void *bytes, size_t size, const prt_options *options, prt_model **model,
                                 prt_error *error)
{
    if (model)
        *model = NULL;
    if ((!bytes && size > 0) || !model)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "prt_model_load_memory needs bytes and a place for the model");
    return prt_build_model(read_any_format, NULL, bytes, size, options, model, error);
}
