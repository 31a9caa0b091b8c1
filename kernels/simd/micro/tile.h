/* The register tile of a GEMM: rows of C by vectors of columns. */
#ifndef PRT_KERNELS_SIMD_MICRO_TILE_H
#define PRT_KERNELS_SIMD_MICRO_TILE_H

#include "kernels/simd/micro/vector.h"

#if REGISTERS >= 32
#define NR_VECTORS 4
#else
#define NR_VECTORS 2
#endif

/* Runs the statement with `VECTORS` a constant that equals `vectors`. A loop over the constants would not do: gcc
 * unrolls it too late to keep a tile in registers. */
#define WITH_CONSTANT(number, vectors, statement)          \
    if ((number) <= NR_VECTORS && (vectors) == (number)) { \
        enum { VECTORS = ((number)-1) % NR_VECTORS + 1 };  \
        statement;                                         \
    }
#define WITH_CONSTANT_VECTORS(vectors, statement) \
    WITH_CONSTANT(4, vectors, statement)          \
    WITH_CONSTANT(3, vectors, statement)          \
    WITH_CONSTANT(2, vectors, statement)          \
    WITH_CONSTANT(1, vectors, statement)

/* Constants that a kernel is specialised for. */
typedef struct tile_shape {
    size_t rows, vectors;
    bool is_in_order; /* the form for a core that issues instructions in order */
} tile_shape;

#endif
