/* Draws the plot of error against depth, and the heat maps, as SVG. */
#include "bench/rtcheck/plots.h"

#include "bench/common/text.h"
#include "bench/rtcheck/report.h"

#include <math.h>

/* ---- Error against depth ---- */

enum { WIDTH = 960, HEIGHT = 250, LEFT = 64, RIGHT = 12, TOP = 14, BOTTOM = 34, MIN_POWER = -9, MAX_POWER = 1 };

static double x_of(size_t position, size_t count)
{
    return LEFT + (WIDTH - LEFT - RIGHT) * ((double)position + 0.5) / (double)count;
}

/* Exact results lie on the bottom line and non-finite ones on the top one. */
static double y_of(double error)
{
    const double power = error > 0 ? fmax(MIN_POWER, fmin(log10(error), MAX_POWER)) : MIN_POWER;
    return TOP + (HEIGHT - TOP - BOTTOM) * (MAX_POWER - power) / (MAX_POWER - MIN_POWER);
}

/* The lines at either end also hold everything beyond them. */
static const char *bound_sign(int power)
{
    if (power == MIN_POWER)
        return "&le; ";
    return power == MAX_POWER ? "&ge; " : "";
}

/* The smallest of 1, 2, 5, 10, 20 and so on that leaves room for the labels. */
static size_t label_spacing(size_t count)
{
    enum { MAX_LABELS = 12 };
    static const size_t multiples[] = {1, 2, 5};

    for (size_t decade = 1;; decade *= 10)
        for (size_t i = 0; i < PRT_COUNT(multiples); i++)
            if (count / (multiples[i] * decade) <= MAX_LABELS)
                return multiples[i] * decade;
}

static int dot_radius(const checked_step *step, size_t count)
{
    if (step->is_culprit)
        return 6;
    return count > 200 ? 2 : 3;
}

