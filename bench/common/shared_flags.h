/* The flags that all three tools take, and the library options that they stand for. */
#ifndef BENCH_COMMON_SHARED_FLAGS_H
#define BENCH_COMMON_SHARED_FLAGS_H

#include "bench/common/flags.h"

typedef struct shared_flags {
    const char *backend;
    const char *precision, *cache_precision;
    const char *placement, *signature;
    const char *cache_directory;
    int64_t device;
    int64_t threads;
    uint64_t operator_seed;
    bool no_fallback, no_winograd, keep_subnormals;
    const char *variant;
    bool tune, half_arithmetic, separate_buffers;
    bool json;
} shared_flags;

/* Sets `flags` to the defaults, and returns the table that fills them. */
const flag *shared_flag_table(shared_flags *flags, prt_region *region);

/* Options that print each warning once, and which the caller destroys. Stops on a bad value. Opens no device and starts
 * no thread. */
prt_options *options_from_flags(const shared_flags *flags);

/* Prints a warning, unless it is among the recent ones. A prt_warning_handler. */
void warn_once(void *unused, const char *message);

#endif
