/* Models that the text form cannot express: each starts as text, and is then edited as protobuf-c's structures. */
#ifndef TESTS_LOADER_ONNX_EDIT_H
#define TESTS_LOADER_ONNX_EDIT_H

#include "tests/fuzz/messages.h"
#include "tests/support/run.h"

/* The structures live in the model's region. After changing them, save them. */
PrtOnnx__Model *edit_model(test_model *model);
test_model *save_model(test_model *model, const PrtOnnx__Model *edited);

/* Defines a function in the domain "local", with the ports and nodes of a graph written as text. */
PrtOnnx__Function *add_function(test_model *model, PrtOnnx__Model *edited, const char *name, const char *text);

/* Loading the bytes fails with that status, and with `fragment` in the message. */
void expect_load_failure(const void *bytes, size_t size, const prt_options *options, prt_status status,
                         const char *fragment);

#endif
