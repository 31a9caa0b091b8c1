/* Matching arithmetic patterns, whichever way round an exporter writes their sums and products. */
#ifndef PRT_LOADER_REWRITE_MATCH_H
#define PRT_LOADER_REWRITE_MATCH_H

#include "kernels/ops/elementwise/elementwise.h"
#include "loader/rewrite/editor.h"

enum { PRT_MAX_MATCHED = 20, PRT_MAX_FACTORS = 4 };

/* What has matched so far. To try an alternative, work on a copy. Every matcher may leave it half-filled on failure. */
typedef struct prt_match {
    const prt_editor *editor;
    const prt_node *parts[PRT_MAX_MATCHED];
    size_t part_count;
    size_t min_rank; /* of the scalars that it has read */
} prt_match;

/* coefficient * factors[0] * factors[1] ... */
typedef struct prt_factors {
    double coefficient;
    prt_value_id factors[PRT_MAX_FACTORS];
    size_t count;
} prt_factors;

/* A match that holds just `anchor`. */
prt_match prt_match_from(const prt_editor *editor, const prt_node *anchor);

/* Whether the node, which may be NULL, applies just that function to as many inputs as it takes, as NumPy would. */
bool prt_node_applies(const prt_node *node, prt_elementwise_function function);

/* Adds the node to the match. False for NULL, or when the match is full. */
bool prt_match_node(prt_match *match, const prt_node *node);

/* The value's private producer, if it applies the function; else NULL. */
const prt_node *prt_match_function(prt_match *match, prt_value_id value, prt_elementwise_function function);

/* A float32 constant of one element. */
bool prt_match_scalar(prt_match *match, prt_value_id value, double *scalar);

/* A private Add of such a scalar and `*other`. */
bool prt_match_offset(prt_match *match, prt_value_id value, double *scalar, prt_value_id *other);

/* The bounds of a Clip, if they are such scalars, attributes or absent. */
bool prt_match_clip_bounds(prt_match *match, const prt_node *clip, float *low, float *high);

/* Takes a tree of private Muls, Divs by scalars, squares and cubes apart. The first begins at a node that need not be
 * private; the second accepts any value, as a single factor if need be. */
bool prt_match_product_at(prt_match *match, const prt_node *node, prt_factors *product);
bool prt_match_product(prt_match *match, prt_value_id value, prt_factors *product);

/* Whether the product is coefficient * x ^ power. */
bool prt_is_power(const prt_factors *product, double coefficient, prt_value_id x, size_t power);

/* Whether the node is a Mul of which one input, number `*side`, is computed from a pool and the other is not. That is
 * nearly always a squeeze-and-excitation, with a factor for each channel, but only shapes can prove it. */
bool prt_scales_channels(const prt_editor *editor, const prt_node *node, size_t *side);

/* Equal but for the rounding of a constant to float32. */
bool prt_is_nearly(double value, double exact);

/* Replaces the matched nodes. NULL parameters mean that prt_keep ran out of memory. */
PRT_MUST_USE prt_status prt_replace_match(prt_editor *editor, const prt_match *match, prt_node *proposal);

#endif
