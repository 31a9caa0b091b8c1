/* A pool of forked workers, each fed cases over a socket and killed if one takes too long. */
#include "bench/rtconform/workers.h"

#include "backends/backends.h"
#include "bench/common/console.h"
#include "bench/common/files.h"
#include "bench/common/shared_flags.h"
#include "runtime/base/options.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/prctl.h>
#endif

typedef enum message_kind { CASE_PASSED, CASE_FAILED, WARNING, NO_DEVICE } message_kind;

typedef struct message {
    message_kind kind;
    char text[PRT_MESSAGE_CAPACITY];
} message;

typedef struct worker {
    pid_t process; /* 0 if there is none */
    int channel;
    golden_case *item; /* NULL when idle */
    double started, timeout;
} worker;

typedef struct pool {
    case_list cases;
    const worker_settings *settings;
    prt_region *region;
    worker *workers;
    struct pollfd *waits;
    size_t worker_count;
    bool *is_finished;
} pool;

/* ---- In a worker ---- */

static void send_message(int channel, message_kind kind, const char *text)
{
    message outgoing = {.kind = kind};
    snprintf(outgoing.text, sizeof outgoing.text, "%s", text);
    if (send(channel, &outgoing, sizeof outgoing, 0) < 0)
        _exit(EXIT_CANNOT_RUN);
}

static void forward_warning(void *channel, const char *text)
{
    send_message(*(const int *)channel, WARNING, text);
}

/* PoCL reads its whole library of built-in functions again whenever a process has closed its last context. Holding
 * the device open from case to case halves the time of a suite. On a failure this gives NULL, and each case says why.
 */
static void *hold_device_open(const prt_options *options)
{
    prt_error error;
    void *device = NULL;

    if (options->backend != PRT_BACKEND_GPU || prt_backend_opencl.open(options, &device, &error) != PRT_OK)
        return NULL;
    return device;
}

static _Noreturn void serve(const pool *state, int channel)
{
    prt_options *options = state->settings->each.options;
    prt_device_info device;
    prt_error error;
    size_t index = 0;

#ifdef __linux__
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* elsewhere, an orphan ends after its case */
#endif
    fcntl(channel, F_SETFD, FD_CLOEXEC);
    dup2(STDERR_FILENO, STDOUT_FILENO); /* some drivers print */
    prt_options_set_warning_handler(options, forward_warning, &channel);
    if (options->backend == PRT_BACKEND_GPU &&
        prt_device_describe((size_t)PRT_MAX(options->device, 0), &device, &error) != PRT_OK)
        send_message(channel, NO_DEVICE, error.message);

    void *held_device = hold_device_open(options);

    while (recv(channel, &index, sizeof index, MSG_WAITALL) == sizeof index) {
        const bool ok = run_case(state->cases.items[index].path, &state->settings->each, &error) == PRT_OK;
        send_message(channel, ok ? CASE_PASSED : CASE_FAILED, ok ? "" : error.message);
    }
    if (held_device)
        prt_backend_opencl.close(held_device);
    exit(EXIT_FINE);
}

/* ---- In the parent ---- */

static void start_worker(pool *state, worker *child)
{
    int ends[2];

    fflush(stdout);
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        stop("cannot start a worker: %s", strerror(errno));
    const pid_t process = fork();
    if (process < 0)
        stop("cannot start a worker: %s", strerror(errno));
    if (process == 0) {
        close(ends[0]);
        for (size_t i = 0; i < state->worker_count; i++)
            if (state->workers[i].process)
                close(state->workers[i].channel);
        serve(state, ends[1]);
    }
    close(ends[1]);
    *child = (worker){.process = process, .channel = ends[0]};
}

/* Returns the status from waitpid. A living worker ends when its channel closes. */
static int end_worker(worker *child)
{
    int status = 0;
    close(child->channel);
    waitpid(child->process, &status, 0);
    child->process = 0;
    return status;
}

