/* RegexFullMatch: follows every way through the program at once. */
#include "kernels/ops/strings/regex.h"
#include "kernels/ops/strings/unicode.h"
#include "runtime/interface/operator.h"

enum { NO_CHARACTER = PRT_NOT_UTF8 + 1 };

typedef struct automaton {
    const prt_regex *regex;
    size_t generation;
    size_t *listed_in; /* for each instruction, and for the end: the last generation that reached it */
    int32_t *places, *next_places;
    size_t count;
} automaton;

static void reach(automaton *machine, int32_t place)
{
    if (machine->listed_in[place] == machine->generation)
        return;
    machine->listed_in[place] = machine->generation;
    machine->next_places[machine->count++] = place;
}

static bool is_word_character(uint32_t code)
{
    return (code >= '0' && code <= '9') || ((code | 0x20) >= 'a' && (code | 0x20) <= 'z') || code == '_';
}

static bool holds_between(prt_regex_place place, uint32_t before, uint32_t after)
{
    switch (place) {
    case PRT_AT_TEXT_START:
        return before == NO_CHARACTER;
    case PRT_AT_TEXT_END:
        return after == NO_CHARACTER;
    case PRT_AT_LINE_START:
        return before == NO_CHARACTER || before == '\n';
    case PRT_AT_LINE_END:
        return after == NO_CHARACTER || after == '\n';
    default:
        return (is_word_character(before) != is_word_character(after)) == (place == PRT_AT_WORD_BORDER);
    }
}

/* Adds every place that can be reached without taking a character. */
static void follow_empty_moves(automaton *machine, uint32_t before, uint32_t after)
{
    for (size_t i = 0; i < machine->count; i++) {
        const int32_t place = machine->next_places[i];

        if (place == machine->regex->length)
            continue;

        const prt_regex_instruction *instruction = &machine->regex->program[place];
        if (instruction->code == PRT_REGEX_FORK) {
            reach(machine, place + instruction->first);
            reach(machine, place + instruction->second);
        } else if (instruction->code == PRT_REGEX_ASSERT &&
                   holds_between((prt_regex_place)instruction->first, before, after)) {
            reach(machine, place + 1);
        }
    }
}

static bool in_ranges(const prt_regex_instruction *head, uint32_t code)
{
    for (int32_t i = 1; i <= head->first; i++)
        if ((int32_t)code >= head[i].first && (int32_t)code <= head[i].second)
            return true;
    return false;
}

static bool in_class(const prt_regex_instruction *head, uint32_t code)
{
    const bool any_case = head->second & PRT_REGEX_ANY_CASE;
    const bool listed = in_ranges(head, code) ||
                        (any_case && (in_ranges(head, prt_to_lower(code)) || in_ranges(head, prt_to_upper(code))));

    return code != PRT_NOT_UTF8 && listed != (bool)(head->second & PRT_REGEX_NEGATED);
}

static void take_character(automaton *machine, uint32_t code)
{
    int32_t *places = machine->next_places;
    const size_t count = machine->count;

    machine->next_places = machine->places;
    machine->places = places;
    machine->count = 0;
    machine->generation++;
    for (size_t i = 0; i < count; i++) {
        if (places[i] == machine->regex->length)
            continue;

        const prt_regex_instruction *head = &machine->regex->program[places[i]];
        if (head->code == PRT_REGEX_CLASS && in_class(head, code))
            reach(machine, places[i] + 1 + head->first);
    }
}

static bool matches(automaton *machine, prt_string text)
{
    uint32_t before = NO_CHARACTER;

    machine->count = 0;
    machine->generation++;
    reach(machine, 0);
    for (size_t position = 0; position < text.length;) {
        const uint32_t code = prt_read_utf8(text, &position);

        follow_empty_moves(machine, before, code);
        take_character(machine, code);
        before = code;
    }
    follow_empty_moves(machine, before, NO_CHARACTER);
    return machine->listed_in[machine->regex->length] == machine->generation;
}

static prt_status parse_full_match(prt_parse *parse)
{
    return prt_compile_regex(prt_attribute_string(parse, "pattern", ""), parse->region, parse->params, parse->error);
}

static prt_status infer_full_match(prt_call *call)
{
    return prt_set_output(call, 0, PRT_BOOL, &call->inputs[0]->shape);
}

static prt_status run_full_match(prt_call *call)
{
    const prt_regex *regex = PRT_PARAMS(call, prt_regex);
    const prt_string *strings = call->inputs[0]->data;
    const size_t places = (size_t)regex->length + 1, count = prt_tensor_count(call->inputs[0]);
    automaton machine = {.regex = regex,
                         .listed_in = prt_scratch(call, places, sizeof(size_t)),
                         .places = prt_scratch(call, places, sizeof(int32_t)),
                         .next_places = prt_scratch(call, places, sizeof(int32_t))};

    if (!machine.listed_in || !machine.places || !machine.next_places)
        return prt_out_of_memory(call->error);
    for (size_t i = 0; i < count; i++)
        prt_set_integer(call->outputs[0], i, matches(&machine, strings[i]));
    return PRT_OK;
}

PRT_OPERATOR(onnx, RegexFullMatch, .since = 20, .flags = PRT_EXACT, .types = PRT_TYPE(PRT_STRING), .min_inputs = 1,
             .max_inputs = 1, .params_size = sizeof(prt_regex), .parse = parse_full_match, .infer = infer_full_match,
             .run = run_full_match);
