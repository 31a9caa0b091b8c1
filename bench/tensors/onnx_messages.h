/* Building ONNX's protobuf messages as the structures that protobuf-c generates from our schema.
 *
 * A message lives in the region, and borrows the names and elements that it is given. APPEND adds to a repeated field
 * of a new message. */
#ifndef BENCH_TENSORS_ONNX_MESSAGES_H
#define BENCH_TENSORS_ONNX_MESSAGES_H

#include "bench/common/files.h"
#include "loader/onnx/schema.pb-c.h"

/* A message with no field set. */
void *new_message(const ProtobufCMessageDescriptor *descriptor, prt_region *region);

/* Returns NULL if the bytes are no such message. They must be trusted, since protobuf-c recurses without limit. */
void *unpack_trusted_message(const ProtobufCMessageDescriptor *descriptor, file_contents file, prt_region *region);
file_contents pack_message(const void *message, prt_region *region);

static inline ProtobufCBinaryData bytes_field(const void *bytes, size_t size)
{
    return (ProtobufCBinaryData){.len = size, .data = (uint8_t *)bytes};
}

/* A model that imports no opset yet. `producer` may be NULL. */
PrtOnnx__Model *model_message(PrtOnnx__Graph *graph, int64_t ir_version, const char *producer, prt_region *region);
PrtOnnx__Import *import_message(const char *domain, int64_t version, prt_region *region);

/* An empty graph. */
PrtOnnx__Graph *graph_message(const char *name, prt_region *region);

/* An open dimension is written without a length or a name. */
PrtOnnx__Type *type_message(const prt_port *port, prt_region *region);

/* The type that declares exactly this value's kind, element type and shape. */
PrtOnnx__Type *type_message_for_value(const prt_tensor *value, prt_region *region);

/* `type` may be NULL. */
PrtOnnx__Port *port_message(const char *name, PrtOnnx__Type *type, prt_region *region);

/* The values are on the host and contiguous. An optional may be empty, so its port tells what it would hold. */
PrtOnnx__Tensor *tensor_message(const char *name, const prt_tensor *tensor, prt_region *region);
PrtOnnx__Sequence *sequence_message(const char *name, const prt_tensor *sequence, prt_region *region);
PrtOnnx__Optional *optional_message(const prt_port *port, const prt_tensor *value, prt_region *region);

#endif
