/* Tensors whose elements are in another file, at the location, offset and length that their entries give. */
#include <inttypes.h>
#include <string.h>

#include "loader/onnx/recognise.h"
#include "loader/onnx/tensors.h"

static const char *find_entry(const PrtOnnx__Tensor *tensor, const char *key)
{
    for (size_t i = 0; i < tensor->n_external; i++)
        if (strcmp(tensor->external[i]->key, key) == 0)
            return tensor->external[i]->value;
    return "";
}

/* Leaves `*number` alone if the entry is absent. */
static prt_status read_number(const PrtOnnx__Tensor *tensor, const char *key, uint64_t *number, prt_error *error)
{
    const char *text = find_entry(tensor, key);

    if (*text)
        *number = 0;
    for (const char *digit = text; *digit; digit++)
        if (*digit < '0' || *digit > '9' || !prt_checked_multiply(*number, 10, number) ||
            !prt_checked_add(*number, *digit - '0', number))
            return prt_fail(error, PRT_INVALID_MODEL, "the %s \"%s\" is not a number of bytes", key, text);
    return PRT_OK;
}

static prt_status find_span(prt_files *files, const PrtOnnx__Tensor *tensor, const char *location, size_t size,
                            prt_span *span)
{
    enum { MAX_STAND_IN_BYTES = 1024 }; /* longer files are weights, which can begin with anything */
    const prt_mapping *file = NULL;
    uint64_t offset = 0;
    uint64_t length = 0;

    PRT_TRY(read_number(tensor, "offset", &offset, files->error));
    PRT_TRY(read_number(tensor, "length", &length, files->error));
    if (length != 0 && length != size)
        return prt_fail(files->error, PRT_INVALID_MODEL, "the length is %" PRIu64 " bytes, but the shape needs %zu",
                        length, size);
    PRT_TRY(prt_map_external_file(files, location, &file));

    /* A small tensor fits inside a pointer file, and would take its text for weights. */
    if (prt_is_lfs_pointer(file->bytes, file->size))
        return prt_fail(files->error, PRT_INVALID_MODEL, "this is %s", prt_recognise_file(file->bytes, file->size));
    if (offset > file->size || size > file->size - offset) {
        const char *advice = file->size <= MAX_STAND_IN_BYTES ? prt_recognise_file(file->bytes, file->size) : NULL;

        return prt_fail(files->error, PRT_INVALID_MODEL,
                        "%zu bytes are needed from offset %" PRIu64 ", but the file has only %zu; this is %s", size,
                        offset, file->size, advice ? advice : "a truncated file, or that of another model");
    }
    *span = (prt_span){.bytes = size ? (const uint8_t *)file->bytes + offset : NULL, .size = size};
    return PRT_OK;
}

prt_status prt_external_span(prt_files *files, const PrtOnnx__Tensor *tensor, size_t size, prt_span *span)
{
    const char *location = find_entry(tensor, "location");

    if (!*location)
        return prt_fail(files->error, PRT_INVALID_MODEL, "its data is external, but it names no file");

    const prt_status status = find_span(files, tensor, location, size, span);
    if (status != PRT_OK)
        prt_error_prefix(files->error, "external data \"%s\"", location);
    return status;
}
