/* Mapping a model's file, and finding the files that it refers to without leaving its folder. */
#include "loader/graph/files.h"

#include <string.h>

#include "runtime/base/os.h"

static prt_status map_file(prt_files *files, const char *path, const prt_mapping **mapping)
{
    prt_mapping *made = prt_region_allocate(&files->model->region, 1, sizeof *made);
    if (!made)
        return prt_out_of_memory(files->error);
    PRT_TRY(prt_os_map_file(path, &made->bytes, &made->size, files->error));
    if (made->bytes) {
        made->next = files->model->mappings;
        files->model->mappings = made;
    }
    *mapping = made;
    return PRT_OK;
}

/* A pipe cannot be mapped, so the model keeps a copy. Its size is capped at that of the largest protobuf message. */
static prt_status read_pipe(prt_files *files, const void **bytes, size_t *size)
{
    prt_os_contents pipe = {.allocator = &files->model->allocator, .max_size = INT32_MAX};
    const prt_status status = prt_os_read_pipe(files->path, &pipe, files->error);

    *bytes = files->model->piped_bytes = pipe.bytes;
    *size = pipe.size;
    if (status == PRT_OK && pipe.size > pipe.max_size)
        return prt_fail(files->error, PRT_INVALID_MODEL, "the pipe holds more than the 2 GiB that an ONNX file can");
    return status;
}

prt_status prt_open_model_file(prt_files *files, const void **bytes, size_t *size)
{
    const prt_mapping *file = NULL;

    if (prt_os_is_pipe(files->path))
        return read_pipe(files, bytes, size);
    PRT_TRY(map_file(files, files->path, &file));
    *bytes = file->bytes;
    *size = file->size;
    return PRT_OK;
}

void prt_unmap_files(prt_model *model)
{
    prt_release(&model->allocator, model->piped_bytes);
    for (; model->mappings; model->mappings = model->mappings->next)
        prt_os_unmap_file(model->mappings->bytes, model->mappings->size);
}

/* ---- Files beside the model ---- */

/* With its last slash. */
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

/* Whether the location is absolute, or has ".." as a component. */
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
    char *real = prt_region_allocate(files->scratch, 2, PRT_OS_PATH_CAPACITY);
    if (!named || !real)
        return prt_out_of_memory(files->error);
    char *root = real + PRT_OS_PATH_CAPACITY;

    if (climbs_out(location))
        return prt_fail(files->error, PRT_INVALID_MODEL, "the path leads outside the model's folder");

    bool is_missing = false;
    const prt_status status = prt_os_real_path(named, real, &is_missing, files->error);
    if (is_missing)
        return prt_fail(files->error, PRT_FILE_ERROR,
                        "the file is missing; the model keeps its weights there, so copy it to %s", named);
    PRT_TRY(status);
    *found = real;
    if (prt_os_real_path(*folder ? folder : ".", root, NULL, NULL) == PRT_OK && lies_in(real, root, strlen(root)))
        return PRT_OK;
    if (prt_os_real_path(files->path, root, NULL, NULL) == PRT_OK && lies_in(real, root, folder_length(root)))
        return PRT_OK;
    return prt_fail(files->error, PRT_INVALID_MODEL,
                    "a link leads outside the model's folder; put the file itself beside the model");
}

prt_status prt_map_external_file(prt_files *files, const char *location, const prt_mapping **mapping)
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
    PRT_TRY(map_file(files, path, mapping));
    prt_budget_grant(files->budget, (*mapping)->size);
    if (!prt_hash_table_add(&files->mapped, files->scratch, location, (void *)*mapping))
        return prt_out_of_memory(files->error);
    return PRT_OK;
}
