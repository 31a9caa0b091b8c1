/* TopK. A team finds the k-th key of its lane a byte at a time, collects the winners in their order, and sorts them. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/work_group.cl"
#include "kernels/opencl/common/axis.cl"
#include "kernels/opencl/common/radix_sort.cl"

typedef struct prt_cl_top_k_arguments {
    prt_cl_lanes lanes;
    unsigned k, largest, has_positions;
} prt_cl_top_k_arguments;

#define KEY_AT(position) (key_of(LOAD(input, LANE_OFFSET(position))) ^ flip)

#if TEAM == 1
#define COUNT_ONE(counter) (counter)++
#else
#define COUNT_ONE(counter) atomic_inc(&(counter))
#endif

KERNEL top_k(uint items, prt_cl_top_k_arguments arguments, OUTPUT(output), INPUT(input), OUTPUT(positions),
             OUTPUT(keys), OUTPUT(winners))
{
    local int shared[TEAM];
    local int tallies[DIGITS * TEAM > 256 ? DIGITS * TEAM : 256];
    BEGIN_ITEM(item);
    const prt_cl_lanes lanes = arguments.lanes;
    const lane own = lane_of(item, lanes);
    const int k = arguments.k;
    const sort_key flip = arguments.largest ? ~(sort_key)0 : 0;
    global sort_key *const own_keys = AT(keys) + 2 * k * item;
    global int *const own_winners = AT(winners) + 2 * k * item;

    /* Keys below `last` in the bits of `known` all win, and so do the first `ties` of those that equal it. */
    sort_key last = 0, known = 0;
    int ties = k, equal = lanes.length;

    for (int shift = KEY_BITS - 8; shift >= 0 && equal > ties; shift -= 8) {
        int byte = 0;

        FOR_TURNS(bin, 256)
            tallies[bin] = 0;
        MEET();
        FOR_TURNS(position, lanes.length) {
            const sort_key key = KEY_AT(position);

            if ((key & known) == last)
                COUNT_ONE(tallies[(key >> shift) % 256]);
        }
        MEET();
        for (; (equal = tallies[byte]) < ties; byte++)
            ties -= equal;
        last |= (sort_key)byte << shift;
        known |= (sort_key)255 << shift;
        MEET();
    }

    int below = 0, tied = 0;
#if TEAM > 1
    int own_below = 0, own_tied = 0, total = 0;

    FOR_STRETCH(position, lanes.length) {
        own_below += (KEY_AT(position) & known) < last;
        own_tied += (KEY_AT(position) & known) == last;
    }
    SCAN_TEAM(shared, own_below, below, total, SUM)
    total = 0;
    SCAN_TEAM(shared, own_tied, tied, total, SUM)
#endif
    FOR_STRETCH(position, lanes.length) {
        const sort_key key = KEY_AT(position);

        if ((key & known) < last || (key & known) == last && tied < ties) {
            const int place = (key & known) < last ? below++ : k - ties + tied++;

            own_keys[place] = key;
            own_winners[place] = position;
        }
    }
    sort_entries(own_keys, own_winners, k, k, tallies, shared);
    FOR_TURNS(rank, k) {
        const int target = (item / lanes.inner * k + rank) * lanes.inner + item % lanes.inner;

        STORE(output, target, LOAD(input, LANE_OFFSET(own_winners[rank])));
        if (arguments.has_positions)
            STORE(positions, target, own_winners[rank]);
    }
}
