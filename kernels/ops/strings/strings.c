/* StringConcat, StringSplit and StringNormalizer. */
#include <string.h>

#include "kernels/ops/common/axis_list.h"
#include "kernels/ops/common/deferred.h"
#include "kernels/ops/common/expect.h"
#include "kernels/ops/strings/unicode.h"

#define ON_STRINGS .flags = PRT_EXACT, .types = PRT_TYPE(PRT_STRING)

/* ---- StringConcat ---- */

static prt_status infer_concat(prt_call *call)
{
    const prt_shape *left = &call->inputs[0]->shape, *right = &call->inputs[1]->shape;
    prt_shape shape;

    PRT_TRY(prt_expect_like_first(call, 1, "Y"));
    if (!prt_shape_broadcast(left, right, &shape))
        return prt_fail(call->error, PRT_INVALID_MODEL, "shape %s does not broadcast with %s",
                        prt_shape_text(left).text, prt_shape_text(right).text);
    return prt_set_output(call, 0, PRT_STRING, &shape);
}

static prt_string broadcast_element(const prt_tensor *input, const prt_shape *shape, const int64_t *index)
{
    int64_t strides[PRT_MAX_RANK], offset = 0;

    prt_broadcast_strides(input, shape, strides);
    for (size_t axis = 0; axis < shape->rank; axis++)
        offset += index[axis] * strides[axis];
    return ((const prt_string *)input->data)[offset];
}

static prt_status run_concat(prt_call *call)
{
    const prt_shape *shape = &call->outputs[0]->shape;
    prt_string *joined = call->outputs[0]->data;
    int64_t index[PRT_MAX_RANK] = {0};

    do {
        const prt_string left = broadcast_element(call->inputs[0], shape, index);
        const prt_string right = broadcast_element(call->inputs[1], shape, index);
        char *text = prt_run_memory(call, left.length + right.length + 1, 1);

        if (!text)
            return prt_out_of_memory(call->error);
        if (left.length)
            memcpy(text, left.text, left.length);
        if (right.length)
            memcpy(text + left.length, right.text, right.length);
        *joined++ = (prt_string){text, left.length + right.length};
    } while (prt_next_index(shape, index));
    return PRT_OK;
}

PRT_OPERATOR(onnx, StringConcat, .since = 20, ON_STRINGS, .min_inputs = 2, .max_inputs = 2, .infer = infer_concat,
             .run = run_concat);

/* ---- StringSplit ---- */

typedef struct split_params {
    prt_string delimiter; /* empty for runs of white space */
    uint64_t most_splits;
} split_params;

static prt_status parse_split(prt_parse *parse)
{
    *(split_params *)parse->params = (split_params){prt_attribute_string(parse, "delimiter", ""),
                                                    (uint64_t)prt_attribute_int(parse, "maxsplit", -1)};
    return PRT_OK;
}

static bool is_space(char letter)
{
    return letter == ' ' || (letter >= '\t' && letter <= '\r');
}

static prt_string trim(prt_string text)
{
    for (; text.length > 0 && is_space(*text.text); text.length--)
        text.text++;
    while (text.length > 0 && is_space(text.text[text.length - 1]))
        text.length--;
    return text;
}

/* The length of what precedes the first separator. */
static size_t first_piece(prt_string text, prt_string delimiter)
{
    for (size_t at = 0; at + PRT_MAX(delimiter.length, 1) <= text.length; at++)
        if (delimiter.length ? memcmp(text.text + at, delimiter.text, delimiter.length) == 0 : is_space(text.text[at]))
            return at;
    return text.length;
}

/* Returns the number of pieces, and stores them unless `pieces` is NULL. */
static size_t split_string(const split_params *params, prt_string rest, prt_string *pieces)
{
    for (size_t count = 0;;) {
        if (params->delimiter.length == 0)
            rest = trim(rest);
        if (rest.length == 0 && params->delimiter.length == 0)
            return count;

        const size_t length = count < params->most_splits ? first_piece(rest, params->delimiter) : rest.length;
        if (pieces)
            pieces[count] = (prt_string){rest.text, length};
        count++;
        if (length == rest.length)
            return count;
        rest.text += length + params->delimiter.length;
        rest.length -= length + params->delimiter.length;
    }
}

static prt_status run_split(prt_call *call)
{
    const prt_tensor *input = call->inputs[0];
    const prt_string *strings = input->data;
    const size_t count = prt_tensor_count(input);
    prt_shape shape = input->shape;
    size_t width = 0;

    for (size_t i = 0; i < count; i++) {
        const size_t pieces = split_string(call->params, strings[i], NULL);

        width = PRT_MAX(width, pieces);
    }
    prt_shape_append(&shape, (int64_t)width);
    PRT_TRY(prt_make_output(call, 0, PRT_STRING, &shape));
    if (prt_output(call, 1))
        PRT_TRY(prt_make_output(call, 1, PRT_INT64, &input->shape));

    prt_string *row = call->outputs[0]->data;
    for (size_t i = 0; i < count; i++, row += width) {
        size_t pieces = split_string(call->params, strings[i], row);

        if (prt_output(call, 1))
            prt_set_integer(call->outputs[1], i, (int64_t)pieces);
        for (; pieces < width; pieces++)
            row[pieces] = (prt_string){"", 0};
    }
    return prt_keep_text(call, call->outputs[0]);
}

