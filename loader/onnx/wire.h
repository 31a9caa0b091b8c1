/* From bytes to protobuf-c messages, without copying weights and without trusting the bytes. */
#ifndef PRT_LOADER_ONNX_WIRE_H
#define PRT_LOADER_ONNX_WIRE_H

#include "loader/onnx/schema.pb-c.h"
#include "runtime/base/error.h"
#include "runtime/base/memory.h"

/* A tensor's elements where they lie in the caller's bytes: little-endian, and perhaps unaligned. */
typedef struct prt_span {
    const uint8_t *bytes;
    size_t size;
    size_t float_size; /* 4 or 8 if they come from the list of floats or of doubles; 0 for raw data */
} prt_span;

/* `*message` lives in `scratch`, and its tensors point into `bytes`. */
PRT_MUST_USE prt_status prt_unpack(const ProtobufCMessageDescriptor *descriptor, const void *bytes, size_t size,
                                   prt_region *scratch, void **message, prt_error *error);

/* Of a tensor that prt_unpack made. Empty if its elements are in a list or in another file. */
prt_span prt_tensor_span(const PrtOnnx__Tensor *tensor);

#endif
