/* What the fuzzers have found, and a short seeded run of their mutations. A fault aborts the test. */
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/mutate.h"
#include "tests/fuzz/seeds.h"
#include "tests/support/run.h"

TestSuite(fuzz, .timeout = 120);

typedef prt_status exercise(const void *bytes, size_t size);
typedef file_contents mutator(file_contents file, uint64_t seed, prt_region *region);

Test(fuzz, findings_stay_fixed)
{
    const char *folder = "tests/fuzz/findings";
    prt_region region = new_region();
    text_list names;

    cr_assert_eq(list_folder(folder, &region, &names, NULL), PRT_OK);
    cr_expect_gt(names.count, 0);
    for (size_t i = 0; i < names.count; i++) {
        const bool is_model = has_extension(names.items[i], ".onnx") || has_extension(names.items[i], ".tflite");
        exercise *replay = is_model ? exercise_model : exercise_reader;
        file_contents file;

        cr_assert_eq(read_file(join_path(&region, folder, names.items[i]), &region, &file, NULL), PRT_OK);
        replay(file.bytes, file.size);
    }
    prt_region_release(&region);
}

/* One flipped bit in a size asks for gigabytes, which would take many seconds to fill. */
Test(fuzz, the_default_limits_refuse_a_flipped_size)
{
    expect_refusal(options_for(PRT_BACKEND_REF), PRT_LIMIT_EXCEEDED, "PRT_LIMIT_TENSOR_BYTES",
                   model_from_text("input x int64[1,50]; const p int64[4] = 4194304 0 0 0; y = Pad(x, p); output y"));
}

/* Mutants that were all accepted, or all refused, would show that the mutations reach nothing. */
static void run_mutants(seed_list (*gather)(case_list, prt_region *), mutator *mutate, exercise *run, size_t count)
{
    prt_region region = new_region();
    const seed_list seeds = gather(find_cases((text_list){(const char *[]){"tests/cases"}, 1}, &region), &region);
    size_t accepted = 0;

    cr_assert_gt(seeds.count, 0);
    for (size_t number = 0; number < count; number++) {
        prt_region scratch = new_region();
        const file_contents mutant = mutate(seeds.items[number % seeds.count], number, &scratch);

        accepted += run(mutant.bytes, mutant.size) == PRT_OK;
        prt_region_release(&scratch);
    }
    cr_expect(accepted > count / 50 && accepted < count, "%zu of %zu mutants were accepted", accepted, count);
    prt_region_release(&region);
}

Test(fuzz, mutated_structure)
{
    run_mutants(model_seeds, mutate_structure, exercise_model, 2000);
}

Test(fuzz, damaged_models)
{
    run_mutants(model_seeds, damage_bytes, exercise_model, 2000);
}

Test(fuzz, damaged_tflite_files)
{
    run_mutants(tflite_seeds, damage_bytes, exercise_model, 500);
}

Test(fuzz, tflite_files_with_other_sizes_and_indices)
{
    run_mutants(tflite_seeds, change_words, exercise_model, 1500);
}

Test(fuzz, damaged_tensor_placement_and_cache_files)
{
    run_mutants(reader_seeds, damage_bytes, exercise_reader, 5000);
}
