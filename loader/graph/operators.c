/* Choosing between a built-in operator and the application's, and listing the operators that are neither. */
#include <string.h>

#include "kernels/ops/common/custom.h"
#include "loader/graph/builder.h"

typedef struct prt_unsupported {
    const char *type;
    const char *node; /* the first that has the type */
    struct prt_unsupported *next;
} prt_unsupported;

const char *prt_canonical_domain(const char *domain)
{
    return strcmp(domain, "ai.onnx") == 0 ? "" : domain;
}

static prt_status note_unsupported(prt_builder *builder, const prt_node *node, const char *domain, const char *type)
{
    const char *qualified = prt_region_join(&builder->scratch, domain, *domain ? "." : "", type);

    if (!qualified)
        return prt_out_of_memory(builder->error);
    if (prt_hash_table_find(&builder->unsupported_types, qualified))
        return PRT_OK;

    prt_unsupported *entry = prt_region_allocate(&builder->scratch, 1, sizeof *entry);
    if (!entry || !prt_hash_table_add(&builder->unsupported_types, &builder->scratch, qualified, entry))
        return prt_out_of_memory(builder->error);
    *entry = (prt_unsupported){.type = qualified, .node = node->name};
    if (builder->last_unsupported)
        builder->last_unsupported->next = entry;
    else
        builder->first_unsupported = entry;
    builder->last_unsupported = entry;
    return PRT_OK;
}

static const prt_custom_definition *find_custom(const prt_options *options, const char *domain, const char *type)
{
    for (const prt_custom_definition *custom = options->custom_operators; custom; custom = custom->next)
        if (strcmp(custom->name, type) == 0 &&
            (!domain || strcmp(prt_canonical_domain(custom->domain), prt_canonical_domain(domain)) == 0))
            return custom;
    return NULL;
}

prt_status prt_builder_choose_operator(prt_builder *builder, prt_node *node, const char *domain, const char *type,
                                       const prt_operator *built_in)
{
    const prt_custom_definition *custom = find_custom(builder->options, domain, type);

    if (custom) {
        node->op = prt_describe_custom(custom, builder->region);
        node->opset = 1;
        return node->op ? PRT_OK : prt_out_of_memory(builder->error);
    }
    node->op = built_in;
    if (built_in)
        return PRT_OK;
    return note_unsupported(builder, node, domain ? prt_canonical_domain(domain) : "", type);
}

/* At its highest level of optimisation, ONNX Runtime changes the layout of images to suit the processor that it runs
 * on, with these operators. */
static bool is_for_one_processor(const char *type)
{
    static const char *const prefixes[] = {"com.microsoft.nchwc.", "com.ms.internal.nhwc.", "com.microsoft.Nhwc",
                                           "com.microsoft.QLinearConv"};

    for (size_t i = 0; i < PRT_COUNT(prefixes); i++)
        if (strncmp(type, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

static const char *find_advice(const prt_builder *builder)
{
    for (const prt_unsupported *entry = builder->first_unsupported; entry; entry = entry->next)
        if (is_for_one_processor(entry->type))
            return "ONNX Runtime saved this file for one machine's CPU. Use the original file, or save it again with "
                   "optimized_model_filepath and a graph_optimization_level of ORT_ENABLE_EXTENDED or lower. It has ";
    return builder->advice ? builder->advice : "";
}

prt_status prt_builder_report_unsupported(const prt_builder *builder)
{
    /* Lengths in the message, in bytes. */
    enum { MAX_NAME = 80, NODE_WORDS = sizeof " (node \"\")", SEPARATOR = 2, OTHER_WORDS = 64 };
    const size_t count = builder->unsupported_types.count;
    const size_t reserved = PRT_MIN(strlen(builder->model->label) + OTHER_WORDS, PRT_MESSAGE_CAPACITY / 2);
    const char *advice = find_advice(builder); /* it comes first, so that no cut can reach it */
    size_t room = PRT_MESSAGE_CAPACITY - reserved - strlen(advice);
    size_t full_length = 0;
    size_t listed = 0;

    if (count == 0)
        return PRT_OK;
    for (const prt_unsupported *entry = builder->first_unsupported; entry; entry = entry->next)
        full_length += SEPARATOR + strnlen(entry->type, MAX_NAME) + NODE_WORDS + strnlen(entry->node, MAX_NAME);

    /* If the whole list does not fit, it leaves out the nodes' names, and then the last types. */
    const bool with_nodes = full_length <= room;
    prt_error_set(builder->error, PRT_UNSUPPORTED, "%s%zu unsupported operator%s: ", advice, count,
                  count == 1 ? "" : "s");
    for (const prt_unsupported *entry = builder->first_unsupported; entry; entry = entry->next, listed++) {
        const size_t length = SEPARATOR + strnlen(entry->type, MAX_NAME);

        if (length > room) {
            prt_error_append(builder->error, " and %zu more", count - listed);
            break;
        }
        room -= length;
        prt_error_append(builder->error, "%s%.*s", listed ? ", " : "", MAX_NAME, entry->type);
        if (with_nodes)
            prt_error_append(builder->error, " (node \"%.*s\")", MAX_NAME, entry->node);
    }
    return PRT_UNSUPPORTED;
}
