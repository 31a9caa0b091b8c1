/* Running one golden case in this process. */
#ifndef BENCH_RTCONFORM_RUN_CASE_H
#define BENCH_RTCONFORM_RUN_CASE_H

#include "runtime/include/plumbrt.h"

/* A negative tolerance leaves the choice to the case's data.json, and then to the ONNX suite's default. */
typedef struct case_settings {
    prt_options *options;
    double rtol, atol;
} case_settings;

/* Runs every data set in one context. A result that differs is a failure too, which the error describes. */
PRT_MUST_USE prt_status run_case(const char *path, const case_settings *settings, prt_error *error);

#endif
