/* A fault is planted in one channel, column or box of a golden, and the checker must reject it. `make planted-faults`
 * runs this on the model zoo. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/common/files.h"
#include "bench/common/random.h"
#include "tests/bench/checker/checking.h"

typedef enum fault { SCALED, SHIFTED, ZEROED, COPIED, FAULT_KINDS } fault;

static const char *const fault_names[] = {"scaled by 5%", "shifted by 5% of its largest", "zeroed",
                                          "a copy of the next"};

typedef struct fault_site {
    fault how;
    size_t axis, index;
} fault_site;

typedef struct score {
    size_t trials, caught;
    size_t in_noise, caught_in_noise; /* faults no larger than the right golden's own distance from the reference */
} score;

/* The first axis that is longer than 1 has the boxes or the channels, and the last has the columns. */
static size_t choose_axis(const prt_shape *shape, bool is_column)
{
    size_t axis = 0;

    while (axis + 1 < shape->rank && (is_column || shape->dims[axis] == 1))
        axis++;
    return axis;
}

static double faulty_value(fault_site where, double value, double next, double largest, bool is_float)
{
    if (where.how == ZEROED)
        return 0;
    if (where.how == COPIED)
        return next;
    if (!is_float)
        return value + 1;
    return where.how == SCALED ? 1.05 * value : value + 0.05 * largest;
}

/* Returns the largest change; or 0 if that is under 1% of the slice's largest, as when the next is nearly the same. */
static double plant_fault(const prt_tensor *right, prt_tensor *wrong, fault_site where)
{
    const prt_shape *shape = &right->shape;
    const size_t length = (size_t)shape->dims[where.axis], count = prt_tensor_count(right);
    const size_t inner = prt_shape_product(shape, where.axis + 1, shape->rank);
    double largest = 0, moved = 0;

    for (size_t i = 0; i < count; i++)
        if (i / inner % length == where.index)
            largest = fmax(largest, fabs(prt_get_double(right, i)));
    for (size_t i = 0; i < count; i++) {
        if (i / inner % length != where.index)
            continue;
        const size_t next_index = (where.index + 1) % length;
        const size_t next = i - where.index * inner + next_index * inner;
        const double value = prt_get_double(right, i);
        prt_set_double(
            wrong, i, faulty_value(where, value, prt_get_double(right, next), largest, prt_type_is_float(right->type)));
        moved = fmax(moved, fabs(prt_get_double(wrong, i) - value));
    }
    return moved > 0.01 * largest ? moved : 0;
}

static bool has_quantization(const prt_graph *graph)
{
    for (size_t i = 0; i < graph->node_count; i++)
        if (quantizes(graph->nodes[i]))
            return true;
    return false;
}

static void try_fault(check *result, golden saved, probe_set *probes, uint64_t *random, score *total)
{
    prt_region region = new_region();
    const prt_tensor right = saved.file.value;
    fault_site where = {.how = draw_bits(random) % FAULT_KINDS,
                        .axis = choose_axis(&right.shape, draw_bits(random) & 1)};

    where.index = draw_bits(random) % (size_t)right.shape.dims[where.axis];
    saved.file.value = *clone_tensor(&region, &right);
    const double change = plant_fault(&right, &saved.file.value, where);
    const bool is_quantized = has_quantization(&result->settings->map.model->graph);
    if (change > 0)
        judge_golden(result, &saved, probes);
    result->culprit_count = 0;
    if (change > 0 && is_quantized &&
        change <= compare_values(&right, saved.from_reference, (tolerance){0}).max_abs_error) {
        total->in_noise++;
        total->caught_in_noise += !output_passes(&saved.verdict);
    } else if (change > 0) {
        total->trials++;
        total->caught += !output_passes(&saved.verdict);
        if (output_passes(&saved.verdict) && number_from_environment("SHOW_MISSES", 0))
            fprintf(stderr, "missed: %s, index %zu of axis %zu %s\n", saved.file.path, where.index, where.axis,
                    fault_names[where.how]);
    }
    prt_region_release(&region);
}

static score try_faults(const char *folder, size_t trials)
{
    const prt_options options = options_for(PRT_BACKEND_CPU);
    checked_model subject;
    score total = {0};

    begin_checking_case(&subject, folder);
    add_goldens(&subject, join_path(&subject.region, folder, "test_data_set_0"));
    check *result = check_with(&subject, &options);
    cr_expect(check_passes(result), "%s raises a false alarm", folder);

    const golden_set *goldens = &subject.workloads.items->goldens;
    probe_set *probes = probes_of_outputs(result);
    for (uint64_t random = state_for_name(0, basename(folder)); total.trials < trials;) {
        const golden *saved = &goldens->items[draw_bits(&random) % goldens->count];
        if (saved->file.value.shape.rank > 0 && prt_tensor_count(&saved->file.value) > 0)
            try_fault(result, *saved, probes, &random, &total);
    }
    end_checking(&subject);
    return total;
}

/* CASES lists the folders of golden cases, and each gets TRIALS faults. */
Test(planted_faults, in_goldens)
{
    prt_region region = new_region();
    const text_list folders = cases_from_environment(&region);
    score total = {0};

    for (size_t i = 0; i < folders.count; i++) {
        const score own = try_faults(folders.items[i], number_from_environment("TRIALS", 40));
        if (getenv("CASES"))
            printf("%-28s %zu of %zu\n", basename(folders.items[i]), own.caught, own.trials);
        total.trials += own.trials;
        total.caught += own.caught;
        total.in_noise += own.in_noise;
        total.caught_in_noise += own.caught_in_noise;
    }
    if (getenv("CASES"))
        printf("Caught %zu of %zu planted faults, and %zu of %zu more that lie within quantization noise.\n",
               total.caught, total.trials, total.caught_in_noise, total.in_noise);
    cr_expect_geq(100 * total.caught, 99 * total.trials);
    prt_region_release(&region);
}
