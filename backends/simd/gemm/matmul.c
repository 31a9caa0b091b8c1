/* MatMul and Gemm, as a batched GEMM. A constant B is packed once. */
#include "backends/simd/gemm/batched.h"
#include "backends/simd/gemm/compact_matmul.h"
#include "backends/simd/gemm/exact_halves.h"

enum { HEADER_FLOATS = PRT_PACKED_HEADER_BYTES / sizeof(float) };

static size_t column_axis(const prt_call *call)
{
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(call, prt_matmul_geometry);

    return geometry->b_is_vector ? PRT_NO_COLUMN_AXIS : call->outputs[0]->shape.rank - 1;
}

static prt_matrix_strides strides_of(const prt_call *call, prt_matmul_operand operand)
{
    return prt_matmul_strides(PRT_GEOMETRY(call, prt_matmul_geometry), operand, call->inputs[operand]);
}

static const prt_tensor *addend_of(const prt_call *call)
{
    const prt_matmul_params *params = PRT_PARAMS(call, prt_matmul_params);

    return params->beta == 0 ? NULL : prt_input(call, PRT_MATMUL_C);
}

static bool stack_rows(const prt_matmul_geometry *geometry, const prt_matrix_strides *strides, int64_t *row_stride)
{
    return prt_stack_rows(&geometry->batch, geometry->m, strides, row_stride);
}

static bool has_one_b(const prt_call *call)
{
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(call, prt_matmul_geometry);

    return prt_tensor_count(call->inputs[PRT_MATMUL_B]) == geometry->k * geometry->n;
}

/* The epilogue counts rows through the whole batch, so those of a contiguous C must be evenly spaced. */
static bool has_evenly_spaced_addend(const prt_call *call)
{
    const prt_tensor contiguous = prt_tensor_wrap(PRT_FLOAT32, &addend_of(call)->shape, NULL);
    const prt_matrix_strides c = prt_matmul_strides(PRT_GEOMETRY(call, prt_matmul_geometry), PRT_MATMUL_C, &contiguous);
    int64_t row_stride;

    return stack_rows(PRT_GEOMETRY(call, prt_matmul_geometry), &c, &row_stride);
}

