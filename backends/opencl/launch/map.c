/* Turns a map or a copy into nested loops, simplifies them, and cuts the two innermost into patches. */
#include "backends/opencl/launch/map.h"

#include <stdlib.h>

/* Ranks are rounded up to a multiple of this, so that fewer programs are built. */
enum { RANK_MULTIPLE = 4 };

/* Simplified loops, innermost first. Tensor 0 is the output. */
typedef struct walk_axis {
    int64_t length, strides[PRT_MAX_LOOP_TENSORS];
} walk_axis;

typedef struct walk {
    size_t rank, tensor_count;
    walk_axis axes[PRT_MAX_COPY_RANK];
} walk;

static void swap_axes(walk *loops, size_t a, size_t b)
{
    const walk_axis kept = loops->axes[a];

    loops->axes[a] = loops->axes[b];
    loops->axes[b] = kept;
}

/* Whether some input is neither contiguous nor broadcast along the innermost axis. */
static bool is_scattered(const walk *loops)
{
    for (size_t tensor = 1; tensor < loops->tensor_count; tensor++)
        if (loops->axes[0].strides[tensor] != 0 && loops->axes[0].strides[tensor] != 1)
            return true;
    return false;
}

/* Makes the rows of a patch the axis along which the first input is nearest to contiguous. Returns whether there is one
 * that is nearer than the columns. */
static bool arrange_transposition(walk *loops)
{
    size_t nearest = 0;

    for (size_t axis = 1; axis < loops->rank; axis++)
        if (loops->axes[axis].strides[1] != 0 &&
            llabs(loops->axes[axis].strides[1]) < llabs(loops->axes[nearest].strides[1]))
            nearest = axis;
    if (nearest > 1)
        swap_axes(loops, 1, nearest);
    return nearest > 0;
}

static size_t cut_walk(const prt_cl_builder *builder, walk *loops, prt_cl_patches *patches)
{
    const prt_step *step = builder->step;
    const bool transposes = arrange_transposition(loops);
    const size_t inner = (size_t)loops->axes[0].length, outer = (size_t)loops->axes[1].length;

    if (prt_cl_swaps_axes(step, builder->width, inner, outer)) {
        swap_axes(loops, 0, 1);
        return prt_cl_cut_swapped(outer, inner, patches);
    }
    if (transposes)
        return prt_cl_cut_transposed(step, builder->width, inner, outer, patches);
    return prt_cl_cut(step, builder->width, inner, outer, patches);
}

static prt_status add_walk(prt_cl_builder *builder, prt_cl_slot output, const prt_cl_epilogue *epilogue, walk *loops)
{
    const size_t rank = prt_round_up(loops->rank, RANK_MULTIPLE), axis_words = loops->tensor_count + 1;
    prt_cl_map_args args = {0};

    if (rank * axis_words > PRT_COUNT(args.words))
        return prt_fail(builder->step->call.error, PRT_UNSUPPORTED, "the map kernel cannot take so many axes");
    for (size_t axis = loops->rank; axis < rank; axis++)
        loops->axes[axis] = (walk_axis){.length = 1};

    size_t items = cut_walk(builder, loops, &args.patches);

    for (size_t axis = 0; axis < rank; axis++) {
        args.words[axis * axis_words] = (int)loops->axes[axis].length;
        for (size_t tensor = 0; tensor < loops->tensor_count; tensor++)
            args.words[axis * axis_words + 1 + tensor] = (int)loops->axes[axis].strides[tensor];
        items *= axis < 2 ? 1 : (size_t)loops->axes[axis].length;
    }
    prt_cl_define(builder, "RANK", (int64_t)rank);
    prt_cl_define(builder, "TENSORS", (int64_t)loops->tensor_count);
    prt_cl_define(builder, "MAP_WORDS", (int64_t)(rank * axis_words));
    prt_cl_define(builder, "SCATTERED", builder->width > 1 && is_scattered(loops));
    prt_cl_tensor(builder, "output", output);
    prt_cl_write_stages(builder, epilogue, args.stages);
    return prt_cl_add_launch(builder, PRT_CL_EACH_PATCH, items, &args,
                             offsetof(prt_cl_map_args, words) + rank * axis_words * sizeof(int));
}

