/* Where the tensors of a map lie. Tensor 0 is the output, and the operands follow it. They have any strides, along RANK
 * axes; with vectors, the output's innermost one is 1. name_ACCESS is a prt_cl_access. On a CPU it holds only for an
 * innermost stride other than 0 and 1, so that one program serves for all. */

/* With LANEWISE, the functions before this file work on scalars, but tensors are still moved in vectors. */
#if LANEWISE
#undef WIDTH
#undef VECTOR
#define WIDTH 4
#define VECTOR(type) PASTE(type, 4)
#endif

#define AXIS_WORD(axis, word) args.words[(axis) * (TENSORS + 2) + (word)]
#define STRIDE(tensor, axis) AXIS_WORD(axis, 2 + (tensor))
#define ROW_START(tensor) (starts[tensor] + row * STRIDE(tensor, 1))
#define CONSTANTS args.stages
#define OPERAND(name, number) name##_value

typedef VECTOR(VALUE_OF(output)) results;

/* Declares `starts`: where each tensor's matrix of rows and columns begins. */
#define FIND_STARTS(area)                                                                                            \
    int starts[TENSORS];                                                                                             \
    FOR_UNROLLED(tensor, TENSORS)                                                                                    \
        starts[tensor] = 0;                                                                                          \
    UNROLL                                                                                                           \
    for (int axis = 2; axis < RANK; axis++) {                                                                        \
        const int coordinate =                                                                                       \
            axis == RANK - 1 ? area.outer                                                                            \
                             : take_outer_coordinate(&area.outer, AXIS_WORD(axis, 0), as_float(AXIS_WORD(axis, 1))); \
        FOR_UNROLLED(tensor, TENSORS)                                                                                \
            starts[tensor] += coordinate * STRIDE(tensor, axis);                                                     \
    }

/* A lane past the end of the row repeats the last of the `count` that are left. */
#define COLUMN_OFFSET(lane, tensor) \
    ((column + (RAGGED || output_ACCESS == PRT_CL_TRIPLES ? min(lane, count - 1) : (lane))) * STRIDE(tensor, 0))
#define LOAD_LANE(lane, name, tensor) LOAD(name, ROW_START(tensor) + COLUMN_OFFSET(lane, tensor))

/* Declares name_lanes, the operand at the present row and column. */
#define READ(name, number) READ_TENSOR(name, (number) + 1)
#if WIDTH == 1
#define READ_TENSOR(name, tensor) \
    const VALUE_OF(name) name##_lanes = LOAD(name, ROW_START(tensor) + column * STRIDE(tensor, 0));
#else
#define READ_TENSOR(name, tensor)                                                     \
    VECTOR(VALUE_OF(name)) name##_lanes;                                              \
    if (name##_ACCESS == PRT_CL_CONTIGUOUS || (ON_CPU && STRIDE(tensor, 0) == 1))     \
        name##_lanes = LOAD_VECTOR(name, ROW_START(tensor) + column);                 \
    else if (name##_ACCESS == PRT_CL_BROADCAST || (ON_CPU && STRIDE(tensor, 0) == 0)) \
        name##_lanes = LOAD(name, ROW_START(tensor));                                 \
    else if (name##_ACCESS == PRT_CL_STRIDED)                                         \
        name##_lanes = FROM_LANES(VALUE_OF(name), LOAD_LANE, name, tensor);
#endif

/* Sets `result`, a vector of the output, from the operands that have been read. */
#if LANEWISE
#define TAKE_VALUE(name, number)                        \
    const VALUE_OF(name) name##_value = name##_lanes.x; \
    name##_lanes = name##_lanes.yzwx;
#define COMPUTE(result)                                                            \
    result = 0;                                                                    \
    FOR_UNROLLED(lane, 4) {                                                        \
        EACH_OPERAND(TAKE_VALUE);                                                  \
        vec value = FIRST;                                                         \
        STAGES                                                                     \
        result = (results)(result.y, result.z, result.w, (VALUE_OF(output))value); \
    }
#else
#define TAKE_VALUE(name, number) const VECTOR(VALUE_OF(name)) name##_value = name##_lanes;
#define COMPUTE(result)       \
    EACH_OPERAND(TAKE_VALUE); \
    vec value = FIRST;        \
    STAGES                    \
    result = value
#endif

/* As STORE_LANES for the output. On a GPU each address takes several instructions, so a loop is the shortest code. */
#if ON_CPU || WIDTH != 4
#define STORE_RESULT(index, value, count) STORE_LANES(output, index, value, count)
#else
#define STORE_RESULT(index, value, count)                                                    \
    do {                                                                                     \
        results rest = (value);                                                              \
        if (!RAGGED || (count) >= 4) {                                                       \
            PUT_VECTOR(output, ADDRESS(output, index), rest);                                \
        } else {                                                                             \
            NO_UNROLL                                                                        \
            for (int place = (index); place != (index) + (count); place++, rest = rest.yzzz) \
                STORE(output, place, rest.x);                                                \
        }                                                                                    \
    } while (0)
#endif
