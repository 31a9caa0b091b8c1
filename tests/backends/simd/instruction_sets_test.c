/* The other simd tests run each instruction set that they can. This one checks that they can choose it, and warns of
 * the sets that go untested, so that a passing run says what it has left out. */
#include <stdlib.h>

#include "tests/backends/simd/sweep.h"

Test(simd_instruction_sets, each_is_chosen_by_its_name_or_reported_as_untested)
{
    static const char *const dot_products[PRT_ISA_COUNT] = {
        [PRT_ISA_NEON] = "NEON's dot product", [PRT_ISA_AVX2] = "AVX-VNNI", [PRT_ISA_AVX512] = "AVX-512 VNNI"};
    size_t tested = 0;

    for (prt_isa isa = PRT_ISA_PORTABLE; isa < PRT_ISA_COUNT; isa++) {
        prt_processor processor;
        prt_error error;

        if (!prt_isa_available(isa)) {
            report_untested("the %s kernels, which this build or processor lacks", prt_isa_name(isa));
            continue;
        }
        setenv("PLUMBRT_ISA", prt_isa_name(isa), 1);
        cr_assert_eq(prt_processor_detect(&processor, &error), PRT_OK, "%s", error.message);
        cr_expect_eq(processor.isa, isa);
        if (dot_products[isa] && !runs_dot_product(isa))
            report_untested("the 8-bit kernels for %s, which this processor lacks", dot_products[isa]);
        tested++;
    }
    cr_expect_gt(tested, 0, "no instruction set runs here, so the simd tests compare nothing");
}
