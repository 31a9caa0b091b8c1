/* A recursive-descent parser that evaluates the formula in a dimension's name. */
#include "bench/inputs/dimension_formula.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NESTING = 16 };

/* A value that is not known is NaN. */
typedef struct parser {
    const char *next;
    length_list known;
    text_list variables; /* gathered if there is a region */
    prt_region *region;
    int depth;
    bool has_failed;
} parser;

named_length *find_length(length_list lengths, const char *name)
{
    for (size_t i = 0; i < lengths.count; i++)
        if (strcmp(lengths.items[i].name, name) == 0)
            return &lengths.items[i];
    return NULL;
}

static bool accept(parser *state, const char *token)
{
    state->next += strspn(state->next, " ");
    if (strncasecmp(state->next, token, strlen(token)) != 0)
        return false;
    state->next += strlen(token);
    return true;
}

static double parse_sum(parser *state);

/* A sum, and the token that must follow it. */
static double parse_until(parser *state, const char *token)
{
    state->has_failed |= ++state->depth > MAX_NESTING;
    const double value = state->has_failed ? NAN : parse_sum(state);
    state->depth--;
    state->has_failed |= !accept(state, token);
    return value;
}

static double parse_pair(parser *state, double (*combine)(double, double))
{
    const double first = parse_until(state, ","), second = parse_until(state, ")");
    return isnan(first) || isnan(second) ? NAN : combine(first, second);
}

static double parse_variable(parser *state)
{
    const char *name = state->next;

    while (isalnum((unsigned char)*state->next) || *state->next == '_' || *state->next == '.')
        state->next++;
    const size_t length = (size_t)(state->next - name);
    state->has_failed |= length == 0;
    if (state->region) {
        const char *copy = format_text(state->region, "%.*s", (int)length, name);
        if (!has_text(state->variables, copy))
            *APPEND(state->region, state->variables.items, state->variables.count) = copy;
    }
    for (const named_length *each = state->known.items; each != state->known.items + state->known.count; each++)
        if (strncmp(each->name, name, length) == 0 && each->name[length] == '\0')
            return (double)each->length;
    return NAN;
}

static double parse_factor(parser *state)
{
    char *end = NULL;

    if (accept(state, "("))
        return parse_until(state, ")");
    if (accept(state, "floor("))
        return floor(parse_until(state, ")"));
    if (accept(state, "ceil(") || accept(state, "ceiling("))
        return ceil(parse_until(state, ")"));
    if (accept(state, "min("))
        return parse_pair(state, fmin);
    if (accept(state, "max("))
        return parse_pair(state, fmax);
    if (accept(state, "mod("))
        return parse_pair(state, fmod);
    if (!isdigit((unsigned char)*state->next))
        return parse_variable(state);
    const double number = (double)strtoull(state->next, &end, 10);
    state->next = end;
    return number;
}

static double parse_product(parser *state)
{
    double value = parse_factor(state);

    for (;;) {
        if (accept(state, "*"))
            value *= parse_factor(state);
        else if (accept(state, "//"))
            value = floor(value / parse_factor(state));
        else if (accept(state, "/"))
            value /= parse_factor(state);
        else if (accept(state, "%"))
            value = fmod(value, parse_factor(state));
        else
            return value;
    }
}

static double parse_sum(parser *state)
{
    double value = accept(state, "-") ? -parse_product(state) : parse_product(state);

    for (;;) {
        if (accept(state, "+"))
            value += parse_product(state);
        else if (accept(state, "-"))
            value -= parse_product(state);
        else
            return value;
    }
}

text_list formula_variables(const char *text, prt_region *region)
{
    parser state = {.next = text, .region = region};

    parse_sum(&state);
    if (state.has_failed || *state.next || has_text(state.variables, text))
        return (text_list){0};
    return state.variables;
}

int64_t evaluate_formula(const char *text, length_list known)
{
    parser state = {.next = text, .known = known};
    const double value = parse_sum(&state);

    const bool is_formula = !state.has_failed && *state.next == '\0';
    const bool is_length = value >= 0 && value < 0x1p53 && value == floor(value);
    return is_formula && is_length ? (int64_t)value : -1;
}
