/* Scaled attention, a block of queries at a time, so that the scores never leave the cache. */
#include "backends/simd/gemm/gemm.h"
#include "kernels/ops/attention/scaled_attention.h"
#include "kernels/simd/statistics.h"

enum { QUERY_BLOCK = 48, MIN_QUERIES_TO_PACK = 13 };

typedef struct operand {
    float *data;
    prt_matrix_strides strides;
} operand;

typedef struct attention {
    const prt_step *step;
    const prt_attention_geometry *geometry;
    operand query, key, value, mask, output;
    prt_panels keys, values;
    size_t score_stride;
    float scale;
} attention;

static operand operand_of(const prt_attention_geometry *geometry, const prt_tensor *tensor)
{
    return tensor ? (operand){tensor->data, prt_attention_strides(geometry, tensor)} : (operand){0};
}

static prt_matrix head_of(const attention *job, const operand *stack, size_t head)
{
    if (!stack->data)
        return (prt_matrix){0};
    return (prt_matrix){stack->data + prt_matrix_offset(&job->geometry->batch, &stack->strides, head),
                        stack->strides.row, stack->strides.column};
}

static prt_panels prepare(const attention *job, prt_panels panels, prt_matrix source, float *scratch)
{
    if (source.column_stride == 1 && job->geometry->queries < MIN_QUERIES_TO_PACK)
        return (prt_panels){source.data, panels.depth, panels.columns, panels.width, false, source.row_stride};
    prt_pack_panels(prt_simd_processor(job->step), &panels, source, 1, 0, prt_panel_count(&panels), scratch);
    panels.data = scratch;
    return panels;
}

static void attend_in_head(const attention *job, size_t head, size_t first, size_t end, float *scratch)
{
    const prt_processor *processor = prt_simd_processor(job->step);
    float *value_scratch = scratch + prt_panels_size(processor, &job->keys);
    float *score_scratch = value_scratch + prt_panels_size(processor, &job->values);
    const prt_matrix query = head_of(job, &job->query, head), mask = head_of(job, &job->mask, head);
    float *output = job->output.data + prt_matrix_offset(&job->geometry->batch, &job->output.strides, head);
    const size_t block = prt_round_up(prt_divide_up(end - first, prt_divide_up(end - first, QUERY_BLOCK)), 6);
    float factors[QUERY_BLOCK];
    prt_product scoring = {.processor = processor,
                           .a_stride = query.row_stride,
                           .b = prepare(job, job->keys, head_of(job, &job->key, head), scratch)};
    prt_product mixing = {.processor = processor,
                          .a = score_scratch,
                          .a_stride = (ptrdiff_t)job->score_stride,
                          .b = prepare(job, job->values, head_of(job, &job->value, head), value_scratch)};

    for (size_t row = first; row < end; row += block) {
        const size_t rows = PRT_MIN(end - row, block);
        const prt_block scores = {score_scratch, mixing.a_stride, rows, job->geometry->keys};

        scoring.a = prt_matrix_from(query, row, 0).data;
        scoring.c = scores;
        prt_multiply(&scoring, 0, prt_panel_count(&job->keys));
        prt_statistics_kernels_for(processor->isa)
            ->weigh_scores(
                &(prt_scores_job){scores, mask.data ? prt_matrix_from(mask, row, 0) : mask, job->scale, factors});
        mixing.c = (prt_block){output + (int64_t)row * job->output.strides.row, job->output.strides.row, rows,
                               job->geometry->value_head_size};
        prt_multiply(&mixing, 0, prt_panel_count(&job->values));
        prt_map_kernels_for(processor->isa)
            ->functions[PRT_MUL](
                &(prt_map_job){.target = mixing.c, .x = prt_block_matrix(mixing.c), .y = {factors, 1, 0}});
    }
}

/* Rows are counted over all heads. */
static void attend(void *data, size_t worker, size_t first, size_t end)
{
    const attention *job = data;
    const size_t queries = job->geometry->queries;

    for (size_t head = first / queries; head * queries < end; head++)
        attend_in_head(job, head, PRT_MAX(first, head * queries) - head * queries,
                       PRT_MIN(end - head * queries, queries), prt_simd_scratch(job->step, worker));
}

static attention describe(const prt_step *step)
{
    const prt_attention_geometry *geometry = step->call.geometry;
    const prt_processor *processor = prt_simd_processor(step);

    return (attention){.step = step,
                       .geometry = geometry,
                       .keys = prt_panels_for(processor, geometry->head_size, geometry->keys),
                       .values = prt_panels_for(processor, geometry->keys, geometry->value_head_size),
                       .score_stride = prt_round_up(geometry->keys, processor->lanes),
                       .scale = 1};
}

static prt_status bind_attention(prt_step *step)
{
    const prt_processor *processor = prt_simd_processor(step);
    const attention job = describe(step);
    const size_t scores = prt_saturating_multiply(PRT_MIN(job.geometry->queries, QUERY_BLOCK), job.score_stride);
    const size_t panels =
        prt_saturating_add(prt_panels_size(processor, &job.keys), prt_panels_size(processor, &job.values));

    return prt_simd_reserve(step, prt_saturating_add(scores, panels));
}

static prt_status run_attention(prt_step *step)
{
    const prt_call *call = &step->call;
    const prt_attention_params *params = call->params;
    const prt_attention_geometry *geometry = call->geometry;
    const prt_tensor *scale = prt_input(call, PRT_ATTENTION_SCALE);
    const size_t head_cycles = (geometry->queries + 8) * geometry->keys *
                               (geometry->head_size + geometry->value_head_size + 16) /
                               (2 * prt_simd_processor(step)->lanes);
    attention job = describe(step);

    job.query = operand_of(geometry, call->inputs[PRT_ATTENTION_QUERY]);
    job.key = operand_of(geometry, call->inputs[PRT_ATTENTION_KEY]);
    job.value = operand_of(geometry, call->inputs[PRT_ATTENTION_VALUE]);
    job.mask = operand_of(geometry, prt_input(call, PRT_ATTENTION_MASK));
    job.output = operand_of(geometry, call->outputs[0]);
    if (scale)
        job.scale = params->scale_divides ? 1 / *(const float *)scale->data : *(const float *)scale->data;
    job.scale *= (float)prt_attention_factor(call);
    prt_simd_split(step, geometry->batch_count * geometry->queries, 1, geometry->batch_count * head_cycles, attend,
                   &job);
    return PRT_OK;
}

static bool has_dense_rows(const prt_tensor *tensor)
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
    if (has_dense_rows(call->inputs[PRT_ATTENTION_QUERY]))
        claim->inputs[PRT_ATTENTION_QUERY].layout = PRT_LAYOUT_ANY;
    if (mask && (has_dense_rows(mask) || mask->strides[mask->shape.rank - 1] == 0))
        claim->inputs[PRT_ATTENTION_MASK].layout = PRT_LAYOUT_ANY;

    /* The heads of a query lie together, so that the Transpose and Reshape that join them move nothing. */
    if (call->outputs[0]->shape.rank == 4)
        claim->outputs[0] = (prt_layout_request){.layout = PRT_LAYOUT_ORDER, .order = {0, 2, 1, 3}};
    return NULL;
}

PRT_CLAIM(ATTENTION, prt_simd_claim_attention);
