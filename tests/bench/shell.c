/* Runs shell commands in a scratch folder, and saves models and tensors for them. */
#include "tests/bench/shell.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/common/json_reader.h"
#include "bench/tensors/onnx_value.h"

/* Each test is a process of its own. */
static prt_region memory;
static char *scratch_folder;

void enter_scratch_folder(void)
{
    char *root = realpath(".", NULL), *tools = realpath(BUILD_DIRECTORY "/bin", NULL);

    cr_assert(root && tools);
    memory = new_region();
    setenv("ROOT", root, 1);
    setenv("PATH", format_text(&memory, "%s:%s", tools, getenv("PATH")), 1);
    scratch_folder = mkdtemp(format_text(&memory, "%s/../scratch-XXXXXX", tools));
    cr_assert(scratch_folder && chdir(scratch_folder) == 0);
    setenv("SCRATCH", scratch_folder, 1);
    free(root);
    free(tools);
}

void leave_scratch_folder(void)
{
    cr_expect_eq(system("rm -rf \"$SCRATCH\""), 0);
    prt_region_release(&memory);
}

static const char *text_of(const char *path)
{
    file_contents file;

    cr_assert_eq(read_file(path, &memory, &file, NULL), PRT_OK);
    return file.bytes;
}

outcome shell(const char *format, ...)
{
    va_list arguments;
    char *line = NULL;

    va_start(arguments, format);
    cr_assert_geq(vasprintf(&line, format, arguments), 0);
    va_end(arguments);
    const char *kept = format_text(&memory, "%s", line);
    free(line);
    const int status = system(format_text(&memory, "(%s) >.out 2>.errors", kept));
    return (outcome){.command = kept,
                     .status = WIFEXITED(status) ? WEXITSTATUS(status) : -1,
                     .out = text_of(".out"),
                     .errors = text_of(".errors")};
}

void expect_fragments(outcome result, int status, const char *const *fragments)
{
    cr_expect_eq(result.status, status, "%s: exit %d\n%s%s", result.command, result.status, result.out, result.errors);
    for (; *fragments; fragments++)
        cr_expect(strstr(result.out, *fragments) || strstr(result.errors, *fragments), "%s: no \"%s\" in\n%s%s",
                  result.command, *fragments, result.out, result.errors);
}

void expect_one_error(outcome result, const char *const *fragments)
{
    const char *line_end = strchr(result.errors, '\n');

    expect_fragments(result, 2, fragments);
    cr_expect(!*result.out && line_end && !line_end[1], "%s says more than one line:\n%s%s", result.command, result.out,
              result.errors);
}

double json_value(outcome result, const char *key)
{
    double value = NAN;

    cr_assert(json_read_number(result.out, key, &value) && !isnan(value), "%s: no number \"%s\" in\n%s%s",
              result.command, key, result.out, result.errors);
    return value;
}

void save_onnx(const char *path, test_model *model)
{
    write_file(path, model->bytes, model->size);
    free_test_model(model);
}

static void save_tensors(const char *set, const char *role, const named_tensor *tensors, size_t count)
{
    for (size_t i = 0; i < count; i++)
        write_onnx_value(numbered_file(&memory, set, role, i), &(prt_port){.name = tensors[i].name},
                         &tensors[i].tensor);
}

void save_data_set(const char *folder, size_t index, const test_model *model)
{
    const char *set = format_text(&memory, "%s/test_data_set_%zu", folder, index);

    make_folder(set);
    save_tensors(set, "input", model->inputs, model->input_count);
    save_tensors(set, "output", model->expected, model->expected_count);
}

void save_case(const char *folder, test_model *model)
{
    save_data_set(folder, 0, model);
    save_onnx(join_path(&memory, folder, "model.onnx"), model);
}

void save_npy(const char *path, int version, const char *dictionary, const void *data, size_t size)
{
    const char *header = format_text(&memory, "{%s, }   \n", dictionary);
    const uint32_t length = (uint32_t)strlen(header);
    buffered_file file;
    FILE *stream = open_buffered_file(&file);

    fprintf(stream, "\x93NUMPY%c%c", version, 0);
    fwrite(&length, version == 1 ? 2 : 4, 1, stream);
    fputs(header, stream);
    fwrite(data, 1, size, stream);
    commit_buffered_file(&file, path);
}
