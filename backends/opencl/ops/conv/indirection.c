/* A convolution's indirection buffer: see kernels/opencl/gemm/gemm_common.cl.
 *
 * A mask has one bit for each position along each axis of the window. A tap's mask has the bits of its own positions,
 * and a row's those of the positions that lie in the padding for its pixel. */
#include "backends/opencl/ops/conv/conv.h"

enum { MASK_BITS = 32 };

typedef struct entry {
    uint32_t offset, mask;
} entry;

bool prt_cl_fits_masks(const prt_window *window)
{
    int64_t bits = 0;

    for (size_t axis = 0; axis < window->rank; axis++)
        bits += window->axes[axis].kernel;
    return bits <= MASK_BITS;
}

static uint32_t positions_outside(const prt_window_axis *axis, int64_t start)
{
    uint32_t mask = 0;

    if (start >= 0 && start + prt_window_extent(axis) <= axis->input)
        return 0;
    for (int64_t tap = 0; tap < axis->kernel; tap++) {
        const int64_t position = start + tap * axis->dilation;

        mask |= (uint32_t)(position < 0 || position >= axis->input) << tap;
    }
    return mask;
}

/* An offset in the padding may wrap around. Its sum with a tap's is right wherever it is used. */
static entry row_entry(const prt_window *window, const prt_tensor *image, bool is_padded, const int64_t *pixel)
{
    entry found = {.offset = (uint32_t)(pixel[0] * image->strides[0])};

    for (size_t i = 0, shift = 0; i < window->rank; shift += (size_t)window->axes[i++].kernel) {
        const prt_window_axis *axis = &window->axes[i];
        const int64_t start = pixel[i + 1] * axis->stride - (is_padded ? axis->pad_begin : 0);

        found.offset += (uint32_t)(start * image->strides[i + 2]);
        if (is_padded)
            found.mask |= positions_outside(axis, start) << shift;
    }
    return found;
}

static entry tap_entry(const prt_window *window, const prt_tensor *image, bool is_padded, const int64_t *tap)
{
    entry found = {0};

    for (size_t i = 0, shift = 0; i < window->rank; shift += (size_t)window->axes[i++].kernel) {
        found.offset += (uint32_t)(tap[i] * window->axes[i].dilation * image->strides[i + 2]);
        if (is_padded)
            found.mask |= 1U << (shift + (size_t)tap[i]);
    }
    return found;
}

prt_status prt_cl_add_indirection_buffer(prt_step *step, const prt_tensor *image, bool is_padded, prt_cl_gemm *gemm)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(&step->call, prt_conv_geometry);
    const prt_window *window = &geometry->window;
    const size_t last = window->rank - 1;
    prt_shape pixels = {window->rank + 1, {(int64_t)geometry->batch}}, taps = {.rank = window->rank};
    int64_t pixel[PRT_MAX_RANK] = {0}, tap[PRT_MAX_RANK] = {0};

    PRT_ASSERT(!is_padded || prt_cl_fits_masks(window));
    for (size_t axis = 0; axis < window->rank; axis++) {
        pixels.dims[axis + 1] = window->axes[axis].output;
        taps.dims[axis] = window->axes[axis].kernel;
    }

    /* Where the taps of a line follow one another in memory, they are one long tap. */
    if (!is_padded && taps.rank > 0 && window->axes[last].dilation * image->strides[last + 2] == (int64_t)gemm->k)
        gemm->k *= (size_t)taps.dims[--taps.rank];
    gemm->taps = prt_shape_count(&taps);

    /* The zeros begin at a whole vector, and have room for floats. */
    const size_t zeros = prt_round_up(2 * (gemm->m + gemm->taps), PRT_CL_GPU_WIDTH);
    const size_t words = zeros + (is_padded ? gemm->k : 0);
    entry *entries = prt_bind_memory(&step->call, prt_divide_up(words, 2), sizeof *entries), *next = entries;

    if (entries == NULL)
        return prt_out_of_memory(step->call.error);
    do
        *next++ = row_entry(window, image, is_padded, pixel);
    while (prt_next_index(&pixels, pixel));
    do
        *next++ = tap_entry(window, image, is_padded, tap);
    while (prt_next_index(&taps, tap));
    gemm->zeros = is_padded ? zeros : 0;
    gemm->a_strides.row = prt_cl_pixel_steps(image);
    return prt_cl_upload_table(step, entries, words, &gemm->indirection);
}
