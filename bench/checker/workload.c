/* Gathers the sets of inputs and their goldens, and checks each in one context. */
#include "bench/checker/workload.h"

#include "bench/common/console.h"
#include "bench/inputs/random_inputs.h"

#include <string.h>

void attach_goldens(workload *item, const model_map *map, const char *folder, prt_region *region)
{
    item->goldens = read_goldens(folder, map, region);
    memcpy(item->expected.is_wanted, item->goldens.is_named, map->slot_count * sizeof(bool));
}

workload_list gather_workloads(const model_map *map, const input_flags *flags, text_list golden_folders,
                               prt_region *region)
{
    const size_t count = PRT_MAX(flags->folders.count, 1);
    workload *items = ALLOCATE(region, count, workload);

    if (golden_folders.count > count)
        stop("each --golden needs an --inputs of its own, in the same order");
    for (size_t i = 0; i < count; i++) {
        const char *folder = flags->folders.count ? flags->folders.items[i] : NULL;
        items[i].expected = new_reference(map, gather_inputs(map->model, flags, folder, region), region);
        if (i >= golden_folders.count)
            continue;
        attach_goldens(&items[i], map, golden_folders.items[i], region);
        if (has_random_inputs(&items[i].expected.inputs))
            print_warning("--golden does not give the inputs, so they are random; add --inputs or --input");
    }
    return (workload_list){items, count};
}

check *check_workloads(checker *settings, workload_list workloads, prt_region *region)
{
    check *checks = ALLOCATE(region, workloads.count, check);
    session tested;
    prt_error error;

    stop_on_failure(open_session(settings->map.model, settings->options, &tested, &error), &error);
    for (size_t i = 0; i < workloads.count; i++) {
        const golden_set *goldens = &workloads.items[i].goldens;
        checks[i] = new_check(settings, &workloads.items[i].expected);
        checks[i].keep = goldens->is_named;
        check_fully(&checks[i], &tested);
        if (goldens->count > 0)
            judge_goldens(&checks[i], &workloads.items[i].goldens);
    }
    close_session(&tested);
    return checks;
}

bool checks_pass(const check *checks, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!check_passes(&checks[i]))
            return false;
    return true;
}

void release_checks(check *checks, size_t count)
{
    for (size_t i = 0; i < count; i++)
        release_check(&checks[i]);
}
