/* Turns the flags that all three tools take into the library's options. */
#include "bench/common/shared_flags.h"

#include "bench/common/console.h"
#include "runtime/base/options.h"

#include <string.h>

enum { MAX_THREADS = 1024, REMEMBERED_WARNINGS = 16 };

const flag *shared_flag_table(shared_flags *flags, prt_region *region)
{
    const flag table[] = {
        {"backend", "NAME", "cpu (default), xnnpack, gpu (OpenCL), or ref (reference kernels)",
         .text = &flags->backend},
        {"device", "N", "the OpenCL device (default: the first GPU)", .integer = &flags->device},
        {"no-fallback", NULL, "with gpu: computing off the device is an error", .is_given = &flags->no_fallback},
        {"precision", "fp32|fp16", "fp16 needs gpu, or an Arm CPU with half arithmetic", .text = &flags->precision},
        {"cache-precision", "fp32|fp16", "how a key-value cache that stays in the context is stored",
         .text = &flags->cache_precision},
        {"placement", "FILE", "pins named nodes to a backend or precision", .text = &flags->placement},
        {"signature", "KEY", "which signature of a .tflite file to run (default: the first subgraph)",
         .text = &flags->signature},
        {"threads", "N", "default: the big cores that the affinity and the CPU quota allow", .integer = &flags->threads,
         .min = 1},
        {"cache-dir", "DIR", "keeps compiled device programs and tuning results", .text = &flags->cache_directory},
        {"tune", NULL, "time each step's backends (cpu) or tilings (gpu); --cache-dir keeps the winners",
         .is_given = &flags->tune},
        {"variant", "NAME", "with gpu: kernels shaped for a cpu, desktop, mobile or adreno device (default: auto)",
         .text = &flags->variant},
        {"half-arithmetic", NULL, "with fp16: multiply in half where the device can",
         .is_given = &flags->half_arithmetic},
        {"no-winograd", NULL, "sum 3x3 float convolutions directly, which is slower and rounds less",
         .is_given = &flags->no_winograd},
        {"keep-subnormals", NULL, "do not flush subnormals to zero in the CPU's products and convolutions",
         .is_given = &flags->keep_subnormals},
        {"operator-seed", "N", "for the model's random operators (default 0: the file's own seeds)",
         .seed = &flags->operator_seed},
        {"separate-buffers", NULL, "one allocation for each tensor, for memory checkers",
         .is_given = &flags->separate_buffers},
        {"json", NULL, "print one JSON object", .is_given = &flags->json},
        {0},
    };
    *flags = (shared_flags){
        .backend = "cpu", .precision = "fp32", .cache_precision = "fp32", .variant = "auto", .device = -1};
    return memcpy(must_allocate(region, 1, sizeof table), table, sizeof table);
}

void warn_once(void *unused, const char *message)
{
    static char recent[REMEMBERED_WARNINGS][PRT_MESSAGE_CAPACITY];
    static size_t next;

    (void)unused;
    for (size_t i = 0; i < REMEMBERED_WARNINGS; i++)
        if (strncmp(recent[i], message, PRT_MESSAGE_CAPACITY - 1) == 0)
            return;
    strncpy(recent[next++ % REMEMBERED_WARNINGS], message, PRT_MESSAGE_CAPACITY - 1);
    print_warning("%s", message);
}

static prt_backend_choice backend_named(const char *name)
{
    static const char *const names[] = {[PRT_BACKEND_CPU] = "cpu",
                                        [PRT_BACKEND_REF] = "ref",
                                        [PRT_BACKEND_XNNPACK] = "xnnpack",
                                        [PRT_BACKEND_GPU] = "gpu"};

    for (size_t i = 0; i < PRT_COUNT(names); i++)
        if (strcmp(name, names[i]) == 0)
            return (prt_backend_choice)i;
    stop("--backend must be ref, cpu, xnnpack or gpu, not \"%s\"", name);
}

static prt_precision precision_named(const char *flag_name, const char *name)
{
    if (strcmp(name, "fp16") == 0)
        return PRT_PRECISION_FP16;
    if (strcmp(name, "fp32") != 0)
        stop("--%s must be fp32 or fp16, not \"%s\"", flag_name, name);
    return PRT_PRECISION_FP32;
}

static prt_device_variant variant_named(const char *name)
{
    static const char *const names[] = {[PRT_VARIANT_AUTOMATIC] = "auto",
                                        [PRT_VARIANT_CPU] = "cpu",
                                        [PRT_VARIANT_DESKTOP] = "desktop",
                                        [PRT_VARIANT_MOBILE] = "mobile",
                                        [PRT_VARIANT_ADRENO] = "adreno"};

    for (size_t i = 0; i < PRT_COUNT(names); i++)
        if (strcmp(name, names[i]) == 0)
            return (prt_device_variant)i;
    stop("--variant must be auto, cpu, desktop, mobile or adreno, not \"%s\"", name);
}

static void warn_of_ineffective_flags(const shared_flags *flags)
{
    if (flags->no_fallback)
        warn_once(NULL, "--no-fallback has no effect without --backend=gpu");
    if (flags->device >= 0)
        warn_once(NULL, "--device has no effect without --backend=gpu");
}

prt_options *options_from_flags(const shared_flags *flags)
{
    const prt_backend_choice backend = backend_named(flags->backend);
    const prt_precision precision = precision_named("precision", flags->precision);
    prt_options *options = NULL;
    prt_error error;

    if (flags->threads > MAX_THREADS)
        stop("--threads can be at most %d", MAX_THREADS);
    if (backend != PRT_BACKEND_GPU && !flags->placement)
        warn_of_ineffective_flags(flags);
    if (flags->half_arithmetic && precision != PRT_PRECISION_FP16 && !flags->placement)
        warn_once(NULL, "--half-arithmetic has no effect without --precision=fp16");
    stop_on_failure(prt_options_create(NULL, &options, &error), &error);
    prt_options_set_backend(options, backend);
    prt_options_set_precision(options, precision);
    prt_options_set_cache_precision(options, precision_named("cache-precision", flags->cache_precision));
    prt_options_set_seed(options, flags->operator_seed);
    prt_options_set_threads(options, (size_t)flags->threads);
    prt_options_set_device(options, (int)flags->device);
    prt_options_set_fallback(options, !flags->no_fallback);
    prt_options_set_warning_handler(options, warn_once, NULL);
    stop_on_failure(prt_options_set_cache_directory(options, flags->cache_directory, &error), &error);
    stop_on_failure(prt_options_set_signature(options, flags->signature, &error), &error);
    if (flags->placement)
        stop_on_failure(prt_options_load_placement(options, flags->placement, &error), &error);
    if (flags->placement && options->pin_count == 0)
        print_warning("%s pins no node", flags->placement);
    prt_options_set_device_variant(options, variant_named(flags->variant));
    prt_options_set_tuning(options, flags->tune);
    prt_options_set_half_arithmetic(options, flags->half_arithmetic);
    prt_options_set_winograd(options, !flags->no_winograd);
    prt_options_set_flush_subnormals(options, !flags->keep_subnormals);
    options->separate_buffers = flags->separate_buffers;
    return options;
}
