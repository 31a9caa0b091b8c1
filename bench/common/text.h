/* Writing untrusted text so that it stays text, and numbers so that they read at a glance. */
#ifndef BENCH_COMMON_TEXT_H
#define BENCH_COMMON_TEXT_H

#include <stdbool.h>
#include <stdio.h>

/* Markup is XML or HTML, in content or in a quoted attribute. */
typedef enum text_target { FOR_TERMINAL, FOR_JSON, FOR_MARKUP } text_target;

/* Always writes valid UTF-8. A stray byte, and outside JSON a control character, becomes a visible escape. */
void put_text(FILE *stream, const char *text, text_target target);

bool text_ends_with(const char *text, const char *ending);

/* For formats: size_text(bytes).text reads "12.3 MiB", until the end of the statement. */
typedef struct short_text {
    char text[32];
} short_text;
short_text size_text(double bytes);
short_text duration_text(double milliseconds);

static inline const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

#endif
