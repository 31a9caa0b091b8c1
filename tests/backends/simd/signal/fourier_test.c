/* DFT and STFT. */
#include "tests/backends/simd/sweep.h"

/* Every radix, an odd half, and primes on both sides of the largest radix. */
static const int lengths[] = {1, 2, 3, 8, 20, 30, 49, 61, 67, 134, 400};

Test(simd_fourier, any_length)
{
    static const char *const kinds[] = {"", "onesided=1", "inverse=1", "", "inverse=1", "inverse=1 onesided=1"};
    uint64_t seed = 24;

    for (size_t i = 0; i < PRT_COUNT(lengths); i++)
        for (size_t kind = 0; kind < PRT_COUNT(kinds); kind++) {
            const int samples = lengths[i] + DRAW(&seed, 0, 0, -3, 2);

            expect_simd_kernel("fft", model_from_text("input x float32[%d,%d,%d,%d]; const n int64[] = %d\n"
                                                      "const a int64[] = 1; y = DFT(x, n, a) %s; output y",
                                                      DRAW(&seed, 1, 1, 7), PRT_MAX(samples, 1), DRAW(&seed, 1, 3),
                                                      kind < 3 ? 1 : 2, lengths[i], kinds[kind]));
        }
}

Test(simd_fourier, windowed_frames)
{
    for (size_t i = 4; i < PRT_COUNT(lengths); i++)
        expect_simd_kernel("fft",
                           model_from_text("input x float32[2,900,%d]; const h int64[] = 37; input w float32[%d]\n"
                                           "y = STFT(x, h, w) onesided=%d; output y",
                                           i % 3 ? 1 : 2, lengths[i], i % 3 == 1));
}

/* Frames share vectors, but no arithmetic. */
Test(simd_fourier, a_nan_stays_in_its_frame)
{
    expect_outputs(strict_options_for(PRT_BACKEND_CPU),
                   model_from_text("input x float32[3,2,2] = 1 0 2 0 nan nan 1 0 5 1 3 0; y = DFT(x)\n"
                                   "expect y float32[3,2,2] = 3 0 -1 0 nan nan nan nan 8 1 2 1"));
}
