/* Regular expressions in RE2's syntax, less Unicode classes (\p) and \C, as programs for a nondeterministic automaton.
 * Matching takes time proportional to the text's length times the program's. */
#ifndef PRT_KERNELS_OPS_STRINGS_REGEX_H
#define PRT_KERNELS_OPS_STRINGS_REGEX_H

#include "runtime/base/error.h"
#include "runtime/base/memory.h"

/* Jumps are relative, so that a piece of a program can be moved or repeated. */
typedef enum prt_regex_code {
    PRT_REGEX_CLASS, /* takes a code point in one of the `first` ranges that follow; `second` holds the flags below */
    PRT_REGEX_RANGE, /* from `first` to `second`, inclusive */
    PRT_REGEX_FORK,  /* goes on at both `first` and `second` */
    PRT_REGEX_ASSERT /* goes on if the prt_regex_place `first` holds */
} prt_regex_code;

enum { PRT_REGEX_NEGATED = 1, PRT_REGEX_ANY_CASE = 2 };

typedef enum prt_regex_place {
    PRT_AT_TEXT_START,
    PRT_AT_TEXT_END,
    PRT_AT_LINE_START,
    PRT_AT_LINE_END,
    PRT_AT_WORD_BORDER,
    PRT_OFF_WORD_BORDER
} prt_regex_place;

typedef struct prt_regex_instruction {
    prt_regex_code code;
    int32_t first, second;
} prt_regex_instruction;

/* A text matches if it can take the program to its end. */
typedef struct prt_regex {
    prt_regex_instruction *program;
    int32_t length;
} prt_regex;

PRT_MUST_USE prt_status prt_compile_regex(prt_string pattern, prt_region *region, prt_regex *regex, prt_error *error);

#endif
