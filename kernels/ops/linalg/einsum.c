/* Einsum. The operands are contracted from left to right, and a label is summed as soon as nothing later needs it. */
#include "kernels/ops/linalg/einsum.h"

#include <inttypes.h>
#include <string.h>

#include "kernels/ops/common/expect.h"

enum { LETTERS = 26, FIRST_LETTER = PRT_MAX_RANK, NO_ELLIPSIS = UINT8_MAX };

typedef struct einsum_params {
    prt_einsum_term *inputs;
    prt_einsum_term output;
    bool is_explicit;
} einsum_params;

/* The labels of the axes that an ellipsis stands for. */
#define ELLIPSIS_LABELS (((prt_label_set)1 << FIRST_LETTER) - 1)

static prt_label_set labels_of(const prt_einsum_term *labelled)
{
    prt_label_set set = 0;

    for (size_t axis = 0; axis < labelled->count; axis++)
        set |= (prt_label_set)1 << labelled->labels[axis];
    return set;
}

/* ---- The equation ---- */

/* Reads up to the next comma, arrow or end. */
static prt_status parse_term(prt_parse *parse, const char **cursor, const char *end, prt_einsum_term *result)
{
    result->ellipsis = NO_ELLIPSIS;
    for (; *cursor < end && **cursor != ',' && **cursor != '-'; ++*cursor) {
        const char letter = **cursor;
        const bool is_upper = letter >= 'A' && letter <= 'Z';

        if (end - *cursor >= 3 && memcmp(*cursor, "...", 3) == 0 && result->ellipsis == NO_ELLIPSIS) {
            result->ellipsis = result->count;
            *cursor += 2;
        } else if (is_upper || (letter >= 'a' && letter <= 'z')) {
            if (result->count == PRT_MAX_RANK)
                return prt_fail(parse->error, PRT_UNSUPPORTED, "a term of the equation has more than %d axes",
                                PRT_MAX_RANK);
            result->labels[result->count++] =
                (uint8_t)(FIRST_LETTER + (is_upper ? letter - 'A' : LETTERS + letter - 'a'));
        } else if (letter != ' ') {
            return prt_fail(parse->error, PRT_INVALID_MODEL,
                            "a term of the equation may hold only letters and one ellipsis");
        }
    }
    return PRT_OK;
}

static prt_status parse_einsum(prt_parse *parse)
{
    einsum_params *params = parse->params;
    const prt_string equation = prt_attribute_string(parse, "equation", "");
    const char *cursor = equation.text, *end = cursor + equation.length;
    const size_t count = parse->node->input_count;

    PRT_TRY(prt_require_attribute(parse, "equation"));
    params->inputs = prt_region_allocate(parse->region, count, sizeof *params->inputs);
    if (!params->inputs)
        return prt_out_of_memory(parse->error);
    for (size_t index = 0; index < count; index++) {
        PRT_TRY(parse_term(parse, &cursor, end, &params->inputs[index]));
        if ((cursor < end && *cursor == ',') != (index + 1 < count))
            return prt_fail(parse->error, PRT_INVALID_MODEL, "the equation needs one term for each of the %zu inputs",
                            count);
        if (index + 1 < count)
            cursor++;
    }
    params->is_explicit = end - cursor >= 2 && memcmp(cursor, "->", 2) == 0;
    if (params->is_explicit) {
        cursor += 2;
        PRT_TRY(parse_term(parse, &cursor, end, &params->output));
    }
    if (cursor < end || __builtin_popcountll(labels_of(&params->output)) != params->output.count)
        return prt_fail(parse->error, PRT_INVALID_MODEL, "the equation's output must be one term of distinct letters");
    return PRT_OK;
}

/* Whether the operand's leading axes are the last of the output's, so that they broadcast as MatMul's do. */
static bool is_stacked_like(const prt_einsum_term *operand, const prt_einsum_term *output)
{
    const size_t stacked = (size_t)operand->count - 2;

    if (operand->count < 2 || operand->count > output->count ||
        __builtin_popcountll(labels_of(operand)) != operand->count)
        return false;
    if (operand->ellipsis != NO_ELLIPSIS &&
        (operand->ellipsis != 0 || output->ellipsis != 0 || operand->count != output->count))
        return false;
    return memcmp(operand->labels, output->labels + (output->count - operand->count), stacked) == 0;
}

