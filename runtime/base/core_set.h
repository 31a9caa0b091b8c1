/* A set of cores, by the operating system's numbers. */
#ifndef PRT_RUNTIME_BASE_CORE_SET_H
#define PRT_RUNTIME_BASE_CORE_SET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PRT_MAX_CORES = 1024 };

/* Zero it to begin. It has no padding, so two can be compared as bytes. */
typedef struct prt_core_set {
    size_t count;
    uint8_t bits[PRT_MAX_CORES / 8];
} prt_core_set;

static inline bool prt_has_core(const prt_core_set *cores, size_t core)
{
    return core < PRT_MAX_CORES && cores->bits[core / 8] >> core % 8 & 1;
}

/* `core` is below PRT_MAX_CORES, and not yet in the set. */
static inline void prt_add_core(prt_core_set *cores, size_t core)
{
    cores->bits[core / 8] |= (uint8_t)(1U << core % 8);
    cores->count++;
}

#endif
