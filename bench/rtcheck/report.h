/* What rtcheck found, as text, as JSON and as a web page. */
#ifndef BENCH_RTCHECK_REPORT_H
#define BENCH_RTCHECK_REPORT_H

#include "bench/checker/conversion/conversion.h"
#include "bench/checker/remedies/repair.h"
#include "bench/checker/series_check.h"

typedef struct golden_outcome {
    const char *path;
    checked_output verdict;
    bool is_transposed;
} golden_outcome;

/* The checks of all workloads, merged. */
typedef struct findings {
    const shared_flags *flags;
    const char *model;
    bool ok, lists_steps, has_nan_output;
    bool is_inconclusive; /* not ok, but only because no set of inputs could have shown a wrong conversion */
    size_t workload_count;
    const check *shown;      /* the first that fails, or else the first */
    checked_output *outputs; /* each at its worst, against the reference or a golden */
    size_t output_count;
    culprit *culprits; /* each once */
    size_t culprit_count;
    golden_outcome *goldens;
    size_t golden_count;
    text_list notes;

    /* NULL where not asked for. */
    const series_check *series; /* set before merge_checks */
    const char *reproducer;
    const repair *repair;
    const char *source;           /* the path that --against gives */
    const conversion *conversion; /* each output at its worst; set before merge_checks */
} findings;

/* Fills in what comes from the checks. */
void merge_checks(findings *found, const check *checks, workload_list workloads, prt_region *region);

/* Adds the check of a conversion on further inputs to `merged`. */
void merge_conversion(conversion *merged, const conversion *other);

/* OK, FAIL or INCONCLUSIVE. */
const char *verdict_word(const findings *found);

/* What follows that word. */
const char *verdict_text(const findings *found, prt_region *region);
const char *coverage_text(const findings *found, prt_region *region);
const char *matches_text(const findings *found, prt_region *region);
const char *repair_text(const repair *result, prt_region *region);
const char *output_status(const checked_output *output);
const char *step_status(const checked_step *step);

/* The step's nodes, or the value that it moves. */
const char *step_subject(const checked_step *step, size_t max_shown, prt_region *region);

/* The text report leaves out the repair, so that it can be printed before that long search begins. */
void print_findings(const findings *found, prt_region *region);
void print_findings_as_json(const findings *found, prt_region *region);
void write_findings_as_html(const findings *found, const char *path, prt_region *region);

#endif
