/* Numbers as text, whatever the application's locale. */
#ifndef PRT_KERNELS_OPS_COMMON_NUMBER_TEXT_H
#define PRT_KERNELS_OPS_COMMON_NUMBER_TEXT_H

#include "runtime/interface/operator.h"

/* Writes each number with the fewest digits that read back as the same value. */
PRT_MUST_USE prt_status prt_format_numbers(prt_call *call, const prt_tensor *numbers, prt_tensor *strings);

/* Reads each string into a float64 or integer tensor. A string that is no number is an error. */
PRT_MUST_USE prt_status prt_scan_numbers(prt_call *call, const prt_tensor *strings, prt_tensor *numbers);

#endif
