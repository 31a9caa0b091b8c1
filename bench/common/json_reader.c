/* Scans a JSON object for one key, without building a tree. */
#include "bench/common/json_reader.h"

#include <stdlib.h>
#include <string.h>

static const char *skip_space(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

/* The closing quote of the string that opens at `text`, or NULL. */
static const char *find_string_end(const char *text)
{
    for (text++; *text && *text != '"'; text++)
        if (text[0] == '\\' && text[1])
            text++;
    return *text ? text : NULL;
}

/* Returns whether the text is one object. Sets `*value` to where the value under `key` begins, even if the text is
 * malformed after it. Of repeated keys, the last counts. */
static bool scan_object(const char *text, const char *key, const char **value)
{
    const size_t length = strlen(key);
    int depth = 0;

    text = skip_space(text);
    if (*text != '{')
        return false;
    do {
        if (*text == '{' || *text == '[')
            depth++;
        else if (*text == '}' || *text == ']')
            depth--;

        const bool expects_key = depth == 1 && (*text == '{' || *text == ',');
        if (expects_key && !strchr("\"}", *skip_space(text + 1)))
            return false;
        if (*text != '"')
            continue;
        const char *name = text + 1;
        text = find_string_end(text);
        if (!text)
            return false;
        const char *colon = skip_space(text + 1);
        if (depth == 1 && *colon == ':' && (size_t)(text - name) == length && memcmp(name, key, length) == 0)
            *value = skip_space(colon + 1);
    } while (*++text && depth > 0);
    return depth == 0;
}

bool json_is_object(const char *text)
{
    const char *unused = NULL;

    return scan_object(text, "", &unused);
}

const char *json_find_value(const char *text, const char *key)
{
    const char *value = NULL;

    scan_object(text, key, &value);
    return value;
}

bool json_read_number(const char *text, const char *key, double *value)
{
    const char *start = NULL;
    char *end = NULL;

    if (!scan_object(text, key, &start))
        return false;
    if (!start)
        return true;
    *value = strtod(start, &end);
    return end != start && strchr(",}", *skip_space(end));
}
