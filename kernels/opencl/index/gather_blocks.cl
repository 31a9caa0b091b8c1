/* GatherBlockQuantized: an item is one element of the output. The codes and the zero points each have name_BITS in
 * their buffer, and are name_SIGNED or not. kernels/ops/blocks/gather_blocks.h explains the sizes. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"

typedef struct prt_cl_gather_blocks_args {
    unsigned count, length, inner;
    unsigned quantized_length, quantized_inner, block_size, blocks, zero_point_blocks;
    unsigned has_zero_points;
    int zero_point;
} prt_cl_gather_blocks_args;

INLINE int take_code(uchar byte, uint place, int bits, bool is_signed)
{
    const int sign = is_signed ? 1 << (bits - 1) : 0;

    return ((byte >> place % (8 / bits) * bits & ((1 << bits) - 1)) ^ sign) - sign;
}

#define CODE(name, place) take_code(LOAD(name, (place) / (8 / name##_BITS)), place, name##_BITS, name##_SIGNED)

KERNEL gather_blocks(uint items, prt_cl_gather_blocks_args args, OUTPUT(output), INPUT(codes), INPUT(indices),
                     INPUT(scales), INPUT(zero_points))
{
    FOR_EACH_ITEM(item) {
        uint outer = item;
        const uint column = take_coordinate(&outer, args.inner), slice = take_coordinate(&outer, args.count);
        const int position = resolve_index(LOAD(indices, slice), args.length, true);
        float value = 0;

        if (position >= 0) {
            const uint source = (outer * args.length + position) * args.inner + column;
            uint row = source;
            const uint inner = take_coordinate(&row, args.quantized_inner);
            const uint block = take_coordinate(&row, args.quantized_length) / args.block_size;
            const uint zero_place = (row * args.zero_point_blocks + block) * args.quantized_inner + inner;
            const int zero_point = args.has_zero_points ? CODE(zero_points, zero_place) : args.zero_point;

            value = (CODE(codes, source) - zero_point) *
                    LOAD(scales, (row * args.blocks + block) * args.quantized_inner + inner);
        }
        STORE(output, item, value);
    }
}
