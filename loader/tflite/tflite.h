/* The reader of TensorFlow Lite's files, which `make WITHOUT=tflite` leaves out. */
#ifndef PRT_LOADER_TFLITE_TFLITE_H
#define PRT_LOADER_TFLITE_TFLITE_H

#include <string.h>

#include "loader/graph/builder.h"

static inline bool prt_is_tflite(const void *bytes, size_t size)
{
    return size >= 8 && memcmp((const char *)bytes + 4, "TFL3", 4) == 0;
}

prt_format_reader prt_read_tflite;

#endif
