/* Writing error messages, which are cut short where they do not fit. */
#include "runtime/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void prt_error_set(prt_error *error, prt_status status, const char *format, ...)
{
    va_list arguments;

    if (!error)
        return;
    error->status = status;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

void prt_error_prefix(prt_error *error, const char *format, ...)
{
    char prefix[PRT_MESSAGE_CAPACITY / 3];
    va_list arguments;

    if (!error)
        return;
    va_start(arguments, format);
    vsnprintf(prefix, sizeof prefix, format, arguments);
    va_end(arguments);

    /* The cause matters more than the path to it, so a prefix that does not fit is dropped. */
    const size_t shift = strlen(prefix) + 2;
    const size_t length = strlen(error->message);
    if (length + shift >= sizeof error->message)
        return;
    memmove(error->message + shift, error->message, length + 1);
    memcpy(error->message, prefix, shift - 2);
    error->message[shift - 2] = ':';
    error->message[shift - 1] = ' ';
}

void prt_error_append(prt_error *error, const char *format, ...)
{
    va_list arguments;

    if (!error)
        return;
    const size_t length = strlen(error->message);
    va_start(arguments, format);
    vsnprintf(error->message + length, sizeof error->message - length, format, arguments);
    va_end(arguments);
}
