/* Makes copies of a node with other values for the attributes that converters get wrong. */
#include "bench/checker/golden/alternatives.h"

#include "kernels/ops/image/resize.h"
#include "runtime/base/assertion.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static prt_node *copy_node(const prt_node *node, prt_region *region)
{
    prt_node *copy = memcpy(ALLOCATE(region, 1, prt_node), node, sizeof *node);
    copy->origin = copy;
    return copy;
}

/* ---- Resizing: by its parameters, since the older operators have no attributes for the modes ---- */

static const char *label_resize(const prt_resize_params *params, const prt_resize_params *written, prt_region *region)
{
    const char *label = prt_coordinate_mode_names[params->coordinates];

    if (params->mode == PRT_RESIZE_NEAREST)
        label = format_text(region, "%s + %s", label, prt_nearest_mode_names[params->nearest]);
    if (params->mode == PRT_RESIZE_CUBIC)
        label = format_text(region, "%s + cubic_coeff_a=%g", label, params->cubic_coefficient);
    if (params->mode != written->mode)
        label = format_text(region, "mode=%s + %s", prt_resize_mode_names[params->mode], label);
    if (params->antialias != written->antialias)
        label = format_text(region, "%s + antialias=%d", label, params->antialias);
    return label;
}

static void add_resize(alternative_list *alternatives, const prt_node *node, prt_resize_params params,
                       prt_region *region)
{
    const prt_resize_params *written = node->params;
    const char *label = label_resize(&params, written, region);

    if (strcmp(label, alternatives->as_written) == 0)
        return;
    prt_node *copy = copy_node(node, region);
    params.as_tensorflow = false;
    copy->params = memcpy(ALLOCATE(region, 1, prt_resize_params), &params, sizeof params);
    *APPEND(region, alternatives->items, alternatives->count) = (alternative){label, copy};
}

static void vary_coordinates(alternative_list *alternatives, const prt_node *node, prt_resize_params params,
                             prt_region *region)
{
    const int roundings = params.mode == PRT_RESIZE_NEAREST ? PRT_NEAREST_MODE_COUNT : 1;
    const bool crops = params.coordinates == PRT_COORDINATES_TF_CROP_AND_RESIZE;

    for (int coordinates = 0; coordinates < PRT_COORDINATE_MODE_COUNT; coordinates++) {
        /* Cropping takes an input of its own, so it is no alternative to the other modes, nor they to it. */
        if (crops != (coordinates == PRT_COORDINATES_TF_CROP_AND_RESIZE))
            continue;
        for (int rounding = 0; rounding < roundings; rounding++) {
            params.coordinates = (prt_coordinate_mode)coordinates;
            params.nearest = (prt_nearest_mode)rounding;
            add_resize(alternatives, node, params, region);
        }
    }
}

static alternative_list resize_alternatives(const prt_node *node, prt_region *region)
{
    PRT_ASSERT(node->op->family == PRT_FAMILY_RESIZE);
    const prt_resize_params *written = node->params;
    alternative_list alternatives = {.as_written = label_resize(written, written, region)};
    prt_resize_params other = *written;

    vary_coordinates(&alternatives, node, *written, region);
    if (written->mode == PRT_RESIZE_CUBIC) {
        other.cubic_coefficient = written->cubic_coefficient == -0.5F ? -0.75F : -0.5F;
        vary_coordinates(&alternatives, node, other, region);
    }
    other = *written;
    other.antialias = !written->antialias;
    if (written->mode != PRT_RESIZE_NEAREST)
        add_resize(&alternatives, node, other, region);
    other.antialias = false;
    other.mode = written->mode == PRT_RESIZE_LINEAR ? PRT_RESIZE_NEAREST : PRT_RESIZE_LINEAR;
    vary_coordinates(&alternatives, node, other, region);
    return alternatives;
}

/* ---- The rest: by their attributes ---- */

/* The first choice is the default. One that begins with a digit is an integer. */
typedef struct error_prone_attribute {
    const char *operators, *name;
    const char *choices[4];
} error_prone_attribute;

static const error_prone_attribute error_prone_attributes[] = {
    {" Conv ConvTranspose QLinearConv ConvInteger MaxPool AveragePool LpPool ",
     "auto_pad",
     {"NOTSET", "SAME_UPPER", "SAME_LOWER"}},
    {" MaxPool AveragePool LpPool ", "ceil_mode", {"0", "1"}},
    {" AveragePool ", "count_include_pad", {"0", "1"}},
    {" DepthToSpace ", "mode", {"DCR", "CRD"}},
    {" Pad ", "mode", {"constant", "reflect", "edge"}},
    {" Gelu ", "approximate", {"none", "tanh"}},
    {" GridSample ", "align_corners", {"0", "1"}},
    {" RoiAlign ", "coordinate_transformation_mode", {"half_pixel", "output_half_pixel"}},
    {" NonMaxSuppression ", "center_point_box", {"0", "1"}},
    {" GRU ", "linear_before_reset", {"0", "1"}},
};

