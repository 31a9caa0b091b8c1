/* StringNormalizer: drops stopwords, and changes the case of the other words. */
#include <string.h>

#include "kernels/ops/common/deferred.h"
#include "kernels/ops/strings/unicode.h"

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
        .action = (case_action)prt_attribute_choice(parse, "case_change_action", actions, KEEP_CASE),
        .case_sensitive = prt_attribute_flag(parse, "is_case_sensitive", false),
        .stopwords = prt_attribute_strings(parse, "stopwords")};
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

static uint32_t in_case(case_action action, uint32_t code)
{
    if (action == KEEP_CASE)
        return code;
    return action == LOWER_CASE ? prt_to_lower(code) : prt_to_upper(code);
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
        length += prt_write_utf8(in_case(action, code), text + length);
    }
    *changed = (prt_string){text, length};
    return PRT_OK;
}

static prt_status run_normalizer(prt_call *call)
{
    const normalizer_params *params = PRT_PARAMS(call, normalizer_params);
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

PRT_OPERATOR(onnx, StringNormalizer, .since = 10, .flags = PRT_EXACT, .types = PRT_TYPE(PRT_STRING), .min_inputs = 1,
             .max_inputs = 1, .params_size = sizeof(normalizer_params), .parse = parse_normalizer,
             .infer = infer_normalizer, .run = run_normalizer);
