/* Finding a run of elements among a node's constant keys. */
#ifndef PRT_KERNELS_OPS_COMMON_DICTIONARY_H
#define PRT_KERNELS_OPS_COMMON_DICTIONARY_H

#include "runtime/interface/attributes.h"

/* Key k is the `width` elements of `elements` from first + k * width on. */
typedef struct prt_dictionary {
    prt_tensor elements;
    size_t first, width, count;
    size_t *order;
} prt_dictionary;

/* Fills in `order`. */
PRT_MUST_USE prt_status prt_index_dictionary(prt_parse *parse, prt_dictionary *dictionary);

/* The number of the last key that equals the elements of `input` at start, start + step, ...; -1 if none does. */
int64_t prt_find_key(const prt_dictionary *dictionary, const prt_tensor *input, size_t start, size_t step);

/* An attribute that is no graph or type, as a tensor. That is empty and has no type if the attribute is absent. */
prt_tensor prt_attribute_as_tensor(prt_parse *parse, const char *name, prt_attribute_type type);

#endif
