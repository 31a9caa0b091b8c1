/* ScatterND and ScatterElements: a copy of the data, and then the updates. */
#include "kernels/ops/index/scatter.h"

#include "backends/opencl/launch/map.h"
#include "backends/opencl/ops/index/gather.h"

/* Operations, roughly: to follow an index, and to change an element, which has to wait for the change before. */
enum { INDEX_COST = 16, UPDATE_COST = 48 };

static prt_scatter_reduction reduction_of(const prt_step *step)
{
    return PRT_PARAMS(&step->call, prt_scatter_params)->reduction;
}

static prt_status copy_data(prt_step *step)
{
    prt_copy copy;

    prt_copy_whole(step->call.inputs[0], step->call.outputs[0], &copy);
    return prt_cl_add_copy(step, prt_cl_output(step, 0), prt_cl_input(step, 0), &copy);
}

/* The macro of common.cl that combines an element and an update. */
static const char *combiner_of(prt_scatter_reduction reduction, prt_type stored)
{
    static const struct {
        const char *of_floats, *of_integers, *of_bools;
    } names[] = {[PRT_SCATTER_ADD] = {"SUM", "WRAPPED_SUM", "LARGER"},
                 [PRT_SCATTER_MULTIPLY] = {"PRODUCT", "WRAPPED_PRODUCT", "SMALLER"},
                 [PRT_SCATTER_MAX] = {"LARGER", "LARGER", "LARGER"},
                 [PRT_SCATTER_MIN] = {"SMALLER", "SMALLER", "SMALLER"}};

    PRT_ASSERT(reduction != PRT_SCATTER_REPLACE && reduction < PRT_COUNT(names));
    if (prt_type_is_float(stored))
        return names[reduction].of_floats;
    return stored == PRT_BOOL ? names[reduction].of_bools : names[reduction].of_integers;
}

/* Declares the output, the updates under the name `updates`, and the indices. */
static void begin_updates(prt_cl_builder *builder, prt_step *step, const prt_cl_file *file, const char *updates)
{
    const prt_cl_slot output = prt_cl_output(step, 0), source = prt_cl_input(step, 2);
    const bool reduces = reduction_of(step) != PRT_SCATTER_REPLACE;

    prt_cl_begin(builder, step, file);
    builder->width = 1;
    if (reduces) {
        prt_cl_compute_in(builder, output.stored);
        prt_cl_write(builder, "#define REDUCE %s\n", combiner_of(reduction_of(step), output.stored));
    }
    prt_cl_tensor(builder, "output", reduces ? output : prt_cl_raw(step, output));
    prt_cl_tensor(builder, updates, reduces ? source : prt_cl_raw(step, source));
    prt_cl_tensor(builder, "indices", prt_cl_input(step, 1));
}

static prt_status add_phase(prt_step *step, unsigned phase, prt_cl_slot owners, size_t items)
{
    const prt_gather_nd_geometry *geometry = PRT_GEOMETRY(&step->call, prt_gather_nd_geometry);
    prt_cl_scatter_nd_args args = {.count = (int)geometry->count, .inner = geometry->inner, .phase = phase};
    prt_cl_builder builder;

    begin_updates(&builder, step, &prt_cl_file_scatter_nd, "updates");
    prt_cl_describe_tuples(&builder, geometry, &args.tuples);
    if (phase == PRT_CL_APPLY_IN_ORDER)
        args.span =
            (int)prt_cl_cut_loop(step, &builder.launch, geometry->count, UPDATE_COST + geometry->depth * INDEX_COST);
    prt_cl_tensor(&builder, "owners", owners);
    prt_cl_fault(&builder, PRT_CL_BAD_INDEX);
    return prt_cl_add_launch(&builder, PRT_CL_EACH_CHUNK, items, &args, sizeof args);
}

static prt_status describe_scatter_nd(prt_step *step)
{
    const prt_gather_nd_geometry *geometry = PRT_GEOMETRY(&step->call, prt_gather_nd_geometry);

    PRT_TRY(copy_data(step));
    if (geometry->count * geometry->inner == 0)
        return PRT_OK;
    if (reduction_of(step) != PRT_SCATTER_REPLACE)
        return add_phase(step, PRT_CL_APPLY_IN_ORDER, (prt_cl_slot){.stored = PRT_INT32}, geometry->inner);

    const size_t slices = prt_tensor_count(step->call.outputs[0]) / geometry->inner;
    const prt_cl_slot owners = prt_cl_workspace(step, PRT_INT32, slices);

    PRT_TRY(add_phase(step, PRT_CL_CLEAR_OWNERS, owners, geometry->count));
    PRT_TRY(add_phase(step, PRT_CL_CHOOSE_OWNERS, owners, geometry->count));
    return add_phase(step, PRT_CL_WRITE_OWNED, owners, geometry->count * geometry->inner);
}

static prt_status describe_scatter_elements(prt_step *step)
{
    const prt_gather_elements_geometry *geometry = PRT_GEOMETRY(&step->call, prt_gather_elements_geometry);
    const size_t count = prt_tensor_count(step->call.inputs[1]);
    prt_cl_elements_args args = prt_cl_describe_elements(&step->call);
    const size_t axis = args.rank - 1 - geometry->axis;
    prt_cl_builder builder;

    PRT_TRY(copy_data(step));
    if (count == 0)
        return PRT_OK;
    args.fiber_length = (int)args.lengths[axis];
    args.fiber_stride = args.index_strides[axis];
    args.lengths[axis] = 1;
    begin_updates(&builder, step, &prt_cl_file_gather_scatter_elements, "input");
    args.span = (int)prt_cl_cut_loop(step, &builder.launch, (size_t)args.fiber_length, UPDATE_COST + INDEX_COST);
    prt_cl_define(&builder, "SCATTERS", true);
    prt_cl_fault(&builder, PRT_CL_BAD_INDEX);
    return prt_cl_add_launch(&builder, PRT_CL_EACH_CHUNK, count / (size_t)args.fiber_length, &args, sizeof args);
}

static const char *claim_scatter(const prt_step *step, prt_claim *claim, const prt_cl_kernel *kernel)
{
    const prt_type stored = prt_cl_stored_type(step, step->call.outputs[0]->type);
    const bool has_int64 = prt_cl_device_of(step)->limits.has_int64;

    if (reduction_of(step) == PRT_SCATTER_MEAN)
        return "the device kernel does not average updates";
    claim->inputs[0].layout = PRT_LAYOUT_ANY;
    claim->inputs[2].stored = stored;
    return prt_cl_accept(step, claim, kernel,
                         reduction_of(step) == PRT_SCATTER_REPLACE && has_int64 ? PRT_CL_MOVED_TYPES
                                                                                : PRT_CL_NUMBER_TYPES);
}

const char *prt_cl_claim_scatter_nd(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("scatter_nd", .run = prt_cl_run),
                                         .describe = describe_scatter_nd};

    return claim_scatter(step, claim, &kernel);
}

PRT_CLAIM(SCATTER_ND, prt_cl_claim_scatter_nd);

const char *prt_cl_claim_scatter_elements(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("scatter_elements", .run = prt_cl_run),
                                         .describe = describe_scatter_elements};

    return claim_scatter(step, claim, &kernel);
}

PRT_CLAIM(SCATTER_ELEMENTS, prt_cl_claim_scatter_elements);
