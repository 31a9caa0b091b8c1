/* Writes the tables of offsets for remap.cl, and describes its launch. */
#include "backends/opencl/launch/remap.h"

#include <string.h>

#include "backends/opencl/launch/stream.h"

enum { NO_TABLE = -1, MIN_RANK = 3 };

static bool has_table(const prt_cl_source_axis *axis)
{
    return axis->positions != NULL || axis->outside != NULL;
}

/* Writes an offset for each element of the axis and of `inner`, which has no table. Returns whether any is the fill. */
static bool write_offsets(const prt_cl_source_axis *axis, const prt_cl_remap_axis *inner, int32_t *offsets)
{
    bool fills = false;

    for (int64_t i = 0; i < axis->length; i++) {
        const int64_t position = axis->positions != NULL ? axis->positions[i] : i;
        const bool is_fill = position < 0 || (axis->outside != NULL && axis->outside[i]);

        for (int64_t j = 0; j < inner->length; j++)
            *offsets++ = is_fill ? PRT_CL_OUTSIDE : (int32_t)(position * axis->stride + j * inner->stride);
        fills |= is_fill;
    }
    return fills;
}

typedef struct offset_table {
    int32_t *offsets;
    int count;
    bool fills;
} offset_table;

/* On a GPU, an innermost axis that is too short for vectors, such as an image's channels, joins this one. */
static void add_table_axis(const prt_step *step, const prt_cl_source_axis *axis, offset_table *table,
                           prt_cl_remap_args *args)
{
    prt_cl_remap_axis inner = {.length = 1};

    if (!prt_cl_is_on_cpu(step) && args->rank == 1 && table->count == 0 &&
        !prt_cl_suits_vectors(step, args->axes[0].length))
        inner = args->axes[--args->rank];
    table->fills |= write_offsets(axis, &inner, table->offsets + table->count);
    args->axes[args->rank++] = (prt_cl_remap_axis){.length = axis->length * inner.length, .table = table->count};
    table->count += (int)(axis->length * inner.length);
}

/* Lists the axes from the innermost, merging those without tables where they continue one another. */
static void describe_axes(const prt_step *step, const prt_cl_remap *remap, offset_table *table, prt_cl_remap_args *args)
{
    for (size_t place = remap->rank; place-- > 0;) {
        const prt_cl_source_axis *axis = &remap->axes[place];
        prt_cl_remap_axis *inner = args->rank > 0 ? &args->axes[args->rank - 1] : NULL;

        if (has_table(axis)) {
            add_table_axis(step, axis, table, args);
        } else if (inner != NULL && inner->table == NO_TABLE &&
                   (int64_t)inner->stride * inner->length == axis->stride) {
            inner->length *= axis->length;
        } else if (axis->length != 1) {
            args->axes[args->rank++] =
                (prt_cl_remap_axis){.length = axis->length, .stride = (int)axis->stride, .table = NO_TABLE};
        }
    }
    while (args->rank < MIN_RANK)
        args->axes[args->rank++] = (prt_cl_remap_axis){.length = 1, .table = NO_TABLE};
    for (size_t axis = 0; axis < args->rank; axis++)
        args->axes[axis].inverse = prt_cl_inverse(args->axes[axis].length);
}

/* The bitwise or of the offsets at which the input's rows begin. */
static int64_t input_steps(const prt_cl_remap_args *args, const offset_table *table)
{
    int64_t steps = 0;

    for (size_t axis = 1; axis < args->rank; axis++)
        steps |= args->axes[axis].stride;
    for (int i = 0; i < table->count; i++)
        steps |= table->offsets[i] == PRT_CL_OUTSIDE ? 0 : table->offsets[i];
    return steps;
}

static unsigned choose_width(const prt_step *step, prt_type stored, const prt_cl_remap_axis *inner)
{
    const unsigned width = prt_cl_move_width(step, stored, inner->length);

    if (inner->stride == 1)
        return prt_cl_aligned_width(step, width, inner->length);
    if (prt_cl_is_on_cpu(step) || inner->table == NO_TABLE || inner->length % PRT_CL_GPU_WIDTH != 0)
        return 1;
    return PRT_MIN(width, PRT_CL_GPU_WIDTH);
}

/* A CPU has one program for all of these. */
static void define_axes(prt_cl_builder *builder, const prt_cl_remap_args *args, bool fills)
{
    const bool is_on_cpu = prt_cl_is_on_cpu(builder->step);
    const unsigned columns = args->axes[0].length;
    unsigned tables = 0;

    for (size_t axis = 0; axis < PRT_MIN(args->rank, PRT_CL_COMPILED_AXES) && !is_on_cpu; axis++)
        tables |= args->axes[axis].table != NO_TABLE ? 1U << axis : 0;
    prt_cl_define(builder, "RANK", is_on_cpu || args->rank > PRT_CL_COMPILED_AXES ? PRT_CL_MAX_AXES : args->rank);
    prt_cl_define(builder, "TABLES", tables);
    prt_cl_define(builder, "FILLS", is_on_cpu || fills);
    prt_cl_define(builder, "SHORT_ROW", prt_cl_unrolls_row(builder->step, columns) ? columns : 0);
}

static void describe_fill(const prt_cl_remap *remap, unsigned *fill)
{
    if (remap->fill == NULL)
        return;
    if (remap->fill_type == remap->output.stored)
        memcpy(fill, remap->fill, prt_type_size(remap->fill_type));
    else
        prt_store_double(fill, remap->output.stored, 0, prt_load_double(remap->fill, remap->fill_type, 0));
}

prt_status prt_cl_add_remap(prt_step *step, const prt_cl_remap *remap)
{
    const prt_cl_slot output = prt_cl_raw(step, remap->output);
    prt_cl_remap_args args = {0};
    prt_cl_builder builder;
    prt_cl_slot offsets;
    size_t entries = 0, outer = 1;

    PRT_ASSERT(remap->input.stored == remap->output.stored);
    for (size_t axis = 0; axis < remap->rank; axis++) {
        if (remap->axes[axis].length == 0)
            return PRT_OK;
        entries += has_table(&remap->axes[axis]) ? (size_t)remap->axes[axis].length : 0;
    }

    /* There is room for a short axis to join a table. */
    offset_table table = {.offsets = prt_bind_memory(&step->call, entries + 1, PRT_CL_GPU_WIDTH * sizeof(int32_t))};

    if (table.offsets == NULL)
        return prt_out_of_memory(step->call.error);
    describe_axes(step, remap, &table, &args);
    describe_fill(remap, args.fill);
    PRT_TRY(prt_cl_upload_table(step, table.offsets, (size_t)table.count, &offsets));

    const prt_cl_remap_axis *axes = args.axes;

    for (size_t axis = 2; axis < args.rank; axis++)
        outer *= axes[axis].length;
    prt_cl_begin(&builder, step, &prt_cl_file_remap);
    builder.width = choose_width(step, output.stored, &axes[0]);
    define_axes(&builder, &args, table.fills);
    prt_cl_define_outer(&builder, outer);
    prt_cl_vector_tensor(&builder, "output", output, axes[0].length);
    prt_cl_vector_tensor(&builder, "input", prt_cl_raw(step, remap->input),
                         axes[0].stride == 1 ? input_steps(&args, &table) : 1);
    prt_cl_vector_tensor(&builder, "table", offsets, 0);

    const size_t patches = prt_cl_cut(step, builder.width, axes[0].length, axes[1].length, &args.patches);

    return prt_cl_add_launch(&builder, PRT_CL_EACH_PATCH, patches * outer, &args, sizeof args);
}
