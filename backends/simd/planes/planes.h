/* Convolutions and pools over planes, as in NCHW. They are for layers whose channels would leave channels-last vectors
 * mostly empty, and for those that would otherwise need a reorder on both sides. */
#ifndef PRT_BACKENDS_SIMD_PLANES_PLANES_H
#define PRT_BACKENDS_SIMD_PLANES_PLANES_H

#include "backends/simd/claims.h"
#include "kernels/ops/conv/window.h"
#include "kernels/simd/window/planes.h"

/* Each fills the claim and returns true if planes suit the step. The first is for a float32 Conv or ConvTranspose, and
 * is told whether the channels-last kernel would put several groups into one vector. */
bool prt_simd_claim_plane_conv(const prt_step *step, bool groups_share_vectors, prt_claim *claim);
bool prt_simd_claim_plane_pool(const prt_step *step, prt_claim *claim);

/* `reorders_input` says whether the kernel over planes would need that. */
static inline bool prt_chooses_planes(const prt_step *step, bool reorders_input, bool are_cheaper)
{
    const prt_planes_choice choice = ((const prt_simd *)step->shared)->planes;
    const bool reorders = (step->takes_channels_last && reorders_input) ||
                          (step->gives_channels_last && !prt_tensor_is_channels_last(step->call.outputs[0]));

    return choice == PRT_PLANES_BY_COST ? are_cheaper && !reorders : choice == PRT_PLANES_ALWAYS;
}

static inline const prt_plane_kernels *prt_plane_kernels_of(const prt_step *step)
{
    return prt_plane_kernels_for(prt_simd_isa(step));
}

/* ---- tiles.c ---- */

enum { PRT_DEPTH, PRT_HEIGHT, PRT_WIDTH, PRT_VOLUME_AXES };

/* Presents a window over a dense tensor with three axes, and with lines as long as they can be: it drops the axes of
 * one position, and joins neighbours that have one tap. False if more than three remain. */
bool prt_window_as_volume(const prt_window *window, prt_window_axis *axes);

/* The input positions from the first tap of an output to the last tap of `outputs` consecutive ones. */
static inline size_t prt_input_reach(const prt_window_axis *axis, size_t outputs)
{
    return (size_t)((int64_t)(outputs - 1) * axis->stride + prt_window_extent(axis));
}

/* The input position of an output's first tap. */
static inline int64_t prt_input_start(const prt_window_axis *axis, size_t output)
{
    return (int64_t)output * axis->stride - axis->pad_begin;
}

/* Of `count` positions, `step` apart from `start` on, those that are inside the axis's input. */
prt_range prt_inside_input(const prt_window_axis *axis, int64_t start, size_t count, int64_t step);

/* The taps of an output that are inside the input. */
prt_range prt_taps_inside(const prt_window_axis *axis, size_t output);

/* Some lines and pixels of one slice of the output. */
typedef struct prt_tile {
    size_t plane, slice, y, x;
    size_t lines, pixels;
} prt_tile;

/* The largest tile, at the origin, for a kernel that holds `depth` floats for each input pixel under it. */
prt_tile prt_largest_tile(const prt_processor *processor, const prt_window_axis *axes, size_t depth);

size_t prt_tiles_in_plane(const prt_window_axis *axes, const prt_tile *largest);

/* Tiles are numbered in the order of memory. */
prt_tile prt_tile_at(const prt_window_axis *axes, const prt_tile *largest, size_t index);
void prt_next_tile(const prt_window_axis *axes, const prt_tile *largest, prt_tile *tile);

/* Where a tile begins in the contiguous output. */
size_t prt_tile_offset(const prt_window_axis *axes, const prt_tile *tile);

/* ---- pool_indices.c ---- */

/* Fills a tile of MaxPool's second output, after that of the first. */
void prt_find_maxima(const prt_step *step, const prt_window_axis *axes, const prt_tile *tile);

#endif
