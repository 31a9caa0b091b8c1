/* A command line described by a table, which also gives --help and the manual page. */
#ifndef BENCH_COMMON_FLAGS_H
#define BENCH_COMMON_FLAGS_H

#include "bench/common/heap.h"

/* Exactly one target is set, and keeps its value when the flag is absent. A table ends with a zeroed flag. */
typedef struct flag {
    const char *name;       /* without the dashes */
    const char *value_name; /* NULL for a switch */
    const char *help;
    bool *is_given;
    const char **text;
    text_list *texts; /* may be given several times */
    int64_t *integer; /* from `min` to INT32_MAX */
    int64_t min;
    uint64_t *seed;
    double *number; /* finite, and not negative */
} flag;

typedef struct command {
    const char *program;
    const char *title; /* a few words, for the manual page */
    const char *operands;
    const char *summary;
    const char *examples;
    const flag *tables[5]; /* ends with NULL */
} command;

/* Sets the targets and returns the operands. Exits on --help, --version or misuse. */
text_list parse_command_line(const command *description, int argc, char **argv, prt_region *region);

/* Stops unless there are from one to `max` operands. */
void expect_operands(const command *description, text_list operands, size_t max);

/* Digits alone, and no overflow. Returns where they end, or NULL. */
const char *parse_digits(const char *text, uint64_t *value);

#endif
