/* Eliminating with a panel of pivots. Products are rounded before they are subtracted, as in the reference kernel, so
 * that equal rows cancel exactly. */
#include "kernels/simd/elimination.h"
#include "kernels/simd/micro/vector.h"

typedef double vector_double __attribute__((vector_size(sizeof(vector))));

enum { PANEL = PRT_PANEL_PIVOTS, WIDTH = LANES / 2 };

/* Updates `count` columns, at most WIDTH, of all the rows. */
INLINE void update_columns(double *corner, size_t stride, size_t rows, size_t column, size_t count)
{
    vector_double pivots[PANEL];

    UNROLL
    for (size_t row = 0; row < PANEL; row++) {
        double *factors = corner + row * stride;

        pivots[row] = (vector_double)vector_load_part(factors + column, 2 * count);
        UNROLL
        for (size_t i = 0; i < row; i++)
            pivots[row] -= factors[i] * pivots[i];
    }
    for (size_t row = PANEL; row < PANEL + rows; row++) {
        double *factors = corner + row * stride;
        vector_double entries = (vector_double)vector_load_part(factors + column, 2 * count);

        UNROLL
        for (size_t i = 0; i < PANEL; i++)
            entries -= factors[i] * pivots[i];
        vector_store_part(factors + column, (vector)entries, 2 * count);
    }
}

static void update(double *corner, size_t stride, size_t rest)
{
    size_t done = 0;

    for (; done + WIDTH <= rest; done += WIDTH)
        update_columns(corner, stride, rest, PANEL + done, WIDTH);
    if (done < rest)
        update_columns(corner, stride, rest, PANEL + done, rest - done);
}

const prt_elimination_kernels PRT_SIMD_TABLE(prt_elimination_kernels_for) = {.update = update};
