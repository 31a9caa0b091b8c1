/* A team's stable sort of positions by unsigned keys, in global memory. */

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

    return (bits & ~TOP_BIT) > 0x7f800000 ? UINT_MAX : bits & TOP_BIT ? -bits : bits | TOP_BIT;
#else
    return LOWEST < 0 ? (sort_key)value ^ TOP_BIT : (sort_key)value;
#endif
}

/* `keys` and `positions` hold `count` entries, and have as many again of scratch after `capacity`. `tallies` has DIGITS
 * numbers for each member, and `shared` one. */
INLINE void sort_entries(global sort_key *keys, global int *positions, int count, int capacity, local int *tallies,
                         local int *shared)
{
    for (int shift = 0, from = 0; shift < KEY_BITS; shift += DIGIT_BITS, from = capacity - from) {
        const int to = capacity - from;
        int own_total = 0, before = 0, total = 0;

        for (int digit = 0; digit < DIGITS; digit++)
            tallies[digit * TEAM + MEMBER] = 0;
        MEET();
        FOR_STRETCH(entry, count)
            tallies[(keys[from + entry] >> shift) % DIGITS * TEAM + MEMBER]++;
        MEET();

        /* The tallies become places: by digit first, and then by member. */
        for (int i = 0; i < DIGITS; i++)
            own_total += tallies[MEMBER * DIGITS + i];
        SCAN_TEAM(shared, own_total, before, total, SUM)
        for (int i = 0; i < DIGITS; i++) {
            const int tally = tallies[MEMBER * DIGITS + i];

            tallies[MEMBER * DIGITS + i] = before;
            before += tally;
        }
        MEET();
        FOR_STRETCH(entry, count) {
            const sort_key key = keys[from + entry];
            const int place = to + tallies[(key >> shift) % DIGITS * TEAM + MEMBER]++;

            keys[place] = key;
            positions[place] = positions[from + entry];
        }
    }
    MEET();
}
