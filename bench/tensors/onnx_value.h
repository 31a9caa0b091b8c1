/* The .pb files of ONNX test data: a tensor, a sequence or an optional. */
#ifndef BENCH_TENSORS_ONNX_VALUE_H
#define BENCH_TENSORS_ONNX_VALUE_H

#include "bench/common/files.h"

/* Such as "FOLDER/input_0.pb". */
const char *numbered_file(prt_region *region, const char *folder, const char *role, size_t index);

/* `port` says which message the bytes are; NULL means a tensor. `name` may be NULL. The message lacks the path. */
PRT_MUST_USE prt_status decode_onnx_value(file_contents file, const prt_port *port, prt_region *region,
                                          prt_tensor *value, const char **name, prt_error *error);
PRT_MUST_USE prt_status read_onnx_value(const char *path, const prt_port *port, prt_region *region, prt_tensor *value,
                                        prt_error *error);

/* Writes the value under the port's name, as the message that the port calls for, or stops. */
void write_onnx_value(const char *path, const prt_port *port, const prt_tensor *value);

#endif
