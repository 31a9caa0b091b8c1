/* PRT_FAMILY_ELEMENTWISE: each output element is a function of the inputs' elements at the same, broadcast, index. */
#ifndef PRT_KERNELS_OPS_ELEMENTWISE_ELEMENTWISE_H
#define PRT_KERNELS_OPS_ELEMENTWISE_ELEMENTWISE_H

#include "runtime/interface/operator.h"

/* x is input 0 and y is input 1. NaN passes through every function with a numeric result. */
typedef enum prt_elementwise_function {
    /* One operand. */
    PRT_IDENTITY = 0,
    PRT_ABS,
    PRT_NEG,
    PRT_SIGN,
    PRT_CEIL,
    PRT_FLOOR,
    PRT_ROUND, /* ties to even */
    PRT_RECIPROCAL,
    PRT_SQRT,
    PRT_EXP,
    PRT_EXPM1,
    PRT_LOG,
    PRT_LOG1P,
    PRT_ERF,
    PRT_SIN,
    PRT_COS,
    PRT_TAN,
    PRT_ASIN,
    PRT_ACOS,
    PRT_ATAN,
    PRT_SINH,
    PRT_COSH,
    PRT_TANH,
    PRT_ASINH,
    PRT_ACOSH,
    PRT_ATANH,
    PRT_RELU,
    PRT_CLIP,             /* min(max(x, alpha), beta). A node's inputs 1 and 2, one element each, replace the bounds */
    PRT_LEAKY_RELU,       /* x < 0 ? alpha x : x */
    PRT_THRESHOLDED_RELU, /* x > alpha ? x : 0, so NaN gives 0 */
    PRT_ELU,              /* x < 0 ? alpha (exp(x) - 1) : x */
    PRT_SELU,             /* beta Elu(x) */
    PRT_CELU,             /* x < 0 ? alpha (exp(x / alpha) - 1) : x */
    PRT_SIGMOID,
    PRT_HARD_SIGMOID, /* clip(alpha x + beta, 0, 1) */
    PRT_HARD_SWISH,   /* x clip(alpha x + beta, 0, 1); the operator has alpha 1/6 and beta 1/2 */
    PRT_SWISH,        /* x sigmoid(alpha x); SiLU has alpha 1 */
    PRT_GELU,         /* x (1 + erf(x / sqrt 2)) / 2 */
    PRT_GELU_TANH,    /* x (1 + tanh(sqrt(2 / pi) (x + 0.044715 x^3))) / 2 */
    PRT_SOFTPLUS,
    PRT_SOFTSIGN,
    PRT_MISH,
    PRT_SHRINK,              /* x + beta below -alpha, x - beta above alpha, and else 0, as for NaN */
    PRT_AFFINE,              /* alpha x + beta */
    PRT_SCALED_TANH,         /* alpha tanh(beta x) */
    PRT_PARAMETRIC_SOFTPLUS, /* alpha softplus(beta x) */
    PRT_BITWISE_NOT,
    PRT_NOT,
    PRT_IS_NAN,
    PRT_IS_INF, /* +infinity counts if alpha is not 0, and -infinity if beta is not 0 */

    /* Two operands. A node with ADD (Sum), MAXIMUM, MINIMUM or MEAN may have any number, from one up. Integers wrap. */
    PRT_ADD,
    PRT_SUB,
    PRT_MUL,
    PRT_DIV,  /* integers: truncates, and x / 0 is 0 */
    PRT_POW,  /* y may have another type than x */
    PRT_MOD,  /* takes the sign of y, even when zero; for integers x mod 0 is 0 */
    PRT_FMOD, /* takes the sign of x; for integers x mod 0 is 0 */
    PRT_MAXIMUM,
    PRT_MINIMUM,
    PRT_MEAN,
    PRT_PRELU,          /* x < 0 ? x y : x */
    PRT_BIAS_GELU,      /* Gelu(x + y) */
    PRT_BIAS_GELU_TANH, /* likewise with the tanh form */
    PRT_SWIGLU,         /* Swish(x) y */
    PRT_GEGLU,          /* Gelu(x) y */
    PRT_GEGLU_TANH,     /* likewise with the tanh form */
    PRT_BITWISE_AND,
    PRT_BITWISE_OR,
    PRT_BITWISE_XOR,
    PRT_SHIFT_LEFT,  /* a negative shift, or one by the type's width or more, shifts out every bit */
    PRT_SHIFT_RIGHT, /* likewise; extends the sign of a signed x */
    PRT_AND,
    PRT_OR,
    PRT_XOR,
    PRT_EQUAL,
    PRT_LESS,
    PRT_LESS_OR_EQUAL,
    PRT_GREATER,
    PRT_GREATER_OR_EQUAL,

    /* Three operands: input 0 ? input 1 : input 2. */
    PRT_WHERE,

    PRT_FUNCTION_COUNT
} prt_elementwise_function;

