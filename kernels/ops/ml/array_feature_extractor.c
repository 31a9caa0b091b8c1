/* ArrayFeatureExtractor: a Gather along the last axis. */
#include "kernels/ops/index/gather.h"

static prt_status infer_extractor(prt_call *call)
{
    const prt_shape *input = &call->inputs[0]->shape;
    const size_t count = prt_tensor_count(call->inputs[1]);

    PRT_TRY(prt_expect_rank(call, 0, "X", 1, PRT_MAX_RANK));
    PRT_TRY(prt_expect_type(call, 1, "Y", PRT_INDEX_TYPES));

    /* Every implementation turns a vector into a matrix of one row. */
    prt_shape shape = input->rank == 1 ? (prt_shape){2, {1}} : *input;
    shape.dims[shape.rank - 1] = (int64_t)count;
    *PRT_GEOMETRY(call, prt_gather_geometry) =
        (prt_gather_geometry){.batch = 1,
                              .outer = prt_shape_product(input, 0, input->rank - 1),
                              .length = (size_t)input->dims[input->rank - 1],
                              .count = count,
                              .inner = 1,
                              .axis = input->rank - 1,
                              .policy = PRT_INDEX_STRICT};
    return prt_set_output(call, 0, call->inputs[0]->type, &shape);
}

PRT_OPERATOR(ml, ArrayFeatureExtractor, .since = 1, .family = PRT_FAMILY_GATHER, .flags = PRT_EXACT,
             .types = PRT_TYPE(PRT_FLOAT32) | PRT_TYPE(PRT_FLOAT64) | PRT_INDEX_TYPES | PRT_TYPE(PRT_STRING),
             .min_inputs = 2, .max_inputs = 2, .geometry_size = sizeof(prt_gather_geometry), .infer = infer_extractor,
             .run = prt_run_gather);
