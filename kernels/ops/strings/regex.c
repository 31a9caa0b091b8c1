/* Compiles a regular expression by recursive descent, into a program for Thompson's automaton (see regex.h). */
#include "kernels/ops/strings/regex.h"

#include <string.h>

#include "kernels/ops/strings/unicode.h"

enum { MAX_PROGRAM_LENGTH = 1 << 14, MAX_REPEATS = 1000, MAX_NESTING = 64, UNBOUNDED = -1 };
enum { ANY_CASE = 1, MULTI_LINE = 2, DOT_TAKES_NEWLINE = 4 };

typedef struct compiler {
    prt_string pattern;
    size_t position;
    unsigned flags, depth;
    bool quoting; /* between \Q and \E */
    prt_regex regex;
    int32_t capacity;
    prt_region *region;
    prt_error *error;
} compiler;

/* Each holds pairs of first and last characters, in rising order. */
static const struct named_class {
    const char *name, *ranges;
    size_t count;
} named_classes[] = {
    {"d", "09", 1},
    {"s", "\t\n\f\r  ", 3},
    {"w", "09AZ__az", 4},
    {"[:alnum:]", "09AZaz", 3},
    {"[:alpha:]", "AZaz", 2},
    {"[:ascii:]", "\0\177", 1},
    {"[:blank:]", "\t\t  ", 2},
    {"[:cntrl:]", "\0\37\177\177", 2},
    {"[:digit:]", "09", 1},
    {"[:graph:]", "!~", 1},
    {"[:lower:]", "az", 1},
    {"[:print:]", " ~", 1},
    {"[:punct:]", "!/:@[`{~", 4},
    {"[:space:]", "\t\r  ", 2},
    {"[:upper:]", "AZ", 1},
    {"[:word:]", "09AZ__az", 4},
    {"[:xdigit:]", "09AFaf", 3},
};

enum { ESCAPED_CLASSES = 3 };

static prt_status refuse(const compiler *state, prt_status status, const char *reason)
{
    return prt_fail(state->error, status, "the pattern has %s near byte %zu", reason, state->position);
}

/* ---- Reading ---- */

static bool at_end(const compiler *state)
{
    return state->position == state->pattern.length;
}

static char peek(const compiler *state, size_t ahead)
{
    return ahead < state->pattern.length - state->position ? state->pattern.text[state->position + ahead] : '\0';
}

/* Moves past `text` if the pattern goes on with it. */
static bool accept(compiler *state, const char *text)
{
    size_t length = 0;

    while (text[length] && peek(state, length) == text[length])
        length++;
    if (text[length] != '\0')
        return false;
    state->position += length;
    return true;
}

/* The place of `letter` in `choices`, or -1. */
static int place_in(const char *choices, char letter)
{
    const char *found = letter ? strchr(choices, letter) : NULL;

    return found ? (int)(found - choices) : -1;
}

/* -1 if there is no digit. A number past the last code point comes out as some such number. */
static int32_t read_number(compiler *state, int base, size_t max_digits)
{
    int32_t number = -1;

    for (; max_digits > 0; max_digits--, state->position++) {
        int digit = place_in("0123456789abcdefABCDEF", peek(state, 0));

        if (digit >= 16)
            digit -= 6; /* a capital letter */
        if (digit < 0 || digit >= base)
            break;
        number = PRT_MIN(PRT_MAX(number, 0) * base + digit, PRT_NOT_UTF8);
    }
    return number;
}

/* What follows a backslash, as a code point; negative if it is none. */
static int32_t read_escape(compiler *state)
{
    const char letter = peek(state, 0);
    const int control = place_in("aftnrv", letter);

    if (letter == '0' || (place_in("1234567", letter) >= 0 && place_in("01234567", peek(state, 1)) >= 0))
        return read_number(state, 8, 3);
    if (accept(state, "x{")) {
        const int32_t code = read_number(state, 16, SIZE_MAX);

        return accept(state, "}") ? code : -1;
    }
    if (accept(state, "x")) {
        const int32_t high = read_number(state, 16, 1), low = read_number(state, 16, 1);

        return low < 0 ? -1 : high * 16 + low;
    }
    if (control < 0 && place_in(" !\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~", letter) < 0)
        return -1;
    state->position++;
    return control < 0 ? letter : "\a\f\t\n\r\v"[control];
}