typedef struct prt_elementwise_params {
    prt_elementwise_function function;
    float alpha, beta;

    /* How input 1 broadcasts before opset 7. For the shape rule alone: the geometry has the outcome. */
    bool is_legacy, legacy_broadcast, has_legacy_axis;
    int64_t legacy_axis;
} prt_elementwise_params;

/* Inputs line up with the output's last axis, as in NumPy, except that input 1 ends `trailing_axes` before it. */
typedef struct prt_elementwise_geometry {
    prt_shape shape;
    size_t trailing_axes;
} prt_elementwise_geometry;

/* 1, 2 or 3, as listed above. */
static inline size_t prt_function_arity(prt_elementwise_function function)
{
    if (function == PRT_WHERE)
        return 3;
    return function >= PRT_ADD ? 2 : 1;
}

/* The operands of a gated linear unit have one shape: they do not broadcast. */
static inline bool prt_function_is_gated(prt_elementwise_function function)
{
    return function == PRT_SWIGLU || function == PRT_GEGLU || function == PRT_GEGLU_TANH;
}

/* A lower-case name such as "hard_swish". */
const char *prt_function_name(prt_elementwise_function function);

/* The definition of a function of one or two operands on real numbers, with 0 and 1 for false and true. It replaces
 * each of x by the result; y is not read for one operand. Bitwise functions and shifts have no such meaning. */
void prt_apply_function(prt_elementwise_function function, double alpha, double beta, size_t count, double *x,
                        const double *y);

/* The strides, one for each axis of the output, that read an own or extra input of an elementwise call. They are all
 * zero for an omitted input. */
void prt_elementwise_strides(const prt_call *call, size_t input, int64_t *strides);

/* The output, three own inputs and an epilogue's operands. */
enum { PRT_MAX_LOOP_TENSORS = 12 };

/* Nested loops over several tensors at once, outermost first. Strides are in elements. */
typedef struct prt_loops {
    size_t rank, tensor_count;
    int64_t lengths[PRT_MAX_RANK];
    int64_t strides[PRT_MAX_LOOP_TENSORS][PRT_MAX_RANK];
} prt_loops;

/* Drops axes of length 1, sorts the rest so that tensor 0 is visited in memory order, and merges neighbours wherever
 * every tensor allows it. At least one axis remains; empty loops become one axis of length 0. */
void prt_loops_simplify(prt_loops *loops);

/* How many times the innermost loop runs, and where each tensor's row number `row` starts. */
size_t prt_loops_row_count(const prt_loops *loops);
void prt_loops_row_offsets(const prt_loops *loops, size_t row, int64_t *offsets);

/* The simplified loops of an elementwise call under its tensors' present strides. Tensor 0 is the output, and tensor
 * 1 + i is input i, counted over own and extra inputs. False if there are too many. */
PRT_MUST_USE bool prt_elementwise_loops(const prt_call *call, prt_loops *loops);

#endif
