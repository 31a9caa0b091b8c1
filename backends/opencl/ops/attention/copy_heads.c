/* The launch that copies heads, and so the rotary embedding. */
#include "backends/opencl/ops/attention/copy_heads.h"

prt_cl_slot prt_cl_operand_slot(const prt_step *step, const prt_head_operand *operand, prt_cl_slot workspace,
                                prt_type absent)
{
    const int64_t first = prt_operand_strides(&step->call, operand).first;

    if (operand->place == PRT_ABSENT)
        return (prt_cl_slot){.stored = absent};
    if (operand->place == PRT_IN_WORKSPACE)
        return prt_cl_advanced(workspace, first);
    return prt_cl_advanced(operand->place == PRT_IN_INPUT ? prt_cl_input(step, operand->index)
                                                          : prt_cl_output(step, operand->index),
                           first);
}

prt_cl_tokens prt_cl_declare_tokens(prt_cl_builder *builder, const prt_token_range *tokens)
{
    prt_cl_define(builder, "HAS_COUNTS", tokens->counts.place != PRT_ABSENT);
    prt_cl_tensor(builder, "counts", prt_cl_operand_slot(builder->step, &tokens->counts, (prt_cl_slot){0}, PRT_INT32));
    return (prt_cl_tokens){.new_count = (int)tokens->new_count,
                           .limit = (int)tokens->limit,
                           .first = (int)tokens->first,
                           .count_offset = (int)tokens->count_offset,
                           .ends_at_count = tokens->ends_at_count};
}

static prt_cl_head_strides declare(prt_cl_builder *builder, const char *name, const prt_head_operand *operand,
                                   prt_cl_slot workspace, prt_type absent)
{
    const prt_head_strides strides = prt_operand_strides(&builder->step->call, operand);

    prt_cl_tensor(builder, name, prt_cl_operand_slot(builder->step, operand, workspace, absent));
    return (prt_cl_head_strides){
        .item = (int)strides.batch[PRT_ITEM_AXIS], .head = (int)strides.batch[PRT_HEAD_AXIS], .row = (int)strides.row};
}

prt_status prt_cl_add_head_copy(prt_step *step, const prt_head_copy *copy, prt_cl_slot workspace)
{
    const prt_rotation *rotation = &copy->rotation;
    const size_t planes = copy->items * copy->heads;
    const bool is_in_place = prt_appends_in_place(&step->call, copy);
    const size_t rows =
        is_in_place ? copy->tokens.new_count + copy->tokens.limit - copy->past_rows : prt_copied_rows(copy);
    prt_cl_copy_heads_args args = {.counts_stride =
                                       (int)prt_operand_strides(&step->call, &copy->tokens.counts).batch[PRT_ITEM_AXIS],
                                   .past_rows = (int)copy->past_rows,
                                   .pairs = (int)rotation->pairs,
                                   .second_column = (int)rotation->second_column,
                                   .table_rows = (int)rotation->table_rows,
                                   .heads = copy->heads,
                                   .appends = copy->appends,
                                   .is_in_place = is_in_place,
                                   .checks_count = copy->tokens.is_checked,
                                   .has_bias = copy->bias.place != PRT_ABSENT,
                                   .is_interleaved = rotation->is_interleaved,
                                   .is_indexed = rotation->is_indexed,
                                   .has_positions = rotation->positions.place != PRT_ABSENT,
                                   .adds_row = rotation->adds_row,
                                   .wraps = rotation->wraps};
    prt_cl_builder builder;

    if (planes * rows * copy->size == 0)
        return PRT_OK;
    prt_cl_begin(&builder, step, &prt_cl_file_copy_heads);
    if (rotation->is_interleaved || rotation->pairs % builder.width != 0)
        builder.width = !rotation->is_interleaved && rotation->pairs % PRT_CL_GPU_WIDTH == 0 ? PRT_CL_GPU_WIDTH : 1;
    prt_cl_define(&builder, "ROTATES", rotation->pairs > 0);
    args.target = declare(&builder, "target", &copy->target, workspace, PRT_FLOAT32);
    args.source = declare(&builder, "source", &copy->source, workspace, PRT_FLOAT32);
    args.past = declare(&builder, "past", is_in_place ? &(prt_head_operand){0} : &copy->past, workspace, PRT_FLOAT32);
    args.bias = declare(&builder, "bias", &copy->bias, workspace, PRT_FLOAT32);
    args.cosines = declare(&builder, "cosines", &rotation->cosines, workspace, PRT_FLOAT32);
    args.sines = declare(&builder, "sines", &rotation->sines, workspace, PRT_FLOAT32);
    args.positions = declare(&builder, "positions", &rotation->positions, workspace, PRT_INT32);
    args.tokens = prt_cl_declare_tokens(&builder, &copy->tokens);
    prt_cl_fault(&builder, PRT_CL_BAD_POSITION);
    prt_cl_fault(&builder, PRT_CL_BAD_TOKEN_COUNT);

    const size_t patches = prt_cl_cut(step, builder.width, copy->size, rows, &args.patches);

    return prt_cl_add_launch(&builder, PRT_CL_EACH_PATCH, patches * planes, &args, sizeof args);
}

void prt_cl_request_operand(const prt_call *call, const prt_head_operand *operand, prt_claim *claim)
{
    if (operand->place == PRT_IN_INPUT)
        claim->inputs[operand->index] = prt_request_operand_rows(call, operand);
}

void prt_cl_request_head_copy(const prt_call *call, const prt_head_copy *copy, prt_claim *claim)
{
    const prt_head_operand *operands[] = {&copy->source, &copy->bias, &copy->past, &copy->rotation.cosines,
                                          &copy->rotation.sines};

    for (size_t i = 0; i < PRT_COUNT(operands); i++)
        prt_cl_request_operand(call, operands[i], claim);
}

static prt_status describe_rotary(prt_step *step)
{
    return prt_cl_add_head_copy(step, PRT_GEOMETRY(&step->call, prt_head_copy), (prt_cl_slot){0});
}

const char *prt_cl_claim_rotary(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("rotary", .run = prt_cl_run), .describe = describe_rotary};

    prt_cl_request_head_copy(&step->call, PRT_GEOMETRY(&step->call, prt_head_copy), claim);
    return prt_cl_accept(step, claim, &kernel, PRT_CL_NUMBER_TYPES);
}

PRT_CLAIM(ROTARY, prt_cl_claim_rotary);
