/* Measuring the processor's peak rate of multiply-adds, which the tools compare a model's rate with. */
#include "kernels/simd/gemm.h"
#include "runtime/base/os.h"

/* Many short trials, so that one of them has the core to itself. */
enum { ROUNDS = 200000 };
#define MEASURED_SECONDS 0.2

double prt_processor_peak(const prt_processor *processor)
{
    const double end = prt_os_seconds() + MEASURED_SECONDS;
    double best = 0, start;

    while ((start = prt_os_seconds()) < end) {
        float sink = 0.5F;
        const double operations = prt_gemm_kernels_for(processor->isa)->run_fmas(ROUNDS, &sink);
        const double rate = operations / (prt_os_seconds() - start) * 1e-9;

        best = rate > best ? rate : best;
    }
    return best;
}
