/* Writing JSON. `key` is NULL for an item of an array, and for the outermost value. */
#ifndef BENCH_COMMON_JSON_H
#define BENCH_COMMON_JSON_H

#include "bench/common/heap.h"

#include <stdio.h>

/* Set `stream` and zero the rest to begin. */
typedef struct json_writer {
    FILE *stream;
    int depth;
    bool follows_item;
} json_writer;

void json_begin_object(json_writer *json, const char *key);
void json_end_object(json_writer *json);
void json_begin_array(json_writer *json, const char *key);
void json_end_array(json_writer *json);

/* NULL is written as null. */
void json_text(json_writer *json, const char *key, const char *text);
void json_texts(json_writer *json, const char *key, text_list texts);
void json_flag(json_writer *json, const char *key, bool value);
void json_count(json_writer *json, const char *key, uint64_t value);

/* JSON has neither infinity nor NaN, so they are written as 1e308, which still fails every threshold. */
void json_number(json_writer *json, const char *key, double value);
void json_shape(json_writer *json, const char *key, const prt_shape *shape);

#endif
