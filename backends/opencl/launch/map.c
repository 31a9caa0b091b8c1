/* Turns a map or a copy into nested loops, simplifies them, and cuts the two innermost into patches. */
#include "backends/opencl/launch/map.h"

#include <stdlib.h>
#include <string.h>

#include "backends/opencl/launch/stream.h"

/* The side of transpose.cl's blocks, and the channels of a pixel with PRT_CL_TRIPLES. */
enum { BLOCK_SIDE = 4, TRIPLE = 3 };

/* Simplified loops, innermost first. Tensor 0 is the output. */
typedef struct walk_axis {
    int64_t length, strides[PRT_MAX_LOOP_TENSORS];
} walk_axis;

typedef struct walk {
    size_t rank, tensor_count;
    walk_axis axes[PRT_MAX_COPY_RANK]; /* at least two, whatever the rank */
    bool has_blocks;                   /* it is for transpose.cl */
    bool is_lanewise;                  /* it moves vectors, but computes on their lanes one by one */
} walk;

static void swap_axes(walk *loops, size_t a, size_t b)
{
    const walk_axis kept = loops->axes[a];

    loops->axes[a] = loops->axes[b];
    loops->axes[b] = kept;
}

static bool is_strided(const walk *loops, size_t tensor)
{
    return loops->axes[0].strides[tensor] != 0 && loops->axes[0].strides[tensor] != 1;
}

