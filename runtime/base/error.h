/* Filling and passing on errors. Every function here accepts a NULL record. */
#ifndef PRT_RUNTIME_BASE_ERROR_H
#define PRT_RUNTIME_BASE_ERROR_H

#include "runtime/base/assertion.h"
#include "runtime/include/plumbrt.h"

#define PRT_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define PRT_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Returns from the calling function if `expression` fails. */
#define PRT_TRY(expression)                           \
    do {                                              \
        const prt_status tried_status = (expression); \
        if (tried_status != PRT_OK)                   \
            return tried_status;                      \
    } while (0)

void prt_error_set(prt_error *error, prt_status status, const char *format, ...) PRT_PRINTF(3);

/* Records the cause and yields `status`. A macro, so that analysers see that the result is a failure. */
#define prt_fail(error, status, ...) (prt_error_set(error, status, __VA_ARGS__), (prt_status)(status))
#define prt_out_of_memory(error) prt_fail(error, PRT_OUT_OF_MEMORY, "out of memory")

/* Puts where it happened, and ": ", in front of the message. */
void prt_error_prefix(prt_error *error, const char *format, ...) PRT_PRINTF(2);
void prt_error_append(prt_error *error, const char *format, ...) PRT_PRINTF(2);

#endif
