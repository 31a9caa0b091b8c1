/* Running a loop over whole grains on a span of any length. */
#include "kernels/simd/baseline/span.h"

#include <string.h>

/* Takes the elements from `done` on, which are fewer than a grain, through copies. */
static void run_remainder(const prt_span_op *op, size_t done, size_t count, const prt_span_args *args)
{
    uint64_t results[PRT_SPAN_GRAIN], copies[PRT_SPAN_OPERANDS][PRT_SPAN_GRAIN];
    prt_span_args padded = {.target = results, .alpha = args->alpha, .beta = args->beta};

    for (size_t i = 0; i < PRT_SPAN_OPERANDS && op->operand_sizes[i] > 0; i++) {
        const size_t size = op->operand_sizes[i];

        memset(copies[i], 0, PRT_SPAN_GRAIN * size);
        padded.operands[i] = memcpy(copies[i], (const char *)args->operands[i] + done * size, (count - done) * size);
    }
    op->loop(1, &padded);
    memcpy((char *)args->target + done * op->target_size, results, (count - done) * op->target_size);
}

void prt_span_run(const prt_span_op *op, size_t count, const prt_span_args *args)
{
    const size_t grains = count / PRT_SPAN_GRAIN;

    op->loop(grains, args);
    if (grains * PRT_SPAN_GRAIN < count)
        run_remainder(op, grains * PRT_SPAN_GRAIN, count, args);
}
