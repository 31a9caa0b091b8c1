/* The normalisations. Each variance divides by the count, and epsilon is added to it under the square root. */
#ifndef PRT_KERNELS_OPS_NORMALIZATION_NORMALIZATION_H
#define PRT_KERNELS_OPS_NORMALIZATION_NORMALIZATION_H

#include "kernels/ops/common/axis_split.h"
#include "runtime/interface/operator.h"

/* PRT_FAMILY_BATCH_NORMALIZATION. Inputs: X, scale, bias, mean, variance. The geometry is a prt_axis_split with the
 * channels as its length, which is the element count of each other input. Unless is_training, there is one output. */
typedef struct prt_batch_normalization_params {
    float epsilon, momentum;
    bool is_training;    /* uses the batch's own statistics */
    bool per_activation; /* spatial=0 before opset 9: every position after the batch axis is a channel */
} prt_batch_normalization_params;

extern const prt_operator prt_operator_onnx_BatchNormalization;

/* ImageScaler: scale * x + bias[channel], on [batch, channels, height, width]. A rewrite lowers it to the above. */
typedef struct prt_image_scaler_params {
    float scale;
    prt_floats bias;
} prt_image_scaler_params;

/* PRT_FAMILY_LAYER_NORMALIZATION: LayerNormalization and RMSNormalization. Inputs: X, scale, optional bias. Outputs: Y,
 * and optionally the mean and the inverse deviation of each row. */
typedef struct prt_layer_normalization_params {
    int64_t axis;
    float epsilon;
    bool is_rms; /* the mean is taken to be zero */
    prt_type statistics_type;
} prt_layer_normalization_params;

typedef struct prt_layer_normalization_geometry {
    prt_axis_split split; /* `outer` rows of `length`; inner is 1 */
    bool per_column;      /* scale and bias are `length` elements that all rows share; else they broadcast to X */
} prt_layer_normalization_geometry;

/* PRT_FAMILY_GROUP_NORMALIZATION: GroupNormalization and InstanceNormalization. Inputs: X, scale, bias. */
typedef struct prt_group_normalization_params {
    int64_t groups; /* 0: one for each channel */
    float epsilon;
} prt_group_normalization_params;

typedef struct prt_group_normalization_geometry {
    size_t batch, groups, group_channels, spatial; /* X is [batch, groups * group_channels, spatial] */
    bool per_group;                                /* scale and bias have an element for each group, not each channel */
} prt_group_normalization_geometry;

/* PRT_FAMILY_LOCAL_RESPONSE: x / (bias + alpha / size * sum of squares) ^ beta, summed over the channels from
 * (size - 1) / 2 before to size / 2 after. The geometry is a prt_axis_split around the channels. */
typedef struct prt_local_response_params {
    int64_t size;
    float alpha, beta, bias;
} prt_local_response_params;

/* PRT_FAMILY_LP_NORMALIZATION divides each fiber by its norm, and gives zeros if that is 0. The geometry is a
 * prt_axis_split. */
typedef struct prt_lp_normalization_params {
    int64_t axis, p; /* p is 1 or 2 */
} prt_lp_normalization_params;

/* PRT_FAMILY_MEAN_VARIANCE. The geometry is a prt_reduce_geometry. */
typedef struct prt_mean_variance_params {
    prt_ints axes;
    bool has_default_axes, divides;
    float epsilon; /* added to the deviation, not to the variance */
} prt_mean_variance_params;

/* ---- For the operators themselves ---- */

#define PRT_DEFAULT_EPSILON 1e-5F

typedef struct prt_moments {
    double mean, variance;
} prt_moments;

/* With `about_zero` the mean is taken to be zero. */
prt_moments prt_find_moments(const double *values, size_t count, bool about_zero);

/* BatchNormalization's inputs for a channel. */
prt_moments prt_given_moments(const prt_call *call, size_t channel);

/* What BatchNormalization multiplies a channel by, less its mean. Stores the channel's statistics in the outputs. */
double prt_batch_factor(const prt_call *call, size_t channel, prt_moments moments);

#endif
