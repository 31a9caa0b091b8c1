/* Conv and ConvTranspose with vectors of pixels. The input under a tile is staged: copied with its padding, and with
 * each line split into `stride` phases. Every tap of a vector of outputs is then one load, at an offset from a table.
 * The weights are read where they are.
 *
 * A transposed convolution is several ordinary ones of stride 1. Each takes some of the taps, and computes one phase of
 * the output: every stride-th position along each axis. */
#include "backends/simd/planes/planes.h"

#include <math.h>
#include <string.h>

#include "backends/simd/stage.h"
#include "built_windows.h"
#include "kernels/ops/conv/conv.h"
#include "kernels/simd/transpose.h"

typedef struct plane_conv {
    const prt_step *step;
    bool is_transposed;
    prt_window_axis axes[PRT_VOLUME_AXES]; /* the layer's own */
    prt_window_axis grid[PRT_VOLUME_AXES]; /* the ordinary window that covers what any phase reads */
    size_t spacings[PRT_VOLUME_AXES];      /* between the outputs of a phase */
    size_t groups, channels, filters;      /* the last two are a group's */
    size_t taps, phases;
    size_t joined_phases; /* along the width: how many read the same pixels, and are computed like filters */
    size_t shift;         /* the columns that have been put before the output, so that they do */
    prt_tile largest;

    bool is_staged;
    size_t phase_floats, line_floats, slice_floats, channel_floats; /* of what the micro-kernel reads */
    const prt_plane_tap *table;
    const size_t *phase_starts; /* in the table, and then its end */
} plane_conv;

/* ---- Geometry ---- */

static int64_t divide_down(int64_t dividend, int64_t divisor)
{
    return dividend / divisor - (dividend % divisor < 0);
}

/* Output `phase + stride * g` meets input `g + (phase + pad - tap * dilation) / stride`, where that is whole. */
static prt_window_axis transposed_grid(const prt_window_axis *axis)
{
    const int64_t lowest = -divide_down(prt_window_extent(axis) - 1 - axis->pad_begin, axis->stride);
    const int64_t highest = -divide_down(-axis->pad_begin, axis->stride);

    return (prt_window_axis){.input = axis->input,
                             .output = (axis->output + axis->stride - 1) / axis->stride,
                             .kernel = highest - lowest + 1,
                             .stride = 1,
                             .dilation = 1,
                             .pad_begin = -lowest};
}

static bool reads_padding(const prt_window_axis *axis)
{
    return axis->pad_begin != 0 || (int64_t)prt_input_reach(axis, (size_t)axis->output) > axis->input;
}

/* With a whole number of taps for each phase and a padding of whole strides, all phases along the width read the same
 * pixels. That is worth using if the filters are too few to share each load. */
static void join_phases(plane_conv *conv)
{
    prt_window_axis *width = &conv->axes[PRT_WIDTH];
    const size_t joined = prt_even_part((size_t)width->stride, PRT_MAX_PLANE_FILTERS);

    if (width->dilation != 1 || width->kernel % width->stride != 0 || joined <= conv->filters)
        return;

    const int64_t shift = width->pad_begin - divide_down(width->pad_begin, width->stride) * width->stride;

    width->pad_begin -= shift;
    width->output += shift;
    conv->joined_phases = joined;
    conv->shift = (size_t)shift;
}

