/* A prt_head_copy: the rotary embedding, and how attention fills its cache. The outer axes of a patch are the heads and
 * the items. With ROTATES, a vector's columns are all the first of their pairs, all the second, or all unrotated.
 * In place, a patch's rows are the new ones, and then those that the past did not have. */
#include "kernels/opencl/args.h"
#include "kernels/opencl/common/common.cl"
#include "kernels/opencl/attention/tokens.cl"

typedef struct prt_cl_copy_heads_args {
    prt_cl_patches patches;
    prt_cl_head_strides target, source, past, bias, cosines, sines, positions;
    prt_cl_tokens tokens;
    int counts_stride, past_rows, pairs, second_column, table_rows;
    unsigned heads, appends, is_in_place, checks_count, has_bias;
    unsigned is_interleaved, is_indexed, has_positions, adds_row, wraps;
} prt_cl_copy_heads_args;

#define PLACE(name, row_number, column) \
    (item * args.name.item + head * args.name.head + (row_number)*args.name.row + (column))

KERNEL copy_heads(uint items, prt_cl_copy_heads_args args, OUTPUT(target), INPUT(source), INPUT(past), INPUT(bias),
                  INPUT(cosines), INPUT(sines), INPUT(positions), INPUT(counts), FAULT,
                  global prt_cl_fault_record *count_fault, uint count_token)
{
    BEGIN_PATCH(area);
    const int head = take_coordinate(&area.outer, args.heads), item = area.outer;
    FIND_TOKENS(item * args.counts_stride);
    const wide_index given_count = GIVEN_COUNT(item * args.counts_stride);
    const bool is_bad =
        args.checks_count && (given_count != token_count || first_token < 0 || first_token > args.past_rows);
    const int start = args.appends && !is_bad ? first_token : 0;

    /* The attention that follows still runs, so it gets zeros. */
    if (is_bad)
        flag_fault(count_fault, count_token, given_count, args.tokens.limit);
    FOR_ROWS(number, area) {
        const int added = number - args.tokens.new_count;
        const int place_in_cache = added < 0 ? start + number : args.past_rows + added;
        const int row = args.is_in_place ? place_in_cache : number, new_row = row - start;
        const bool is_new = !is_bad && new_row >= 0 && new_row < args.tokens.new_count;
        int table_row = new_row;

        if (args.is_in_place && (added < 0 ? is_bad : is_new))
            continue;
        if (ROTATES && is_new && args.is_indexed) {
            const wide_index position =
                (args.has_positions ? LOAD(positions, PLACE(positions, new_row, 0)) : first_token) +
                (args.adds_row ? new_row : 0);

            table_row = resolve_index(position, args.table_rows, args.wraps);
            if (table_row < 0)
                flag_fault(fault, fault_token, position, args.table_rows);
        }
        FOR_COLUMNS(column, area) {
            vec value = 0;

            if (new_row < 0 && !args.is_in_place)
                value = LOAD_VECTOR(past, PLACE(past, row, column));
            if (is_new)
                value = LOAD_VECTOR(source, PLACE(source, new_row, column));
            if (is_new && args.has_bias)
                value += LOAD_VECTOR(bias, PLACE(bias, 0, column));
            if (ROTATES && is_new && table_row >= 0 && column < 2 * args.pairs) {
                const int distance = args.is_interleaved ? 1 : args.pairs;
                const bool is_second = args.is_interleaved ? column & 1 : column >= args.pairs;
                const int pair = args.is_interleaved ? column / 2 : column - is_second * args.pairs;
                const int table_column = pair + is_second * args.second_column;
                const vec partner =
                    LOAD_VECTOR(source, PLACE(source, new_row, is_second ? column - distance : column + distance));

                value = value * LOAD_VECTOR(cosines, PLACE(cosines, table_row, table_column)) +
                        (is_second ? partner : -partner) * LOAD_VECTOR(sines, PLACE(sines, table_row, table_column));
            }
            STORE_LANES(target, PLACE(target, row, column), value, area.column_end - column);
        }
    }
}
