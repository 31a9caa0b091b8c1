#include "loader/graph/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "loader/onnx/recognise.h"

/* strerror is not thread-safe, and strerror_r differs between C libraries. */
static prt_status file_error(prt_error *error, int number)
{
    switch (number) {
    case ENOENT:
    case ENOTDIR:
        return prt_fail(error, PRT_FILE_ERROR, "no such file");
    case EACCES:
    case EPERM:
        return prt_fail(error, PRT_FILE_ERROR, "permission to read the file is denied");
    case ENAMETOOLONG:
        return prt_fail(error, PRT_FILE_ERROR, "the path is too long");
    case ELOOP:
        return prt_fail(error, PRT_FILE_ERROR, "the path has a loop of links");
    case ENOMEM:
        return prt_out_of_memory(error);
    default:
        return prt_fail(error, PRT_FILE_ERROR, "the file cannot be read (errno %d)", number);
    }
}

static prt_status map_descriptor(int descriptor, prt_mapping *mapping, prt_error *error)
{
    struct stat status;

    if (fstat(descriptor, &status) != 0)
        return file_error(error, errno);
    if (S_ISDIR(status.st_mode))
        return prt_fail(error, PRT_FILE_ERROR, "this is a directory; name the file inside it");
    if (!S_ISREG(status.st_mode))
        return prt_fail(error, PRT_FILE_ERROR, "this is a pipe or a device; save its contents to a regular file");
    if (status.st_size == 0)
        return PRT_OK;
    if ((uintmax_t)status.st_size > (uintmax_t)PTRDIFF_MAX)
        return file_error(error, ENOMEM);

    const void *bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (bytes == MAP_FAILED)
        return file_error(error, errno);
    mapping->bytes = bytes;
    mapping->size = status.st_size;
    return PRT_OK;
}

/* Without O_NONBLOCK, opening a named pipe would wait for a writer for ever. */
static int open_for_reading(const char *path)
{
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

prt_status prt_map_file(prt_files *files, const char *path, const prt_mapping **mapping)
{
    prt_mapping *made = prt_region_allocate(&files->model->region, 1, sizeof *made);
    if (!made)
        return prt_out_of_memory(files->error);

    const int descriptor = open_for_reading(path);
    if (descriptor < 0)
        return file_error(files->error, errno);
    const prt_status status = map_descriptor(descriptor, made, files->error);
    close(descriptor);
    PRT_TRY(status);

    if (made->bytes) {
        made->next = files->model->mappings;
        files->model->mappings = made;
    }
    *mapping = made;
    return PRT_OK;
}

/* A named pipe reads as empty until a writer opens it, so one gets a moment to do that. It may then take any time. */
static prt_status read_pipe(prt_files *files, int descriptor, size_t *size)
{
    enum { WRITER_MILLISECONDS = 2000, READ_BYTES = 1 << 16 };
    struct pollfd input = {.fd = descriptor, .events = POLLIN};
    prt_model *model = files->model;
    size_t capacity = 0;

    poll(&input, 1, WRITER_MILLISECONDS);
    for (*size = 0; *size <= INT32_MAX;) {
        if (!prt_reserve(&model->allocator, &model->piped_bytes, &capacity, PRT_MAX(*size + 1, READ_BYTES), 1))
            return prt_out_of_memory(files->error);

        const ssize_t count = read(descriptor, model->piped_bytes + *size, capacity - *size);
        if (count == 0)
            return *size > 0 ? PRT_OK : prt_fail(files->error, PRT_FILE_ERROR, "nothing was written to this pipe");
        if (count > 0)
            *size += (size_t)count;
        else if (errno == EAGAIN || errno == EINTR)
            poll(&input, 1, -1);
        else
            return file_error(files->error, errno);
    }
    return prt_fail(files->error, PRT_INVALID_MODEL, "the pipe holds more than the 2 GiB that an ONNX file can");
}

prt_status prt_open_model_file(prt_files *files, const void **bytes, size_t *size)
{
    struct stat info;

    if (stat(files->path, &info) != 0 || !S_ISFIFO(info.st_mode)) {
        const prt_mapping *file = NULL;

        PRT_TRY(prt_map_file(files, files->path, &file));
        *bytes = file->bytes;
        *size = file->size;
        return PRT_OK;
    }

    const int descriptor = open_for_reading(files->path);
    if (descriptor < 0)
        return file_error(files->error, errno);
    const prt_status status = read_pipe(files, descriptor, size);
    close(descriptor);
    *bytes = files->model->piped_bytes;
    return status;
}

void prt_unmap_files(prt_model *model)
{
    prt_release(&model->allocator, model->piped_bytes);
    for (; model->mappings; model->mappings = model->mappings->next)
        munmap((void *)model->mappings->bytes, model->mappings->size);
}

/* ---- External data ---- */

static size_t folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? (size_t)(slash - path) + 1 : 0;
}

static bool lies_in(const char *path, const char *folder, size_t length)
{
    while (length > 0 && folder[length - 1] == '/')
        length--;
    return strncmp(path, folder, length) == 0 && path[length] == '/';
}

static bool climbs_out(const char *location)
{
    if (location[0] == '/')
        return true;
    for (const char *dots = strstr(location, ".."); dots; dots = strstr(dots + 1, ".."))
        if ((dots == location || dots[-1] == '/') && (dots[2] == '/' || dots[2] == '\0'))
            return true;
    return false;
}