void prt_cl_begin_map(prt_cl_map *map, const prt_step *step)
{
    const prt_tensor *output = step->call.outputs[0];

    *map = (prt_cl_map){
        .output = prt_cl_output(step, 0), .shape = output->shape, .strides = output->strides, .number = PRT_FLOAT32};
}

static void walk_map(const prt_cl_map *map, walk *result)
{
    prt_loops loops = {.rank = map->shape.rank, .tensor_count = 1 + map->epilogue.operand_count};

    for (size_t axis = 0; axis < loops.rank; axis++) {
        loops.lengths[axis] = map->shape.dims[axis];
        for (size_t tensor = 0; tensor < loops.tensor_count; tensor++)
            loops.strides[tensor][axis] =
                tensor == 0 ? map->strides[axis] : map->epilogue.operands[tensor - 1].strides[axis];
    }
    prt_loops_simplify(&loops);
    *result = (walk){.rank = loops.rank, .tensor_count = loops.tensor_count};
    for (size_t axis = 0; axis < loops.rank; axis++) {
        walk_axis *target = &result->axes[loops.rank - 1 - axis];

        target->length = loops.lengths[axis];
        for (size_t tensor = 0; tensor < loops.tensor_count; tensor++)
            target->strides[tensor] = loops.strides[tensor][axis];
    }
}

prt_status prt_cl_add_map(prt_step *step, const prt_cl_map *map)
{
    prt_cl_builder builder;
    walk loops;

    walk_map(map, &loops);
    prt_cl_begin(&builder, step, &prt_cl_file_map);
    prt_cl_compute_in(&builder, map->number);
    if (map->is_scalar || (!prt_cl_suits_vectors((size_t)loops.axes[0].length) && loops.rank > 1))
        builder.width = 1;
    prt_cl_write(&builder, "#define FIRST %s\n", map->first != NULL ? map->first : "operand0_value");
    return add_walk(&builder, map->output, &map->epilogue, &loops);
}

prt_status prt_cl_add_copy(prt_step *step, prt_cl_slot target, prt_cl_slot source, const prt_copy *copy)
{
    prt_copy simple = *copy;
    prt_cl_epilogue epilogue = {.operand_count = 1};
    prt_cl_builder builder;

    prt_copy_simplify(&simple);
    if (prt_copy_count(&simple) == 0)
        return PRT_OK;

    walk loops = {.rank = simple.rank, .tensor_count = 2};

    for (size_t axis = 0; axis < simple.rank; axis++) {
        const prt_copy_axis *given = &simple.axes[simple.rank - 1 - axis];

        loops.axes[axis] = (walk_axis){given->length, {given->target_stride, given->source_stride}};
    }
    prt_cl_begin(&builder, step, &prt_cl_file_map);
    if (target.stored == source.stored) {
        target = prt_cl_raw(step, target);
        source = prt_cl_raw(step, source);
        prt_cl_write(&builder, "#define NUMBER %s\n", prt_cl_type_name(target.stored));
    }

    const prt_type moved = target.stored == source.stored ? target.stored : PRT_FLOAT32;
    const bool has_runs = loops.axes[0].strides[0] == 1 && !is_scattered(&loops);

    builder.width = has_runs ? prt_cl_move_width(step, moved, (size_t)loops.axes[0].length) : 1;
    epilogue.operands[0].slot = prt_cl_advanced(source, simple.source_offset);
    prt_cl_write(&builder, "#define FIRST operand0_value\n");
    return add_walk(&builder, prt_cl_advanced(target, simple.target_offset), &epilogue, &loops);
}
