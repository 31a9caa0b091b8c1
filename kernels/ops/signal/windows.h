/* What MelWeightMatrix shares with the window functions. */
#ifndef PRT_KERNELS_OPS_SIGNAL_WINDOWS_H
#define PRT_KERNELS_OPS_SIGNAL_WINDOWS_H

#include "runtime/interface/operator.h"

PRT_MUST_USE prt_status prt_parse_output_datatype(prt_parse *parse, prt_type *type);

/* Reads an input that must be one integer, and not negative. */
PRT_MUST_USE prt_status prt_read_signal_count(prt_call *call, size_t index, const char *what, int64_t *count);

#endif
