/* Defines an operator of its own, and runs a model that uses it:
 *
 *     custom_operator examples/custom_operator.onnx
 *
 * The model has one input of eight float32 samples, and one node: com.example.Smooth, with the attribute decay = 0.5.
 */
#include <stdio.h>

#include "plumbrt.h"

static prt_status describe_smooth(void *user_data, prt_operation *operation)
{
    prt_array samples, decay;

    (void)user_data;
    if (!prt_operation_input(operation, 0, &samples) || samples.type != PRT_FLOAT32 || samples.rank != 1)
        return prt_operation_fail(operation, PRT_INVALID_MODEL, "the input must be a vector of float32");
    if (!prt_operation_attribute(operation, "decay", &decay) || decay.type != PRT_FLOAT32 || decay.rank != 0)
        return prt_operation_fail(operation, PRT_INVALID_MODEL, "decay must be a float");
    return prt_operation_set_output(operation, 0, PRT_FLOAT32, samples.rank, samples.dims);
}

/* An exponential moving average. */
static prt_status run_smooth(void *user_data, prt_operation *operation)
{
    float *smoothed = prt_operation_output(operation, 0);
    prt_array samples, decay;
    float average = 0;

    (void)user_data;
    prt_operation_input(operation, 0, &samples);
    prt_operation_attribute(operation, "decay", &decay);
    for (int64_t i = 0; i < samples.dims[0]; i++) {
        average += (1 - *(const float *)decay.data) * (((const float *)samples.data)[i] - average);
        smoothed[i] = average;
    }
    return PRT_OK;
}

static prt_status open_with_smooth(const char *path, prt_context **context, prt_error *error)
{
    static const char *const attributes[] = {"decay", NULL};
    prt_options *options = NULL;
    prt_status status = prt_options_create(NULL, &options, error);

    if (status == PRT_OK)
        status = prt_options_add_operator(options, "com.example", "Smooth", attributes, describe_smooth, run_smooth,
                                          NULL, error);
    if (status == PRT_OK)
        status = prt_context_open(path, options, context, error);
    prt_options_destroy(options);
    return status;
}

int main(int argc, char **argv)
{
    const float samples[] = {8, 8, 8, 8, 0, 0, 0, 0};
    const prt_array input = {.type = PRT_FLOAT32, .rank = 1, .dims = (const int64_t[]){8}, .data = samples};
    prt_context *context = NULL;
    prt_array output;
    prt_error error;

    if (argc != 2) {
        fprintf(stderr, "usage: %s MODEL\n", argv[0]);
        return 2;
    }
    if (open_with_smooth(argv[1], &context, &error) != PRT_OK ||
        prt_context_set_input(context, NULL, &input, &error) != PRT_OK || prt_context_run(context, &error) != PRT_OK ||
        prt_context_get_output(context, NULL, &output, &error) != PRT_OK) {
        fprintf(stderr, "%s\n", error.message);
        prt_context_destroy(context);
        return 2;
    }
    for (int64_t i = 0; i < output.dims[0]; i++)
        printf("%g\n", ((const float *)output.data)[i]);
    prt_context_destroy(context);
    return 0;
}
