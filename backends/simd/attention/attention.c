/* Attention, PRT_ATTENTION_MC queries at a time, so that the scores never leave the cache and the memory is linear in
 * the length. Both GEMMs of such a block leave out the keys that its window or its mask hides from all of its queries.
 */
#include "backends/simd/attention/block.h"
#include "backends/simd/index/stored_rows.h"
#include "kernels/simd/dot.h"

/* ---- One block ---- */

/* Leaves the scores from the first column of the block's first panel on, and returns that column. */
static size_t multiply_keys(const prt_attention_args *args, const prt_attended_head *head, const prt_query_block *part)
{
    const prt_processor *processor = prt_simd_processor(args->step);
    const float *queries = prt_head_floats(&args->query, &head->index, part->first);
    const size_t nr = head->keys.nr, first = part->keys.first;

    if (!head->keys.data) {
        prt_dot_kernels_for(processor->isa)
            ->dot(&(prt_dot_args){.x_rows = part->keys.end - first,
                                  .y_rows = part->rows,
                                  .k = args->geometry->head_size,
                                  .x = prt_matrix_at(head->key, 0, first).data,
                                  .y = queries,
                                  .x_stride = head->key.column_stride,
                                  .y_stride = args->query.strides.row,
                                  .c = head->scores + first,
                                  .c_x_stride = 1,
                                  .c_y_stride = args->score_stride});
        return first;
    }

    const prt_gemm gemm = {.processor = processor,
                           .a = queries,
                           .a_stride = args->query.strides.row,
                           .b = head->keys,
                           .c = {.data = head->scores,
                                 .row_stride = (ptrdiff_t)args->score_stride,
                                 .rows = part->rows,
                                 .columns = head->keys.n}};

    prt_gemm_compute(&gemm, first / nr, prt_divide_up(part->keys.end, nr));
    return first / processor->lanes * processor->lanes;
}

/* Panel by panel, since only some rows of each are wanted. */
static void multiply_values(const prt_attention_args *args, const prt_attended_head *head, prt_out_matrix weights,
                            size_t first, prt_out_matrix results)
{
    const prt_processor *processor = prt_simd_processor(args->step);
    const prt_panels *all = &head->values;
    prt_gemm gemm = {.processor = processor, .a = weights.data, .a_stride = weights.row_stride, .b = *all};

    gemm.b.k = weights.columns;
    for (size_t column = 0; column < all->n; column += all->nr) {
        gemm.b.n = PRT_MIN(all->n - column, all->nr);
        gemm.b.data = all->is_packed ? all->data + column * all->k + first * prt_round_up(gemm.b.n, processor->lanes)
                                     : all->data + (ptrdiff_t)first * all->row_stride + column;
        gemm.c = prt_submatrix(results, 0, results.rows, column, gemm.b.n);
        prt_gemm_compute(&gemm, 0, 1);
    }
}

static void attend_in_block(const prt_attention_args *args, const prt_attended_head *head, prt_query_block *part)
{
    const prt_out_matrix results = prt_block_results(args, &head->index, part->first, part->rows);

    prt_find_block_keys(args, head, (prt_key_range){0, args->geometry->keys}, part);
    if (part->keys.first == part->keys.end) {
        prt_zero_results(results);
        return;
    }

    const prt_out_matrix weights = prt_weigh_block(args, head, multiply_keys(args, head, part), part);

    multiply_values(args, head, weights, part->keys.first, results);
    prt_normalize_results(args, results, part->factors);
}

/* ---- Heads ---- */

/* Packs the keys or the values into `scratch`, if there are enough queries to repay that. */
static prt_panels as_b(const prt_attention_args *args, prt_panels panels, prt_matrix source, float *scratch)
{
    if (source.column_stride == 1 && !args->packs)
        return prt_panels_in_place(panels, source);
    prt_pack_panels(prt_simd_processor(args->step), &panels, source, 1, 0, prt_panel_count(&panels), scratch);
    panels.data = scratch;
    return panels;
}

/* A head's keys or values, with a row for each token. Halves are widened into `scratch`. */
static prt_matrix as_floats(const prt_attention_args *args, const prt_head_data *operand, const prt_head_index *head,
                            size_t size, float *scratch)
{
    if (operand->type == PRT_FLOAT32)
        return (prt_matrix){prt_head_floats(operand, head, 0), operand->strides.row, operand->strides.column};
    for (size_t row = 0; row < args->geometry->keys; row++)
        prt_convert_stored(prt_simd_isa(args->step), prt_head_element(operand, head, row, 0), operand->type,
                           scratch + row * size, PRT_FLOAT32, size);
    return (prt_matrix){scratch, (ptrdiff_t)size, 1};
}

