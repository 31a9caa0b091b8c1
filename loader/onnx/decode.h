/* Decoding the serialised values that ONNX test data and tools exchange. */
#ifndef PRT_LOADER_ONNX_DECODE_H
#define PRT_LOADER_ONNX_DECODE_H

#include "runtime/graph/tensor.h"

/* The bytes do not say which message they are; the model's port does. */
typedef enum prt_value_message { PRT_TENSOR_PROTO, PRT_SEQUENCE_PROTO, PRT_OPTIONAL_PROTO } prt_value_message;

/* Makes a contiguous host value in `region` that keeps nothing of `bytes`. An empty optional has the kind PRT_NONE, and
 * it and an empty sequence have no type. `name` may be NULL; it receives the value's name, perhaps "". */
PRT_MUST_USE prt_status prt_decode_value(const void *bytes, size_t size, prt_value_message message, prt_region *region,
                                         prt_tensor *value, const char **name, prt_error *error);

#endif
