/* Gather, GatherND and GatherElements. The first two copy a slice for each tuple of indices. */
#include "backends/opencl/ops/index/gather.h"

/* The loop over a tuple is unrolled to this length. With only three, few programs are built. */
static int64_t depth_bound(size_t depth)
{
    if (depth == 1)
        return 1;
    return depth <= 4 ? 4 : PRT_CL_MAX_AXES;
}

void prt_cl_describe_tuples(prt_cl_builder *builder, const prt_gather_nd_geometry *geometry, prt_cl_tuples *tuples)
{
    *tuples = (prt_cl_tuples){.depth = geometry->depth,
                              .wraps = geometry->policy == PRT_INDEX_WRAPS,
                              .gives_zeros = geometry->policy == PRT_INDEX_GIVES_ZEROS};
    for (size_t axis = 0; axis < geometry->depth; axis++) {
        tuples->lengths[axis] = (int)geometry->lengths[axis];
        tuples->strides[axis] = (int)geometry->strides[axis];
    }
    prt_cl_define(builder, "DEPTH", depth_bound(geometry->depth));
}

/* `outer` slices of the data, `batch_stride` apart, share each batch's tuples. */
static prt_status add_slices(prt_step *step, const prt_gather_nd_geometry *geometry, size_t outer, prt_cl_slot indices)
{
    prt_cl_gather_args args = {.outer = outer, .outer_stride = (int)geometry->batch_stride};
    const prt_cl_slot input = prt_cl_raw(step, prt_cl_input(step, 0));
    const int64_t inner = (int64_t)geometry->inner;
    const bool is_on_cpu = prt_cl_is_on_cpu(step);
    prt_cl_slot output = prt_cl_output(step, 0);
    prt_cl_builder builder;

    /* Compress makes its output only when it runs. */
    output.stored = input.stored;
    prt_cl_begin(&builder, step, &prt_cl_file_gather);
    builder.width = prt_cl_aligned_width(step, prt_cl_move_width(step, input.stored, geometry->inner), inner);
    prt_cl_describe_tuples(&builder, geometry, &args.tuples);
    prt_cl_define(&builder, "HAS_COLUMNS", is_on_cpu || inner != 1);
    prt_cl_define(&builder, "HAS_OUTER", is_on_cpu || outer * geometry->batch > 1);
    prt_cl_define(&builder, "HAS_BATCHES", is_on_cpu || geometry->batch > 1);
    prt_cl_vector_tensor(&builder, "output", output, inner);
    prt_cl_vector_tensor(&builder, "input", input, inner);
    prt_cl_tensor(&builder, "indices", indices);
    prt_cl_fault(&builder, geometry->policy == PRT_INDEX_WRAPS ? PRT_CL_BAD_INDEX : PRT_CL_BAD_STRICT_INDEX);

    const size_t patches = prt_cl_cut(step, builder.width, geometry->inner, geometry->count, &args.patches);

    return prt_cl_add_launch(&builder, PRT_CL_EACH_PATCH, patches * outer * geometry->batch, &args, sizeof args);
}

prt_status prt_cl_add_gather(prt_step *step, const prt_gather_geometry *geometry, prt_cl_slot indices)
{
    const prt_gather_nd_geometry tuples = {.batch = geometry->batch,
                                           .count = geometry->count,
                                           .depth = 1,
                                           .inner = geometry->inner,
                                           .batch_stride = geometry->length * geometry->inner,
                                           .lengths = {(int64_t)geometry->length},
                                           .strides = {(int64_t)geometry->inner},
                                           .policy = geometry->policy};

    return add_slices(step, &tuples, geometry->outer, indices);
}

static prt_status describe_gather(prt_step *step)
{
    return prt_cl_add_gather(step, PRT_GEOMETRY(&step->call, prt_gather_geometry), prt_cl_input(step, 1));
}

static prt_status describe_gather_nd(prt_step *step)
{
    return add_slices(step, PRT_GEOMETRY(&step->call, prt_gather_nd_geometry), 1, prt_cl_input(step, 1));
}

prt_cl_elements_args prt_cl_describe_elements(const prt_call *call)
{
    const prt_gather_elements_geometry *geometry = PRT_GEOMETRY(call, prt_gather_elements_geometry);
    const prt_tensor *indices = call->inputs[1];
    const size_t rank = indices->shape.rank;
    prt_cl_elements_args args = {.rank = rank,
                                 .axis_length = (int)geometry->length,
                                 .axis_stride = (int)geometry->axis_stride,
                                 .fiber_length = 1};

    for (size_t axis = 0; axis < rank; axis++) {
        args.lengths[rank - 1 - axis] = indices->shape.dims[axis];
        args.data_strides[rank - 1 - axis] = (int)geometry->strides[axis];
        args.index_strides[rank - 1 - axis] = (int)prt_shape_product(&indices->shape, axis + 1, rank);
    }
    return args;
}

static prt_status describe_gather_elements(prt_step *step)
{
    const prt_cl_elements_args args = prt_cl_describe_elements(&step->call);
    prt_cl_builder builder;

    prt_cl_begin(&builder, step, &prt_cl_file_gather_scatter_elements);
    prt_cl_define(&builder, "SCATTERS", false);
    prt_cl_moved_tensors(&builder);
    prt_cl_tensor(&builder, "indices", prt_cl_input(step, 1));
    prt_cl_fault(&builder, PRT_CL_BAD_INDEX);
    return prt_cl_add_launch(&builder, PRT_CL_EACH_CHUNK, prt_tensor_count(step->call.outputs[0]), &args, sizeof args);
}

const char *prt_cl_claim_gather(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("gather", .run = prt_cl_run), .describe = describe_gather};

    return prt_cl_accept_move(step, claim, &kernel);
}

PRT_CLAIM(GATHER, prt_cl_claim_gather);

const char *prt_cl_claim_gather_nd(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("gather_nd", .run = prt_cl_run),
                                         .describe = describe_gather_nd};

    return prt_cl_accept_move(step, claim, &kernel);
}

PRT_CLAIM(GATHER_ND, prt_cl_claim_gather_nd);

const char *prt_cl_claim_gather_elements(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("gather_elements", .run = prt_cl_run),
                                         .describe = describe_gather_elements};

    return prt_cl_accept_move(step, claim, &kernel);
}

PRT_CLAIM(GATHER_ELEMENTS, prt_cl_claim_gather_elements);
