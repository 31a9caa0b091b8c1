/* With PRT_PRECISION_FP16, the layers of a network give float32 tensors that are stored as halves. The steps between
 * the layers read and write those where they lie, and compute in float32. */
#ifndef PRT_BACKENDS_SIMD_HALVES_HALVES_H
#define PRT_BACKENDS_SIMD_HALVES_HALVES_H

#include "backends/simd/layouts.h"
#include "kernels/simd/matrix.h"
#include "runtime/interface/cpu_halves.h"

static inline bool prt_simd_may_use_halves(const prt_step *step)
{
    return PRT_BUILDS_CPU_HALVES && step->precision == PRT_PRECISION_FP16;
}

/* For a step that computes: halves only if a later layer would narrow its result anyway. */
static inline prt_type prt_simd_stored_result(const prt_step *step)
{
    return step->prefers_half ? PRT_FLOAT16 : PRT_FLOAT32;
}

/* ---- tiles.c: matrices of at most PRT_STAGE_FLOATS elements ---- */

typedef struct prt_float_tile {
    _Alignas(PRT_ALIGNMENT) float elements[PRT_STAGE_FLOATS + PRT_SLACK / sizeof(float)];
} prt_float_tile;

/* Strides are in elements, and may be zero or negative. */
typedef struct prt_half_matrix {
    uint16_t *data;
    ptrdiff_t row_stride, column_stride;
    size_t rows, columns;
} prt_half_matrix;

/* An element that the source repeats is widened once, and the result repeats it too. */
prt_matrix prt_widen_tile(prt_isa isa, prt_half_matrix source, prt_float_tile *tile);

/* The tile is contiguous, and so is each row of the target. */
void prt_narrow_tile(prt_isa isa, const prt_float_tile *tile, prt_half_matrix target);

/* target = even[0], odd[0], even[1], odd[1] and so on, for `count` elements of each. */
void prt_zip_halves(const uint16_t *even, const uint16_t *odd, size_t count, uint16_t *target);

/* ---- conversion.c ---- */

/* For a reorder that changes the stored type. */
extern const prt_kernel prt_simd_conversion;

/* ---- average.c ---- */

/* For a step that gives the mean over `axes`. False unless those are the pixels of channels-last halves. */
bool prt_simd_claim_half_average(const prt_step *step, uint32_t axes, prt_claim *claim);

#endif
