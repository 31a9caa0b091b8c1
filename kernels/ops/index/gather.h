/* The gathers. Input 0 is the data, of any type, and input 1 the indices, int32 or int64. All tensors are contiguous.
 */
#ifndef PRT_KERNELS_OPS_INDEX_GATHER_H
#define PRT_KERNELS_OPS_INDEX_GATHER_H

#include "runtime/interface/operator.h"

/* What an index into an axis of length d may be. */
typedef enum prt_index_policy {
    PRT_INDEX_WRAPS,      /* ONNX: [-d, d), where a negative one counts from the end; anything else is an error */
    PRT_INDEX_STRICT,     /* TensorFlow: [0, d); anything else is an error */
    PRT_INDEX_GIVES_ZEROS /* TensorFlow's GatherNd with IGNORE: outside [0, d), the slice is all zeros */
} prt_index_policy;

/* Element `position` of a contiguous int32 or int64 tensor, which must be aligned. */
static inline int64_t prt_index_at(const prt_tensor *indices, size_t position)
{
    return indices->type == PRT_INT64 ? ((const int64_t *)indices->data)[position]
                                      : ((const int32_t *)indices->data)[position];
}

/* The position in [0, length) that `index` names, or -1. */
static inline int64_t prt_resolve_index(int64_t index, int64_t length, prt_index_policy policy)
{
    if (index < 0 && policy == PRT_INDEX_WRAPS)
        index += length;
    return index >= 0 && index < length ? index : -1;
}

/* Records the one message for a bad index, and returns PRT_INVALID_INPUT. */
prt_status prt_fail_index(prt_error *error, int64_t index, int64_t length, prt_index_policy policy);

/* PRT_FAMILY_GATHER: Gather and GatherV2. With data as [batch, outer, length, inner] and indices as [batch, count],
 * output[b, o, k, i] = data[b, o, indices[b, k], i]. */
typedef struct prt_gather_geometry {
    size_t batch, outer, length, count, inner;
    size_t axis; /* of the data: the one with `length` */
    prt_index_policy policy;
} prt_gather_geometry;

prt_status prt_run_gather(prt_call *call);

/* PRT_FAMILY_GATHER_ND: GatherND and GatherNd. Each index is a tuple of `depth` coordinates, perhaps none. With indices
 * as [batch, count, depth], output[b, k, i] for i < inner is the data element at
 * b * batch_stride + (the sum over j of indices[b, k, j] * strides[j]) + i. */
typedef struct prt_gather_nd_geometry {
    size_t batch, count, depth, inner, batch_stride;
    int64_t lengths[PRT_MAX_RANK], strides[PRT_MAX_RANK]; /* of the indexed axes */
    prt_index_policy policy;
} prt_gather_nd_geometry;

/* PRT_FAMILY_GATHER_ELEMENTS, under PRT_INDEX_WRAPS. The output has the shape of the indices, and its element at
 * coordinates c is the data element at c . strides + indices[c] * axis_stride. */
typedef struct prt_gather_elements_geometry {
    size_t axis;
    int64_t length, axis_stride;   /* of the data along `axis` */
    int64_t strides[PRT_MAX_RANK]; /* of the data, but 0 at `axis` */
} prt_gather_elements_geometry;

/* The shape rules that the scatters share. Each checks input 1 against input 0. `slices` is GatherND's output shape. */
PRT_MUST_USE prt_status prt_describe_index_tuples(prt_call *call, int64_t batch_dims, prt_gather_nd_geometry *geometry,
                                                  prt_shape *slices);
PRT_MUST_USE prt_status prt_describe_index_elements(prt_call *call, int64_t axis,
                                                    prt_gather_elements_geometry *geometry);

/* Where slice number `tuple`, counted over batch * count, begins in the data. It is -1 for a slice of zeros. */
PRT_MUST_USE prt_status prt_locate_slice(const prt_gather_nd_geometry *geometry, const prt_tensor *indices,
                                         size_t tuple, int64_t *offset, prt_error *error);

/* The data element that number `element` of the indices names. */
PRT_MUST_USE prt_status prt_locate_element(const prt_gather_elements_geometry *geometry, const prt_tensor *indices,
                                           size_t element, int64_t *offset, prt_error *error);

#endif
