/* Concat, Tile, DepthToSpace and SpaceToDepth. */
#include "tests/kernels/ops/on_ref_and_cpu.h"

Test(copies, concat)
{
    YIELDS(MATRIX "input e int32[2,0]; input p int32[0]; input c int32[2,1] = 8 9; y = Concat(p, c, e, x) axis=-1;"
                  "expect y int32[2,4] = 8 0 1 2 9 3 4 5");
    YIELDS("opset 1; input x float32[1,1] = 7; y = Concat(x, x); expect y float32[1,2] = 7 7");
    STOPS(INVALID_MODEL, "tensor 1 has shape [1, 3]", MATRIX "input z int32[1,3]; y = Concat(x, z) axis=1; output y");
    STOPS(INVALID_MODEL, "input 1 is int64", MATRIX "input z int64[2,3]; y = Concat(x, z) axis=1; output y");
}

Test(copies, tile_and_blocks)
{
    YIELDS("opset 1; input x float32[1,2] = 1 2; const n float32[] = 2; const a float32[] = 1; y = Tile(x, n, a);"
           "expect y float32[1,4] = 1 2 1 2");
    YIELDS("input x string[] = a; const r int64[0]; y = Tile(x, r); expect y string[] = a");
    YIELDS("input x int8[1,8,1,1] = 0 1 2 3 4 5 6 7; a = DepthToSpace(x) blocksize=2;"
           "b = DepthToSpace(x) blocksize=2 mode='CRD'; c = SpaceToDepth(a) blocksize=2;"
           "expect a int8[1,2,2,2] = 0 2 4 6 1 3 5 7; expect b int8[1,2,2,2] = 0 1 2 3 4 5 6 7;"
           "expect c int8[1,8,1,1] = 0 1 2 3 4 5 6 7");
    STOPS(INVALID_MODEL, "repeated -1 times", ROW "const r int64[1] = -1; y = Tile(x, r); output y");
    STOPS(INVALID_MODEL, "cannot be repeated", ROW "const r int64[1] = " INT64_HIGHEST "; y = Tile(x, r); output y");
    STOPS(INVALID_MODEL, "does not divide", "input x int8[1,1,3,2]; y = SpaceToDepth(x) blocksize=2; output y");
}

Test(copies, space_to_depth_modes)
{
    YIELDS("opset 28; input x int32[1,2,2,2] = 0 1 2 3 4 5 6 7; d = SpaceToDepth(x) blocksize=2 mode='DCR';"
           "c = SpaceToDepth(x) blocksize=2 mode='CRD'; expect d int32[1,8,1,1] = 0 4 1 5 2 6 3 7;"
           "expect c int32[1,8,1,1] = 0 1 2 3 4 5 6 7");
}
