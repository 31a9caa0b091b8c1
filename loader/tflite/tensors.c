/* A tensor's name, type, shape and quantization. Each is read when an operator first refers to it. */
#include <inttypes.h>
#include <stdio.h>

#include "loader/tflite/reader.h"

enum { SHAPE, TYPE, NAME = 3, QUANTIZATION, IS_VARIABLE, SHAPE_SIGNATURE = 7, HAS_RANK };
enum { SCALES = 2, ZERO_POINTS, DETAILS_TYPE, DETAILS, AXIS };
enum { BLOCK_SCALES, BLOCK_ZERO_POINTS, BLOCK_SIZE };
enum { BLOCKWISE_DETAILS = 2, RESOURCE_TYPE = 13, VARIANT_TYPE };

prt_type prt_tfl_type(unsigned number)
{
    static const uint8_t types[] = {PRT_FLOAT32, PRT_FLOAT16,       PRT_INT32,      PRT_UINT8,     PRT_INT64,
                                    PRT_STRING,  PRT_BOOL,          PRT_INT16,      PRT_COMPLEX64, PRT_INT8,
                                    PRT_FLOAT64, PRT_UNDEFINED,     PRT_UINT64,     PRT_UNDEFINED, PRT_UNDEFINED,
                                    PRT_UINT32,  PRT_UINT16,        PRT_INT4,       PRT_BFLOAT16,  PRT_INT2,
                                    PRT_UINT4,   PRT_FLOAT8_E4M3FN, PRT_FLOAT8_E5M2};

    return number < PRT_COUNT(types) ? (prt_type)types[number] : PRT_UNDEFINED;
}

const char *prt_tfl_unique_name(prt_tfl_reader *reader, prt_string text)
{
    prt_builder *builder = reader->builder;
    char *name = prt_region_text(builder->region, text.text, text.length);

    while (name && (!*name || prt_hash_table_find(&reader->value_names, name))) {
        char suffix[24];

        snprintf(suffix, sizeof suffix, "#%zu", reader->value_names.count);
        name = prt_region_join(builder->region, name, suffix, "");
    }
    return name && prt_hash_table_add(&reader->value_names, &builder->scratch, name, name) ? name : NULL;
}

static prt_status read_shape(const prt_builder *builder, prt_fb_vector lengths, prt_shape *shape)
{
    PRT_TRY(prt_check_limit(builder->options, PRT_LIMIT_RANK, "it has", lengths.count, builder->error));
    shape->rank = lengths.count;
    for (size_t axis = 0; axis < shape->rank; axis++)
        shape->dims[axis] = PRT_MAX(prt_fb_int_at(lengths, axis), -1);
    return PRT_OK;
}

static prt_status read_quantization(prt_fb_table message, prt_tfl_tensor *tensor, prt_error *error)
{
    const prt_type_set integers =
        PRT_TYPE(PRT_INT8) | PRT_TYPE(PRT_UINT8) | PRT_TYPE(PRT_INT16) | PRT_TYPE(PRT_UINT16) | PRT_SMALL_INTEGER_TYPES;
    const unsigned details_type = prt_fb_byte(message, DETAILS_TYPE);
    const prt_fb_table blocks = prt_fb_child(message, DETAILS);
    prt_tfl_quantization *own = &tensor->quantization;

    if (details_type == BLOCKWISE_DETAILS) {
        own->block_size = prt_fb_int(blocks, BLOCK_SIZE);
        own->block_scales = prt_fb_int(blocks, BLOCK_SCALES);
        tensor->is_quantized = true;
        if (own->block_size > 0 && tensor->shape.rank == 2 && prt_fb_int(blocks, BLOCK_ZERO_POINTS) <= 0)
            return PRT_OK;
    }
    if (details_type != 0)
        return prt_fail(
            error, PRT_UNSUPPORTED,
            "its quantization is not for each tensor, each channel, or symmetric blocks of a matrix's rows");

    own->scales = prt_fb_list(message, SCALES, sizeof(float));
    own->zero_points = prt_fb_list(message, ZERO_POINTS, sizeof(int64_t));
    own->axis = prt_fb_int(message, AXIS);
    own->scale = own->scales.count > 0 ? prt_fb_float_at(own->scales, 0) : 0;
    own->zero_point = own->zero_points.count > 0 ? prt_fb_int_at(own->zero_points, 0) : 0;
    tensor->is_quantized = prt_type_in(tensor->type, integers) && (own->scale != 0 || own->scales.count > 1);
    if (tensor->is_quantized && own->zero_points.count > 1 && own->zero_points.count != own->scales.count)
        return prt_fail(error, PRT_INVALID_MODEL, "it has %" PRIu32 " scales, but %" PRIu32 " zero points",
                        own->scales.count, own->zero_points.count);
    if (tensor->is_quantized && own->scales.count > 1 && (own->axis < 0 || own->axis >= (int64_t)tensor->shape.rank))
        return prt_fail(error, PRT_INVALID_MODEL, "it is quantized along axis %" PRId64 ", which it lacks", own->axis);
    return PRT_OK;
}

