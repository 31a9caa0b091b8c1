/* Sparse constants. Their dense elements are made only while a kernel packs them.
 *
 * The file may cut some axes into blocks, which adds an axis for the place within a block. It then stores all the axes
 * as the levels of a tree, in an order of its choice. In a dense level, each node has a child for every index. In a
 * compressed level, `segments` gives each node's range of children, and `indices` the index of each child. The leaves
 * are the stored values. */
#include <string.h>

#include "loader/tflite/reader.h"

enum { TRAVERSAL_ORDER, BLOCK_MAP, LEVELS };
enum { FORMAT, DENSE_SIZE, SEGMENTS_TYPE, INDICES_TYPE = 4 };

typedef struct level {
    bool is_compressed;
    size_t length, stride; /* the number of indices, and the dense elements from one to the next */
    prt_fb_vector segments, indices;
} level;

typedef struct sparse_tensor {
    prt_lazy_elements base;
    prt_fb_vector values; /* as bytes */
    size_t element_size, dense_bytes;
    level *levels;
    size_t level_count;
} sparse_tensor;

/* Copies the values under a node into `dense`, or only checks them if that is NULL. False if any is out of range. */
static bool spread(const sparse_tensor *sparse, size_t depth, size_t node, size_t offset, uint8_t *dense)
{
    if (depth == sparse->level_count) {
        if (dense)
            memcpy(dense + offset * sparse->element_size, sparse->values.items + node * sparse->element_size,
                   sparse->element_size);
        return node < sparse->values.count / sparse->element_size;
    }

    const level *own = &sparse->levels[depth];
    if (!own->is_compressed) {
        for (size_t index = 0; index < own->length; index++)
            if (!spread(sparse, depth + 1, node * own->length + index, offset + index * own->stride, dense))
                return false;
        return true;
    }
    if (node + 1 >= own->segments.count)
        return false;

    const int64_t first = prt_fb_int_at(own->segments, node), end = prt_fb_int_at(own->segments, node + 1);
    if (first < 0 || first > end || end > own->indices.count)
        return false;
    for (size_t child = (size_t)first; child < (size_t)end; child++) {
        const size_t index = (size_t)prt_fb_int_at(own->indices, child);

        if (index >= own->length || !spread(sparse, depth + 1, child, offset + index * own->stride, dense))
            return false;
    }
    return true;
}

static prt_status make_dense(const prt_lazy_elements *lazy, prt_region *region, void **elements, prt_error *error)
{
    const sparse_tensor *sparse = (const sparse_tensor *)lazy;

    *elements = prt_region_buffer(region, sparse->dense_bytes);
    if (!*elements)
        return prt_out_of_memory(error);
    memset(*elements, 0, sparse->dense_bytes);
    if (sparse->dense_bytes > 0)
        spread(sparse, 0, 0, 0, *elements);
    return PRT_OK;
}

/* A union of lists of int32, uint16 and uint8, whose type is in the field before it. */
static prt_fb_vector read_index_list(prt_fb_table message, unsigned type_field)
{
    const unsigned type = prt_fb_byte(message, type_field);

    if (type < 1 || type > 3)
        return (prt_fb_vector){0};
    return prt_fb_list(prt_fb_child(message, type_field + 1), 0, 8U >> type);
}

/* Goes from the last level to the first, since the levels of the blocks come last and shorten their axes. */
static bool read_levels(prt_fb_table sparsity, const prt_tensor *constant, sparse_tensor *sparse)
{
    const prt_fb_vector order = prt_fb_list(sparsity, TRAVERSAL_ORDER, sizeof(int32_t));
    const prt_fb_vector block_map = prt_fb_list(sparsity, BLOCK_MAP, sizeof(int32_t));
    const prt_fb_vector messages = prt_fb_list(sparsity, LEVELS, PRT_FB_OFFSET);
    const size_t rank = constant->shape.rank;
    prt_tensor rest = *constant; /* the lengths and strides that the levels so far leave of each axis */

    if (order.count != messages.count || order.count != rank + block_map.count || block_map.count > rank)
        return false;
    sparse->level_count = order.count;
    for (size_t depth = order.count; depth-- > 0;) {
        const prt_fb_table message = prt_fb_table_at(sparsity.file, messages, depth);
        size_t axis = (size_t)prt_fb_int_at(order, depth);
        const bool is_block = axis >= rank && axis < order.count;

        if (is_block)
            axis = (size_t)prt_fb_int_at(block_map, axis - rank);
        if (axis >= rank)
            return false;

        const int64_t length = is_block ? prt_fb_int(message, DENSE_SIZE) : rest.shape.dims[axis];
        if (length < 1 || rest.shape.dims[axis] % length != 0)
            return false;
        sparse->levels[depth] = (level){.is_compressed = prt_fb_byte(message, FORMAT) != 0,
                                        .length = (size_t)length,
                                        .stride = (size_t)rest.strides[axis],
                                        .segments = read_index_list(message, SEGMENTS_TYPE),
                                        .indices = read_index_list(message, INDICES_TYPE)};
        rest.shape.dims[axis] /= length;
        rest.strides[axis] *= length;
    }
    return prt_tensor_count(&rest) == 1;
}

prt_status prt_tfl_read_sparse(prt_builder *builder, prt_fb_table sparsity, prt_fb_vector values, prt_tensor *constant)
{
    sparse_tensor *sparse = prt_region_allocate(builder->region, 1, sizeof *sparse);
    level *levels = prt_region_allocate(builder->region, 2 * constant->shape.rank, sizeof *levels);

    if (!sparse || !levels || !prt_budget_spend(&builder->budget, prt_tensor_bytes(constant)))
        return prt_out_of_memory(builder->error);
    *sparse = (sparse_tensor){.base.make = make_dense,
                              .values = values,
                              .element_size = prt_type_size(constant->type),
                              .dense_bytes = prt_tensor_bytes(constant),
                              .levels = levels};
    constant->lazy = &sparse->base;
    if (sparse->dense_bytes == 0 || (read_levels(sparsity, constant, sparse) && spread(sparse, 0, 0, 0, NULL)))
        return PRT_OK;
    return prt_fail(builder->error, PRT_INVALID_MODEL, "its sparse indices do not fit its shape %s and its data",
                    prt_shape_text(&constant->shape).text);
}
