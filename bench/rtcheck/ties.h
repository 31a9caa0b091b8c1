/* Whether the probes show that a different choice is an equally good one. Each function compares `actual` with
 * `expected`, two results of one value, of which `runs` holds the probes' results. */
#ifndef BENCH_RTCHECK_TIES_H
#define BENCH_RTCHECK_TIES_H

#include "bench/common/compare.h"
#include "bench/rtcheck/probes.h"

typedef enum evidence {
    EVIDENCE_AGAINST,
    EVIDENCE_FOR,
    EVIDENCE_NONE /* the probes differ from each other in some other way than this test looks for */
} evidence;

/* How many of `count` decisions may change, or items come and go, before the answer is another one. */
size_t most_ties(size_t count, bool follows_quantization);

/* For labels and masks: each changed element takes a value that it has in a probe. `is_last` says that no more probes
 * will come. Then as many may be unexplained as are in a probe that is judged by the others. */
evidence weigh_decisions(const samples *runs, const prt_tensor *actual, const prt_tensor *expected,
                         bool follows_quantization, bool is_last);

/* For lists, such as detections: items move, come and go only as they do in probes. Items are alike within `allowed`.
 */
evidence weigh_items(const samples *runs, const prt_tensor *actual, const prt_tensor *expected, tolerance allowed,
                     bool follows_quantization, bool is_last);

#endif
