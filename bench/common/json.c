#include "bench/common/json.h"

#include "bench/common/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The outermost object's members, and the objects in their arrays, each get a line. */
static void begin_item(json_writer *json, const char *key, bool is_object)
{
    const bool own_line = json->depth == 1 || (json->depth == 2 && is_object && !key);

    if (json->follows_item)
        fputs(own_line ? "," : ", ", json->stream);
    if (own_line)
        fprintf(json->stream, "\n%*s", json->depth, "");
    if (key) {
        fputc('"', json->stream);
        put_text(json->stream, key, FOR_JSON);
        fputs("\": ", json->stream);
    }
    json->follows_item = true;
}

static void open_bracket(json_writer *json, const char *key, char bracket)
{
    begin_item(json, key, bracket == '{');
    fputc(bracket, json->stream);
    json->depth++;
    json->follows_item = false;
}

static void close_bracket(json_writer *json, char bracket)
{
    fprintf(json->stream, --json->depth == 0 ? "\n%c\n" : "%c", bracket);
    json->follows_item = true;
}

void json_begin_object(json_writer *json, const char *key)
{
    open_bracket(json, key, '{');
}

void json_end_object(json_writer *json)
{
    close_bracket(json, '}');
}

void json_begin_array(json_writer *json, const char *key)
{
    open_bracket(json, key, '[');
}

void json_end_array(json_writer *json)
{
    close_bracket(json, ']');
}

void json_text(json_writer *json, const char *key, const char *text)
{
    begin_item(json, key, false);
    if (!text) {
        fputs("null", json->stream);
        return;
    }
    fputc('"', json->stream);
    put_text(json->stream, text, FOR_JSON);
    fputc('"', json->stream);
}

void json_texts(json_writer *json, const char *key, text_list texts)
{
    json_begin_array(json, key);
    for (size_t i = 0; i < texts.count; i++)
        json_text(json, NULL, texts.items[i]);
    json_end_array(json);
}

void json_flag(json_writer *json, const char *key, bool value)
{
    begin_item(json, key, false);
    fputs(value ? "true" : "false", json->stream);
}

void json_count(json_writer *json, const char *key, uint64_t value)
{
    begin_item(json, key, false);
    fprintf(json->stream, "%" PRIu64, value);
}

void json_number(json_writer *json, const char *key, double value)
{
    begin_item(json, key, false);
    fprintf(json->stream, "%.9g", fmax(-1e308, fmin(value, 1e308)));
}

void json_shape(json_writer *json, const char *key, const prt_shape *shape)
{
    json_begin_array(json, key);
    for (size_t axis = 0; axis < shape->rank; axis++)
        json_count(json, NULL, (uint64_t)shape->dims[axis]);
    json_end_array(json);
}

static const char *skip_space(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

/* The closing quote of the string that opens at `text`, or NULL. */
static const char *find_string_end(const char *text)
{
    for (text++; *text && *text != '"'; text++)
        text += text[0] == '\\' && text[1];
    return *text ? text : NULL;
}

/* Returns whether the text is one object. Sets `*value` to the last one under `key` before any fault. */
static bool scan_object(const char *text, const char *key, const char **value)
{
    const size_t length = strlen(key);
    int depth = 0;

    text = skip_space(text);
    if (*text != '{')
        return false;
    do {
        depth += (*text == '{' || *text == '[') - (*text == '}' || *text == ']');
        if (depth == 1 && (*text == '{' || *text == ',') && !strchr("\"}", *skip_space(text + 1)))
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
