/* Open addressing with linear probing. The capacity is a power of two, and at most three quarters of it is used. */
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
static slot *probe(const prt_hash_table *table, const char *name, uint64_t hash)
{
    for (uint64_t position = hash;; position++) {
        slot *candidate = &table->slots[position & (table->capacity - 1)];

        if (!candidate->name || (candidate->hash == hash && strcmp(candidate->name, name) == 0))
            return candidate;
    }
}

static bool grow(prt_hash_table *table, prt_region *region)
{
    prt_hash_table larger = {.count = table->count, .capacity = PRT_MAX(2 * table->capacity, 8)};

    larger.slots = prt_region_allocate(region, larger.capacity, sizeof *larger.slots);
    if (!larger.slots)
        return false;
    for (size_t i = 0; i < table->capacity; i++)
        if (table->slots[i].name)
            *probe(&larger, table->slots[i].name, table->slots[i].hash) = table->slots[i];
    *table = larger;
    return true;
}

void *prt_hash_table_find(const prt_hash_table *table, const char *name)
{
    return table->count ? probe(table, name, hash_of(name))->item : NULL;
}

bool prt_hash_table_add(prt_hash_table *table, prt_region *region, const char *name, void *item)
{
    const uint64_t hash = hash_of(name);

    PRT_ASSERT(!prt_hash_table_find(table, name));
    if (table->count >= table->capacity / 4 * 3 && !grow(table, region))
        return false;
    *probe(table, name, hash) = (slot){name, item, hash};
    table->count++;
    return true;
}
