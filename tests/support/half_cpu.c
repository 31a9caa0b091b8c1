/* Finds whether fp16 must work on this CPU, apart from the library's own detection. */
#include "tests/support/half_cpu.h"

#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "xnnpack_generation.h"

const char *why_no_half_on_cpu(void)
{
#if defined(__aarch64__)
    const char *cap = getenv("PLUMBRT_ISA");

    if (PRT_XNNPACK_GENERATION == 0)
        return "XNNPACK=0";
    if (cap && strcmp(cap, "portable") == 0)
        return "PLUMBRT_ISA";
    return getauxval(AT_HWCAP) & HWCAP_ASIMDHP ? NULL : "this processor has none";
#else
    return "not a 64-bit Arm";
#endif
}

prt_options half_options_for(prt_backend_choice backend)
{
    prt_options options = options_for(backend);

    if (why_no_half_on_cpu())
        cr_skip_test();
    options.precision = PRT_PRECISION_FP16;
    return options;
}
