/* MaxPool, AveragePool and LpPool, channels last. A maximum's position, which INDEXED asks for, needs a WIDTH of 1.
 * IS_DEEP and IS_DILATED say whether there may be a third spatial axis, and a dilation. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/stream.cl"

typedef struct prt_cl_pool_args {
    prt_cl_patches patches; /* as for a depthwise convolution */
    prt_cl_window_axis axes[PRT_CL_MAX_WINDOW_AXES];
    unsigned counts_padding, column_major;
    float power;
    float inverse_height, inverse_depth; /* of the output */
} prt_cl_pool_args;

/* The input positions of a window's taps, from FIRST to before END, and how many taps an average divides by. A struct
 * would be returned in private memory. */
typedef int4 tap_range;
#define FIRST x
#define END y
#define DIVISOR z

#define X args.axes[0]
#define Y args.axes[1]
#define Z args.axes[2]
#define DILATION(axis) (IS_DILATED ? axis.dilation : 1)

/* How many taps of the window that begins at `start` lie before the position `limit`. */
INLINE int taps_before(int start, int limit, int taps, int dilation)
{
    return min((max(limit - start, 0) + dilation - 1) / dilation, taps);
}

/* Taps before `counted_end` count in an average, if the padding does. */
INLINE tap_range taps_inside(int start, int length, int counted_end, int taps, int dilation, bool counts_padding)
{
    const int skipped = taps_before(start, 0, taps, dilation), reached = taps_before(start, length, taps, dilation);
    const int divisor = counts_padding ? taps_before(start, counted_end, taps, dilation) : reached - skipped;

    return (tap_range)(start + skipped * dilation, start + reached * dilation, divisor, 0);
}

#define TAPS_INSIDE(axis, position)                                                                        \
    taps_inside((position)*axis.stride - axis.pad_begin, axis.input, axis.input + axis.pad_end, axis.taps, \
                DILATION(axis), args.counts_padding)

KERNEL pool(uint items, prt_cl_pool_args args, OUTPUT(output), OUTPUT(positions), INPUT(input))
{
    BEGIN_STREAM(area, true, true, true, 1);
    const int channels = args.patches.columns, volume = X.input * Y.input * Z.input;
    const int first_pixel = area.outer * X.output;
    const tap_range down = TAPS_INSIDE(Y, take_outer_coordinate(&area.outer, Y.output, args.inverse_height));
#if IS_DEEP
    const tap_range deep = TAPS_INSIDE(Z, take_outer_coordinate(&area.outer, Z.output, args.inverse_depth));
#else
    const tap_range deep = (tap_range)(0, 1, 1, 0);
#endif

    FOR_ROWS(pixel, area) {
        const tap_range across = TAPS_INSIDE(X, pixel);

        FOR_COLUMNS(channel, area) {
            const int target = (first_pixel + pixel) * channels + channel;
            vec result = TAKES_MAXIMUM ? LOWEST : 0;
            int winner = -1;

            for (int k = deep.FIRST; k < deep.END; k += IS_DEEP ? DILATION(Z) : 1) {
                for (int j = down.FIRST; j < down.END; j += DILATION(Y)) {
                    /* Summing line by line keeps a large window accurate. */
                    vec line = 0;

                    for (int i = across.FIRST; i < across.END; i += DILATION(X)) {
                        const int place = (k * Y.input + j) * X.input + i;
                        const vec sample = LOAD_VECTOR(input, (area.outer * volume + place) * channels + channel);
#if INDEXED
                        /* The first NaN wins, and failing that the first of the largest. */
                        if (winner < 0 || (result == result && !(sample <= result))) {
                            result = sample;
                            winner = args.column_major ? (i * Y.input + j) * Z.input + k : place;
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
                         : exact_quotients(result, fmax((float)across.DIVISOR * down.DIVISOR * deep.DIVISOR, 1.0f));
#endif
            STORE_LANES(output, target, result, channels - channel);
        }
    }
}
