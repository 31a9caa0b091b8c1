/* Tuples of indices, as GatherND and ScatterND have them. DEPTH is an upper bound on the indices in a tuple. */

/* Where the slice that a tuple names begins, or -1 if it is outside the data. */
INLINE int locate(const prt_cl_tuples tuples, global const indices_TYPE *tuple, FAULT)
{
    int offset = 0;

    FOR_UNROLLED(axis, DEPTH) {
        if (axis < tuples.depth && offset >= 0) {
            const int position = resolve_index(tuple[axis], tuples.lengths[axis], tuples.wraps);

            if (position < 0 && !tuples.gives_zeros)
                flag_fault(fault, fault_token, tuple[axis], tuples.lengths[axis]);
            offset = position < 0 ? -1 : offset + position * tuples.strides[axis];
        }
    }
    return offset;
}
