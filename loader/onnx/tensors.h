/* From tensor messages, in any of their encodings, to contiguous host tensors. */
#ifndef PRT_LOADER_ONNX_TENSORS_H
#define PRT_LOADER_ONNX_TENSORS_H

#include "loader/graph/files.h"
#include "loader/onnx/wire.h"

typedef struct prt_tensor_reader {
    const prt_options *options; /* for the limits; NULL means the defaults */
    prt_region *region;
    prt_files *files; /* for a model, whose large tensors stay in place; NULL to copy all and refuse external data */
    prt_error *error;
    bool leaves_packed; /* a large tensor of small integers may be lazy (see prt_tensor.lazy) */
} prt_tensor_reader;

/* An error's message lacks the tensor's name. A sparse tensor comes out dense. */
PRT_MUST_USE prt_status prt_read_tensor(const prt_tensor_reader *reader, const PrtOnnx__Tensor *message,
                                        prt_tensor *tensor);
PRT_MUST_USE prt_status prt_read_sparse_tensor(const prt_tensor_reader *reader, const PrtOnnx__SparseTensor *message,
                                               prt_tensor *tensor);

/* Copies the text of `count` strings into `region`. */
PRT_MUST_USE prt_status prt_read_strings(const ProtobufCBinaryData *source, size_t count, prt_region *region,
                                         prt_string *strings, prt_error *error);

/* external_data.c: the `size` bytes that a tensor with external data refers to. */
PRT_MUST_USE prt_status prt_external_span(prt_files *files, const PrtOnnx__Tensor *tensor, size_t size, prt_span *span);

#endif
