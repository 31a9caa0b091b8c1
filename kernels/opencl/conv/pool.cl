/* MaxPool, AveragePool and LpPool, channels last. A maximum's position, which INDEXED asks for, needs a WIDTH of 1. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"

typedef struct prt_cl_pool_args {
    prt_cl_patches patches; /* as for a depthwise convolution */
    prt_cl_window_axis axes[PRT_CL_MAX_WINDOW_AXES];
    unsigned counts_padding, column_major;
    float power;
} prt_cl_pool_args;

/* The input positions of a window's taps, from `first` to before `end`, and how many taps an average divides by. */
typedef struct tap_range {
    int first, end, divisor;
} tap_range;

/* How many taps of the window that begins at `start` lie before the position `limit`. */
INLINE int taps_before(const prt_cl_window_axis axis, int start, int limit)
{
    const int distance = max(limit - start, 0);

    return min((distance + axis.dilation - 1) / axis.dilation, axis.taps);
}

INLINE tap_range taps_inside(const prt_cl_window_axis axis, int position, bool counts_padding)
{
    const int start = position * axis.stride - axis.pad_begin;
    const int skipped = taps_before(axis, start, 0), reached = taps_before(axis, start, axis.input);
    const int divisor = counts_padding ? taps_before(axis, start, axis.input + axis.pad_end) : reached - skipped;
    const tap_range found = {
        .first = start + skipped * axis.dilation, .end = start + reached * axis.dilation, .divisor = divisor};

    return found;
}

KERNEL pool(uint items, prt_cl_pool_args args, OUTPUT(output), OUTPUT(positions), INPUT(input))
{
    BEGIN_PATCH(area);
    const prt_cl_window_axis x = args.axes[0], y = args.axes[1], z = args.axes[2];
    const int channels = args.patches.columns, volume = x.input * y.input * z.input;
    const int first_pixel = area.outer * x.output;
    const tap_range down = taps_inside(y, take_coordinate(&area.outer, y.output), args.counts_padding);
    const tap_range deep = taps_inside(z, take_coordinate(&area.outer, z.output), args.counts_padding);

    FOR_ROWS(pixel, area) {
        const tap_range across = taps_inside(x, pixel, args.counts_padding);

        FOR_COLUMNS(channel, area) {
            const int target = (first_pixel + pixel) * channels + channel;
            vec result = TAKES_MAXIMUM ? LOWEST : 0;
            int winner = -1;

            for (int k = deep.first; k < deep.end; k += z.dilation) {
                for (int j = down.first; j < down.end; j += y.dilation) {
                    /* Summing line by line keeps a large window accurate. */
                    vec line = 0;

                    for (int i = across.first; i < across.end; i += x.dilation) {
                        const int place = (k * y.input + j) * x.input + i;
                        const vec sample = LOAD_VECTOR(input, (area.outer * volume + place) * channels + channel);
#if INDEXED
                        /* The first NaN wins, and failing that the first of the largest. */
                        if (winner < 0 || (result == result && !(sample <= result))) {
                            result = sample;
                            winner = args.column_major ? (i * y.input + j) * z.input + k : place;
                        }
#elif TAKES_MAXIMUM
                        result = LARGER(sample, result);
#else
                        line += TAKES_NORM ? pow(fabs(sample), args.power) : sample;
#endif
                    }
                    if (!TAKES_MAXIMUM)
                        result += line;
                }
            }
#if INDEXED
            STORE(positions, target, winner < 0 ? -1 : ((int)area.outer * channels + channel) * volume + winner);
#elif !TAKES_MAXIMUM
            result = TAKES_NORM
                         ? pow(result, 1 / args.power)
                         : exact_quotients(result, fmax((float)across.divisor * down.divisor * deep.divisor, 1.0f));
#endif
            STORE_LANES(output, target, result, channels - channel);
        }
    }
}
