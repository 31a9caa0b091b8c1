/* NonZero and Compress. */
#include "backends/opencl/ops/index/gather.h"
#include "backends/opencl/ops/selection/selection.h"
#include "kernels/ops/index/compress.h"

enum { AXIS_COST = 16 }; /* operations, roughly, to find and write a coordinate */

static prt_status add_nonzero(prt_step *step, size_t input, prt_cl_slot output, prt_cl_slot starts,
                              const prt_cl_nonzero_args *args)
{
    prt_cl_builder builder;

    prt_cl_begin(&builder, step, &prt_cl_file_nonzero);
    builder.launch.item_cost = (uint64_t)PRT_CL_NONZERO_SPAN * AXIS_COST * (args->rank + 1);
    prt_cl_tensor(&builder, "output", output);
    prt_cl_tensor(&builder, "input", prt_cl_input(step, input));
    prt_cl_tensor(&builder, "starts", starts);
    return prt_cl_add_launch(&builder, PRT_CL_EACH_GROUP, prt_divide_up(args->count, PRT_CL_NONZERO_SPAN), args,
                             sizeof *args);
}

/* The launches that write to `output` the coordinates, in `shape`, of an input's set elements. */
static prt_status add_search(prt_step *step, size_t input, const prt_shape *shape, prt_cl_slot output)
{
    prt_cl_nonzero_args args = {.count = prt_shape_count(shape), .rank = shape->rank};
    const size_t chunks = prt_divide_up(args.count, PRT_CL_NONZERO_SPAN);
    const prt_cl_slot starts = prt_cl_workspace(step, PRT_INT32, chunks + 1);

    for (size_t axis = 0; axis < shape->rank; axis++)
        args.lengths[axis] = shape->dims[shape->rank - 1 - axis];
    PRT_TRY(add_nonzero(step, input, (prt_cl_slot){.stored = output.stored}, starts, &args));
    PRT_TRY(prt_cl_add_prefix_sum(step, starts, chunks));
    args.writes_coordinates = true;
    return add_nonzero(step, input, output, starts, &args);
}

static prt_status describe_non_zero(prt_step *step)
{
    return add_search(step, 0, &step->call.inputs[0]->shape, prt_cl_deferred_output(step, 0, PRT_INT64));
}

static prt_status run_non_zero(prt_step *step)
{
    prt_cl_launch *fill = prt_cl_launch_at(step, PRT_CL_FILL_LAUNCH);
    const int64_t rank = (int64_t)step->call.inputs[0]->shape.rank;
    size_t found = 0;

    PRT_TRY(prt_cl_count_selected(step, &found));
    PRT_TRY(prt_make_output(&step->call, 0, PRT_INT64, &(prt_shape){2, {rank, (int64_t)found}}));
    PRT_CL_ARGS(fill, prt_cl_nonzero_args)->found = found;
    return prt_cl_enqueue(step, fill);
}

const char *prt_cl_claim_non_zero(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("non_zero", .run = run_non_zero),
                                         .describe = describe_non_zero};
    const prt_tensor *input = step->call.inputs[0];

    if (prt_tensor_count(input) > PRT_CL_MAX_ELEMENTS / PRT_MAX(input->shape.rank, 1))
        return "the device kernels take at most 2^30 elements";
    return prt_cl_accept_selection(step, claim, &kernel, PRT_CL_NUMBER_TYPES);
}

PRT_CLAIM(NON_ZERO, prt_cl_claim_non_zero);

/* Compress is NonZero of the condition, and then a gather, which is described for as many rows as there could be. */
enum { GATHER_LAUNCH = PRT_CL_FILL_LAUNCH + 1 };

static prt_status describe_compress(prt_step *step)
{
    const prt_compress_geometry *geometry = PRT_GEOMETRY(&step->call, prt_compress_geometry);
    const prt_gather_geometry largest = {.batch = 1,
                                         .outer = geometry->outer,
                                         .length = geometry->length,
                                         .count = geometry->tested,
                                         .inner = geometry->inner,
                                         .axis = geometry->axis,
                                         .policy = PRT_INDEX_STRICT};
    const prt_cl_slot positions = prt_cl_workspace(step, PRT_INT32, geometry->tested);

    PRT_TRY(add_search(step, 1, &(prt_shape){1, {(int64_t)geometry->tested}}, positions));
    return prt_cl_add_gather(step, &largest, positions);
}

static prt_status run_compress(prt_step *step)
{
    const prt_compress_geometry *geometry = PRT_GEOMETRY(&step->call, prt_compress_geometry);
    prt_cl_launch *gather = prt_cl_launch_at(step, GATHER_LAUNCH);
    prt_cl_patches *patches = &PRT_CL_ARGS(gather, prt_cl_gather_args)->patches;
    prt_shape shape = geometry->shape;
    size_t found = 0;

    PRT_TRY(prt_cl_count_selected(step, &found));
    shape.dims[geometry->axis] = (int64_t)found;
    PRT_TRY(prt_make_output(&step->call, 0, step->call.inputs[0]->type, &shape));
    PRT_TRY(prt_cl_enqueue(step, prt_cl_launch_at(step, PRT_CL_FILL_LAUNCH)));
    gather->items =
        geometry->outer * prt_cl_cut_into(geometry->inner, found, patches->column_span, patches->row_span, patches);
    return prt_cl_enqueue(step, gather);
}

const char *prt_cl_claim_compress(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("compress", .run = run_compress),
                                         .describe = describe_compress};

    return prt_cl_accept_move(step, claim, &kernel);
}

PRT_CLAIM(COMPRESS, prt_cl_claim_compress);