/* An operand that begins with an ellipsis may have any number of leading axes. */
static size_t max_rank_of(const prt_einsum_term *operand)
{
    return operand->ellipsis == 0 ? PRT_MAX_RANK : operand->count;
}

bool prt_einsum_is_matmul(const prt_node *einsum, size_t first, prt_batched_matmul_params *matmul)
{
    const einsum_params *params = einsum->params;

    if (einsum->input_count != 2 || !params->is_explicit)
        return false;

    const prt_einsum_term *a = &params->inputs[first], *b = &params->inputs[1 - first], *y = &params->output;

    if (!is_stacked_like(a, y) || !is_stacked_like(b, y) || PRT_MAX(a->count, b->count) != y->count)
        return false;

    const uint8_t summed = a->labels[a->count - 1];
    const bool transposes = b->labels[b->count - 1] == summed;

    const uint8_t a_rows = a->labels[a->count - 2];
    const uint8_t b_rows = b->labels[b->count - (transposes ? 1 : 2)];
    const uint8_t b_columns = b->labels[b->count - (transposes ? 2 : 1)];

    *matmul = (prt_batched_matmul_params){.matmul = {.alpha = 1, .beta = 1, .transpose_b = transposes},
                                          .min_ranks = {a->count, b->count},
                                          .max_ranks = {max_rank_of(a), max_rank_of(b)}};
    return !prt_has_label(labels_of(y), summed) && b_rows == summed && a_rows == y->labels[y->count - 2] &&
           b_columns == y->labels[y->count - 1];
}

/* ---- Shapes ---- */

/* The ellipsis's labels are aligned at the right, as broadcasting aligns axes. */
static prt_einsum_term expand(const prt_einsum_term *written, size_t ellipsis_rank)
{
    prt_einsum_term expanded = {0};

    for (size_t index = 0; index <= written->count; index++) {
        for (size_t axis = 0; index == written->ellipsis && axis < ellipsis_rank; axis++)
            expanded.labels[expanded.count++] = (uint8_t)(FIRST_LETTER - ellipsis_rank + axis);
        if (index < written->count)
            expanded.labels[expanded.count++] = written->labels[index];
    }
    return expanded;
}

static prt_status label_input(prt_call *call, size_t index)
{
    const prt_einsum_term *written = &PRT_PARAMS(call, einsum_params)->inputs[index];
    prt_einsum_geometry *geometry = PRT_GEOMETRY(call, prt_einsum_geometry);

    if (!call->inputs[index])
        return prt_fail(call->error, PRT_INVALID_MODEL, "input %zu is missing", index);

    const prt_shape *shape = &call->inputs[index]->shape;
    const prt_einsum_term *labelled = &geometry->inputs[index];

    PRT_TRY(prt_expect_like_first(call, index, "every input"));
    PRT_TRY(prt_expect_rank(call, index, "an input", written->count,
                            written->ellipsis == NO_ELLIPSIS ? written->count : PRT_MAX_RANK));
    geometry->inputs[index] = expand(written, shape->rank - written->count);
    for (size_t axis = 0; axis < shape->rank; axis++) {
        const uint8_t label = labelled->labels[axis];
        const size_t first = (size_t)((const uint8_t *)memchr(labelled->labels, label, axis + 1) - labelled->labels);
        const int64_t length = shape->dims[axis], known = geometry->lengths[label];

        if (length != shape->dims[first] || (length != known && length != 1 && known != 1))
            return prt_fail(call->error, PRT_INVALID_MODEL,
                            "axis %zu of input %zu has length %" PRId64 ", but another with its label has %" PRId64,
                            axis, index, length, length != shape->dims[first] ? shape->dims[first] : known);
        geometry->lengths[label] = length == 1 ? known : length;
    }
    return PRT_OK;
}