/* False if the layer is beyond this kernel. */
static bool describe(const prt_step *step, bool is_planar, plane_conv *conv)
{
    const prt_conv_geometry *geometry = PRT_GEOMETRY(&step->call, prt_conv_geometry);
    const prt_window_axis *grid = conv->grid;

    *conv = (plane_conv){.step = step,
                         .is_transposed = step->call.node->op->family == PRT_FAMILY_CONV_TRANSPOSE,
                         .groups = geometry->groups,
                         .channels = geometry->input_channels / geometry->groups,
                         .filters = geometry->output_channels / geometry->groups,
                         .taps = prt_window_taps(&geometry->window),
                         .phases = 1,
                         .joined_phases = 1};
    if (!prt_window_as_volume(&geometry->window, conv->axes))
        return false;
    if (conv->is_transposed)
        join_phases(conv);
    for (size_t axis = 0; axis < PRT_VOLUME_AXES; axis++) {
        conv->grid[axis] = conv->is_transposed ? transposed_grid(&conv->axes[axis]) : conv->axes[axis];
        conv->spacings[axis] = conv->is_transposed ? (size_t)conv->axes[axis].stride : 1;
        conv->phases = prt_saturating_multiply(conv->phases, conv->spacings[axis]);
        conv->is_staged |= reads_padding(&grid[axis]);
    }
    conv->is_staged |= !is_planar || grid[PRT_WIDTH].stride > 1;

    const size_t slices = prt_input_reach(&grid[PRT_DEPTH], 1), stride = (size_t)grid[PRT_WIDTH].stride;

    conv->largest = prt_largest_tile(prt_simd_processor(step), grid, prt_saturating_multiply(conv->channels, slices));
    if (conv->is_staged) {
        conv->phase_floats =
            prt_round_up(prt_divide_up(prt_input_reach(&grid[PRT_WIDTH], conv->largest.pixels), stride), PRT_MAX_LANES);
        conv->line_floats = prt_saturating_multiply(conv->phase_floats, stride);
        conv->slice_floats =
            prt_saturating_multiply(conv->line_floats, prt_input_reach(&grid[PRT_HEIGHT], conv->largest.lines));
        conv->channel_floats = prt_saturating_multiply(conv->slice_floats, slices);
    } else {
        conv->line_floats = (size_t)grid[PRT_WIDTH].input;
        conv->slice_floats = conv->line_floats * (size_t)grid[PRT_HEIGHT].input;
        conv->channel_floats = conv->slice_floats * (size_t)grid[PRT_DEPTH].input;
    }
    return conv->phases <= PRT_MAX_PLANE_PHASES && prt_tensor_count(step->call.inputs[PRT_CONV_WEIGHTS]) <= INT32_MAX &&
           prt_saturating_multiply(conv->channel_floats, conv->channels) <=
               (conv->is_staged ? PRT_MAX_STAGED_FLOATS : INT32_MAX);
}

/* Returns the phase of the output that a tap belongs to, and finds its offset in one channel. */
static size_t locate_tap(const plane_conv *conv, size_t tap, size_t *offset)
{
    size_t phase = 0, inner_phases = 1, positions[PRT_VOLUME_AXES];

    for (size_t index = PRT_VOLUME_AXES; index-- > 0;) {
        const prt_window_axis *axis = &conv->axes[index];
        int64_t position = (int64_t)(tap % (size_t)axis->kernel) * axis->dilation;

        if (conv->is_transposed) {
            const int64_t whole = divide_down(position - axis->pad_begin, axis->stride);

            phase += (size_t)(position - axis->pad_begin - whole * axis->stride) * inner_phases;
            position = conv->grid[index].pad_begin - whole;
        }
        positions[index] = (size_t)position;
        inner_phases *= conv->spacings[index];
        tap /= (size_t)axis->kernel;
    }

    const size_t stride = (size_t)conv->grid[PRT_WIDTH].stride;

    *offset = positions[PRT_DEPTH] * conv->slice_floats + positions[PRT_HEIGHT] * conv->line_floats +
              positions[PRT_WIDTH] % stride * conv->phase_floats + positions[PRT_WIDTH] / stride;
    return phase;
}

/* Lists the taps of each phase for the first channel, and then repeats them for the others. */
static void list_taps(const plane_conv *conv, prt_plane_tap *table, size_t *starts)
{
    const size_t channel_weights = conv->is_transposed ? conv->filters * conv->taps : conv->taps;
    size_t count = 0, offset;

    for (size_t phase = 0; phase < conv->phases; phase++) {
        for (size_t tap = 0; tap < conv->taps; tap++)
            if (locate_tap(conv, tap, &offset) == phase)
                table[count++] = (prt_plane_tap){.source = (int32_t)offset, .weight = (int32_t)tap};

        const size_t each = count - starts[phase];

        for (; count < starts[phase] + each * conv->channels; count++)
            table[count] = (prt_plane_tap){.source = table[count - each].source + (int32_t)conv->channel_floats,
                                           .weight = table[count - each].weight + (int32_t)channel_weights};
        starts[phase + 1] = count;
    }
}

