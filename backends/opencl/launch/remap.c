/* Writes the tables of offsets for remap.cl, and describes its launch. */
#include "backends/opencl/launch/remap.h"

#include <string.h>

enum { NO_TABLE = -1 };

static bool has_table(const prt_cl_source_axis *axis)
{
    return axis->positions != NULL || axis->outside != NULL;
}

static void write_offsets(const prt_cl_source_axis *axis, int32_t *offsets)
{
    for (int64_t i = 0; i < axis->length; i++) {
        const int64_t position = axis->positions != NULL ? axis->positions[i] : i;
        const bool is_fill = position < 0 || (axis->outside != NULL && axis->outside[i]);

        offsets[i] = is_fill ? PRT_CL_OUTSIDE : (int32_t)(position * axis->stride);
    }
}

/* Lists the axes from the innermost, merging those without tables where they continue one another. */
static void describe_axes(const prt_cl_remap *remap, int32_t *offsets, prt_cl_remap_args *args)
{
    int used = 0;

    for (size_t place = remap->rank; place-- > 0;) {
        const prt_cl_source_axis *axis = &remap->axes[place];
        prt_cl_remap_axis *inner = args->rank > 0 ? &args->axes[args->rank - 1] : NULL;

        if (has_table(axis)) {
            write_offsets(axis, offsets + used);
            args->axes[args->rank++] = (prt_cl_remap_axis){.length = axis->length, .table = used};
            used += (int)axis->length;
        } else if (inner != NULL && inner->table == NO_TABLE &&
                   (int64_t)inner->stride * inner->length == axis->stride) {
            inner->length *= axis->length;
        } else if (axis->length != 1) {
            args->axes[args->rank++] =
                (prt_cl_remap_axis){.length = axis->length, .stride = (int)axis->stride, .table = NO_TABLE};
        }
    }
    while (args->rank < 2)
        args->axes[args->rank++] = (prt_cl_remap_axis){.length = 1, .table = NO_TABLE};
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
    prt_cl_slot table;
    size_t entries = 0;

    PRT_ASSERT(remap->input.stored == remap->output.stored);
    for (size_t axis = 0; axis < remap->rank; axis++) {
        if (remap->axes[axis].length == 0)
            return PRT_OK;
        entries += has_table(&remap->axes[axis]) ? (size_t)remap->axes[axis].length : 0;
    }

    int32_t *offsets = prt_bind_memory(&step->call, entries + 1, sizeof *offsets);

    if (offsets == NULL)
        return prt_out_of_memory(step->call.error);
    describe_axes(remap, offsets, &args);
    describe_fill(remap, args.fill);
    PRT_TRY(prt_cl_upload_table(step, offsets, entries, &table));

    const prt_cl_remap_axis *axes = args.axes;

    prt_cl_begin(&builder, step, &prt_cl_file_remap);
    builder.width = axes[0].stride == 1 ? prt_cl_move_width(step, output.stored, axes[0].length) : 1;
    prt_cl_define(&builder, "SHORT_ROW", prt_cl_unrolls_row(step, axes[0].length) ? axes[0].length : 0);
    prt_cl_tensor(&builder, "output", output);
    prt_cl_tensor(&builder, "input", prt_cl_raw(step, remap->input));
    prt_cl_tensor(&builder, "table", table);

    size_t items = prt_cl_cut(step, builder.width, axes[0].length, axes[1].length, &args.patches);

    for (size_t axis = 2; axis < args.rank; axis++)
        items *= axes[axis].length;
    return prt_cl_add_launch(&builder, PRT_CL_EACH_PATCH, items, &args, sizeof args);
}
