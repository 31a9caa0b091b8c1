/* What can be told of a model's values before it runs: how they are quantized, and what makes them noisy. */
#ifndef BENCH_CHECKER_CONVERSION_TRAITS_H
#define BENCH_CHECKER_CONVERSION_TRAITS_H

#include "bench/checker/conversion/contents.h"
#include "bench/checker/model_map.h"

typedef struct value_traits {
    grid grid;

    /* The relative error that a sound conversion may have for the value's own weights, and may pass on to the next
     * value for a rounding that no grid describes. */
    double weight_noise, rounding_noise;

    bool is_lossy;        /* quantization or half precision lies on the way to it */
    bool is_transient;    /* it is only on its way to being quantized, so the quantized value stands for it */
    bool is_read_by_fold; /* its only reader scales or shifts it by constants, which a converter may fold away */
} value_traits;

/* By value of the main graph. */
const value_traits *find_traits(const graph_map *map, prt_region *region);

/* Whether this is a .tflite file with int16 activations. Those are lowered to integer arithmetic, in which no node
 * tells a value's scale. */
bool hides_scales(const graph_map *map, const value_traits *traits);

/* Whether the value depends on the model's inputs, and its node rounds it to a grid. */
bool is_quantized_activation(const graph_map *map, const value_traits *traits, prt_value_id value);

/* Whether the model has such a value, as after static quantization. */
bool is_calibrated(const graph_map *map, const value_traits *traits);

/* Whether output 0 has all the numbers of input 0 and no others, as after a Transpose or a DequantizeLinear. */
bool only_rearranges(const prt_node *node);

/* The same, or the node quantizes them. */
bool only_recodes(const prt_node *node);

/* The last node on the way to the value that does more than that, or else the first on the way. NULL for an input, and
 * for PRT_NO_VALUE. */
const prt_node *computing_node(const graph_map *map, prt_value_id value);

/* Whether the node sums products, as a convolution or a MatMul does. */
bool is_layer(const prt_node *node);

/* Whether input `position` is present, and the node reads elements there that depend on the model's inputs. */
bool reads_data(const graph_map *map, const prt_node *node, size_t position);

bool is_operator(const prt_node *node, const char *name);

/* For an attribute of one string. */
bool has_text_value(const prt_attribute *attribute, const char *text);

/* Whether two nodes are one operator of the file. */
bool is_same_operator(const prt_node *a, const prt_node *b);

#endif
