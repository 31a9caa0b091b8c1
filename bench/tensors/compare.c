/* Compares values element by element against a tolerance, and describes the worst difference. */
#include "bench/tensors/compare.h"

#include "bench/common/random.h"
#include "runtime/base/assertion.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { CHUNK = 512 }; /* elements that are converted to double at a time */

bool holds_numbers(const prt_tensor *tensor)
{
    const prt_type_set others = PRT_TYPE(PRT_STRING) | PRT_TYPE(PRT_COMPLEX64) | PRT_TYPE(PRT_COMPLEX128);
    return tensor->kind == PRT_TENSOR && !prt_type_in(tensor->type, others);
}

double largest_magnitude(const prt_tensor *tensor)
{
    const size_t count = holds_numbers(tensor) ? prt_tensor_count(tensor) : 0;
    double values[CHUNK], largest = 0;

    for (size_t first = 0; first < count; first += CHUNK) {
        const size_t length = PRT_MIN((size_t)CHUNK, count - first);
        prt_load_doubles(tensor->data, tensor->type, first, length, values);
        for (size_t i = 0; i < length; i++)
            if (fabs(values[i]) > largest && isfinite(values[i]))
                largest = fabs(values[i]);
    }
    return largest;
}

size_t find_nan(const prt_tensor *tensor, bool or_infinity)
{
    const size_t count = holds_numbers(tensor) && prt_type_is_float(tensor->type) ? prt_tensor_count(tensor) : 0;
    double values[CHUNK];

    for (size_t first = 0; first < count; first += CHUNK) {
        const size_t length = PRT_MIN((size_t)CHUNK, count - first);
        prt_load_doubles(tensor->data, tensor->type, first, length, values);
        for (size_t i = 0; i < length; i++)
            if (or_infinity ? !isfinite(values[i]) : isnan(values[i]))
                return first + i;
    }
    return SIZE_MAX;
}

uint64_t fingerprint(const prt_tensor *tensor)
{
    if (!holds_numbers(tensor))
        return 0;
    const size_t size = prt_tensor_bytes(tensor);
    uint64_t state = size;
    for (size_t offset = 0; offset < size; offset += sizeof state) {
        uint64_t word = 0;
        memcpy(&word, (const char *)tensor->data + offset, PRT_MIN(sizeof word, size - offset));
        state ^= word;
        state = draw_bits(&state);
    }
    return state | 1;
}

prt_shape_label index_text(const prt_shape *shape, size_t position)
{
    prt_shape index = {.rank = shape->rank};
    for (size_t axis = shape->rank; axis-- > 0 && position > 0;) {
        index.dims[axis] = (int64_t)(position % (size_t)shape->dims[axis]);
        position /= (size_t)shape->dims[axis];
    }
    return prt_shape_text(&index);
}

value_label describe_value(const prt_tensor *tensor)
{
    value_label label = {"an empty optional"};
    if (tensor->kind == PRT_SEQUENCE)
        snprintf(label.text, sizeof label.text, "a sequence of %zu", tensor->item_count);
    else if (tensor->kind == PRT_TENSOR)
        snprintf(label.text, sizeof label.text, "%s %s", prt_type_name(tensor->type),
                 prt_shape_text(&tensor->shape).text);
    return label;
}

static prt_shape_label element_text(const prt_tensor *tensor, size_t position)
{
    prt_shape_label label;

    if (tensor->type == PRT_STRING) {
        const prt_string string = ((const prt_string *)tensor->data)[position];
        snprintf(label.text, sizeof label.text, "\"%.*s\"", (int)PRT_MIN(string.length, 60U),
                 string.length ? string.text : "");
    } else if (isnan(prt_get_double(tensor, position))) {
        snprintf(label.text, sizeof label.text, "NaN");
    } else if (prt_type_is_float(tensor->type)) {
        snprintf(label.text, sizeof label.text, "%.9g", prt_get_double(tensor, position));
    } else if (tensor->type == PRT_UINT64) {
        snprintf(label.text, sizeof label.text, "%" PRIu64, (uint64_t)prt_get_integer(tensor, position));
    } else {
        snprintf(label.text, sizeof label.text, "%" PRId64, prt_get_integer(tensor, position));
    }
    return label;
}

