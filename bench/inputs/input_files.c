/* Matches files and arrays to the model's inputs, and reads them. */
#include "bench/inputs/input_files.h"

#include "bench/common/console.h"
#include "bench/common/graphs.h"
#include "bench/inputs/default_inputs.h"
#include "bench/tensors/npz.h"
#include "bench/tensors/onnx_value.h"
#include "bench/tensors/tensor_file.h"
#include "runtime/graph/model.h"

#include <string.h>

/* ---- Which file gives which input ---- */

/* The index of the input with that name, or SIZE_MAX. */
static size_t find_input(const input_specs *specs, const char *name)
{
    size_t index = SIZE_MAX;

    return prt_find_port("input", specs->model->graph.input_ports, specs->count, name, &index, NULL) == PRT_OK
               ? index
               : SIZE_MAX;
}

/* The index of the input that an array feeds, or SIZE_MAX. NumPy calls the arrays that it is given without names arr_0,
 * arr_1 and so on. */
static size_t input_for_array(const input_specs *specs, text_list arrays, size_t index)
{
    static const char unnamed[] = "arr_";
    const char *name = arrays.items[index];
    const size_t named = find_input(specs, name);
    uint64_t number = 0;

    if (named != SIZE_MAX)
        return named;
    if (arrays.count == 1 && specs->required_count == 1)
        return 0;
    if (strncmp(name, unnamed, strlen(unnamed)) != 0)
        return SIZE_MAX;

    const char *end = parse_digits(name + strlen(unnamed), &number);
    return end && !*end && number < specs->required_count ? (size_t)number : SIZE_MAX;
}

static void assign_file(input_spec *input, const char *path, const char *array)
{
    if (input->path)
        stop("--input gives input \"%s\" twice", input->port->name);
    input->path = path;
    input->array = array;
}

/* Assigns an archive's arrays to inputs. With `is_whole_set`, as for --inputs, every input that has no file yet must
 * get one. The same holds if an array feeds nothing, because its name may be misspelt. */
static void find_arrays(input_specs *specs, const char *path, bool is_whole_set)
{
    const text_list arrays = list_npz(path, specs->region);
    text_list unused = {0};

    for (size_t i = 0; i < arrays.count; i++) {
        const size_t input = input_for_array(specs, arrays, i);

        if (input == SIZE_MAX)
            *APPEND(specs->region, unused.items, unused.count) = arrays.items[i];
        else if (!specs->items[input].path || !is_whole_set)
            assign_file(&specs->items[input], path, arrays.items[i]);
    }
    for (size_t i = 0; i < specs->required_count && (is_whole_set || unused.count > 0); i++)
        if (!specs->items[i].path && !specs->items[i].is_optional)
            stop("%s has no array for input \"%s\"; its arrays are %s", path, specs->items[i].port->name,
                 quote_names(arrays, 12, specs->region));
    if (unused.count > 0)
        print_warning("%s: the model has no input for %s", path, quote_names(unused, 12, specs->region));
}

static void find_numbered_files(input_specs *specs, const char *folder)
{
    if (!is_folder(folder))
        stop("%s: %s", folder,
             path_exists(folder) ? "--inputs needs a folder or a .npz file; give one file with --input"
                                 : "no such folder");
    for (size_t i = 0; i < specs->required_count; i++) {
        input_spec *input = &specs->items[i];
        const char *path = numbered_file(specs->region, folder, "input", i);
        if (input->is_optional && !path_exists(path))
            continue;
        if (!input->path && !path_exists(path))
            stop("%s has no input_%zu.pb for input \"%s\"%s", folder, i, input->port->name,
                 is_folder(join_path(specs->region, folder, "test_data_set_0")) ? "; give its test_data_set_0" : "");
        input->path = input->path ? input->path : path;
    }
    for (size_t i = specs->required_count; path_exists(numbered_file(specs->region, folder, "input", i)); i++) {
        const char *name = NULL;
        prt_tensor value;
        prt_error error;

        stop_on_failure(read_default_override(specs->model, folder, i, specs->region, &name, &value, &error), &error);
        const size_t input = find_input(specs, name);
        if (input != SIZE_MAX && !specs->items[input].path)
            specs->items[input].path = numbered_file(specs->region, folder, "input", i);
    }
}

static bool is_bare_npz(const char *argument)
{
    return is_npz(argument) && (path_exists(argument) || !strchr(argument, '='));
}

