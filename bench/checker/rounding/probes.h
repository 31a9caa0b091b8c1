/* Runs of a model with its rounding errors drawn at random, which show what rounding alone can do to a value.
 *
 * A probe runs the graph unfused on the CPU, and moves the inputs and each node's results by a few times the error that
 * a correct kernel makes there. Results that look exact, such as zeros and whole numbers, stay as they are. Probes come
 * in pairs with opposite signs, so that a tie falls both ways.
 *
 * For a backend that stores half, only inputs and sums move by half's rounding, because any model in half has those
 * errors. A Sigmoid, a Softmax or a large offset can also round many different values to one half value. That is
 * lost precision, which the checker must report, so no probe imitates it. */
#ifndef BENCH_CHECKER_ROUNDING_PROBES_H
#define BENCH_CHECKER_ROUNDING_PROBES_H

#include "bench/checker/reference.h"

enum { MAX_PROBES = 24 };

/* What some probe has flipped on the way to a value. */
enum {
    FLIPS_ELEMENTS = 1 << 0, /* a comparison, an ArgMax or a rounding to whole numbers */
    FLIPS_ITEMS = 1 << 1,    /* a selection, such as TopK or NonMaxSuppression */
    FLIPS_STEPS = 1 << 2     /* a quantization */
};

typedef struct probe_set {
    model_map map;
    const input_set *inputs;
    prt_options options;
    bool is_half;
    prt_region *region;

    bool *is_wanted; /* by slot; the outputs always are. Set these before the first probe */
    size_t attempts;
    const prt_tensor **runs[1 + MAX_PROBES]; /* each by slot. The first is unperturbed */
    size_t run_count;                        /* a probe that fails is left out */
    uint64_t *decisions;                     /* by slot: a fingerprint of what the first run decided there */
    uint8_t *flips;                          /* by slot */
} probe_set;

/* It runs nothing yet. The inputs must outlive it, and its memory is in `region`. */
probe_set new_probe_set(const model_map *map, const input_set *inputs, const prt_options *like, bool is_half,
                        prt_region *region);

/* Goes on until `count` probes have been tried. */
void run_probes(probe_set *probes, size_t count);

/* One value, as each run that computed it has it. The first is the unperturbed one; without that there are none. */
typedef struct samples {
    const prt_tensor *items[1 + MAX_PROBES];
    size_t count;
} samples;

samples samples_of(const probe_set *probes, size_t slot);

#endif
