/* Scaled attention, PRT_ATTENTION_MC queries at a time, so that the scores never leave the cache. */
#include "backends/simd/gemm/gemm.h"
#include "kernels/ops/attention/scaled_attention.h"
#include "kernels/simd/softmax.h"

/* A matrix for each head. */
typedef struct operand {
    float *data;
    prt_matrix_strides strides;
} operand;

typedef struct attention_args {
    const prt_step *step;
    const prt_attention_geometry *geometry;
    operand query, key, value, mask, output;
    prt_panels keys, values;
    size_t score_stride;
    float scale;
} attention_args;

static operand operand_of(const prt_attention_geometry *geometry, const prt_tensor *tensor)
{
    return tensor ? (operand){tensor->data, prt_attention_strides(geometry, tensor)} : (operand){0};
}

static prt_matrix head_of(const attention_args *args, const operand *stack, size_t head)
{
    if (!stack->data)
        return (prt_matrix){0};
    return (prt_matrix){stack->data + prt_matrix_offset(&args->geometry->batch, &stack->strides, head),
                        stack->strides.row, stack->strides.column};
}

/* Packs the keys or the values into `scratch`, if there are enough queries to repay that. */
static prt_panels as_b(const attention_args *args, prt_panels panels, prt_matrix source, float *scratch)
{
    if (source.column_stride == 1 && args->geometry->queries < PRT_MIN_ROWS_TO_PACK)
        return prt_panels_in_place(panels, source);
    prt_pack_panels(prt_simd_processor(args->step), &panels, source, 1, 0, prt_panel_count(&panels), scratch);
    panels.data = scratch;
    return panels;
}

static void attend_in_head(const attention_args *args, size_t head, size_t first, size_t end, float *scratch)
{
    const prt_processor *processor = prt_simd_processor(args->step);
    float *value_scratch = scratch + prt_panels_size(processor, &args->keys);
    float *score_scratch = value_scratch + prt_panels_size(processor, &args->values);
    const prt_matrix query = head_of(args, &args->query, head), mask = head_of(args, &args->mask, head);
    float *output = args->output.data + prt_matrix_offset(&args->geometry->batch, &args->output.strides, head);
    const size_t mc = prt_round_up(prt_even_part(end - first, PRT_ATTENTION_MC), PRT_GEMM_MR);
    float factors[PRT_ATTENTION_MC];
    prt_gemm query_key = {.processor = processor,
                          .a_stride = query.row_stride,
                          .b = as_b(args, args->keys, head_of(args, &args->key, head), scratch)};
    prt_gemm score_value = {.processor = processor,
                            .a = score_scratch,
                            .a_stride = (ptrdiff_t)args->score_stride,
                            .b = as_b(args, args->values, head_of(args, &args->value, head), value_scratch)};

    for (size_t row = first; row < end; row += mc) {
        const size_t rows = PRT_MIN(end - row, mc);
        const prt_out_matrix scores = {
            .data = score_scratch, .row_stride = score_value.a_stride, .rows = rows, .columns = args->geometry->keys};

        query_key.a = prt_matrix_at(query, row, 0).data;
        query_key.c = scores;
        prt_gemm_compute(&query_key, 0, prt_panel_count(&args->keys));
        prt_softmax_kernels_for(processor->isa)
            ->attention(&(prt_scores_args){.scores = scores,
                                           .mask = mask.data ? prt_matrix_at(mask, row, 0) : mask,
                                           .scale = args->scale,
                                           .factors = factors});
        score_value.c = (prt_out_matrix){.data = output + (int64_t)row * args->output.strides.row,
                                         .row_stride = args->output.strides.row,
                                         .rows = rows,
                                         .columns = args->geometry->value_head_size};
        prt_gemm_compute(&score_value, 0, prt_panel_count(&args->values));
        prt_elementwise_kernels_for(processor->isa)
            ->functions[PRT_MUL](&(prt_elementwise_args){
                .target = score_value.c, .x = prt_as_input(score_value.c), .y = {factors, 1, 0}});
    }
}

/* Rows are counted over all heads. */
static void attend(void *data, size_t worker, size_t first, size_t end)
{
    const attention_args *args = data;
    const size_t queries = args->geometry->queries;

    for (size_t head = first / queries; head * queries < end; head++) {
        const prt_range rows = prt_range_in_group(first, end, head, queries);

        attend_in_head(args, head, rows.first, rows.end, prt_simd_scratch(args->step, worker));
    }
}

