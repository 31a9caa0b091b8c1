/* A streaming JSON writer. */
#include "bench/common/json.h"

#include "bench/common/text.h"
#include "runtime/base/assertion.h"

#include <inttypes.h>
#include <math.h>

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
    PRT_ASSERT(json->depth > 0);
    json->depth--;
    fprintf(json->stream, json->depth == 0 ? "\n%c\n" : "%c", bracket);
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
