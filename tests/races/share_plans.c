/* For ThreadSanitizer, under which Criterion cannot start: runs golden cases on several contexts of one plan at once,
 * while the main thread cancels one of them.
 *
 * usage: share_plans CASE... */
#include <pthread.h>
#include <stdio.h>

#include "bench/tensors/compare.h"
#include "bench/tensors/onnx_value.h"
#include "runtime/base/options.h"

enum { WORKERS = 3, ROUNDS = 3 };

typedef struct worker {
    const char *data_set;
    prt_context *context;
    prt_region region;
    prt_error error;
    bool may_be_cancelled;
    pthread_t thread;
} worker;

static prt_status set_inputs(worker *self, const prt_model *model)
{
    for (size_t i = 0; i < prt_model_input_count(model); i++) {
        const prt_port *port = prt_model_input(model, i);
        const char *path = numbered_file(&self->region, self->data_set, "input", i);
        prt_tensor value;

        PRT_TRY(read_onnx_value(path, port, &self->region, &value, &self->error));

        const prt_array array = array_of_tensor(&self->region, &value);
        PRT_TRY(prt_context_set_input(self->context, port->name, &array, &self->error));
    }
    return PRT_OK;
}

static prt_status check_outputs(worker *self, const prt_model *model)
{
    for (size_t i = 0; i < prt_model_output_count(model); i++) {
        const prt_port *port = prt_model_output(model, i);
        const char *path = numbered_file(&self->region, self->data_set, "output", i);
        prt_tensor expected;
        prt_array array;

        PRT_TRY(read_onnx_value(path, port, &self->region, &expected, &self->error));
        PRT_TRY(prt_context_get_output(self->context, port->name, &array, &self->error));

        const prt_tensor actual = tensor_of_array(&self->region, &array);
        const comparison result = compare_values(&actual, &expected, (tolerance){.rtol = 1e-4, .atol = 1e-5});
        if (!result.ok)
            return prt_fail(&self->error, PRT_INVALID_INPUT, "%s: %s", path, result.summary);
    }
    return PRT_OK;
}

/* Returns NULL, or the message of a failure. */
static void *work(void *data)
{
    worker *self = data;
    const prt_model *model = prt_context_model(self->context);
    prt_status status = set_inputs(self, model);

    for (int round = 0; round < ROUNDS && status == PRT_OK; round++) {
        status = prt_context_run(self->context, &self->error);
        if (status == PRT_OK)
            status = check_outputs(self, model);
        else if (status == PRT_CANCELLED && self->may_be_cancelled)
            status = PRT_OK;
    }
    return status == PRT_OK ? NULL : self->error.message;
}

static prt_status run_workers(const prt_plan *plan, const char *data_set, prt_error *error)
{
    worker workers[WORKERS];
    prt_status status = PRT_OK;
    size_t started = 0;

    for (; started < WORKERS && status == PRT_OK; started += status == PRT_OK) {
        worker *each = &workers[started];

        *each = (worker){.data_set = data_set, .region = new_region(), .may_be_cancelled = started == 0};
        status = prt_context_create(plan, &each->context, error);
        if (status == PRT_OK && pthread_create(&each->thread, NULL, work, each) != 0)
            status = prt_fail(error, PRT_OUT_OF_MEMORY, "cannot start a thread");
    }
    if (started > 0)
        prt_context_cancel(workers[0].context);
    for (size_t i = 0; i < started; i++) {
        void *message = NULL;

        pthread_join(workers[i].thread, &message);
        if (message)
            status = prt_fail(error, PRT_INVALID_INPUT, "%s", (const char *)message);
        prt_context_destroy(workers[i].context);
        prt_region_release(&workers[i].region);
    }
    return status;
}

static prt_status share_plan(const char *folder, prt_backend_choice backend, prt_error *error)
{
    prt_options options = *prt_options_or_defaults(NULL);
    prt_region region = new_region();
    prt_model *model = NULL;
    prt_plan *plan = NULL;

    /* The sanitizer cannot see how pthreadpool, which is not instrumented, orders its workers. */
    options.threads = 1;
    options.backend = backend;

    prt_status status = prt_model_load_file(join_path(&region, folder, "model.onnx"), &options, &model, error);
    if (status == PRT_OK)
        status = prt_plan_create(model, &options, &plan, error);
    if (status == PRT_OK)
        status = run_workers(plan, join_path(&region, folder, "test_data_set_0"), error);
    prt_plan_destroy(plan);
    prt_model_destroy(model);
    prt_region_release(&region);
    return status;
}

int main(int argc, char **argv)
{
    prt_error error;

    for (int i = 1; i < argc; i++) {
        for (prt_backend_choice backend = PRT_BACKEND_CPU; backend < PRT_BACKEND_GPU; backend++) {
            if (share_plan(argv[i], backend, &error) != PRT_OK) {
                fprintf(stderr, "%s\n", error.message);
                return 1;
            }
        }
    }
    printf("%d cases ran on %d contexts at once, on cpu, ref and xnnpack\n", argc - 1, WORKERS);
    return 0;
}