/* Whether some input is neither contiguous nor broadcast along the innermost axis. */
static bool is_scattered(const walk *loops)
{
    for (size_t tensor = 1; tensor < loops->tensor_count; tensor++)
        if (is_strided(loops, tensor))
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

/* Chooses blocks if some input is strided along the columns and contiguous along another axis, which becomes the rows.
 */
static void arrange_blocks(walk *loops)
{
    if (loops->axes[0].strides[0] != 1)
        return;
    for (size_t tensor = 1; tensor < loops->tensor_count; tensor++) {
        for (size_t axis = 1; axis < loops->rank && is_strided(loops, tensor); axis++) {
            if (loops->axes[axis].strides[tensor] == 1) {
                swap_axes(loops, 1, axis);
                loops->has_blocks = true;
                return;
            }
        }
    }
}

static size_t cut_walk(prt_cl_builder *builder, walk *loops, prt_cl_patches *patches)
{
    const prt_step *step = builder->step;
    const bool transposes = loops->has_blocks || arrange_transposition(loops);
    const size_t inner = (size_t)loops->axes[0].length, outer = (size_t)loops->axes[1].length;

    if (prt_cl_swaps_axes(step, builder->width, inner, outer)) {
        swap_axes(loops, 0, 1);
        return prt_cl_cut_swapped(outer, inner, patches);
    }
    if (transposes)
        return prt_cl_cut_transposed(builder, loops->has_blocks ? BLOCK_SIDE : 1, inner, outer, patches);
    return prt_cl_cut(step, builder->width, inner, outer, patches);
}

static bool writes_triples(const walk *loops)
{
    const walk_axis *columns = &loops->axes[0], *rows = &loops->axes[1];

    return loops->has_blocks && columns->length == TRIPLE && rows->strides[0] == TRIPLE &&
           rows->length % BLOCK_SIDE == 0;
}

/* Whether the lengths let vectors be aligned. Other walks assume nothing of any tensor, and so share their programs. */
static bool is_regular(const prt_cl_builder *builder, const walk *loops)
{
    const int64_t rows = loops->axes[1].length;

    if (loops->rank == 1 || writes_triples(loops))
        return true;
    return loops->axes[0].length % builder->width == 0 &&
           (!loops->has_blocks || rows % BLOCK_SIDE == 0 || rows == TRIPLE);
}

static prt_cl_access access_of(const prt_cl_builder *builder, const walk *loops, size_t tensor)
{
    const walk_axis *columns = &loops->axes[0], *rows = &loops->axes[1];

    if (builder->width == 1)
        return PRT_CL_STRIDED;
    if (prt_cl_is_on_cpu(builder->step))
        return is_scattered(loops) ? PRT_CL_STRIDED : PRT_CL_BROADCAST;
    if (tensor == 0 && writes_triples(loops))
        return PRT_CL_TRIPLES;
    if (!is_strided(loops, tensor))
        return columns->strides[tensor] == 1 ? PRT_CL_CONTIGUOUS : PRT_CL_BROADCAST;
    if (!loops->has_blocks || rows->strides[tensor] != 1)
        return PRT_CL_STRIDED;
    if (rows->length == TRIPLE && columns->strides[tensor] == TRIPLE && is_regular(builder, loops))
        return PRT_CL_TRIPLES;
    return PRT_CL_TRANSPOSED;
}

/* The bitwise or of the strides from one of a tensor's vectors to another. */
static int64_t steps_of(const walk *loops, size_t tensor, prt_cl_access access)
{
    int64_t steps = 0;

    if (access == PRT_CL_BROADCAST || access == PRT_CL_STRIDED)
        return 1;
    if (access != PRT_CL_TRIPLES)
        steps = loops->axes[access == PRT_CL_CONTIGUOUS ? 1 : 0].strides[tensor];
    for (size_t axis = 2; axis < loops->rank; axis++)
        steps |= loops->axes[axis].strides[tensor];
    return steps;
}

/* Defines how the kernel walks a tensor, and returns its slot with the alignment that this gives. */
static prt_cl_slot define_access(prt_cl_builder *builder, const walk *loops, size_t tensor, prt_cl_slot slot)
{
    const prt_cl_access access = access_of(builder, loops, tensor);

    if (tensor == 0)
        prt_cl_define(builder, "output_ACCESS", access);
    else
        prt_cl_write(builder, "#define operand%zu_ACCESS %d\n", tensor - 1, (int)access);
    if (is_regular(builder, loops) && prt_cl_is_aligned(builder, slot, steps_of(loops, tensor, access)))
        slot.alignment = builder->width;
    return slot;
}

/* Whether vectors may be partial. Where sizes are open a single row's may, so that its length picks no program. */
static bool is_ragged(const prt_cl_builder *builder, const walk *loops)
{
    const bool has_partial_rows = loops->has_blocks && loops->axes[1].length % BLOCK_SIDE != 0;

    if (!builder->may_align || builder->width == 1 || has_partial_rows)
        return true;
    if (loops->rank == 1 && prt_cl_has_open_sizes(builder->step))
        return true;
    return !writes_triples(loops) && loops->axes[0].length % builder->width != 0;
}

static void write_words(const walk *loops, size_t axis, int *words)
{
    const float inverse = prt_cl_inverse(loops->axes[axis].length);

    words[0] = (int)loops->axes[axis].length;
    memcpy(&words[1], &inverse, sizeof inverse);
    for (size_t tensor = 0; tensor < loops->tensor_count; tensor++)
        words[2 + tensor] = (int)loops->axes[axis].strides[tensor];
}

static prt_status add_walk(prt_cl_builder *builder, prt_cl_slot output, prt_cl_epilogue *epilogue, walk *loops)
{
    const bool has_whole_vectors =
        !loops->has_blocks && builder->width > 1 && loops->axes[0].length % builder->width == 0;
    const size_t rank = prt_cl_map_rank(builder->step, loops->rank, has_whole_vectors);
    const size_t axis_count = PRT_MAX(rank, 2), axis_words = loops->tensor_count + 2;
    prt_cl_map_args args = {0};
    size_t outer = 1;

    if (axis_count * axis_words > PRT_COUNT(args.words))
        return prt_fail(builder->step->call.error, PRT_UNSUPPORTED, "the map kernel cannot take so many axes");
    for (size_t axis = loops->rank; axis < axis_count; axis++)
        loops->axes[axis] = (walk_axis){.length = 1};
    if (loops->has_blocks) {
        builder->file = &prt_cl_file_transpose;
        builder->width = BLOCK_SIDE;
    }

    const size_t patches = cut_walk(builder, loops, &args.patches);

    for (size_t axis = 0; axis < axis_count; axis++) {
        write_words(loops, axis, &args.words[axis * axis_words]);
        outer *= axis < 2 ? 1 : (size_t)loops->axes[axis].length;
    }
    prt_cl_define(builder, "RANK", (int64_t)rank);
    prt_cl_define(builder, "TENSORS", (int64_t)loops->tensor_count);
    prt_cl_define(builder, "MAP_WORDS", (int64_t)(axis_count * axis_words));
    prt_cl_define(builder, "RAGGED", is_ragged(builder, loops));
    prt_cl_define_outer(builder, outer);
    prt_cl_tensor(builder, "output", define_access(builder, loops, 0, output));
    for (size_t i = 0; i < epilogue->operand_count; i++)
        epilogue->operands[i].slot = define_access(builder, loops, 1 + i, epilogue->operands[i].slot);
    prt_cl_write_stages(builder, epilogue, args.stages);
    prt_cl_define(builder, "LANEWISE", loops->is_lanewise);
    builder->width = loops->is_lanewise ? 1 : builder->width;
    return prt_cl_add_launch(builder, PRT_CL_EACH_PATCH, patches * outer, &args,
                             offsetof(prt_cl_map_args, words) + axis_count * axis_words * sizeof(int));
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

static size_t largest_element(const prt_cl_map *map)
{
    size_t size = prt_type_size(map->output.stored);

    for (size_t i = 0; i < map->epilogue.operand_count; i++)
        size = PRT_MAX(size, prt_type_size(map->epilogue.operands[i].slot.stored));
    return size;
}

prt_status prt_cl_add_map(prt_step *step, const prt_cl_map *map)
{
    prt_cl_epilogue epilogue = map->epilogue;
    prt_cl_builder builder;
    walk loops;

    walk_map(map, &loops);
    prt_cl_begin(&builder, step, &prt_cl_file_map);
    prt_cl_compute_in(&builder, map->number);

    const bool is_scalar = map->is_scalar || builder.width == 1;
    const bool moves_lanes = prt_cl_moves_lanes(step, largest_element(map));

    if (moves_lanes)
        arrange_blocks(&loops);

    const bool has_vectors =
        loops.has_blocks || loops.rank == 1 || prt_cl_suits_vectors(step, (size_t)loops.axes[0].length);

    loops.is_lanewise = is_scalar && has_vectors && moves_lanes;
    if (loops.is_lanewise)
        builder.width = PRT_CL_GPU_WIDTH;
    else if (is_scalar || !has_vectors)
        builder.width = 1;
    prt_cl_write(&builder, "#define FIRST %s\n", map->first != NULL ? map->first : "operand0_value");
    return add_walk(&builder, map->output, &epilogue, &loops);
}

/* `offsets` is the bitwise or of where the copy begins in its two tensors. */
static unsigned copy_width(const prt_step *step, const walk *loops, prt_type moved, int64_t offsets)
{
    const int64_t length = loops->axes[0].length;
    const unsigned width = prt_cl_move_width(step, moved, (size_t)length);

    if (loops->axes[0].strides[0] != 1)
        return 1;
    if (is_scattered(loops))
        return prt_cl_is_on_cpu(step) ? 1 : PRT_MIN(width, PRT_CL_GPU_WIDTH);

    const int64_t steps = steps_of(loops, 0, PRT_CL_CONTIGUOUS) | steps_of(loops, 1, PRT_CL_CONTIGUOUS);

    return prt_cl_aligned_width(step, width, offsets | steps);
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

    if (prt_cl_moves_lanes(step, prt_type_size(moved)))
        arrange_blocks(&loops);
    builder.width = copy_width(step, &loops, moved, simple.source_offset | simple.target_offset);
    epilogue.operands[0].slot = prt_cl_advanced(source, simple.source_offset);
    prt_cl_write(&builder, "#define FIRST operand0_value\n");
    return add_walk(&builder, prt_cl_advanced(target, simple.target_offset), &epilogue, &loops);
}
