/* Detecting the instruction set and the cache sizes. The instruction set comes from the processor or the kernel,
 * because cpuinfo knows nothing where /proc or /sys is missing. */
#include "kernels/simd/processor.h"

#include <string.h>

#include "omitted_features.h"

#ifndef PRT_NO_CPUINFO
#include <cpuinfo.h>
#endif

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "runtime/base/big_cores.h"
#include "runtime/base/memory.h"
#include "runtime/base/os.h"

/* For when the system does not tell. */
enum { USUAL_L1_BYTES = 32 * 1024, USUAL_L2_BYTES = 256 * 1024 };

const char *prt_isa_name(prt_isa isa)
{
    static const char *const names[PRT_ISA_COUNT] = {"portable", "neon", "avx2", "avx512"};
    return names[isa];
}

bool prt_isa_available(prt_isa isa)
{
    static const bool is_built[PRT_ISA_COUNT] = {PRT_BUILT_portable, PRT_BUILT_neon, PRT_BUILT_avx2, PRT_BUILT_avx512};

    if (!is_built[isa])
        return false;
#if defined(__x86_64__)
    if (isa == PRT_ISA_AVX2)
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (isa == PRT_ISA_AVX512)
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
               __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
#else
    if (isa == PRT_ISA_NEON)
        return prt_os_arm_features().has_neon;
#endif
    return isa == PRT_ISA_PORTABLE;
}

bool prt_isa_is_capped(void)
{
    return prt_os_variable("PLUMBRT_ISA") != NULL;
}

static prt_status read_cap(const char *name, prt_isa *cap, prt_error *error)
{
    *cap = PRT_ISA_COUNT - 1;
    if (!name)
        return PRT_OK;
    for (*cap = PRT_ISA_PORTABLE; *cap < PRT_ISA_COUNT; ++*cap)
        if (strcmp(name, prt_isa_name(*cap)) == 0)
            return PRT_OK;
    return prt_fail(error, PRT_INVALID_ARGUMENT, "PLUMBRT_ISA is \"%s\", but must be portable, neon, avx2 or avx512",
                    name);
}

static prt_status read_core(bool *is_in_order, prt_error *error)
{
    const char *kind = prt_os_variable("PLUMBRT_CORE");

    if (!kind)
        return PRT_OK;
    *is_in_order = strcmp(kind, "in-order") == 0;
    if (*is_in_order || strcmp(kind, "out-of-order") == 0)
        return PRT_OK;
    return prt_fail(error, PRT_INVALID_ARGUMENT, "PLUMBRT_CORE is \"%s\", but must be in-order or out-of-order", kind);
}

#ifndef PRT_NO_CPUINFO
/* cpuinfo lists Arm's cores from the fastest down, so this is the slowest of `cores`, which has the least cache. */
static const struct cpuinfo_processor *describe_one_of(const prt_core_set *cores)
{
#ifdef __linux__
    for (uint32_t i = PRT_HAS_LITTLE_CORES ? cpuinfo_get_processors_count() : 0; i-- > 0;)
        if (prt_has_core(cores, (size_t)cpuinfo_get_processor(i)->linux_id))
            return cpuinfo_get_processor(i);
#else
    (void)cores;
#endif
    return cpuinfo_get_processor(0);
}

static size_t share_of_cache(const struct cpuinfo_processor *processor, int level, size_t usual)
{
    const struct cpuinfo_cache *cache = level == 1 ? processor->cache.l1d : processor->cache.l2;

    if (!cache || cache->size < usual / 2)
        return usual;

    const size_t threads = PRT_MAX(processor->core->processor_count, 1);
    const size_t cores = cache->processor_count > threads ? cache->processor_count / threads : 1;
    return PRT_MAX(cache->size / cores, usual / 2);
}
#endif

/* The share of a cache that one of `cores` has. A size below half the usual one is taken for a wrong report. */
static size_t cache_bytes(const prt_core_set *cores, int level, size_t usual)
{
#ifndef PRT_NO_CPUINFO
    if (cpuinfo_initialize())
        return share_of_cache(describe_one_of(cores), level, usual);
#endif
    const size_t bytes = prt_os_data_cache_bytes(level);

    (void)cores;
    return bytes < usual / 2 ? usual : bytes;
}

static bool has_dot_product(prt_isa isa)
{
#if defined(__x86_64__)
    enum { FEATURE_LEAF = 7, AVX_VNNI_BIT = 4 };
    unsigned features, unused;

    if (isa == PRT_ISA_AVX2) /* older compilers do not know AVX-VNNI */
        return __get_cpuid_count(FEATURE_LEAF, 1, &features, &unused, &unused, &unused) && features >> AVX_VNNI_BIT & 1;
    return isa == PRT_ISA_AVX512 && __builtin_cpu_supports("avx512vnni");
#else
    return isa == PRT_ISA_NEON && prt_os_arm_features().has_dot_product;
#endif
}

/* PLUMBRT_ISA=avx2 stands for an older processor, and so has no AVX-VNNI unless that is asked for. */
static bool allows_dot_product(const char *cap)
{
    const char *choice = prt_os_variable("PLUMBRT_DOT_PRODUCT");

    if (choice)
        return strcmp(choice, "0") != 0;
    return !cap || strcmp(cap, prt_isa_name(PRT_ISA_AVX2)) != 0;
}

static bool allows_i8mm(void)
{
    const char *choice = prt_os_variable("PLUMBRT_I8MM");

    return !choice || strcmp(choice, "0") != 0;
}

/* The big cores do most of the work even where more threads are asked for. */
static prt_big_cores computing_cores(void)
{
    if (!PRT_HAS_LITTLE_CORES)
        return (prt_big_cores){0};

    const prt_core_set allowed = prt_os_affinity();
    return prt_find_big_cores(&allowed);
}

prt_status prt_processor_detect(prt_processor *processor, prt_error *error)
{
    static const uint8_t lanes[PRT_ISA_COUNT] = {
        [PRT_ISA_PORTABLE] = 4, [PRT_ISA_NEON] = 4, [PRT_ISA_AVX2] = 8, [PRT_ISA_AVX512] = 16};
    const char *cap = prt_os_variable("PLUMBRT_ISA");
    prt_big_cores big = computing_cores();
    prt_isa isa;

    PRT_TRY(read_cap(cap, &isa, error));
    PRT_TRY(read_core(&big.are_in_order, error));
    for (; !prt_isa_available(isa); isa--)
        if (isa == PRT_ISA_PORTABLE)
            return prt_fail(error, PRT_UNSUPPORTED, "none of this build's SIMD_SETS can run here");

    *processor = (prt_processor){
        .isa = isa,
        .lanes = lanes[isa],
        .l1_bytes = cache_bytes(&big.cores, 1, USUAL_L1_BYTES),
        .l2_bytes = cache_bytes(&big.cores, 2, USUAL_L2_BYTES),
        .has_dot_product = allows_dot_product(cap) && has_dot_product(isa),
        .has_half_arithmetic = isa == PRT_ISA_NEON && prt_os_arm_features().has_half_arithmetic,
        .is_in_order = big.are_in_order,
    };
    processor->has_i8mm =
        isa == PRT_ISA_NEON && processor->has_dot_product && prt_os_arm_features().has_i8mm && allows_i8mm();
    return PRT_OK;
}
