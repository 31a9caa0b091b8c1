#include "bench/inputs/inputs.h"

#include "bench/common/console.h"
#include "bench/common/graphs.h"
#include "bench/common/shared_flags.h"
#include "bench/common/text.h"
#include "bench/inputs/default_inputs.h"
#include "bench/inputs/open_dimensions.h"
#include "bench/inputs/random_inputs.h"
#include "bench/tensors/compare.h"
#include "bench/tensors/npz.h"
#include "bench/tensors/onnx_value.h"
#include "bench/tensors/tensor_file.h"
#include "runtime/graph/model.h"

#include <inttypes.h>
#include <string.h>

enum { RANDOM_SEQUENCE_LENGTH = 2 };

/* What is known so far of one input. An open axis has a negative length. */
typedef struct request {
    const prt_port *port;
    const char *path;
    const char *array; /* within a .npz file that feeds several inputs */
    bool has_shape;
    prt_shape shape;
} request;

typedef struct gathering {
    const prt_model *model;
    prt_region *region;
    request *requests;
    size_t count, required_count;
    length_list lengths;
} gathering;

const flag *input_flag_table(input_flags *flags, prt_region *region)
{
    const flag table[] = {
        {"input", "[NAME=]FILE", "an input from a .npy, .npz, .pb or raw file; may be repeated",
         .texts = &flags->files},
        {"inputs", "DIR", "a folder of input_N.pb files, or a .npz file", .texts = &flags->folders},
        {"shape", "[NAME=]1x3x8x8", "the shape of an input; may be repeated", .texts = &flags->shapes},
        {"dim", "NAME=N", "the length of a named dimension; may be repeated", .texts = &flags->dims},
        {"seed", "N", "for the inputs that no file gives (default 0)", .seed = &flags->seed},
        {0},
    };
    *flags = (input_flags){0};
    return memcpy(must_allocate(region, 1, sizeof table), table, sizeof table);
}

/* ---- Names and shapes on the command line ---- */

static const char *list_inputs(const gathering *state)
{
    text_list names = {0};

    for (size_t i = 0; i < state->count; i++)
        *APPEND(state->region, names.items, names.count) = state->requests[i].port->name;
    return quote_names(names, 12, state->region);
}

/* A name may hold '=' too, so the longest of the model's names that begins the argument wins. */
static request *split_argument(const gathering *state, const char *flag_name, const char *argument, const char **rest)
{
    request *found = NULL;

    *rest = argument;
    for (request *each = state->requests; each < state->requests + state->count; each++) {
        const size_t length = strlen(each->port->name);
        if (strncmp(argument, each->port->name, length) == 0 && argument[length] == '=' && argument + length >= *rest) {
            found = each;
            *rest = argument + length + 1;
        }
    }
    if (found)
        return found;
    if (strchr(argument, '=') && !path_exists(argument))
        stop("--%s: %s has no input \"%.*s\"; its inputs are %s", flag_name, state->model->label,
             (int)strcspn(argument, "="), argument, list_inputs(state));
    if (state->required_count != 1)
        stop("--%s=%s needs NAME= in front, because the model's inputs are %s", flag_name, argument,
             list_inputs(state));
    return state->requests;
}

static const char *describe_request(const request *input, prt_region *region)
{
    text_list axes = {0};

    for (size_t axis = 0; axis < input->shape.rank; axis++) {
        const char *name = input->port->has_shape ? input->port->dims[axis].name : NULL;
        *APPEND(region, axes.items, axes.count) = input->shape.dims[axis] >= 0
                                                      ? format_text(region, "%" PRId64, input->shape.dims[axis])
                                                  : name ? name
                                                         : "?";
    }
    return format_text(region, "[%s]", join_texts(region, axes, ", "));
}

static bool suits(const request *input, const prt_shape *shape)
{
    if (input->has_shape && shape->rank != input->shape.rank)
        return false;
    for (size_t axis = 0; input->has_shape && axis < shape->rank; axis++)
        if (input->shape.dims[axis] >= 0 && input->shape.dims[axis] != shape->dims[axis])
            return false;
    return true;
}

