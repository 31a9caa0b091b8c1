/* Tuples of indices, as GatherND and ScatterND have them, in the tensor `indices` and described by `args.tuples`. DEPTH
 * is an upper bound on the indices in a tuple: 1, which is then exact, 4 or 12. */

/* Adds an index's part to an offset, if the tuple has that index. Gives -1 from the first bad index on. */
INLINE int add_index(int offset, bool has_index, global const indices_TYPE *place, int length, int stride, bool wraps,
                     bool gives_zeros, FAULT)
{
    if (!has_index || offset < 0)
        return offset;

    const wide_index index = *place;
    const int position = resolve_index(index, length, wraps);

    if (position >= 0)
        return offset + position * stride;
    if (!gives_zeros)
        flag_fault(fault, fault_token, index, length);
    return -1;
}

#define TUPLE_DEPTH (DEPTH == 1 ? 1 : args.tuples.depth)
#define ADD_INDEX(offset, tuple, axis)                                                                                 \
    add_index(offset, (axis) < TUPLE_DEPTH, ADDRESS(indices, (tuple)*TUPLE_DEPTH + (axis)), args.tuples.lengths[axis], \
              args.tuples.strides[axis], args.tuples.wraps, args.tuples.gives_zeros, fault, fault_token)
#define ADD_TWO(offset, tuple, axis) ADD_INDEX(ADD_INDEX(offset, tuple, axis), tuple, axis + 1)
#define ADD_FOUR(offset, tuple, axis) ADD_TWO(ADD_TWO(offset, tuple, axis), tuple, axis + 2)
#define LOCATE_1(tuple) ADD_INDEX(0, tuple, 0)
#define LOCATE_4(tuple) ADD_FOUR(0, tuple, 0)
#define LOCATE_12(tuple) ADD_FOUR(ADD_FOUR(LOCATE_4(tuple), tuple, 4), tuple, 8)

/* Where the slice that the tuple of that number names begins, or -1 if it is outside the data. */
#define LOCATE(tuple) PASTE(LOCATE_, DEPTH)(tuple)
