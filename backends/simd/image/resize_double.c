/* Nearest Resize that doubles the height and width of planes, which is the commonest upsampling. */
#include "backends/simd/image/resize.h"

#include <string.h>

#include "backends/simd/int8/int8.h"

enum { PIECE_BYTES = 16 };

typedef uint8_t piece_of_bytes __attribute__((vector_size(PIECE_BYTES)));
typedef uint16_t doubled_bytes __attribute__((vector_size(2 * PIECE_BYTES)));

/* Writes each element of a piece twice. Elements have one byte or four. */
static inline void double_piece(const char *source, size_t size, char *target)
{
    if (size == 1) {
        piece_of_bytes bytes;

        memcpy(&bytes, source, sizeof bytes);

        const doubled_bytes doubled = __builtin_convertvector(bytes, doubled_bytes) * 0x101;

        memcpy(target, &doubled, sizeof doubled);
        return;
    }

    uint32_t words[PIECE_BYTES / sizeof(uint32_t)];

    memcpy(words, source, sizeof words);

    const uint32_t doubled[] = {words[0], words[0], words[1], words[1], words[2], words[2], words[3], words[3]};

    memcpy(target, doubled, sizeof doubled);
}

static size_t line_bytes(const prt_tensor *tensor)
{
    return (size_t)tensor->shape.dims[tensor->shape.rank - 1] * prt_type_size(tensor->type);
}

/* A line's last piece moves back to end with the line. */
static void double_lines(void *data, size_t worker, size_t first, size_t end)
{
    const prt_call *call = data;
    const size_t bytes = line_bytes(call->inputs[0]), size = prt_type_size(call->inputs[0]->type);
    const char *source = (const char *)call->inputs[0]->data + first * bytes;
    char *target = (char *)call->outputs[0]->data + 4 * first * bytes;

    (void)worker;
    for (; first < end; first++, source += bytes)
        for (size_t copy = 0; copy < 2; copy++, target += 2 * bytes)
            for (size_t next = 0; next < bytes; next += PIECE_BYTES) {
                const size_t done = PRT_MIN(next, bytes - PIECE_BYTES);

                double_piece(source + done, size, target + 2 * done);
            }
}

static prt_status run_double(prt_step *step)
{
    const prt_tensor *input = step->call.inputs[0];

    prt_simd_split(step, prt_tensor_bytes(input) / line_bytes(input), 1,
                   prt_table_copy_cycles(prt_tensor_bytes(step->call.outputs[0])), double_lines, &step->call);
    return PRT_OK;
}

static bool doubles_axis(const prt_call *call, size_t axis)
{
    const prt_resize_axis *table = &PRT_GEOMETRY(call, prt_resize_geometry)->axes[axis];
    const int64_t length = call->outputs[0]->shape.dims[axis];

    for (int64_t position = 0; position < length; position++)
        if (table->indices[position] != position / 2)
            return false;
    return length == 2 * call->inputs[0]->shape.dims[axis];
}

const prt_kernel *prt_doubling_kernel(const prt_call *call, const uint8_t *order)
{
    static const prt_kernel kernel = {.name = "resize_double", .run = run_double};
    const prt_resize_geometry *geometry = PRT_GEOMETRY(call, prt_resize_geometry);
    const prt_tensor *input = call->inputs[0];
    const size_t rank = input->shape.rank, size = prt_type_size(input->type);

    if (geometry->mode != PRT_RESIZE_NEAREST || geometry->extrapolates || input->type != call->outputs[0]->type ||
        !prt_type_in(input->type, PRT_BYTE_TYPES | PRT_TYPE(PRT_FLOAT32) | PRT_TYPE(PRT_INT32)))
        return NULL;
    PRT_ASSERT(size == 1 || size == 4);
    if (rank < 2 || (size_t)input->shape.dims[rank - 1] * size < PIECE_BYTES)
        return NULL;
    for (size_t axis = 0; axis < rank; axis++)
        if (axis + 2 < rank ? !geometry->axes[axis].is_identity : order[axis] != axis || !doubles_axis(call, axis))
            return NULL;
    return &kernel;
}
