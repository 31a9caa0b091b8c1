/* Copies of heads, a head at a time, and so the rotary embedding. */
#include "backends/simd/attention/head_copy.h"

#include <string.h>

#include "backends/simd/index/stored_rows.h"
#include "kernels/simd/attention/attention.h"

typedef struct copy_args {
    const prt_step *step;
    const prt_head_copy *copy;
    prt_head_copy_data data;
} copy_args;

static void rotate_interleaved(const prt_rotate_args *row)
{
    for (size_t pair = 0; pair < row->pairs; pair++) {
        const float x = row->source[2 * pair], y = row->source[2 * pair + 1];

        row->target[2 * pair] = x * row->cosines[pair] - y * row->sines[pair];
        row->target[2 * pair + 1] = y * row->cosines[pair] + x * row->sines[pair];
    }
}

/* No operator has both a bias and a rotation. */
static void copy_new_row(const copy_args *args, const prt_head_index *head, size_t row, int64_t first, float *target)
{
    const prt_rotation *rotation = &args->copy->rotation;
    const float *source = prt_head_floats(&args->data.source, head, row);
    const size_t size = args->copy->size, rotated = 2 * rotation->pairs;

    if (args->data.bias.data) {
        const float *bias = prt_head_floats(&args->data.bias, head, 0);

        PRT_ASSERT(rotated == 0);
        for (size_t i = 0; i < size; i++)
            target[i] = source[i] + bias[i];
        return;
    }
    if (rotated < size)
        memcpy(target + rotated, source + rotated, (size - rotated) * sizeof *target);
    if (rotated == 0)
        return;

    const size_t table_row =
        (size_t)prt_table_row(rotation, &args->data.positions, head->at[PRT_ITEM_AXIS], row, first);
    const prt_rotate_args call = {.pairs = rotation->pairs,
                                  .second_column = rotation->second_column,
                                  .source = source,
                                  .cosines = prt_head_floats(&args->data.cosines, head, table_row),
                                  .sines = prt_head_floats(&args->data.sines, head, table_row),
                                  .target = target};

    if (rotation->is_interleaved)
        rotate_interleaved(&call);
    else
        prt_attention_kernels_for(prt_simd_isa(args->step))->rotate(&call);
}

/* Rows are counted through all heads. */
static void copy_rows(void *data, size_t worker, size_t first, size_t end)
{
    const copy_args *args = data;
    const prt_head_copy *copy = args->copy;
    const size_t each = prt_copied_rows(copy), bytes = copy->size * sizeof(float);

    (void)worker;
    for (size_t plane = first / each; plane * each < end; plane++) {
        const prt_head_index head = {{plane / copy->heads, plane % copy->heads}};
        const prt_range rows = prt_range_in_group(first, end, plane, each);
        const int64_t position = prt_find_tokens(&args->step->call, &copy->tokens, head.at[PRT_ITEM_AXIS]).first;
        const size_t start = copy->appends ? (size_t)position : 0;
        float *target = prt_head_floats(&args->data.target, &head, rows.first);

        for (size_t row = rows.first; row < rows.end; row++, target += args->data.target.strides.row) {
            if (row < start)
                memcpy(target, prt_head_floats(&args->data.past, &head, row), bytes);
            else if (row - start < copy->tokens.new_count)
                copy_new_row(args, &head, row - start, position, target);
            else
                memset(target, 0, bytes);
        }
    }
}

/* For heads [first, end) of all items. */
static void append_rows(void *data, size_t worker, size_t first, size_t end)
{
    const copy_args *args = data;
    const prt_head_copy *copy = args->copy;
    const prt_head_data *cache = &args->data.target;
    float wide[PRT_MAX_CACHED_HEAD_SIZE];

    (void)worker;
    for (size_t plane = first; plane < end; plane++) {
        const prt_head_index head = {{plane / copy->heads, plane % copy->heads}};
        const int64_t position = prt_find_tokens(&args->step->call, &copy->tokens, head.at[PRT_ITEM_AXIS]).first;
        const size_t start = (size_t)position;

        for (size_t row = 0; row < copy->tokens.new_count; row++) {
            void *target = prt_head_element(cache, &head, start + row, 0);

            copy_new_row(args, &head, row, position, cache->type == PRT_FLOAT32 ? target : wide);
            if (cache->type != PRT_FLOAT32)
                prt_convert_stored(prt_simd_isa(args->step), wide, PRT_FLOAT32, target, cache->type, copy->size);
        }
        for (size_t row = PRT_MAX(start + copy->tokens.new_count, copy->past_rows); row < copy->tokens.limit; row++)
            memset(prt_head_element(cache, &head, row, 0), 0, copy->size * prt_type_size(cache->type));
    }
}

prt_status prt_simd_copy_heads(const prt_step *step, const prt_head_copy *copy, const prt_head_data *workspace)
{
    const prt_call *call = &step->call;
    const size_t planes = copy->items * copy->heads, rows = planes * prt_copied_rows(copy);
    copy_args args = {.step = step, .copy = copy, .data = prt_locate_head_copy(call, copy, workspace)};

    if (rows * copy->size == 0)
        return PRT_OK;
    PRT_TRY(prt_check_head_copy(call, copy));
    if (prt_appends_in_place(call, copy))
        prt_simd_split(step, planes, 1, planes * copy->tokens.new_count * copy->size / PRT_ROTARY_PER_CYCLE,
                       append_rows, &args);
    else
        prt_simd_split(step, rows, 1, rows * copy->size / PRT_ROTARY_PER_CYCLE, copy_rows, &args);
    return PRT_OK;
}

bool prt_simd_request_rows(const prt_call *call, const prt_head_operand *operand, prt_claim *claim)
{
    const prt_tensor *tensor = prt_operand_tensor(call, operand);

    if (operand->place == PRT_IN_INPUT)
        claim->inputs[operand->index] = prt_request_operand_rows(call, operand);
    return !tensor || tensor->type == PRT_FLOAT32;
}

bool prt_simd_request_head_copy(const prt_call *call, const prt_head_copy *copy, prt_claim *claim)
{
    const prt_head_operand *operands[] = {&copy->source, &copy->bias, &copy->past, &copy->rotation.cosines,
                                          &copy->rotation.sines};
    bool are_floats = true;

    for (size_t i = 0; i < PRT_COUNT(operands); i++)
        are_floats &= prt_simd_request_rows(call, operands[i], claim);
    return are_floats;
}

static prt_status run_rotary(prt_step *step)
{
    return prt_simd_copy_heads(step, PRT_GEOMETRY(&step->call, prt_head_copy), NULL);
}

const char *prt_simd_claim_rotary(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "rotary", .run = run_rotary};

    claim->kernel = &kernel;
    claim->output_gaps = PRT_GAPS_ANYWHERE;
    return prt_simd_request_head_copy(&step->call, PRT_GEOMETRY(&step->call, prt_head_copy), claim)
               ? NULL
               : "the simd kernel is for float32";
}

PRT_CLAIM(ROTARY, prt_simd_claim_rotary);
