/* Whether the probes show that a different choice is an equally good one. Each function compares `actual` with
 * `expected`, two results of one value, of which `runs` holds the probes' results. */
#ifndef BENCH_CHECKER_ROUNDING_TIES_H
#define BENCH_CHECKER_ROUNDING_TIES_H

#include "bench/checker/rounding/probes.h"
#include "bench/tensors/compare.h"

typedef enum evidence {
    EVIDENCE_AGAINST,
    EVIDENCE_FOR,
    EVIDENCE_NONE /* the probes differ from each other in some other way than this test looks for */
} evidence;

/* How many of `count` decisions may change, or items come and go, before the answer is another one. */
size_t max_ties(size_t count, bool follows_quantization);

typedef struct tie_rules {
    bool follows_quantization;
    bool is_half; /* half ties many values at once, so the probes prove less, and only a few items may be replaced */
    bool is_last; /* no more probes will come, so a result may have as many outliers as a held-out probe has */
} tie_rules;

/* For labels and masks: each changed element takes a value that it has in a probe. */
evidence test_decisions(const samples *runs, const prt_tensor *actual, const prt_tensor *expected, tie_rules rules);

/* For lists, such as detections: items move, come and go only as they do in probes. Items are alike within `allowed`.
 */
evidence test_items(const samples *runs, const prt_tensor *actual, const prt_tensor *expected, tolerance allowed,
                    tie_rules rules);

#endif
