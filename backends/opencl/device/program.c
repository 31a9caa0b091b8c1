/* Builds programs from source or from cached binaries, and keeps them in the device's list. */
#include "backends/opencl/device/program.h"

#include <stdio.h>
#include <string.h>

enum { MAX_TEXTS = PRT_CL_MAX_INCLUDES + 2 };

static const char *build_options(const prt_cl_device *device, const char *definitions)
{
#define OPTIONS(version)                                                                              \
    {                                                                                                 \
        "-cl-std=CL" version " -w", "-cl-std=CL" version " -w -cl-fp32-correctly-rounded-divide-sqrt" \
    }
    static const char *const c12[] = OPTIONS("1.2"), *const c20[] = OPTIONS("2.0"), *const c30[] = OPTIONS("3.0");
#undef OPTIONS
    const bool wants_newest = strstr(definitions, PRT_CL_OPENCL_C_3) != NULL;
    const bool is_exact = device->limits.divides_exactly;

    if (wants_newest && device->identity.version >= 30)
        return c30[is_exact];
    if (wants_newest && device->identity.language_version >= 20)
        return c20[is_exact];
    return c12[is_exact];
}

static size_t list_texts(const prt_cl_program_key *key, const char **texts)
{
    size_t count = 0;

    texts[count++] = key->definitions;
    for (size_t i = 0; i < PRT_CL_MAX_INCLUDES && key->file->includes[i] != NULL; i++)
        texts[count++] = key->file->includes[i]->text;
    texts[count++] = key->file->text;
    return count;
}

static cl_program load_binary(prt_cl_device *device, const prt_cache_key *cache_key, const char *options)
{
    size_t size = 0;
    unsigned char *binary = prt_cache_read(device->options, cache_key, &size);
    cl_program program = NULL;

    if (binary == NULL)
        return NULL;
    program = device->api.clCreateProgramWithBinary(device->context, 1, &device->id, &size,
                                                    (const unsigned char **)&binary, NULL, NULL);
    prt_release(&device->options->allocator, binary);
    if (program == NULL || device->api.clBuildProgram(program, 1, &device->id, options, NULL, NULL) == CL_SUCCESS)
        return program;
    device->api.clReleaseProgram(program);
    return NULL;
}

static void save_binary(prt_cl_device *device, const prt_cache_key *cache_key, cl_program program)
{
    size_t size = 0;

    if (device->api.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL) != CL_SUCCESS ||
        size == 0)
        return;

    unsigned char *binary = prt_allocate(&device->options->allocator, size, 1);

    if (binary != NULL &&
        device->api.clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL) == CL_SUCCESS)
        prt_cache_write(device->options, cache_key, binary, size);
    prt_release(&device->options->allocator, binary);
}

/* Keeps the start of the compiler's log, on one line. */
static void read_log(prt_cl_device *device, cl_program program, char *line)
{
    size_t size = 0;

    if (device->api.clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size) != CL_SUCCESS)
        return;

    char *log = prt_allocate(&device->options->allocator, size + 1, 1);

    if (log != NULL &&
        device->api.clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, size, log, NULL) == CL_SUCCESS)
        for (size_t i = 0; i + 1 < PRT_CL_FAILURE_CAPACITY && log[i] != '\0'; i++)
            line[i] = log[i] == '\n' ? ' ' : log[i];
    prt_release(&device->options->allocator, log);
}

/* Succeeds without a handle if the compiler rejects the source, which trying again would not change. */
static prt_status compile(prt_cl_device *device, const char **texts, size_t count, prt_cl_program *entry,
                          prt_error *error)
{
    cl_int code = CL_SUCCESS;
    cl_program program = device->api.clCreateProgramWithSource(device->context, count, texts, NULL, &code);

    PRT_TRY(prt_cl_check(code, "clCreateProgramWithSource", error));
    code = device->api.clBuildProgram(program, 1, &device->id, build_options(device, texts[0]), NULL, NULL);
    if (code == CL_SUCCESS) {
        entry->handle = program;
        return PRT_OK;
    }
    read_log(device, program, entry->failure);
    device->api.clReleaseProgram(program);
    return code == CL_BUILD_PROGRAM_FAILURE ? PRT_OK : prt_cl_check(code, "clBuildProgram", error);
}

