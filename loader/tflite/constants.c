/* A constant's elements, from the buffer that its tensor names. */
#include <inttypes.h>
#include <string.h>

#include "loader/tflite/reader.h"
#include "runtime/base/bit_stream.h"

enum { TENSOR_BUFFER = 2, TENSOR_SPARSITY = 6, TENSOR_EXTERNAL_BUFFER = 10 };
enum { BUFFER_DATA, BUFFER_OFFSET };
enum { MIN_IN_PLACE_BYTES = 4096 }; /* smaller tensors are copied, and so aligned */

prt_fb_vector prt_tfl_bytes(prt_fb_table table, unsigned own_field, unsigned offset_field)
{
    enum { FIRST_VALID_OFFSET = 2 }; /* a writer reserves the field with 1 */
    const uint64_t offset = prt_fb_unsigned(table, offset_field, sizeof offset, 0);
    const uint64_t size = prt_fb_unsigned(table, offset_field + 1, sizeof size, 0);
    prt_fb_file *file = table.file;

    if (offset < FIRST_VALID_OFFSET)
        return prt_fb_list(table, own_field, 1);
    if (offset <= file->size && size <= file->size - offset && size <= UINT32_MAX)
        return (prt_fb_vector){file->bytes + offset, (uint32_t)size, 1};
    file->is_damaged = true;
    return (prt_fb_vector){0};
}

/* The buffer has the number of strings, the position of each and of the end, and then their text. */
static prt_status read_strings(const prt_builder *builder, prt_fb_vector bytes, prt_tensor *constant)
{
    prt_fb_file buffer = {bytes.items, bytes.count, false};
    const size_t count = prt_tensor_count(constant);
    prt_string *strings = constant->data;

    buffer.is_damaged = count > 0 && prt_fb_read(&buffer, 0, sizeof(int32_t)) != count;
    for (size_t i = 0; i < count && !buffer.is_damaged; i++) {
        const uint64_t start = prt_fb_read(&buffer, (i + 1) * sizeof(int32_t), sizeof(int32_t));
        const uint64_t end = prt_fb_read(&buffer, (i + 2) * sizeof(int32_t), sizeof(int32_t));

        buffer.is_damaged |= start > end || end > bytes.count;
        if (!buffer.is_damaged)
            strings[i] = (prt_string){(const char *)bytes.items + start, (size_t)(end - start)};
    }
    if (buffer.is_damaged)
        return prt_fail(builder->error, PRT_INVALID_MODEL, "its buffer does not hold %zu strings", count);
    return PRT_OK;
}

/* Elements of 2 or 4 bits get a byte each. (x ^ sign) - sign extends the sign bit. */
static void copy_elements(prt_fb_vector bytes, size_t bits, prt_tensor *constant)
{
    const bool is_signed = constant->type != PRT_UINT8 && constant->type != PRT_UINT4;
    const size_t count = prt_tensor_count(constant);
    uint8_t *target = constant->data;

    if (constant->type == PRT_BOOL) {
        for (size_t i = 0; i < count; i++)
            target[i] = bytes.items[i] != 0;
    } else if (bits < 8) {
        const unsigned sign = is_signed ? 1U << (bits - 1) : 0;

        for (size_t i = 0; i < count; i++)
            target[i] = (uint8_t)((prt_read_bit_field(bytes.items, i, bits) ^ sign) - sign);
    } else if (count > 0) {
        memcpy(target, bytes.items, prt_tensor_bytes(constant));
    }
}

static prt_status read_dense(const prt_builder *builder, prt_fb_vector bytes, size_t bits, prt_tensor *constant)
{
    const size_t size = bits < 8 ? prt_bit_stream_size(prt_tensor_count(constant), bits) : prt_tensor_bytes(constant);
    const bool is_text = constant->type == PRT_STRING;

    if (!is_text && bytes.count < size)
        return prt_fail(builder->error, PRT_INVALID_MODEL, "%s %s needs %zu bytes of data, but it has %" PRIu32,
                        prt_type_name(constant->type), prt_shape_text(&constant->shape).text, size, bytes.count);
    if (!is_text && size >= MIN_IN_PLACE_BYTES && bits >= 8 && constant->type != PRT_BOOL) {
        constant->data = (void *)bytes.items;
        constant->in_file = true;
        return PRT_OK;
    }
    constant->data = prt_region_buffer(builder->region, prt_tensor_bytes(constant));
    if (!constant->data)
        return prt_out_of_memory(builder->error);
    if (is_text)
        return read_strings(builder, bytes, constant);
    copy_elements(bytes, bits, constant);
    return PRT_OK;
}

/* A variable that has no data begins as the number 0. */
static prt_status fill_with_zeros(const prt_builder *builder, const prt_tfl_tensor *tensor, prt_tensor *constant)
{
    if (!prt_type_in(constant->type, PRT_NUMERIC_TYPES))
        return prt_fail(builder->error, PRT_UNSUPPORTED, "a variable cannot hold %s", prt_type_name(constant->type));
    constant->data = prt_region_buffer(builder->region, prt_tensor_bytes(constant));
    if (!constant->data)
        return prt_out_of_memory(builder->error);
    for (size_t i = 0, count = prt_tensor_count(constant); i < count; i++)
        prt_set_double(constant, i, tensor->is_quantized ? (double)tensor->quantization.zero_point : 0);
    return PRT_OK;
}

prt_status prt_tfl_read_constant(prt_tfl_reader *reader, prt_fb_table message, const prt_shape *shape, size_t bits,
                                 prt_tfl_tensor *tensor)
{
    prt_builder *builder = reader->builder;
    const uint32_t index = (uint32_t)prt_fb_int(message, TENSOR_BUFFER);
    const prt_fb_table sparsity = prt_fb_child(message, TENSOR_SPARSITY);
    prt_fb_vector bytes = {0};
    size_t size;

    if (prt_fb_int(message, TENSOR_EXTERNAL_BUFFER) != 0)
        return prt_fail(builder->error, PRT_UNSUPPORTED,
                        "its data is in another file; convert the model with its weights inside");
    if (index > 0 && index >= reader->buffers.count)
        return prt_fail(builder->error, PRT_INVALID_MODEL, "there is no buffer %" PRIu32 " among the file's %" PRIu32,
                        index, reader->buffers.count);
    if (index < reader->buffers.count)
        bytes = prt_tfl_bytes(prt_fb_table_at(&reader->file, reader->buffers, index), BUFFER_DATA, BUFFER_OFFSET);
    if (bytes.count == 0 && sparsity.position == 0 && !tensor->is_variable)
        return PRT_OK;
    PRT_TRY(prt_shape_bytes(shape, tensor->type, &size, builder->error));

    prt_tensor *constant = prt_region_allocate(builder->region, 1, sizeof *constant);
    if (!constant)
        return prt_out_of_memory(builder->error);
    *constant = prt_tensor_wrap(tensor->type, shape, NULL);
    constant->constness = PRT_CONSTANT;
    tensor->constant = constant;
    if (sparsity.position == 0)
        return bytes.count > 0 ? read_dense(builder, bytes, bits, constant)
                               : fill_with_zeros(builder, tensor, constant);
    if (bits < 8 || tensor->is_variable || !prt_type_in(tensor->type, PRT_NUMERIC_TYPES))
        return prt_fail(builder->error, PRT_UNSUPPORTED, "only constant numbers of 8 bits or more can be sparse");
    return prt_tfl_read_sparse(builder, sparsity, bytes, constant);
}
