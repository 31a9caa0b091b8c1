/* Reads a custom operator's options, where they are a FlexBuffer: a map from names to numbers, strings and lists. */
#ifndef PRT_LOADER_TFLITE_FLEXBUFFER_H
#define PRT_LOADER_TFLITE_FLEXBUFFER_H

#include "loader/tflite/flatbuffer.h"
#include "runtime/graph/graph.h"

/* Makes an attribute of the entry with that name, in `region`. A bool is an integer. The attribute's type stays 0 if
 * the bytes are no intact map, or if it has no such entry that is a number, a string or a list of numbers. False when
 * memory is exhausted. */
PRT_MUST_USE bool prt_flex_find(prt_fb_vector bytes, const char *name, prt_region *region, prt_attribute *attribute);

#endif
