"""The parsers, on short listings in each compiler's manner whose counts can be made by eye."""

import unittest

from bench.gpu_report import listings
from bench.gpu_report.listings import Counts, ListingError

VALHALL = """\
shader: MESA_SHADER_KERNEL
block0 {
}
   NOP.end

SHADER-DB: MESA_SHADER_KERNEL shader: 1 inst, 2 threads, 0 loops, 9:9 spills:fills
shader: MESA_SHADER_KERNEL
scratch: 64
    32 %7 = @load_scratch (%6)
block0 {
   r9 = FMA.f32 r9, r9, r9
} from block0

   LOAD.i32.unsigned.slot0 @r4, r0, offset:0
   BRANCHZ.eq.reconverge r4.h0, offset:5

   LOAD.i128.unsigned.slot0 @r4:r5:r6:r7, r0, offset:16
   LOAD.i128.unsigned.slot2 @r4:r5:r6:r7, thread_local_pointer.w0, offset:48
   FMA.f32 r2, r4, ^r5, ^r2
   FMA.f32 r3, r4, ^r5, 0x0.neg
   BRANCHZ.eq.reconverge 0x0, offset:-6

   NOP.end

SHADER-DB: MESA_SHADER_KERNEL shader: 8 inst, 2 threads, 1 loops, 1:2 spills:fills
"""

BIFROST = """\
shader: MESA_SHADER_KERNEL
scratch: 16
block0 {
\t+    JUMP fau.y -> block2
}
clause_0:
ds(0) nbb load
{
    *NOP t0
    +LOAD.i64 t1, r0, t1, @r2
}

clause_2:
{
    *FMA.f32 r4:t0, r2, r3, r4
    +LOAD.i32 t1, r0, t1, @r2
    *FMA.f32 r5:t0, r2, t1, #0.neg
    +BRANCHZ.i16.eq t1, t1.h0, clause_2
}

SHADER-DB: MESA_SHADER_KERNEL shader: 5 inst, 3 tuples, 1 loops, 0:0 spills:fills
"""

INTEL = """\
//.simd 16
//.thread_config numGRF=128, numAcc=2
//.spill size 96
//.spill flag store 3
//.private memory size 512
_main:
(W)     mad (1|M0)    r3.0<1>:d  r1.0<0;0>:d  r2.0<0;0>:d  r2.1<0>:w  // $1
_0_001:
        send.dc1 (16|M0)  r2  r10  null  // wr:2+0, rd:2; untyped surface read with x // $2
_0_002:
        send.dc1 (16|M0)  r2  r10  null  // wr:2+0, rd:8; untyped surface read with xyzw // $3
        mad (16|M0)   r7.0<1>:f  r6.0<8;1>:f  r2.0<8;1>:f  r4.0<1>:f  // $4
(f0.1)  while (16|M0)    _0_002   // $5
        mad (16|M0)   r7.0<1>:f  r6.0<8;1>:f  r2.0<8;1>:f  r4.0<1>:f  // $6
(W&f0.0) jmpi    _0_001   // $7
(W)     send.ts (8|M0)  null  r112  null  {EOT,@1} // wr:1+0, rd:0; end of thread // $8
"""

PTX = """\
.visible .entry k(
\t.param .u64 k_param_0
)
{
\t.reg .f32 \t%f<9>;
\tld.param.u64 \t%rd1, [k_param_0];
$L__BB0_1:
\tld.global.nc.v4.f32 \t{%f1, %f2, %f3, %f4}, [%rd1];
\tld.global.f32 \t%f5, [%rd1+16];
\tfma.rn.f32 \t%f6, %f1, %f5, %f6;
\tmad.lo.s32 \t%r1, %r1, %r2, %r3;
\t@!%p1 bra \t$L__BB0_1;
\tret;
}
    24 bytes stack frame, 8 bytes spill stores, 12 bytes spill loads
ptxas info    : Used 51 registers, used 0 barriers
"""

AMD = """\
k:
\ts_cbranch_scc0 .LBB0_3
.LBB0_1:
\tglobal_load_dwordx4 v[0:3], v[4:5], off
\tv_fma_f32 v6, v0, v1, v6
\tv_mac_f32_e32 v7, v2, v3
\tv_mad_u64_u32 v[4:5], s[0:1], v8, v9, v[4:5]
\ts_cbranch_scc1 .LBB0_1
.LBB0_2:
\tv_fma_f32 v6, v0, v1, v6
\tv_fma_f32 v6, v0, v1, v6
\tv_fma_f32 v6, v0, v1, v6
\ts_endpgm
.LBB0_3:
\tbuffer_store_dword v6, off, s[0:3], 0 ; 4-byte Folded Spill
\ts_branch .LBB0_2
; NumVgprs: 10
; ScratchSize: 8
"""


def counts(
    instructions: int, loop: tuple[int, int], loads: tuple[int, int], memory: tuple[int, int, int]
) -> Counts:
    """Takes multiply-adds of instructions, vector loads of all, and registers, spills and bytes."""
    return Counts(instructions, loop[1], loop[0], loads[1], loads[0], *memory)


class Listings(unittest.TestCase):
    def test_valhall_counts_the_last_variant(self) -> None:
        self.assertEqual(listings.read_mali(VALHALL), counts(8, (1, 6), (1, 2), (7, 3, 64)))

    def test_bifrost_leaves_out_padding_and_unused_scratch(self) -> None:
        self.assertEqual(listings.read_mali(BIFROST), counts(5, (1, 4), (1, 2), (5, 0, 0)))

    def test_intel_takes_the_inner_of_two_loops(self) -> None:
        self.assertEqual(listings.read_intel(INTEL), counts(8, (1, 3), (1, 2), (64, 96, 512)))

    def test_nvidia(self) -> None:
        self.assertEqual(listings.read_nvidia(PTX), counts(7, (1, 5), (1, 2), (51, 20, 24)))

    def test_amd_does_not_take_a_rare_path_for_a_loop(self) -> None:
        self.assertEqual(listings.read_amd(AMD), counts(12, (2, 5), (1, 1), (10, 1, 8)))

    def test_a_listing_without_statistics_is_an_error(self) -> None:
        for read, listing in [
            (listings.read_mali, VALHALL.rpartition("SHADER-DB")[0]),
            (listings.read_intel, INTEL.replace("numGRF", "")),
            (listings.read_nvidia, PTX.partition("    24 bytes")[0]),
            (listings.read_amd, AMD.partition("; ScratchSize")[0]),
        ]:
            for text in (listing, ""):
                with self.subTest(read.__name__), self.assertRaises(ListingError):
                    read(text)