static bool are_finite(const prt_tensor *weights)
{
    const float *values = weights->data;

    for (size_t index = prt_tensor_count(weights); index-- > 0;)
        if (!isfinite(values[index]))
            return false;
    return true;
}

static prt_status bind_plane_conv(prt_step *step)
{
    plane_conv *conv = PRT_STATE(step, plane_conv);

    if (!describe(step, prt_tensor_is_contiguous(step->call.inputs[PRT_CONV_INPUT]), conv))
        return prt_fail(step->call.error, PRT_UNSUPPORTED, "the window is too large to stage");

    /* A transposed layer has no padding in its input, but the staged one has, and zero times infinity is NaN. */
    if (conv->is_transposed && !are_finite(step->call.inputs[PRT_CONV_WEIGHTS]))
        return prt_fail(step->call.error, PRT_UNSUPPORTED, "a weight is not finite");

    prt_plane_tap *table = prt_bind_memory(&step->call, conv->channels * conv->taps, sizeof *table);
    size_t *starts = prt_bind_memory(&step->call, conv->phases + 1, sizeof *starts);

    if (!table || !starts)
        return prt_out_of_memory(step->call.error);
    list_taps(conv, table, starts);
    conv->table = table;
    conv->phase_starts = starts;
    return prt_simd_reserve(step, conv->is_staged ? conv->channels * conv->channel_floats : 0);
}

/* ---- Staging ---- */

/* `source` and `target` have a row for each line, and are those of the first channel. */
static void copy_channels(const plane_conv *conv, prt_matrix source, ptrdiff_t channel_stride, prt_out_matrix target)
{
    const prt_plane line = {.rows = conv->channels,
                            .columns = target.columns,
                            .size = sizeof(float),
                            .source_row = sizeof(float),
                            .source_column = source.column_stride * (ptrdiff_t)sizeof(float),
                            .target_row = (ptrdiff_t)(conv->channel_floats * sizeof(float)),
                            .target_column = sizeof(float)};

    if (channel_stride == 1 && conv->channels > 1) {
        for (size_t row = 0; row < target.rows; row++)
            prt_transpose_kernels_for(prt_simd_isa(conv->step))
                ->transpose(&line, (const char *)prt_matrix_at(source, row, 0).data,
                            (char *)prt_submatrix(target, row, 1, 0, 0).data);
        return;
    }
    for (size_t channel = 0; channel < conv->channels; channel++) {
        prt_plane_kernels_of(conv->step)->copy(source, NULL, target);
        source.data += channel_stride;
        target.data += conv->channel_floats;
    }
}

/* The part of the staged block that the input covers. The rest is padding. */
typedef struct coverage {
    prt_range ranges[PRT_VOLUME_AXES];
} coverage;

