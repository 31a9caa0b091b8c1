/* Times each tile of a GEMM, and keeps the winners in one record of the cache. */
#include "backends/opencl/gemm/tuning.h"

#include <math.h>
#include <string.h>

#include "backends/opencl/device/disk_cache.h"
#include "backends/opencl/gemm/gemm.h"
#include "runtime/base/os.h"

enum { TIMED_RUNS = 5 };

/* A tile must beat the likely best by more than timings vary. */
static const double handicap = 1.03;

typedef struct prt_cl_tuned {
    prt_cl_problem problem;
    prt_cl_tile tile;
} prt_cl_tuned;

_Static_assert(sizeof(prt_cl_tuned) == 11 * sizeof(uint32_t), "the tuning cache holds an array of these");

/* ---- The record of all choices for one device and variant, under the device's lock ---- */

/* Timings hold only for the kernels that were timed, so their source is part of the key. */
static prt_cl_cache_key record_key(const prt_cl_device *device)
{
    const char variant[] = {(char)('0' + device->profile.variant), (char)('0' + device->profile.has_half_arithmetic),
                            '\0'};
    const char *const texts[] = {variant,
                                 prt_cl_file_gemm_common.text,
                                 prt_cl_file_gemm_step_float.text,
                                 prt_cl_file_gemm_step_half.text,
                                 prt_cl_file_gemm_tile.text,
                                 prt_cl_file_gemm_cpu.text,
                                 prt_cl_file_gemm_direct.text,
                                 prt_cl_file_gemm_split_k.text,
                                 prt_cl_file_gemm_local.text};

    return prt_cl_cache_key_of(device, "tuning", texts, PRT_COUNT(texts));
}

static const prt_cl_tuned *find_choice(prt_cl_device *device, const prt_cl_problem *problem)
{
    if (!device->has_read_tunings) {
        const prt_cl_cache_key key = record_key(device);
        size_t size = 0;

        device->tunings = prt_cl_cache_read(device, &key, &size);
        device->tuning_count = device->tuning_capacity = device->tunings != NULL ? size / sizeof *device->tunings : 0;
        device->has_read_tunings = true;
    }
    for (size_t i = device->tuning_count; i-- > 0;)
        if (memcmp(&device->tunings[i].problem, problem, sizeof *problem) == 0)
            return &device->tunings[i];
    return NULL;
}

/* Gives the remembered tile, or else the first. A stored choice counts only if it is one of the `tiles` that suit this
 * device and problem now, so a stale record cannot select one that would compute wrongly. */
static bool recall(prt_cl_device *device, const prt_cl_problem *problem, const prt_cl_tile *tiles, size_t count,
                   prt_cl_tile *tile)
{
    bool is_known = false;

    prt_mutex_lock(&device->lock);
    const prt_cl_tuned *choice = find_choice(device, problem);

    for (size_t i = 0; choice != NULL && i < count; i++)
        is_known |= memcmp(&tiles[i], &choice->tile, sizeof *tile) == 0;
    *tile = is_known ? choice->tile : tiles[0];
    prt_mutex_unlock(&device->lock);
    return is_known;
}

static bool remember(prt_cl_device *device, const prt_cl_tuned *choice)
{
    const prt_cl_cache_key key = record_key(device);

    prt_mutex_lock(&device->lock);
    const bool has_room = prt_reserve(&device->options->allocator, &device->tunings, &device->tuning_capacity,
                                      device->tuning_count + 1, sizeof *choice);

    if (has_room) {
        device->tunings[device->tuning_count++] = *choice;
        prt_cl_cache_write(device, &key, device->tunings, device->tuning_count * sizeof *choice);
    }
    prt_mutex_unlock(&device->lock);
    return has_room;
}

/* ---- Timing, on a dense GEMM of zeros with the problem's sizes ---- */

