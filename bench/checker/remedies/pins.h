/* Options with other pins, and placement files. The caller destroys the options. */
#ifndef BENCH_CHECKER_REMEDIES_PINS_H
#define BENCH_CHECKER_REMEDIES_PINS_H

#include "bench/common/graphs.h"
#include "bench/common/text.h"

prt_options *copy_options(const prt_options *options);

/* A copy without the pins of other nodes, which a plan of these nodes alone would refuse. */
prt_options *options_for_nodes(const prt_options *options, node_list nodes);

void pin_nodes(prt_options *options, node_list nodes, prt_placement placement);
prt_placement placement_of(const prt_options *options, const char *name);

/* Such as "gpu:fp32" or "cpu:no-winograd". */
short_text placement_text(prt_placement placement);

/* The pins from number `first` on that no later one replaces. */
size_t effective_pins(const prt_options *options, size_t first, prt_pin **pins, prt_region *region);

void write_placement_file(const prt_options *options, const char *comment, const char *path);

#endif
