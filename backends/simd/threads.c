/* Sharing a step's work among the context's threads. */
#include "backends/simd/simd.h"

#include "runtime/base/threads.h"
#include "runtime/interface/environment.h"

/* Reaching workers that spin, with the data that then moves between their caches; and waking those that sleep. */
enum { SPINNING_CYCLES = 3000, SLEEPING_CYCLES = 40000 };

size_t prt_simd_sharing_cycles(const prt_step *step)
{
    const prt_threads *threads = step->call.environment->threads;

    return threads && threads->are_awake ? SPINNING_CYCLES : SLEEPING_CYCLES;
}

typedef struct ranges {
    prt_range_task *task;
    void *data;
    size_t count, grain, grains, pieces;
} ranges;

static void run_range(void *data, size_t worker, size_t piece)
{
    const ranges *job = data;
    const size_t each = job->grains / job->pieces, longer = job->grains % job->pieces;
    const size_t first = piece * each + PRT_MIN(piece, longer), end = first + each + (piece < longer);

    job->task(job->data, worker, first * job->grain, PRT_MIN(end * job->grain, job->count));
}

void prt_simd_split(const prt_step *step, size_t count, size_t grain, size_t cost, prt_range_task *task, void *data)
{
    ranges job = {task, data, count, grain, prt_divide_up(count, grain), prt_worker_count(&step->call)};

    job.pieces =
        cost / 2 < prt_simd_sharing_cycles(step) ? 1 : PRT_MIN(job.pieces, PRT_MIN(job.grains, cost / SPINNING_CYCLES));
    if (job.pieces > 1)
        prt_parallel_for(&step->call, job.pieces, run_range, &job);
    else if (count > 0)
        task(data, 0, 0, count);
}
