/* Reads and writes UTF-8, and changes the case of letters. */
#include "kernels/ops/strings/unicode.h"

#include "runtime/base/error.h"

/* Letters that are each other's upper and lower case: `count` pairs, `step` code points apart. */
static const struct case_run {
    uint32_t upper, lower;
    uint8_t count, step;
} case_runs[] = {
#include "kernels/ops/strings/case_runs.inc"
};

/* Final sigma, micro, long s and dotless i have capitals that lead back to other letters. */
static const uint16_t one_way_capitals[][2] = {{0x3C2, 0x3A3}, {0xB5, 0x39C}, {0x17F, 'S'}, {0x131, 'I'}};

static uint32_t change_case(uint32_t code, bool to_upper)
{
    /* ASCII letters are the first run. */
    const size_t runs = code < 0x80 ? 1 : PRT_COUNT(case_runs);

    for (const struct case_run *run = case_runs; run < case_runs + runs; run++) {
        const uint32_t offset = code - (to_upper ? run->lower : run->upper);

        if (offset < (uint32_t)run->count * run->step && offset % run->step == 0)
            return (to_upper ? run->upper : run->lower) + offset;
    }
    return code;
}

uint32_t prt_to_lower(uint32_t code)
{
    enum { DOTTED_CAPITAL_I = 0x130 };

    return code == DOTTED_CAPITAL_I ? 'i' : change_case(code, false);
}

uint32_t prt_to_upper(uint32_t code)
{
    for (size_t i = 0; i < PRT_COUNT(one_way_capitals); i++)
        if (code == one_way_capitals[i][0])
            return one_way_capitals[i][1];
    return change_case(code, true);
}

static size_t encoded_length(uint32_t code)
{
    if (code < 0x80)
        return 1;
    if (code < 0x800)
        return 2;
    return code < 0x10000 ? 3 : 4;
}

/* The bytes of a sequence that begins with `lead`, which is not ASCII. */
static size_t announced_length(unsigned char lead)
{
    if (lead < 0xE0)
        return 2;
    return lead < 0xF0 ? 3 : 4;
}

uint32_t prt_read_utf8(prt_string string, size_t *position)
{
    PRT_ASSERT(*position < string.length);

    const unsigned char *bytes = (const unsigned char *)string.text + (*position)++;
    const size_t length = announced_length(bytes[0]);
    uint32_t code = bytes[0] & (0x7FU >> length);

    if (bytes[0] < 0x80)
        return bytes[0];
    if (bytes[0] < 0xC0 || bytes[0] >= 0xF8 || length - 1 > string.length - *position)
        return PRT_NOT_UTF8;
    for (size_t i = 1; i < length; i++) {
        if (bytes[i] >> 6 != 2)
            return PRT_NOT_UTF8;
        code = code << 6 | (bytes[i] & 0x3FU);
    }
    if (code > PRT_LAST_CODE_POINT || encoded_length(code) != length)
        return PRT_NOT_UTF8;
    *position += length - 1;
    return code;
}

size_t prt_write_utf8(uint32_t code, char *text)
{
    static const unsigned char leads[] = {0, 0, 0xC0, 0xE0, 0xF0};
    const size_t length = encoded_length(code);

    PRT_ASSERT(code <= PRT_LAST_CODE_POINT);
    for (size_t i = length - 1; i > 0; i--, code >>= 6)
        text[i] = (char)(0x80 | (code & 0x3F));
    text[0] = (char)(leads[length] | code);
    return length;
}
