/* Which of a processor's cores are the big ones, and of what kind those are. */
#ifndef PRT_RUNTIME_BASE_BIG_CORES_H
#define PRT_RUNTIME_BASE_BIG_CORES_H

#include "runtime/base/os.h"

/* Only Arm's cores are told apart, so other builds link none of this. */
#if defined(__aarch64__) || defined(__arm__)
enum { PRT_HAS_LITTLE_CORES = true };
#else
enum { PRT_HAS_LITTLE_CORES = false };
#endif

typedef struct prt_big_cores {
    prt_core_set cores;
    bool are_in_order;
} prt_big_cores;

/* The cores in `allowed` but for the little cluster, by Linux's files. They are all of `allowed` if those cores are
 * alike, or if the files do not tell. `root` is put before the files' names, and is empty outside tests. `usual_id` is
 * the main ID register to assume if the files name no core's design, or 0. */
prt_big_cores prt_read_big_cores(const char *root, const prt_core_set *allowed, uint32_t usual_id);

/* The same on this system, whichever it is. */
prt_big_cores prt_find_big_cores(const prt_core_set *allowed);

static inline prt_core_set prt_big_cores_among(const prt_core_set *allowed)
{
    return PRT_HAS_LITTLE_CORES ? prt_find_big_cores(allowed).cores : *allowed;
}

/* Calls `function` on a thread that is confined to `cores`, and waits for it. The threads that it starts stay on those
 * cores, and the caller's affinity never changes. If no thread can start, the caller makes the call itself. */
void prt_call_on_cores(const prt_core_set *cores, void (*function)(void *), void *data);

#endif
