/* What each input of a decoder is for, by the names that exporters give them. */
#ifndef BENCH_STATE_ROLES_H
#define BENCH_STATE_ROLES_H

#include "bench/common/heap.h"

typedef enum input_role {
    ROLE_NONE, /* a cache, or an input that is the same in every run */

    /* A number for each token. */
    ROLE_IDS,
    ROLE_POSITIONS, /* which do not count padding */
    ROLE_SLOTS,     /* the tokens' places in the cache */
    ROLE_TOKEN_TYPES,

    ROLE_MASK,

    /* A number for each run. */
    ROLE_USES_CACHE,
    ROLE_PAST_LENGTH,
    ROLE_TOTAL_LENGTH,
    ROLE_LAST_SLOT
} input_role;

static inline bool has_number_for_each_token(input_role role)
{
    return role >= ROLE_IDS && role <= ROLE_TOKEN_TYPES;
}

/* One role for each of the model's inputs. Exactly one is ROLE_IDS. Stops if the model is no decoder. */
input_role *find_roles(const prt_model *model, prt_region *region);

/* The first input with that role, or SIZE_MAX. */
size_t input_with_role(const prt_model *model, const input_role *roles, input_role role);

/* The index of the output that scores the next token. Stops if there is none. */
size_t find_logits(const prt_model *model);

#endif
