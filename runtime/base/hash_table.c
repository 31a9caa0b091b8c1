#include "runtime/base/hash_table.h"

#include <string.h>

typedef struct prt_hash_slot {
    const char *name;
    void *item;
    uint64_t hash;
} slot;

/* FNV-1a, seeded with the address of code, which a file cannot know and so cannot aim collisions at. */
static uint64_t hash_of(const char *name)
{
    uint64_t hash = 0xcbf29ce484222325U ^ (uintptr_t)&prt_hash_table_find;

    for (; *name; name++)
        hash = (hash ^ (uint8_t)*name) * 0x100000001b3U;
    return hash ^ hash >> 32;
}

/* The slot that holds the name, or the free one where it belongs. */
static slot *probe(const prt_hash_table *names, const char *name, uint64_t hash)
{
    for (uint64_t position = hash;; position++) {
        slot *candidate = &names->slots[position & (names->capacity - 1)];

        if (!candidate->name || (candidate->hash == hash && strcmp(candidate->name, name) == 0))
            return candidate;
    }
}

static bool grow(prt_hash_table *names, prt_region *region)
{
    prt_hash_table larger = {.count = names->count, .capacity = PRT_MAX(2 * names->capacity, 8)};

    larger.slots = prt_region_allocate(region, larger.capacity, sizeof *larger.slots);
    if (!larger.slots)
        return false;
    for (size_t i = 0; i < names->capacity; i++)
        if (names->slots[i].name)
            *probe(&larger, names->slots[i].name, names->slots[i].hash) = names->slots[i];
    *names = larger;
    return true;
}

void *prt_hash_table_find(const prt_hash_table *names, const char *name)
{
    return names->count ? probe(names, name, hash_of(name))->item : NULL;
}

bool prt_hash_table_add(prt_hash_table *names, prt_region *region, const char *name, void *item)
{
    const uint64_t hash = hash_of(name);

    if (names->count >= names->capacity / 4 * 3 && !grow(names, region))
        return false;
    *probe(names, name, hash) = (slot){name, item, hash};
    names->count++;
    return true;
}
