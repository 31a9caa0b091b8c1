/* The operators whose weights are codes in blocks. Expected values follow from ONNX Runtime's description of them. */
#include "tests/kernels/ops/on_ref_and_cpu.h"

#define MICROSOFT "import com.microsoft 1;"

/* Two columns of two blocks. Rows 0 and 16 have the codes 1 and 3 in the first column, and 5 and 7 in the second. */
#define TWO_BLOCKS                                                                                          \
    MICROSOFT "input a float32[1,17] = 1 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 10; const s float32[2,2] = 1 2 3 4;" \
              "const b uint8[2,2,8] = 241 0 0 0 0 0 0 0 243 9 9 9 9 9 9 9 245 0 0 0 0 0 0 0 247 9 9 9 9 9 9 9;"
#define N_BITS(inputs) "y = com.microsoft:MatMulNBits(" inputs ") K=17 N=2 block_size=16 "
#define SWAPPED_BLOCKS "const g int32[17] = 1 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0;"

Test(blocks, zero_points_of_every_kind)
{
    YIELDS(TWO_BLOCKS N_BITS("a, b, s") "; expect y float32[1,2] = -107 -49");
    YIELDS(TWO_BLOCKS "const z uint8[2] = 32 65;" N_BITS("a, b, s, z") "; expect y float32[1,2] = 21 132");
    YIELDS(TWO_BLOCKS "const z float32[2,2] = 0.5 2 1 4; const c float32[2] = 100 200;" N_BITS(
        "a, b, s, z, , c") "; expect y float32[1,2] = 120.5 332");
}

Test(blocks, a_row_takes_the_scale_and_zero_point_of_the_block_that_it_names)
{
    YIELDS(TWO_BLOCKS SWAPPED_BLOCKS
           "const z uint8[2] = 32 65;" N_BITS("a, b, s, z, g") ";"
                                                               "expect y float32[1,2] = 28 184");
    STOPS(INVALID_MODEL, "g_idx names block 2 of 2",
          TWO_BLOCKS "const g int32[17] ~ 2 2;" N_BITS("a, b, s, , g") "; output y");
}

/* Weights this large are made only when a kernel asks for them. */
Test(blocks, a_bad_block_is_an_error_however_late_it_is_found)
{
    STOPS(INVALID_MODEL, "g_idx names block 4 of 4",
          MICROSOFT "input a float32[1,64]; const b uint8[64,4,8]; const s float32[64,4]; const g int32[64] ~ 4 4;"
                    "y = com.microsoft:MatMulNBits(a, b, s, , g) K=64 N=64 block_size=16; output y");
}

Test(blocks, bad_products)
{
    STOPS(UNSUPPORTED, "bits is 3", TWO_BLOCKS N_BITS("a, b, s") "bits=3; output y");
    STOPS(INVALID_MODEL, "call for 64 elements", TWO_BLOCKS N_BITS("a, b, s") "bits=8; output y");
    STOPS(INVALID_MODEL, "scales has shape [3]", TWO_BLOCKS "const t float32[3];" N_BITS("a, b, t") "; output y");
    STOPS(INVALID_MODEL, "zero_points has shape [4]", TWO_BLOCKS "const z uint8[4];" N_BITS("a, b, s, z") "; output y");
    STOPS(UNSUPPORTED, "packed for CUDA", TWO_BLOCKS N_BITS("a, b, s") "weight_prepacked=1; output y");
    STOPS(UNSUPPORTED, "quant_type is 2",
          TWO_BLOCKS "y = com.microsoft:MatMulBnb4(a, b, s) K=16 N=4 block_size=16 quant_type=2; output y");
}

/* The NF4 codes 0, 15, 7 and 15 are -1, 1, 0 and 1. */
Test(blocks, bitsandbytes_weights_either_way_round)
{
    static const char *const text =
        MICROSOFT "input a float32[1,2] = 1 10; const b uint8[2] = 15 127; const s float32[1] = 2;"
                  "y = com.microsoft:MatMulBnb4(a, b, s) K=2 N=2 block_size=16 quant_type=1 transB=%d;"
                  "expect y float32[1,2] = %s";

    YIELDS(text, 1, "18 20");
    YIELDS(text, 0, "-2 22");
}

#define TABLE MICROSOFT "const t uint8[2,1] = 169 103; const s float32[2,1] = 2 3; input i int64[4] = 1 -2 2 -3;"
#define GATHER(inputs) "y = com.microsoft:GatherBlockQuantized(" inputs ") block_size=16 "

Test(blocks, an_index_out_of_range_gathers_zeros)
{
    YIELDS(TABLE GATHER("t, i, s") "; expect y float32[4,2] = -3 -6 2 4 0 0 0 0");
}

Test(blocks, bad_tables)
{
    STOPS(INVALID_MODEL, "along their last axis", TABLE GATHER("t, i, s") "quantize_axis=0; output y");
    STOPS(INVALID_MODEL, "scales has shape [2, 2]", TABLE "const u float32[2,2];" GATHER("t, i, u") "; output y");
    STOPS(INVALID_MODEL, "zero_points has shape [2]", TABLE "const z uint8[2];" GATHER("t, i, s, z") "; output y");
}
