/* The record is a series of sections, the newest first. Each is a heading and then its choices. */
#include "loader/plan/tuning/store.h"

#include <string.h>

enum { MAX_SECTIONS = 64 };

typedef struct heading {
    uint64_t inputs, count, compared_steps, moved_steps;
    double default_seconds, tuned_seconds;
} heading;

_Static_assert(sizeof(heading) == 48 && sizeof(prt_choice) == 16, "the cache holds these as they are");

typedef struct reader {
    const char *bytes;
    size_t size, position, section_count;
} reader;

/* The next section's choices, or NULL if no whole one is left. */
static const void *read_section(reader *record, heading *found)
{
    const size_t rest = record->size - record->position;

    if (rest < sizeof *found || record->section_count == MAX_SECTIONS)
        return NULL;

    const char *start = record->bytes + record->position;
    memcpy(found, start, sizeof *found);
    if (found->count > (rest - sizeof *found) / sizeof(prt_choice))
        return NULL;
    record->position += sizeof *found + (size_t)found->count * sizeof(prt_choice);
    record->section_count++;
    return start + sizeof *found;
}

/* Returns the section's bytes. */
static size_t write_section(char *target, const heading *section, const void *items)
{
    const size_t item_bytes = (size_t)section->count * sizeof(prt_choice);

    memcpy(target, section, sizeof *section);
    memcpy(target + sizeof *section, items, item_bytes);
    return sizeof *section + item_bytes;
}

static reader open_record(const prt_options *options, const prt_cache_key *key)
{
    size_t size = 0;
    const char *bytes = prt_cache_read(options, key, &size);

    return (reader){.bytes = bytes, .size = bytes ? size : 0};
}

static prt_choices *choices_of(const heading *section, const void *items, prt_region *region)
{
    prt_choices *choices = prt_allocate_choices(region, (size_t)section->count);

    if (!choices)
        return NULL;
    choices->inputs = section->inputs;
    choices->count = (size_t)section->count;
    choices->report = (prt_tuning_report){.is_from_cache = true,
                                          .compared_steps = (size_t)section->compared_steps,
                                          .moved_steps = (size_t)section->moved_steps,
                                          .default_seconds = section->default_seconds,
                                          .tuned_seconds = section->tuned_seconds};
    memcpy(choices->items, items, choices->count * sizeof *choices->items);
    prt_finish_choices(choices);
    return choices;
}

prt_choices *prt_load_choices(const prt_options *options, const prt_cache_key *key, prt_region *region)
{
    reader record = open_record(options, key);
    prt_choices *first = NULL, **link = &first;
    heading section;

    for (const void *items; (items = read_section(&record, &section)) != NULL; link = &(*link)->next) {
        *link = choices_of(&section, items, region);
        if (!*link)
            break;
    }
    prt_release(&options->allocator, (void *)record.bytes);
    return first;
}

void prt_save_choices(const prt_options *options, const prt_cache_key *key, const prt_choices *choices)
{
    const prt_tuning_report *report = &choices->report;
    heading section = {.inputs = choices->inputs,
                       .count = choices->count,
                       .compared_steps = report->compared_steps,
                       .moved_steps = report->moved_steps,
                       .default_seconds = report->default_seconds,
                       .tuned_seconds = report->tuned_seconds};
    reader old = open_record(options, key);
    char *bytes = prt_allocate(&options->allocator, sizeof section + choices->count * sizeof(prt_choice) + old.size, 1);

    if (bytes) {
        size_t size = write_section(bytes, &section, choices->items);

        old.section_count = 1;
        for (const void *items; (items = read_section(&old, &section)) != NULL;)
            if (section.inputs != choices->inputs)
                size += write_section(bytes + size, &section, items);
        prt_cache_write(options, key, bytes, size);
    }
    prt_release(&options->allocator, bytes);
    prt_release(&options->allocator, (void *)old.bytes);
}