static prt_status label_output(prt_call *call)
{
    const einsum_params *params = PRT_PARAMS(call, einsum_params);
    prt_einsum_geometry *geometry = PRT_GEOMETRY(call, prt_einsum_geometry);
    prt_label_set seen = 0, repeated = 0;

    for (size_t index = 0; index < call->input_count; index++) {
        for (size_t axis = 0; axis < geometry->inputs[index].count; axis++) {
            const prt_label_set label = (prt_label_set)1 << geometry->inputs[index].labels[axis];

            repeated |= seen & label;
            seen |= label;
        }
    }

    const prt_label_set single = seen & ~repeated & ~ELLIPSIS_LABELS;
    const size_t letters = params->is_explicit ? params->output.count : (size_t)__builtin_popcountll(single);
    prt_einsum_term written = params->output;
    const size_t ellipsis_rank =
        written.ellipsis == NO_ELLIPSIS ? 0 : (size_t)__builtin_popcountll(seen & ELLIPSIS_LABELS);

    if (letters + ellipsis_rank > PRT_MAX_RANK)
        return prt_fail(call->error, PRT_UNSUPPORTED, "the output has more than %d axes", PRT_MAX_RANK);
    for (size_t label = FIRST_LETTER; !params->is_explicit && label < PRT_LABEL_COUNT; label++)
        if (prt_has_label(single, label))
            written.labels[written.count++] = (uint8_t)label;
    geometry->output = expand(&written, ellipsis_rank);
    if (labels_of(&geometry->output) & ~seen)
        return prt_fail(call->error, PRT_INVALID_MODEL, "the equation's output has a letter that no input has");
    return PRT_OK;
}

