/* The reference kernel of copies through index tables. */
#include "kernels/ops/common/table_copy.h"

#include <string.h>

prt_status prt_expect_table_lengths(prt_call *call)
{
    const prt_shape *input = &call->inputs[0]->shape, *output = &call->outputs[0]->shape;

    for (size_t axis = 0; axis < input->rank; axis++)
        if (PRT_MAX(input->dims[axis], output->dims[axis]) > INT32_MAX)
            return prt_fail(call->error, PRT_LIMIT_EXCEEDED, "from %s to %s, axis %zu is longer than the limit of %d",
                            prt_shape_text(input).text, prt_shape_text(output).text, axis, INT32_MAX);
    return PRT_OK;
}

void prt_run_table_copy(prt_call *call, const prt_table_copy *copy)
{
    const prt_tensor *input = call->inputs[0];
    const prt_shape *shape = &call->outputs[0]->shape;
    const size_t size = prt_type_size(input->type);
    char *target = call->outputs[0]->data;
    int64_t index[PRT_MAX_RANK] = {0};

    PRT_ASSERT(shape->rank == input->shape.rank && prt_shape_count(shape) > 0);
    do {
        int64_t offset = 0;

        for (size_t axis = 0; axis < shape->rank && offset >= 0; axis++) {
            const int64_t source = prt_table_source(&copy->axes[axis], index[axis]);

            offset = source < 0 ? -1 : offset * input->shape.dims[axis] + source;
        }
        memcpy(target, offset < 0 ? copy->fill : (const char *)input->data + (size_t)offset * size, size);
        target += size;
    } while (prt_next_index(shape, index));
}
