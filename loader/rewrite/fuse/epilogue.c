/* Making an elementwise node the next stage of its producer's epilogue. */
#include "kernels/ops/elementwise/epilogue.h"

#include <string.h>

#include "loader/rewrite/match.h"
#include "loader/rewrite/rewrites.h"

enum { MAX_OWN_INPUTS = 5, MAX_ELEMENTWISE_INPUTS = 3 };

/* How much a producer gains from an epilogue. */
typedef enum gain { CANNOT_HAVE_ONE, GAINS_SOME, GAINS_MOST } gain;

static gain gain_of(const prt_editor *editor, const prt_node *base)
{
    if (!base || base->output_count != 1 || base->input_count > MAX_OWN_INPUTS)
        return CANNOT_HAVE_ONE;
    if (!prt_is_data(editor, base->outputs[0]) || (base->epilogue && base->epilogue->count == PRT_MAX_STAGES))
        return CANNOT_HAVE_ONE;
    switch (base->op->family) {
    case PRT_FAMILY_CONV:
    case PRT_FAMILY_CONV_TRANSPOSE:
    case PRT_FAMILY_MATMUL:
        return GAINS_MOST;
    case PRT_FAMILY_BATCH_NORMALIZATION:
        return GAINS_SOME;
    case PRT_FAMILY_ELEMENTWISE:
        return base->input_count <= MAX_ELEMENTWISE_INPUTS ? GAINS_SOME : CANNOT_HAVE_ONE;
    default:
        return CANNOT_HAVE_ONE;
    }
}

/* The producer of one of the anchor's inputs, number `*side`, that is to get the anchor as its epilogue; or NULL. Of
 * two equal candidates the later is taken, so that the other's result is ready when it runs. */
static const prt_node *choose_base(const prt_editor *editor, const prt_node *anchor, size_t arity, size_t *side)
{
    const prt_node *producers[2] = {prt_private_producer(editor, anchor->inputs[0]),
                                    arity == 2 ? prt_private_producer(editor, anchor->inputs[1]) : NULL};
    size_t scale;

    /* A factor for each channel is smaller than the product. */
    if (prt_scales_channels(editor, anchor, &scale))
        producers[scale] = NULL;

    const prt_node *first = producers[0], *second = producers[1];
    const gain first_gain = gain_of(editor, first), second_gain = gain_of(editor, second);

    if (first == second || (first_gain == CANNOT_HAVE_ONE && second_gain == CANNOT_HAVE_ONE))
        return NULL;

    bool takes_second = second_gain > first_gain;
    if (second_gain == first_gain)
        takes_second = editor->values[anchor->inputs[1]].producer > editor->values[anchor->inputs[0]].producer;
    *side = takes_second ? 1 : 0;
    return takes_second ? second : first;
}

/* The node that the epilogue was first added to may have a precondition of its own. */
static bool epilogue_fits(const prt_call *call)
{
    const prt_node *base = call->node;

    while (base->epilogue) {
        PRT_ASSERT(base->part_count > 0);
        base = base->parts[0];
    }
    return prt_epilogue_fits(call) && (!base->precondition || base->precondition(call));
}

static bool describe_operand(prt_match *match, prt_value_id operand, prt_stage *stage)
{
    const prt_tensor *constant = prt_constant(match->editor, operand);
    double scalar = 0;

    stage->source = prt_match_scalar(match, operand, &scalar) ? PRT_OPERAND_SCALAR : PRT_OPERAND_INPUT;
    stage->scalar = (float)scalar;
    return !constant || constant->type == PRT_FLOAT32;
}

/* The match holds the base and then the anchor. `operand` is the anchor's other input, if it has one. */
static prt_status extend(prt_editor *editor, const prt_match *match, prt_stage stage, prt_value_id operand)
{
    const prt_node *base = match->parts[0];
    prt_epilogue epilogue = base->epilogue ? *base->epilogue : (prt_epilogue){0};
    prt_value_id inputs[MAX_OWN_INPUTS + PRT_MAX_STAGES];
    prt_node proposal = *base;

    PRT_ASSERT(epilogue.count < PRT_MAX_STAGES && base->extra_count <= epilogue.count);
    memcpy(inputs, base->inputs, (base->input_count + base->extra_count) * sizeof *inputs);
    if (stage.source == PRT_OPERAND_INPUT) {
        stage.input = proposal.extra_count++;
        inputs[base->input_count + stage.input] = operand;
    }
    epilogue.stages[epilogue.count++] = stage;
    proposal.inputs = inputs;
    proposal.rewrite = "epilogue";
    proposal.precondition = epilogue_fits;
    proposal.epilogue = prt_keep(editor, &epilogue, sizeof epilogue);
    return proposal.epilogue ? prt_replace_match(editor, match, &proposal) : prt_out_of_memory(editor->error);
}

prt_status prt_fuse_epilogue(prt_editor *editor, const prt_node *anchor)
{
    if (anchor->op->family != PRT_FAMILY_ELEMENTWISE)
        return PRT_OK;

    const prt_elementwise_params *params = PRT_NODE_PARAMS(anchor, prt_elementwise_params);
    if (!prt_function_is_stage(params->function) || !prt_node_applies(anchor, params->function))
        return PRT_OK;

    const size_t arity = prt_function_arity(params->function);
    size_t side = 0;
    const prt_node *base = choose_base(editor, anchor, arity, &side);
    if (!base)
        return PRT_OK;

    prt_match match = prt_match_from(editor, base);
    prt_stage stage = {.function = params->function, .reversed = side, .alpha = params->alpha, .beta = params->beta};
    const prt_value_id operand = arity == 2 ? anchor->inputs[1 - side] : PRT_NO_VALUE;

    prt_match_node(&match, anchor);
    if (arity == 2 && !describe_operand(&match, operand, &stage))
        return PRT_OK;
    if (stage.function == PRT_CLIP && !prt_match_clip_bounds(&match, anchor, &stage.alpha, &stage.beta))
        return PRT_OK;
    return extend(editor, &match, stage, operand);
}
