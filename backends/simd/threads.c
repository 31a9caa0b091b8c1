/* Sharing a step's work among the context's threads, as far as the cost model finds that worthwhile. */
#include "backends/simd/simd.h"

typedef struct range_args {
    prt_range_task *task;
    void *data;
    size_t count, grain, grains, parts;
} range_args;

/* Where a part begins, if `count` things are dealt evenly. */
static size_t border(size_t count, size_t part, size_t parts)
{
    return (size_t)((uint64_t)count * part / parts);
}

static void run_range(void *data, size_t worker, size_t part)
{
    const range_args *args = data;
    const size_t first = border(args->grains, part, args->parts), end = border(args->grains, part + 1, args->parts);

    args->task(args->data, worker, first * args->grain, PRT_MIN(end * args->grain, args->count));
}

void prt_simd_split_with_setup(const prt_step *step, size_t count, size_t grain, size_t cycles, size_t setup_cycles,
                               prt_range_task *task, void *data)
{
    PRT_ASSERT(grain > 0);

    range_args args = {
        .task = task, .data = data, .count = count, .grain = grain, .grains = prt_divide_up(count, grain)};
    const size_t threads = prt_useful_threads(step, cycles, args.grains);

    if (threads > 1) {
        args.parts = threads * prt_tasks_per_thread((double)cycles / (double)threads, (double)setup_cycles,
                                                    args.grains / threads);
        prt_parallel_for(&step->call, args.parts, run_range, &args);
    } else if (count > 0) {
        task(data, 0, 0, count);
    }
}

void prt_simd_split(const prt_step *step, size_t count, size_t grain, size_t cycles, prt_range_task *task, void *data)
{
    prt_simd_split_with_setup(step, count, grain, cycles, 0, task, data);
}

/* One cache line, since it passes to other cores. */
typedef struct grid_args {
    _Alignas(PRT_ALIGNMENT) size_t rows, panels;
    prt_grid_cut cut;
    prt_grid_task *task;
    void *data;
} grid_args;

static void run_piece(void *data, size_t worker, size_t index)
{
    const grid_args *args = data;
    const prt_grid_cut cut = args->cut;
    const size_t rectangle = index / (cut.row_tasks * cut.panel_tasks),
                 piece = index % (cut.row_tasks * cut.panel_tasks);
    const size_t down = rectangle / cut.panel_parts * cut.row_tasks + piece / cut.panel_tasks;
    const size_t across = rectangle % cut.panel_parts * cut.panel_tasks + piece % cut.panel_tasks;
    const size_t row_pieces = cut.row_parts * cut.row_tasks, panel_pieces = cut.panel_parts * cut.panel_tasks;
    const prt_cells cells = {.first_row = border(args->rows, down, row_pieces),
                             .end_row = border(args->rows, down + 1, row_pieces),
                             .first_panel = border(args->panels, across, panel_pieces),
                             .end_panel = border(args->panels, across + 1, panel_pieces)};

    args->task(args->data, worker, cells);
}

void prt_split_grid(const prt_step *step, const prt_grid *grid, prt_grid_task *task, void *data)
{
    PRT_ASSERT(grid->rows > 0 && grid->panels > 0);

    const prt_grid_cut cut = prt_cheapest_cut(step, grid);
    grid_args args = {.rows = grid->rows, .panels = grid->panels, .cut = cut, .task = task, .data = data};

    prt_parallel_for(&step->call, cut.row_parts * cut.panel_parts * cut.row_tasks * cut.panel_tasks, run_piece, &args);
}
