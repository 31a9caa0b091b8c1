/* A subgraph as an ONNX file of its own. */
#ifndef BENCH_CHECKER_REMEDIES_MODEL_WRITER_H
#define BENCH_CHECKER_REMEDIES_MODEL_WRITER_H

#include "bench/checker/subgraph.h"
#include "bench/common/files.h"

/* Known inputs become initializers, so that the same rewrites and kernels apply. */
bool is_initializer(const subgraph *part, const graph_value *input);

/* The tensors of the inputs and of `outputs` give the declared types and shapes. */
file_contents encode_model(const subgraph *part, value_list outputs, prt_region *region);

#endif