static attention_args describe(const prt_step *step)
{
    const prt_attention_geometry *geometry = PRT_GEOMETRY(&step->call, prt_attention_geometry);
    const prt_processor *processor = prt_simd_processor(step);

    return (attention_args){.step = step,
                            .geometry = geometry,
                            .keys = prt_panels_for(processor, geometry->head_size, geometry->keys),
                            .values = prt_panels_for(processor, geometry->keys, geometry->value_head_size),
                            .score_stride = prt_round_up(geometry->keys, processor->lanes),
                            .scale = 1};
}

static prt_status bind_attention(prt_step *step)
{
    const prt_processor *processor = prt_simd_processor(step);
    const attention_args args = describe(step);
    const size_t scores = prt_saturating_multiply(PRT_MIN(args.geometry->queries, PRT_ATTENTION_MC), args.score_stride);
    const size_t panels =
        prt_saturating_add(prt_panels_size(processor, &args.keys), prt_panels_size(processor, &args.values));

    return prt_simd_reserve(step, prt_saturating_add(scores, panels));
}

static prt_status run_attention(prt_step *step)
{
    const prt_call *call = &step->call;
    const prt_attention_params *params = PRT_PARAMS(call, prt_attention_params);
    const prt_attention_geometry *geometry = PRT_GEOMETRY(call, prt_attention_geometry);
    const prt_tensor *scale = prt_input(call, PRT_ATTENTION_SCALE);
    const size_t head_cycles = prt_attention_cycles(prt_simd_processor(step), geometry->queries, geometry->keys,
                                                    geometry->head_size + geometry->value_head_size);
    attention_args args = describe(step);

    args.query = operand_of(geometry, call->inputs[PRT_ATTENTION_QUERY]);
    args.key = operand_of(geometry, call->inputs[PRT_ATTENTION_KEY]);
    args.value = operand_of(geometry, call->inputs[PRT_ATTENTION_VALUE]);
    args.mask = operand_of(geometry, prt_input(call, PRT_ATTENTION_MASK));
    args.output = operand_of(geometry, call->outputs[0]);
    if (scale)
        args.scale = params->scale_divides ? 1 / *(const float *)scale->data : *(const float *)scale->data;
    args.scale *= (float)prt_attention_factor(call);
    prt_simd_split_with_setup(step, geometry->batch_count * geometry->queries, 1, geometry->batch_count * head_cycles,
                              prt_head_packing_cycles(geometry->keys, geometry->head_size + geometry->value_head_size),
                              attend, &args);
    return PRT_OK;
}

static bool has_contiguous_rows(const prt_tensor *tensor)
{
    const size_t rank = tensor->shape.rank;

    return rank == 0 || tensor->shape.dims[rank - 1] == 1 || tensor->strides[rank - 1] == 1;
}

const char *prt_simd_claim_attention(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "attention", .bind = bind_attention, .run = run_attention};
    const prt_call *call = &step->call;
    const prt_tensor *mask = prt_input(call, PRT_ATTENTION_MASK);
    const char *reason = prt_simd_refuse_unless_bare(step);

    if (reason)
        return reason;
    claim->kernel = &kernel;
    claim->inputs[PRT_ATTENTION_KEY].layout = claim->inputs[PRT_ATTENTION_VALUE].layout = PRT_LAYOUT_ANY;
    if (has_contiguous_rows(call->inputs[PRT_ATTENTION_QUERY]))
        claim->inputs[PRT_ATTENTION_QUERY].layout = PRT_LAYOUT_ANY;
    if (mask && (has_contiguous_rows(mask) || mask->strides[mask->shape.rank - 1] == 0))
        claim->inputs[PRT_ATTENTION_MASK].layout = PRT_LAYOUT_ANY;

    /* The heads of a query are stored together, so that the Transpose and Reshape that join them move nothing. */
    if (call->outputs[0]->shape.rank == 4)
        claim->outputs[0] = (prt_layout_request){.layout = PRT_LAYOUT_ORDER, .order = {0, 2, 1, 3}};
    return NULL;
}

PRT_CLAIM(ATTENTION, prt_simd_claim_attention);
