/* Recording an application's custom operators in the options. */
#include "runtime/base/custom_definition.h"

#include <string.h>

#include "runtime/base/options.h"

static const char *copy_text(prt_region *region, const char *text)
{
    return prt_region_text(region, text, strlen(text));
}

bool prt_custom_copy(const prt_custom_definition *source, prt_region *region, prt_custom_definition *copy)
{
    size_t count = 0;

    while (source->attributes && source->attributes[count])
        count++;

    const char **attributes = prt_region_allocate(region, count + 1, sizeof *attributes);
    *copy = *source;
    copy->next = NULL;
    copy->attributes = attributes;
    copy->domain = copy_text(region, source->domain);
    copy->name = copy_text(region, source->name);

    bool copied = attributes && copy->domain && copy->name;
    for (size_t i = 0; copied && i < count; i++) {
        attributes[i] = copy_text(region, source->attributes[i]);
        copied = attributes[i] != NULL;
    }
    return copied;
}

bool prt_custom_takes(const prt_custom_definition *definition, const char *attribute)
{
    for (const char *const *name = definition->attributes; *name; name++)
        if (strcmp(*name, attribute) == 0)
            return true;
    return false;
}

prt_status prt_options_add_operator(prt_options *options, const char *domain, const char *name,
                                    const char *const *attributes, prt_operation_function *describe,
                                    prt_operation_function *run, void *user_data, prt_error *error)
{
    const prt_custom_definition given = {.domain = domain,
                                         .name = name,
                                         .attributes = attributes,
                                         .describe = describe,
                                         .run = run,
                                         .user_data = user_data};

    if (!options || !domain || !name || !*name || !run)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "a custom operator needs options, a domain, a name and `run`");
    options->custom_memory.allocator = &options->allocator;

    prt_custom_definition *added = prt_region_allocate(&options->custom_memory, 1, sizeof *added);
    if (!added || !prt_custom_copy(&given, &options->custom_memory, added))
        return prt_out_of_memory(error);
    added->next = options->custom_operators;
    options->custom_operators = added;
    return PRT_OK;
}
