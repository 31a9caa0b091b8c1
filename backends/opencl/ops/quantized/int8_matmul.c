/* Integer matrix multiplications. */
#include "backends/opencl/gemm/gemm.h"
#include "backends/opencl/ops/quantized/int8_gemm.h"

static prt_cl_int8_matrices matrices_of(const prt_call *call)
{
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(call, prt_matmul_geometry);

    return (prt_cl_int8_matrices){.count = prt_tensor_count(prt_qgemm_input(call, PRT_QGEMM_B)) /
                                           (geometry->k * geometry->n),
                                  .taps = 1,
                                  .k = geometry->k,
                                  .n = geometry->n,
                                  .k_stride = geometry->transpose_b ? 1 : geometry->n,
                                  .column_stride = geometry->transpose_b ? geometry->k : 1};
}

static prt_status pack_matmul(prt_step *step, void **packed)
{
    const prt_cl_int8_matrices matrices = matrices_of(&step->call);

    return prt_cl_pack_int8(step, &matrices, packed);
}

/* A is dense, so with one matrix of weights all of its rows belong to one GEMM. */
static prt_status describe_matmul(prt_step *step)
{
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(&step->call, prt_matmul_geometry);
    const prt_matrix_strides a_strides = prt_matmul_strides(geometry, PRT_MATMUL_A, step->call.inputs[0]);
    const prt_matrix_strides b_strides =
        prt_matmul_strides(geometry, PRT_MATMUL_B, prt_qgemm_input(&step->call, PRT_QGEMM_B));
    prt_cl_int8_gemm gemm = {.b = matrices_of(&step->call),
                             .args = {.row_stride = (int)geometry->k,
                                      .k_stride = 1,
                                      .output_stride = (int)geometry->n,
                                      .output_step = (int)(geometry->m * geometry->n)}};

    gemm.groups = gemm.b.count == 1 ? 1 : geometry->batch_count;
    gemm.m = geometry->batch_count / gemm.groups * geometry->m;
    gemm.indirection_length = 2 * gemm.groups;
    gemm.indirection = prt_bind_memory(&step->call, gemm.indirection_length, sizeof *gemm.indirection);
    if (!gemm.indirection)
        return prt_out_of_memory(step->call.error);
    for (size_t group = 0; group < gemm.groups; group++) {
        const size_t b_offset = (size_t)prt_matrix_offset(&geometry->batch, &b_strides, group);

        gemm.indirection[2 * group] = (int32_t)prt_matrix_offset(&geometry->batch, &a_strides, group);
        gemm.indirection[2 * group + 1] = (int32_t)(b_offset / (geometry->k * geometry->n));
    }
    return prt_cl_add_int8_gemm(step, &gemm);
}

const char *prt_cl_claim_integer_matmul(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {
        .base = PRT_CL_BASE("int8_matmul", .run = prt_cl_run, .pack = pack_matmul, .unpack = prt_cl_unpack),
        .describe = describe_matmul};

    if (PRT_GEOMETRY(&step->call, prt_matmul_geometry)->transpose_a)
        claim->inputs[0] = prt_request_transposed(step->call.inputs[0]);
    prt_cl_request_matrices(step, claim, prt_qgemm_position(&step->call, PRT_QGEMM_B), PRT_LAYOUT_CONTIGUOUS);
    return prt_cl_accept_qgemm(step, claim, &kernel);
}

PRT_CLAIM(INTEGER_MATMUL, prt_cl_claim_integer_matmul);
