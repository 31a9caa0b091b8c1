/* PRT_FAMILY_RESIZE: Resize, Upsample, ResizeNearestNeighbor and ResizeBilinear. Kernels read input 0 and the tables,
 * and do no coordinate arithmetic. The output has the input's type, except that ResizeBilinear's is float32. */
#ifndef PRT_KERNELS_OPS_IMAGE_RESIZE_H
#define PRT_KERNELS_OPS_IMAGE_RESIZE_H

#include "kernels/ops/common/table_copy.h"

typedef enum prt_resize_mode { PRT_RESIZE_NEAREST, PRT_RESIZE_LINEAR, PRT_RESIZE_CUBIC } prt_resize_mode;

typedef enum prt_coordinate_mode {
    PRT_COORDINATES_HALF_PIXEL,
    PRT_COORDINATES_PYTORCH_HALF_PIXEL,
    PRT_COORDINATES_HALF_PIXEL_SYMMETRIC,
    PRT_COORDINATES_ASYMMETRIC,
    PRT_COORDINATES_ALIGN_CORNERS,
    PRT_COORDINATES_TF_HALF_PIXEL_FOR_NN,
    PRT_COORDINATES_TF_CROP_AND_RESIZE,
    PRT_COORDINATE_MODE_COUNT
} prt_coordinate_mode;

typedef enum prt_nearest_mode {
    PRT_NEAREST_ROUND_PREFER_FLOOR,
    PRT_NEAREST_ROUND_PREFER_CEIL,
    PRT_NEAREST_FLOOR,
    PRT_NEAREST_CEIL,
    PRT_NEAREST_MODE_COUNT
} prt_nearest_mode;

typedef enum prt_aspect_policy { PRT_ASPECT_STRETCH, PRT_ASPECT_NOT_LARGER, PRT_ASPECT_NOT_SMALLER } prt_aspect_policy;

/* The attributes' spellings, in the order of the enumerations and ending with NULL. */
extern const char *const prt_resize_mode_names[];
extern const char *const prt_coordinate_mode_names[];
extern const char *const prt_nearest_mode_names[];

/* Every operator of the family states its meaning here, so inferring again with other modes gives their tables. */
typedef struct prt_resize_params {
    prt_resize_mode mode;
    prt_coordinate_mode coordinates;
    prt_nearest_mode nearest;
    prt_aspect_policy aspect;
    bool antialias, exclude_outside;
    bool as_tensorflow; /* coordinates are products with a float32 ratio, rounded as TensorFlow rounds them */
    float cubic_coefficient, extrapolation_value;
    prt_ints axes;
    prt_floats scales; /* Upsample before opset 9 */
} prt_resize_params;

/* Output position o is the sum over t < taps of weights[o * taps + t] * input[indices[o * taps + t]]. Every index is
 * within the input. Nearest has one tap and no weights. All tables are NULL when the output is empty. */
typedef struct prt_resize_axis {
    bool is_identity; /* the tables, which exist all the same, have one tap and map o to o */
    size_t taps;
    const int32_t *indices;
    const float *weights;
    const double *precise_weights;
    const uint8_t *outside; /* 1 where tf_crop_and_resize leaves the input; NULL if it nowhere does */
} prt_resize_axis;

/* An output element is the extrapolation value if any axis marks it as outside. Otherwise the axes apply one after the
 * other, and an integer result is rounded once, to the nearest with ties to even, and clamped. */
typedef struct prt_resize_geometry {
    prt_resize_mode mode;
    bool extrapolates; /* some axis has marks */
    float extrapolation_value;
    _Alignas(8) unsigned char fill[16]; /* the same as one element of the output's type */
    prt_resize_axis axes[PRT_MAX_RANK];
} prt_resize_geometry;

/* The tables of a nearest resize, as a copy. */
void prt_resize_table_copy(const prt_resize_geometry *geometry, prt_table_copy *copy);

#endif