static prt_status infer_einsum(prt_call *call)
{
    prt_einsum_geometry *geometry = PRT_GEOMETRY(call, prt_einsum_geometry);

    geometry->inputs = prt_bind_memory(call, call->input_count, sizeof *geometry->inputs);
    geometry->needed = prt_bind_memory(call, call->input_count, sizeof *geometry->needed);
    if (!geometry->inputs || !geometry->needed)
        return prt_out_of_memory(call->error);
    for (size_t label = 0; label < PRT_LABEL_COUNT; label++)
        geometry->lengths[label] = 1;
    for (size_t index = 0; index < call->input_count; index++)
        PRT_TRY(label_input(call, index));
    PRT_TRY(label_output(call));

    prt_label_set needed = labels_of(&geometry->output);
    prt_shape shape = {.rank = geometry->output.count};

    for (size_t index = call->input_count; index-- > 0;) {
        geometry->needed[index] = needed;
        needed |= labels_of(&geometry->inputs[index]);
    }
    for (size_t axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = geometry->lengths[geometry->output.labels[axis]];
    return prt_set_output(call, 0, call->inputs[0]->type, &shape);
}

/* ---- The reference kernel ---- */

/* Integers wrap around, and so stay exact. */
typedef union number {
    double real;
    uint64_t integer;
} number;

typedef struct factor {
    number *values;
    prt_label_set labels;
    int64_t strides[PRT_LABEL_COUNT];
} factor;

static bool load_factor(prt_call *call, size_t index, factor *loaded)
{
    const prt_einsum_term *labelled = &PRT_GEOMETRY(call, prt_einsum_geometry)->inputs[index];
    const prt_tensor *input = call->inputs[index];
    const size_t count = prt_tensor_count(input);

    *loaded =
        (factor){.values = prt_scratch(call, count, sizeof(number)), .labels = labels_of(labelled), .strides = {0}};
    for (size_t axis = 0; axis < labelled->count; axis++)
        loaded->strides[labelled->labels[axis]] += input->shape.dims[axis] == 1 ? 0 : input->strides[axis];
    for (size_t element = 0; loaded->values && element < count; element++) {
        if (prt_type_is_float(input->type))
            loaded->values[element].real = prt_get_double(input, element);
        else
            loaded->values[element].integer = (uint64_t)prt_get_integer(input, element);
    }
    return loaded->values != NULL;
}

/* Zeros, dense over `labels`: in the output's order if those are the output's. */
static bool make_factor(prt_call *call, prt_label_set labels, factor *made)
{
    const prt_einsum_geometry *geometry = PRT_GEOMETRY(call, prt_einsum_geometry);
    const bool is_output = labels == labels_of(&geometry->output);
    int64_t count = 1;

    *made = (factor){.labels = labels};
    for (size_t index = is_output ? geometry->output.count : PRT_LABEL_COUNT; index-- > 0;) {
        const size_t label = is_output ? geometry->output.labels[index] : index;

        if (!prt_has_label(labels, label))
            continue;
        made->strides[label] = count;
        if (!prt_checked_multiply(count, geometry->lengths[label], &count))
            return false;
    }
    made->values = prt_scratch(call, (size_t)count, sizeof(number));
    return made->values != NULL;
}

/* Adds a * b to the result for every value of the labels of both. */
static void contract(const prt_call *call, const factor *a, const factor *b, const factor *result)
{
    const int64_t *lengths = PRT_GEOMETRY(call, prt_einsum_geometry)->lengths;
    const bool is_real = prt_type_is_float(call->inputs[0]->type);
    int64_t index[PRT_LABEL_COUNT] = {0}, from_a = 0, from_b = 0, to = 0;
    uint8_t labels[PRT_LABEL_COUNT];
    size_t count = 0, level;

    for (size_t label = PRT_LABEL_COUNT; label-- > 0;) {
        if (!prt_has_label(a->labels | b->labels, label))
            continue;
        if (lengths[label] == 0)
            return;
        labels[count++] = (uint8_t)label;
    }
    do {
        if (is_real)
            result->values[to].real += a->values[from_a].real * b->values[from_b].real;
        else
            result->values[to].integer += a->values[from_a].integer * b->values[from_b].integer;
        /* Count to the next combination of the labels, as an odometer does. */
        for (level = 0; level < count; level++) {
            const uint8_t label = labels[level];
            const int64_t step = index[level] + 1 < lengths[label] ? 1 : -index[level];

            index[level] += step;
            from_a += step * a->strides[label];
            from_b += step * b->strides[label];
            to += step * result->strides[label];
            if (step == 1)
                break;
        }
    } while (level < count);
}

static prt_status run_einsum(prt_call *call)
{
    const prt_einsum_geometry *geometry = PRT_GEOMETRY(call, prt_einsum_geometry);
    prt_tensor *output = call->outputs[0];
    const bool is_real = prt_type_is_float(output->type);
    number one = is_real ? (number){.real = 1} : (number){.integer = 1};
    factor product = {.values = &one}, operand, next;

    for (size_t index = 0; index < call->input_count; index++) {
        if (!load_factor(call, index, &operand) ||
            !make_factor(call, (product.labels | operand.labels) & geometry->needed[index], &next))
            return prt_out_of_memory(call->error);
        contract(call, &product, &operand, &next);
        product = next;
    }
    for (size_t index = 0, count = prt_tensor_count(output); index < count; index++) {
        if (is_real)
            prt_set_double(output, index, product.values[index].real);
        else
            prt_set_integer(output, index, (int64_t)product.values[index].integer);
    }
    return PRT_OK;
}

static size_t einsum_reduction_length(const prt_call *call)
{
    const prt_einsum_geometry *geometry = PRT_GEOMETRY(call, prt_einsum_geometry);
    const prt_label_set kept = labels_of(&geometry->output);
    size_t length = 1;

    for (size_t label = 0; label < PRT_LABEL_COUNT; label++)
        if (!prt_has_label(kept, label) && !prt_checked_multiply(length, (size_t)geometry->lengths[label], &length))
            return SIZE_MAX;
    return length;
}

PRT_OPERATOR(onnx, Einsum, .since = 12, .family = PRT_FAMILY_EINSUM, .types = PRT_NUMERIC_TYPES, .min_inputs = 1,
             .max_inputs = PRT_VARIADIC, .params_size = sizeof(einsum_params),
             .geometry_size = sizeof(prt_einsum_geometry), .parse = parse_einsum, .infer = infer_einsum,
             .run = run_einsum, .reduction_length = einsum_reduction_length);
