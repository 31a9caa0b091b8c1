/* Telling big cores from little ones.
 *
 * Where in-order cores stand beside others, they are the little ones. Otherwise the cores of the least capacity are, if
 * that is well below the greatest. So a phone's middle cores count as big, and cores that differ only a little in their
 * clock are all used. */
#include "runtime/base/big_cores.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/memory.h"

/* A little core has less than this share of the greatest capacity. */
enum { LITTLE_PERCENT = 60 };

/* ---- Designs ---- */

/* The maker's and the part's numbers are fields of the main ID register. */
static bool is_in_order(unsigned long maker, unsigned long part)
{
    enum { ARM = 0x41, BROADCOM = 0x42, QUALCOMM = 0x51 };
    static const struct {
        uint16_t maker, part;
    } designs[] = {
        {ARM, 0xC05},      /* Cortex-A5 */
        {ARM, 0xC07},      /* Cortex-A7 */
        {ARM, 0xC08},      /* Cortex-A8 */
        {ARM, 0xD01},      /* Cortex-A32 */
        {ARM, 0xD02},      /* Cortex-A34 */
        {ARM, 0xD03},      /* Cortex-A53 */
        {ARM, 0xD04},      /* Cortex-A35 */
        {ARM, 0xD05},      /* Cortex-A55 */
        {ARM, 0xD46},      /* Cortex-A510 */
        {ARM, 0xD80},      /* Cortex-A520 */
        {ARM, 0xD88},      /* Cortex-A520AE */
        {ARM, 0xD8A},      /* C1-Nano */
        {ARM, 0xD8F},      /* Cortex-A320 */
        {BROADCOM, 0x100}, /* Brahma-B53 */
        {QUALCOMM, 0x801}, /* Kryo 2xx Silver, a Cortex-A53 */
        {QUALCOMM, 0x803}, /* Kryo 3xx Silver, a Cortex-A55 */
        {QUALCOMM, 0x805}, /* Kryo 4xx and 5xx Silver, a Cortex-A55 */
    };

    for (size_t i = 0; i < PRT_COUNT(designs); i++)
        if (designs[i].maker == maker && designs[i].part == part)
            return true;
    return false;
}

/* ---- Linux's files ---- */

/* The whole text, which the caller releases, or NULL. */
static char *read_text(const char *path)
{
    enum { MAX_BYTES = 1 << 20 };
    prt_os_contents contents = {.allocator = prt_default_allocator(), .max_size = MAX_BYTES};

    if (prt_os_read_file(path, &contents, NULL) != PRT_OK || contents.size == 0) {
        prt_release(contents.allocator, contents.bytes);
        return NULL;
    }
    contents.bytes[contents.size - 1] = '\0'; /* in place of the last newline */
    return contents.bytes;
}

/* Whether the line is "KEY : NUMBER". */
static bool read_field(const char *line, const char *key, unsigned long *number)
{
    const char *colon = strchr(line, ':');

    if (!colon || strncmp(line, key, strlen(key)) != 0)
        return false;
    *number = strtoul(colon + 1, NULL, 0);
    return true;
}

typedef struct designs {
    prt_core_set in_order, out_of_order;
} designs;

/* /proc/cpuinfo has a paragraph for each core that is online. /sys has the same numbers only under a 64-bit kernel. */
static designs read_designs(const char *root, const prt_core_set *allowed)
{
    char path[PRT_OS_PATH_CAPACITY];
    unsigned long core = PRT_MAX_CORES, maker = 0, part = 0;
    designs found = {0};

    snprintf(path, sizeof path, "%s/proc/cpuinfo", root);
    char *text = read_text(path), *lines = text;
    for (const char *line; (line = strsep(&lines, "\n"));) {
        if (read_field(line, "processor", &core) || read_field(line, "CPU implementer", &maker))
            continue;
        if (!read_field(line, "CPU part", &part) || !prt_has_core(allowed, core))
            continue;

        prt_core_set *kind = is_in_order(maker, part) ? &found.in_order : &found.out_of_order;
        if (!prt_has_core(kind, core))
            prt_add_core(kind, core);
    }
    prt_release(prt_default_allocator(), text);
    return found;
}

