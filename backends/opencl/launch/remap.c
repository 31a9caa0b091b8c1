#include "backends/opencl/launch/remap.h"

#include <string.h>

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
static void describe_axes(const prt_cl_lookup *lookup, int32_t *offsets, prt_cl_lookup_arguments *arguments)
{
    int used = 0;

    for (size_t place = lookup->rank; place-- > 0;) {
        const prt_cl_source_axis *axis = &lookup->axes[place];
        prt_cl_lookup_axis *inner = arguments->rank > 0 ? &arguments->axes[arguments->rank - 1] : NULL;

        if (has_table(axis)) {
            write_offsets(axis, offsets + used);
            arguments->axes[arguments->rank++] = (prt_cl_lookup_axis){axis->length, 0, used};
            used += (int)axis->length;
        } else if (inner != NULL && inner->table < 0 && (int64_t)inner->stride * inner->length == axis->stride) {
            inner->length *= axis->length;
        } else if (axis->length != 1) {
            arguments->axes[arguments->rank++] = (prt_cl_lookup_axis){axis->length, (int)axis->stride, -1};
        }
    }
    while (arguments->rank < 2)
        arguments->axes[arguments->rank++] = (prt_cl_lookup_axis){1, 0, -1};
}

static void describe_fill(const prt_cl_lookup *lookup, unsigned *fill)
{
    if (lookup->fill == NULL)
        return;
    if (lookup->fill_type == lookup->output.stored)
        memcpy(fill, lookup->fill, prt_type_size(lookup->fill_type));
    else
        prt_store_double(fill, lookup->output.stored, 0, prt_load_double(lookup->fill, lookup->fill_type, 0));
}

prt_status prt_cl_add_lookup(prt_step *step, const prt_cl_lookup *lookup)
{
    const prt_cl_slot output = prt_cl_raw(step, lookup->output);
    prt_cl_lookup_arguments arguments = {0};
    prt_cl_builder builder;
    prt_cl_slot table;
    size_t entries = 0;

    for (size_t axis = 0; axis < lookup->rank; axis++) {
        if (lookup->axes[axis].length == 0)
            return PRT_OK;
        entries += has_table(&lookup->axes[axis]) ? (size_t)lookup->axes[axis].length : 0;
    }

    int32_t *offsets = prt_bind_memory(&step->call, entries + 1, sizeof *offsets);

    if (offsets == NULL)
        return prt_out_of_memory(step->call.error);
    describe_axes(lookup, offsets, &arguments);
    describe_fill(lookup, arguments.fill);
    PRT_TRY(prt_cl_upload_table(step, offsets, entries, &table));

    const prt_cl_lookup_axis *axes = arguments.axes;

    prt_cl_begin(&builder, step, &prt_cl_file_remap);
    builder.width = axes[0].stride == 1 ? prt_cl_move_width(step, output.stored, axes[0].length) : 1;
    prt_cl_define(&builder, "SHORT_ROW",
                  prt_cl_style_of(step)->variant == PRT_VARIANT_CPU && axes[0].length < 4 ? axes[0].length : 0);
    prt_cl_tensor(&builder, "output", output);
    prt_cl_tensor(&builder, "input", prt_cl_raw(step, lookup->input));
    prt_cl_tensor(&builder, "table", table);

    size_t items = prt_cl_cut(step, builder.width, axes[0].length, axes[1].length, &arguments.blocks);

    for (size_t axis = 2; axis < arguments.rank; axis++)
        items *= axes[axis].length;
    return prt_cl_add_job(&builder, PRT_CL_EACH_ITEM, items, &arguments, sizeof arguments);
}
