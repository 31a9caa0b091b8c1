/* The reader of ONNX files. It also says what a file is, if that is no model. */
#ifndef PRT_LOADER_ONNX_ONNX_H
#define PRT_LOADER_ONNX_ONNX_H

#include "loader/graph/builder.h"

prt_format_reader prt_read_onnx;

#endif
