/* Sharing a step's work among the context's threads, as far as the cost model finds that worthwhile. */
#include "backends/simd/simd.h"

typedef struct range_args {
    prt_range_task *task;
    void *data;
    size_t count, grain, grains, parts;
} range_args;

/* The first parts are one grain longer than the rest. */
static void run_range(void *data, size_t worker, size_t part)
{
    const range_args *args = data;
    const size_t each = args->grains / args->parts, longer = args->grains % args->parts;
    const size_t first = part * each + PRT_MIN(part, longer), end = first + each + (part < longer);

    args->task(args->data, worker, first * args->grain, PRT_MIN(end * args->grain, args->count));
}

void prt_simd_split(const prt_step *step, size_t count, size_t grain, size_t cycles, prt_range_task *task, void *data)
{
    PRT_ASSERT(grain > 0);

    range_args args = {
        .task = task, .data = data, .count = count, .grain = grain, .grains = prt_divide_up(count, grain)};

    args.parts = prt_useful_threads(step, cycles, args.grains);
    if (args.parts > 1)
        prt_parallel_for(&step->call, args.parts, run_range, &args);
    else if (count > 0)
        task(data, 0, 0, count);
}

typedef struct grid_args {
    const prt_grid *grid;
    prt_grid_cut cut;
    prt_grid_task *task;
    void *data;
} grid_args;

static void run_rectangle(void *data, size_t worker, size_t index)
{
    const grid_args *args = data;
    const prt_grid_cut cut = args->cut;
    const size_t down = index / cut.panel_parts, across = index % cut.panel_parts;
    const size_t rows = args->grid->rows, panels = args->grid->panels;
    const prt_cells cells = {.first_row = rows * down / cut.row_parts,
                             .end_row = rows * (down + 1) / cut.row_parts,
                             .first_panel = panels * across / cut.panel_parts,
                             .end_panel = panels * (across + 1) / cut.panel_parts};

    args->task(args->data, worker, cells);
}

void prt_split_grid(const prt_step *step, const prt_grid *grid, prt_grid_task *task, void *data)
{
    PRT_ASSERT(grid->rows > 0 && grid->panels > 0);

    grid_args args = {.grid = grid, .cut = prt_cheapest_cut(step, grid), .task = task, .data = data};

    prt_parallel_for(&step->call, args.cut.row_parts * args.cut.panel_parts, run_rectangle, &args);
}
