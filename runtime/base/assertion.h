/* PRT_ASSERT states an invariant of the library's own code. It is never a check of a file or of a caller's arguments,
 * which get an error. `make ASSERTIONS=1` turns it on; otherwise the condition is compiled but not evaluated. */
#ifndef PRT_RUNTIME_BASE_ASSERTION_H
#define PRT_RUNTIME_BASE_ASSERTION_H

#ifdef PRT_ASSERTIONS
#undef NDEBUG
#include <assert.h>
#define PRT_ASSERT(condition) assert(condition)
#define PRT_ASSERTIONS_ARE_ON 1
#else
#define PRT_ASSERT(condition) ((void)(0 && (condition)))
#define PRT_ASSERTIONS_ARE_ON 0
#endif

#endif