static const char *written_choice(const prt_node *node, const error_prone_attribute *entry, prt_region *region)
{
    const prt_attribute *given = attribute_named(node, entry->name);

    if (given && given->type == PRT_ATTRIBUTE_INT)
        return format_text(region, "%" PRId64, given->ints[0]);
    if (given && given->type == PRT_ATTRIBUTE_STRING && given->strings[0].length > 0)
        return format_text(region, "%.*s", (int)PRT_MIN(given->strings[0].length, 40U), given->strings[0].text);
    return entry->choices[0];
}

/* Explicit padding can stand for the wrong SAME only where the two differ: with a stride, or when it is uneven. */
static bool may_mean_same(const prt_node *node, const char *auto_pad)
{
    const prt_attribute *strides = attribute_named(node, "strides"), *pads = attribute_named(node, "pads");

    if (strncmp(auto_pad, "SAME", 4) == 0)
        return true;
    if (!pads || pads->type != PRT_ATTRIBUTE_INTS)
        return false;
    bool is_padded = false, is_strided = false;
    for (size_t i = 0; i < pads->count / 2; i++) {
        if (pads->ints[i] != pads->ints[i + pads->count / 2])
            return true;
        is_padded |= pads->ints[i] > 0;
        is_strided |= strides && i < strides->count && strides->ints[i] > 1;
    }
    return is_padded && is_strided;
}

const prt_node *with_attribute(const prt_node *node, const prt_attribute *attribute, prt_region *region)
{
    prt_attribute *attributes = ALLOCATE(region, node->attribute_count + 1, prt_attribute);
    prt_node *copy = copy_node(node, region);
    size_t count = 0;

    for (size_t i = 0; i < node->attribute_count; i++) {
        const char *name = attribute->name, *other = node->attributes[i].name;
        if (strcmp(other, name) != 0 && (strcmp(name, "auto_pad") != 0 || strcmp(other, "pads") != 0))
            attributes[count++] = node->attributes[i];
    }
    attributes[count] = *attribute;
    copy->attributes = attributes;
    copy->attribute_count = count + 1;
    return prt_parse_node(copy, region, NULL) == PRT_OK ? copy : NULL;
}

static const prt_node *with_choice(const prt_node *node, const char *name, const char *choice, prt_region *region)
{
    prt_attribute attribute = {.name = name, .count = 1};

    if (*choice >= '0' && *choice <= '9') {
        int64_t *number = ALLOCATE(region, 1, int64_t);
        *number = strtol(choice, NULL, 10);
        attribute.type = PRT_ATTRIBUTE_INT;
        attribute.ints = number;
    } else {
        prt_string *text = ALLOCATE(region, 1, prt_string);
        *text = (prt_string){choice, strlen(choice)};
        attribute.type = PRT_ATTRIBUTE_STRING;
        attribute.strings = text;
    }
    return with_attribute(node, &attribute, region);
}

static const char *describe_written(const prt_node *node, const error_prone_attribute *entry, const char *written,
                                    prt_region *region)
{
    const prt_attribute *pads = attribute_named(node, "pads");
    text_list numbers = {0};

    if (strcmp(entry->name, "auto_pad") != 0 || strcmp(written, "NOTSET") != 0 || !pads)
        return format_text(region, "%s=%s", entry->name, written);
    for (size_t i = 0; i < pads->count; i++)
        *APPEND(region, numbers.items, numbers.count) = format_text(region, "%" PRId64, pads->ints[i]);
    return format_text(region, "pads=[%s]", join_texts(region, numbers, ", "));
}

static const char *joined_label(const char *first, const char *second, prt_region *region)
{
    return first ? format_text(region, "%s + %s", first, second) : second;
}

/* Combines each other choice with the node as written, and with every alternative so far. */
static void vary_attribute(alternative_list *alternatives, const prt_node *node, const error_prone_attribute *entry,
                           prt_region *region)
{
    const char *written = written_choice(node, entry, region);
    const bool is_padding = strcmp(entry->name, "auto_pad") == 0;
    const size_t earlier = alternatives->count;

    if (is_padding && !may_mean_same(node, written))
        return;
    alternatives->as_written =
        joined_label(alternatives->as_written, describe_written(node, entry, written, region), region);

    /* NOTSET is no alternative, because it would need pads to be made up. */
    const size_t first_choice = is_padding ? 1 : 0;
    for (const char *const *choice = entry->choices + first_choice; *choice; choice++)
        for (size_t i = 0; i <= earlier && strcmp(*choice, written) != 0; i++) {
            const alternative base = i == 0 ? (alternative){NULL, node} : alternatives->items[i - 1];
            const alternative made = {
                joined_label(base.label, format_text(region, "%s=%s", entry->name, *choice), region),
                with_choice(base.node, entry->name, *choice, region)};
            if (made.node)
                *APPEND(region, alternatives->items, alternatives->count) = made;
        }
}

alternative_list alternatives_of(const prt_node *node, prt_region *region)
{
    alternative_list alternatives = {0};

    if (node->op->family == PRT_FAMILY_RESIZE)
        return resize_alternatives(node, region);
    const char *word = format_text(region, " %s ", node->op->name);
    for (size_t i = 0; i < PRT_COUNT(error_prone_attributes); i++)
        if (strstr(error_prone_attributes[i].operators, word))
            vary_attribute(&alternatives, node, &error_prone_attributes[i], region);
    return alternatives;
}
