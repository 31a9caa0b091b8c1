/* Copying rows of heads, perhaps with a bias, a rotation, and a past in front of them. That is all of a rotary
 * embedding, and it is how attention fills its cache.
 *
 * PRT_FAMILY_ROTARY: the geometry is a prt_head_copy, from input 0 to output 0. */
#ifndef PRT_KERNELS_OPS_ATTENTION_HEAD_COPY_H
#define PRT_KERNELS_OPS_ATTENTION_HEAD_COPY_H

#include "kernels/ops/attention/head_operand.h"

/* Where an item's new tokens are among all of its tokens. */
typedef struct prt_token_range {
    size_t new_count;
    size_t limit; /* of all tokens */
    size_t first; /* the position of the first new one, unless that follows from the count */

    prt_head_operand counts; /* optional: for each item, its tokens less `count_offset`. The others are padding */
    int64_t count_offset;
    bool ends_at_count; /* the new tokens are the last before the padding */
    bool is_checked;    /* a count that leaves no room for those, or exceeds the limit, is an error */
} prt_token_range;

typedef struct prt_item_tokens {
    int64_t first;
    size_t count;
} prt_item_tokens;

/* With the count clamped to [0, limit]. */
prt_item_tokens prt_find_tokens(const prt_call *call, const prt_token_range *range, size_t item);

/* Pair i is the columns (2 i, 2 i + 1) if interleaved, and else (i, pairs + i). It becomes (x cos - y sin, y cos + x
 * sin). The tables have a column for each pair, and for y that is `second_column` further on. */
typedef struct prt_rotation {
    size_t pairs, second_column; /* with no pairs, nothing is rotated */
    bool is_interleaved;
    prt_head_operand cosines, sines;

    /* Indexed tables have a row for each position, and others for each of the copy's rows. */
    bool is_indexed;
    size_t table_rows;
    prt_head_operand positions; /* if absent, the first new token's */
    bool adds_row;              /* to that position */
    bool wraps;                 /* a negative position counts from the end */
} prt_rotation;

/* Each head of the target gets the past's rows, then rotate(source + bias), and then zeros. Without `appends`, there
 * are only the source's rows. */
typedef struct prt_head_copy {
    size_t items, heads, size;
    prt_head_operand source, bias, past, target;
    prt_token_range tokens;
    bool appends; /* the target has `tokens.limit` rows */
    size_t past_rows;
    prt_rotation rotation;
} prt_head_copy;

static inline size_t prt_copied_rows(const prt_head_copy *copy)
{
    return copy->appends ? copy->tokens.limit : copy->tokens.new_count;
}

/* Whether the past's rows lie in the target already. Only the new rows are then written, and zeros in any others that
 * the past did not have. */
static inline bool prt_appends_in_place(const prt_call *call, const prt_head_copy *copy)
{
    return call->is_in_place && copy->past.place == PRT_IN_INPUT && call->is_in_place[copy->past.index];
}

/* Where a copy's operands are in this run. */
typedef struct prt_head_copy_data {
    prt_head_data source, bias, past, target, cosines, sines, positions;
} prt_head_copy_data;

prt_head_copy_data prt_locate_head_copy(const prt_call *call, const prt_head_copy *copy,
                                        const prt_head_data *workspace);

/* Refuses counts and positions that are out of range. The functions below, and the kernels, may then rely on them. */
PRT_MUST_USE prt_status prt_check_head_copy(const prt_call *call, const prt_head_copy *copy);

/* The row of the tables for one of the source's rows, in an item whose first new token is at `first`. */
int64_t prt_table_row(const prt_rotation *rotation, const prt_head_data *positions, size_t item, size_t row,
                      int64_t first);

/* The reference kernel. */
PRT_MUST_USE prt_status prt_run_head_copy(const prt_call *call, const prt_head_copy *copy,
                                          const prt_head_data *workspace);

/* For shape rules: makes inputs of [positions, pairs] the rotation's indexed tables. */
PRT_MUST_USE prt_status prt_read_indexed_tables(prt_call *call, size_t cosines, size_t sines, prt_rotation *rotation);

#endif
