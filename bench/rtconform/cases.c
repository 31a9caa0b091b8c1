/* Searches folders for golden cases, and filters, samples and annotates the list. */
#include "bench/rtconform/cases.h"

#include "bench/common/console.h"
#include "bench/common/files.h"
#include "bench/common/random.h"
#include "runtime/base/hash_table.h"
#include "runtime/base/os.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

typedef struct search {
    prt_region *region;
    case_list cases;
    prt_hash_table visited; /* resolved paths, so that neither a link nor a repeated operand gives a case twice */
    size_t found_count;     /* cases, repeats included */
} search;

const char *case_model_path(const char *path, prt_region *region)
{
    const char *onnx = join_path(region, path, "model.onnx");

    return path_exists(onnx) ? onnx : join_path(region, path, "model.tflite");
}

text_list find_data_sets(const char *path, prt_region *region)
{
    static const char prefix[] = "test_data_set_";
    text_list names = {0}, sets = {0};
    prt_error error;

    stop_on_failure(list_folder(path, region, &names, &error), &error);
    for (size_t i = 0; i < names.count; i++) {
        const char *set = join_path(region, path, names.items[i]);
        if (strncmp(names.items[i], prefix, sizeof prefix - 1) == 0 && is_folder(set))
            *APPEND(region, sets.items, sets.count) = set;
    }
    return sets;
}

static bool visit_first_time(search *state, const char *path)
{
    char resolved[PRT_OS_PATH_CAPACITY];

    if (prt_os_real_path(path, resolved, NULL, NULL) != PRT_OK)
        stop("%s: cannot resolve the path", path);
    if (prt_hash_table_find(&state->visited, resolved)) {
        state->found_count++;
        return false;
    }
    if (!prt_hash_table_add(&state->visited, state->region, format_text(state->region, "%s", resolved), state))
        stop("out of memory");
    return true;
}

static const char *folder_name(const char *path, prt_region *region)
{
    const char *name = file_name(path);
    if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
        return name;

    char *resolved = realpath(path, NULL);
    if (resolved)
        name = format_text(region, "%s", file_name(resolved));
    free(resolved);
    return name;
}

static void search_folder(search *state, const char *path)
{
    text_list names = {0};
    prt_error error;

    if (!visit_first_time(state, path))
        return;
    if (path_exists(case_model_path(path, state->region)) && find_data_sets(path, state->region).count > 0) {
        *APPEND(state->region, state->cases.items, state->cases.count) =
            (golden_case){.path = path, .name = folder_name(path, state->region), .reason = ""};
        state->found_count++;
        return;
    }
    stop_on_failure(list_folder(path, state->region, &names, &error), &error);
    for (size_t i = 0; i < names.count; i++) {
        const char *child = join_path(state->region, path, names.items[i]);
        if (is_folder(child))
            search_folder(state, child);
    }
}

case_list find_cases(text_list paths, prt_region *region)
{
    search state = {.region = region};

    for (size_t i = 0; i < paths.count; i++) {
        char *path = format_text(region, "%s", paths.items[i]);
        for (size_t length = strlen(path); length > 1 && path[length - 1] == '/'; length--)
            path[length - 1] = '\0';
        if (!is_folder(path))
            stop("%s: %s", path, path_exists(path) ? "this is a file; give the case's folder" : "no such folder");
        state.found_count = 0;
        search_folder(&state, path);
        if (state.found_count == 0)
            stop("%s: no case here (a case is a folder with model.onnx or model.tflite, and test_data_set_0)", path);
    }
    return state.cases;
}

static bool case_matches(const golden_case *item, const char *glob)
{
    if (fnmatch(glob, item->name, 0) == 0 || strcmp(glob, item->name) == 0)
        return true;
    if (!strchr(glob, '/'))
        return false;
    for (const char *tail = item->path; tail; tail = strchr(tail, '/')) {
        if (*tail == '/')
            tail++;
        if (fnmatch(glob, tail, 0) == 0)
            return true;
    }
    return false;
}

void filter_cases(case_list *cases, text_list globs)
{
    size_t kept = 0;

    if (globs.count == 0)
        return;
    for (size_t i = 0; i < cases->count; i++) {
        bool matches = false;
        for (size_t j = 0; j < globs.count && !matches; j++)
            matches = case_matches(&cases->items[i], globs.items[j]);
        if (matches)
            cases->items[kept++] = cases->items[i];
    }
    if (kept == 0)
        stop("none of the %zu cases matches --filter=%s", cases->count, globs.items[0]);
    cases->count = kept;
}

static int order_ranks(const void *a, const void *b)
{
    const uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

void sample_cases(case_list *cases, size_t count, prt_region *region)
{
    if (count == 0 || count >= cases->count)
        return;
    uint64_t *ranks = ALLOCATE(region, cases->count, uint64_t);
    for (size_t i = 0; i < cases->count; i++)
        ranks[i] = state_for_name(0, cases->items[i].name);
    qsort(ranks, cases->count, sizeof *ranks, order_ranks);

    size_t kept = 0;
    for (size_t i = 0; i < cases->count && kept < count; i++)
        if (state_for_name(0, cases->items[i].name) <= ranks[count - 1])
            cases->items[kept++] = cases->items[i];
    cases->count = kept;
}

void read_expected_failures(case_list *cases, const char *path, prt_region *region)
{
    prt_error error;
    char *text = NULL, *rest = NULL;

    stop_on_failure(read_text_file(path, region, &text, &error), &error);
    for (char *line = strtok_r(text, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest)) {
        char *reason = line + strspn(line, " \t");
        const char *glob = strsep(&reason, " \t");
        if (*glob == '\0' || *glob == '#')
            continue;
        for (size_t i = 0; i < cases->count; i++)
            if (!cases->items[i].expected_reason && case_matches(&cases->items[i], glob))
                cases->items[i].expected_reason = reason ? reason + strspn(reason, " \t#") : "";
    }
}
