/* Recognises a decoder's inputs and its logits. */
#include "bench/state/roles.h"

#include "bench/common/console.h"
#include "runtime/graph/model.h"

#include <string.h>

static const struct {
    const char *name;
    input_role role;
} known_names[] = {
    {"input_ids", ROLE_IDS},
    {"position_ids", ROLE_POSITIONS},
    {"cache_position", ROLE_SLOTS},
    {"token_type_ids", ROLE_TOKEN_TYPES},
    {"attention_mask", ROLE_MASK},
    {"use_cache_branch", ROLE_USES_CACHE},
    {"write_indices", ROLE_PAST_LENGTH},
    {"past_sequence_length", ROLE_PAST_LENGTH},
    {"past_seq_len", ROLE_PAST_LENGTH},
    {"nonpad_kv_seqlen", ROLE_TOTAL_LENGTH},
    {"total_sequence_length", ROLE_TOTAL_LENGTH},
    {"total_seq_len", ROLE_TOTAL_LENGTH},
    {"seqlens_k", ROLE_LAST_SLOT},
};

static const char decoder_prefix[] = "decoder_";

/* Beside "decoder_input_ids", the plain "input_ids" and "attention_mask" are an encoder's. */
static input_role role_named(const char *name, bool has_prefixed_ids)
{
    const bool has_prefix = strncmp(name, decoder_prefix, strlen(decoder_prefix)) == 0;
    input_role role = ROLE_NONE;

    for (size_t i = 0; i < PRT_COUNT(known_names); i++)
        if (strcmp(name + (has_prefix ? strlen(decoder_prefix) : 0), known_names[i].name) == 0)
            role = known_names[i].role;
    return has_prefixed_ids && !has_prefix && (role == ROLE_IDS || role == ROLE_MASK) ? ROLE_NONE : role;
}

static void check_declaration(const prt_port *port, input_role role)
{
    const bool is_list = role == ROLE_IDS || role == ROLE_MASK;
    const bool is_integer = prt_type_in(port->type, PRT_INTEGER_TYPES);
    const bool is_number = is_integer || port->type == PRT_BOOL || prt_type_is_float(port->type);

    if (port->kind != PRT_TENSOR || !(role == ROLE_IDS ? is_integer : is_number))
        stop("--generate: input \"%s\" must be declared as a tensor of %s", port->name,
             role == ROLE_IDS ? "integers" : "numbers");
    if (!port->has_shape)
        stop("--generate: the model declares no shape for input \"%s\"", port->name);
    if ((is_list && port->rank > 2) || (role <= ROLE_MASK && port->rank == 0))
        stop("--generate: input \"%s\" has %zu axes, and not a batch and a length", port->name, port->rank);
}

size_t input_with_role(const prt_model *model, const input_role *roles, input_role role)
{
    for (size_t i = 0; i < prt_model_input_count(model); i++)
        if (roles[i] == role)
            return i;
    return SIZE_MAX;
}

input_role *find_roles(const prt_model *model, prt_region *region)
{
    const prt_graph *graph = &model->graph;
    input_role *roles = ALLOCATE(region, graph->input_count, input_role);
    size_t index = 0;
    const bool has_prefixed_ids =
        prt_find_port("input", graph->input_ports, graph->input_count, "decoder_input_ids", &index, NULL) == PRT_OK;

    for (size_t i = 0; i < graph->input_count; i++)
        roles[i] = role_named(graph->input_ports[i].name, has_prefixed_ids);
    if (input_with_role(model, roles, ROLE_IDS) == SIZE_MAX)
        stop("--generate needs a decoder, but %s has no input \"input_ids\" or \"decoder_input_ids\"", model->label);
    for (size_t i = 0; i < graph->input_count; i++)
        if (roles[i] != ROLE_NONE)
            check_declaration(&graph->input_ports[i], roles[i]);
    return roles;
}

size_t find_logits(const prt_model *model)
{
    const prt_graph *graph = &model->graph;
    size_t index = 0;

    if (prt_find_port("output", graph->output_ports, graph->output_count, "logits", &index, NULL) == PRT_OK)
        return index;
    for (size_t i = 0; i < graph->output_count; i++)
        if (strcasestr(graph->output_ports[i].name, "logits"))
            return i;
    stop("--generate needs a decoder, but %s has no output \"logits\"", model->label);
}
