/* Checking a model against the file that it was converted from. docs/checking.md describes the method. */
#ifndef BENCH_CHECKER_CONVERSION_CONVERSION_H
#define BENCH_CHECKER_CONVERSION_CONVERSION_H

#include "bench/checker/check.h"
#include "bench/checker/quantization_noise.h"

typedef struct converted_output {
    checked_output verdict; /* against the source's output, as real numbers and in the source's layout */
    const char *source_name;
    bool is_transposed;
} converted_output;

typedef struct conversion {
    bool is_sound;             /* no operator is to blame */
    const char *doubt;         /* NULL, or why the inputs could not have shown a wrong operator, as a clause */
    converted_output *outputs; /* those that the source has too */
    size_t output_count;
    size_t operator_count, matched_count; /* of the converted file; not those that only rearrange or quantize */
    ranking ranks;
} conversion;

/* Compares the checked model with `source` on the check's inputs. A culprit and notes go into the check, and the rest
 * into `region`. Fails if the inputs do not correspond, or if the source cannot run on them. */
PRT_MUST_USE prt_status check_conversion(check *result, const prt_model *source, bool ranks_layers, conversion *found,
                                         prt_region *region, prt_error *error);

#endif
