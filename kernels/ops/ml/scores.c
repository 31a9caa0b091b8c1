/* The post-transforms, and the choice of a class. */
#include "kernels/ops/ml/scores.h"

#include <math.h>

prt_post_transform prt_parse_post_transform(prt_parse *parse)
{
    static const char *const names[] = {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT", NULL};

    return (prt_post_transform)prt_attribute_choice(parse, "post_transform", names, PRT_POST_NONE);
}

prt_post_transform prt_effective_transform(prt_post_transform transform, size_t columns)
{
    return columns == 1 && transform != PRT_POST_PROBIT ? PRT_POST_NONE : transform;
}

double prt_logistic(double score)
{
    return 1 / (1 + exp(-score));
}

/* The inverse of the normal distribution function, by bisection. */
static double probit(double probability)
{
    double low = -40, high = 40;

    if (probability == 0)
        return -INFINITY;
    if (probability == 1)
        return INFINITY;
    if (!(probability > 0 && probability < 1))
        return NAN;
    for (int step = 0; step < 64; step++) {
        const double middle = (low + high) / 2;

        if (erfc(-middle * M_SQRT1_2) / 2 < probability)
            low = middle;
        else
            high = middle;
    }
    return probability == 0.5 ? 0 : high;
}

static void softmax(double *scores, size_t count, bool keeps_zeros)
{
    double largest = -INFINITY, sum = 0;

    for (size_t i = 0; i < count; i++)
        largest = scores[i] > largest ? scores[i] : largest;
    for (size_t i = 0; i < count; i++) {
        scores[i] = keeps_zeros && scores[i] == 0 ? 0 : exp(scores[i] - largest);
        sum += scores[i];
    }
    for (size_t i = 0; i < count && sum != 0; i++)
        scores[i] /= sum;
}

void prt_transform_scores(prt_post_transform transform, double *scores, size_t count)
{
    if (transform == PRT_POST_SOFTMAX || transform == PRT_POST_SOFTMAX_ZERO)
        softmax(scores, count, transform == PRT_POST_SOFTMAX_ZERO);
    else if (transform != PRT_POST_NONE)
        for (size_t i = 0; i < count; i++)
            scores[i] = transform == PRT_POST_LOGISTIC ? prt_logistic(scores[i]) : probit(scores[i]);
}

void prt_write_binary_scores(prt_post_transform transform, double score, bool is_probability, double *scores)
{
    const bool complements = transform == PRT_POST_PROBIT || (is_probability && transform != PRT_POST_LOGISTIC);

    scores[0] = complements ? 1 - score : -score;
    scores[1] = score;
    if (transform == PRT_POST_LOGISTIC || transform == PRT_POST_PROBIT)
        prt_transform_scores(transform, scores, 2);
}

size_t prt_best_score(const double *scores, size_t count)
{
    size_t best = 0;
    double largest = scores[0];

    for (size_t i = 1; i < count; i++) {
        best = scores[i] > largest ? i : best;
        largest = scores[i] > largest ? scores[i] : largest;
    }
    return best;
}