/* Whether alpha and C are more than stages of an epilogue can do. */
static bool scales_afterwards(const prt_call *call)
{
    const prt_matmul_params *params = PRT_PARAMS(call, prt_matmul_params);

    if (call->outputs[0]->type != PRT_FLOAT32)
        return params->alpha != 1 || addend_of(call);
    return addend_of(call) && (params->beta != 1 || !has_evenly_spaced_addend(call));
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type
#define SCALE_ROW(type)                                                              \
    for (type *result = (type *)y->data + row * n, *end = result + n; result != end; \
         result++, offset += strides.column)                                         \
        *result =                                                                    \
            addend ? params.alpha * *result + params.beta * ((const type *)addend)[offset] : params.alpha * *result;
// NOLINTEND(bugprone-macro-parentheses)

/* Y = alpha Y + beta C */
static void scale_and_add(const prt_call *call)
{
    const prt_matmul_params params = *PRT_PARAMS(call, prt_matmul_params);
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(call, prt_matmul_geometry);
    const prt_tensor *c = addend_of(call), *y = call->outputs[0];
    const prt_matrix_strides strides = prt_matmul_strides(geometry, PRT_MATMUL_C, c ? c : y);
    const void *addend = c ? c->data : NULL;
    const size_t n = geometry->n;

    for (size_t row = 0; row < geometry->batch_count * geometry->m; row++) {
        int64_t offset = prt_matrix_offset(&geometry->batch, &strides, row / geometry->m) +
                         (int64_t)(row % geometry->m) * strides.row;

        if (y->type == PRT_FLOAT32) {
            SCALE_ROW(float)
        } else {
            SCALE_ROW(double)
        }
    }
}

/* Gemm's alpha and C become the first stages. */
static void build_epilogue(const prt_step *step, prt_simd_epilogue *epilogue)
{
    const prt_call *call = &step->call;
    const prt_matmul_params *params = PRT_PARAMS(call, prt_matmul_params);

    prt_simd_epilogue_begin(epilogue, NULL);
    if (params->alpha != 1)
        prt_simd_epilogue_add_stage(epilogue, prt_simd_isa(step), &(prt_stage){.function = PRT_MUL},
                                    (prt_matrix){&params->alpha, 0, 0});
    if (addend_of(call)) {
        const prt_matrix_strides c = strides_of(call, PRT_MATMUL_C);
        int64_t row_stride;

        stack_rows(PRT_GEOMETRY(call, prt_matmul_geometry), &c, &row_stride);
        prt_simd_epilogue_add_stage(epilogue, prt_simd_isa(step), &(prt_stage){.function = PRT_ADD},
                                    (prt_matrix){addend_of(call)->data, row_stride, c.column});
    }
    prt_simd_epilogue_add_fused(epilogue, step, call->node->epilogue, column_axis(call));
}

prt_status prt_simd_run_matmul(prt_step *step)
{
    const prt_call *call = &step->call;
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(call, prt_matmul_geometry);
    const bool is_scaled = scales_afterwards(call);
    prt_simd_epilogue epilogue;
    prt_batched_gemm product = {.type = call->outputs[0]->type,
                                .batch = geometry->batch,
                                .m = geometry->m,
                                .n = geometry->n,
                                .k = geometry->k,
                                .a = call->inputs[PRT_MATMUL_A]->data,
                                .b = call->inputs[PRT_MATMUL_B]->data,
                                .a_strides = strides_of(call, PRT_MATMUL_A),
                                .b_strides = strides_of(call, PRT_MATMUL_B),
                                .c = call->outputs[0]->data,
                                .packed = step->packed ? (const float *)step->packed + HEADER_FLOATS : NULL,
                                .scratch = prt_simd_scratch(step, 0),
                                .scratch_stride = step->workspace_bytes / prt_worker_count(call) / sizeof(float)};

    if (product.type == PRT_FLOAT32 && !is_scaled) {
        build_epilogue(step, &epilogue);
        product.epilogue = &epilogue;
    }
    if (PRT_STREAMS_WEIGHTS && step->kernel->pack && geometry->batch_count * geometry->m <= PRT_COMPACT_MR)
        prt_announce_next_weights(step);
    if (prt_is_packed_compactly(step)) {
        stack_rows(geometry, &product.a_strides, &product.a_strides.row);
        prt_run_compact_matmul(step, (prt_matrix){product.a, product.a_strides.row, 1}, product.epilogue);
    } else {
        prt_batched_gemm_run(step, &product);
    }
    if (is_scaled)
        scale_and_add(call);
    return PRT_OK;
}

static bool may_be_exact_halves(const prt_call *call)
{
    return PRT_BUILDS_COMPACT_WEIGHTS && prt_tensor_count(call->inputs[PRT_MATMUL_B]) >= PRT_MIN_EXACT_HALVES;
}

static prt_status pack_matmul(prt_step *step, void **packed)
{
    const prt_call *call = &step->call;
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(call, prt_matmul_geometry);
    const prt_panels panels = prt_panels_for(prt_simd_processor(step), geometry->k, geometry->n);
    const prt_matrix_strides b = strides_of(call, PRT_MATMUL_B);
    const size_t floats = prt_saturating_add(HEADER_FLOATS, prt_panels_size(prt_simd_processor(step), &panels));

    if (may_be_exact_halves(call)) {
        PRT_TRY(prt_pack_exact_halves(step, packed));
        if (*packed)
            return PRT_OK;
    }
    *packed = prt_allocate_weights(step, prt_saturating_multiply(floats, sizeof(float)), prt_panel_count(&panels));
    if (!*packed)
        return prt_out_of_memory(call->error);
    if (PRT_BUILDS_COMPACT_WEIGHTS)
        *(prt_compact_panels *)*packed = (prt_compact_panels){.format = PRT_WEIGHTS_FLOAT32};
    prt_pack_matrices(step, &panels, (prt_matrix){call->inputs[PRT_MATMUL_B]->data, b.row, b.column}, 1, 1, 0,
                      (float *)*packed + HEADER_FLOATS);
    return PRT_OK;
}

static prt_status bind_unpacked(prt_step *step)
{
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(&step->call, prt_matmul_geometry);

    return prt_simd_reserve(step, prt_batched_gemm_scratch_size(prt_simd_processor(step), step->call.outputs[0]->type,
                                                                geometry->k, geometry->n));
}

/* The micro-kernels read each row of A as one run. */
static void request_rows(const prt_call *call, bool is_packed, prt_layout_request *request)
{
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(call, prt_matmul_geometry);
    const prt_matrix_strides a = strides_of(call, PRT_MATMUL_A);
    int64_t row_stride;
    const bool is_scattered = is_packed && geometry->m < PRT_MIN_ROWS_TO_PACK && !stack_rows(geometry, &a, &row_stride);

    if ((a.column == 1 || geometry->k == 1) && !is_scattered)
        request->layout = PRT_LAYOUT_ANY;
    else if (geometry->transpose_a)
        *request = prt_request_transposed(call->inputs[PRT_MATMUL_A]);
}

/* Dot products read each column of B as one run. */
static void request_columns(const prt_call *call, prt_layout_request *request)
{
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(call, prt_matmul_geometry);

    if (strides_of(call, PRT_MATMUL_B).row == 1)
        request->layout = PRT_LAYOUT_ANY;
    else if (!geometry->b_is_vector && !geometry->transpose_b)
        *request = prt_request_transposed(call->inputs[PRT_MATMUL_B]);
}

/* All rows of the batch are one matrix here. */
static void claim_compact(const prt_call *call, prt_claim *claim)
{
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(call, prt_matmul_geometry);
    const prt_matrix_strides a = strides_of(call, PRT_MATMUL_A);
    int64_t row_stride;

    if (a.column == 1 && stack_rows(geometry, &a, &row_stride))
        claim->inputs[PRT_MATMUL_A].layout = PRT_LAYOUT_ANY;
    else if (geometry->transpose_a)
        claim->inputs[PRT_MATMUL_A] = prt_request_transposed(call->inputs[PRT_MATMUL_A]);
    claim->inputs[PRT_MATMUL_B].layout = PRT_LAYOUT_UNREAD;
}

static const char *refusal_of(const prt_call *call)
{
    const prt_type type = call->outputs[0]->type;

    if (!prt_type_in(type, PRT_BATCHED_GEMM_TYPES))
        return "the simd kernel is for floats and integers of 32 or 64 bits";
    if (prt_tensor_count(call->inputs[PRT_MATMUL_A]) == 0 || prt_tensor_count(call->outputs[0]) == 0)
        return "an input is empty";
    if (scales_afterwards(call) && !prt_type_is_float(type))
        return "the simd kernel neither scales integers nor adds C to them";
    if (call->node->epilogue && (type != PRT_FLOAT32 || scales_afterwards(call)))
        return "the simd kernel takes an epilogue only in float32, with a beta of 0 or 1 and evenly spaced rows of C";
    return NULL;
}

const char *prt_simd_claim_matmul(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel packed = {.name = "gemm_packed",
                                      .pack = pack_matmul,
                                      .unpack = PRT_UNPACK_WEIGHTS,
                                      .packs_weights_alone = true,
                                      .run = prt_simd_run_matmul};
    static const prt_kernel unpacked = {.name = "gemm", .bind = bind_unpacked, .run = prt_simd_run_matmul};
    const prt_call *call = &step->call;
    const prt_matmul_geometry *geometry = PRT_GEOMETRY(call, prt_matmul_geometry);
    const char *reason = refusal_of(call);

    if (reason)
        return reason;

    const bool is_float32 = call->outputs[0]->type == PRT_FLOAT32;
    const bool is_narrow = is_float32 && prt_dots_beat_gemm(prt_simd_processor(step), geometry->n, geometry->k);
    const bool is_packed =
        is_float32 && !is_narrow && call->inputs[PRT_MATMUL_B]->constness == PRT_CONSTANT && has_one_b(call);

    claim->packing_key = geometry->transpose_b;
    claim->kernel = PRT_BUILDS_COMPACT_WEIGHTS && is_packed ? prt_find_compact_kernel(step) : NULL;
    if (claim->kernel || (is_packed && may_be_exact_halves(call))) {
        claim->compact_inputs = claim->kernel ? PRT_INPUT(PRT_MATMUL_B) : 0;
        claim->kernel = claim->kernel ? claim->kernel : &packed;
        claim_compact(call, claim);
        return prt_simd_epilogue_claim(step, claim, column_axis(call), PRT_LAYOUT_CONTIGUOUS);
    }
    claim->kernel = is_packed ? &packed : &unpacked;
    if (is_narrow && geometry->n == 1 && strides_of(call, PRT_MATMUL_A).row == 1)
        claim->inputs[PRT_MATMUL_A].layout = PRT_LAYOUT_ANY;
    else
        request_rows(call, is_packed, &claim->inputs[PRT_MATMUL_A]);
    if (is_narrow)
        request_columns(call, &claim->inputs[PRT_MATMUL_B]);
    else
        claim->inputs[PRT_MATMUL_B].layout = is_packed ? PRT_LAYOUT_UNREAD : PRT_LAYOUT_ANY;
    return prt_simd_epilogue_claim(step, claim, column_axis(call), PRT_LAYOUT_CONTIGUOUS);
}

PRT_CLAIM(MATMUL, prt_simd_claim_matmul);
