/* Writing protobuf messages, field by field. */
#ifndef BENCH_COMMON_PROTOBUF_H
#define BENCH_COMMON_PROTOBUF_H

#include "bench/common/heap.h"

/* Set `region` and zero the rest to begin. */
typedef struct proto {
    prt_region *region;
    uint8_t *bytes;
    size_t size, capacity;
} proto;

static inline proto inner_proto(const proto *outer)
{
    return (proto){.region = outer->region};
}

void proto_integer(proto *message, unsigned field, int64_t value);
void proto_float(proto *message, unsigned field, float value);
void proto_bytes(proto *message, unsigned field, const void *bytes, size_t size);
void proto_text(proto *message, unsigned field, const char *text);
void proto_message(proto *message, unsigned field, const proto *inner);

#endif