static prt_status build(prt_cl_device *device, const prt_cl_program_key *key, prt_cl_program *entry, prt_error *error)
{
    const char *texts[MAX_TEXTS + 1];
    const size_t count = list_texts(key, texts);

    if (device->options->cache_directory == NULL && device->options->program_cache == NULL)
        return compile(device, texts, count, entry, error);
    texts[count] = build_options(device, key->definitions);

    const prt_cache_key cache_key = prt_cl_cache_key_of(device, key->file->name, texts, count + 1);

    entry->handle = load_binary(device, &cache_key, texts[count]);
    if (entry->handle != NULL)
        return PRT_OK;
    PRT_TRY(compile(device, texts, count, entry, error));
    if (entry->handle != NULL && device->options->cache_directory != NULL)
        save_binary(device, &cache_key, entry->handle);
    return PRT_OK;
}

bool prt_cl_has_key(const prt_cl_program *program, const prt_cl_program_key *key)
{
    return program->file == key->file && strcmp(program->definitions, key->definitions) == 0;
}

static prt_status find_or_build(prt_cl_device *device, const prt_cl_program_key *key, prt_cl_program **found,
                                prt_error *error)
{
    for (*found = device->programs; *found != NULL; *found = (*found)->next)
        if (prt_cl_has_key(*found, key))
            return PRT_OK;

    const size_t size = strlen(key->definitions) + 1;
    prt_cl_program *entry = prt_allocate(&device->options->allocator, 1, sizeof *entry + size);

    if (entry == NULL)
        return prt_out_of_memory(error);

    const prt_status status = build(device, key, entry, error);

    if (status != PRT_OK) {
        prt_release(&device->options->allocator, entry);
        return status;
    }
    memcpy(entry->definitions, key->definitions, size);
    entry->file = key->file;
    entry->max_group_size = SIZE_MAX;
    entry->next = device->programs;
    *found = device->programs = entry;
    return PRT_OK;
}

prt_status prt_cl_get_program(prt_cl_device *device, const prt_cl_program_key *key, prt_cl_program **program,
                              prt_error *error)
{
    prt_cl_program *entry = NULL;

    prt_mutex_lock(&device->lock);
    const prt_status status = find_or_build(device, key, &entry, error);
    prt_mutex_unlock(&device->lock);

    PRT_TRY(status);
    if (entry->handle == NULL)
        return prt_fail(error, PRT_DEVICE_ERROR, "the driver cannot build the %s kernel: %s", key->file->name,
                        entry->failure);
    *program = entry;
    return PRT_OK;
}

void prt_cl_note_refusal(prt_cl_device *device, prt_cl_program *program, size_t group_size, cl_int code)
{
    prt_error cause;

    PRT_ASSERT(program->handle != NULL);
    prt_cl_describe_failure(code, "clEnqueueNDRangeKernel", &cause);
    prt_mutex_lock(&device->lock);
    if (group_size <= program->max_group_size) {
        program->max_group_size = group_size / 2;
        snprintf(program->failure, sizeof program->failure, "in work-groups of %zu: %.340s", group_size, cause.message);
    }
    prt_mutex_unlock(&device->lock);
}

prt_status prt_cl_report_refusal(prt_cl_device *device, const prt_cl_program *program, prt_error *error)
{
    prt_mutex_lock(&device->lock);
    prt_error_set(error, PRT_UNSUPPORTED, "the driver refuses to run the %s kernel %s", program->file->name,
                  program->failure);
    prt_mutex_unlock(&device->lock);
    return PRT_UNSUPPORTED;
}

void prt_cl_release_programs(prt_cl_device *device)
{
    while (device->programs != NULL) {
        prt_cl_program *entry = device->programs;

        device->programs = entry->next;
        if (entry->handle != NULL && prt_cl_check_driver(NULL) == PRT_OK)
            device->api.clReleaseProgram(entry->handle);
        prt_release(&device->options->allocator, entry);
    }
}
