/* Gathers a set of inputs from files and random values, and runs a context on it. */
#include "bench/inputs/inputs.h"

#include "bench/common/console.h"
#include "bench/common/text.h"
#include "bench/inputs/input_files.h"
#include "bench/inputs/open_dimensions.h"
#include "bench/inputs/random_inputs.h"
#include "runtime/graph/model.h"

#include <string.h>

enum { RANDOM_SEQUENCE_LENGTH = 2 };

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

/* ---- Gathering ---- */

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

void make_random_inputs(input_set *inputs)
{
    const input_specs *specs = inputs->specs;
    open_input *open = ALLOCATE(specs->region, specs->count, open_input);
    size_t count = 0;

    for (size_t i = 0; i < specs->count; i++) {
        const input_spec *input = &specs->items[i];
        if (!inputs->is_random[i])
            continue;
        if (input->port->type == PRT_UNDEFINED)
            stop("the model declares no type for input \"%s\"; give a file with --input", input->port->name);
        if (!input->has_shape)
            stop("the model declares no shape for input \"%s\"; give --shape or --input", input->port->name);

        /* A copy, because a later guess starts again from the open shape. */
        prt_shape *shape = ALLOCATE(specs->region, 1, prt_shape);
        *shape = input->shape;
        open[count++] = (open_input){.index = i, .shape = shape};
    }
    inputs->has_other_guesses =
        close_dimensions(specs->model, open, count, specs->lengths, inputs->guess, specs->region);
    for (size_t i = 0; i < count; i++)
        inputs->values[open[i].index] =
            allocate_random_input(specs->items[open[i].index].port, open[i].shape, specs->region);
    draw_inputs(inputs);
}

input_set read_given_inputs(input_specs *specs, const input_flags *flags, const char *folder)
{
    const prt_model *model = specs->model;
    const size_t count = specs->count;
    prt_region *region = specs->region;
    input_set inputs = {.model = model,
                        .folder = folder,
                        .values = ALLOCATE(region, count, prt_tensor),
                        .is_random = ALLOCATE(region, count, bool),
                        .seed = flags->seed};

    find_input_files(specs, flags, folder);

    for (size_t i = 0; i < count; i++)
        if (specs->items[i].path)
            inputs.values[i] = read_input_file(specs, &specs->items[i]);
    for (size_t i = 0; i < count; i++) {
        if (specs->items[i].path)
            continue;
        if (i >= specs->required_count)
            inputs.values[i] = *clone_tensor(region, model->initializers[i]);
        else if (specs->items[i].is_optional)
            inputs.values[i].kind = PRT_NONE;
        else
            inputs.is_random[i] = true;
    }
    inputs.specs = specs;
    return inputs;
}

input_set gather_inputs(const prt_model *model, const input_flags *flags, const char *folder, prt_region *region)
{
    input_set inputs = read_given_inputs(new_input_specs(model, flags, region), flags, folder);

    make_random_inputs(&inputs);
    return inputs;
}

/* ---- Running ---- */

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

prt_status copy_output(prt_context *context, size_t index, prt_region *region, prt_tensor *output, prt_error *error)
{
    prt_array array;

    PRT_TRY(prt_context_get_output(context, prt_model_output(prt_context_model(context), index)->name, &array, error));
    const prt_tensor borrowed = tensor_of_array(region, &array);
    return prt_tensor_clone(&borrowed, region, output, error);
}

prt_status copy_outputs(prt_context *context, prt_region *region, prt_tensor *outputs, prt_error *error)
{
    for (size_t i = 0; i < prt_model_output_count(prt_context_model(context)); i++)
        PRT_TRY(copy_output(context, i, region, &outputs[i], error));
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
    inputs->range = RANGE_USUAL;
    make_random_inputs(inputs);
    return true;
}

void attempt_with_inputs(input_set *inputs, prt_status (*attempt)(void *data, prt_error *error), void *data)
{
    prt_error first, later;
    prt_status status = attempt(data, &first);

    if (status != PRT_INVALID_INPUT && status != PRT_INVALID_MODEL)
        stop_on_failure(status, &first);
    while (status != PRT_OK && (draw_safer_inputs(inputs) || guess_other_sizes(inputs)))
        status = attempt(data, &later);
    if (status != PRT_OK)
        stop("%s%s", first.message,
             has_random_inputs(inputs) ? " (the inputs were random; --input, --shape and --dim set them)" : "");
}
