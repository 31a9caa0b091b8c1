/* The shapes of classifiers and regressors, and the division of their samples among threads. */
#include "kernels/ops/ml/samples.h"

#include <string.h>

#include "kernels/ops/common/dictionary.h"
#include "kernels/ops/common/doubles.h"

/* The features and scores of a block should stay in the second-level cache. */
enum { BLOCK_DOUBLES = 16384 };

prt_status prt_parse_class_labels(prt_parse *parse, const char *integers_name, prt_tensor *labels)
{
    const prt_tensor integers = prt_attribute_as_tensor(parse, integers_name, PRT_ATTRIBUTE_INTS);
    const prt_tensor strings = prt_attribute_as_tensor(parse, "classlabels_strings", PRT_ATTRIBUTE_STRINGS);
    const bool has_integers = prt_tensor_count(&integers) > 0, has_strings = prt_tensor_count(&strings) > 0;

    *labels = has_strings ? strings : integers;
    if (has_integers == has_strings)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "exactly one of %s and classlabels_strings must hold labels",
                        integers_name);
    return PRT_OK;
}

prt_status prt_infer_samples(prt_call *call)
{
    prt_samples_geometry *geometry = PRT_GEOMETRY(call, prt_samples_geometry);
    const prt_shape *shape = &call->inputs[0]->shape;

    PRT_TRY(prt_expect_rank(call, 0, "X", 1, 2));
    geometry->samples = prt_shape_product(shape, 0, shape->rank - 1);
    geometry->features = (size_t)shape->dims[shape->rank - 1];
    return PRT_OK;
}

size_t prt_feature_count(const prt_call *call)
{
    return PRT_GEOMETRY(call, prt_samples_geometry)->features;
}

prt_status prt_expect_features(prt_call *call, size_t features)
{
    if (prt_feature_count(call) == features)
        return PRT_OK;
    return prt_fail(call->error, PRT_INVALID_MODEL, "X has shape %s, but the model has %zu features",
                    prt_shape_text(&call->inputs[0]->shape).text, features);
}

static prt_status set_scores(prt_call *call, size_t output, prt_type type, size_t columns)
{
    prt_samples_geometry *geometry = PRT_GEOMETRY(call, prt_samples_geometry);

    geometry->columns = columns;
    geometry->scores_output = output;
    return prt_set_output(call, output, type, &(prt_shape){2, {(int64_t)geometry->samples, (int64_t)columns}});
}

prt_status prt_set_regressor_output(prt_call *call, prt_type type, size_t columns)
{
    return set_scores(call, 0, type, columns);
}

prt_status prt_set_classifier_outputs(prt_call *call, const prt_tensor *labels, size_t columns)
{
    const size_t samples = PRT_GEOMETRY(call, prt_samples_geometry)->samples;

    PRT_TRY(prt_set_output(call, 0, labels->type, &(prt_shape){1, {(int64_t)samples}}));
    return set_scores(call, 1, PRT_FLOAT32, columns);
}

/* A linear model would spend a third of its time here if floats were widened one by one. */
static void load_features(const prt_tensor *x, size_t first, size_t count, bool keeps_doubles, double *values)
{
    enum { GROUP = 8 };
    const size_t grouped = x->type == PRT_FLOAT32 ? count - count % GROUP : 0;

    for (size_t i = 0; i < grouped; i += GROUP) {
        float group[GROUP];

        memcpy(group, (const char *)x->data + (first + i) * sizeof *group, sizeof group);
#pragma GCC unroll 8
        for (size_t j = 0; j < GROUP; j++)
            values[i + j] = group[j];
    }
    prt_load_doubles(x->data, x->type, first + grouped, count - grouped, values + grouped);
    for (size_t i = grouped; i < count && !keeps_doubles; i++)
        values[i] = (float)values[i];
}

typedef struct scoring {
    const prt_call *call;
    const prt_scorer *scorer;
    size_t block_samples, worker_doubles;
    double *memory;
} scoring;

static void score_block(void *data, size_t worker, size_t index)
{
    const scoring *job = data;
    const prt_samples_geometry *geometry = PRT_GEOMETRY(job->call, prt_samples_geometry);
    const prt_tensor *x = job->call->inputs[0];
    prt_tensor *output = prt_output(job->call, geometry->scores_output);
    const size_t first = index * job->block_samples, count = PRT_MIN(job->block_samples, geometry->samples - first);
    double *values = job->memory + worker * job->worker_doubles;
    double *scores = values + count * geometry->features;

    load_features(x, first * geometry->features, count * geometry->features, job->scorer->keeps_doubles, values);
    job->scorer->score(&(prt_sample_block){.call = job->call,
                                           .first = first,
                                           .count = count,
                                           .features = geometry->features,
                                           .columns = geometry->columns,
                                           .values = values,
                                           .scores = scores,
                                           .workspace = scores + count * geometry->columns});
    if (output)
        prt_store_doubles(output->data, output->type, first * geometry->columns, count * geometry->columns, scores);
}

prt_status prt_score_samples(prt_call *call, const prt_scorer *scorer)
{
    const prt_samples_geometry *geometry = PRT_GEOMETRY(call, prt_samples_geometry);
    const size_t sample_doubles =
        geometry->features + geometry->columns + prt_divide_up(scorer->bytes_per_sample, sizeof(double));

    PRT_ASSERT(geometry->samples > 0 && sample_doubles > 0);

    const size_t fitting = PRT_MAX(BLOCK_DOUBLES / sample_doubles, 1);
    scoring job = {.call = call, .scorer = scorer, .block_samples = PRT_MIN(geometry->samples, PRT_MAX_BLOCK_SAMPLES)};

    job.block_samples = PRT_MIN(job.block_samples, fitting);
    job.worker_doubles = job.block_samples * sample_doubles + prt_divide_up(scorer->block_bytes, sizeof(double));
    job.memory = prt_scratch_matrix(call, prt_worker_count(call), job.worker_doubles);
    if (!job.memory)
        return prt_out_of_memory(call->error);
    prt_parallel_for(call, prt_divide_up(geometry->samples, job.block_samples), score_block, &job);
    return PRT_OK;
}

void prt_write_label(const prt_sample_block *block, size_t sample, const prt_tensor *labels, size_t winner)
{
    prt_tensor *output = block->call->outputs[0];

    PRT_ASSERT(winner < (size_t)labels->shape.dims[0]);
    if (labels->type == PRT_STRING)
        ((prt_string *)output->data)[block->first + sample] = ((const prt_string *)labels->data)[winner];
    else
        ((int64_t *)output->data)[block->first + sample] = ((const int64_t *)labels->data)[winner];
}
