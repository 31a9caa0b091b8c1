/* What the elementwise operators need to know about a function, beyond what backends do. */
#ifndef PRT_KERNELS_OPS_ELEMENTWISE_FUNCTIONS_H
#define PRT_KERNELS_OPS_ELEMENTWISE_FUNCTIONS_H

#include "kernels/ops/elementwise/elementwise.h"

/* What the first operand may be; for PRT_WHERE, the second. */
prt_type_set prt_function_types(prt_elementwise_function function);

/* Whether the result is a bool whatever the operands are. */
bool prt_function_is_predicate(prt_elementwise_function function);

/* Whether prt_apply_integer_function has the function. On integers, the others truncate their real result. */
bool prt_function_has_integer_form(prt_elementwise_function function);

/* As prt_apply_function, modulo 2^64, on integers and bools as prt_load_integer gives them. `x_type` and `y_type` say
 * which are signed. */
void prt_apply_integer_function(prt_elementwise_function function, prt_type x_type, prt_type y_type, size_t count,
                                int64_t *x, const int64_t *y);

/* For the definitions: one case of a switch over the functions, which replaces each of the `count` x[i]. */
#define PRT_CASE(function, result)         \
    case function:                         \
        for (size_t i = 0; i < count; i++) \
            x[i] = (result);               \
        return

/* The reference kernel of every elementwise operator. */
prt_status prt_run_elementwise(prt_call *call);

#endif
