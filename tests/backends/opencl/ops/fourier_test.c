/* DFT and STFT on the device, against the reference. */
#include "tests/backends/opencl/variants.h"

/* One pass, a prime above the usual radix, and two, three and four passes. */
Test(opencl_fourier, any_length)
{
    static const int lengths[] = {1, 20, 67, 400, 2 * 37 * 41, 17 * 17 * 17 * 17};

    for (size_t i = 0; i < PRT_COUNT(lengths); i++)
        expect_on_device(ON_BOTH | ONLY_FLOAT, "fft",
                         model_from_text("input x float32[2,%d,2,1]; input z float32[1,%d,2]; const n int64[] = %d\n"
                                         "const a int64[] = 1; half = DFT(x, n, a) onesided=1; forth = DFT(z, n, a)\n"
                                         "back = DFT(z, n, a) inverse=1; real = DFT(z, n, a) inverse=1 onesided=1\n"
                                         "output half forth back real",
                                         lengths[i] + 2, PRT_MAX(lengths[i] - 3, 1), lengths[i]));
}

Test(opencl_fourier, windowed_frames)
{
    expect_on_device(ON_BOTH, "fft",
                     model_from_text("input x float32[2,900,1]; input z float32[1,300,2]; const h int64[] = 37\n"
                                     "input w float32[100]; a = STFT(x, h, w); b = STFT(z, h, w) onesided=0\n"
                                     "output a b"));
}
