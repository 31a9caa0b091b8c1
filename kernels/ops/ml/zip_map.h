/* ZipMap. There are no maps here: its output is the float32 tensor [samples, classes], whose columns are in the order
 * of its labels. */
#ifndef PRT_KERNELS_OPS_ML_ZIP_MAP_H
#define PRT_KERNELS_OPS_ML_ZIP_MAP_H

#include "runtime/graph/tensor.h"

typedef struct prt_zip_map_params {
    prt_tensor labels; /* int64 or string */
} prt_zip_map_params;

#endif
