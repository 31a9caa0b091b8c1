/* Domains, opsets, and finding the operator that a node names. */
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "kernels/ops/common/custom.h"
#include "kernels/ops/registry.h"
#include "loader/onnx/loader.h"

typedef struct prt_unsupported {
    const char *type, *node;
    struct prt_unsupported *next;
} unsupported;

static const struct {
    const char *name;
    int newest; /* the last version whose meaning the library knows */
} domains[PRT_DOMAIN_internal] = {
    [PRT_DOMAIN_onnx] = {"", 29},
    [PRT_DOMAIN_ml] = {"ai.onnx.ml", 5},
    [PRT_DOMAIN_preview] = {"ai.onnx.preview", 1},
    [PRT_DOMAIN_tensorflow] = {"ai.onnx.converters.tensorflow", INT_MAX},
    [PRT_DOMAIN_microsoft] = {"com.microsoft", 1},
};

const char *prt_canonical_domain(const char *domain)
{
    return strcmp(domain, "ai.onnx") == 0 ? "" : domain;
}

static bool find_domain(const char *name, prt_domain *domain)
{
    for (size_t i = 0; i < PRT_COUNT(domains); i++) {
        if (strcmp(prt_canonical_domain(name), domains[i].name) == 0) {
            *domain = (prt_domain)i;
            return true;
        }
    }
    return false;
}

prt_status prt_read_imports(prt_loader *loader, PrtOnnx__Import *const *imports, size_t count, prt_opsets *opsets)
{
    prt_opsets highest = {0};

    for (size_t i = 0; i < count; i++) {
        const char *name = *imports[i]->domain ? imports[i]->domain : "ai.onnx";
        const int64_t version = imports[i]->version;
        prt_domain domain = PRT_DOMAIN_onnx;

        if (!find_domain(name, &domain))
            continue;
        if (version < 1 || version > INT_MAX)
            return prt_fail(loader->error, PRT_INVALID_MODEL, "it imports %s at the impossible opset %" PRId64, name,
                            version);
        if (version <= highest.versions[domain])
            continue;
        highest.versions[domain] = (int)version;
        if (version > domains[domain].newest && version != opsets->versions[domain])
            prt_warn(
                loader->options,
                "%s: opset %d of %s is newer than this library, which gives its operators their meaning in opset %d",
                loader->files.model->label, (int)version, name, domains[domain].newest);
        opsets->versions[domain] = (int)version;
    }
    return PRT_OK;
}

static prt_status note_unsupported(prt_loader *loader, const PrtOnnx__Node *message, const prt_node *node)
{
    const char *domain = prt_canonical_domain(message->domain);
    const char *type = prt_region_join(&loader->scratch, domain, *domain ? "." : "", message->type);

    if (!type)
        return prt_out_of_memory(loader->error);
    if (prt_hash_table_find(&loader->unsupported_types, type))
        return PRT_OK;

    unsupported *entry = prt_duplicate(&loader->scratch, &(unsupported){type, node->name, NULL}, 1, sizeof *entry);
    if (!entry || !prt_hash_table_add(&loader->unsupported_types, &loader->scratch, type, entry))
        return prt_out_of_memory(loader->error);
    *(loader->last_unsupported ? &loader->last_unsupported->next : &loader->first_unsupported) = entry;
    loader->last_unsupported = entry;
    return PRT_OK;
}

/* tf2onnx leaves the nodes that it does not convert in its own domain, the default one, or one that its user chose. */
static const prt_operator *find_built_in(const PrtOnnx__Node *message)
{
    prt_domain domain = PRT_DOMAIN_tensorflow;

    if (!find_domain(message->domain, &domain) || domain != PRT_DOMAIN_onnx)
        return prt_find_operator(domain, message->type);

    /* The standard's Unpack has a second input, and another meaning. */
    const bool is_tensorflow_unpack = strcmp(message->type, "Unpack") == 0 && message->n_inputs == 1;
    const prt_operator *op = is_tensorflow_unpack ? NULL : prt_find_operator(domain, message->type);
    return op ? op : prt_find_operator(PRT_DOMAIN_tensorflow, message->type);
}