static void settle_shape(gathering *state, request *input, const prt_shape *shape)
{
    input->has_shape = true;
    input->shape = *shape;
    for (size_t axis = 0; input->port->has_shape && axis < shape->rank; axis++)
        if (input->port->dims[axis].name)
            *APPEND(state->region, state->lengths.items, state->lengths.count) =
                (named_length){input->port->dims[axis].name, shape->dims[axis]};
}

/* Returns whether the input has an axis of that name. */
static bool apply_length(request *input, named_length given)
{
    bool is_used = false;

    for (size_t axis = 0; input->port->has_shape && axis < input->port->rank; axis++) {
        const char *name = input->port->dims[axis].name;
        if (!name || strcmp(name, given.name) != 0)
            continue;
        is_used = true;
        if (input->shape.dims[axis] < 0)
            input->shape.dims[axis] = given.length;
    }
    return is_used;
}

static void apply_known_lengths(const gathering *state, request *input)
{
    for (size_t i = 0; i < state->lengths.count; i++)
        apply_length(input, state->lengths.items[i]);
}

static const char *list_dimensions(const gathering *state)
{
    text_list names = {0};

    for (const request *input = state->requests; input < state->requests + state->count; input++)
        for (size_t axis = 0; input->port->has_shape && axis < input->port->rank; axis++)
            if (input->port->dims[axis].name && !has_text(names, input->port->dims[axis].name))
                *APPEND(state->region, names.items, names.count) = input->port->dims[axis].name;
    return quote_names(names, 12, state->region);
}

static bool is_in_a_formula(const gathering *state, const char *name)
{
    for (const request *input = state->requests; input < state->requests + state->count; input++)
        for (size_t axis = 0; input->port->has_shape && axis < input->port->rank; axis++) {
            const char *formula = input->port->dims[axis].name;
            if (formula && has_text(formula_variables(formula, state->region), name))
                return true;
        }
    return false;
}

static void read_dim_flag(gathering *state, const char *argument)
{
    const char *sign = strrchr(argument, '=');
    uint64_t length = 0;
    const char *end = sign ? parse_digits(sign + 1, &length) : NULL;
    if (!end || *end || length > INT64_MAX)
        stop("--dim needs a name and a whole number, such as --dim=batch=4, not \"%s\"", argument);

    const named_length given = {format_text(state->region, "%.*s", (int)(sign - argument), argument), (int64_t)length};
    bool is_used = false;
    for (size_t i = 0; i < state->count; i++)
        is_used |= apply_length(&state->requests[i], given);
    *APPEND(state->region, state->lengths.items, state->lengths.count) = given;
    if (!is_used && !is_in_a_formula(state, given.name))
        stop("--dim: no input has a dimension \"%s\"; the named dimensions are %s", given.name, list_dimensions(state));
}

static void read_shape_flag(gathering *state, const char *argument)
{
    const char *text = NULL;
    request *input = split_argument(state, "shape", argument, &text);
    prt_shape shape = {0};

    while (*text) {
        uint64_t length = 0;
        text = parse_digits(text, &length);
        if (!text || length > INT64_MAX || shape.rank == PRT_MAX_RANK || (*text && (!strchr("xX,", *text) || !text[1])))
            stop("--shape needs up to %d whole numbers such as 1x3x224x224, not \"%s\"", PRT_MAX_RANK, argument);
        shape.dims[shape.rank++] = (int64_t)length;
        text += *text != '\0';
    }
    if (!suits(input, &shape))
        stop("--shape: input \"%s\" has the shape %s, not %s", input->port->name,
             describe_request(input, state->region), prt_shape_text(&shape).text);
    settle_shape(state, input, &shape);
}

/* ---- Files ---- */

static request *find_request(const gathering *state, const char *name)
{
    for (request *input = state->requests; input < state->requests + state->count; input++)
        if (strcmp(input->port->name, name) == 0)
            return input;
    return NULL;
}

/* NumPy calls the arrays that it is given without names arr_0, arr_1 and so on. */
static request *request_for_array(const gathering *state, text_list arrays, size_t index)
{
    static const char unnamed[] = "arr_";
    const char *name = arrays.items[index];
    request *named = find_request(state, name);
    uint64_t number = 0;

    if (named)
        return named;
    if (arrays.count == 1 && state->required_count == 1)
        return state->requests;

    const char *end =
        strncmp(name, unnamed, strlen(unnamed)) == 0 ? parse_digits(name + strlen(unnamed), &number) : NULL;
    return end && !*end && number < state->required_count ? &state->requests[number] : NULL;
}

