/* Each limit's name, unit and default, and checking an amount against it. */
#include "runtime/base/limit.h"

#include <inttypes.h>

#include "runtime/base/options.h"

#define MEBIBYTES(count) ((uint64_t)(count) << 20)

static const struct {
    const char *name, *unit;
    uint64_t default_value;
    bool is_ceiling; /* arrays or the stack are sized for the default, so it can only be lowered */
} limits[PRT_LIMIT_COUNT] = {
    [PRT_LIMIT_RANK] = {"RANK", "axes", PRT_MAX_RANK, .is_ceiling = true},
    [PRT_LIMIT_NODES] = {"NODES", "nodes", 2000000, .is_ceiling = false},
    [PRT_LIMIT_GRAPH_DEPTH] = {"GRAPH_DEPTH", "levels", 16, .is_ceiling = true},
    [PRT_LIMIT_CALL_DEPTH] = {"CALL_DEPTH", "levels", 32, .is_ceiling = true},
    [PRT_LIMIT_INLINED_NODES] = {"INLINED_NODES", "nodes", 250000, .is_ceiling = false},
    [PRT_LIMIT_LOAD_BYTES] = {"LOAD_BYTES", "bytes", MEBIBYTES(512), .is_ceiling = false},
    [PRT_LIMIT_TENSOR_BYTES] = {"TENSOR_BYTES", "bytes", MEBIBYTES(1024), .is_ceiling = false},
    [PRT_LIMIT_FOLDED_BYTES] = {"FOLDED_BYTES", "bytes", MEBIBYTES(2048), .is_ceiling = false},
    [PRT_LIMIT_TOTAL_BYTES] = {"TOTAL_BYTES", "bytes", MEBIBYTES(16384), .is_ceiling = false},
    [PRT_LIMIT_LOOP_TRIPS] = {"LOOP_TRIPS", "trips", 5000000, .is_ceiling = false},
    [PRT_LIMIT_SELECTIONS] = {"SELECTIONS", "items", UINT64_MAX, .is_ceiling = false},
};

prt_status prt_options_set_limit(prt_options *options, prt_limit limit, uint64_t value, prt_error *error)
{
    if (!options || (unsigned)limit >= PRT_LIMIT_COUNT)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "prt_options_set_limit needs options and a known limit");
    if (limits[limit].is_ceiling && value > limits[limit].default_value)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "PRT_LIMIT_%s cannot be raised above %" PRIu64, limits[limit].name,
                        limits[limit].default_value);
    options->limits[limit] = value;
    return PRT_OK;
}

uint64_t prt_options_get_limit(const prt_options *options, prt_limit limit)
{
    if ((unsigned)limit >= PRT_LIMIT_COUNT)
        return 0;
    return options && options->limits[limit] ? options->limits[limit] : limits[limit].default_value;
}

prt_status prt_check_limit(const prt_options *options, prt_limit limit, const char *subject, uint64_t amount,
                           prt_error *error)
{
    PRT_ASSERT((unsigned)limit < PRT_LIMIT_COUNT);

    const uint64_t allowed = prt_options_get_limit(options, limit);

    if (amount <= allowed)
        return PRT_OK;
    return prt_fail(error, PRT_LIMIT_EXCEEDED, "%s %" PRIu64 " %s, and the limit is %" PRIu64 " (PRT_LIMIT_%s)",
                    subject, amount, limits[limit].unit, allowed, limits[limit].name);
}
