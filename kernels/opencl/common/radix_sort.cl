/* A work-group's stable radix sort of positions by unsigned keys of KEY_BITS bits, in global memory. */

#if KEY_BITS == 64
typedef ulong sort_key;
#else
typedef uint sort_key;
#endif

#define TOP_BIT ((sort_key)1 << (KEY_BITS - 1))
#define DIGIT_BITS 4
#define DIGITS (1 << DIGIT_BITS)

/* Keys rise as the numbers do. 0 equals -0, and NaN is above everything. */
INLINE sort_key key_of(NUMBER value)
{
#if IS_REAL
    const uint bits = as_uint(value);
    const bool is_nan = (bits & ~TOP_BIT) > as_uint(INFINITY);
    const uint ordered = bits & TOP_BIT ? -bits : bits | TOP_BIT;

    return is_nan ? UINT_MAX : ordered;
#else
    return LOWEST < 0 ? (sort_key)value ^ TOP_BIT : (sort_key)value;
#endif
}

/* Where this work-item counts the keys that have this one's digit. */
INLINE int tally_of(sort_key key, int shift)
{
    return (key >> shift) % DIGITS * LOCAL_SIZE + LOCAL_ID;
}

/* `keys` and `positions` hold `count` entries, and have as many again of scratch from `capacity` on. Each pass sorts by
 * one digit into the other half; their number is even, so the result ends up in the first. `tallies` has DIGITS numbers
 * for each work-item, and `scratch` has one. */
INLINE void sort_entries(global sort_key *keys, global int *positions, int count, int capacity, local int *tallies,
                         local int *scratch)
{
    const int bits = count > 1 ? KEY_BITS : 0;

    for (int shift = 0, from = 0; shift < bits; shift += DIGIT_BITS, from = capacity - from) {
        const int to = capacity - from;
        int own_total = 0, before = 0, total = 0;

        for (int digit = 0; digit < DIGITS; digit++)
            tallies[digit * LOCAL_SIZE + LOCAL_ID] = 0;
        BARRIER();
        FOR_CHUNK(entry, count)
            tallies[tally_of(keys[from + entry], shift)]++;
        BARRIER();

        /* The tallies become places: by digit first, and then by work-item. */
        for (int i = 0; i < DIGITS; i++)
            own_total += tallies[LOCAL_ID * DIGITS + i];
        GROUP_SCAN(scratch, own_total, before, total, SUM);
        for (int i = 0; i < DIGITS; i++) {
            const int tally = tallies[LOCAL_ID * DIGITS + i];

            tallies[LOCAL_ID * DIGITS + i] = before;
            before += tally;
        }
        BARRIER();
        FOR_CHUNK(entry, count) {
            const sort_key key = keys[from + entry];
            const int place = to + tallies[tally_of(key, shift)]++;

            keys[place] = key;
            positions[place] = positions[from + entry];
        }
    }
    BARRIER();
}