static void give_file(request *input, const char *path, const char *array)
{
    if (input->path)
        stop("--input gives input \"%s\" twice", input->port->name);
    input->path = path;
    input->array = array;
}

/* For --inputs, the archive must give whatever --input has not. An array that feeds nothing may be misspelt, so then it
 * must too. */
static void find_arrays(gathering *state, const char *path, bool is_whole_set)
{
    const text_list arrays = list_npz(path, state->region);
    text_list unused = {0};

    for (size_t i = 0; i < arrays.count; i++) {
        request *input = request_for_array(state, arrays, i);

        if (!input)
            *APPEND(state->region, unused.items, unused.count) = arrays.items[i];
        else if (!input->path || !is_whole_set)
            give_file(input, path, arrays.items[i]);
    }
    for (size_t i = 0; i < state->required_count && (is_whole_set || unused.count > 0); i++)
        if (!state->requests[i].path)
            stop("%s has no array for input \"%s\"; its arrays are %s", path, state->requests[i].port->name,
                 quote_names(arrays, 12, state->region));
    if (unused.count > 0)
        print_warning("%s: the model has no input for %s", path, quote_names(unused, 12, state->region));
}

static void find_numbered_files(gathering *state, const char *folder)
{
    if (!is_folder(folder))
        stop("%s: %s", folder,
             path_exists(folder) ? "--inputs needs a folder or a .npz file; give one file with --input"
                                 : "no such folder");
    for (size_t i = 0; i < state->required_count; i++) {
        request *input = &state->requests[i];
        const char *path = numbered_file(state->region, folder, "input", i);
        if (!input->path && !path_exists(path))
            stop("%s has no input_%zu.pb for input \"%s\"%s", folder, i, input->port->name,
                 is_folder(join_path(state->region, folder, "test_data_set_0")) ? "; give its test_data_set_0" : "");
        input->path = input->path ? input->path : path;
    }
    for (size_t i = state->required_count; path_exists(numbered_file(state->region, folder, "input", i)); i++) {
        const char *name = NULL;
        prt_tensor value;
        prt_error error;

        stop_on_failure(read_further_input(state->model, folder, i, state->region, &name, &value, &error), &error);
        request *input = find_request(state, name);
        if (input && !input->path)
            input->path = numbered_file(state->region, folder, "input", i);
    }
}

static bool is_bare_npz(const char *argument)
{
    return is_npz(argument) && (path_exists(argument) || !strchr(argument, '='));
}

static void find_files(gathering *state, const input_flags *flags, const char *folder)
{
    for (size_t i = 0; i < flags->files.count; i++) {
        const char *path = NULL;

        if (is_bare_npz(flags->files.items[i]))
            continue;
        request *input = split_argument(state, "input", flags->files.items[i], &path);
        give_file(input, path, NULL);
    }
    for (size_t i = 0; i < flags->files.count; i++)
        if (is_bare_npz(flags->files.items[i]))
            find_arrays(state, flags->files.items[i], false);
    if (folder && is_npz(folder) && !is_folder(folder))
        find_arrays(state, folder, true);
    else if (folder)
        find_numbered_files(state, folder);
}

static void refuse_shape(const request *input, const tensor_file *file, prt_region *region)
{
    const prt_tensor first = channels_moved_first(&file->value), last = channels_moved_last(&file->value);
    prt_shape batched = {.rank = PRT_MIN(file->value.shape.rank + 1, (size_t)PRT_MAX_RANK), .dims = {1}};
    const char *advice = "";

    memcpy(batched.dims + 1, file->value.shape.dims, (batched.rank - 1) * sizeof *batched.dims);
    if (suits(input, &first.shape))
        advice = "; the file looks channels-last (NHWC), and the model wants channels-first (NCHW): transpose it";
    else if (suits(input, &last.shape))
        advice = "; the file looks channels-first (NCHW), and the model wants channels-last (NHWC): transpose it";
    else if (suits(input, &batched))
        advice = "; the file lacks the batch axis";
    stop("%s: wrong shape: the file holds %s, but input \"%s\" has the shape %s%s", file->path,
         prt_shape_text(&file->value.shape).text, input->port->name, describe_request(input, region), advice);
}

