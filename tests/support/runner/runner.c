/* Runs the tests where Criterion cannot. Debian has none for 32-bit Arm. And it starts its program anew for each test,
 * which a kernel refuses if that program is for an emulator. Here each test gets a fork.
 *
 * usage: rttest [--filter PATTERN] [--jobs COUNT] [--verbose], where PATTERN is an extended glob for SUITE/TEST. */
#include <fnmatch.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/base/os.h"
#include "tests/support/runner/criterion/criterion.h"

enum { MAX_JOBS = 64, MAX_NAME_BYTES = 256 };

/* A test's exit status. Passing is not 0, so that a test in which something calls exit(0) fails. */
enum { TEST_PASSED = 70, TEST_SKIPPED, TEST_FAILED };

/* The tests' limits on time are meant for a real processor. */
enum { EMULATOR_SLOWDOWN = 10 };

typedef struct job {
    pid_t process; /* 0 for a free place */
    char name[MAX_NAME_BYTES];
    double start;
} job;

typedef struct runner {
    const char *filter;
    size_t max_jobs, running, passed, failed, skipped;
    bool is_verbose;
    job jobs[MAX_JOBS];
} runner;

static runner_entry *entries;

void runner_add(runner_entry *entry)
{
    entry->next = entries;
    entries = entry;
}

static runner_entry suite_of(const runner_entry *test)
{
    for (const runner_entry *entry = entries; entry; entry = entry->next)
        if (!entry->body && strcmp(entry->suite, test->suite) == 0)
            return *entry;
    return (runner_entry){0};
}

/* ---- In a test's process ---- */

static runner_entry current_test, current_suite;
static atomic_bool has_failed;

static void finish_line(const char *format, va_list arguments)
{
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
}

void runner_fail(const char *file, int line, const char *claim, const char *format, ...)
{
    va_list arguments;

    has_failed = true;
    fprintf(stderr, "%s:%d: not so: %s.", file, line, claim);
    va_start(arguments, format);
    finish_line(format, arguments);
    va_end(arguments);
}

void runner_warn(const char *format, ...)
{
    va_list arguments;

    fputs("[WARN]", stderr);
    va_start(arguments, format);
    finish_line(format, arguments);
    va_end(arguments);
}

/* Forgets the function first, because a failed assertion in it ends the test again. */
static void call_once(void (**function)(void))
{
    void (*const called)(void) = *function;

    *function = NULL;
    if (called)
        called();
}

void runner_end_test(bool is_skipped)
{
    call_once(&current_test.fini);
    call_once(&current_suite.fini);
    if (has_failed)
        exit(TEST_FAILED);
    exit(is_skipped ? TEST_SKIPPED : TEST_PASSED);
}

static void run_test(const runner_entry *test)
{
    current_test = *test;
    current_suite = suite_of(test);
    alarm(EMULATOR_SLOWDOWN * (test->timeout ? test->timeout : current_suite.timeout));
    call_once(&current_suite.init);
    call_once(&current_test.init);
    test->body();
    runner_end_test(false);
}

/* ---- In the first process ---- */

static job *job_of(runner *tests, pid_t process)
{
    for (size_t i = 0; i < tests->max_jobs; i++)
        if (tests->jobs[i].process == process)
            return &tests->jobs[i];
    perror("rttest lost track of its tests");
    exit(EXIT_FAILURE);
}

static void await_test(runner *tests)
{
    int status = 0;
    job *ended = job_of(tests, wait(&status));
    const int outcome = WIFEXITED(status) ? WEXITSTATUS(status) : TEST_FAILED;

    if (outcome == TEST_SKIPPED) {
        tests->skipped++;
    } else if (outcome == TEST_PASSED) {
        tests->passed++;
        if (tests->is_verbose)
            fprintf(stderr, "[PASS] %s (%.1f s)\n", ended->name, prt_os_seconds() - ended->start);
    } else {
        tests->failed++;
        fprintf(stderr, "[FAIL] %s %s\n", ended->name, WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "");
    }
    ended->process = 0;
    tests->running--;
}

static void start_test(runner *tests, const runner_entry *test)
{
    job next = {0};

    snprintf(next.name, sizeof next.name, "%s/%s", test->suite, test->name);
    if (fnmatch(tests->filter, next.name, FNM_EXTMATCH) != 0)
        return;
    if (test->disabled || suite_of(test).disabled) {
        tests->skipped++;
        return;
    }
    if (tests->running == tests->max_jobs)
        await_test(tests);
    next.start = prt_os_seconds();
    next.process = fork();
    if (next.process == 0)
        run_test(test);
    if (next.process < 0) {
        perror("rttest cannot start a test");
        exit(EXIT_FAILURE);
    }
    *job_of(tests, 0) = next;
    tests->running++;
}

static bool read_flags(runner *tests, int count, char **arguments)
{
    static const struct option flags[] = {{"filter", required_argument, NULL, 'f'},
                                          {"jobs", required_argument, NULL, 'j'},
                                          {"verbose", no_argument, NULL, 'v'},
                                          {0}};

    for (int flag; (flag = getopt_long(count, arguments, "j:", flags, NULL)) != -1;) {
        if (flag == 'f')
            tests->filter = optarg;
        else if (flag == 'j')
            tests->max_jobs = strtoul(optarg, NULL, 10);
        else if (flag == 'v')
            tests->is_verbose = true;
        else
            return false;
    }
    if (tests->max_jobs > MAX_JOBS)
        tests->max_jobs = MAX_JOBS;
    return optind == count && tests->max_jobs > 0;
}

int main(int count, char **arguments)
{
    static runner tests = {.filter = "*"};

    tests.max_jobs = prt_os_affinity().count;
    if (!read_flags(&tests, count, arguments)) {
        fputs("usage: rttest [--filter PATTERN] [--jobs COUNT] [--verbose]\n", stderr);
        return EXIT_FAILURE;
    }
    for (const runner_entry *entry = entries; entry; entry = entry->next)
        if (entry->body)
            start_test(&tests, entry);
    while (tests.running > 0)
        await_test(&tests);
    printf("%zu passed, %zu failed, %zu skipped\n", tests.passed, tests.failed, tests.skipped);
    return tests.failed == 0 && tests.passed > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
