/* The examples stop at the first failure. */
#ifndef EXAMPLES_CHECK_H
#define EXAMPLES_CHECK_H

#include <plumbrt.h>
#include <stdio.h>
#include <stdlib.h>

static prt_error error;

static inline void fail(const char *subject, const char *problem)
{
    fprintf(stderr, "%s: %s\n", subject, problem);
    exit(EXIT_FAILURE);
}

static inline void check(prt_status status)
{
    if (status != PRT_OK)
        fail("PlumbRT", error.message);
}

#endif