/* Returns what the micro-kernel reads. The padding is zeroed only if it lies otherwise than in the `last` tile. */
static const float *stage_tile(const plane_conv *conv, const prt_tile *tile, coverage *last, float *staged)
{
    const prt_tensor *input = conv->step->call.inputs[PRT_CONV_INPUT];
    const prt_window_axis *grid = conv->grid, *width = &grid[PRT_WIDTH];
    const ptrdiff_t pixel = prt_tensor_is_contiguous(input) ? 1 : (ptrdiff_t)(conv->groups * conv->channels);
    const ptrdiff_t line = pixel * width->input, slice = line * grid[PRT_HEIGHT].input;
    const ptrdiff_t plane = slice * grid[PRT_DEPTH].input, channel = pixel == 1 ? plane : 1;
    const ptrdiff_t image = pixel == 1 ? plane * (ptrdiff_t)(conv->groups * conv->channels) : plane;
    const float *group = (const float *)input->data + (ptrdiff_t)(tile->plane / conv->groups) * image +
                         (ptrdiff_t)(tile->plane % conv->groups * conv->channels) * channel;
    const size_t firsts[] = {tile->slice, tile->y, tile->x}, counts[] = {1, tile->lines, tile->pixels};
    int64_t starts[PRT_VOLUME_AXES];
    coverage inside;

    for (size_t axis = 0; axis < PRT_VOLUME_AXES; axis++) {
        starts[axis] = prt_input_start(&grid[axis], firsts[axis]);
        inside.ranges[axis] =
            prt_inside_input(&grid[axis], starts[axis], prt_input_reach(&grid[axis], counts[axis]), 1);
    }
    if (!conv->is_staged)
        return group + starts[PRT_DEPTH] * slice + starts[PRT_HEIGHT] * line + starts[PRT_WIDTH];
    if (memcmp(&inside, last, sizeof inside) != 0)
        memset(staged, 0, conv->channels * conv->channel_floats * sizeof *staged);
    *last = inside;

    const prt_range down = inside.ranges[PRT_HEIGHT];
    const size_t reach = prt_input_reach(width, tile->pixels), stride = (size_t)width->stride;

    for (size_t phase = 0; phase < PRT_MIN(stride, (size_t)prt_window_extent(width)); phase++) {
        const int64_t left = starts[PRT_WIDTH] + (int64_t)phase;
        const prt_range across = prt_inside_input(width, left, prt_divide_up(reach - phase, stride), width->stride);
        const ptrdiff_t corner =
            (starts[PRT_HEIGHT] + (int64_t)down.first) * line + (left + (int64_t)(across.first * stride)) * pixel;

        if (across.first == across.end || down.first == down.end)
            continue;
        for (size_t z = inside.ranges[PRT_DEPTH].first; z < inside.ranges[PRT_DEPTH].end; z++) {
            const prt_matrix source = {group + (starts[PRT_DEPTH] + (int64_t)z) * slice + corner, line,
                                       pixel * width->stride};
            const prt_out_matrix block = {.data = staged + z * conv->slice_floats + phase * conv->phase_floats,
                                          .row_stride = (ptrdiff_t)conv->line_floats};

            copy_channels(
                conv, source, channel,
                prt_submatrix(block, down.first, down.end - down.first, across.first, across.end - across.first));
        }
    }
    return staged;
}

/* ---- Running ---- */

/* Whether an operand of the epilogue, which is contiguous, has one value for each plane of the output. */
static bool is_uniform_in_planes(const prt_tensor *operand, const prt_shape *output)
{
    const size_t rank = operand->shape.rank;

    return prt_shape_product(&operand->shape, rank - PRT_MIN(rank, output->rank - 2), rank) == 1;
}

/* `results` lie `offset` floats into plane number `plane` of the output. */
static void apply_epilogue(const prt_step *step, size_t plane, size_t offset, prt_out_matrix results)
{
    const prt_epilogue *fused = step->call.node->epilogue;
    const prt_shape *shape = &step->call.outputs[0]->shape;

    for (size_t index = 0; index < fused->count; index++) {
        const prt_stage *stage = &fused->stages[index];
        prt_simd_stage prepared;

        prt_simd_stage_for(prt_simd_isa(step), stage, &prepared);
        if (stage->source == PRT_OPERAND_SCALAR)
            prepared.operand.data = &stage->scalar;
        if (stage->source == PRT_OPERAND_INPUT) {
            const prt_tensor *operand = prt_stage_operand(&step->call, stage);
            int64_t strides[PRT_MAX_RANK];

            prt_broadcast_strides(operand, shape, strides);

            const float *first = (const float *)operand->data + (int64_t)plane / shape->dims[1] * strides[0] +
                                 (int64_t)plane % shape->dims[1] * strides[1];

            prepared.operand = (prt_matrix){first, 0, 0};
            if (!is_uniform_in_planes(operand, shape))
                prepared.operand = (prt_matrix){first + offset, results.row_stride, 1};
        }
        prt_simd_stage_apply(&prepared, prt_as_input(results), results, 0, 0);
    }
}

/* Computes the phases along the width, from number `first` on. */
static void convolve_phases(const plane_conv *conv, const prt_tile *tile, size_t first, prt_plane_conv_args *args)
{
    const size_t phases = conv->spacings[PRT_WIDTH];

    for (size_t phase = 0; phase < phases; phase += conv->joined_phases) {
        const size_t *start = conv->phase_starts + first + phase;

        if (conv->joined_phases > 1)
            args->filters = PRT_MIN(phases - phase, conv->joined_phases);
        args->taps = conv->table + start[0];
        args->tap_count = start[1] - start[0];
        args->first_column = (ptrdiff_t)(tile->x * phases + phase) - (ptrdiff_t)conv->shift;
        prt_plane_kernels_of(conv->step)->convolve(args);
    }
}

