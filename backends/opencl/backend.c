#include "backends/backends.h"
#include "backends/opencl/claim.h"

const prt_backend prt_backend_opencl = {
    .name = "opencl",
    .open = prt_cl_open,
    .close = prt_cl_close,
    .begin_session = prt_cl_begin_session,
    .end_session = prt_cl_end_session,
    .claims =
        {
            [PRT_FAMILY_COPY] = prt_cl_claim_copy,
            [PRT_FAMILY_ELEMENTWISE] = prt_cl_claim_elementwise,
            [PRT_FAMILY_CAST] = prt_cl_claim_cast,
            [PRT_FAMILY_REDUCE] = prt_cl_claim_reduce,
            [PRT_FAMILY_ARG_REDUCE] = prt_cl_claim_arg_reduce,
            [PRT_FAMILY_CUMULATIVE] = prt_cl_claim_cumulative,
            [PRT_FAMILY_SOFTMAX] = prt_cl_claim_softmax,
            [PRT_FAMILY_BATCH_NORMALIZATION] = prt_cl_claim_batch_normalization,
            [PRT_FAMILY_LAYER_NORMALIZATION] = prt_cl_claim_layer_normalization,
            [PRT_FAMILY_GROUP_NORMALIZATION] = prt_cl_claim_group_normalization,
            [PRT_FAMILY_LOCAL_RESPONSE] = prt_cl_claim_local_response,
            [PRT_FAMILY_GATHER] = prt_cl_claim_gather,
            [PRT_FAMILY_GATHER_ND] = prt_cl_claim_gather_nd,
            [PRT_FAMILY_GATHER_ELEMENTS] = prt_cl_claim_gather_elements,
            [PRT_FAMILY_SCATTER_ND] = prt_cl_claim_scatter_nd,
            [PRT_FAMILY_SCATTER_ELEMENTS] = prt_cl_claim_scatter_elements,
            [PRT_FAMILY_PAD] = prt_cl_claim_pad,
            [PRT_FAMILY_TRIANGLE] = prt_cl_claim_triangle,
            [PRT_FAMILY_ONE_HOT] = prt_cl_claim_one_hot,
            [PRT_FAMILY_RESIZE] = prt_cl_claim_resize,
            [PRT_FAMILY_CONV] = prt_cl_claim_conv,
            [PRT_FAMILY_CONV_TRANSPOSE] = prt_cl_claim_conv_transpose,
            [PRT_FAMILY_POOL] = prt_cl_claim_pool,
            [PRT_FAMILY_MATMUL] = prt_cl_claim_matmul,
            [PRT_FAMILY_ATTENTION] = prt_cl_claim_attention,
        },
    .memory = &prt_cl_memory,
};
