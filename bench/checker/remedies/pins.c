/* Copies options with other pins, and writes pins as a placement file. */
#include "bench/checker/remedies/pins.h"

#include "bench/common/console.h"
#include "bench/common/files.h"
#include "bench/common/text.h"

#include <string.h>

prt_options *copy_options(const prt_options *options)
{
    prt_options *copy = NULL;
    prt_error error;

    stop_on_failure(prt_options_create(&options->allocator, &copy, &error), &error);
    stop_on_failure(prt_options_copy(options, copy, &error), &error);
    return copy;
}

static void pin(prt_options *options, const char *name, prt_placement placement)
{
    prt_error error;
    stop_on_failure(prt_options_add_pin(options, name, placement, &error), &error);
}

static bool holds_node_named(const prt_node *const *nodes, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < nodes[i]->body_count; j++)
            if (holds_node_named(nodes[i]->bodies[j].nodes, nodes[i]->bodies[j].node_count, name))
                return true;
        if (strcmp(nodes[i]->name, name) == 0)
            return true;
    }
    return false;
}

prt_options *options_for_nodes(const prt_options *options, node_list nodes)
{
    prt_options *copy = copy_options(options);

    prt_options_truncate_pins(copy, 0);
    for (size_t i = 0; i < options->pin_count; i++)
        if (holds_node_named(nodes.items, nodes.count, options->pins[i].name))
            pin(copy, options->pins[i].name, options->pins[i].placement);
    return copy;
}

void pin_nodes(prt_options *options, node_list nodes, prt_placement placement)
{
    for (size_t i = 0; i < nodes.count; i++)
        pin(options, nodes.items[i]->name, placement);
}

static const prt_pin *last_pin_of(const prt_options *options, const char *name)
{
    for (size_t i = options->pin_count; i-- > 0;)
        if (strcmp(options->pins[i].name, name) == 0)
            return &options->pins[i];
    return NULL;
}

prt_placement placement_of(const prt_options *options, const char *name)
{
    const prt_pin *found = last_pin_of(options, name);
    return found ? found->placement : prt_default_placement(options);
}

short_text placement_text(prt_placement placement)
{
    static const char *const backends[] = {[PRT_BACKEND_REF] = "ref",
                                           [PRT_BACKEND_CPU] = "cpu",
                                           [PRT_BACKEND_XNNPACK] = "xnnpack",
                                           [PRT_BACKEND_GPU] = "gpu"};
    const char *precision = placement.precision == PRT_PRECISION_FP16 ? ":fp16" : ":fp32";
    short_text made;

    snprintf(made.text, sizeof made.text, "%s%s%s", backends[placement.backend],
             placement.backend == PRT_BACKEND_GPU || placement.precision == PRT_PRECISION_FP16 ? precision : "",
             placement.forbid_winograd ? ":no-winograd" : "");
    return made;
}

size_t effective_pins(const prt_options *options, size_t first, prt_pin **pins, prt_region *region)
{
    size_t count = 0;

    *pins = ALLOCATE(region, options->pin_count, prt_pin);
    for (const prt_pin *each = options->pins + first; each != options->pins + options->pin_count; each++)
        if (last_pin_of(options, each->name) == each)
            (*pins)[count++] = (prt_pin){format_text(region, "%s", each->name), each->placement};
    return count;
}

static void put_name(FILE *stream, const char *name)
{
    bool needs_no_quotes = true;

    for (const unsigned char *at = (const unsigned char *)name; *at; at++)
        needs_no_quotes &= *at > ' ' && *at < 0x7f && !strchr("\"#\\", *at);
    if (needs_no_quotes) {
        fputs(name, stream);
        return;
    }
    fputc('"', stream);
    for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
        if (*at < ' ' || *at == 0x7f)
            fprintf(stream, "\\x%02x", *at);
        else if (*at == '"' || *at == '\\')
            fprintf(stream, "\\%c", *at);
        else
            fputc(*at, stream);
    }
    fputc('"', stream);
}

void write_placement_file(const prt_options *options, const char *comment, const char *path)
{
    prt_region region = new_region();
    prt_pin *pins = NULL;
    const size_t count = effective_pins(options, 0, &pins, &region);
    buffered_file file;
    FILE *stream = open_buffered_file(&file);

    fputs("plumbrt-placement 1\n# ", stream);
    put_text(stream, comment, FOR_TERMINAL);
    fputc('\n', stream);
    for (size_t i = 0; i < count; i++) {
        fprintf(stream, "%s ", placement_text(pins[i].placement).text);
        put_name(stream, pins[i].name);
        fputc('\n', stream);
    }
    commit_buffered_file(&file, path);
    prt_region_release(&region);
}
