/* UTF-8 and letter case, without the C library's locales. */
#ifndef PRT_KERNELS_OPS_STRINGS_UNICODE_H
#define PRT_KERNELS_OPS_STRINGS_UNICODE_H

#include "runtime/include/plumbrt.h"

enum { PRT_LAST_CODE_POINT = 0x10FFFF, PRT_NOT_UTF8 };

/* The code point at `*position`, which must be within the string and moves past it. A malformed byte gives
 * PRT_NOT_UTF8. */
uint32_t prt_read_utf8(prt_string string, size_t *position);

/* Returns the bytes written, at most 4. */
size_t prt_write_utf8(uint32_t code, char *text);

/* One code point for one, and never more than half as long again in UTF-8. */
uint32_t prt_to_lower(uint32_t code);
uint32_t prt_to_upper(uint32_t code);

#endif
