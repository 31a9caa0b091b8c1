#include "kernels/simd/gemm.h"

#include <time.h>

/* Many short trials, so that one of them has the core to itself. */
enum { ROUNDS = 200000 };
#define MEASURED_SECONDS 0.2

static double seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

double prt_processor_peak(const prt_processor *processor)
{
    const double end = seconds() + MEASURED_SECONDS;
    double best = 0, start;

    while ((start = seconds()) < end) {
        float sink = 0.5F;
        const double operations = prt_gemm_kernels_for(processor->isa)->exercise(ROUNDS, &sink);
        const double rate = operations / (seconds() - start) * 1e-9;

        best = rate > best ? rate : best;
    }
    return best;
}
