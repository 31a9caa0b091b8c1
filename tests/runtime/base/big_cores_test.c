/* Finding the big cores, from files laid out as Linux's are, and starting threads on them. The makers' and parts'
 * numbers are those in Arm's manuals and in cpuinfo. */
#include <pthreadpool.h>

#include "runtime/base/big_cores.h"
#include "runtime/base/parallel/pthreadpool_gate.h"
#include "tests/bench/shell.h"

TestSuite(big_cores, .init = enter_scratch_folder, .fini = leave_scratch_folder, .timeout = 60);

/* As a main ID register holds them. */
enum {
    UNLISTED = 0,
    A7 = 0x410FC075,
    A15 = 0x412FC0F3,
    A35 = 0x410FD042,
    A53 = 0x410FD034,
    A55 = 0x412FD050,
    A72 = 0x410FD083,
    A76 = 0x414FD0B0,
    A520 = 0x410FD801,
    A720 = 0x410FD811,
    X1 = 0x411FD440,
    X4 = 0x410FD821,
    KRYO_GOLD = 0x51DF804E,
    KRYO_SILVER = 0x51DF805E,
    ORYON = 0x513F0014,
    ICESTORM = 0x611F0221,
    FIRESTORM = 0x611F0231,
    KUNPENG = 0x481FD010 /* its part's number is a Cortex-A32's */
};

typedef struct cluster {
    size_t count;
    uint32_t id;
    unsigned capacity; /* 0 for no file */
} cluster;

typedef struct board {
    const char *name;
    cluster clusters[4];
    unsigned allowed, big; /* a bit for each core */
    bool is_in_order;
} board;

static void put(const char *path, const char *text)
{
    prt_os_replace_file(path, "", 0, text, strlen(text));
}

static void write_files(const board *given)
{
    char listing[4096] = "", path[256], number[16];
    size_t core = 0, length = 0;

    for (const cluster *next = given->clusters; next < given->clusters + PRT_COUNT(given->clusters); next++) {
        for (size_t i = 0; i < next->count; i++, core++) {
            snprintf(path, sizeof path, "%s/sys/devices/system/cpu/cpu%zu/cpu_capacity", given->name, core);
            snprintf(number, sizeof number, "%u\n", next->capacity);
            if (next->capacity > 0)
                put(path, number);
            if (next->id != UNLISTED)
                length += (size_t)snprintf(listing + length, sizeof listing - length,
                                           "processor\t: %zu\nmodel name\t: ARMv8 Processor rev 4 (v8l)\n"
                                           "CPU implementer\t: 0x%02x\nCPU architecture: 8\nCPU variant\t: 0x0\n"
                                           "CPU part\t: 0x%03x\nCPU revision\t: 4\n\n",
                                           core, next->id >> 24, next->id >> 4 & 0xFFF);
        }
    }
    snprintf(path, sizeof path, "%s/proc/cpuinfo", given->name);
    if (length > 0)
        put(path, listing);
}

static prt_core_set cores_in(unsigned mask)
{
    prt_core_set cores = {0};

    for (size_t core = 0; mask >> core; core++)
        if (mask >> core & 1)
            prt_add_core(&cores, core);
    return cores;
}

static bool are_same(prt_core_set a, prt_core_set b)
{
    return memcmp(&a, &b, sizeof a) == 0;
}

static void expect_boards(const board *boards, size_t count, uint32_t usual_id)
{
    for (const board *given = boards; given < boards + count; given++) {
        const prt_core_set allowed = cores_in(given->allowed);

        write_files(given);
        const prt_big_cores found = prt_read_big_cores(given->name, &allowed, usual_id);
        cr_expect(are_same(found.cores, cores_in(given->big)), "%s has %#x", given->name, found.cores.bits[0]);
        cr_expect_eq(found.are_in_order, given->is_in_order, "%s", given->name);
    }
}

Test(big_cores, only_the_little_cluster_is_left_out)
{
    static const board boards[] = {
        {"RK3399", {{4, A53, 381}, {2, A72, 1024}}, 0x3F, 0x30, false},
        {"RK3588", {{4, A55, 414}, {4, A76, 1024}}, 0xFF, 0xF0, false},
        {"big cores first", {{4, A15, 1024}, {4, A7, 539}}, 0xFF, 0x0F, false},
        {"1+3+4", {{4, KRYO_SILVER, 378}, {3, KRYO_GOLD, 871}, {1, KRYO_GOLD, 1024}}, 0xFF, 0xF0, false},
        {"slow middle cores", {{4, A55, 160}, {2, A76, 498}, {2, X1, 1024}}, 0xFF, 0xF0, false},
        {"1+5+2", {{2, A520, 379}, {3, A720, 923}, {2, A720, 867}, {1, X4, 1024}}, 0xFF, 0xFC, false},
        {"two little clusters", {{2, A53, 300}, {4, A53, 450}, {2, A72, 1024}}, 0xFF, 0xC0, false},
        {"little cores out of order", {{4, ICESTORM, 459}, {4, FIRESTORM, 1024}}, 0xFF, 0xF0, false},
    };

    expect_boards(boards, PRT_COUNT(boards), A53);
}

