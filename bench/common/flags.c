/* Parses a command line by its table of flags, and prints that table as --help and as a manual page. */
#include "bench/common/flags.h"

#include "bench/common/console.h"
#include "runtime/base/assertion.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXIT_STATUSES "0 fine, 1 results disagree or cases fail, 2 could not run."

const char *parse_digits(const char *text, uint64_t *value)
{
    char *end = NULL;

    if (!isdigit((unsigned char)*text))
        return NULL;
    errno = 0;
    *value = strtoull(text, &end, 10);
    return errno ? NULL : end;
}

static void print_help(const command *description)
{
    printf("Usage: %s %s [FLAG...]\n%s\n", description->program, description->operands, description->summary);
    for (const flag *const *table = description->tables; *table; table++) {
        putchar('\n');
        for (const flag *entry = *table; entry->name; entry++) {
            const int width = printf("  --%s%s%s", entry->name, entry->value_name ? "=" : "",
                                     entry->value_name ? entry->value_name : "");
            printf("%*s%s\n", PRT_MAX(28 - width, 1), "", entry->help);
        }
    }
    printf("  --help, --version\n\nExamples:\n%s\n", description->examples);
    puts("Exit status: " EXIT_STATUSES);
}

/* Escapes the characters that roff would interpret. */
static void put_roff(const char *text)
{
    for (; *text; text++) {
        if (*text == '-')
            fputs("\\-", stdout);
        else if (*text == '\\')
            fputs("\\e", stdout);
        else if (*text == '\'')
            fputs("\\(aq", stdout);
        else
            putchar(*text);
    }
}

/* The same as --help, for man. */
static void print_manual(const command *description)
{
    printf(".\\\" Made by `make man` from the program's table of flags.\n.TH %s 1 \"\" PlumbRT\n.SH NAME\n%s \\- %s\n",
           description->program, description->program, description->title);
    printf(".SH SYNOPSIS\n.B %s\n.I %s\n.RI [ FLAG ...]\n.SH DESCRIPTION\n%s\n", description->program,
           description->operands, description->summary);
    puts("Results go to standard output, and progress, warnings and errors to standard error.\n.SH OPTIONS\n"
         "A flag takes its value after \\(dq=\\(dq or as the next argument.");
    for (const flag *const *table = description->tables; *table; table++)
        for (const flag *entry = *table; entry->name; entry++) {
            fputs(".TP\n\\fB\\-\\-", stdout);
            put_roff(entry->name);
            printf("\\fR%s\\fI%s\\fR\n", entry->value_name ? "=" : "", entry->value_name ? entry->value_name : "");
            put_roff(entry->help);
            putchar('\n');
        }
    puts(".TP\n\\fB\\-\\-help\\fR, \\fB\\-\\-version\\fR\nprint and exit\n.SH EXIT STATUS\n" EXIT_STATUSES
         "\n.SH EXAMPLES\n.nf");
    put_roff(description->examples);
    puts(".fi\n.SH SEE ALSO\n.BR rtbench (1),\n.BR rtcheck (1),\n.BR rtconform (1)");
}

static const flag *find_flag(const command *description, const char *name, size_t length)
{
    for (const flag *const *table = description->tables; *table; table++)
        for (const flag *entry = *table; entry->name; entry++)
            if (strlen(entry->name) == length && memcmp(entry->name, name, length) == 0)
                return entry;
    return NULL;
}

static uint64_t read_whole_number(const flag *entry, const char *value, uint64_t max)
{
    uint64_t number = 0;
    const char *end = parse_digits(value, &number);
    if (!end || *end || number < (uint64_t)entry->min || number > max)
        stop("--%s needs a whole number from %lld to %llu, not \"%s\"", entry->name, (long long)entry->min,
             (unsigned long long)max, value);
    return number;
}

static void set_flag(const flag *entry, const char *value, prt_region *region)
{
    if (entry->text) {
        *entry->text = value;
    } else if (entry->texts) {
        *APPEND(region, entry->texts->items, entry->texts->count) = value;
    } else if (entry->integer) {
        *entry->integer = (int64_t)read_whole_number(entry, value, INT32_MAX);
    } else if (entry->seed) {
        *entry->seed = read_whole_number(entry, value, UINT64_MAX);
    } else {
        PRT_ASSERT(entry->number);
        char *end = NULL;
        *entry->number = strtod(value, &end);
        if (*end || !isfinite(*entry->number) || *entry->number < 0)
            stop("--%s needs a number that is not negative, not \"%s\"", entry->name, value);
    }
}

/* Returns whether the flag used `next` as its value. */
static bool read_flag(const command *description, const char *word, const char *next, prt_region *region)
{
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
        print_help(description);
        exit(console_close(EXIT_FINE));
    }
    if (strcmp(word, "--help=man") == 0) {
        print_manual(description);
        exit(console_close(EXIT_FINE));
    }
    if (strcmp(word, "--version") == 0) {
        print_line("%s (PlumbRT) %s", description->program, prt_version());
        exit(console_close(EXIT_FINE));
    }
    const size_t length = strcspn(word, "=");
    const bool has_value = word[length] == '=';
    const flag *entry = word[1] == '-' ? find_flag(description, word + 2, length - 2) : NULL;
    if (!entry)
        stop("unknown flag %.*s; see %s --help", (int)length, word, description->program);
    if (entry->is_given) {
        if (has_value)
            stop("--%s takes no value", entry->name);
        *entry->is_given = true;
        return false;
    }
    const char *value = has_value ? word + length + 1 : next;
    if (!value || !*value || (!has_value && strncmp(value, "--", 2) == 0))
        stop("--%s needs a value: --%s=%s", entry->name, entry->name, entry->value_name);
    set_flag(entry, value, region);
    return !has_value;
}

text_list parse_command_line(const command *description, int argc, char **argv, prt_region *region)
{
    text_list operands = {0};
    bool flags_ended = false;

    console_open(description->program);
    for (int i = 1; i < argc; i++) {
        if (flags_ended || argv[i][0] != '-' || argv[i][1] == '\0')
            *APPEND(region, operands.items, operands.count) = argv[i];
        else if (strcmp(argv[i], "--") == 0)
            flags_ended = true;
        else if (read_flag(description, argv[i], argv[i + 1], region))
            i++; /* past the flag's value */
    }
    return operands;
}

void expect_operands(const command *description, text_list operands, size_t max)
{
    if (operands.count == 0)
        stop("usage: %s %s [FLAG...]; see %s --help", description->program, description->operands,
             description->program);
    if (operands.count > max)
        stop("unexpected argument \"%s\"; see %s --help", operands.items[max], description->program);
}