static prt_status read_literal(compiler *state, int32_t *code)
{
    if (at_end(state))
        return refuse(state, PRT_INVALID_MODEL, "an unclosed class");
    if (state->quoting || !accept(state, "\\"))
        *code = (int32_t)prt_read_utf8(state->pattern, &state->position);
    else if (place_in("pPC", peek(state, 0)) >= 0)
        return refuse(state, PRT_UNSUPPORTED, "a Unicode or byte class, which this library lacks,");
    else
        *code = read_escape(state);
    return *code < 0 || *code > PRT_LAST_CODE_POINT ? refuse(state, PRT_INVALID_MODEL, "a bad escape or character")
                                                    : PRT_OK;
}

/* Takes \d, \S and the like, and within brackets [:alpha:] and [:^alpha:]. */
static const struct named_class *read_named_class(compiler *state, bool in_brackets, bool *negated)
{
    const size_t start = state->position;
    const int escape = peek(state, 0) == '\\' ? place_in("dswDSW", peek(state, 1)) : -1;

    *negated = escape >= ESCAPED_CLASSES;
    if (escape >= 0) {
        state->position += 2;
        return &named_classes[escape % ESCAPED_CLASSES];
    }
    if (in_brackets && accept(state, "[:")) {
        *negated = accept(state, "^");
        for (size_t i = ESCAPED_CLASSES; i < PRT_COUNT(named_classes); i++)
            if (accept(state, named_classes[i].name + 2))
                return &named_classes[i];
    }
    state->position = start;
    return NULL;
}

/* ---- Writing ---- */

/* Opens a gap of `count` instructions at `place`. */
static prt_status make_gap(compiler *state, int32_t place, int32_t count)
{
    prt_regex *regex = &state->regex;
    const prt_regex_instruction *old = regex->program;

    if (count > MAX_PROGRAM_LENGTH - regex->length)
        return refuse(state, PRT_LIMIT_EXCEEDED, "grown too large");
    if (!old || regex->length + count > state->capacity) {
        state->capacity = 2 * (regex->length + count);
        regex->program = prt_region_allocate(state->region, (size_t)state->capacity, sizeof *old);
        if (!regex->program)
            return prt_out_of_memory(state->error);
        if (old)
            memcpy(regex->program, old, (size_t)regex->length * sizeof *old);
    }
    memmove(regex->program + place + count, regex->program + place, (size_t)(regex->length - place) * sizeof *old);
    regex->length += count;
    return PRT_OK;
}

static prt_status insert(compiler *state, int32_t place, prt_regex_code code, int32_t first, int32_t second)
{
    PRT_TRY(make_gap(state, place, 1));
    state->regex.program[place] = (prt_regex_instruction){code, first, second};
    return PRT_OK;
}

static prt_status append(compiler *state, prt_regex_code code, int32_t first, int32_t second)
{
    return insert(state, state->regex.length, code, first, second);
}

static prt_status append_named_class(compiler *state, const struct named_class *named, bool negated)
{
    int32_t gap = 0;

    for (const char *range = named->ranges; range < named->ranges + 2 * named->count; range += 2) {
        PRT_TRY(append(state, PRT_REGEX_RANGE, negated ? gap : range[0], negated ? range[0] - 1 : range[1]));
        gap = range[1] + 1;
    }
    return negated ? append(state, PRT_REGEX_RANGE, gap, PRT_LAST_CODE_POINT) : PRT_OK;
}

/* Puts the instruction that heads a class before the ranges from `start` on. */
static prt_status close_class(compiler *state, int32_t start, bool negated)
{
    return insert(state, start, PRT_REGEX_CLASS, state->regex.length - start,
                  (negated ? PRT_REGEX_NEGATED : 0) | (state->flags & ANY_CASE ? PRT_REGEX_ANY_CASE : 0));
}

