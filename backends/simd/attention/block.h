/* A block of attention's queries, and what the kernels for many queries and for one share. */
#ifndef PRT_BACKENDS_SIMD_ATTENTION_BLOCK_H
#define PRT_BACKENDS_SIMD_ATTENTION_BLOCK_H

#include "backends/simd/attention/head_copy.h"
#include "backends/simd/gemm/gemm.h"
#include "kernels/simd/attention/attention.h"

typedef struct prt_attention_args {
    const prt_step *step;
    const prt_attention_geometry *geometry;
    prt_head_data query, key, value, output, mask, keep, sinks;
    prt_panels keys, values;
    size_t score_stride;
    float scale;

    /* With one query, the heads of a group are the rows of one matrix, so that their K and V are read once. */
    bool has_group_rows;
    size_t rows; /* of a matrix */
    bool packs;
    bool streams; /* one query, whose keys and values are rows of whole vectors: see one_query.c */
} prt_attention_args;

/* One matrix of queries, and a worker's memory for it. */
typedef struct prt_attended_head {
    prt_head_index index;
    prt_item_tokens tokens;
    prt_matrix key, value;
    prt_panels keys, values;
    float *packed_keys, *packed_values, *scores, *masks;
    const void *key_source, *value_source; /* where those lie in the tensors, */
    float *widened_keys, *widened_values;  /* and memory for them if that is as halves */
} prt_attended_head;

typedef struct prt_query_block {
    size_t first, rows;
    prt_key_range keys; /* that any of its rows sees */
    prt_key_range visible[PRT_ATTENTION_MC];
    prt_matrix mask;
    float factors[PRT_ATTENTION_MC], maxima[PRT_ATTENTION_MC]; /* as prt_scores_args has them */
} prt_query_block;

/* ---- block.c ---- */

/* Finds which of the keys in `range` the block's queries see, and their mask. */
void prt_find_block_keys(const prt_attention_args *args, const prt_attended_head *head, prt_key_range range,
                         prt_query_block *part);

/* Turns the head's scores, from column `first` on, into weights that are yet to be multiplied by the block's factors.
 * Returns those of the keys that it sees. */
prt_out_matrix prt_weigh_block(const prt_attention_args *args, const prt_attended_head *head, size_t first,
                               prt_query_block *part);

/* The rows of the output that are the block's. */
prt_out_matrix prt_block_results(const prt_attention_args *args, const prt_head_index *head, size_t first, size_t rows);

void prt_zero_results(prt_out_matrix results);
void prt_normalize_results(const prt_attention_args *args, prt_out_matrix results, const float *factors);

/* The workspace holds what the copies put there, then what `shared_floats` asks for, and then each worker's own. */
float *prt_attention_scratch(const prt_attention_args *args, size_t shared_floats, size_t worker);
PRT_MUST_USE prt_status prt_reserve_attention(prt_step *step, size_t shared_floats, size_t own_floats);

/* The floats of a block's scores, and as many again for its masks. */
static inline size_t prt_block_size(const prt_attention_args *args)
{
    return prt_saturating_multiply(PRT_MIN(args->rows, PRT_ATTENTION_MC), args->score_stride);
}

/* ---- one_query.c ---- */

PRT_MUST_USE prt_status prt_bind_one_query(prt_step *step, const prt_attention_args *args);
void prt_run_one_query(const prt_attention_args *args);

#endif