/* Computes every phase of the tile for the filters that make these planes of the output. */
static void convolve_filters(const plane_conv *conv, const prt_tile *tile, prt_range planes, prt_plane_conv_args *args)
{
    const size_t *spacings = conv->spacings;
    const size_t width = (size_t)args->columns, height = (size_t)conv->axes[PRT_HEIGHT].output;
    const size_t depth = (size_t)conv->axes[PRT_DEPTH].output, plane_floats = depth * height * width;
    const size_t front = tile->slice * spacings[PRT_DEPTH], top = tile->y * spacings[PRT_HEIGHT];
    const size_t left = PRT_MAX(tile->x * spacings[PRT_WIDTH], conv->shift) - conv->shift;
    const size_t right = PRT_MIN((tile->x + tile->pixels) * spacings[PRT_WIDTH] - conv->shift, width);
    const size_t rows = PRT_MIN(tile->lines * spacings[PRT_HEIGHT], height - top);
    float *output = conv->step->call.outputs[0]->data;

    args->filters = planes.end - planes.first;
    args->pixels = tile->pixels;
    for (size_t z = 0; z < PRT_MIN(spacings[PRT_DEPTH], depth - front); z++) {
        const size_t offset = ((front + z) * height + top) * width;

        for (size_t y = 0; y < PRT_MIN(spacings[PRT_HEIGHT], rows); y++) {
            args->lines = prt_divide_up(rows - y, spacings[PRT_HEIGHT]);
            args->target = output + planes.first * plane_floats + offset + y * width;
            convolve_phases(conv, tile, (z * spacings[PRT_HEIGHT] + y) * spacings[PRT_WIDTH], args);
        }
        for (size_t plane = planes.first; plane < planes.end && conv->step->call.node->epilogue; plane++)
            apply_epilogue(conv->step, plane, offset + left,
                           prt_submatrix(prt_contiguous_matrix(output + plane * plane_floats + offset, rows, width), 0,
                                         rows, left, right - left));
    }
}

static void convolve_tiles(void *data, size_t worker, size_t first, size_t end)
{
    const plane_conv *conv = data;
    const prt_call *call = &conv->step->call;
    const prt_tensor *bias = prt_input(call, PRT_CONV_BIAS);
    const bool joins = conv->joined_phases > 1;
    const size_t block = joins ? 1 : prt_even_part(conv->filters, PRT_MAX_PLANE_FILTERS);
    const size_t filter_weights = conv->is_transposed ? conv->taps : conv->channels * conv->taps;
    const ptrdiff_t width = conv->axes[PRT_WIDTH].output - (ptrdiff_t)conv->shift;
    float biases[PRT_MAX_PLANE_FILTERS] = {0};
    prt_plane_conv_args args = {
        .source_line = (ptrdiff_t)conv->line_floats * conv->grid[PRT_HEIGHT].stride,
        .bias = biases,
        .weight_filter = joins ? 1 : (ptrdiff_t)filter_weights,
        .target_filter = joins ? 0 : (ptrdiff_t)prt_window_output_size(&PRT_GEOMETRY(call, prt_conv_geometry)->window),
        .target_line = width * (ptrdiff_t)conv->spacings[PRT_HEIGHT],
        .target_pixel = (ptrdiff_t)conv->spacings[PRT_WIDTH],
        .column_filter = joins,
        .columns = width};
    prt_tile tile = prt_tile_at(conv->grid, &conv->largest, first);
    coverage last = {.ranges[0].first = SIZE_MAX};

    for (; first < end; first++, prt_next_tile(conv->grid, &conv->largest, &tile)) {
        const size_t first_filter = tile.plane % conv->groups * conv->filters;
        const float *weights =
            (const float *)call->inputs[PRT_CONV_WEIGHTS]->data + first_filter * conv->channels * conv->taps;

        args.source = stage_tile(conv, &tile, &last, prt_simd_scratch(conv->step, worker));
        for (size_t filter = 0; filter < conv->filters; filter += block) {
            const size_t count = PRT_MIN(conv->filters - filter, block), plane = tile.plane * conv->filters + filter;

            for (size_t row = 0; bias && row < PRT_MAX_PLANE_FILTERS; row++)
                biases[row] = ((const float *)bias->data)[first_filter + filter + PRT_MIN(row, count - 1)];
            args.weights = weights + filter * filter_weights;
            convolve_filters(conv, &tile, (prt_range){plane, plane + count}, &args);
        }
    }
}