static const char *describe_end(int status, prt_region *region)
{
    if (WIFSIGNALED(status))
        return format_text(region, "crashed: %s", strsignal(WTERMSIG(status)));
    return format_text(region, "crashed: exit status %d", WEXITSTATUS(status));
}

static double default_timeout(const golden_case *item, prt_region *region)
{
    struct stat info;
    const double megabytes = stat(case_model_path(item->path, region), &info) == 0 ? 1e-6 * (double)info.st_size : 0;
    return round(60 + 10 * megabytes);
}

static void assign_case(pool *state, worker *child, size_t index)
{
    if (!child->process)
        start_worker(state, child);
    child->item = &state->cases.items[index];
    child->started = clock_seconds();
    child->timeout =
        state->settings->timeout > 0 ? state->settings->timeout : default_timeout(child->item, state->region);
    /* If the worker is dead, the next poll says so. */
    send(child->channel, &index, sizeof index, 0);
}

static void finish_case(pool *state, worker *child, bool ok, const char *reason)
{
    child->item->ok = ok;
    child->item->reason = reason;
    child->item->seconds = clock_seconds() - child->started;
    state->is_finished[child->item - state->cases.items] = true;
    child->item = NULL;
}

static void read_message(pool *state, worker *child)
{
    message incoming;

    if (recv(child->channel, &incoming, sizeof incoming, MSG_WAITALL) != sizeof incoming)
        finish_case(state, child, false, describe_end(end_worker(child), state->region));
    else if (incoming.kind == NO_DEVICE)
        stop("%s", incoming.text);
    else if (incoming.kind == WARNING)
        warn_once(NULL, incoming.text);
    else
        finish_case(state, child, incoming.kind == CASE_PASSED, format_text(state->region, "%s", incoming.text));
}

static void wait_for_workers(pool *state)
{
    for (size_t i = 0; i < state->worker_count; i++)
        state->waits[i] =
            (struct pollfd){.fd = state->workers[i].item ? state->workers[i].channel : -1, .events = POLLIN};
    if (poll(state->waits, state->worker_count, 100) < 0 && errno != EINTR)
        stop("cannot wait for the workers: %s", strerror(errno));

    for (size_t i = 0; i < state->worker_count; i++) {
        worker *child = &state->workers[i];
        if (!child->item)
            continue;
        if (state->waits[i].revents) {
            read_message(state, child);
        } else if (clock_seconds() - child->started > child->timeout) {
            kill(child->process, SIGKILL);
            end_worker(child);
            finish_case(state, child, false, format_text(state->region, "timed out after %g s", child->timeout));
        }
    }
}

static bool end_workers(pool *state)
{
    bool all_fine = true;

    for (size_t i = 0; i < state->worker_count; i++) {
        const int status = state->workers[i].process ? end_worker(&state->workers[i]) : 0;
        if (status != 0) {
            print_warning("after its last case, a worker %s", describe_end(status, state->region));
            all_fine = false;
        }
    }
    return all_fine;
}

bool run_cases(case_list cases, const worker_settings *settings, void (*finished)(void *data, golden_case *item),
               void *data, prt_region *region)
{
    const size_t worker_count = PRT_MIN(settings->jobs, cases.count);
    pool state = {.cases = cases,
                  .settings = settings,
                  .region = region,
                  .workers = ALLOCATE(region, worker_count, worker),
                  .waits = ALLOCATE(region, worker_count, struct pollfd),
                  .worker_count = worker_count,
                  .is_finished = ALLOCATE(region, cases.count, bool)};

    for (size_t assigned = 0, reported = 0; reported < cases.count;) {
        for (size_t i = 0; i < worker_count && assigned < cases.count; i++)
            if (!state.workers[i].item)
                assign_case(&state, &state.workers[i], assigned++);
        show_progress("cases", reported, cases.count);
        wait_for_workers(&state);
        while (reported < cases.count && state.is_finished[reported])
            finished(data, &cases.items[reported++]);
    }
    return end_workers(&state);
}
