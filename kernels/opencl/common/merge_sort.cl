/* Stable merging of a row's sorted segments, of which only the first `limit` entries matter. Each segment has
 * min(limit, span) slots for its entries. A run is 2^level neighbouring segments, whose entries fill its first slots.
 *
 * Round 0 sorts each segment, and each of the next `merges` rounds joins pairs of runs. The entries move back and forth
 * between two halves of the workspace, which are `capacity` apart. */

/* Where the whole row ends up. */
#define SORTED_HALF(segments, capacity) ((segments).merges % 2 * (capacity))

/* How many of the sorted keys go before `key`. */
INLINE int rank_among(global const sort_key *keys, int count, sort_key key, bool ties_go_before)
{
    int low = 0;

    while (low < count) {
        const int middle = low + (count - low) / 2;

        if (keys[middle] < key || (keys[middle] == key && ties_go_before))
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* Moves the entries in one segment's slots to their places in the joined run. */
INLINE void merge_segment(global sort_key *keys, global int *positions, int capacity, int segment, int level,
                          int length, int span, int limit)
{
    const int from = level % 2 * capacity, to = capacity - from;
    const int slots = min(limit, span), run_slots = slots << level, run_span = span << level;
    const int run = segment >> level, other_run = run ^ 1;
    const int count = min(length - run * run_span, min(limit, run_span));
    const int other_count = clamp(length - other_run * run_span, 0, min(limit, run_span));
    const int first = segment * slots - run * run_slots;

    FOR_INTERLEAVED(slot, min(slots, count - first)) {
        const int source = from + segment * slots + slot;
        const sort_key key = keys[source];
        const int rank = first + slot + rank_among(keys + from + other_run * run_slots, other_count, key, run % 2);

        if (rank < limit) {
            keys[to + (run & ~1) * run_slots + rank] = key;
            positions[to + (run & ~1) * run_slots + rank] = positions[source];
        }
    }
}
