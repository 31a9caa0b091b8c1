/* For the tests of fp16 on the CPU. */
#ifndef TESTS_SUPPORT_HALF_CPU_H
#define TESTS_SUPPORT_HALF_CPU_H

#include "tests/support/run.h"

/* What the error must name where fp16 cannot run on the CPU, or NULL where it must run. This asks the system itself. */
const char *why_no_half_on_cpu(void);

/* The options for that backend in fp16. Skips the test where the CPU cannot run them. */
prt_options half_options_for(prt_backend_choice backend);

#endif