/* Repeats the instructions from `start` on. */
static prt_status repeat(compiler *state, int32_t start, int32_t min_count, int32_t max_count)
{
    const int32_t size = state->regex.length - start,
                  copies = max_count == UNBOUNDED ? PRT_MAX(min_count, 1) : max_count;

    if (copies == 0)
        state->regex.length = start;
    for (int32_t copy = 1; copy < copies; copy++) {
        PRT_TRY(make_gap(state, state->regex.length, size));
        memcpy(state->regex.program + state->regex.length - size, state->regex.program + start,
               (size_t)size * sizeof *state->regex.program);
    }
    if (max_count == UNBOUNDED)
        PRT_TRY(append(state, PRT_REGEX_FORK, -size, 1));
    for (int32_t copy = copies - 1; copy >= min_count; copy--) {
        const int32_t place = start + copy * size;

        PRT_TRY(insert(state, place, PRT_REGEX_FORK, 1, state->regex.length + 1 - place));
    }
    return PRT_OK;
}

/* ---- The grammar ---- */

static prt_status compile_alternatives(compiler *state);

static prt_status compile_brackets(compiler *state)
{
    const int32_t start = state->regex.length;
    const bool negated = accept(state, "^");

    do {
        bool complement = false;
        const struct named_class *named = read_named_class(state, true, &complement);
        int32_t low = 0, high = 0;

        if (named) {
            PRT_TRY(append_named_class(state, named, complement));
            continue;
        }
        PRT_TRY(read_literal(state, &low));
        high = low;
        if (peek(state, 1) != ']' && accept(state, "-"))
            PRT_TRY(read_literal(state, &high));
        if (high < low)
            return refuse(state, PRT_INVALID_MODEL, "a range that runs backward");
        PRT_TRY(append(state, PRT_REGEX_RANGE, low, high));
    } while (!accept(state, "]"));
    return close_class(state, start, negated);
}

/* U makes repetition lazy, which cannot change whether all of a text matches. */
static void read_flags(compiler *state)
{
    bool clears = false;

    for (int flag; (flag = place_in("imsU-", peek(state, 0))) >= 0; state->position++) {
        clears |= peek(state, 0) == '-';
        state->flags = clears ? state->flags & ~(1U << flag) : state->flags | 1U << flag;
    }
}

static prt_status compile_group(compiler *state)
{
    const unsigned outer_flags = state->flags;

    if (peek(state, 2) != '=' && peek(state, 2) != '!' && (accept(state, "?P<") || accept(state, "?<"))) {
        while (!at_end(state) && !accept(state, ">"))
            state->position++;
    } else if (accept(state, "?")) {
        read_flags(state);
        if (accept(state, ")"))
            return PRT_OK;
        if (!accept(state, ":"))
            return refuse(state, PRT_INVALID_MODEL, "a kind of group that RE2's syntax lacks");
    }
    if (++state->depth > MAX_NESTING)
        return refuse(state, PRT_LIMIT_EXCEEDED, "groups nested too deeply");
    PRT_TRY(compile_alternatives(state));
    state->depth--;
    state->flags = outer_flags;
    return accept(state, ")") ? PRT_OK : refuse(state, PRT_INVALID_MODEL, "an unclosed group");
}

static prt_status compile_character(compiler *state)
{
    const int32_t start = state->regex.length;
    bool negated = false;
    const struct named_class *named = state->quoting ? NULL : read_named_class(state, false, &negated);
    int32_t code = '\n';

    if (named) {
        PRT_TRY(append_named_class(state, named, false));
    } else if (!state->quoting && accept(state, ".")) {
        negated = true;
        if (!(state->flags & DOT_TAKES_NEWLINE))
            PRT_TRY(append(state, PRT_REGEX_RANGE, code, code));
    } else {
        PRT_TRY(read_literal(state, &code));
        PRT_TRY(append(state, PRT_REGEX_RANGE, code, code));
    }
    return close_class(state, start, negated);
}

