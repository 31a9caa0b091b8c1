/* TopK, with a work-group for each fiber. Keys are such that the smallest win. A radix selection finds the k-th key a
 * byte at a time, the winners are collected in the order of their positions, and a stable sort ranks them. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/work_group.cl"
#include "kernels/opencl/common/axis.cl"
#include "kernels/opencl/common/radix_sort.cl"

typedef struct prt_cl_top_k_args {
    prt_cl_fibers fibers;
    unsigned k, largest, has_positions;
} prt_cl_top_k_args;

#define KEY_AT(position) (key_of(LOAD(input, FIBER_OFFSET(position))) ^ flip)

#if LOCAL_SIZE == 1
#define COUNT_ONE(counter) (counter)++
#else
#define COUNT_ONE(counter) atomic_inc(&(counter))
#endif

KERNEL top_k(uint items, prt_cl_top_k_args args, OUTPUT(output), INPUT(input), OUTPUT(positions), OUTPUT(keys),
             OUTPUT(winners))
{
    local int scratch[LOCAL_SIZE];
    local int tallies[DIGITS * LOCAL_SIZE > 256 ? DIGITS * LOCAL_SIZE : 256];
    BEGIN_ITEM(item);
    const prt_cl_fibers fibers = args.fibers;
    const fiber own = fiber_of(item, fibers);
    const int k = args.k;
    const sort_key flip = args.largest ? ~(sort_key)0 : 0;
    global sort_key *const own_keys = AT(keys) + 2 * k * item;
    global int *const own_winners = AT(winners) + 2 * k * item;

    /* `last` is the k-th key in the bits of `known`. Keys below it in those bits all win. Of the `equal` keys that
     * match it, the first `ties` win; so the search is over when that is all of them. */
    sort_key last = 0, known = 0;
    int ties = k, equal = fibers.length;

    for (int shift = KEY_BITS - 8; shift >= 0 && equal > ties; shift -= 8) {
        int byte = 0;

        FOR_INTERLEAVED(bin, 256)
            tallies[bin] = 0;
        BARRIER();
        FOR_INTERLEAVED(position, fibers.length) {
            const sort_key key = KEY_AT(position);

            if ((key & known) == last)
                COUNT_ONE(tallies[(key >> shift) % 256]);
        }
        BARRIER();
        for (; tallies[byte] < ties; byte++)
            ties -= tallies[byte];
        equal = tallies[byte];
        last |= (sort_key)byte << shift;
        known |= (sort_key)255 << shift;
        BARRIER();
    }

    /* The winners below `last` go first, and the tied ones after them. These count the earlier chunks' too. */
    int below = 0, tied = 0;
#if LOCAL_SIZE > 1
    int own_below = 0, own_tied = 0, total = 0;

    FOR_CHUNK(position, fibers.length) {
        own_below += (KEY_AT(position) & known) < last;
        own_tied += (KEY_AT(position) & known) == last;
    }
    GROUP_SCAN(scratch, own_below, below, total, SUM);
    total = 0;
    GROUP_SCAN(scratch, own_tied, tied, total, SUM);
#endif
    FOR_CHUNK(position, fibers.length) {
        const sort_key key = KEY_AT(position);
        const bool is_below = (key & known) < last;

        if (is_below || ((key & known) == last && tied < ties)) {
            const int place = is_below ? below++ : k - ties + tied++;

            own_keys[place] = key;
            own_winners[place] = position;
        }
    }
    sort_entries(own_keys, own_winners, k, k, tallies, scratch);
    FOR_INTERLEAVED(rank, k) {
        const int target = (item / fibers.inner * k + rank) * fibers.inner + item % fibers.inner;

        STORE(output, target, LOAD(input, FIBER_OFFSET(own_winners[rank])));
        if (args.has_positions)
            STORE(positions, target, own_winners[rank]);
    }
}
