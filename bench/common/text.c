/* Escapes text for terminals, JSON and markup, and formats sizes and durations. */
#include "bench/common/text.h"

#include <stdint.h>
#include <string.h>

static size_t length_from_lead_byte(unsigned char lead)
{
    if (lead < 0xe0)
        return 2;
    return lead < 0xf0 ? 3 : 4;
}

/* The length of the valid UTF-8 sequence at `text`, or 0. */
static size_t decode_utf8(const unsigned char *text, uint32_t *code)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};

    *code = text[0];
    if (text[0] < 0x80)
        return 1;
    if (text[0] < 0xc0 || text[0] > 0xf4)
        return 0;
    const size_t length = length_from_lead_byte(text[0]);
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (text[i] & 0x3f);
    }
    const bool is_surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < smallest[length] || *code > 0x10ffff || is_surrogate ? 0 : length;
}

/* Control characters, those that break lines or reverse the text after them, and the two that XML forbids. */
static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

static const char *markup_entity(uint32_t code)
{
    static const char *const entities[] = {
        ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&quot;", ['\''] = "&#39;"};
    return code <= '>' ? entities[code] : NULL;
}

void put_text(FILE *stream, const char *text, text_target target)
{
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        uint32_t code = 0;
        const size_t length = decode_utf8(at, &code);

        if (length == 0)
            fprintf(stream, target == FOR_JSON ? "\\\\x%02x" : "\\x%02x", *at);
        else if (is_control(code))
            fprintf(stream, target == FOR_JSON || code > 0x7f ? "\\u%04x" : "\\x%02x", code);
        else if (target == FOR_JSON && (code == '"' || code == '\\'))
            fprintf(stream, "\\%c", *at);
        else if (target == FOR_MARKUP && markup_entity(code))
            fputs(markup_entity(code), stream);
        else
            fwrite(at, 1, length, stream);
        at += length ? length : 1;
    }
}

bool text_ends_with(const char *text, const char *ending)
{
    const size_t length = strlen(text), ending_length = strlen(ending);
    return length >= ending_length && strcmp(text + length - ending_length, ending) == 0;
}

short_text size_text(double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB"};
    short_text result;
    int unit = 0;

    for (; bytes >= 1024 && unit < 3; unit++)
        bytes /= 1024;
    snprintf(result.text, sizeof result.text, "%.*f %s", unit > 0, bytes, units[unit]);
    return result;
}

static int decimals_for(double milliseconds)
{
    if (milliseconds < 1)
        return 3;
    if (milliseconds < 10)
        return 2;
    return milliseconds < 1000 ? 1 : 0;
}

short_text duration_text(double milliseconds)
{
    short_text result;

    snprintf(result.text, sizeof result.text, "%.*f ms", decimals_for(milliseconds), milliseconds);
    return result;
}
