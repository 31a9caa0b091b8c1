/* A model's inputs, from files or from a seed. These functions stop on a fault. */
#ifndef BENCH_INPUTS_INPUTS_H
#define BENCH_INPUTS_INPUTS_H

#include "bench/common/flags.h"
#include "bench/inputs/texture.h"

typedef struct input_flags {
    text_list files, folders, shapes, dims;
    uint64_t seed;
} input_flags;

/* Sets `flags` to the defaults, and returns the table that fills them. */
const flag *input_flag_table(input_flags *flags, prt_region *region);

/* What random inputs are drawn from, from the most varied to the safest; see random_inputs.h. */
typedef enum value_range { RANGE_USUAL, RANGE_SMALL, RANGE_ONES, RANGE_ZEROS } value_range;

/* One value for each of the model's inputs, in its order. */
typedef struct input_set {
    const prt_model *model;
    const char *folder; /* where its input_N.pb files are, or NULL */
    prt_tensor *values;
    bool *is_random;
    uint64_t seed;
    value_range range;
    texture texture; /* of images and signals in RANGE_USUAL; all zeros for the usual draw */

    /* For choosing other sizes; see open_dimensions.h. */
    const struct input_specs *specs;
    size_t guess;
    bool has_other_guesses;
} input_set;

/* `folder` may be NULL. --input overrides it, and what neither gives is random. */
input_set gather_inputs(const prt_model *model, const input_flags *flags, const char *folder, prt_region *region);

/* The two halves of gather_inputs. After the first, an optional input that no file gives is of kind PRT_NONE. The
 * second gives the random inputs their shapes, by the set's guess, and their values. */
input_set read_given_inputs(struct input_specs *specs, const input_flags *flags, const char *folder);
void make_random_inputs(input_set *inputs);

PRT_MUST_USE prt_status set_inputs(prt_context *context, const input_set *inputs, prt_error *error);

/* A copy of one of the last run's outputs, and of all of them in the model's order. */
PRT_MUST_USE prt_status copy_output(prt_context *context, size_t index, prt_region *region, prt_tensor *output,
                                    prt_error *error);
PRT_MUST_USE prt_status copy_outputs(prt_context *context, prt_region *region, prt_tensor *outputs, prt_error *error);

/* Sets the inputs, runs, and copies the outputs. */
PRT_MUST_USE prt_status run_on_inputs(prt_context *context, const input_set *inputs, prt_region *region,
                                      prt_tensor *outputs, prt_error *error);

/* Calls `attempt`, and again with safer random values and then other sizes, for as long as the model refuses them. */
void attempt_with_inputs(input_set *inputs, prt_status (*attempt)(void *data, prt_error *error), void *data);

#endif