/* The heads of a group share what has been packed. A few queries take dot products with keys that are rows. */
static void begin_head(const prt_attention_args *args, size_t number, prt_attended_head *head)
{
    const prt_attention_geometry *geometry = args->geometry;

    head->index = prt_attention_head(geometry, args->has_group_rows ? number * args->rows : number);
    head->tokens = prt_find_tokens(&args->step->call, &geometry->tokens, head->index.at[PRT_ITEM_AXIS]);

    const void *key = prt_head_element(&args->key, &head->index, 0, 0);
    const void *value = prt_head_element(&args->value, &head->index, 0, 0);

    if (key != head->key_source) {
        const prt_matrix rows = as_floats(args, &args->key, &head->index, geometry->head_size, head->widened_keys);

        head->key = (prt_matrix){rows.data, rows.column_stride, rows.row_stride};
        head->keys =
            !args->packs && rows.column_stride == 1 ? args->keys : as_b(args, args->keys, head->key, head->packed_keys);
    }
    if (value != head->value_source) {
        head->value = as_floats(args, &args->value, &head->index, geometry->value_head_size, head->widened_values);
        head->value.column_stride = 1;
        head->values = as_b(args, args->values, head->value, head->packed_values);
    }
    head->key_source = key;
    head->value_source = value;
}

/* The floats that one head of such an operand is widened into, with their slack. */
static size_t widened_size(const prt_attention_args *args, const prt_head_operand *operand, size_t size)
{
    const prt_tensor *tensor = prt_operand_tensor(&args->step->call, operand);

    if (!tensor || tensor->stored == PRT_FLOAT32)
        return 0;
    return prt_round_up(args->geometry->keys * size + PRT_SLACK, PRT_ALIGNMENT);
}

/* Rows are counted over all heads. */
static void attend(void *data, size_t worker, size_t first, size_t end)
{
    const prt_attention_args *args = data;
    const prt_processor *processor = prt_simd_processor(args->step);
    prt_attended_head head = {.widened_keys = prt_attention_scratch(args, 0, worker)};
    prt_query_block part;

    head.widened_values = head.widened_keys + widened_size(args, &args->geometry->key, args->geometry->head_size);
    head.packed_keys =
        head.widened_values + widened_size(args, &args->geometry->value, args->geometry->value_head_size);
    head.packed_values = head.packed_keys + prt_panels_size(processor, &args->keys);
    head.scores = head.packed_values + prt_panels_size(processor, &args->values);
    head.masks = head.scores + prt_block_size(args);
    for (size_t number = first / args->rows; number * args->rows < end; number++) {
        const prt_range rows = prt_range_in_group(first, end, number, args->rows);
        const size_t mc = prt_round_up(prt_even_part(rows.end - rows.first, PRT_ATTENTION_MC), PRT_GEMM_MR);

        begin_head(args, number, &head);
        for (part.first = rows.first; part.first < rows.end; part.first += mc) {
            part.rows = PRT_MIN(rows.end - part.first, mc);
            attend_in_block(args, &head, &part);
        }
    }
}

/* Leaves the operands out. */
static prt_attention_args describe(const prt_step *step)
{
    const prt_call *call = &step->call;
    const prt_attention_geometry *geometry = PRT_GEOMETRY(call, prt_attention_geometry);
    const prt_processor *processor = prt_simd_processor(step);
    const bool has_group_rows = geometry->queries == 1 && geometry->batch[3] == 1 && !geometry->has_sink &&
                                prt_operand_strides(call, &geometry->key).batch[PRT_GROUP_AXIS] == 0 &&
                                prt_operand_strides(call, &geometry->value).batch[PRT_GROUP_AXIS] == 0;
    const size_t rows = has_group_rows ? geometry->batch[PRT_GROUP_AXIS] : geometry->queries;
    const bool streams = geometry->queries == 1 && rows <= PRT_ATTENTION_MC &&
                         prt_operand_strides(call, &geometry->key).column == 1 &&
                         prt_operand_strides(call, &geometry->value).column == 1 &&
                         (geometry->head_size | geometry->value_head_size) % processor->lanes == 0;

    return (prt_attention_args){.step = step,
                                .geometry = geometry,
                                .keys = prt_panels_for(processor, geometry->head_size, geometry->keys),
                                .values = prt_panels_for(processor, geometry->keys, geometry->value_head_size),
                                .score_stride = prt_round_up(geometry->keys, processor->lanes) + processor->lanes,
                                .has_group_rows = has_group_rows,
                                .rows = rows,
                                .streams = streams,
                                .packs = rows >= PRT_MIN_ROWS_TO_PACK};
}

