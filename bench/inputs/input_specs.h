/* What is known of each input before it has a value: its shape, from the model, --dim and --shape, and its file. These
 * functions stop on a fault. */
#ifndef BENCH_INPUTS_INPUT_SPECS_H
#define BENCH_INPUTS_INPUT_SPECS_H

#include "bench/inputs/dimension_formula.h"
#include "bench/inputs/inputs.h"

typedef struct input_spec {
    const prt_port *port;
    const char *path;  /* NULL if no file gives it */
    const char *array; /* within a .npz file that feeds several inputs */
    bool is_optional;  /* a tool makes it up if no file gives it */
    bool is_cut_up;    /* its file serves several runs, and so need not have the input's shape */
    bool has_shape;
    prt_shape shape; /* an open axis has a negative length */
} input_spec;

typedef struct input_specs {
    const prt_model *model;
    prt_region *region;
    input_spec *items; /* in the model's order */
    size_t count;
    size_t required_count; /* the first ones, which have no default */
    length_list lengths;   /* of the named dimensions that are known so far */
} input_specs;

/* Starts from the shapes that the model declares, and applies --dim and --shape. */
input_specs *new_input_specs(const prt_model *model, const input_flags *flags, prt_region *region);

/* Returns the input that a flag's "[NAME=]REST" is for, and sets `*rest`. */
input_spec *split_argument(const input_specs *specs, const char *flag_name, const char *argument, const char **rest);

/* Such as "[batch, 3, ?, ?]". */
const char *describe_spec(const input_spec *input, prt_region *region);

/* Whether `shape` agrees with all that is known of the input's. */
bool accepts_shape(const input_spec *input, const prt_shape *shape);

/* Gives the input a shape that it accepts, and records the lengths of its named dimensions. */
void fix_shape(input_specs *specs, input_spec *input, const prt_shape *shape);

/* Closes those open axes of the input whose names have a known length. */
void apply_known_lengths(const input_specs *specs, input_spec *input);

#endif
