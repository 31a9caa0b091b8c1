/* Where an item's new tokens are among all of its tokens: see prt_token_range. With HAS_COUNTS, the tensor `counts` has
 * a number for each item. */

#if HAS_COUNTS
#define GIVEN_COUNT(place) ((wide_index)LOAD(counts, place) + args.tokens.count_offset)
#else
#define GIVEN_COUNT(place) (wide_index) args.tokens.limit
#endif

/* Declares the count, which is clamped, and the position of the first new token. */
#define FIND_TOKENS(place)                                                                           \
    const int token_count = clamp(GIVEN_COUNT(place), (wide_index)0, (wide_index)args.tokens.limit); \
    const int first_token =                                                                          \
        HAS_COUNTS && args.tokens.ends_at_count ? token_count - args.tokens.new_count : args.tokens.first
