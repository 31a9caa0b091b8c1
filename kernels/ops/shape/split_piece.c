/* The shape rule of the internal SplitPiece. */
#include "kernels/ops/shape/split_piece.h"

#include "kernels/ops/shape/strided_view.h"

/* Split's own rule, with every other output omitted. */
static prt_status infer_split_piece(prt_call *call)
{
    const prt_split_piece_params *params = PRT_PARAMS(call, prt_split_piece_params);
    prt_strided_view *view = PRT_GEOMETRY(call, prt_strided_view);
    prt_call whole = *call;

    PRT_ASSERT(params->piece < params->split->output_count);
    whole.node = params->split;
    whole.params = params->split->params;
    whole.output_count = params->split->output_count;
    whole.outputs = prt_bind_memory(call, whole.output_count, sizeof *whole.outputs);
    if (!whole.outputs)
        return prt_out_of_memory(call->error);
    whole.outputs[params->piece] = call->outputs[0];
    PRT_TRY(params->split->op->infer(&whole));
    view->cuts += params->piece;
    return PRT_OK;
}

PRT_OPERATOR(internal, SplitPiece, .since = 1, PRT_STRIDED_VIEW_FIELDS, .min_inputs = 1, .max_inputs = 2,
             .shape_inputs = PRT_INPUT(1), .params_size = sizeof(prt_split_piece_params), .infer = infer_split_piece);
