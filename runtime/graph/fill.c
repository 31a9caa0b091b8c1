/* Filling memory with one element. */
#include "runtime/graph/fill.h"

#include <string.h>

#include "runtime/base/memory.h"

enum { PATTERN_BYTES = 32, MAX_PATTERN_FILL = 1024, LONGEST_PIECE = 16384 };

/* For an item of 1, 2, 4 or 8 bytes: a word that repeats it. */
static uint64_t repeating_word(const void *item, size_t size)
{
    uint16_t half;
    uint32_t single;
    uint64_t word;

    switch (size) {
    case sizeof half:
        memcpy(&half, item, sizeof half);
        return half * (UINT64_MAX / UINT16_MAX);
    case sizeof single:
        memcpy(&single, item, sizeof single);
        return single * (UINT64_MAX / UINT32_MAX);
    case sizeof word:
        memcpy(&word, item, sizeof word);
        return word;
    default:
        return *(const uint8_t *)item * (UINT64_MAX / UINT8_MAX);
    }
}

/* At least 8 bytes, and a multiple of the item. The last store overlaps the one before it. */
static void store_words(uint64_t word, size_t bytes, char *target)
{
    const uint64_t pattern[] = {word, word, word, word};
    size_t done = 0;

    for (; done + PATTERN_BYTES <= bytes; done += PATTERN_BYTES)
        memcpy(target + done, pattern, PATTERN_BYTES);
    for (; done < bytes; done += sizeof word)
        memcpy(target + PRT_MIN(done, bytes - sizeof word), &word, sizeof word);
}

/* After the first items it copies what it has written, in pieces that double until they would leave the cache. */
void prt_repeat_item(const void *item, size_t count, size_t size, void *target)
{
    const size_t bytes = count * size;
    size_t piece = size;

    if (bytes == 0)
        return;
    if (size <= sizeof(uint64_t) && (size & (size - 1)) == 0 && bytes >= sizeof(uint64_t)) {
        const uint64_t word = repeating_word(item, size);

        if (word == (word & UINT8_MAX) * (UINT64_MAX / UINT8_MAX)) {
            memset(target, (uint8_t)word, bytes);
            return;
        }
        piece = PRT_MIN(bytes, MAX_PATTERN_FILL);
        store_words(word, piece, target);
    } else {
        memcpy(target, item, piece);
    }
    for (size_t done = piece; done < bytes;) {
        memcpy((char *)target + done, target, PRT_MIN(piece, bytes - done));
        done += piece;
        if (piece < LONGEST_PIECE)
            piece = done;
    }
}
