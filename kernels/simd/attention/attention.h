/* The float32 micro-kernels of attention, other than its GEMMs, and of the rotary embedding. */
#ifndef PRT_KERNELS_SIMD_ATTENTION_ATTENTION_H
#define PRT_KERNELS_SIMD_ATTENTION_ATTENTION_H

#include "kernels/ops/attention/attention.h"
#include "kernels/simd/matrix.h"

/* The softmax of each row of score * scale + mask, in place. It leaves out the division, which the caller does on the
 * smaller result of the next GEMM. Rows have room for whole vectors. */
typedef struct prt_scores_args {
    prt_out_matrix scores;
    prt_matrix mask;              /* `data` may be NULL; the column stride is 0 or 1 */
    const prt_key_range *visible; /* for each row: its columns. The others get the weight 0 */
    float scale, sink;            /* without a sink, that is -infinity */
    bool replaces;                /* a mask of at most PRT_ABSORBING_SCORE takes the score's place */
    float *factors; /* receives what each row is still to be multiplied by: infinity if it has no weight */
    float *maxima;  /* receives the score that has the weight 1 in each row */
} prt_scores_args;

/* Rotates one row, whose pairs are in two halves. The target is not the source. */
typedef struct prt_rotate_args {
    size_t pairs, second_column;
    const float *source, *cosines, *sines;
    float *target;
} prt_rotate_args;

typedef struct prt_attention_kernels {
    void (*softmax)(const prt_scores_args *args);

    /* Replaces each score by tanh(score * factor). */
    void (*squash)(prt_out_matrix scores, float factor);

    /* Adds `amount` to each of `count` floats whose flag is 0; or with `to_set`, whose flag is not. Both rows have room
     * for whole vectors. */
    void (*add_where)(float *row, const uint8_t *flags, size_t count, bool to_set, float amount);

    void (*rotate)(const prt_rotate_args *args);
} prt_attention_kernels;

PRT_SIMD_DECLARE(prt_attention_kernels, prt_attention_kernels_for)

#endif
