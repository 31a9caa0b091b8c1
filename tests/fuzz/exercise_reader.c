/* Feeds arbitrary bytes to the readers of tensor, placement and cache files. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backends/opencl/device/device.h"
#include "bench/tensors/npy.h"
#include "bench/tensors/onnx_value.h"
#include "tests/fuzz/exercise.h"

static prt_status read_npy(file_contents file, prt_region *region, prt_error *error)
{
    prt_tensor tensor;

    PRT_TRY(decode_npy(file, region, &tensor, error));
    clone_tensor(region, &tensor);
    return PRT_OK;
}

/* The port decides which message a file is taken for. Returns how reading it as a tensor ended. */
static prt_status read_pb(file_contents file, prt_region *region, prt_error *error)
{
    const prt_port ports[] = {{.kind = PRT_SEQUENCE}, {.is_optional = true}, {.type = PRT_BFLOAT16}, {0}};
    prt_status status = PRT_OK;

    for (size_t i = 0; i < PRT_COUNT(ports); i++) {
        prt_tensor value;
        const char *name;

        *error = (prt_error){0};
        status = require_explanation(decode_onnx_value(file, &ports[i], region, &value, &name, error), error);
        if (status == PRT_OK)
            clone_tensor(region, &value);
    }
    return status;
}

static prt_status read_placement(file_contents file, prt_error *error)
{
    prt_options *options = NULL;

    PRT_TRY(prt_options_create(NULL, &options, error));

    const prt_status status = prt_options_parse_placement(options, file.bytes, file.size, error);
    prt_options_destroy(options);
    return status;
}

static void require_miss_or_same(const prt_cl_device *device, const prt_cache_key *key, file_contents stored)
{
    size_t size = 0;
    void *found = prt_cache_read(device->options, key, &size);

    if (found && (size != stored.size || memcmp(found, stored.bytes, size) != 0))
        abort();
    prt_release(&device->options->allocator, found);
}

/* A checksum keeps a fuzzer from inventing records, so this stores one and then damages it: each pair of the input's
 * bytes flips bits at one place, and a last odd byte cuts the file. Whatever is read back must be what was stored. */
static prt_status read_damaged_record(const prt_cl_device *device, file_contents damage, prt_region *region,
                                      prt_error *error)
{
    const char *folder = device->options->cache_directory;
    const prt_cache_key key = prt_cl_cache_key_of(device, "record", NULL, 0);
    const uint8_t *edits = (const uint8_t *)damage.bytes;
    text_list names;
    file_contents record;

    prt_cache_write(device->options, &key, damage.bytes, damage.size);
    PRT_TRY(list_folder(folder, region, &names, error));
    if (names.count != 1)
        abort();

    const char *path = join_path(region, folder, names.items[0]);
    PRT_TRY(read_file(path, region, &record, error));
    for (size_t i = 0; i + 1 < damage.size; i += 2)
        ((uint8_t *)record.bytes)[edits[i] % record.size] ^= edits[i + 1];

    FILE *file = fopen(path, "wb");
    if (!file)
        abort();
    fwrite(record.bytes, 1, damage.size % 2 ? edits[damage.size - 1] % record.size : record.size, file);
    fclose(file);
    require_miss_or_same(device, &key, damage);
    unlink(path);
    return PRT_OK;
}

static prt_status read_cache(file_contents file, prt_region *region, prt_error *error)
{
    const char *temporary = getenv("TMPDIR");
    prt_options options = *prt_options_or_defaults(NULL);

    options.cache_directory = mkdtemp(join_path(region, temporary ? temporary : "/tmp", "plumbrt-cache-XXXXXX"));
    if (!options.cache_directory)
        abort();

    const prt_status status = read_damaged_record(&(prt_cl_device){.options = &options}, file, region, error);
    rmdir(options.cache_directory);
    return status;
}

static prt_status read_with(file_reader reader, file_contents file, prt_region *region, prt_error *error)
{
    switch (reader) {
    case READER_NPY:
        return read_npy(file, region, error);
    case READER_PB:
        return read_pb(file, region, error);
    case READER_PLACEMENT:
        return read_placement(file, error);
    default:
        return read_cache(file, region, error);
    }
}

prt_status exercise_reader(const void *bytes, size_t size)
{
    if (size == 0)
        return PRT_INVALID_ARGUMENT;

    /* An allocation of its own, so that a sanitizer sees a read past the NUL that ends every file's contents. */
    const file_reader reader = (file_reader)(*(const uint8_t *)bytes % READER_COUNT);
    const file_contents file = {calloc(size, 1), size - 1};
    prt_region region = new_region();
    prt_error error = {0};

    if (!file.bytes)
        abort();
    memcpy(file.bytes, (const char *)bytes + 1, file.size);

    const prt_status status = read_with(reader, file, &region, &error);
    prt_region_release(&region);
    free(file.bytes);
    return require_explanation(status, &error);
}
