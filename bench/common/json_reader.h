/* Looking up a key in a flat JSON object, such as a case's data.json. */
#ifndef BENCH_COMMON_JSON_READER_H
#define BENCH_COMMON_JSON_READER_H

#include <stdbool.h>

/* Whether the text is one object, with its keys in double quotes. */
bool json_is_object(const char *text);

/* Where the value under `key` in an outermost object begins, or NULL. The text may be faulty after that place. */
const char *json_find_value(const char *text, const char *key);

/* Reads the number under `key` in an outermost object. Leaves `*value` alone if the key is absent, and returns false if
 * the text is no object or the key has no number. */
bool json_read_number(const char *text, const char *key, double *value);

#endif