static const prt_custom_definition *find_custom(const prt_loader *loader, const PrtOnnx__Node *message)
{
    const prt_custom_definition *custom = loader->options->custom_operators;

    while (custom && (strcmp(custom->name, message->type) != 0 ||
                      strcmp(prt_canonical_domain(custom->domain), prt_canonical_domain(message->domain)) != 0))
        custom = custom->next;
    return custom;
}

static prt_status choose_opset(const prt_scope *scope, prt_node *node)
{
    const prt_operator *op = node->op;

    node->opset = scope->opsets->versions[op->domain];
    if (node->opset == 0 && op->domain == PRT_DOMAIN_onnx)
        return prt_fail(scope->loader->error, PRT_INVALID_MODEL,
                        "the model imports no opset for it, so the file may be truncated");

    /* ONNX Runtime's optimiser wrote LayerNormalization into the default domain before the standard had it. */
    if (node->opset == 0 || strcmp(op->name, "LayerNormalization") == 0)
        node->opset = PRT_MAX(node->opset, PRT_MAX(op->since, 1));
    if (node->opset < op->since)
        return prt_fail(scope->loader->error, PRT_INVALID_MODEL,
                        "the operator exists from opset %d, but the model imports opset %d", op->since, node->opset);
    return PRT_OK;
}

prt_status prt_choose_operator(prt_scope *scope, const PrtOnnx__Node *message, prt_node *node)
{
    if (!*message->type)
        return prt_fail(scope->loader->error, PRT_INVALID_MODEL, "it names no operator");

    const prt_custom_definition *custom = find_custom(scope->loader, message);
    if (custom) {
        node->op = prt_describe_custom(custom, scope->loader->region);
        node->opset = 1;
        return node->op ? PRT_OK : prt_out_of_memory(scope->loader->error);
    }
    node->op = find_built_in(message);
    if (!node->op)
        return note_unsupported(scope->loader, message, node);
    return scope->loader->first_unsupported ? PRT_OK : choose_opset(scope, node);
}

prt_status prt_report_unsupported(const prt_loader *loader)
{
    enum { LONGEST_NAME = 80, NODE_WORDS = sizeof " (node \"\")", SEPARATOR = 2, OTHER_WORDS = 64 };
    const size_t count = loader->unsupported_types.count;
    const size_t reserved = PRT_MIN(strlen(loader->files.model->label) + OTHER_WORDS, PRT_MESSAGE_CAPACITY / 2);
    size_t room = PRT_MESSAGE_CAPACITY - reserved;
    size_t full_length = 0;
    size_t listed = 0;

    if (count == 0)
        return PRT_OK;
    for (const unsupported *entry = loader->first_unsupported; entry; entry = entry->next)
        full_length += SEPARATOR + strnlen(entry->type, LONGEST_NAME) + NODE_WORDS + strnlen(entry->node, LONGEST_NAME);

    /* Where not everything fits, the nodes' names go first. */
    const bool with_nodes = full_length <= room;
    prt_error_set(loader->error, PRT_UNSUPPORTED, "%zu unsupported operator%s: ", count, count == 1 ? "" : "s");
    for (const unsupported *entry = loader->first_unsupported; entry; entry = entry->next, listed++) {
        const size_t length = SEPARATOR + strnlen(entry->type, LONGEST_NAME);

        if (length > room) {
            prt_error_append(loader->error, " and %zu more", count - listed);
            break;
        }
        room -= length;
        prt_error_append(loader->error, "%s%.*s", listed ? ", " : "", LONGEST_NAME, entry->type);
        if (with_nodes)
            prt_error_append(loader->error, " (node \"%.*s\")", LONGEST_NAME, entry->node);
    }
    return PRT_UNSUPPORTED;
}