/* Raw bytes have the input's type and shape. Their count settles one open axis. */
static prt_tensor interpret_raw(const request *input, const tensor_file *file, prt_region *region)
{
    const prt_type type = input->port->type;
    const size_t size = prt_tensor_count(&file->value);
    prt_shape shape = input->shape;
    size_t open_count = 0, open_axis = 0, needed = 0;

    for (size_t axis = 0; axis < shape.rank; axis++)
        if (shape.dims[axis] < 0) {
            shape.dims[open_axis = axis] = 1;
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
             input->port->name, prt_type_name(type), describe_request(input, region),
             open_count ? "a multiple of " : "", needed);
    for (size_t i = 0; type == PRT_BOOL && i < size; i++)
        ((uint8_t *)file->value.data)[i] = ((uint8_t *)file->value.data)[i] != 0;
    return prt_tensor_wrap(type, &shape, file->value.data);
}

static prt_tensor read_input(gathering *state, request *input)
{
    tensor_file file = input->array ? read_npz_array(input->path, input->array, state->region)
                                    : read_tensor_file(input->path, input->port, state->region);

    if (file.format == FORMAT_RAW) {
        apply_known_lengths(state, input);
        file.value = interpret_raw(input, &file, state->region);
    }
    fit_type(&file, input->port->type, format_text(state->region, "input \"%s\"", input->port->name), state->region);
    if (file.value.kind == PRT_TENSOR && input->port->kind == PRT_TENSOR) {
        if (input->has_shape && input->shape.rank == 0 && prt_shape_equal(&file.value.shape, &(prt_shape){1, {1}}))
            file.value.shape.rank = 0;
        if (!suits(input, &file.value.shape))
            refuse_shape(input, &file, state->region);
        settle_shape(state, input, &file.value.shape);
    }
    return file.value;
}

/* ---- The rest ---- */

static prt_tensor allocate_input(const prt_port *port, const prt_shape *shape, prt_region *region)
{
    size_t size = 0;
    prt_error error;

    if (prt_shape_bytes(shape, port->type, &size, &error) != PRT_OK)
        stop("input \"%s\": %s", port->name, error.message);
    void *data = size <= physical_memory() / 2 ? prt_region_buffer(region, size) : NULL;
    if (!data)
        stop("input \"%s\": there is not enough memory for the shape %s (%s)", port->name, prt_shape_text(shape).text,
             size_text((double)size).text);
    return prt_tensor_wrap(port->type, shape, data);
}

static prt_tensor allocate_random_input(const prt_port *port, const prt_shape *shape, prt_region *region)
{
    if (port->kind != PRT_SEQUENCE)
        return allocate_input(port, shape, region);

    prt_tensor sequence = {.kind = PRT_SEQUENCE, .type = port->type, .stored = port->type};
    sequence.item_count = RANDOM_SEQUENCE_LENGTH;
    sequence.items = ALLOCATE(region, sequence.item_count, prt_tensor);
    for (size_t i = 0; i < sequence.item_count; i++)
        sequence.items[i] = allocate_input(port, shape, region);
    return sequence;
}

/* Gives the random inputs their shapes, by the set's guess, and their values. */
static void make_random_inputs(input_set *inputs)
{
    const gathering *state = inputs->source;
    open_input *open = ALLOCATE(state->region, state->count, open_input);
    size_t count = 0;

    for (size_t i = 0; i < state->count; i++) {
        const request *input = &state->requests[i];
        if (!inputs->is_random[i])
            continue;
        if (input->port->type == PRT_UNDEFINED)
            stop("the model declares no type for input \"%s\"; give a file with --input", input->port->name);
        if (!input->has_shape)
            stop("the model declares no shape for input \"%s\"; give --shape or --input", input->port->name);
        open[count++] =
            (open_input){i, memcpy(ALLOCATE(state->region, 1, prt_shape), &input->shape, sizeof input->shape)};
    }
    inputs->has_other_guesses =
        close_dimensions(state->model, open, count, state->lengths, inputs->guess, state->region);
    for (size_t i = 0; i < count; i++)
        inputs->values[open[i].index] =
            allocate_random_input(state->requests[open[i].index].port, open[i].shape, state->region);
    draw_inputs(inputs);
}

