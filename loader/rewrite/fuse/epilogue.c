/* Making an elementwise node the next stage of its producer's epilogue. */
#include "kernels/ops/elementwise/epilogue.h"

#include <string.h>

#include "loader/rewrite/match.h"
#include "loader/rewrite/rewrites.h"

enum { MAX_OWN_INPUTS = 5 };

/* How much a producer gains from an epilogue; 0 if it cannot have one. */
static int suitability(const prt_editor *editor, const prt_node *base)
{
    if (!base || base->output_count != 1 || base->input_count > MAX_OWN_INPUTS ||
        !prt_is_data(editor, base->outputs[0]) || (base->epilogue && base->epilogue->count == PRT_MAX_STAGES))
        return 0;
    switch (base->op->family) {
    case PRT_FAMILY_CONV:
    case PRT_FAMILY_CONV_TRANSPOSE:
    case PRT_FAMILY_MATMUL:
        return 2;
    case PRT_FAMILY_BATCH_NORMALIZATION:
        return 1;
    case PRT_FAMILY_ELEMENTWISE:
        return base->input_count <= 3;
    default:
        return 0;
    }
}

/* Of two equal candidates the later is taken, so that the other's result is ready when it runs. */
static const prt_node *choose_base(const prt_editor *editor, const prt_node *anchor, size_t arity, size_t *side)
{
    const prt_node *first = prt_private_producer(editor, anchor->inputs[0]);
    const prt_node *second = arity == 2 ? prt_private_producer(editor, anchor->inputs[1]) : NULL;
    const int lead = suitability(editor, second) - suitability(editor, first);

    *side = lead > 0 || (lead == 0 && first && second &&
                         editor->values[anchor->inputs[1]].producer > editor->values[anchor->inputs[0]].producer);
    if (suitability(editor, *side ? second : first) == 0 || first == second)
        return NULL;
    return *side ? second : first;
}

/* The node that the epilogue was first added to may have a guard of its own. */
static bool epilogue_fits(const prt_call *call)
{
    const prt_node *base = call->node;

    while (base->epilogue)
        base = base->parts[0];
    return prt_epilogue_fits(call) && (!base->guard || base->guard(call));
}

static bool describe_operand(prt_match *match, prt_value_id operand, prt_stage *stage)
{
    const prt_tensor *constant = prt_constant(match->editor, operand);
    double scalar = 0;

    stage->source = prt_match_scalar(match, operand, &scalar) ? PRT_OPERAND_SCALAR : PRT_OPERAND_INPUT;
    stage->scalar = (float)scalar;
    return !constant || constant->type == PRT_FLOAT32;
}

static prt_status extend(prt_editor *editor, const prt_match *match, prt_stage stage, prt_value_id operand)
{
    const prt_node *base = match->parts[0];
    prt_epilogue epilogue = base->epilogue ? *base->epilogue : (prt_epilogue){0};
    prt_value_id inputs[MAX_OWN_INPUTS + PRT_MAX_STAGES];
    prt_node proposal = *base;

    memcpy(inputs, base->inputs, (base->input_count + base->extra_count) * sizeof *inputs);
    if (stage.source == PRT_OPERAND_INPUT) {
        stage.input = proposal.extra_count++;
        inputs[base->input_count + stage.input] = operand;
    }
    epilogue.stages[epilogue.count++] = stage;
    proposal.inputs = inputs;
    proposal.rewrite = "epilogue";
    proposal.guard = epilogue_fits;
    proposal.epilogue = prt_keep(editor, &epilogue, sizeof epilogue);
    return proposal.epilogue ? prt_replace_match(editor, match, &proposal) : prt_out_of_memory(editor->error);
}

prt_status prt_fuse_epilogue(prt_editor *editor, const prt_node *anchor)
{
    if (anchor->op->family != PRT_FAMILY_ELEMENTWISE)
        return PRT_OK;

    const prt_elementwise_params *params = anchor->params;
    if (!prt_function_is_stage(params->function) || !prt_node_applies(anchor, params->function))
        return PRT_OK;

    const size_t arity = prt_function_arity(params->function);
    size_t side;
    prt_match match = {editor, {choose_base(editor, anchor, arity, &side), anchor}, 2, 0};
    prt_stage stage = {.function = params->function, .reversed = side, .alpha = params->alpha, .beta = params->beta};
    const prt_value_id operand = arity == 2 ? anchor->inputs[1 - side] : PRT_NO_VALUE;

    if (!match.parts[0] || (arity == 2 && !describe_operand(&match, operand, &stage)) ||
        (stage.function == PRT_CLIP && !prt_match_clip_bounds(&match, anchor, &stage.alpha, &stage.beta)))
        return PRT_OK;
    return extend(editor, &match, stage, operand);
}