/* The scheduler's measure of a core's speed, of which the fastest has 1024. 0 if unknown. */
static uint16_t read_capacity(const char *root, size_t core)
{
    char path[PRT_OS_PATH_CAPACITY];

    snprintf(path, sizeof path, "%s/sys/devices/system/cpu/cpu%zu/cpu_capacity", root, core);
    char *text = read_text(path);
    const unsigned long capacity = text ? strtoul(text, NULL, 10) : 0;

    prt_release(prt_default_allocator(), text);
    return (uint16_t)PRT_MIN(capacity, UINT16_MAX);
}

/* ---- The choice ---- */

static prt_core_set without_weakest(const char *root, const prt_core_set *allowed)
{
    uint16_t capacities[PRT_MAX_CORES] = {0}, least = UINT16_MAX, greatest = 0;
    prt_core_set stronger = {0};

    for (size_t core = 0; core < PRT_MAX_CORES; core++) {
        if (!prt_has_core(allowed, core))
            continue;
        capacities[core] = read_capacity(root, core);
        if (capacities[core] == 0)
            return *allowed;
        least = PRT_MIN(least, capacities[core]);
        greatest = PRT_MAX(greatest, capacities[core]);
    }
    if (100 * least >= LITTLE_PERCENT * greatest)
        return *allowed;
    for (size_t core = 0; core < PRT_MAX_CORES; core++)
        if (capacities[core] > least)
            prt_add_core(&stronger, core);
    return stronger;
}

prt_big_cores prt_read_big_cores(const char *root, const prt_core_set *allowed, uint32_t usual_id)
{
    enum { MAKER_SHIFT = 24, PART_SHIFT = 4, PART_MASK = 0xFFF };
    const designs known = read_designs(root, allowed);

    if (known.in_order.count > 0 && known.out_of_order.count > 0)
        return (prt_big_cores){.cores = known.out_of_order};

    prt_big_cores big = {.cores = without_weakest(root, allowed), .are_in_order = known.in_order.count > 0};

    /* With a little cluster and no word of designs, `usual_id` may be a little core's. Big ones are seldom in order. */
    if (known.in_order.count + known.out_of_order.count == 0 && big.cores.count == allowed->count)
        big.are_in_order = is_in_order(usual_id >> MAKER_SHIFT, usual_id >> PART_SHIFT & PART_MASK);
    return big;
}

/* The first answer stands, because a thread may be on another kind of core the next time. */
static uint32_t first_core_id(void)
{
    static _Atomic(uint32_t) first;
    uint32_t unknown = 0;

    atomic_compare_exchange_strong(&first, &unknown, prt_os_arm_core_id());
    return first;
}

prt_big_cores prt_find_big_cores(const prt_core_set *allowed)
{
    const size_t count = prt_os_performance_cores();
    prt_big_cores big = {0};

    if (count == 0)
        return prt_read_big_cores("", allowed, first_core_id());
    for (size_t core = 0; core < PRT_MIN(count, allowed->count); core++)
        prt_add_core(&big.cores, core);
    return big;
}

/* ---- Starting threads there ---- */

typedef struct confined_call {
    const prt_core_set *cores;
    void (*function)(void *);
    void *data;
} confined_call;

static void *call_confined(void *data)
{
    const confined_call *call = data;

    prt_os_set_affinity(call->cores);
    call->function(call->data);
    return NULL;
}

void prt_call_on_cores(const prt_core_set *cores, void (*function)(void *), void *data)
{
    confined_call call = {.cores = cores, .function = function, .data = data};
    prt_thread thread;

    if (prt_thread_start(&thread, call_confined, &call))
        prt_thread_join(&thread);
    else
        function(data);
}