PRT_OPERATOR(onnx, StringSplit, .since = 20, ON_STRINGS, .min_inputs = 1, .max_inputs = 1, .max_outputs = 2,
             .params_size = sizeof(split_params), .parse = parse_split, .infer = prt_infer_deferred, .run = run_split);

/* ---- StringNormalizer ---- */

typedef enum case_action { KEEP_CASE, LOWER_CASE, UPPER_CASE } case_action;

typedef struct normalizer_params {
    case_action action;
    bool case_sensitive;
    prt_strings stopwords;
} normalizer_params;

static prt_status parse_normalizer(prt_parse *parse)
{
    static const char *const actions[] = {"NONE", "LOWER", "UPPER", NULL};
    const prt_string locale = prt_attribute_string(parse, "locale", "");

    *(normalizer_params *)parse->params = (normalizer_params){
        (case_action)prt_attribute_choice(parse, "case_change_action", actions, KEEP_CASE),
        prt_attribute_flag(parse, "is_case_sensitive", false), prt_attribute_strings(parse, "stopwords")};
    if (locale.length >= 2 && (memcmp(locale.text, "tr", 2) == 0 || memcmp(locale.text, "az", 2) == 0))
        return prt_fail(parse->error, PRT_UNSUPPORTED, "locale \"%.*s\" has its own rules for the letter i",
                        (int)PRT_MIN(locale.length, 40), locale.text);
    return PRT_OK;
}

static prt_status infer_normalizer(prt_call *call)
{
    const prt_shape *shape = &call->inputs[0]->shape;

    if (shape->rank != 1 && (shape->rank != 2 || shape->dims[0] != 1))
        return prt_fail(call->error, PRT_INVALID_MODEL, "X has shape %s, but must be [C] or [1, C]",
                        prt_shape_text(shape).text);
    return prt_infer_deferred(call);
}

static bool is_same_word(prt_string a, prt_string b, bool case_sensitive)
{
    size_t in_a = 0, in_b = 0;

    while (in_a < a.length && in_b < b.length) {
        const uint32_t left = prt_read_utf8(a, &in_a), right = prt_read_utf8(b, &in_b);

        if (left != right && (case_sensitive || prt_to_upper(left) != prt_to_upper(right)))
            return false;
        if (left == PRT_NOT_UTF8 && a.text[in_a - 1] != b.text[in_b - 1])
            return false;
    }
    return in_a == a.length && in_b == b.length;
}

static bool is_stopword(const normalizer_params *params, prt_string word)
{
    for (size_t i = 0; i < params->stopwords.count; i++)
        if (is_same_word(word, params->stopwords.items[i], params->case_sensitive))
            return true;
    return false;
}

static prt_status change_case(prt_call *call, case_action action, prt_string word, prt_string *changed)
{
    char *text = prt_run_memory(call, word.length + 1, 2);
    size_t length = 0;

    if (!text)
        return prt_out_of_memory(call->error);
    for (size_t position = 0; position < word.length;) {
        const uint32_t code = prt_read_utf8(word, &position);

        if (code == PRT_NOT_UTF8)
            return prt_fail(call->error, PRT_INVALID_INPUT, "a string is not UTF-8 at byte %zu", position - 1);
        length += prt_write_utf8(action == KEEP_CASE    ? code
                                 : action == LOWER_CASE ? prt_to_lower(code)
                                                        : prt_to_upper(code),
                                 text + length);
    }
    *changed = (prt_string){text, length};
    return PRT_OK;
}

static prt_status run_normalizer(prt_call *call)
{
    const normalizer_params *params = call->params;
    const prt_string *words = call->inputs[0]->data;
    const size_t count = prt_tensor_count(call->inputs[0]);
    prt_string *kept = prt_run_memory(call, count + 1, sizeof *kept);
    prt_shape shape = call->inputs[0]->shape;
    int64_t kept_count = 0;

    if (!kept)
        return prt_out_of_memory(call->error);
    kept[0].text = "";
    for (size_t i = 0; i < count; i++)
        if (!is_stopword(params, words[i]))
            PRT_TRY(change_case(call, params->action, words[i], &kept[kept_count++]));
    shape.dims[shape.rank - 1] = PRT_MAX(kept_count, 1);
    *call->outputs[0] = prt_tensor_wrap(PRT_STRING, &shape, kept);
    return PRT_OK;
}

PRT_OPERATOR(onnx, StringNormalizer, .since = 10, ON_STRINGS, .min_inputs = 1, .max_inputs = 1,
             .params_size = sizeof(normalizer_params), .parse = parse_normalizer, .infer = infer_normalizer,
             .run = run_normalizer);
