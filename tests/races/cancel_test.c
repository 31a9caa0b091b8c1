/* Cancels a run from another thread while its first step is under way. The run must stop before its second step, and
 * the context's next run must be right. Each case needs at least two steps.
 *
 * usage: cancel_test CASE... */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>

#include "bench/common/console.h"
#include "runtime/exec/inspect.h"
#include "tests/races/case_run.h"

/* The flags are relaxed, so that the sanitizer sees no order between the threads but what the library makes. */
typedef struct handshake {
    prt_context *context;
    atomic_bool is_running, is_cancelled;
    size_t steps_begun;
} handshake;

static void wait_for(atomic_bool *flag)
{
    while (!atomic_load_explicit(flag, memory_order_relaxed))
        sched_yield();
}

static prt_status hold_step_until_cancelled(void *data, prt_frame *frame, prt_step *step)
{
    handshake *state = data;

    (void)frame;
    (void)step;
    state->steps_begun++;
    atomic_store_explicit(&state->is_running, true, memory_order_relaxed);
    wait_for(&state->is_cancelled);
    return PRT_OK;
}

static void *cancel_once_running(void *data)
{
    handshake *state = data;

    wait_for(&state->is_running);
    prt_context_cancel(state->context);
    atomic_store_explicit(&state->is_cancelled, true, memory_order_relaxed);
    return NULL;
}

static void cancel_case(const char *folder)
{
    case_plan plan = plan_case(folder, PRT_BACKEND_CPU, 1);
    handshake state = {.context = open_case(&plan)};
    const prt_observer observer = {.before = hold_step_until_cancelled, .data = &state};
    pthread_t canceller;

    prt_context_set_observer(state.context, &observer);
    if (pthread_create(&canceller, NULL, cancel_once_running, &state) != 0)
        stop("cannot start a thread");

    const prt_status status = prt_context_run(state.context, NULL);

    state.is_running = true; /* in case the run failed before its first step */
    pthread_join(canceller, NULL);
    if (status != PRT_CANCELLED || state.steps_begun != 1)
        stop("%s: the cancel did not land: the run began %zu steps, and gave status %d", folder, state.steps_begun,
             status);

    prt_context_set_observer(state.context, NULL);
    run_and_compare(&plan, state.context);
    prt_context_destroy(state.context);
    destroy_case_plan(&plan);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        cancel_case(argv[i]);
    printf("%d runs were cancelled from another thread, and stopped at the next step\n", argc - 1);
    return 0;
}
