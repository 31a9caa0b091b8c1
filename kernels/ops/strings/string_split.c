/* StringSplit. */
#include <string.h>

#include "kernels/ops/common/axis_list.h"
#include "kernels/ops/common/deferred.h"

typedef struct split_params {
    prt_string delimiter; /* empty for runs of white space */
    uint64_t max_splits;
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

        const size_t length = count < params->max_splits ? first_piece(rest, params->delimiter) : rest.length;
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
        const size_t pieces = split_string(PRT_PARAMS(call, split_params), strings[i], NULL);

        width = PRT_MAX(width, pieces);
    }
    prt_shape_append(&shape, (int64_t)width);
    PRT_TRY(prt_make_output(call, 0, PRT_STRING, &shape));
    if (prt_output(call, 1))
        PRT_TRY(prt_make_output(call, 1, PRT_INT64, &input->shape));

    prt_string *row = call->outputs[0]->data;
    for (size_t i = 0; i < count; i++, row += width) {
        size_t pieces = split_string(PRT_PARAMS(call, split_params), strings[i], row);

        if (prt_output(call, 1))
            prt_set_integer(call->outputs[1], i, (int64_t)pieces);
        for (; pieces < width; pieces++)
            row[pieces] = (prt_string){"", 0};
    }
    return prt_keep_text(call, call->outputs[0]);
}

PRT_OPERATOR(onnx, StringSplit, .since = 20, .flags = PRT_EXACT, .types = PRT_TYPE(PRT_STRING), .min_inputs = 1,
             .max_inputs = 1, .max_outputs = 2, .params_size = sizeof(split_params), .parse = parse_split,
             .infer = prt_infer_deferred, .run = run_split);
