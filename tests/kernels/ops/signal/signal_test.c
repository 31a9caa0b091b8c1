/* The signal operators. Expected values are NumPy's or ONNX Runtime's. */
#include "tests/kernels/ops/on_ref.h"

Test(signal, dft_of_any_length)
{
    GIVES("input x float32[1,7,2] = -0.6 0.9 0.7 -0.5 -0.9 -0.4 -0.1 -0.6 0.3 0.2 0.5 0 0.1 0.6; y = DFT(x);"
          "expect y float32[1,7,2] = 0 0.2 -1.78949 2.4811 -0.566333 -0.516387 -2.55916 -0.315408 -0.670193 1.61444 "
          "-0.0195293 2.49387 1.4047 0.342391");
    GIVES("input x float32[5,1,1] = 0.2 -0.6 0.7 0.7 0.1; const n int64[] = 12; const a int64[] = 0;"
          "y = DFT(x, n, a) onesided=1;"
          "expect y float32[7,1,2] = 1.1 0 -0.0196153 -1.09282 -1.2 3.2262e-08 -0.4 1.3 0.8 1.03923 1.01962 0.29282 "
          "0.9 0");
    GIVES("input x float32[1,6,2] = -0.1 0.3 0.6 0.5 0.6 -0.4 0.8 -0.9 0 -0.1 0.2 0.3; const n int32[] = 4;"
          "y = DFT(x, n) inverse=1; expect y float32[1,4,2] = 0.475 -0.125 -0.525 0.125 -0.225 0.075 0.175 0.225");
    GIVES("input x float32[1,3,2] = 0.1 -0.8 -0.6 0 0 -0.6; const n int64[] = 5; y = DFT(x, n) inverse=1 onesided=1;"
          "expect y float32[1,5,1] = -0.22 0.0869044 -0.0140895 0.442418 -0.195233");
}

Test(signal, dft_of_a_length_with_a_large_prime_factor)
{
    GIVES("input x float32[3,2] = 1 2 -3 0.5 0 4; const n int64[] = 134; f = DFT(x, n) inverse=0;"
          "const i int64[3] = 1 67 133; y = Gather(f, i);"
          "expect y float32[3,2] = -1.5987 6.62249 4 5.5 -2.3947 6.34126");
    GIVES("input x float32[3,2] = 1 2 -3 0.5 0 4; const n int64[] = 134; f = DFT(x, n) inverse=1;"
          "const i int64[3] = 1 67 133; y = Gather(f, i);"
          "expect y float32[3,2] = -0.0178709 0.0473228 0.0298507 0.0410448 -0.0119306 0.0494216");
}

Test(signal, the_default_axis_follows_the_opset)
{
    GIVES("opset 17; input x float32[1,2,2,1] = 1 2 3 5; y = DFT(x); expect y float32[1,2,2,2] = 4 0 7 0 -2 0 -3 0");
    GIVES("opset 20; input x float32[1,2,2,1] = 1 2 3 5; y = DFT(x); expect y float32[1,2,2,2] = 3 0 -1 0 8 0 -2 0");
    REFUSES(INVALID_MODEL, "needs a real input", "input x float32[1,4,2]; y = DFT(x) onesided=1; output y");
}

Test(signal, stft)
{
    GIVES("input x float32[1,8,1] = 0.8 -0.7 0.8 0.2 -0.9 -0.2 0.3 -0.6; const s int64[] = 3;"
          "const w float32[4] = -0.3 0.7 -0.7 0.8; y = STFT(x, s, w);"
          "expect y float32[1,2,3,2] = -1.13 0 0.32 0.65 -0.47 -2.88495e-08 -0.31 0 -0.2 0.87 0.47 -3.40949e-08");
    GIVES("input x float32[1,4,2] = -0.7 -0.1 0.6 -0.9 0.9 0.2 0 0.4; const s int64[] = 1; const n int64[] = 3;"
          "y = STFT(x, s, , n) onesided=0;"
          "expect y float32[1,2,3,2] = 0.8 -0.8 -2.40263 0.509808 -0.497372 -0.0098076 1.5 -0.3 -0.023205 -1.97942 "
          "0.323205 -0.420577");
    REFUSES(INVALID_MODEL, "frame_step is 0", "input x float32[1,4,1]; const s int64[] = 0; y = STFT(x, s); output y");
}

Test(signal, windows)
{
    GIVES("input n int64[] = 5; y = HannWindow(n); expect y float32[5] = 0 0.345491 0.904508 0.904508 0.345491");
    GIVES("input n int32[] = 5; y = HammingWindow(n) periodic=0;"
          "expect y float32[5] = 0.0869565 0.543478 1 0.543478 0.0869565");
    GIVES("input n int64[] = 4; y = BlackmanWindow(n) output_datatype=11;"
          "expect y float64[4] = 1.49012e-08 0.34 1 0.34");
    GIVES("input n int64[] = 0; y = HannWindow(n); expect y float32[0]");
}

Test(signal, mel_weights)
{
    GIVES("input b int64[] = 3; input n int64[] = 24; input r int64[] = 8000; input l float32[] = 100;"
          "input u float32[] = 4000; y = MelWeightMatrix(b, n, r, l, u);"
          "expect y float32[13,3] = 0 0 0 1 0 0 0 1 0 0 0.666667 0.333333 0 0.333333 0.666667 0 0 1 0 0 0.666667 0 0 "
          "0.333333 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0");
    REFUSES(INVALID_INPUT, "does not suit",
            "input b int64[] = 3; input n int64[] = 24; input r int64[] = 8000; input l float32[] = 0;"
            "input u float32[] = 9000; y = MelWeightMatrix(b, n, r, l, u); output y");
}

Test(signal, hamming_coefficients_follow_the_opset)
{
    GIVES("opset 28; const n int64[] = 2; y = HammingWindow(n); expect y float32[2] = 0.0869565 1");
    GIVES("opset 29; const n int64[] = 2; y = HammingWindow(n); z = HammingWindow(n) alpha=0.75 beta=0.5;"
          "expect y float32[2] = 0.08 1; expect z float32[2] = 0.25 1.25");
}
