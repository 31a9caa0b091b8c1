/* A table on standard output, with each column as wide as its cells. */
#ifndef BENCH_COMMON_TABLE_H
#define BENCH_COMMON_TABLE_H

#include "bench/common/heap.h"

/* Set `region` and `alignment` and zero the rest to begin. */
typedef struct table {
    prt_region *region;
    const char *alignment; /* 'l' or 'r' for each column */
    text_list rows;
} table;

/* TAB separates the cells of a row. It is not the tab character, because a name from a model may hold that. */
#define TAB "\x1f"
#define add_row(rows_, ...) \
    (*APPEND((rows_)->region, (rows_)->rows.items, (rows_)->rows.count) = format_text((rows_)->region, __VA_ARGS__))

void print_table(const table *rows);

#endif