double element_error(double actual, double expected)
{
    if (actual == expected || (isnan(actual) && isnan(expected)))
        return 0;
    return isfinite(actual) && isfinite(expected) ? fabs(actual - expected) : INFINITY;
}

static void record_error(comparison *result, size_t position, double error, double limit)
{
    const double ratio = isinf(error) || limit == 0 ? INFINITY : error / limit;

    result->wrong += ratio > 1;
    result->noise += error * error;
    if (ratio > result->worst_ratio || (ratio == result->worst_ratio && error > result->max_abs_error)) {
        result->worst_ratio = ratio;
        result->worst = position;
    }
    result->max_abs_error = PRT_MAX(result->max_abs_error, error);
}

/* Doubles cannot tell large 64-bit integers apart, so two that differ are at least 1 apart whatever `rounded` says. */
static double integer_error(const prt_tensor *actual, const prt_tensor *expected, size_t position, double rounded)
{
    return prt_get_integer(actual, position) == prt_get_integer(expected, position) ? 0 : fmax(rounded, 1);
}

static void compare_numbers(const prt_tensor *actual, const prt_tensor *expected, tolerance allowed, comparison *result)
{
    const bool is_float = prt_type_is_float(expected->type);
    double got[CHUNK], wanted[CHUNK], dot_product = 0, power = 0;
    prt_region region = new_region();
    const double *local = is_float && allowed.of_local > 0 ? local_magnitudes(expected, allowed.slices, &region) : NULL;

    result->largest = largest_magnitude(expected);
    const double absolute = is_float ? allowed.atol + allowed.of_largest * result->largest : allowed.steps;
    for (size_t first = 0; first < result->count; first += CHUNK) {
        const size_t length = PRT_MIN((size_t)CHUNK, result->count - first);
        prt_load_doubles(actual->data, actual->type, first, length, got);
        prt_load_doubles(expected->data, expected->type, first, length, wanted);
        for (size_t i = 0; i < length; i++) {
            double error = fabs(got[i] - wanted[i]);
            if (isfinite(got[i]) && isfinite(wanted[i])) {
                dot_product += got[i] * wanted[i];
                power += got[i] * got[i];
                result->signal += wanted[i] * wanted[i];
                error = is_float ? error : integer_error(actual, expected, first + i, error);
            } else {
                error = element_error(got[i], wanted[i]);
                if (error > 0 && !isfinite(got[i]) && result->not_finite++ == 0)
                    result->first_not_finite = first + i;
            }
            const double extra = allowed.extra ? allowed.extra[first + i] : 0;
            if (error == 0 || !isfinite(extra))
                continue;
            const double of_own = is_float ? allowed.rtol * fabs(wanted[i]) : 0;
            const double of_local = local ? allowed.of_local * local[first + i] : 0;
            record_error(result, first + i, error, absolute + extra + of_own + of_local);
        }
    }
    prt_region_release(&region);
    if (result->noise > 0) {
        const double cosine = dot_product / (sqrt(power) * sqrt(result->signal));
        result->cosine = isfinite(cosine) && isfinite(result->noise) ? fmax(-1, fmin(cosine, 1)) : 0;
        result->max_rel_error = result->max_abs_error / result->largest;
    }
}

static void compare_strings(const prt_tensor *actual, const prt_tensor *expected, comparison *result)
{
    const prt_string *got = actual->data, *wanted = expected->data;

    for (size_t i = 0; i < result->count; i++)
        if (got[i].length != wanted[i].length ||
            (got[i].length && memcmp(got[i].text, wanted[i].text, got[i].length) != 0))
            record_error(result, i, 1, 0);
}

