/* The tiles of the 8-bit GEMM. */
#include "backends/opencl/cost_model.h"

enum {
    INT8_TILE_ROWS = 4,      /* rows: half a float tile's, as each accumulator also has a partial sum */
    INT8_WIDE_TILE_ROWS = 8, /* rows: for AVX-512, which has 32 registers */
    INT8_TILE_VECTORS = 2    /* vectors: they share each load of A, which a depthwise tile cannot */
};

prt_cl_tile prt_cl_int8_tile(const prt_cl_profile *profile, size_t m, bool is_depthwise)
{
    prt_cl_tile tile = {.rows = INT8_TILE_ROWS, .vectors = INT8_TILE_VECTORS};

    if (m == 1)
        tile.rows = 1;
    else if (profile->width == 16 && !is_depthwise)
        tile.rows = INT8_WIDE_TILE_ROWS;
    if (is_depthwise || prt_cl_is_mobile(profile))
        tile.vectors = 1;
    return tile;
}

/* Halves save a GPU's bandwidth, and cost a CPU conversions. */
prt_type prt_cl_int8_activation_type(const prt_cl_profile *profile)
{
    return profile->variant == PRT_VARIANT_CPU ? PRT_FLOAT32 : PRT_FLOAT16;
}
