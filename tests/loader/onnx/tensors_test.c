/* The forms in which a file can hold a tensor: typed lists, packed bits, sparse, and in another file. */
#include <stdlib.h>
#include <unistd.h>

#include "tests/loader/onnx/edit.h"

typedef struct weighted {
    test_model *model;
    PrtOnnx__Model *edited;
    PrtOnnx__Tensor *weights;
} weighted;

/* A model whose output is its one initializer as float64, with that initializer emptied. */
static weighted with_weights(prt_type type, const char *expected)
{
    test_model *model = model_from_text("const w float32[3]; y = Cast(w) to=11; expect y float64[3] = %s", expected);
    PrtOnnx__Model *edited = edit_model(model);

    edited->graph->initializers[0]->type = type;
    edited->graph->initializers[0]->has_raw = false;
    return (weighted){model, edited, edited->graph->initializers[0]};
}

static void expect_read(weighted with)
{
    expect_outputs(options_for(PRT_BACKEND_REF), save_model(with.model, with.edited));
}

static void expect_unread(weighted with, prt_status status, const char *fragment)
{
    expect_refusal(options_for(PRT_BACKEND_REF), status, fragment, save_model(with.model, with.edited));
}

static weighted with_int32s(prt_type type, const char *expected, int32_t *items, size_t count)
{
    const weighted with = with_weights(type, expected);

    with.weights->int32s = items;
    with.weights->n_int32s = count;
    return with;
}

Test(onnx_tensors, typed_lists)
{
    weighted floats = with_weights(PRT_FLOAT32, "1 2 3"), wide = with_weights(PRT_UINT32, "1 2 4000000000");

    floats.weights->floats = (float[]){1, 2, 3};
    wide.weights->uint64s = (uint64_t[]){1, 2, 4000000000};
    floats.weights->n_floats = wide.weights->n_uint64s = 3;
    expect_read(floats);
    expect_read(wide);
    expect_read(with_int32s(PRT_INT8, "-1 2 -128", (int32_t[]){-1, 2, -128}, 3));
    expect_read(with_int32s(PRT_FLOAT16, "1 -2 inf", (int32_t[]){0x3C00, 0xC000, 0x7C00}, 3));
    expect_read(with_int32s(PRT_INT4, "-1 7 -8", (int32_t[]){0x7F, 0x08}, 2));
    expect_read(with_int32s(PRT_UINT2, "1 2 3", (int32_t[]){0x39}, 1));
}

Test(onnx_tensors, six_bit_floats_are_packed_only_as_raw_data)
{
    const weighted raw = with_weights(PRT_FLOAT6_E2M3, "1 -7.5 0.125");

    raw.weights->has_raw = true;
    raw.weights->raw = (ProtobufCBinaryData){3, (uint8_t[]){0xC8, 0x1F, 0x00}};
    expect_read(raw);
    expect_read(with_int32s(PRT_FLOAT6_E3M2, "1 -28 0.0625", (int32_t[]){0x0C, 0x3F, 0x01}, 3));
    expect_unread(with_int32s(PRT_FLOAT6_E3M2, "0 0 0", (int32_t[]){0, 0}, 2), PRT_INVALID_MODEL, "needs 3 bytes");
}

Test(onnx_tensors, sizes_and_types_are_checked)
{
    weighted negative = with_weights(PRT_FLOAT32, "0 0 0"), vast = with_weights(PRT_FLOAT32, "0 0 0");

    negative.weights->dims[0] = -3;
    vast.weights->dims = (int64_t[]){1LL << 32, 1LL << 32};
    vast.weights->n_dims = 2;
    expect_unread(negative, PRT_INVALID_MODEL, "initializer \"w\": axis 0 has the negative length -3");
    expect_unread(vast, PRT_LIMIT_EXCEEDED, "too many elements");
    expect_unread(with_int32s(PRT_INT32, "0 0 0", (int32_t[]){1, 2}, 2), PRT_INVALID_MODEL,
                  "needs 12 bytes of data, but it has 8");
    expect_unread(with_weights((prt_type)77, "0 0 0"), PRT_UNSUPPORTED, "element type 77 is unknown");
}

static weighted with_sparse_entry(int64_t position, int64_t length)
{
    static int32_t seven[] = {7};
    const weighted with = with_int32s(PRT_INT32, "0 0 7", seven, 1);
    prt_region *region = &with.model->region;
    PrtOnnx__SparseTensor *sparse = new_message(&prt_onnx__sparse_tensor__descriptor, region);

    with.weights->dims[0] = 1;
    sparse->values = with.weights;
    sparse->indices = new_message(&prt_onnx__tensor__descriptor, region);
    sparse->indices->has_type = true;
    sparse->indices->type = PRT_INT64;
    append_value(sparse->indices, "dims", with.weights->dims, region);
    append_value(sparse->indices, "int64s", &position, region);
    append_value(sparse, "dims", &length, region);
    append_value(with.edited->graph, "sparse_initializers", &sparse, region);
    with.edited->graph->n_initializers = 0;
    return with;
}

Test(onnx_tensors, sparse_initializers)
{
    expect_read(with_sparse_entry(2, 3));
    expect_unread(with_sparse_entry(3, 3), PRT_INVALID_MODEL, "lies outside the shape");
    expect_unread(with_sparse_entry(0, 3 << 26), PRT_LIMIT_EXCEEDED, "PRT_LIMIT_LOAD_BYTES");
}

