/* The limits that keep a file from taking unbounded time or memory. */
#ifndef PRT_RUNTIME_BASE_LIMIT_H
#define PRT_RUNTIME_BASE_LIMIT_H

#include "runtime/base/error.h"

enum { PRT_LIMIT_COUNT = PRT_LIMIT_SELECTIONS + 1 };

/* The most axes that a tensor can have. Arrays are sized for it. */
enum { PRT_MAX_RANK = 12 };

/* Fails if `amount` is past the limit, with a message such as "it has 13 axes, and the limit is 12 (PRT_LIMIT_RANK)",
 * where `subject` is "it has". */
PRT_MUST_USE prt_status prt_check_limit(const prt_options *options, prt_limit limit, const char *subject,
                                        uint64_t amount, prt_error *error);

#endif