input_set gather_inputs(const prt_model *model, const input_flags *flags, const char *folder, prt_region *region)
{
    const size_t count = prt_model_input_count(model);
    gathering state = {.model = model,
                       .region = region,
                       .requests = ALLOCATE(region, count, request),
                       .count = count,
                       .required_count = count_required_inputs(model)};
    input_set inputs = {.model = model,
                        .folder = folder,
                        .values = ALLOCATE(region, count, prt_tensor),
                        .is_random = ALLOCATE(region, count, bool),
                        .seed = flags->seed};

    for (size_t i = 0; i < count; i++) {
        const prt_port *port = prt_model_input(model, i);
        state.requests[i] = (request){.port = port, .has_shape = port->has_shape, .shape.rank = port->rank};
        for (size_t axis = 0; axis < port->rank; axis++)
            state.requests[i].shape.dims[axis] = port->dims[axis].length;
    }
    for (size_t i = 0; i < flags->dims.count; i++)
        read_dim_flag(&state, flags->dims.items[i]);
    for (size_t i = 0; i < flags->shapes.count; i++)
        read_shape_flag(&state, flags->shapes.items[i]);
    find_files(&state, flags, folder);

    for (size_t i = 0; i < count; i++)
        if (state.requests[i].path)
            inputs.values[i] = read_input(&state, &state.requests[i]);
    for (size_t i = 0; i < count; i++) {
        inputs.is_random[i] = !state.requests[i].path && i < state.required_count;
        if (!inputs.is_random[i] && !state.requests[i].path)
            inputs.values[i] = *clone_tensor(region, model->initializers[i]);
    }
    inputs.source = memcpy(ALLOCATE(region, 1, gathering), &state, sizeof state);
    make_random_inputs(&inputs);
    return inputs;
}

prt_status set_inputs(prt_context *context, const input_set *inputs, prt_error *error)
{
    prt_region region = new_region();
    prt_status status = PRT_OK;

    for (size_t i = 0; i < prt_model_input_count(inputs->model) && status == PRT_OK; i++) {
        const prt_array array = array_of_tensor(&region, &inputs->values[i]);
        status = prt_context_set_input(context, prt_model_input(inputs->model, i)->name, &array, error);
    }
    prt_region_release(&region);
    return status;
}

prt_status copy_outputs(prt_context *context, prt_region *region, prt_tensor *outputs, prt_error *error)
{
    const prt_model *model = prt_context_model(context);

    for (size_t i = 0; i < prt_model_output_count(model); i++) {
        prt_array array;
        PRT_TRY(prt_context_get_output(context, prt_model_output(model, i)->name, &array, error));
        const prt_tensor lent = tensor_of_array(region, &array);
        PRT_TRY(prt_tensor_clone(&lent, region, &outputs[i], error));
    }
    return PRT_OK;
}

prt_status run_on_inputs(prt_context *context, const input_set *inputs, prt_region *region, prt_tensor *outputs,
                         prt_error *error)
{
    PRT_TRY(set_inputs(context, inputs, error));
    PRT_TRY(prt_context_run(context, error));
    return copy_outputs(context, region, outputs, error);
}

static bool guess_other_sizes(input_set *inputs)
{
    if (!inputs->has_other_guesses || inputs->guess + 1 == SIZE_GUESSES)
        return false;
    print_warning("the model refuses inputs of those sizes, so others are tried");
    inputs->guess++;
    inputs->caution = 0;
    make_random_inputs(inputs);
    return true;
}

void attempt_with_inputs(input_set *inputs, prt_status (*attempt)(void *data, prt_error *error), void *data)
{
    prt_error first, later;
    prt_status status = attempt(data, &first);

    if (status != PRT_INVALID_INPUT && status != PRT_INVALID_MODEL)
        stop_on_failure(status, &first);
    while (status != PRT_OK && (draw_tamer_inputs(inputs) || guess_other_sizes(inputs)))
        status = attempt(data, &later);
    if (status != PRT_OK)
        stop("%s%s", first.message,
             has_random_inputs(inputs) ? " (the inputs were random; --input, --shape and --dim set them)" : "");
}
