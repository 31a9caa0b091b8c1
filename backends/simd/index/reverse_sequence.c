/* ReverseSequence: a gather of time steps, whose positions follow from the lengths. */
#include "backends/simd/index/positions.h"
#include "kernels/simd/baseline/copy.h"

/* The input is [rows, columns] items, and the range counts items. */
static void reverse_range(void *data, size_t worker, size_t first, size_t end)
{
    const prt_call *call = data;
    const prt_tensor *input = call->inputs[0], lengths = *call->inputs[1];
    const bool is_time_major = *PRT_PARAMS(call, size_t) == 1;
    const size_t size = prt_shape_product(&input->shape, 2, input->shape.rank) * prt_type_size(input->type);
    const int64_t columns = input->shape.dims[1], step_stride = is_time_major ? columns : 1;
    int64_t row = (int64_t)first / columns, column = (int64_t)first % columns;
    int32_t positions[PRT_CHUNK_ELEMENTS];

    (void)worker;
    for (size_t count; first < end; first += count) {
        count = PRT_MIN(end - first, PRT_CHUNK_ELEMENTS);
        for (size_t i = 0; i < count; i++) {
            const int64_t step = is_time_major ? row : column;
            const int64_t length = prt_index_at(&lengths, (size_t)(is_time_major ? column : row));
            const int64_t source = step < length ? length - 1 - step : step;

            positions[i] = (int32_t)((int64_t)(first + i) + (source - step) * step_stride);
            if (++column == columns) {
                column = 0;
                row++;
            }
        }
        prt_gather_items(input->data, (ptrdiff_t)size, positions, count, size,
                         (char *)call->outputs[0]->data + first * size);
    }
}

static prt_status run_reverse_sequence(prt_step *step)
{
    prt_call *call = &step->call;
    const prt_shape *shape = &call->inputs[0]->shape;
    const size_t batch_axis = *PRT_PARAMS(call, size_t), items = prt_shape_product(shape, 0, 2);

    /* The reference kernel reports a bad length. */
    for (size_t sample = 0; sample < (size_t)shape->dims[batch_axis]; sample++)
        if ((uint64_t)prt_index_at(call->inputs[1], sample) > (uint64_t)shape->dims[1 - batch_axis])
            return call->node->op->run(call);
    prt_simd_split(step, items, 1, prt_gather_cycles(items, prt_tensor_bytes(call->inputs[0]) / items), reverse_range,
                   call);
    return PRT_OK;
}

const char *prt_simd_claim_reverse_sequence(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "reverse_sequence", .run = run_reverse_sequence};

    claim->kernel = &kernel;
    return prt_refuse_indexed_data(&step->call);
}

PRT_CLAIM(REVERSE_SEQUENCE, prt_simd_claim_reverse_sequence);
