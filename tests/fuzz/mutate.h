/* Changes to a model that mostly keep it well-formed, so that they reach the shape rules and kernels. */
#ifndef TESTS_FUZZ_MUTATE_H
#define TESTS_FUZZ_MUTATE_H

#include "bench/common/files.h"

/* Makes a few changes to attributes, shapes, types, constants or wiring. Has no bytes if `model` does not decode. */
file_contents mutate_structure(file_contents model, uint64_t seed, prt_region *region);

/* Gives a node an attribute of one of the donor's of the same type, or failing that feeds the model's first output to
 * the donor's graph. Has no bytes if either does not decode. */
file_contents cross_models(file_contents model, file_contents donor, uint64_t seed, prt_region *region);

/* Gives a few aligned words of a FlatBuffer small or extreme values, as its sizes, indices and options have. */
file_contents change_words(file_contents file, uint64_t seed, prt_region *region);

/* Cuts the file short or flips a few of its bits, whatever it holds. */
file_contents damage_bytes(file_contents file, uint64_t seed, prt_region *region);

#endif
