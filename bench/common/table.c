/* Measures a table's columns and prints its rows. */
#include "bench/common/table.h"

#include "bench/common/console.h"
#include "runtime/base/assertion.h"

#include <string.h>

enum { MAX_COLUMNS = 12, MAX_COLUMN_WIDTH = 44 };

static void measure_row(const char *row, size_t columns, size_t *widths)
{
    for (size_t column = 0; column < columns; column++) {
        const size_t length = strcspn(row, TAB);
        widths[column] = PRT_MAX(widths[column], PRT_MIN(length, (size_t)MAX_COLUMN_WIDTH));
        row += length + (row[length] != '\0');
    }
}

static void print_row(const table *rows, const char *row, const size_t *widths)
{
    const size_t columns = strlen(rows->alignment);
    text_list cells = {0};

    for (size_t column = 0; column < columns && *row; column++) {
        const bool is_left = rows->alignment[column] == 'l';
        const size_t length = column + 1 == columns ? strlen(row) : strcspn(row, TAB);
        const int width = is_left && !row[length] ? 0 : (int)widths[column];
        *APPEND(rows->region, cells.items, cells.count) =
            format_text(rows->region, "%*.*s", is_left ? -width : width, (int)length, row);
        row += length + (row[length] != '\0');
    }
    print_line("%s", join_texts(rows->region, cells, "  "));
}

void print_table(const table *rows)
{
    size_t widths[MAX_COLUMNS] = {0};

    PRT_ASSERT(strlen(rows->alignment) <= MAX_COLUMNS);

    for (size_t i = 0; i < rows->rows.count; i++)
        measure_row(rows->rows.items[i], strlen(rows->alignment), widths);
    for (size_t i = 0; i < rows->rows.count; i++)
        print_row(rows, rows->rows.items[i], widths);
}