/* ---- External data. The model's folder lies in one of the test's own, beside a file that it must not reach. ---- */

static prt_region paths;
static const char *outer, *folder;

static void make_folders(void)
{
    static const float stored[] = {9, 1, 2, 3};
    static const char pointer[] = "version https://git-lfs.github.com/spec/v1\n";

    paths = new_region();
    outer = mkdtemp(format_text(&paths, BUILD_DIRECTORY "/external-XXXXXX"));
    cr_assert_not_null(outer);
    folder = join_path(&paths, outer, "mod\xc3\xa8le 1");
    make_folder(folder);
    write_file(join_path(&paths, outer, "outside.bin"), stored, sizeof stored);
    write_file(join_path(&paths, folder, "weights.bin"), stored, sizeof stored);
    write_file(join_path(&paths, folder, "pointer.bin"), pointer, sizeof pointer - 1);
    cr_assert_eq(symlink("weights.bin", join_path(&paths, folder, "inward")), 0);
    cr_assert_eq(symlink("../outside.bin", join_path(&paths, folder, "outward")), 0);
}

static void remove_folder(const char *path)
{
    text_list names = {0};

    cr_assert_eq(list_folder(path, &paths, &names, NULL), PRT_OK);
    for (size_t i = 0; i < names.count; i++)
        unlink(join_path(&paths, path, names.items[i]));
    rmdir(path);
}

static void remove_folders(void)
{
    remove_folder(folder);
    remove_folder(outer);
    prt_region_release(&paths);
}

TestSuite(onnx_external, .init = make_folders, .fini = remove_folders);

static const char *write_external_model(const char *location, const char *offset)
{
    const weighted with = with_weights(PRT_FLOAT32, "1 2 3");
    const char *path = join_path(&paths, folder, "model.onnx");
    PrtOnnx__Entry entries[] = {PRT_ONNX__ENTRY__INIT, PRT_ONNX__ENTRY__INIT};

    entries[0].key = "location";
    entries[0].value = (char *)location;
    entries[1].key = "offset";
    entries[1].value = (char *)offset;
    with.weights->external = (PrtOnnx__Entry *[]){&entries[0], &entries[1]};
    with.weights->n_external = 2;
    with.weights->has_location = with.weights->location = 1;
    save_model(with.model, with.edited);
    write_file(path, with.model->bytes, with.model->size);
    free_test_model(with.model);
    return path;
}

static void expect_file_failure(const char *path, prt_status status, const char *fragment)
{
    prt_model *model = NULL;
    prt_error error = {0};

    cr_expect_eq(prt_model_load_file(path, NULL, &model, &error), status, "%s", error.message);
    cr_expect(strstr(error.message, path) && strstr(error.message, fragment), "\"%s\" lacks \"%s\"", error.message,
              fragment);
    prt_model_destroy(model);
}

Test(onnx_external, is_read_from_the_models_folder)
{
    static const char *const locations[] = {"weights.bin", "./weights.bin", "inward"};

    for (size_t i = 0; i < PRT_COUNT(locations); i++) {
        prt_context *context = NULL;
        prt_array output;

        cr_assert_eq(prt_context_open(write_external_model(locations[i], "4"), NULL, &context, NULL), PRT_OK);
        cr_assert_eq(prt_context_run(context, NULL), PRT_OK);
        cr_assert_eq(prt_context_get_output(context, NULL, &output, NULL), PRT_OK);
        cr_expect_arr_eq(output.data, ((double[]){1, 2, 3}), 3 * sizeof(double));
        prt_context_destroy(context);
    }
}

Test(onnx_external, stays_inside_the_folder_and_the_file)
{
    char *absolute = realpath(join_path(&paths, outer, "outside.bin"), NULL);

    expect_file_failure(write_external_model("../outside.bin", "4"), PRT_INVALID_MODEL, "outside the model's folder");
    expect_file_failure(write_external_model(absolute, "4"), PRT_INVALID_MODEL, "outside the model's folder");
    expect_file_failure(write_external_model("outward", "4"), PRT_INVALID_MODEL, "a link leads outside");
    expect_file_failure(write_external_model("weights.bin", "5"), PRT_INVALID_MODEL, "the file has only 16");
    expect_file_failure(write_external_model("weights.bin", "18446744073709551615"), PRT_INVALID_MODEL, "has only 16");
    expect_file_failure(write_external_model("weights.bin", "-4"), PRT_INVALID_MODEL, "not a number of bytes");
    free(absolute);
}

Test(onnx_external, missing_files_say_what_to_do)
{
    expect_file_failure(write_external_model("absent.bin", "0"), PRT_FILE_ERROR, "so copy it to");
    expect_file_failure(write_external_model("pointer.bin", "400"), PRT_INVALID_MODEL, "Git LFS pointer");
    expect_file_failure(write_external_model("pointer.bin", "0"), PRT_INVALID_MODEL, "Git LFS pointer");
    expect_file_failure(join_path(&paths, folder, "absent.onnx"), PRT_FILE_ERROR, "no such file");
    expect_file_failure(folder, PRT_FILE_ERROR, "this is a directory");
}