Test(big_cores, cores_that_are_alike_are_all_used)
{
    static const board boards[] = {
        {"A72", {{4, A72, 1024}}, 0x0F, 0x0F, false},
        {"A35", {{4, A35, 1024}}, 0x0F, 0x0F, true},
        {"A7", {{2, A7, 0}}, 0x03, 0x03, true},
        {"two clocks", {{4, A53, 1024}, {4, A53, 768}}, 0xFF, 0xFF, true},
        {"no little cluster", {{6, ORYON, 765}, {2, ORYON, 1024}}, 0xFF, 0xFF, false},
        {"another maker", {{4, KUNPENG, 1024}}, 0x0F, 0x0F, false},
    };

    expect_boards(boards, PRT_COUNT(boards), A76);
}

Test(big_cores, only_allowed_cores_count)
{
    static const board boards[] = {
        {"little only", {{4, A55, 414}, {4, A76, 1024}}, 0x0F, 0x0F, true},
        {"some of each", {{4, A55, 414}, {4, A76, 1024}}, 0x63, 0x60, false},
        {"one", {{4, A55, 414}, {4, A76, 1024}}, 0x02, 0x02, true},
        {"some offline", {{4, A55, 414}, {2, UNLISTED, 0}, {2, A76, 1024}}, 0xCF, 0xC0, false},
        {"big offline", {{4, A53, 381}, {2, UNLISTED, 1024}}, 0x0F, 0x0F, true},
    };

    expect_boards(boards, PRT_COUNT(boards), A76);
}

Test(big_cores, either_kind_of_file_may_be_missing)
{
    static const board boards[] = {
        {"no sys", {{4, A53, 0}, {2, A72, 0}}, 0x3F, 0x30, false},
        {"no proc", {{4, UNLISTED, 381}, {2, UNLISTED, 1024}}, 0x3F, 0x30, false},
        {"half of sys", {{4, UNLISTED, 0}, {2, UNLISTED, 1024}}, 0x3F, 0x3F, true},
        {"neither", {{4, UNLISTED, 0}}, 0x0F, 0x0F, true},
    };
    const prt_core_set unnamed = {.count = 1};

    expect_boards(boards, PRT_COUNT(boards), A53);
    cr_expect_eq(prt_read_big_cores("no sys", &unnamed, 0).cores.count, 1);
}

/* ---- Starting threads ---- */

enum { POOL_THREADS = 3 };

typedef struct survey {
    struct pthreadpool *pool;
    pthread_t caller;
    prt_core_set wanted;
    atomic_size_t arrived, confined;
} survey;

static void start_pool(void *data)
{
    ((survey *)data)->pool = prt_pthreadpool_create(POOL_THREADS);
}

/* Each task waits for the others, so that every thread takes one. */
static void report_affinity(void *data, size_t index)
{
    survey *threads = data;

    (void)index;
    if (!pthread_equal(pthread_self(), threads->caller) && are_same(prt_os_affinity(), threads->wanted))
        threads->confined++;
    for (threads->arrived++; threads->arrived < POOL_THREADS;)
        prt_os_yield();
}

Test(big_cores, a_pool_stays_on_its_cores_and_the_caller_keeps_its_own)
{
    const prt_core_set allowed = prt_os_affinity();
    survey threads = {.caller = pthread_self()};

    for (size_t core = PRT_MAX_CORES; threads.wanted.count == 0; core--)
        if (prt_has_core(&allowed, core))
            prt_add_core(&threads.wanted, core);
    prt_call_on_cores(&threads.wanted, start_pool, &threads);
    cr_assert_not_null(threads.pool);
    pthreadpool_parallelize_1d(threads.pool, report_affinity, &threads, POOL_THREADS, 0);
    cr_expect_eq(threads.confined, POOL_THREADS - 1);
    cr_expect(are_same(prt_os_affinity(), allowed));
    prt_pthreadpool_destroy(threads.pool);
}
