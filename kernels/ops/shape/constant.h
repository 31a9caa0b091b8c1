/* Constant never runs: its parameters are a prt_tensor, and the loader puts that in the node's place. */
#ifndef PRT_KERNELS_OPS_SHAPE_CONSTANT_H
#define PRT_KERNELS_OPS_SHAPE_CONSTANT_H

#include "runtime/interface/operator.h"

extern const prt_operator prt_operator_onnx_Constant;

#endif
