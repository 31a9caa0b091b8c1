/* Placement files: after an optional "plumbrt-placement 1", each line is BACKEND[:PRECISION][:no-winograd] and a
 * node's name. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "runtime/base/memory.h"
#include "runtime/base/options.h"
#include "runtime/base/os.h"

enum { MAX_FILE_BYTES = 64 << 20 };

static const char *const backend_names[] = {[PRT_BACKEND_CPU] = "cpu",
                                            [PRT_BACKEND_REF] = "ref",
                                            [PRT_BACKEND_XNNPACK] = "xnnpack",
                                            [PRT_BACKEND_GPU] = "gpu",
                                            NULL};
static const char *const precision_names[] = {[PRT_PRECISION_FP32] = "fp32", [PRT_PRECISION_FP16] = "fp16", NULL};

static char *skip_blanks(char *text)
{
    return text + strspn(text, " \t");
}

/* Ends the word that `*text` begins with, and moves on to what follows it. */
static char *take_word(char **text)
{
    char *word = *text, *end = word + strcspn(word, " \t");

    *text = skip_blanks(end);
    *end = '\0';
    return word;
}

static int find_word(const char *const *words, const char *word)
{
    for (int i = 0; words[i]; i++)
        if (strcasecmp(words[i], word) == 0)
            return i;
    return -1;
}

/* A # begins a comment, unless it is inside a word. */
static bool begins_comment(const char *text, size_t at)
{
    return text[at] == '#' && (at == 0 || strchr(" \t", text[at - 1]));
}

/* Cuts off a comment and the blanks at the end. */
static void trim_unquoted_name(char *name)
{
    size_t length = 0;

    while (name[length] && !begins_comment(name, length))
        length++;
    while (length > 0 && strchr(" \t", name[length - 1]))
        length--;
    name[length] = '\0';
}

static prt_status unquote_name(char *name, prt_error *error)
{
    char *to = name, *from = name + 1;

    for (; *from && *from != '"'; from++) {
        if (*from != '\\')
            *to++ = *from;
        else if (from[1] == '\\' || from[1] == '"')
            *to++ = *++from;
        else if (from[1] == 'x' && isxdigit((unsigned char)from[2]) && isxdigit((unsigned char)from[3])) {
            *to++ = (char)strtol((char[]){from[2], from[3], '\0'}, NULL, 16);
            from += 3;
        } else
            return prt_fail(error, PRT_INVALID_ARGUMENT, "a backslash must begin \\\\, \\\" or \\xHH");
    }
    if (!*from)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "the name's closing quote is missing");
    from = skip_blanks(from + 1);
    if (*from && *from != '#')
        return prt_fail(error, PRT_INVALID_ARGUMENT, "there is text after the name's closing quote");
    *to = '\0';
    return PRT_OK;
}

static prt_status parse_placement(char *words, prt_placement *placement, prt_error *error)
{
    const char *word = strsep(&words, ":");
    const int backend = find_word(backend_names, word);

    if (backend < 0)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "\"%.40s\" is no backend: write ref, cpu, xnnpack or gpu", word);
    *placement = (prt_placement){.backend = (prt_backend_choice)backend};
    for (bool has_precision = false; words;) {
        word = strsep(&words, ":");
        if (strcasecmp(word, "no-winograd") == 0) {
            placement->forbid_winograd = true;
            continue;
        }

        const int precision = find_word(precision_names, word);
        if (precision < 0)
            return prt_fail(error, PRT_INVALID_ARGUMENT,
                            "\"%.40s\" is no precision: write fp32 or fp16, or no-winograd", word);
        if (has_precision)
            return prt_fail(error, PRT_INVALID_ARGUMENT, "a pin has only one precision");
        placement->precision = (prt_precision)precision;
        has_precision = true;
    }
    return PRT_OK;
}

static prt_status parse_line(prt_options *options, char *line, prt_error *error)
{
    line = skip_blanks(line);
    if (!*line || *line == '#')
        return PRT_OK;

    char *word = take_word(&line);
    if (*line == '"')
        PRT_TRY(unquote_name(line, error));
    else
        trim_unquoted_name(line);
    if (strcasecmp(word, "plumbrt-placement") == 0) {
        if (strcmp(line, "1") == 0)
            return PRT_OK;
        return prt_fail(error, PRT_UNSUPPORTED, "the format's version is \"%.20s\", but this library reads 1", line);
    }

    prt_placement placement = {0};
    PRT_TRY(parse_placement(word, &placement, error));
    if (!*line)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "a node's name must follow the backend");
    return prt_options_add_pin(options, line, placement, error);
}

/* Ends the line that `*text` begins with, at LF, CR or CR LF, and moves on to the next. */
static char *take_line(char **text)
{
    char *line = *text, *end = line + strcspn(line, "\r\n");

    if (end[0] == '\r' && end[1] == '\n')
        *text = end + 2;
    else
        *text = *end ? end + 1 : end;
    *end = '\0';
    return line;
}

static prt_status parse_lines(prt_options *options, char *text, prt_error *error)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";

    if (strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0)
        text += strlen(byte_order_mark);
    for (size_t number = 1; *text; number++) {
        const prt_status status = parse_line(options, take_line(&text), error);

        if (status != PRT_OK) {
            prt_error_prefix(error, "line %zu", number);
            return status;
        }
    }
    return PRT_OK;
}

prt_status prt_options_parse_placement(prt_options *options, const char *text, size_t length, prt_error *error)
{
    if (!options || (!text && length > 0))
        return prt_fail(error, PRT_INVALID_ARGUMENT, "prt_options_parse_placement needs options and text");
    if (length > 0 && memchr(text, '\0', length))
        return prt_fail(error, PRT_INVALID_ARGUMENT, "it is UTF-16 or not text at all; save a placement file as UTF-8");

    prt_region region = {.allocator = &options->allocator};
    char *copy = prt_region_text(&region, text, length);
    const size_t before = options->pin_count;
    const prt_status status = copy ? parse_lines(options, copy, error) : prt_out_of_memory(error);

    if (status != PRT_OK)
        prt_options_truncate_pins(options, before);
    prt_region_release(&region);
    return status;
}

prt_status prt_options_load_placement(prt_options *options, const char *path, prt_error *error)
{
    if (!options || !path)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "prt_options_load_placement needs options and a path");

    prt_os_contents file = {.allocator = &options->allocator, .max_size = MAX_FILE_BYTES};
    prt_status status = prt_os_read_file(path, &file, error);

    if (status == PRT_OK && file.size > MAX_FILE_BYTES)
        status = prt_fail(error, PRT_LIMIT_EXCEEDED, "a placement file may have at most %d bytes", MAX_FILE_BYTES);
    if (status == PRT_OK)
        status = prt_options_parse_placement(options, file.bytes, file.size, error);
    if (status != PRT_OK)
        prt_error_prefix(error, "%s", path);
    prt_release(&options->allocator, file.bytes);
    return status;
}
