/* Shapes, and the values that flow between steps. */
#ifndef PRT_RUNTIME_GRAPH_TENSOR_H
#define PRT_RUNTIME_GRAPH_TENSOR_H

#include "runtime/base/limit.h"
#include "runtime/base/memory.h"
#include "runtime/graph/element.h"

/* Always in ONNX order. Once a tensor has a shape, no product of its non-zero lengths overflows, even in bytes. */
typedef struct prt_shape {
    size_t rank;
    int64_t dims[PRT_MAX_RANK];
} prt_shape;

/* When the elements are known, decided by dataflow and not by type. */
typedef enum prt_constness {
    PRT_DATA = 0,      /* in a run */
    PRT_SHAPE_DERIVED, /* at bind: on the host, contiguous, and different for other input shapes */
    PRT_CONSTANT       /* always: on the host, contiguous, and safe to pack */
} prt_constness;

/* The elements of a constant that are not kept, but computed whenever they are needed. Any thread may ask for them. */
typedef struct prt_lazy_elements {
    prt_status (*make)(const struct prt_lazy_elements *lazy, prt_region *region, void **elements, prt_error *error);
    const struct prt_compact_weights *compact; /* where the file has them in fewer bytes, or NULL */
} prt_lazy_elements;

/* A value of any kind: a tensor, a sequence of tensors, or an empty optional. It does not own its elements. */
typedef struct prt_tensor {
    prt_kind kind;
    prt_type type;   /* what the graph says; for a sequence, its items' */
    prt_type stored; /* what memory holds: `type`, or float16 for a float32 on the device or in a cache */
    prt_constness constness;
    prt_shape shape;
    int64_t strides[PRT_MAX_RANK]; /* in elements; negative or zero in some views */
    bool on_device;
    bool in_file;                  /* a constant read in place: perhaps unaligned, and without slack */
    void *data;                    /* on the host: the element whose indices are all zero */
    void *buffer;                  /* on the device: the backend's buffer, */
    int64_t offset;                /* and that element's offset in it, in elements; in bind, modulo the alignment */
    const prt_lazy_elements *lazy; /* for folded weights without `data`, which prt_tensor_clone can still read */
    size_t item_count;
    struct prt_tensor *items; /* a sequence's tensors: on the host, and contiguous */
} prt_tensor;

/* The product of the lengths of axes [first, end), and of all of them. */
size_t prt_shape_product(const prt_shape *shape, size_t first, size_t end);
size_t prt_shape_count(const prt_shape *shape);
bool prt_shape_equal(const prt_shape *a, const prt_shape *b);

/* Refuses a negative length and a size that overflows, else gives the bytes of a dense tensor. */
PRT_MUST_USE prt_status prt_shape_bytes(const prt_shape *shape, prt_type type, size_t *bytes, prt_error *error);

/* NumPy's rule. `result` may be `a` or `b`. False if they do not broadcast. */
PRT_MUST_USE bool prt_shape_broadcast(const prt_shape *a, const prt_shape *b, prt_shape *result);

/* Steps a row-major index. Returns false when it wraps round to all zeros. */
bool prt_next_index(const prt_shape *shape, int64_t *index);

/* For messages: prt_shape_text(&shape).text reads "[1, 3, 224, 224]", until the end of the statement. */
typedef struct prt_shape_label {
    char text[128];
} prt_shape_label;
prt_shape_label prt_shape_text(const prt_shape *shape);

size_t prt_tensor_count(const prt_tensor *tensor);

/* The bytes of the tensor when dense, as stored. */
size_t prt_tensor_bytes(const prt_tensor *tensor);

/* A contiguous host tensor over `data`. */
prt_tensor prt_tensor_wrap(prt_type type, const prt_shape *shape, void *data);

/* An order lists the axes from the outermost in memory to the innermost. */
void prt_order_contiguous(size_t rank, uint8_t *order);
void prt_order_channels_last(size_t rank, uint8_t *order); /* axis 1 innermost; contiguous below rank 3 */
void prt_order_of(const prt_tensor *tensor, uint8_t *order);

/* Gives the tensor dense strides in `order`; NULL means contiguous. */
void prt_tensor_lay_out(prt_tensor *tensor, const uint8_t *order);

/* These ignore axes of length 1, and hold for every empty tensor. Dense means in some order, without gaps. */
bool prt_tensor_has_order(const prt_tensor *tensor, const uint8_t *order);
bool prt_tensor_is_contiguous(const prt_tensor *tensor);
bool prt_tensor_is_channels_last(const prt_tensor *tensor);
bool prt_tensor_is_dense(const prt_tensor *tensor);

/* The strides that read `tensor` as if it had been broadcast to `shape`, to which it must broadcast. A single
 * element may have any rank. */
void prt_broadcast_strides(const prt_tensor *tensor, const prt_shape *shape, int64_t *strides);

/* A deep, contiguous copy of a host value of any kind, strings' text included, in `region`. */
PRT_MUST_USE prt_status prt_tensor_clone(const prt_tensor *source, prt_region *region, prt_tensor *copy,
                                         prt_error *error);

/* Copies the elements of a host tensor into `target`, a dense host tensor of the same shape and type. If the two are
 * stored differently, a third copy passes through `region`. */
PRT_MUST_USE prt_status prt_tensor_convert(const prt_tensor *source, prt_tensor *target, prt_region *region,
                                           prt_error *error);

/* Whether two tensors of one shape have the same memory (host or device), stored type and strides. */
bool prt_tensor_same_layout(const prt_tensor *a, const prt_tensor *b);

/* Whether two constants are known to be equal. */
bool prt_same_constant(const prt_tensor *a, const prt_tensor *b);

/* A number below `count` that is the same for all constants that share their elements. */
size_t prt_constant_bucket(const prt_tensor *constant, size_t count);

/* Moves the text of a contiguous string tensor into `region`. */
PRT_MUST_USE prt_status prt_tensor_own_text(prt_tensor *tensor, prt_region *region, prt_error *error);

/* A tensor's elements as numbers, by row-major position. The tensor must be on the host and contiguous. */
static inline double prt_get_double(const prt_tensor *tensor, size_t index)
{
    return prt_load_double(tensor->data, tensor->type, index);
}

static inline int64_t prt_get_integer(const prt_tensor *tensor, size_t index)
{
    return prt_load_integer(tensor->data, tensor->type, index);
}

static inline void prt_set_double(prt_tensor *tensor, size_t index, double value)
{
    prt_store_double(tensor->data, tensor->type, index, value);
}

static inline void prt_set_integer(prt_tensor *tensor, size_t index, int64_t value)
{
    prt_store_integer(tensor->data, tensor->type, index, value);
}

#endif
