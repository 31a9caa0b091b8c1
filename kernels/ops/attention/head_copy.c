/* Checking a copy of heads, and its reference kernel. */
#include "kernels/ops/attention/head_copy.h"

#include <inttypes.h>

#include "kernels/ops/common/expect.h"

prt_status prt_read_indexed_tables(prt_call *call, size_t cosines, size_t sines, prt_rotation *rotation)
{
    if (!prt_input(call, cosines) || !prt_input(call, sines))
        return prt_fail(call->error, PRT_INVALID_MODEL, "rotating needs cos_cache and sin_cache");
    PRT_TRY(prt_expect_rank(call, cosines, "cos_cache", 2, 2));

    const prt_shape shape = {2, {call->inputs[cosines]->shape.dims[0], (int64_t)rotation->pairs}};

    PRT_TRY(prt_expect_operand(call, cosines, "cos_cache", &shape));
    PRT_TRY(prt_expect_operand(call, sines, "sin_cache", &shape));
    rotation->is_indexed = true;
    rotation->table_rows = (size_t)shape.dims[0];
    rotation->cosines = prt_input_operand(call, cosines);
    rotation->sines = prt_input_operand(call, sines);
    prt_follow_last_axes(call, &rotation->cosines, 0);
    prt_follow_last_axes(call, &rotation->sines, 0);
    return PRT_OK;
}

static int64_t given_count(const prt_call *call, const prt_token_range *range, size_t item)
{
    const prt_head_data counts = prt_locate_operand(call, &range->counts, NULL);

    if (!counts.data)
        return (int64_t)range->limit;
    return prt_head_integer(&counts, &(prt_head_index){{item}}, 0, 0) + range->count_offset;
}

prt_item_tokens prt_find_tokens(const prt_call *call, const prt_token_range *range, size_t item)
{
    const int64_t given = given_count(call, range, item), count = PRT_MIN(PRT_MAX(given, 0), (int64_t)range->limit);

    return (prt_item_tokens){.first = range->ends_at_count ? count - (int64_t)range->new_count : (int64_t)range->first,
                             .count = (size_t)count};
}

int64_t prt_table_row(const prt_rotation *rotation, const prt_head_data *positions, size_t item, size_t row,
                      int64_t first)
{
    if (!rotation->is_indexed)
        return (int64_t)row;

    int64_t position = positions->data ? prt_head_integer(positions, &(prt_head_index){{item}}, row, 0) : first;

    if (rotation->adds_row && position < INT32_MAX)
        position += (int64_t)row;
    return position < 0 && rotation->wraps && position >= -(int64_t)rotation->table_rows
               ? position + (int64_t)rotation->table_rows
               : position;
}

prt_status prt_check_head_copy(const prt_call *call, const prt_head_copy *copy)
{
    const prt_rotation *rotation = &copy->rotation;
    const prt_head_data positions = prt_locate_operand(call, &rotation->positions, NULL);

    for (size_t item = 0; item < copy->items; item++) {
        const prt_item_tokens tokens = prt_find_tokens(call, &copy->tokens, item);
        const int64_t count = given_count(call, &copy->tokens, item);

        if (copy->tokens.is_checked &&
            (count != (int64_t)tokens.count || tokens.first < 0 || tokens.first > (int64_t)copy->past_rows))
            return prt_fail(call->error, PRT_INVALID_INPUT,
                            "a sequence length of %" PRId64 " does not suit %zu past and %zu new tokens", count,
                            copy->past_rows, copy->tokens.new_count);
        for (size_t row = 0; rotation->is_indexed && row < copy->tokens.new_count; row++) {
            const int64_t position = prt_table_row(rotation, &positions, item, row, tokens.first);

            if (position < 0 || position >= (int64_t)rotation->table_rows)
                return prt_fail(call->error, PRT_INVALID_INPUT,
                                "position %" PRId64 " is out of range for caches of %zu rows", position,
                                rotation->table_rows);
        }
    }
    return PRT_OK;
}

typedef struct copy_args {
    const prt_rotation *rotation;
    prt_head_copy_data data;
    prt_head_index head;
} copy_args;

static double biased(const copy_args *args, size_t row, size_t column)
{
    const double value = prt_head_double(&args->data.source, &args->head, row, column);

    return args->data.bias.data ? value + prt_head_double(&args->data.bias, &args->head, 0, column) : value;
}

static double rotated(const copy_args *args, size_t row, size_t column, int64_t first)
{
    const prt_rotation *rotation = args->rotation;

    if (column >= 2 * rotation->pairs)
        return biased(args, row, column);

    const size_t distance = rotation->is_interleaved ? 1 : rotation->pairs;
    const size_t pair = rotation->is_interleaved ? column / 2 : column % rotation->pairs;
    const bool is_second = column / distance % 2;
    const size_t table_row =
        (size_t)prt_table_row(rotation, &args->data.positions, args->head.at[PRT_ITEM_AXIS], row, first);
    const size_t table_column = pair + (is_second ? rotation->second_column : 0);
    const double partner = is_second ? biased(args, row, column - distance) : -biased(args, row, column + distance);

    return biased(args, row, column) * prt_head_double(&args->data.cosines, &args->head, table_row, table_column) +
           partner * prt_head_double(&args->data.sines, &args->head, table_row, table_column);
}

static void copy_head(const copy_args *args, const prt_head_copy *copy, int64_t first)
{
    const size_t start = copy->appends ? (size_t)first : 0;

    for (size_t row = 0; row < prt_copied_rows(copy); row++)
        for (size_t column = 0; column < copy->size; column++) {
            double value = 0;

            if (row < start)
                value = prt_head_double(&args->data.past, &args->head, row, column);
            else if (row - start < copy->tokens.new_count)
                value = rotated(args, row - start, column, first);
            prt_store_double(prt_head_element(&args->data.target, &args->head, row, column), args->data.target.type, 0,
                             value);
        }
}

prt_head_copy_data prt_locate_head_copy(const prt_call *call, const prt_head_copy *copy, const prt_head_data *workspace)
{
    return (prt_head_copy_data){.source = prt_locate_operand(call, &copy->source, workspace),
                                .bias = prt_locate_operand(call, &copy->bias, workspace),
                                .past = prt_locate_operand(call, &copy->past, workspace),
                                .target = prt_locate_operand(call, &copy->target, workspace),
                                .cosines = prt_locate_operand(call, &copy->rotation.cosines, workspace),
                                .sines = prt_locate_operand(call, &copy->rotation.sines, workspace),
                                .positions = prt_locate_operand(call, &copy->rotation.positions, workspace)};
}

prt_status prt_run_head_copy(const prt_call *call, const prt_head_copy *copy, const prt_head_data *workspace)
{
    copy_args args = {.rotation = &copy->rotation, .data = prt_locate_head_copy(call, copy, workspace)};

    if (copy->heads == 0 || copy->size == 0 || prt_copied_rows(copy) == 0)
        return PRT_OK;
    PRT_TRY(prt_check_head_copy(call, copy));
    for (size_t plane = 0; plane < copy->items * copy->heads; plane++) {
        args.head = (prt_head_index){{plane / copy->heads, plane % copy->heads}};
        copy_head(&args, copy, prt_find_tokens(call, &copy->tokens, plane / copy->heads).first);
    }
    return PRT_OK;
}
