/* The random graphs as cases without outputs, which bench/judges/graphs.py completes with ONNX Runtime's. */
#include <stdlib.h>

#include "bench/common/files.h"
#include "tests/bench/checker/checking.h"
#include "tests/bench/checker/graph_generator.h"
#include "tests/bench/shell.h"

TestSuite(cli_graph_cases, .init = enter_scratch_folder, .fini = leave_scratch_folder);

static void save_graph(const char *folder, size_t seed)
{
    prt_region region = new_region();
    const random_graph graph = draw_graph(seed, &region);
    const char *path = format_text(&region, "%s/graph_%zu", folder, seed);
    test_model *rebatched = model_from_text("%s", graph.rebatched);

    save_case(path, model_from_text("%s", graph.text));
    save_data_set(path, 1, rebatched);
    for (size_t i = 0; i < graph.refused.count; i++)
        save_case(format_text(&region, "%s/refused_%zu_%zu", folder, seed, i),
                  model_from_text("%s", graph.refused.items[i]));
    free_test_model(rebatched);
    prt_region_release(&region);
}

/* GRAPH_FOLDER, an absolute path, keeps them. GRAPH_COUNT says how many, and SEED is the first seed. */
Test(cli_graph_cases, are_written_with_their_inputs)
{
    const char *kept = getenv("GRAPH_FOLDER"), *folder = kept ? kept : ".";
    const size_t first = number_from_environment("SEED", 0), end = first + number_from_environment("GRAPH_COUNT", 1);

    for (size_t seed = first; seed < end; seed++)
        save_graph(folder, seed);
    expect_says(
        shell("cd '%s/graph_%zu' && rtbench model.onnx --inputs=test_data_set_0 --runs=1 --json", folder, first), 0,
        "latency_ms");
}
