/* Runs each case on several contexts of one plan at once.
 *
 * usage: contexts_test CASE... */
#include <pthread.h>
#include <stdio.h>

#include "bench/common/console.h"
#include "tests/races/case_run.h"

/* The first round binds, and the second runs while other contexts may still be binding. */
enum { CONTEXTS = 3, ROUNDS = 2 };

static void *use_own_context(void *plan)
{
    prt_context *context = open_case(plan);

    for (int round = 0; round < ROUNDS; round++)
        run_and_compare(plan, context);
    prt_context_destroy(context);
    return NULL;
}

static void share_plan(const char *folder, prt_backend_choice backend)
{
    /* With the default count the contexts share their workers. The sanitizer cannot see into XNNPACK's pthreadpool. */
    case_plan plan = plan_case(folder, backend, backend == PRT_BACKEND_REF ? 0 : 1);
    pthread_t threads[CONTEXTS];

    for (size_t i = 0; i < CONTEXTS; i++)
        if (pthread_create(&threads[i], NULL, use_own_context, &plan) != 0)
            stop("cannot start a thread");
    for (size_t i = 0; i < CONTEXTS; i++)
        pthread_join(threads[i], NULL);
    destroy_case_plan(&plan);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        share_plan(argv[i], PRT_BACKEND_CPU);
        share_plan(argv[i], PRT_BACKEND_REF);
        share_plan(argv[i], PRT_BACKEND_XNNPACK);
    }
    printf("%d cases ran on %d contexts at once, on cpu, ref and xnnpack\n", argc - 1, CONTEXTS);
    return 0;
}
