/* Finding golden cases, choosing among them, and the list of those that are known to fail. */
#ifndef BENCH_RTCONFORM_CASES_H
#define BENCH_RTCONFORM_CASES_H

#include "bench/common/heap.h"

typedef struct golden_case {
    const char *path;
    const char *name;            /* the folder's own name */
    const char *expected_reason; /* the reason on its line among the expected failures, or NULL */

    bool ok;
    bool failed_as_expected;
    const char *reason;
    double seconds;
} golden_case;

typedef struct case_list {
    golden_case *items;
    size_t count;
} case_list;

/* The case's model.onnx, or else its model.tflite. The file may not exist. */
const char *case_model_path(const char *path, prt_region *region);

/* Every folder with a model and a data set under the paths, each once. Stops on a path that has none. */
case_list find_cases(text_list paths, prt_region *region);

/* The data set folders of a case, in order. */
text_list find_data_sets(const char *path, prt_region *region);

/* A glob matches a case's name, or the end of its path from any folder on. Stops if no case matches any glob. */
void filter_cases(case_list *cases, text_list globs);

/* Keeps `count` cases, chosen by their names alone, so that every run takes the same ones. */
void sample_cases(case_list *cases, size_t count, prt_region *region);

/* Reads lines of a glob and a reason. Entries that match no case are ignored. */
void read_expected_failures(case_list *cases, const char *path, prt_region *region);

#endif
