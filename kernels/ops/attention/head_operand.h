/* How attention and rotary kernels find their tensors. Every spelling of those operators lays its heads out in its own
 * way, so its shape rule describes each tensor as a stack of matrices, with four batch axes. The kernels then need to
 * know no spelling. The batch axes are usually the item, the head of K and V, and the query head within its group. */
#ifndef PRT_KERNELS_OPS_ATTENTION_HEAD_OPERAND_H
#define PRT_KERNELS_OPS_ATTENTION_HEAD_OPERAND_H

#include "kernels/ops/attention/heads.h"
#include "runtime/interface/backend.h"

enum { PRT_ITEM_AXIS, PRT_HEAD_AXIS, PRT_GROUP_AXIS };
enum { PRT_HEAD_BATCH_AXES = 4, PRT_ROW_AXIS = PRT_HEAD_BATCH_AXES, PRT_COLUMN_AXIS, PRT_OPERAND_AXES };

typedef enum prt_operand_place {
    PRT_ABSENT = 0,
    PRT_IN_INPUT,
    PRT_IN_OUTPUT,
    PRT_IN_WORKSPACE /* of the step, where every axis of a tensor counts as having the stride 1 */
} prt_operand_place;

/* A step along the stack's axis i is `factors[i]` steps along the tensor's axis `axes[i]`. */
typedef struct prt_head_operand {
    prt_operand_place place;
    size_t index;
    int64_t first; /* along the tensor's last axis */
    int64_t factors[PRT_OPERAND_AXES];
    uint8_t axes[PRT_OPERAND_AXES];
} prt_head_operand;

/* In elements, under the tensor's present strides. All zero for an absent one. */
typedef struct prt_head_strides {
    int64_t first, batch[PRT_HEAD_BATCH_AXES], row, column;
} prt_head_strides;

/* ---- For shape rules ---- */

/* That input or output with all factors 0; or absent, if the call omits it. */
prt_head_operand prt_input_operand(const prt_call *call, size_t index);
prt_head_operand prt_output_operand(const prt_call *call, size_t index);

/* Makes the stack's `axis` follow the tensor's `own_axis`, unless that has length 1. */
void prt_follow_axis(const prt_call *call, prt_head_operand *operand, size_t axis, size_t own_axis);

/* Makes the last axes of the tensor the rows and columns, and those before them the last of `batch_rank` batch axes. */
void prt_follow_last_axes(const prt_call *call, prt_head_operand *operand, size_t batch_rank);

/* An operand whose batch axes are the item and the head. */
prt_head_operand prt_heads_operand(prt_head_operand tensor, const prt_heads *layout);

/* Splits its head axis, so that `group` heads follow one another on the group axis. */
void prt_group_heads(prt_head_operand *operand, size_t group);

/* ---- For kernels ---- */

/* NULL unless it is an input or an output. */
const prt_tensor *prt_operand_tensor(const prt_call *call, const prt_head_operand *operand);

prt_head_strides prt_operand_strides(const prt_call *call, const prt_head_operand *operand);

/* The layout for an input in which the operand's columns have the stride 1, or 0 if it broadcasts along them. */
prt_layout_request prt_request_operand_rows(const prt_call *call, const prt_head_operand *operand);

/* An operand on the host. `data` is NULL if it is absent. */
typedef struct prt_head_data {
    void *data;
    prt_type type;
    prt_head_strides strides;
} prt_head_data;

/* `workspace` has the step's, and its type. */
prt_head_data prt_locate_operand(const prt_call *call, const prt_head_operand *operand, const prt_head_data *workspace);

/* The coordinates of one matrix in the stack. */
typedef struct prt_head_index {
    size_t at[PRT_HEAD_BATCH_AXES];
} prt_head_index;

static inline int64_t prt_head_offset(const prt_head_strides *strides, const prt_head_index *head, size_t row,
                                      size_t column)
{
    int64_t offset = strides->first + (int64_t)row * strides->row + (int64_t)column * strides->column;

    for (size_t axis = 0; axis < PRT_HEAD_BATCH_AXES; axis++)
        offset += (int64_t)head->at[axis] * strides->batch[axis];
    return offset;
}

/* One element. A view's offset may be negative. */
static inline void *prt_head_element(const prt_head_data *operand, const prt_head_index *head, size_t row,
                                     size_t column)
{
    return (char *)operand->data +
           prt_head_offset(&operand->strides, head, row, column) * (int64_t)prt_type_size(operand->type);
}

static inline double prt_head_double(const prt_head_data *operand, const prt_head_index *head, size_t row,
                                     size_t column)
{
    return prt_load_double(prt_head_element(operand, head, row, column), operand->type, 0);
}

static inline int64_t prt_head_integer(const prt_head_data *operand, const prt_head_index *head, size_t row,
                                       size_t column)
{
    return prt_load_integer(prt_head_element(operand, head, row, column), operand->type, 0);
}

#endif
