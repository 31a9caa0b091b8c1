/* Normalizer: divides each sample by its norm, unless that is zero. */
#include <math.h>

#include "kernels/ops/ml/samples.h"

typedef enum norm_kind { MAX_NORM, L1_NORM, L2_NORM } norm_kind;

static prt_status parse_normalizer(prt_parse *parse)
{
    static const char *const names[] = {"MAX", "L1", "L2", NULL};

    *(norm_kind *)parse->params = (norm_kind)prt_attribute_choice(parse, "norm", names, MAX_NORM);
    return PRT_OK;
}

static prt_status infer_normalizer(prt_call *call)
{
    PRT_TRY(prt_infer_samples(call));
    PRT_GEOMETRY(call, prt_samples_geometry)->columns = prt_feature_count(call);
    return prt_set_output(call, 0, PRT_FLOAT32, &call->inputs[0]->shape);
}

/* MAX is the largest value, and not the largest magnitude. It passes over NaNs. */
static double norm_of(norm_kind kind, const double *values, size_t count)
{
    double norm = kind == MAX_NORM ? -INFINITY : 0;

    for (size_t i = 0; i < count; i++) {
        if (kind == MAX_NORM)
            norm = values[i] > norm ? values[i] : norm;
        else
            norm += kind == L1_NORM ? fabs(values[i]) : values[i] * values[i];
    }
    return kind == L2_NORM ? sqrt(norm) : norm;
}

static void normalize(const prt_sample_block *block)
{
    const norm_kind kind = *PRT_PARAMS(block->call, norm_kind);

    for (size_t row = 0; row < block->count * block->features; row += block->features) {
        const double norm = norm_of(kind, block->values + row, block->features);
        const double factor = norm == 0 ? 1 : 1 / norm;

        for (size_t i = row; i < row + block->features; i++)
            block->scores[i] = block->values[i] * factor;
    }
}

static prt_status run_normalizer(prt_call *call)
{
    return prt_score_samples(call, &(prt_scorer){.score = normalize});
}

PRT_OPERATOR(ml, Normalizer, .since = 1, .types = PRT_FEATURE_TYPES, .min_inputs = 1, .max_inputs = 1,
             .params_size = sizeof(norm_kind), .geometry_size = sizeof(prt_samples_geometry), .parse = parse_normalizer,
             .infer = infer_normalizer, .run = run_normalizer, .reduction_length = prt_feature_count);