/* The integer kernels take bytes. Only weights in blocks have kernels that keep them smaller. */
static prt_type type_in_memory(const prt_tfl_tensor *tensor)
{
    if (!prt_type_in(tensor->type, PRT_SMALL_INTEGER_TYPES) || tensor->quantization.block_size > 0)
        return tensor->type;
    return tensor->type == PRT_UINT4 ? PRT_UINT8 : PRT_INT8;
}

static prt_status read_tensor(prt_tfl_reader *reader, prt_fb_table message, prt_tfl_tensor *tensor)
{
    const prt_builder *builder = reader->builder;
    const prt_fb_vector signature = prt_fb_list(message, SHAPE_SIGNATURE, sizeof(int32_t));
    const unsigned type_number = prt_fb_byte(message, TYPE);

    tensor->type = prt_tfl_type(type_number);
    if (type_number == RESOURCE_TYPE)
        return PRT_OK;
    if (type_number == VARIANT_TYPE)
        return prt_fail(builder->error, PRT_UNSUPPORTED,
                        "it is a list of tensors; convert the model with fixed shapes");
    if (tensor->type == PRT_UNDEFINED)
        return prt_fail(builder->error, PRT_UNSUPPORTED, "element type %u is not supported", type_number);
    PRT_TRY(read_shape(builder, prt_fb_list(message, SHAPE, sizeof(int32_t)), &tensor->shape));
    PRT_TRY(read_quantization(prt_fb_child(message, QUANTIZATION), tensor, builder->error));
    tensor->has_rank = tensor->shape.rank > 0 || prt_fb_byte(message, HAS_RANK);
    tensor->is_variable = prt_fb_byte(message, IS_VARIABLE);

    const size_t bits = prt_type_bits(tensor->type);
    tensor->type = type_in_memory(tensor);
    PRT_TRY(prt_tfl_read_constant(reader, message, &tensor->shape, bits, tensor));
    if (tensor->constant || signature.count != tensor->shape.rank)
        return PRT_OK;
    return read_shape(builder, signature, &tensor->shape);
}

prt_status prt_tfl_find_tensor(prt_tfl_subgraph *subgraph, int64_t index, prt_tfl_tensor **tensor)
{
    prt_tfl_reader *reader = subgraph->reader;
    prt_error *error = reader->builder->error;

    if (index < 0 || index >= subgraph->tensors.count)
        return prt_fail(error, PRT_INVALID_MODEL, "there is no tensor %" PRId64 " among the subgraph's %" PRIu32, index,
                        subgraph->tensors.count);
    *tensor = subgraph->known[index];
    if (*tensor)
        return PRT_OK;

    const prt_fb_table message = prt_fb_table_at(&reader->file, subgraph->tensors, (size_t)index);
    const char *name = prt_tfl_unique_name(reader, prt_fb_string(message, NAME));
    prt_tfl_tensor *made = prt_region_allocate(&reader->builder->scratch, 1, sizeof *made);
    if (!name || !made)
        return prt_out_of_memory(error);
    made->name = name;
    made->value = made->imaginary = made->channels_first = made->rounded_rows = PRT_NO_VALUE;

    const prt_status status = read_tensor(reader, message, made);
    if (status != PRT_OK) {
        prt_error_prefix(error, "tensor \"%.200s\"", name);
        return status;
    }
    *tensor = subgraph->known[index] = made;
    return PRT_OK;
}
