/* Formats and scans numbers in the C locale, for Cast. */
#include "kernels/ops/common/number_text.h"

#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/ops/common/doubles.h"
#include "runtime/base/os.h"

enum { MAX_NUMBER_LENGTH = 32 };

typedef prt_status conversion(prt_call *call, const prt_tensor *source, prt_tensor *target);

static prt_status convert_in_c_locale(conversion *convert, prt_call *call, const prt_tensor *source, prt_tensor *target)
{
    void *previous = NULL;

    if (!prt_os_enter_c_locale(&previous))
        return prt_out_of_memory(call->error);

    const prt_status status = convert(call, source, target);

    prt_os_leave_c_locale(previous);
    return status;
}

static int format_real(double value, prt_type type, char *text)
{
    if (isnan(value))
        return snprintf(text, MAX_NUMBER_LENGTH, "NaN");
    if (isinf(value))
        return snprintf(text, MAX_NUMBER_LENGTH, "%s", value < 0 ? "-INF" : "INF");

    /* Starting with every digit before the point keeps 100000 from becoming 1e+05. */
    const bool needs_no_exponent = fabs(value) >= 1 && fabs(value) < 1e16;
    for (int digits = needs_no_exponent ? (int)log10(fabs(value)) + 1 : 1;; digits++) {
        const int length = snprintf(text, MAX_NUMBER_LENGTH, "%.*g", PRT_MIN(digits, DBL_DECIMAL_DIG), value);

        if (digits >= DBL_DECIMAL_DIG || prt_round_to_type(strtod(text, NULL), type) == value)
            return length;
    }
}

static int format_number(const prt_tensor *numbers, size_t index, char *text)
{
    if (prt_type_is_float(numbers->type))
        return format_real(prt_get_double(numbers, index), numbers->type, text);
    if (numbers->type == PRT_UINT64)
        return snprintf(text, MAX_NUMBER_LENGTH, "%" PRIu64, (uint64_t)prt_get_integer(numbers, index));
    return snprintf(text, MAX_NUMBER_LENGTH, "%" PRId64, prt_get_integer(numbers, index));
}

static prt_status format_numbers(prt_call *call, const prt_tensor *numbers, prt_tensor *strings)
{
    const size_t count = prt_tensor_count(numbers);
    prt_string *items = strings->data;
    char *text = prt_run_memory(call, count, MAX_NUMBER_LENGTH);

    if (!text)
        return prt_out_of_memory(call->error);
    for (size_t i = 0; i < count; i++, text += MAX_NUMBER_LENGTH)
        items[i] = (prt_string){text, (size_t)format_number(numbers, i, text)};
    return PRT_OK;
}

prt_status prt_format_numbers(prt_call *call, const prt_tensor *numbers, prt_tensor *strings)
{
    return convert_in_c_locale(format_numbers, call, numbers, strings);
}

static bool reads_whole(const char *text, size_t length, const char *end)
{
    if (end == text)
        return false;
    while (isspace((unsigned char)*end))
        end++;
    return end == text + length;
}

/* Whole numbers do not pass through a double, which would round the large ones. */
static bool scan_number(const char *text, size_t length, prt_tensor *numbers, size_t index)
{
    char *end;

    if (!prt_type_is_float(numbers->type)) {
        errno = 0;

        const int64_t whole = numbers->type == PRT_UINT64 ? (int64_t)strtoull(text, &end, 10) : strtoll(text, &end, 10);

        if (errno == 0 && reads_whole(text, length, end)) {
            prt_set_integer(numbers, index, whole);
            return true;
        }
    }
    prt_set_double(numbers, index, strtod(text, &end));
    return reads_whole(text, length, end);
}

static prt_status scan_numbers(prt_call *call, const prt_tensor *strings, prt_tensor *numbers)
{
    const size_t count = prt_tensor_count(strings);
    const prt_string *items = strings->data;
    size_t longest = 0;

    for (size_t i = 0; i < count; i++)
        longest = PRT_MAX(longest, items[i].length);

    char *text = prt_scratch(call, longest + 1, 1);
    if (!text)
        return prt_out_of_memory(call->error);
    for (size_t i = 0; i < count; i++) {
        if (items[i].length > 0)
            memcpy(text, items[i].text, items[i].length);
        text[items[i].length] = '\0';
        if (!scan_number(text, items[i].length, numbers, i))
            return prt_fail(call->error, PRT_INVALID_INPUT, "element %zu is \"%.80s\", which is not a number", i, text);
    }
    return PRT_OK;
}

prt_status prt_scan_numbers(prt_call *call, const prt_tensor *strings, prt_tensor *numbers)
{
    return convert_in_c_locale(scan_numbers, call, strings, numbers);
}