static void put_axes(FILE *page, size_t count)
{
    const size_t spacing = label_spacing(count);

    for (int power = MIN_POWER; power <= MAX_POWER; power += 2) {
        const double y = y_of(pow(10, power));
        fprintf(page,
                "<line class=\"grid\" x1=\"%d\" x2=\"%d\" y1=\"%.1f\" y2=\"%.1f\"/><text x=\"%d\" y=\"%.1f\" "
                "text-anchor=\"end\">",
                LEFT, WIDTH - RIGHT, y, y, LEFT - 8, y + 4);
        fprintf(page, "%s1e%d</text>\n", bound_sign(power), power);
    }

    for (size_t position = 0; position < count; position += spacing)
        fprintf(page, "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%zu</text>\n", x_of(position, count),
                HEIGHT - BOTTOM + 16, position);
    fprintf(page, "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">step</text>\n", WIDTH - RIGHT, HEIGHT - 3);
}

void put_error_plot(FILE *page, const check *result, prt_region *region)
{
    const size_t count = result->step_count;

    fprintf(page, "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"Error against depth\">\n", WIDTH, HEIGHT);
    put_axes(page, count);
    fputs("<polyline class=\"cumulative\" points=\"", page);
    for (size_t i = 0; i < count; i++)
        if (result->steps[i]->drift >= 0)
            fprintf(page, "%.1f,%.1f ", x_of(i, count), y_of(result->steps[i]->drift));
    fputs("\"/>\n", page);
    for (size_t i = 0; i < count; i++) {
        const checked_step *step = result->steps[i];
        if ((!step->is_judged || step->value_name) && !step->is_culprit)
            continue;
        fprintf(page, "<a href=\"#step%zu\"><circle class=\"%s\" cx=\"%.1f\" cy=\"%.1f\" r=\"%d\"><title>", i,
                step->is_culprit ? "blamed" : "isolated", x_of(i, count), y_of(step->error), dot_radius(step, count));
        put_text(page, format_text(region, "step %zu, %s: %.2g", i, step_subject(step, 3, region), step->error),
                 FOR_MARKUP);
        fputs("</title></circle></a>\n", page);
    }
    fputs("</svg>\n", page);
}

/* ---- The heat map ---- */

enum { MAX_ROWS = 48, MAX_COLUMNS = 96, MAP_HEIGHT = 200, MAP_WIDTH = 440, MAX_CELL_SIDE = 28 };

/* Two axes of a tensor; an axis past the rank has length 1. */
typedef struct projection {
    size_t row_axis, column_axis;
} projection;

static size_t length_of(const prt_shape *shape, size_t axis)
{
    return axis < shape->rank ? (size_t)shape->dims[axis] : 1;
}

/* The largest error in each cell of a grid that is laid over two axes. */
static double *project_errors(const prt_tensor *actual, const prt_tensor *expected, projection axes, size_t rows,
                              size_t columns, prt_region *region)
{
    const prt_shape *shape = &expected->shape;
    double *cells = ALLOCATE(region, rows * columns, double);
    int64_t index[PRT_MAX_RANK + 1] = {0};
    size_t position = 0;

    do {
        const double error = element_error(prt_get_double(actual, position), prt_get_double(expected, position));
        const size_t row = (size_t)index[axes.row_axis] * rows / length_of(shape, axes.row_axis);
        const size_t column = (size_t)index[axes.column_axis] * columns / length_of(shape, axes.column_axis);
        double *cell = &cells[row * columns + column];

        *cell = fmax(*cell, error);
        position++;
    } while (prt_next_index(shape, index));
    return cells;
}

static void put_projection(FILE *page, const prt_tensor *actual, const prt_tensor *expected, projection axes,
                           prt_region *region)
{
    const prt_shape *shape = &expected->shape;
    const size_t rows = PRT_MIN(length_of(shape, axes.row_axis), (size_t)MAX_ROWS);
    const size_t columns = PRT_MIN(length_of(shape, axes.column_axis), (size_t)MAX_COLUMNS);
    const double *cells = project_errors(actual, expected, axes, rows, columns, region);
    const size_t side = PRT_MIN(PRT_MIN(MAP_HEIGHT / rows, MAP_WIDTH / columns), (size_t)MAX_CELL_SIDE);
    const double magnitude = largest_magnitude(expected); /* beside a NaN, mere rounding should look faint */
    double largest = 0;

    for (size_t i = 0; i < rows * columns; i++)
        largest = fmax(largest, isfinite(cells[i]) ? cells[i] : magnitude);
    fprintf(page,
            "<figure><svg class=\"heat\" width=\"%zu\" height=\"%zu\" viewBox=\"0 0 %zu %zu\" "
            "preserveAspectRatio=\"none\" role=\"img\" aria-label=\"Heat map\">\n",
            side * columns, PRT_MAX(side * rows, (size_t)MAX_CELL_SIDE), columns, rows);
    for (size_t i = 0; i < rows * columns; i++) {
        if (cells[i] == 0)
            continue;
        fprintf(page, "<rect x=\"%zu\" y=\"%zu\" width=\"1\" height=\"1\" ", i % columns, i / columns);
        fprintf(page, isfinite(cells[i]) ? "opacity=\"%.2f\"/>" : "class=\"lost\"/>", sqrt(cells[i] / largest));
    }
    fputs("</svg>\n<figcaption>", page);
    if (axes.row_axis < shape->rank)
        fprintf(page, "axis %zu down, ", axes.row_axis);
    if (axes.column_axis < shape->rank)
        fprintf(page, "axis %zu across; ", axes.column_axis);
    fprintf(page, "full red: %.3g</figcaption></figure>\n", largest);
}

/* The last two axes that are longer than 1, and then the one before them, which is usually the channels. */
void put_heat_map(FILE *page, const prt_tensor *actual, const prt_tensor *expected, prt_region *region)
{
    const prt_shape *shape = &expected->shape;
    projection axes = {PRT_MAX_RANK, PRT_MAX_RANK};
    size_t outer = PRT_MAX_RANK;

    for (size_t axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] > 1) {
            outer = axes.row_axis;
            axes = (projection){axes.column_axis, axis};
        }
    fputs("<div class=\"maps\">", page);
    put_projection(page, actual, expected, axes, region);
    if (outer < shape->rank)
        put_projection(page, actual, expected, (projection){PRT_MAX_RANK, outer}, region);
    fputs("</div>\n", page);
}
