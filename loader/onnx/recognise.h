/* Telling people what they have in place of an ONNX file. */
#ifndef PRT_LOADER_ONNX_RECOGNISE_H
#define PRT_LOADER_ONNX_RECOGNISE_H

#include <stdbool.h>
#include <stddef.h>

/* What the bytes are and what to do, as static text that follows "this is"; NULL if they look like nothing known.
 * Signatures are short, so ask only about bytes that have failed to load. */
const char *prt_recognise_file(const void *bytes, size_t size);

bool prt_is_lfs_pointer(const void *bytes, size_t size);

#endif
