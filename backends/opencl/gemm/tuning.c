/* Times each tile of a GEMM, and keeps the winners in one record of the cache. */
#include "backends/opencl/gemm/tuning.h"

#include <math.h>
#include <string.h>

#include "backends/opencl/device/stopwatch.h"

enum { TIMED_RUNS = 5 };

/* A tile must beat the likely best by more than timings vary. */
static const double handicap = 1.03;

typedef struct prt_cl_tuned {
    prt_cl_problem problem;
    prt_cl_tile tile;
} prt_cl_tuned;

_Static_assert(sizeof(prt_cl_tuned) == 14 * sizeof(uint32_t), "the tuning cache holds an array of these");

/* ---- The record of all choices for one device and variant, under the device's lock ---- */

/* Timings hold only for the kernels that were timed, so their source is part of the key. */
static prt_cache_key record_key(const prt_cl_device *device)
{
    const char variant[] = {(char)('0' + device->profile.variant), (char)('0' + device->profile.has_half_arithmetic),
                            '\0'};
    const char *const texts[] = {variant,
                                 prt_cl_file_factors.text,
                                 prt_cl_file_gemm_common.text,
                                 prt_cl_file_gemm_cpu.text,
                                 prt_cl_file_gemm_direct.text,
                                 prt_cl_file_gemm_local.text};

    return prt_cl_cache_key_of(device, "tuning", texts, PRT_COUNT(texts));
}

static const prt_cl_tuned *find_choice(prt_cl_device *device, const prt_cl_problem *problem)
{
    if (!device->has_read_tunings) {
        const prt_cache_key key = record_key(device);
        size_t size = 0;

        device->tunings = prt_cache_read(device->options, &key, &size);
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
    const prt_cache_key key = record_key(device);

    prt_mutex_lock(&device->lock);
    const bool has_room = prt_reserve(&device->options->allocator, &device->tunings, &device->tuning_capacity,
                                      device->tuning_count + 1, sizeof *choice);

    if (has_room) {
        device->tunings[device->tuning_count++] = *choice;
        prt_cache_write(device->options, &key, device->tunings, device->tuning_count * sizeof *choice);
    }
    prt_mutex_unlock(&device->lock);
    return has_room;
}

/* ---- Timing the step's own kernel. Its tensors have no addresses yet, so zeros stand in for them. ---- */

typedef struct stand_ins {
    size_t count;
    void *buffers[3 + PRT_CL_MAX_OPERANDS];
} stand_ins;

/* Keeps the slot's alignment, on which the program depends. False if there is no room. */
static bool replace_by_zeros(const prt_step *step, prt_cl_slot *slot, stand_ins *made)
{
    if (slot->place == PRT_CL_BUFFER || slot->place == PRT_CL_NOWHERE)
        return true;

    const prt_cl_extent extent = prt_cl_extent_of(step, slot);
    const size_t bytes = extent.count * prt_type_size(slot->stored) + PRT_SLACK;
    void *zeros = prt_allocate(step->allocator, bytes, 1), *buffer = NULL;
    const bool has_room = zeros != NULL && prt_cl_memory.allocate(step->shared, bytes, zeros, &buffer, NULL) == PRT_OK;

    prt_release(step->allocator, zeros);
    made->buffers[made->count++] = buffer;
    *slot = (prt_cl_slot){.place = PRT_CL_BUFFER,
                          .stored = slot->stored,
                          .buffer = buffer,
                          .offset = (int64_t)extent.before,
                          .before = extent.before,
                          .count = extent.count};
    return has_room;
}

/* Infinity for a tile that the device cannot run after all. The first run, which may compile, does not count. */
static double time_tile(const prt_step *step, const prt_cl_gemm *trial, const prt_cl_tile *tile)
{
    prt_cl_state state = {0};
    prt_step apart = prt_cl_step_apart(step, &state);
    prt_cl_gemm gemm = *trial;
    double best = INFINITY;

    apart.call.error = NULL;
    bool runs = prt_cl_add_gemm_with_tile(&apart, &gemm, tile) == PRT_OK;

    for (size_t run = 0; runs && run <= TIMED_RUNS; run++) {
        runs = prt_cl_run(&apart) == PRT_OK;

        const double seconds = prt_cl_take_seconds(step->session);

        if (runs && run > 0)
            best = fmin(best, seconds);
    }
    prt_cl_release(&apart);
    return best;
}

/* False if there is no room for the trial, which is no reason to give up the step. */
static bool search(const prt_step *step, const prt_cl_gemm *gemm, const prt_cl_tile *tiles, size_t count,
                   prt_cl_tuned *choice)
{
    prt_cl_gemm trial = *gemm;
    stand_ins made = {0};
    bool has_room = replace_by_zeros(step, &trial.output, &made) && replace_by_zeros(step, &trial.a, &made) &&
                    replace_by_zeros(step, &trial.b.slot, &made);
    double best = INFINITY;

    for (size_t i = 0; has_room && i < trial.epilogue.operand_count; i++)
        has_room = replace_by_zeros(step, &trial.epilogue.operands[i].slot, &made);

    prt_cl_stopwatch stopwatch;
    const bool can_time = has_room && prt_cl_begin_timing(step->session, &stopwatch) == PRT_OK;

    for (size_t i = 0; can_time && i < count; i++) {
        const double seconds = time_tile(step, &trial, &tiles[i]) * (i == 0 ? 1 : handicap);

        choice->tile = seconds < best ? tiles[i] : choice->tile;
        best = fmin(best, seconds);
    }
    if (can_time)
        prt_cl_end_timing(step->session);
    for (size_t i = 0; i < made.count; i++)
        prt_cl_memory.release(step->shared, made.buffers[i]);
    return isfinite(best);
}

prt_status prt_cl_choose_tile(prt_step *step, const prt_cl_gemm *gemm, const prt_cl_problem *problem, prt_cl_tile *tile)
{
    prt_cl_device *device = prt_cl_device_of(step);
    prt_cl_tile tiles[PRT_CL_MAX_TILES];
    const size_t count = prt_cl_list_tiles(device, problem, tiles);
    prt_cl_tuned choice = {*problem, tiles[0]};

    if (device->options->forced_tile != 0) {
        *tile = tiles[(device->options->forced_tile - 1) % count];
        return PRT_OK;
    }
    if (recall(device, problem, tiles, count, tile) || !device->options->tune ||
        !search(step, gemm, tiles, count, &choice))
        return PRT_OK;
    *tile = choice.tile;
    return remember(device, &choice) ? PRT_OK : prt_out_of_memory(step->call.error);
}
