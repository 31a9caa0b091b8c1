/* Trilu. Each row is a run that is copied and a run of zeros. Small matrices go through a mask instead. */
#include "kernels/ops/shape/trilu.h"

#include <string.h>

#include "backends/simd/simd.h"

typedef struct trilu_state {
    const prt_trilu_geometry *geometry;
    size_t element_size;
    const unsigned char *source;
    unsigned char *target;
    const unsigned char *mask; /* for a whole number of matrices, or NULL */
    size_t mask_bytes;
} trilu_state;

/* Rows [first, end) of the matrix at `offset`. Neighbours that lie on one side of the diagonal make one long row. */
static void make_rows(const trilu_state *state, size_t offset, size_t first, size_t end)
{
    const prt_trilu_geometry *geometry = state->geometry;
    const size_t row_bytes = geometry->columns * state->element_size;

    for (size_t rows; first < end; first += rows) {
        /* The first column that is kept in the upper triangle, or that is zero in the lower one. */
        const int64_t border = (int64_t)first + geometry->diagonal + (geometry->upper ? 0 : 1);
        size_t left = (size_t)PRT_MAX(border, 0) * state->element_size;

        rows = border < 0 ? PRT_MIN((size_t)-border, end - first) : 1;
        if (border >= (int64_t)geometry->columns) {
            rows = end - first;
            left = rows * row_bytes;
        }

        const size_t start = offset + first * row_bytes, right = rows * row_bytes - left;
        if (geometry->upper) {
            memset(state->target + start, 0, left);
            memcpy(state->target + start + left, state->source + start + left, right);
        } else {
            memcpy(state->target + start, state->source + start, left);
            memset(state->target + start + left, 0, right);
        }
    }
}

static void make_row_range(void *data, size_t worker, size_t first, size_t end)
{
    const trilu_state *state = data;
    const size_t rows = state->geometry->rows, matrix_bytes = rows * state->geometry->columns * state->element_size;

    (void)worker;
    for (size_t matrix = first / rows; matrix * rows < end; matrix++) {
        const prt_range range = prt_range_in_group(first, end, matrix, rows);

        make_rows(state, matrix * matrix_bytes, range.first, range.end);
    }
}

/* The first inner loop has a fixed length, and so is vectorised. */
static void apply_mask(const unsigned char *restrict source, const unsigned char *restrict mask, size_t count,
                       unsigned char *restrict target)
{
    for (; count >= 16; count -= 16, source += 16, mask += 16, target += 16)
        for (size_t i = 0; i < 16; i++)
            target[i] = source[i] & mask[i];
    for (size_t i = 0; i < count; i++)
        target[i] = source[i] & mask[i];
}

static void mask_byte_range(void *data, size_t worker, size_t first, size_t end)
{
    const trilu_state *state = data;

    (void)worker;
    for (; first < end; first += state->mask_bytes)
        apply_mask(state->source + first, state->mask, PRT_MIN(state->mask_bytes, end - first), state->target + first);
}

/* The mask is the triangles of matrices whose bits are all set. */
static prt_status bind_trilu(prt_step *step)
{
    const prt_trilu_geometry *geometry = PRT_GEOMETRY(&step->call, prt_trilu_geometry);
    trilu_state *state = PRT_STATE(step, trilu_state);
    const size_t size = prt_type_size(step->call.inputs[0]->type),
                 matrix_bytes = geometry->rows * geometry->columns * size;
    const size_t matrices = PRT_TRILU_MASK_BYTES / PRT_MAX(matrix_bytes, 1);

    *state = (trilu_state){.geometry = geometry, .element_size = size, .mask_bytes = matrices * matrix_bytes};
    if (state->mask_bytes == 0 || geometry->batch <= matrices)
        return PRT_OK;

    unsigned char *memory = prt_bind_memory(&step->call, 2, state->mask_bytes);
    if (!memory)
        return prt_out_of_memory(step->call.error);
    state->mask = state->target = memory;
    state->source = memset(memory + state->mask_bytes, UINT8_MAX, state->mask_bytes);
    make_row_range(state, 0, 0, matrices * geometry->rows);
    return PRT_OK;
}

static prt_status run_trilu(prt_step *step)
{
    trilu_state *state = PRT_STATE(step, trilu_state);
    const size_t bytes = prt_tensor_bytes(step->call.outputs[0]), cycles = prt_table_copy_cycles(bytes);

    state->source = step->call.inputs[0]->data;
    state->target = step->call.outputs[0]->data;
    if (state->mask)
        prt_simd_split(step, bytes, state->mask_bytes, cycles, mask_byte_range, state);
    else
        prt_simd_split(step, state->geometry->batch * state->geometry->rows, 1, cycles, make_row_range, state);
    return PRT_OK;
}

const char *prt_simd_claim_trilu(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {
        .name = "trilu", .state_size = sizeof(trilu_state), .bind = bind_trilu, .run = run_trilu};

    (void)step;
    claim->kernel = &kernel;
    return NULL;
}

PRT_CLAIM(TRILU, prt_simd_claim_trilu);
