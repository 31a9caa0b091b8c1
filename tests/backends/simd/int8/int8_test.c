/* The 8-bit kernels give the reference's bits in every instruction set, with and without its dot product. */
#include <stdlib.h>
#include <string.h>

#include "tests/backends/integer_models.h"
#include "tests/backends/simd/sweep.h"

static void check(const char *kernel, double steps, test_model *model)
{
    tolerance allowed = usual_tolerance;

    allowed.steps = steps;
    expect_simd_kernel_within(kernel, allowed, model);
}

static void sweep_gemms(void)
{
    sweep_integer_convolutions(check, 40);
    sweep_integer_depthwise(check, 30);
    sweep_symmetric_depthwise(check, 30);
    sweep_integer_matrices(check, 60);
    try_extreme_products(check);
}

Test(simd_integer, gemms_with_the_dot_product_instruction)
{
    bool has_any = false;

    for (prt_isa isa = PRT_ISA_PORTABLE; isa < PRT_ISA_COUNT; isa++)
        has_any |= runs_dot_product(isa);
    if (!has_any)
        cr_skip_test("this processor has none, as simd_instruction_sets reports");
    setenv("PLUMBRT_DOT_PRODUCT", "1", 1);
    sweep_gemms();
}

/* The test above takes i8mm where it can, and the form for the core that runs it. */
Test(simd_integer, gemms_with_each_form_of_neons_dot_product)
{
    if (!runs_dot_product(PRT_ISA_NEON))
        cr_skip_test("this processor has none");
    setenv("PLUMBRT_I8MM", "0", 1);
    for (int form = 0; form < 2; form++) {
        setenv("PLUMBRT_CORE", form ? "in-order" : "out-of-order", 1);
        sweep_integer_convolutions(check, 20);
        sweep_integer_matrices(check, 30);
    }
}

Test(simd_integer, gemms_through_16_bits)
{
    setenv("PLUMBRT_DOT_PRODUCT", "0", 1);
    sweep_gemms();
}

static void check_winograd(const char *kernel, double steps, test_model *model)
{
    prt_options options = strict_options_for(PRT_BACKEND_CPU);

    for (prt_isa isa = PRT_ISA_AVX2; isa <= PRT_ISA_AVX512 && prt_isa_available(isa); isa++) {
        setenv("PLUMBRT_ISA", prt_isa_name(isa), 1);
        options.threads = isa == PRT_ISA_AVX2 ? 3 : 1;

        test_run *run = must_run(model, &options);
        bool is_found = false;

        for (size_t i = 0; i < run->log.count; i++)
            is_found |= run->log.steps[i]->kernel && strcmp(run->log.steps[i]->kernel, kernel) == 0;
        cr_expect(is_found, "%s did not run: %.600s", kernel, model->text);
        expect_reference_outputs(run, model, (tolerance){.steps = steps});
        free_test_run(run);
    }
    free_test_model(model);
}

Test(simd_integer, winograd_gives_the_direct_sums)
{
    if (!prt_isa_available(PRT_ISA_AVX2)) {
        report_untested("the 8-bit Winograd kernel, which needs AVX2");
        cr_skip_test();
    }
    setenv("PLUMBRT_DOT_PRODUCT", "0", 1);
    sweep_integer_3x3(check_winograd, "int8_winograd", 14);
}

Test(simd_integer, pools)
{
    sweep_integer_pools(check, 36);
}

Test(simd_integer, elementwise)
{
    sweep_integer_elementwise(check, 84);
}

Test(simd_integer, an_operand_that_repeats_every_few_elements)
{
    try_periodic_operands(check);
}

Test(simd_integer, conversions)
{
    sweep_conversions(check, 6);
}
