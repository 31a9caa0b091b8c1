/* Counting on the device, for the operators that select. */
#include "backends/opencl/ops/selection/selection.h"

prt_status prt_cl_add_prefix_sum(prt_step *step, prt_cl_slot counts, size_t count)
{
    prt_cl_builder builder;

    prt_cl_begin(&builder, step, &prt_cl_file_prefix_sum);

    const prt_cl_segments args = prt_cl_cut_scan(step, &builder.launch, builder.launch.group_size, count);

    builder.launch.rounds = (size_t)args.count;
    prt_cl_tensor(&builder, "counts", counts);
    return prt_cl_add_launch(&builder, PRT_CL_EACH_GROUP, 1, &args, sizeof args);
}

prt_status prt_cl_count_selected(prt_step *step, size_t *total)
{
    prt_cl_launch *prefix_sum = prt_cl_launch_at(step, PRT_CL_PREFIX_SUM_LAUNCH);
    const int counts = PRT_CL_ARGS(prefix_sum, prt_cl_segments)->length;

    PRT_TRY(prt_cl_enqueue(step, prt_cl_launch_at(step, PRT_CL_COUNT_LAUNCH)));
    PRT_TRY(prt_cl_enqueue(step, prefix_sum));
    return prt_cl_read_count(step, prt_cl_advanced(prefix_sum->slots[0], counts), total);
}

prt_cl_slot prt_cl_deferred_output(const prt_step *step, size_t index, prt_type stored)
{
    prt_cl_slot slot = prt_cl_output(step, index);

    slot.stored = stored;
    return slot;
}

const char *prt_cl_accept_selection(const prt_step *step, prt_claim *claim, const prt_cl_kernel *kernel,
                                    prt_type_set types)
{
    if (!prt_cl_device_of(step)->limits.has_int64)
        return "the device has no 64-bit integers";
    return prt_cl_accept(step, claim, kernel, types);
}
