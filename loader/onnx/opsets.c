/* Domains and their imported opsets, and which built-in operator a node message names. */
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "kernels/ops/registry.h"
#include "loader/onnx/reader.h"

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

prt_status prt_read_imports(const prt_builder *builder, PrtOnnx__Import *const *imports, size_t count,
                            prt_opsets *opsets)
{
    prt_opsets highest = {0};

    for (size_t i = 0; i < count; i++) {
        const char *name = *imports[i]->domain ? imports[i]->domain : "ai.onnx";
        const int64_t version = imports[i]->version;
        prt_domain domain = PRT_DOMAIN_onnx;

        if (!find_domain(name, &domain))
            continue;
        if (version < 1 || version > INT_MAX)
            return prt_fail(builder->error, PRT_INVALID_MODEL, "it imports %s at the impossible opset %" PRId64, name,
                            version);
        if (version <= highest.versions[domain])
            continue;
        highest.versions[domain] = (int)version;
        if (version > domains[domain].newest && version != opsets->versions[domain])
            prt_warn(
                builder->options,
                "%s: opset %d of %s is newer than this library, which gives its operators their meaning in opset %d",
                builder->model->label, (int)version, name, domains[domain].newest);
        opsets->versions[domain] = (int)version;
    }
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

static prt_status choose_opset(const prt_opsets *opsets, prt_node *node, prt_error *error)
{
    const prt_operator *op = node->op;

    node->opset = opsets->versions[op->domain];
    if (node->opset == 0 && op->domain == PRT_DOMAIN_onnx)
        return prt_fail(error, PRT_INVALID_MODEL, "the model imports no opset for it, so the file may be truncated");

    /* ONNX Runtime's optimiser wrote LayerNormalization into the default domain before the standard had it. */
    if (node->opset == 0 || strcmp(op->name, "LayerNormalization") == 0)
        node->opset = PRT_MAX(node->opset, PRT_MAX(op->since, 1));
    if (node->opset < op->since)
        return prt_fail(error, PRT_INVALID_MODEL, "the operator exists from opset %d, but the model imports opset %d",
                        op->since, node->opset);
    return PRT_OK;
}

prt_status prt_read_operator(const prt_onnx_scope *scope, const PrtOnnx__Node *message, prt_node *node)
{
    prt_builder *builder = scope->reader->builder;

    if (!*message->type)
        return prt_fail(builder->error, PRT_INVALID_MODEL, "it names no operator");
    PRT_TRY(prt_builder_choose_operator(builder, node, message->domain, message->type, find_built_in(message)));
    if (prt_builder_has_unsupported(builder) || node->op->domain == PRT_DOMAIN_custom)
        return PRT_OK;
    return choose_opset(scope->opsets, node, builder->error);
}