static prt_status bind_attention(prt_step *step)
{
    const prt_processor *processor = prt_simd_processor(step);
    const prt_attention_args args = describe(step);
    const prt_attention_geometry *geometry = args.geometry;

    if (args.streams)
        return prt_bind_one_query(step, &args);

    const size_t scores = prt_saturating_multiply(prt_block_size(&args), geometry->keep.place == PRT_ABSENT ? 1 : 2);
    const size_t panels =
        prt_saturating_add(prt_panels_size(processor, &args.keys), prt_panels_size(processor, &args.values));
    const size_t widened = prt_saturating_add(widened_size(&args, &geometry->key, geometry->head_size),
                                              widened_size(&args, &geometry->value, geometry->value_head_size));

    return prt_reserve_attention(step, 0, prt_saturating_add(prt_saturating_add(scores, panels), widened));
}

static prt_head_data locate(const prt_attention_args *args, const prt_head_operand *operand,
                            const prt_head_data *workspace)
{
    prt_head_data found = prt_locate_operand(&args->step->call, operand, workspace);

    if (args->has_group_rows && operand != &args->geometry->key && operand != &args->geometry->value)
        found.strides.row = found.strides.batch[PRT_GROUP_AXIS];
    return found;
}

static prt_status run_attention(prt_step *step)
{
    const prt_attention_geometry *geometry = PRT_GEOMETRY(&step->call, prt_attention_geometry);
    const size_t sizes = geometry->head_size + geometry->value_head_size, heads = prt_attention_heads(geometry);
    const prt_head_data workspace = {.data = step->workspace->data, .type = PRT_FLOAT32};
    prt_attention_args args = describe(step);

    for (size_t i = 0; i < geometry->copy_count; i++)
        PRT_TRY(prt_simd_copy_heads(step, &geometry->copies[i], &workspace));
    args.query = locate(&args, &geometry->query, &workspace);
    args.key = locate(&args, &geometry->key, &workspace);
    args.value = locate(&args, &geometry->value, &workspace);
    args.output = locate(&args, &geometry->output, NULL);
    args.mask = locate(&args, &geometry->mask, NULL);
    args.keep = locate(&args, &geometry->keep, NULL);
    args.sinks = locate(&args, &geometry->sinks, NULL);
    args.scale = (float)prt_attention_scale(&step->call);
    if (args.streams) {
        prt_run_one_query(&args);
        return PRT_OK;
    }
    prt_simd_split_with_setup(
        step, heads * geometry->queries, args.has_group_rows ? args.rows : 1,
        heads * prt_attention_cycles(prt_simd_processor(step), geometry->queries, geometry->keys, sizes),
        args.packs ? prt_head_packing_cycles(geometry->keys, sizes) : 0, attend, &args);
    return PRT_OK;
}

/* A cache of halves is read as it is, if its rows are contiguous and no other operand is the same input. */
static void request_as_stored(const prt_call *call, const prt_head_operand *operand, prt_claim *claim)
{
    const prt_attention_geometry *geometry = PRT_GEOMETRY(call, prt_attention_geometry);

    if (operand->place == PRT_IN_INPUT && operand->index != geometry->query.index && geometry->copy_count == 0 &&
        !call->inputs[operand->index]->on_device && prt_operand_strides(call, operand).column == 1)
        claim->inputs[operand->index].stored = call->inputs[operand->index]->stored;
}

const char *prt_simd_claim_attention(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "attention", .bind = bind_attention, .run = run_attention};
    const prt_call *call = &step->call;
    const prt_attention_geometry *geometry = PRT_GEOMETRY(call, prt_attention_geometry);
    const prt_head_operand *operands[] = {&geometry->query, &geometry->value, &geometry->mask, &geometry->sinks};
    bool are_floats = true;

    if (geometry->scores.place != PRT_ABSENT)
        return "the simd kernel keeps no scores";
    if (prt_tensor_count(call->outputs[0]) == 0 || geometry->keys == 0 || geometry->head_size == 0)
        return "an input is empty";
    if (geometry->key.place == PRT_IN_INPUT)
        claim->inputs[geometry->key.index].layout = PRT_LAYOUT_ANY;
    for (size_t i = 0; i < PRT_COUNT(operands); i++)
        are_floats &= prt_simd_request_rows(call, operands[i], claim);
    prt_simd_request_rows(call, &geometry->keep, claim);
    for (size_t i = 0; i < geometry->copy_count; i++)
        are_floats &= prt_simd_request_head_copy(call, &geometry->copies[i], claim);
    request_as_stored(call, &geometry->key, claim);
    request_as_stored(call, &geometry->value, claim);
    claim->kernel = &kernel;
    claim->updates_in_place = PRT_MAX(geometry->head_size, geometry->value_head_size) <= PRT_MAX_CACHED_HEAD_SIZE;
    claim->outputs[0] = prt_request_attended(call);
    return are_floats ? NULL : "the simd kernel is for float32";
}

PRT_CLAIM(ATTENTION, prt_simd_claim_attention);
