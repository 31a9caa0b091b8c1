/* Continues a prompt of token ids, always with the likeliest token. The decoder has optimum's inputs, and its key-value
 * cache stays in the context. Turning text into ids and back is a tokenizer's job. */
#include "check.h"

enum { MAX_LENGTH = 1024 };

static int64_t tokens[MAX_LENGTH], positions[MAX_LENGTH], ones[MAX_LENGTH];

static int64_t read_number(const char *text)
{
    char *end;
    const int64_t number = strtoll(text, &end, 10);

    if (end == text || *end || number < 0)
        fail(text, "not a whole number");
    return number;
}

static void set_row(prt_context *context, const char *name, const int64_t *values, int64_t count)
{
    const prt_array row = {.type = PRT_INT64, .rank = 2, .dims = (int64_t[]){1, count}, .data = values};

    check(prt_context_set_input(context, name, &row, &error));
}

static int64_t likeliest_token(prt_context *context)
{
    prt_array logits;
    int64_t best = 0;

    check(prt_context_get_output(context, "logits", &logits, &error));
    if (logits.type != PRT_FLOAT32)
        fail("logits", "not float32");
    const float *scores = logits.data;
    for (int64_t i = 1; i < logits.dims[logits.rank - 1]; i++)
        if (scores[i] > scores[best])
            best = i;
    return best;
}

int main(int argc, char **argv)
{
    prt_context *context;

    if (argc < 4)
        fail("usage", "generate DECODER.onnx COUNT ID...");
    const int64_t prompt_length = argc - 3, count = read_number(argv[2]);
    if (count > MAX_LENGTH - prompt_length)
        fail(argv[2], "too many tokens");
    for (int64_t i = 0; i < prompt_length + count; i++) {
        tokens[i] = i < prompt_length ? read_number(argv[3 + i]) : 0;
        positions[i] = i;
        ones[i] = 1;
    }
    check(prt_context_open(argv[1], NULL, &context, &error));
    check(prt_context_tie_caches(context, &error));
    check(prt_context_reserve(context, (size_t)(prompt_length + count), &error));
    check(prt_context_keep_last_position(context, "logits", true, &error));

    /* The first run takes the whole prompt, and each later one the newest token. */
    for (int64_t length = prompt_length; length < prompt_length + count; length++) {
        const int64_t cached = (int64_t)prt_context_length(context);

        set_row(context, "input_ids", tokens + cached, length - cached);
        set_row(context, "position_ids", positions + cached, length - cached);
        set_row(context, "attention_mask", ones, length);
        check(prt_context_run(context, &error));
        tokens[length] = likeliest_token(context);
        printf("%lld\n", (long long)tokens[length]);
    }
    prt_context_destroy(context);
    return 0;
}
