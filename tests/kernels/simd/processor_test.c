/* What is detected of the processor, and the variables that override it. */
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/simd/processor.h"
#include "runtime/base/os.h"

static void forget_overrides(void)
{
    static const char *const names[] = {"PLUMBRT_ISA", "PLUMBRT_DOT_PRODUCT", "PLUMBRT_I8MM", "PLUMBRT_CORE"};

    for (size_t i = 0; i < PRT_COUNT(names); i++)
        unsetenv(names[i]);
}

TestSuite(processor, .init = forget_overrides);

static prt_processor detect(void)
{
    prt_processor processor;
    prt_error error;

    cr_assert_eq(prt_processor_detect(&processor, &error), PRT_OK, "%s", error.message);
    return processor;
}

typedef struct emulated_cpu {
    const char *name;
    prt_arm_features features;
    bool is_in_order;
} emulated_cpu;

/* The features are those in Arm's manuals. `max` has all that qemu knows. */
static const emulated_cpu emulated_cpus[] = {
    {"cortex-r5f", {.has_neon = false}, .is_in_order = false},
    {"cortex-a7", {.has_neon = true}, .is_in_order = true},
    {"cortex-a53", {.has_neon = true}, .is_in_order = true},
    {"cortex-a72", {.has_neon = true}, .is_in_order = false},
    {"cortex-a76", {.has_neon = true, .has_dot_product = true, .has_half_arithmetic = true}, .is_in_order = false},
#ifdef __aarch64__
    {"max", {.has_neon = true, .has_dot_product = true, .has_i8mm = true, .has_half_arithmetic = true}, false},
#endif
};

static const emulated_cpu *find_emulated_cpu(void)
{
    const char *name = getenv("QEMU_CPU");

    for (size_t i = 0; name && i < PRT_COUNT(emulated_cpus); i++)
        if (strcmp(name, emulated_cpus[i].name) == 0)
            return &emulated_cpus[i];
    return NULL;
}

Test(processor, an_emulated_one_has_the_features_of_its_design)
{
    const emulated_cpu *cpu = find_emulated_cpu();

    if (!cpu)
        cr_skip_test("QEMU_CPU names no processor that this test knows");

    const prt_processor found = detect();
    cr_expect_eq(prt_os_arm_features().has_neon, cpu->features.has_neon);
    cr_expect_eq(found.isa, cpu->features.has_neon && PRT_BUILT_neon ? PRT_ISA_NEON : PRT_ISA_PORTABLE);
    cr_expect_eq(found.has_dot_product, cpu->features.has_dot_product);
    cr_expect_eq(found.has_i8mm, cpu->features.has_i8mm);
    cr_expect_eq(found.has_half_arithmetic, cpu->features.has_half_arithmetic);

    /* A 32-bit program learns the design only from /proc/cpuinfo, which under qemu is the host's. */
    if (sizeof(void *) == 8)
        cr_expect_eq(found.is_in_order, cpu->is_in_order);
}

Test(processor, the_kind_of_core_can_be_set)
{
    prt_processor processor;
    prt_error error;

    setenv("PLUMBRT_CORE", "in-order", 1);
    cr_expect(detect().is_in_order);
    setenv("PLUMBRT_CORE", "out-of-order", 1);
    cr_expect_not(detect().is_in_order);
    setenv("PLUMBRT_CORE", "little", 1);
    cr_assert_eq(prt_processor_detect(&processor, &error), PRT_INVALID_ARGUMENT);
    cr_expect_str_eq(error.message, "PLUMBRT_CORE is \"little\", but must be in-order or out-of-order");
}

Test(processor, i8mm_can_be_turned_off_alone_and_goes_with_the_dot_product)
{
    if (!detect().has_i8mm)
        cr_skip_test("this processor has no i8mm");
    setenv("PLUMBRT_I8MM", "0", 1);
    cr_expect(detect().has_dot_product && !detect().has_i8mm);
    setenv("PLUMBRT_I8MM", "1", 1);
    cr_expect(detect().has_i8mm);
    setenv("PLUMBRT_DOT_PRODUCT", "0", 1);
    cr_expect_not(detect().has_i8mm);
}