void find_input_files(input_specs *specs, const input_flags *flags, const char *folder)
{
    for (size_t i = 0; i < flags->files.count; i++) {
        const char *path = NULL;

        if (is_bare_npz(flags->files.items[i]))
            continue;
        input_spec *input = split_argument(specs, "input", flags->files.items[i], &path);
        assign_file(input, path, NULL);
    }
    for (size_t i = 0; i < flags->files.count; i++)
        if (is_bare_npz(flags->files.items[i]))
            find_arrays(specs, flags->files.items[i], false);
    if (folder && is_npz(folder) && !is_folder(folder))
        find_arrays(specs, folder, true);
    else if (folder)
        find_numbered_files(specs, folder);
}

/* ---- Reading them ---- */

static void refuse_shape(const input_spec *input, const tensor_file *file, prt_region *region)
{
    const prt_tensor first = channels_moved_first(&file->value), last = channels_moved_last(&file->value);
    prt_shape batched = {.rank = PRT_MIN(file->value.shape.rank + 1, (size_t)PRT_MAX_RANK), .dims = {1}};
    const char *advice = "";

    memcpy(batched.dims + 1, file->value.shape.dims, (batched.rank - 1) * sizeof *batched.dims);
    if (accepts_shape(input, &first.shape))
        advice = "; the file looks channels-last (NHWC), and the model wants channels-first (NCHW): transpose it";
    else if (accepts_shape(input, &last.shape))
        advice = "; the file looks channels-first (NCHW), and the model wants channels-last (NHWC): transpose it";
    else if (accepts_shape(input, &batched))
        advice = "; the file lacks the batch axis";
    stop("%s: wrong shape: the file holds %s, but input \"%s\" has the shape %s%s", file->path,
         prt_shape_text(&file->value.shape).text, input->port->name, describe_spec(input, region), advice);
}

/* Raw bytes have the input's type and shape. Their count gives the length of one open axis. */
static prt_tensor interpret_raw(const input_spec *input, const tensor_file *file, prt_region *region)
{
    const prt_type type = input->port->type;
    const size_t size = prt_tensor_count(&file->value);
    prt_shape shape = input->shape;
    size_t open_count = 0, open_axis = 0, needed = 0;

    for (size_t axis = 0; axis < shape.rank; axis++)
        if (shape.dims[axis] < 0) {
            shape.dims[axis] = 1;
            open_axis = axis;
            open_count++;
        }
    if (input->port->kind != PRT_TENSOR || type == PRT_UNDEFINED || type == PRT_STRING)
        stop("%s: input \"%s\" cannot be read from raw bytes; use a .pb file", file->path, input->port->name);
    if (!input->has_shape || open_count > 1)
        stop("%s: raw bytes do not tell the shape of input \"%s\"; give it with --shape", file->path,
             input->port->name);
    const bool is_sane = prt_shape_bytes(&shape, type, &needed, NULL) == PRT_OK;
    if (is_sane && open_count == 1 && needed > 0 && size > 0 && size % needed == 0)
        shape.dims[open_axis] = (int64_t)(size / needed);
    else if (!is_sane || size != needed || open_count > 0)
        stop("%s: read as raw data, the file has %zu bytes, but input \"%s\" (%s %s) needs %s%zu", file->path, size,
             input->port->name, prt_type_name(type), describe_spec(input, region), open_count ? "a multiple of " : "",
             needed);
    for (size_t i = 0; type == PRT_BOOL && i < size; i++)
        ((uint8_t *)file->value.data)[i] = ((uint8_t *)file->value.data)[i] != 0;
    return prt_tensor_wrap(type, &shape, file->value.data);
}

prt_tensor read_input_file(input_specs *specs, input_spec *input)
{
    tensor_file file = input->array ? read_npz_array(input->path, input->array, specs->region)
                                    : read_tensor_file(input->path, input->port, specs->region);

    if (file.format == FORMAT_RAW) {
        apply_known_lengths(specs, input);
        file.value = interpret_raw(input, &file, specs->region);
    }
    fit_type(&file, input->port->type, format_text(specs->region, "input \"%s\"", input->port->name), specs->region);
    if (file.value.kind == PRT_TENSOR && input->port->kind == PRT_TENSOR && !input->is_cut_up) {
        if (input->has_shape && input->shape.rank == 0 && prt_shape_equal(&file.value.shape, &(prt_shape){1, {1}}))
            file.value.shape.rank = 0;
        if (!accepts_shape(input, &file.value.shape))
            refuse_shape(input, &file, specs->region);
        fix_shape(specs, input, &file.value.shape);
    }
    return file.value;
}
