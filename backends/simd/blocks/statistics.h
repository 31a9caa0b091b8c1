/* What the block kernels of softmax and the normalizations share: an input and an output of float32 or float64 in the
 * same dense layout, and room for three statistics of each group of elements that differ only along some axes. */
#ifndef PRT_BACKENDS_SIMD_BLOCKS_STATISTICS_H
#define PRT_BACKENDS_SIMD_BLOCKS_STATISTICS_H

#include "backends/simd/blocks/fold.h"
#include "backends/simd/blocks/program.h"

typedef struct prt_statistics {
    prt_tensor x, y;
    uint32_t axes;
    size_t count, length; /* the groups, and the elements in each */
    double *arrays[3];
    void *spare; /* for folds */
} prt_statistics;

/* `x` is input 0, perhaps with another shape. Output 0 is given the same. */
PRT_MUST_USE prt_status prt_reserve_statistics(prt_step *step, const prt_tensor *x, uint32_t axes);
prt_statistics prt_statistics_of(const prt_step *step, const prt_tensor *x, uint32_t axes);

/* One of the arrays, as a tensor that broadcasts to x. */
static inline prt_tensor prt_statistic(const prt_statistics *parts, size_t which, prt_type type)
{
    return prt_folded_tensor(&parts->x, parts->axes, type, parts->arrays[which]);
}

#endif