static prt_plane_conv_work work_of(const plane_conv *conv)
{
    const prt_call *call = &conv->step->call;

    return (prt_plane_conv_work){.inputs = prt_tensor_count(call->inputs[PRT_CONV_INPUT]),
                                 .outputs = prt_tensor_count(call->outputs[0]),
                                 .groups = conv->groups,
                                 .channels = conv->channels,
                                 .filters = conv->filters,
                                 .taps = conv->taps,
                                 .phases = conv->phases,
                                 .line_taps = (size_t)conv->axes[PRT_WIDTH].kernel,
                                 .line_pixels = (size_t)conv->grid[PRT_WIDTH].output,
                                 .line_stride = (size_t)conv->grid[PRT_WIDTH].stride,
                                 .is_transposed = conv->is_transposed,
                                 .has_planar_input = prt_tensor_is_contiguous(call->inputs[PRT_CONV_INPUT])};
}

static prt_status run_plane_conv(prt_step *step)
{
    plane_conv *conv = PRT_STATE(step, plane_conv);
    const size_t planes = PRT_GEOMETRY(&step->call, prt_conv_geometry)->batch * conv->groups;

    conv->step = step;

    const prt_plane_conv_work work = work_of(conv);

    prt_simd_split(step, planes * prt_tiles_in_plane(conv->grid, &conv->largest), 1,
                   (size_t)prt_plane_conv_cycles(prt_simd_processor(step), &work), convolve_tiles, conv);
    return PRT_OK;
}

/* ---- Claiming ---- */

static bool can_apply_epilogue(const prt_step *step)
{
    const prt_epilogue *fused = step->call.node->epilogue;
    const prt_shape *shape = &step->call.outputs[0]->shape;

    for (size_t index = 0; fused && index < fused->count; index++) {
        const prt_stage *stage = &fused->stages[index];
        prt_simd_stage prepared;

        if (!prt_simd_stage_for(prt_simd_isa(step), stage, &prepared))
            return false;
        if (stage->source != PRT_OPERAND_INPUT)
            continue;

        const prt_tensor *operand = prt_stage_operand(&step->call, stage);
        const size_t rank = operand->shape.rank;
        const size_t plane = prt_shape_product(&operand->shape, rank - PRT_MIN(rank, shape->rank - 2), rank);

        if (plane != 1 && plane != prt_shape_product(shape, 2, shape->rank))
            return false;
    }
    return true;
}

bool prt_simd_claim_plane_conv(const prt_step *step, bool groups_share_vectors, prt_claim *claim)
{
    static const prt_kernel kernel = {
        .name = "conv_planes", .state_size = sizeof(plane_conv), .bind = bind_plane_conv, .run = run_plane_conv};
    const prt_conv_geometry *geometry = PRT_GEOMETRY(&step->call, prt_conv_geometry);
    const prt_tensor *input = step->call.inputs[PRT_CONV_INPUT];
    const bool transposes = !prt_tensor_is_contiguous(input) && prt_tensor_is_channels_last(input) &&
                            geometry->input_channels / geometry->groups >= PRT_MIN_TRANSPOSED_CHANNELS;
    plane_conv conv;

    if (!PRT_BUILDS_PLANE_CONVS || !describe(step, !transposes, &conv) || !can_apply_epilogue(step))
        return false;
    if (conv.is_transposed && step->call.inputs[PRT_CONV_WEIGHTS]->constness != PRT_CONSTANT)
        return false;

    const prt_plane_conv_work work = work_of(&conv);

    if (!prt_chooses_planes(step, !transposes && !prt_tensor_is_contiguous(input),
                            prt_planes_beat_channels_last(prt_simd_processor(step), &work, groups_share_vectors,
                                                          step->prefers_contiguous)))
        return false;
    claim->kernel = &kernel;
    claim->inputs[PRT_CONV_INPUT].layout = transposes ? PRT_LAYOUT_CHANNELS_LAST : PRT_LAYOUT_CONTIGUOUS;
    return true;
}
