/* PRT_FAMILY_DETERMINANT: Det. It has no parameters or geometry. Every backend eliminates in double, with these pivots.
 */
#ifndef PRT_KERNELS_OPS_LINALG_DETERMINANT_H
#define PRT_KERNELS_OPS_LINALG_DETERMINANT_H

#include "runtime/interface/operator.h"

/* Exchanges row `step` with the one below that has the largest entry in column `step`. Returns the sign that this gives
 * the determinant. */
double prt_choose_pivot(double *matrix, size_t size, size_t step);

#endif