/* A complex tensor as floats, with its real and imaginary parts along a last axis where there is room for one. */
static prt_tensor split_complex(const prt_tensor *tensor)
{
    prt_shape shape = tensor->shape;
    if (shape.rank < PRT_MAX_RANK)
        shape.dims[shape.rank++] = 1;
    shape.dims[shape.rank - 1] *= 2;
    return prt_tensor_wrap(tensor->type == PRT_COMPLEX64 ? PRT_FLOAT32 : PRT_FLOAT64, &shape, tensor->data);
}

static comparison compare_sequences(const prt_tensor *actual, const prt_tensor *expected, tolerance allowed)
{
    comparison worst = {.ok = true, .is_comparable = true, .cosine = 1};

    for (size_t i = 0; i < expected->item_count && worst.ok; i++) {
        const comparison item = compare_values(&actual->items[i], &expected->items[i], allowed);
        if (!item.ok || item.worst_ratio > worst.worst_ratio)
            worst = item;
        if (!item.ok)
            snprintf(worst.summary, sizeof worst.summary, "item %zu: %.340s", i, item.summary);
    }
    return worst;
}

static bool are_comparable(const prt_tensor *a, const prt_tensor *b)
{
    if (a->kind != b->kind)
        return false;
    if (a->kind == PRT_SEQUENCE)
        return a->item_count == b->item_count;
    return a->kind == PRT_NONE || (a->type == b->type && prt_shape_equal(&a->shape, &b->shape));
}

comparison compare_values(const prt_tensor *actual, const prt_tensor *expected, tolerance allowed)
{
    comparison result = {.ok = true, .is_comparable = true, .cosine = 1};

    if (!are_comparable(actual, expected)) {
        result = (comparison){.worst_ratio = INFINITY, .max_abs_error = INFINITY, .max_rel_error = INFINITY};
        snprintf(result.summary, sizeof result.summary, "it is %s, but %s is expected", describe_value(actual).text,
                 describe_value(expected).text);
        return result;
    }
    if (expected->kind != PRT_TENSOR)
        return expected->kind == PRT_SEQUENCE ? compare_sequences(actual, expected, allowed) : result;
    if (expected->type == PRT_COMPLEX64 || expected->type == PRT_COMPLEX128) {
        const prt_tensor actual_parts = split_complex(actual), expected_parts = split_complex(expected);
        return compare_values(&actual_parts, &expected_parts, allowed);
    }

    PRT_ASSERT(!actual->on_device && prt_tensor_is_contiguous(actual));
    PRT_ASSERT(!expected->on_device && prt_tensor_is_contiguous(expected));
    result.count = prt_tensor_count(expected);
    if (expected->type == PRT_STRING)
        compare_strings(actual, expected, &result);
    else
        compare_numbers(actual, expected, allowed, &result);
    result.ok = result.wrong == 0;
    if (!result.ok)
        snprintf(result.summary, sizeof result.summary,
                 "%zu of %zu elements differ; the worst, at %.120s, is %.64s where %.64s is expected", result.wrong,
                 result.count, index_text(&expected->shape, result.worst).text, element_text(actual, result.worst).text,
                 element_text(expected, result.worst).text);
    return result;
}

double relative_noise(const prt_tensor *actual, const prt_tensor *expected)
{
    if (!holds_numbers(expected) || !are_comparable(actual, expected))
        return INFINITY;
    prt_region region = new_region();
    const double *local = local_magnitudes(expected, SLICES_WIDE, &region);
    double signal = 0, noise = 0;

    for (size_t i = 0, count = prt_tensor_count(expected); i < count; i++) {
        const double got = prt_get_double(actual, i), wanted = prt_get_double(expected, i);
        const double unit = fmax(local[i], fabs(got));
        if (!isfinite(got) || !isfinite(wanted)) {
            noise += element_error(got, wanted);
        } else if (unit > 0) {
            signal += (wanted / unit) * (wanted / unit);
            noise += ((got - wanted) / unit) * ((got - wanted) / unit);
        }
    }
    prt_region_release(&region);
    return noise == 0 ? 0 : noise / signal;
}
