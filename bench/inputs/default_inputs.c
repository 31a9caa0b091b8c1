/* Turns inputs that have a default into ordinary ones when the command line feeds them. */
#include "bench/inputs/default_inputs.h"

#include "bench/common/console.h"
#include "bench/common/text.h"
#include "bench/tensors/npz.h"
#include "bench/tensors/onnx_value.h"
#include "runtime/graph/model.h"

#include <string.h>

size_t count_required_inputs(const prt_model *model)
{
    size_t count = model->graph.input_count;

    while (count > 0 && model->initializers[count - 1])
        count--;
    return count;
}

/* The index of the port with that name, looking from index `first` on. SIZE_MAX if there is none. */
static size_t find_port_from(const prt_graph *graph, size_t first, const char *name)
{
    for (size_t i = first; i < graph->input_count + graph->default_count; i++)
        if (strcmp(graph->input_ports[i].name, name) == 0)
            return i;
    return SIZE_MAX;
}

prt_status read_default_override(const prt_model *model, const char *folder, size_t number, prt_region *region,
                                 const char **name, prt_tensor *value, prt_error *error)
{
    const char *path = numbered_file(region, folder, "input", number);
    const size_t required = count_required_inputs(model);
    file_contents file;

    PRT_TRY(read_file(path, region, &file, error));
    if (decode_onnx_value(file, NULL, region, value, name, error) == PRT_OK &&
        find_port_from(&model->graph, required, *name) != SIZE_MAX)
        return PRT_OK;
    return prt_fail(error, PRT_INVALID_INPUT,
                    "%s has an input_%zu.pb, but the model has %zu input%s, and that is no tensor named for a further "
                    "one with a default",
                    folder, number, required, plural(required));
}

/* The ports with a default follow the ordinary ones, so this swaps the port with the first of those and moves the
 * boundary. Changing the model is safe because no plan has read it yet. */
void make_ordinary_input(prt_model *model, const char *name)
{
    prt_graph *graph = &model->graph;
    const size_t from = find_port_from(graph, graph->input_count, name), to = graph->input_count;
    prt_value_id *values = (prt_value_id *)graph->inputs;
    prt_port *ports = (prt_port *)graph->input_ports;

    if (from == SIZE_MAX)
        return;

    const prt_value_id value = values[from];
    const prt_port port = ports[from];
    const prt_tensor *initializer = model->initializers[from];

    values[from] = values[to];
    ports[from] = ports[to];
    model->initializers[from] = model->initializers[to];
    values[to] = value;
    ports[to] = port;
    model->initializers[to] = initializer;
    ((prt_value *)graph->values)[value].constant = NULL;
    graph->input_count++;
    graph->default_count--;
}

static void promote_npz_arrays(prt_model *model, const char *path, prt_region *region)
{
    const text_list arrays = list_npz(path, region);

    for (size_t i = 0; i < arrays.count; i++)
        make_ordinary_input(model, arrays.items[i]);
}

/* A name may hold '=' too, so the text before each '=' is tried. */
static void promote_named_input(prt_model *model, const char *argument, prt_region *region)
{
    if (is_npz(argument) && path_exists(argument))
        promote_npz_arrays(model, argument, region);
    for (const char *sign = strchr(argument, '='); sign; sign = strchr(sign + 1, '='))
        make_ordinary_input(model, format_text(region, "%.*s", (int)(sign - argument), argument));
}

static void promote_folder_inputs(prt_model *model, const char *folder, prt_region *region)
{
    const char *name = NULL;
    prt_tensor value;
    prt_error error;

    if (is_npz(folder) && !is_folder(folder))
        promote_npz_arrays(model, folder, region);
    for (size_t i = count_required_inputs(model); path_exists(numbered_file(region, folder, "input", i)); i++) {
        stop_on_failure(read_default_override(model, folder, i, region, &name, &value, &error), &error);
        make_ordinary_input(model, name);
    }
}

prt_model *load_model(const char *path, const prt_options *options, const input_flags *flags, prt_region *region)
{
    prt_model *model = NULL;
    prt_error error;

    stop_on_failure(prt_model_load_file(strcmp(path, "-") == 0 ? "/dev/stdin" : path, options, &model, &error), &error);
    for (size_t i = 0; i < flags->files.count; i++)
        promote_named_input(model, flags->files.items[i], region);
    for (size_t i = 0; i < flags->folders.count; i++)
        promote_folder_inputs(model, flags->folders.items[i], region);
    return model;
}
