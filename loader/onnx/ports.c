/* The types and shapes that a file declares for inputs and outputs. */
#include <inttypes.h>
#include <string.h>

#include "loader/onnx/reader.h"

static prt_status read_shape(const prt_builder *builder, const PrtOnnx__Shape *message, prt_port *port)
{
    PRT_TRY(prt_check_limit(builder->options, PRT_LIMIT_RANK, "it has", message->n_dims, builder->error));

    prt_dimension *dims = prt_region_allocate(builder->region, message->n_dims, sizeof *dims);
    if (!dims)
        return prt_out_of_memory(builder->error);
    port->has_shape = true;
    port->rank = message->n_dims;
    port->dims = dims;
    for (size_t axis = 0; axis < message->n_dims; axis++) {
        const PrtOnnx__Dimension *dim = message->dims[axis];

        dims[axis].length = dim->has_length && dim->length >= 0 ? dim->length : -1;
        if (dims[axis].length >= 0 || !*dim->name)
            continue;
        dims[axis].name = prt_region_text(builder->region, dim->name, strlen(dim->name));
        if (!dims[axis].name)
            return prt_out_of_memory(builder->error);
    }
    return PRT_OK;
}

static const char *unsupported_form(const PrtOnnx__Type *message)
{
    if (message->map)
        return "maps";
    if (message->opaque)
        return "opaque types";
    if (message->sparse_tensor)
        return "sparse inputs and outputs";
    return message->sequence || message->maybe ? "sequences of sequences and nested optionals" : NULL;
}

prt_status prt_read_type(const prt_builder *builder, const PrtOnnx__Type *message, prt_port *port)
{
    if (message && message->maybe) {
        port->is_optional = true;
        message = message->maybe->item;
    }
    if (message && message->sequence) {
        port->kind = PRT_SEQUENCE;
        message = message->sequence->item;
    }
    if (message && unsupported_form(message))
        return prt_fail(builder->error, PRT_UNSUPPORTED, "%s are not supported", unsupported_form(message));
    if (!message || !message->tensor)
        return PRT_OK;

    const int32_t element = message->tensor->element;
    if (element < 0 || element >= PRT_TYPE_COUNT)
        return prt_fail(builder->error, PRT_UNSUPPORTED, "element type %" PRId32 " is unknown", element);
    port->type = (prt_type)element;
    return message->tensor->shape ? read_shape(builder, message->tensor->shape, port) : PRT_OK;
}

prt_status prt_read_output_type(const prt_builder *builder, const PrtOnnx__Type *message, prt_port *port)
{
    static const prt_dimension samples_by_classes[] = {{.length = -1}, {.length = -1}};

    if (!message || !message->sequence || !message->sequence->item || !message->sequence->item->map)
        return prt_read_type(builder, message, port);
    port->type = PRT_FLOAT32;
    port->has_shape = true;
    port->rank = PRT_COUNT(samples_by_classes);
    port->dims = samples_by_classes;
    return PRT_OK;
}
