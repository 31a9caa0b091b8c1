/* Makes the fuzzers' first inputs from golden cases. */
#include "tests/fuzz/seeds.h"

#include <string.h>

#include "bench/tensors/onnx_value.h"
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/messages.h"

enum { MAX_MODEL_BYTES = 24 << 10, MAX_TENSOR_BYTES = 256 };

static bool is_initialized(const PrtOnnx__Graph *graph, const char *name)
{
    for (size_t i = 0; i < graph->n_initializers; i++)
        if (strcmp(graph->initializers[i]->name, name) == 0)
            return true;
    return false;
}

/* Has no bytes if the model does not decode. */
static file_contents model_with_inputs(const char *folder, prt_region *region)
{
    const char *data_set = join_path(region, folder, "test_data_set_0");
    file_contents file = {0};
    PrtOnnx__Model *model = read_file(join_path(region, folder, "model.onnx"), region, &file, NULL) == PRT_OK
                                ? unpack_message(&prt_onnx__model__descriptor, file, region)
                                : NULL;

    if (!model || !model->graph)
        return (file_contents){0};
    for (size_t i = 0, file_count = 0; i < model->graph->n_inputs; i++) {
        const PrtOnnx__Port *input = model->graph->inputs[i];

        if (is_initialized(model->graph, input->name))
            continue;

        /* The first input stays one, so that the model is not folded away. */
        const size_t number = file_count++;
        if (number == 0 || !input->type || !input->type->tensor ||
            read_file(numbered_file(region, data_set, "input", number), region, &file, NULL) != PRT_OK)
            continue;

        PrtOnnx__Tensor *tensor = unpack_message(&prt_onnx__tensor__descriptor, file, region);
        if (tensor) {
            tensor->name = input->name;
            append_value(model->graph, "initializers", &tensor, region);
        }
    }
    return pack_message(model, region);
}

static file_contents tflite_file(const char *folder, prt_region *region)
{
    file_contents file;

    return read_file(join_path(region, folder, "model.tflite"), region, &file, NULL) == PRT_OK ? file
                                                                                               : (file_contents){0};
}

static seed_list gather_models(case_list cases, file_contents (*read)(const char *, prt_region *), prt_region *region)
{
    seed_list seeds = {0};

    for (size_t i = 0; i < cases.count; i++) {
        prt_region scratch = new_region();
        const file_contents model = read(cases.items[i].path, &scratch);

        if (model.size > 0 && model.size <= MAX_MODEL_BYTES)
            *APPEND(region, seeds.items, seeds.count) =
                (file_contents){memcpy(must_allocate(region, model.size + 1, 1), model.bytes, model.size), model.size};
        prt_region_release(&scratch);
    }
    return seeds;
}

seed_list model_seeds(case_list cases, prt_region *region)
{
    return gather_models(cases, model_with_inputs, region);
}

seed_list tflite_seeds(case_list cases, prt_region *region)
{
    return gather_models(cases, tflite_file, region);
}

static void add_reader_seed(seed_list *seeds, file_reader reader, const char *bytes, size_t size, prt_region *region)
{
    char *seed = must_allocate(region, size + 2, 1);

    seed[0] = (char)reader;
    memcpy(seed + 1, bytes, size);
    *APPEND(region, seeds->items, seeds->count) = (file_contents){seed, size + 1};
}

/* Both hold 24 bytes of elements. */
static void add_npy_seeds(seed_list *seeds, prt_region *region)
{
    static const char first[] = "\x93NUMPY\x01\x00\x3a\x00{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3)}\n"
                                "abcdefghijklmnopqrstuvwx";
    static const char second[] = "\x93NUMPY\x02\x00\x3c\x00\x00\x00"
                                 "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3, 2)}\n"
                                 "abcdefghijklmnopqrstuvwx";

    add_reader_seed(seeds, READER_NPY, first, sizeof first - 1, region);
    add_reader_seed(seeds, READER_NPY, second, sizeof second - 1, region);
}

seed_list reader_seeds(case_list cases, prt_region *region)
{
    static const char placement[] = "\xef\xbb\xbf"
                                    "plumbrt-placement 1\r\n# a comment\nref conv 1 # why\n"
                                    "gpu:fp16 \"a\\x20\\\"b\"\n";
    static const char record[] = "a program's binary";
    seed_list seeds = {0};

    add_npy_seeds(&seeds, region);
    add_reader_seed(&seeds, READER_PLACEMENT, placement, sizeof placement - 1, region);
    add_reader_seed(&seeds, READER_CACHE, record, sizeof record - 1, region);
    for (size_t i = 0; i < cases.count; i++) {
        const char *data_set = join_path(region, cases.items[i].path, "test_data_set_0");
        prt_region scratch = new_region();
        file_contents file;

        if (read_file(numbered_file(region, data_set, "output", 0), &scratch, &file, NULL) == PRT_OK &&
            file.size <= MAX_TENSOR_BYTES)
            add_reader_seed(&seeds, READER_PB, file.bytes, file.size, region);
        prt_region_release(&scratch);
    }
    return seeds;
}
