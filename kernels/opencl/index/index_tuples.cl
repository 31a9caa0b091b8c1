/* Where the slice that a tuple of indices names begins, or -1 if it is outside the data. DEPTH bounds the tuple. */
INLINE int locate(const prt_cl_tuples tuples, global const indices_TYPE *tuple, FAULT)
{
    int offset = 0;

    UNROLL for (int axis = 0; axis < DEPTH; axis++) {
        if (axis < tuples.depth && offset >= 0) {
            const int position = resolve_index(tuple[axis], tuples.lengths[axis], tuples.wraps);

            if (position < 0 && !tuples.forgives)
                flag_fault(fault, fault_token, tuple[axis], tuples.lengths[axis]);
            offset = position < 0 ? -1 : offset + position * tuples.strides[axis];
        }
    }
    return offset;
}