/* Follows links, and accepts a file under the folder that the model was named in, or under the one where it really
 * lies. Download caches link both the model and its weights into a store of the second kind. */
static prt_status locate(prt_files *files, const char *location, const char **found)
{
    const char *folder = prt_region_text(files->scratch, files->path, folder_length(files->path));
    const char *named = folder ? prt_region_join(files->scratch, folder, "", location) : NULL;
    char *real = prt_region_allocate(files->scratch, 2, PATH_MAX);
    if (!named || !real)
        return prt_out_of_memory(files->error);
    char *root = real + PATH_MAX;

    if (climbs_out(location))
        return prt_fail(files->error, PRT_INVALID_MODEL, "the path leads outside the model's folder");
    if (!realpath(named, real)) {
        if (errno == ENOENT)
            return prt_fail(files->error, PRT_FILE_ERROR,
                            "the file is missing; the model keeps its weights there, so copy it to %s", named);
        return file_error(files->error, errno);
    }
    *found = real;
    if (realpath(*folder ? folder : ".", root) && lies_in(real, root, strlen(root)))
        return PRT_OK;
    if (realpath(files->path, root) && lies_in(real, root, folder_length(root)))
        return PRT_OK;
    return prt_fail(files->error, PRT_INVALID_MODEL,
                    "a link leads outside the model's folder; put the file itself beside the model");
}

static prt_status map_external(prt_files *files, const char *location, const prt_mapping **mapping)
{
    const char *path = NULL;

    *mapping = prt_hash_table_find(&files->mapped, location);
    if (*mapping)
        return PRT_OK;
    if (!files->path || files->model->piped_bytes)
        return prt_fail(files->error, PRT_UNSUPPORTED,
                        "a model in %s has no folder to find it in; load the model from its file",
                        files->path ? "a pipe" : "memory");
    PRT_TRY(locate(files, location, &path));
    PRT_TRY(prt_map_file(files, path, mapping));
    prt_budget_grant(files->budget, (*mapping)->size);
    if (!prt_hash_table_add(&files->mapped, files->scratch, location, (void *)*mapping))
        return prt_out_of_memory(files->error);
    return PRT_OK;
}

static const char *find_entry(const PrtOnnx__Tensor *tensor, const char *key)
{
    for (size_t i = 0; i < tensor->n_external; i++)
        if (strcmp(tensor->external[i]->key, key) == 0)
            return tensor->external[i]->value;
    return "";
}

/* Leaves `*number` alone if the entry is absent. */
static prt_status read_number(const PrtOnnx__Tensor *tensor, const char *key, uint64_t *number, prt_error *error)
{
    const char *text = find_entry(tensor, key);

    if (*text)
        *number = 0;
    for (const char *digit = text; *digit; digit++)
        if (*digit < '0' || *digit > '9' || !prt_checked_multiply(*number, 10, number) ||
            !prt_checked_add(*number, *digit - '0', number))
            return prt_fail(error, PRT_INVALID_MODEL, "the %s \"%s\" is not a number of bytes", key, text);
    return PRT_OK;
}

static prt_status find_span(prt_files *files, const PrtOnnx__Tensor *tensor, const char *location, size_t size,
                            prt_span *span)
{
    enum { LONGEST_STAND_IN = 1024 }; /* longer files are weights, which can begin with anything */
    const prt_mapping *file = NULL;
    uint64_t offset = 0;
    uint64_t length = 0;

    PRT_TRY(read_number(tensor, "offset", &offset, files->error));
    PRT_TRY(read_number(tensor, "length", &length, files->error));
    if (length != 0 && length != size)
        return prt_fail(files->error, PRT_INVALID_MODEL, "the length is %" PRIu64 " bytes, but the shape needs %zu",
                        length, size);
    PRT_TRY(map_external(files, location, &file));

    /* A small tensor fits inside a pointer file, and would take its text for weights. */
    if (prt_is_lfs_pointer(file->bytes, file->size))
        return prt_fail(files->error, PRT_INVALID_MODEL, "this is %s", prt_recognise_file(file->bytes, file->size));
    if (offset > file->size || size > file->size - offset) {
        const char *advice = file->size <= LONGEST_STAND_IN ? prt_recognise_file(file->bytes, file->size) : NULL;

        return prt_fail(files->error, PRT_INVALID_MODEL,
                        "%zu bytes are needed from offset %" PRIu64 ", but the file has only %zu; this is %s", size,
                        offset, file->size, advice ? advice : "a truncated file, or that of another model");
    }
    *span = (prt_span){.bytes = size ? (const uint8_t *)file->bytes + offset : NULL, .size = size};
    return PRT_OK;
}

prt_status prt_external_span(prt_files *files, const PrtOnnx__Tensor *tensor, size_t size, prt_span *span)
{
    const char *location = find_entry(tensor, "location");

    if (!*location)
        return prt_fail(files->error, PRT_INVALID_MODEL, "its data is external, but it names no file");

    const prt_status status = find_span(files, tensor, location, size, span);
    if (status != PRT_OK)
        prt_error_prefix(files->error, "external data \"%s\"", location);
    return status;
}