static prt_status compile_atom(compiler *state)
{
    static const char *const places[] = {"\\A", "\\z", "^", "$", "\\b", "\\B"};

    if (accept(state, "("))
        return compile_group(state);
    if (accept(state, "["))
        return compile_brackets(state);
    if (place_in("*+?", peek(state, 0)) >= 0)
        return refuse(state, PRT_INVALID_MODEL, "a repetition of nothing");
    for (int32_t place = 0; place < (int32_t)PRT_COUNT(places); place++) {
        const bool means_text =
            (place == PRT_AT_LINE_START || place == PRT_AT_LINE_END) && !(state->flags & MULTI_LINE);

        if (accept(state, places[place]))
            return append(state, PRT_REGEX_ASSERT, means_text ? place - PRT_AT_LINE_START : place, 0);
    }
    return compile_character(state);
}

/* A brace that opens no count is an ordinary character. */
static bool read_count(compiler *state, int32_t *min_count, int32_t *max_count)
{
    const size_t start = state->position;

    *min_count = peek(state, 0) == '+' ? 1 : 0;
    *max_count = peek(state, 0) == '?' ? 1 : UNBOUNDED;
    if (accept(state, "*") || accept(state, "+") || accept(state, "?"))
        return true;
    if (accept(state, "{")) {
        *min_count = read_number(state, 10, SIZE_MAX);
        *max_count = accept(state, ",") ? read_number(state, 10, SIZE_MAX) : *min_count;
        if (*min_count >= 0 && accept(state, "}"))
            return true;
    }
    state->position = start;
    return false;
}

static prt_status compile_repetition(compiler *state, int32_t start)
{
    int32_t min_count, max_count;

    if (!read_count(state, &min_count, &max_count))
        return PRT_OK;
    if (PRT_MAX(min_count, max_count) > MAX_REPEATS || (max_count != UNBOUNDED && max_count < min_count))
        return refuse(state, PRT_INVALID_MODEL, "a bad count of repetitions");
    accept(state, "?");
    return repeat(state, start, min_count, max_count);
}

static prt_status compile_sequence(compiler *state)
{
    while (!at_end(state) && (state->quoting || place_in("|)", peek(state, 0)) < 0)) {
        const int32_t start = state->regex.length;

        if (!state->quoting && accept(state, "\\Q")) {
            state->quoting = !accept(state, "\\E");
            continue;
        }
        PRT_TRY(state->quoting ? compile_character(state) : compile_atom(state));
        state->quoting = state->quoting && !accept(state, "\\E");
        if (!state->quoting)
            PRT_TRY(compile_repetition(state, start));
    }
    return PRT_OK;
}

static prt_status compile_alternatives(compiler *state)
{
    const int32_t start = state->regex.length;

    PRT_TRY(compile_sequence(state));
    while (accept(state, "|")) {
        PRT_TRY(insert(state, start, PRT_REGEX_FORK, 1, state->regex.length + 2 - start));

        const int32_t jump = state->regex.length;
        PRT_TRY(compile_sequence(state));

        const int32_t distance = state->regex.length + 1 - jump;
        PRT_TRY(insert(state, jump, PRT_REGEX_FORK, distance, distance));
    }
    return PRT_OK;
}

prt_status prt_compile_regex(prt_string pattern, prt_region *region, prt_regex *regex, prt_error *error)
{
    compiler state = {.pattern = pattern, .region = region, .error = error};

    if (pattern.length > MAX_PROGRAM_LENGTH)
        return prt_fail(error, PRT_LIMIT_EXCEEDED, "the pattern is longer than the limit of %d bytes",
                        MAX_PROGRAM_LENGTH);
    PRT_TRY(compile_alternatives(&state));
    if (!at_end(&state))
        return refuse(&state, PRT_INVALID_MODEL, "a closing parenthesis without a group");
    *regex = state.regex;
    return PRT_OK;
}
