/* 8-bit MatMul and Gemm. One constant matrix of weights is packed once, and any other B in every run. */
#include "backends/simd/int8/int8.h"

typedef struct matmul_state {
    prt_int8_gemm gemm;
    bool converts;
    size_t packed_bytes; /* at the start of the workspace */
} matmul_state;

static bool is_one_matrix(const prt_call *call)
{
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(call, prt_matmul_geometry);

    return prt_tensor_count(prt_qgemm_input(call, PRT_QGEMM_B)) == geometry->k * geometry->n;
}

/* With one matrix of weights, all of A's matrices are rows of one GEMM. */
static prt_weight_layout layout_of(const prt_call *call)
{
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(call, prt_matmul_geometry);

    return (prt_weight_layout){.groups = is_one_matrix(call) ? (prt_shape){0} : geometry->batch,
                               .strides =
                                   prt_matmul_strides(geometry, PRT_MATMUL_B, prt_qgemm_input(call, PRT_QGEMM_B)),
                               .columns = geometry->n,
                               .ks = 1,
                               .run_taps = 1,
                               .channels = geometry->k,
                               .groups_share_channels = true};
}

static prt_status pack_matmul(prt_step *step, void **packed)
{
    const prt_weight_layout layout = layout_of(&step->call);

    return prt_make_packed_weights(step, &layout, packed);
}

static prt_status bind_matmul(prt_step *step)
{
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(&step->call, prt_matmul_geometry);
    const prt_weight_layout layout = layout_of(&step->call);
    const size_t element_bytes = prt_int8_gemm_kernels_of(step)->element_bytes;
    const size_t input_bytes = prt_tensor_count(step->call.inputs[0]) * element_bytes;
    const size_t rows = is_one_matrix(&step->call) ? geometry->batch_count * geometry->m : geometry->m;
    matmul_state *state = PRT_STATE(step, matmul_state);
    prt_int8_gemm *gemm = &state->gemm;

    state->packed_bytes = 0;
    if (input_bytes > INT32_MAX ||
        (!step->kernel->pack &&
         (!prt_packed_weight_bytes(step, &layout, &state->packed_bytes) || state->packed_bytes > INT32_MAX)))
        return prt_fail(step->call.error, PRT_UNSUPPORTED, "an operand takes more than 2 GiB");
    PRT_TRY(prt_begin_int8_gemm(step, &layout, rows, gemm));
    gemm->row_bytes = geometry->k * element_bytes;
    for (size_t row = 0; row < rows; row++)
        gemm->row_offsets[row] = (uint32_t)(row * gemm->row_bytes);
    gemm->input_groups = prt_matmul_strides(geometry, PRT_MATMUL_A, step->call.inputs[0]);
    for (size_t axis = 0; axis < layout.groups.rank; axis++)
        gemm->input_groups.batch[axis] *= (int64_t)element_bytes;
    gemm->output_row_step = geometry->n * prt_type_size(step->call.outputs[0]->type);
    gemm->output_group_step = geometry->m * gemm->output_row_step;
    state->converts = element_bytes > 1 || prt_activation_flip(step);
    step->workspace_bytes = state->packed_bytes + (state->converts ? input_bytes : 0);
    return PRT_OK;
}

static uint8_t *converted_input(const prt_step *step)
{
    return (uint8_t *)step->workspace->data + PRT_STATE(step, matmul_state)->packed_bytes;
}

static void convert_range(void *data, size_t worker, size_t first, size_t end)
{
    const prt_step *step = data;
    const prt_int8_gemm_kernels *kernels = prt_int8_gemm_kernels_of(step);

    (void)worker;
    kernels->convert((const uint8_t *)step->call.inputs[0]->data + first, end - first, prt_activation_flip(step),
                     converted_input(step) + first * kernels->element_bytes);
}

static prt_status run_matmul(prt_step *step)
{
    const matmul_state *state = PRT_STATE(step, matmul_state);
    const prt_tensor *scale = prt_qgemm_input(&step->call, PRT_QGEMM_A_SCALE);
    const size_t count = prt_tensor_count(step->call.inputs[0]);

    if (scale && scale->constness == PRT_DATA)
        PRT_TRY(prt_check_qgemm_scales(&step->call));
    if (!step->kernel->pack)
        prt_pack_weights(step, &state->gemm.weights, step->workspace->data);
    if (state->converts)
        prt_simd_split(step, count, PRT_ALIGNMENT, count / PRT_INT8_CONVERT_PER_CYCLE, convert_range, step);
    if (PRT_STREAMS_WEIGHTS && step->kernel->pack && state->gemm.rows <= PRT_INT8_STREAMING_ROWS)
        prt_announce_next_weights(step);
    prt_run_int8_gemm(step, &state->gemm, step->kernel->pack ? step->packed : step->workspace->data,
                      state->converts ? converted_input(step) : step->call.inputs[0]->data);
    return PRT_OK;
}

static const prt_kernel packed_kernel = {.name = "int8_matmul",
                                         .state_size = sizeof(matmul_state),
                                         .pack = pack_matmul,
                                         .unpack = PRT_UNPACK_WEIGHTS,
                                         .bind = bind_matmul,
                                         .run = run_matmul};
static const prt_kernel unpacked_kernel = {
    .name = "int8_matmul_unpacked", .state_size = sizeof(matmul_state), .bind = bind_matmul, .run = run_matmul};

/* Packing is quickest from contiguous columns, and a reorder transposes faster than packing could. */
static prt_layout_request request_contiguous_columns(const prt_call *call)
{
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(call, prt_matmul_geometry);
    const prt_tensor *b = prt_qgemm_input(call, PRT_QGEMM_B);

    if (b->shape.rank < 2 || geometry->transpose_b || prt_matmul_strides(geometry, PRT_MATMUL_B, b).row == 1)
        return (prt_layout_request){.layout = PRT_LAYOUT_ANY};
    return prt_request_transposed(b);
}

const char *prt_simd_claim_integer_matmul(const prt_step *step, prt_claim *claim)
{
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(&step->call, prt_matmul_geometry);
    const size_t weights = prt_qgemm_position(&step->call, PRT_QGEMM_B);
    const char *refusal = prt_claim_int8_gemm(step, claim);

    if (refusal)
        return refusal;

    const bool packs = step->call.inputs[weights]->constness == PRT_CONSTANT && is_one_matrix(&step->call);

    claim->kernel = packs ? &packed_kernel : &unpacked_kernel;
    claim->inputs[weights] =
        packs ? (prt_layout_request){.layout = PRT_LAYOUT_UNREAD} : request_contiguous_columns(&step->call);
    if (geometry->transpose_a)
        claim->inputs[0] = (prt_layout_request){.layout = PRT_LAYOUT_ORDER, .order = {1, 0}};
    return NULL;
}

PRT_CLAIM(INTEGER_MATMUL, prt_simd_claim_integer_matmul);
