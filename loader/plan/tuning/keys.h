/* What a timing depends on. A plan has one record in the cache, that has choices for each set of inputs, and those have
 * an item for each step that moves. */
#ifndef PRT_LOADER_PLAN_TUNING_KEYS_H
#define PRT_LOADER_PLAN_TUNING_KEYS_H

#include "runtime/base/cache/records.h"
#include "runtime/bind/frame.h"

/* Covers the versions of the library and of XNNPACK, the processor and the instructions that may be used, the options
 * that change kernels, and the planned graphs. It leaves out the elements of weights, and the pins. */
prt_cache_key prt_plan_key(const prt_plan *plan);

/* Covers the thread count, the types and shapes of the main graph's inputs, and what is asked of its outputs. */
uint64_t prt_inputs_key(const prt_frame *frame);

/* Covers a node and the shapes of its inferred call. It is the same in every plan of the model. */
uint64_t prt_step_key(const prt_call *call);

#endif
