/* TfIdfVectorizer: counts the n-grams of each row that are in a pool. */
#include <inttypes.h>

#include "kernels/ops/common/dictionary.h"
#include "runtime/interface/operator.h"

typedef enum weighting { TERM_FREQUENCY, INVERSE_FREQUENCY, BOTH_FREQUENCIES } weighting;

typedef struct tf_idf_params {
    weighting mode;
    int64_t min_length, max_length, max_skips, output_length;
    prt_type pool_type;
    prt_dictionary *pools; /* of 1-grams, 2-grams, ... */
    size_t pool_count;
    prt_ints coordinates; /* for each n-gram of the pools in turn */
    prt_floats weights;
} tf_idf_params;

static prt_status parse_pools(prt_parse *parse, tf_idf_params *params)
{
    const prt_tensor strings = prt_attribute_as_tensor(parse, "pool_strings", PRT_ATTRIBUTE_STRINGS);
    const prt_tensor numbers = prt_attribute_as_tensor(parse, "pool_int64s", PRT_ATTRIBUTE_INTS);
    const prt_tensor *pool = prt_tensor_count(&strings) ? &strings : &numbers;
    const prt_ints starts = prt_attribute_ints(parse, "ngram_counts");
    const int64_t pool_size = pool->shape.dims[0];
    size_t grams = 0;

    if (pool_size == 0 || (pool == &strings && prt_tensor_count(&numbers) > 0))
        return prt_fail(parse->error, PRT_INVALID_MODEL, "exactly one of pool_strings and pool_int64s must be given");
    params->pool_type = pool->type;
    params->pool_count = starts.count;
    params->pools = prt_region_allocate(parse->region, starts.count, sizeof *params->pools);
    if (!params->pools)
        return prt_out_of_memory(parse->error);
    for (size_t i = 0; i < starts.count; i++) {
        const int64_t start = starts.items[i], end = i + 1 < starts.count ? starts.items[i + 1] : pool_size;

        if (start < 0 || end < start || end > pool_size || (size_t)(end - start) % (i + 1) != 0)
            return prt_fail(parse->error, PRT_INVALID_MODEL, "ngram_counts does not delimit whole %zu-grams", i + 1);
        params->pools[i] = (prt_dictionary){.elements = *pool,
                                            .first = (size_t)start,
                                            .width = i + 1,
                                            .count = (size_t)(end - start) / (i + 1),
                                            .order = NULL};
        PRT_TRY(prt_index_dictionary(parse, &params->pools[i]));
        grams += params->pools[i].count;
    }
    if (params->coordinates.count != grams || (params->weights.count != 0 && params->weights.count != grams))
        return prt_fail(parse->error, PRT_INVALID_MODEL,
                        "ngram_indexes and weights need an entry for each of %zu n-grams", grams);
    return PRT_OK;
}

static prt_status parse_tf_idf(prt_parse *parse)
{
    static const char *const modes[] = {"TF", "IDF", "TFIDF", NULL};
    tf_idf_params *params = parse->params;

    PRT_TRY(prt_require_attribute(parse, "mode"));
    params->mode = (weighting)prt_attribute_choice(parse, "mode", modes, TERM_FREQUENCY);
    params->min_length = prt_attribute_int(parse, "min_gram_length", 0);
    params->max_length = prt_attribute_int(parse, "max_gram_length", 0);
    params->max_skips = prt_attribute_int(parse, "max_skip_count", -1);
    params->coordinates = prt_attribute_ints(parse, "ngram_indexes");
    params->weights = prt_attribute_floats(parse, "weights");
    if (params->min_length < 1 || params->max_length < params->min_length || params->max_skips < 0)
        return prt_fail(parse->error, PRT_INVALID_MODEL,
                        "it needs 1 <= min_gram_length <= max_gram_length, and a max_skip_count from 0");
    for (size_t i = 0; i < params->coordinates.count; i++) {
        const int64_t coordinate = params->coordinates.items[i];

        if (coordinate < 0 || coordinate == INT64_MAX)
            return prt_fail(parse->error, PRT_INVALID_MODEL, "ngram_indexes cannot hold %" PRId64, coordinate);
        params->output_length = PRT_MAX(params->output_length, coordinate + 1);
    }
    return parse_pools(parse, params);
}

static prt_status infer_tf_idf(prt_call *call)
{
    const tf_idf_params *params = PRT_PARAMS(call, tf_idf_params);
    prt_shape shape = call->inputs[0]->shape;

    PRT_TRY(prt_expect_type(call, 0, "X", params->pool_type == PRT_STRING ? PRT_TYPE(PRT_STRING) : PRT_INDEX_TYPES));
    PRT_TRY(prt_expect_rank(call, 0, "X", 1, 2));
    shape.dims[shape.rank - 1] = params->output_length;
    return prt_set_output(call, 0, PRT_FLOAT32, &shape);
}

static void count_grams(const prt_call *call, const prt_dictionary *pool, size_t row, float *counts)
{
    const tf_idf_params *params = PRT_PARAMS(call, tf_idf_params);
    const prt_tensor *input = call->inputs[0];
    const size_t length = (size_t)input->shape.dims[input->shape.rank - 1];
    const uint64_t max_step = pool->width == 1 ? 1 : (uint64_t)params->max_skips + 1;

    for (size_t step = 1; step <= max_step && step * (pool->width - 1) < length; step++) {
        for (size_t start = 0; start + step * (pool->width - 1) < length; start++) {
            const int64_t gram = prt_find_key(pool, input, row * length + start, step);

            if (gram >= 0)
                counts[gram]++;
        }
    }
}

static void weigh_counts(const tf_idf_params *params, float *counts, float *output)
{
    for (int64_t i = 0; i < params->output_length; i++)
        output[i] = 0;
    for (size_t gram = 0; gram < params->coordinates.count; gram++) {
        const float weight = params->mode != TERM_FREQUENCY && params->weights.count ? params->weights.items[gram] : 1;
        float *target = &output[params->coordinates.items[gram]];

        if (counts[gram] > 0)
            *target = params->mode == INVERSE_FREQUENCY ? weight : *target + weight * counts[gram];
        counts[gram] = 0;
    }
}

static prt_status run_tf_idf(prt_call *call)
{
    const tf_idf_params *params = PRT_PARAMS(call, tf_idf_params);
    const size_t width = (size_t)params->output_length, rows = prt_tensor_count(call->outputs[0]) / width;
    float *counts = prt_scratch(call, params->coordinates.count, sizeof *counts);

    if (!counts)
        return prt_out_of_memory(call->error);
    for (size_t row = 0; row < rows; row++) {
        for (size_t i = 0, first_gram = 0; i < params->pool_count; first_gram += params->pools[i++].count)
            if ((int64_t)i + 1 >= params->min_length && (int64_t)i + 1 <= params->max_length)
                count_grams(call, &params->pools[i], row, counts + first_gram);
        weigh_counts(params, counts, (float *)call->outputs[0]->data + row * width);
    }
    return PRT_OK;
}

PRT_OPERATOR(onnx, TfIdfVectorizer, .since = 9, .types = PRT_INDEX_TYPES | PRT_TYPE(PRT_STRING), .min_inputs = 1,
             .max_inputs = 1, .params_size = sizeof(tf_idf_params), .parse = parse_tf_idf, .infer = infer_tf_idf,
             .run = run_tf_idf);