static prt_status make_zeros(const prt_step *step, prt_type stored, uint64_t count, prt_cl_slot *slot)
{
    if (count > PRT_CL_MAX_ELEMENTS / sizeof(float))
        return PRT_UNSUPPORTED;

    const size_t bytes = count * prt_type_size(stored) + PRT_SLACK;
    void *zeros = prt_allocate(step->allocator, bytes, 1), *buffer = NULL;
    const prt_status status =
        zeros == NULL ? PRT_OUT_OF_MEMORY : prt_cl_memory.allocate(step->shared, bytes, zeros, &buffer, NULL);

    prt_release(step->allocator, zeros);
    *slot = (prt_cl_slot){.place = PRT_CL_BUFFER, .stored = stored, .buffer = buffer};
    return status;
}

/* Infinity for a tile that the device cannot run after all. The first run, which may compile, does not count. */
static double time_tile(const prt_step *step, const prt_cl_gemm *trial, const prt_cl_tile *tile)
{
    prt_cl_state state = {0};
    prt_step apart = prt_cl_step_apart(step, &state);
    prt_cl_gemm gemm = *trial;
    double best = INFINITY;

    apart.call.error = NULL;
    if (prt_cl_add_gemm_with_tile(&apart, &gemm, tile) == PRT_OK && prt_cl_run_and_wait(&apart) == PRT_OK) {
        for (size_t run = 0; run < TIMED_RUNS; run++) {
            const double start = prt_os_seconds();

            if (prt_cl_run_and_wait(&apart) == PRT_OK)
                best = fmin(best, prt_os_seconds() - start);
        }
    }
    prt_cl_release(&apart);
    return best;
}

/* False if there is no room for the trial, which is no reason to give up the step. */
static bool search(const prt_step *step, const prt_cl_tile *tiles, size_t count, prt_cl_tuned *choice)
{
    const prt_cl_problem *problem = &choice->problem;
    const prt_type stored = problem->is_half ? PRT_FLOAT16 : PRT_FLOAT32;
    const size_t width = prt_cl_panel_width(prt_cl_profile_of(step), problem->n);
    const int64_t m = problem->m, k = problem->k, n = problem->n;
    prt_cl_gemm trial = {.output_strides = {.batch = {m * n}, .row = n},
                         .a_strides = {.batch = {m * k}, .row = k},
                         .b = {.batch = {1, {problem->batch}},
                               .n = problem->n,
                               .width = width,
                               .batch_strides = {(int64_t)prt_round_up(problem->n, width) * k}},
                         .m = problem->m,
                         .taps = 1,
                         .k = problem->k};
    const bool has_room =
        make_zeros(step, stored, problem->batch * trial.output_strides.batch[0], &trial.output) == PRT_OK &&
        make_zeros(step, stored, problem->batch * trial.a_strides.batch[0], &trial.a) == PRT_OK &&
        make_zeros(step, stored, problem->batch * trial.b.batch_strides[0], &trial.b.slot) == PRT_OK;
    double best = INFINITY;

    for (size_t i = 0; has_room && i < count; i++) {
        const double seconds = time_tile(step, &trial, &tiles[i]) * (i == 0 ? 1 : handicap);

        choice->tile = seconds < best ? tiles[i] : choice->tile;
        best = fmin(best, seconds);
    }
    prt_cl_memory.release(step->shared, trial.output.buffer);
    prt_cl_memory.release(step->shared, trial.a.buffer);
    prt_cl_memory.release(step->shared, trial.b.slot.buffer);
    return isfinite(best);
}

prt_status prt_cl_choose_tile(prt_step *step, const prt_cl_problem *problem, prt_cl_tile *tile)
{
    prt_cl_device *device = prt_cl_device_of(step);
    prt_cl_tile tiles[PRT_CL_MAX_TILES];
    const size_t count = prt_cl_list_tiles(device, problem, tiles);
    prt_cl_tuned choice = {*problem, tiles[0]};

    if (device->options->forced_tile != 0) {
        *tile = tiles[(device->options->forced_tile - 1) % count];
        return PRT_OK;
    }
    if (recall(device, problem, tiles, count, tile) || !device->options->tune || !search(step, tiles, count, &choice))
        return PRT_OK;
    *tile = choice.tile;
    return remember(device, &choice) ? PRT_OK : prt_out_of_memory(step->call.error);
}
