/* TopK, with a work-group for each segment of a fiber. Keys are such that the smallest win. A radix selection finds the
 * segment's k-th key a byte at a time, the winners are collected in the order of their positions, and a stable sort
 * ranks them. Where there are several segments, further rounds merge their winners. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/common/work_group.cl"
#include "kernels/opencl/common/radix_sort.cl"
#include "kernels/opencl/common/merge_sort.cl"

typedef struct prt_cl_top_k_args {
    prt_cl_segments segments;
    int inner, k;
    unsigned largest, has_positions;
} prt_cl_top_k_args;

#define KEY_AT(position) (key_of(GET(input_HALF, 1, elements + (position)*stride)) ^ flip)

#if LOCAL_SIZE == 1
#define COUNT_ONE(counter) (counter)++
#else
#define COUNT_ONE(counter) atomic_inc(&(counter))
#endif

/* Puts the keys of the best `k` of `length` elements into `keys`, and their positions plus `first` into `winners`. */
INLINE void select_winners(global const input_TYPE *elements, int length, int stride, int first, int k, sort_key flip,
                           global sort_key *keys, global int *winners, local int *tallies, local int *scratch)
{
    /* `last` is the k-th key in the bits of `known`. Keys below it in those bits all win. Of the `equal` keys that
     * match it, the first `ties` win; so the search is over when that is all of them. */
    sort_key last = 0, known = 0;
    int ties = k, equal = length;

    for (int shift = KEY_BITS - 8; shift >= 0 && equal > ties; shift -= 8) {
        int byte = 0;

        FOR_INTERLEAVED(bin, 256)
            tallies[bin] = 0;
        BARRIER();
        FOR_INTERLEAVED(position, length) {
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

    FOR_CHUNK(position, length) {
        own_below += (KEY_AT(position) & known) < last;
        own_tied += (KEY_AT(position) & known) == last;
    }
    GROUP_SCAN(scratch, own_below, below, total, SUM);
    total = 0;
    GROUP_SCAN(scratch, own_tied, tied, total, SUM);
#endif
    FOR_CHUNK(position, length) {
        const sort_key key = KEY_AT(position);
        const bool is_below = (key & known) < last;

        if (is_below || ((key & known) == last && tied < ties)) {
            const int place = is_below ? below++ : k - ties + tied++;

            keys[place] = key;
            winners[place] = first + position;
        }
    }
}

KERNEL top_k(uint items, prt_cl_top_k_args args, OUTPUT(output), INPUT(input), OUTPUT(positions), OUTPUT(keys),
             OUTPUT(winners))
{
    local int scratch[LOCAL_SIZE];
    local int tallies[DIGITS * LOCAL_SIZE > 256 ? DIGITS * LOCAL_SIZE : 256];
    BEGIN_ITEM(item);
    uint outer = item;
    const int segment = take_coordinate(&outer, args.segments.count), first = segment * args.segments.span;
    const int slots = min(args.k, args.segments.span), capacity = args.segments.count * slots;
    const int start = 2 * outer * capacity, own_start = start + segment * slots;
    const int inner = take_coordinate(&outer, args.inner), source = outer * args.segments.length * args.inner + inner;

    /* Later rounds select from nothing. Skipping these barriers instead makes PoCL 3.1 compile the kernel wrongly. */
    const int length = ROUND == 0 ? min(args.segments.span, args.segments.length - first) : 0, k = min(args.k, length);

    select_winners(ADDRESS(input, source + first * args.inner), length, args.inner, first, k,
                   args.largest ? ~(sort_key)0 : 0, ADDRESS(keys, own_start), ADDRESS(winners, own_start), tallies,
                   scratch);
    sort_entries(ADDRESS(keys, own_start), ADDRESS(winners, own_start), k, capacity, tallies, scratch);
    if (ROUND > 0 && ROUND <= args.segments.merges)
        merge_segment(ADDRESS(keys, start), ADDRESS(winners, start), capacity, segment, ROUND - 1, args.segments.length,
                      args.segments.span, args.k);
    FOR_INTERLEAVED(slot, ROUND == PRT_CL_SORTED_ROUND(args.segments) ? min(slots, args.k - segment * slots) : 0) {
        const int target = (outer * args.k + segment * slots + slot) * args.inner + inner;
        const int winner = LOAD(winners, own_start + SORTED_HALF(args.segments, capacity) + slot);

        STORE(output, target, LOAD(input, source + winner * args.inner));
        if (args.has_positions)
            STORE(positions, target, winner);
    }
}
