/* Finds the OpenCL library and its functions, and words the driver's errors. */
#include "backends/opencl/device/api.h"

#include <stdio.h>
#include <string.h>

#include "runtime/base/os.h"

#ifdef __LP64__
#define VENDOR_FOLDER "/vendor/lib64/"
#else
#define VENDOR_FOLDER "/vendor/lib/"
#endif

/* One more than prt_os_fork_count in the process that first loaded the library, or 0. */
static atomic_uint loading_process;

/* The driver's last message. It is the process's, because a driver may send one from any thread, even after the device
 * is closed. A thread that finds it in use goes without. */
static char notice[200];
static atomic_flag is_notice_in_use = ATOMIC_FLAG_INIT;

typedef struct function_entry {
    const char *name;
    size_t offset; /* of its pointer in a table */
} function_entry;

prt_status prt_cl_check_driver(prt_error *error)
{
    if (loading_process == 0 || loading_process == prt_os_fork_count() + 1)
        return PRT_OK;
    return prt_fail(error, PRT_DEVICE_ERROR,
                    "an OpenCL driver does not survive fork(): fork before the device is first used, or use the cpu "
                    "backend in the child");
}

static prt_status open_usual_library(prt_cl_api *api, prt_error *error)
{
    /* After the loader come the drivers that boards ship without one, and the folders where Android keeps them. */
    static const char *const names[] = {
        "libOpenCL.so.1",
        "libOpenCL.so",
        "libmali.so",
        "libmali.so.1",
        "libMali.so",
        "libGLES_mali.so",
        "libPVROCL.so",
        "libPVROCL.so.1",
#if defined(__ANDROID__)
        "libOpenCL-pixel.so",
        "libOpenCL-car.so",
        VENDOR_FOLDER "libOpenCL.so",
        VENDOR_FOLDER "libOpenCL-pixel.so",
        VENDOR_FOLDER "egl/libGLES_mali.so",
        VENDOR_FOLDER "libPVROCL.so",
        "/system" VENDOR_FOLDER "libOpenCL.so",
        "/system" VENDOR_FOLDER "egl/libGLES_mali.so",
#elif defined(__APPLE__)
        "/System/Library/Frameworks/OpenCL.framework/OpenCL",
#endif
    };
    bool is_found = false;

    for (size_t i = 0; i < PRT_COUNT(names); i++) {
        const char *reason = NULL;

        api->library = prt_os_open_library(names[i], &reason);
        if (api->library != NULL)
            return PRT_OK;

        /* Report the first library that exists but does not load, which is one whose reason names something else.
         * Linux says "No such file" of an absent one, macOS "no such file", and Android "not found". */
        const bool is_absent = strstr(reason, names[i]) != NULL &&
                               (strstr(reason, "o such file") != NULL || strstr(reason, "not found") != NULL);

        if (i == 0 || (!is_absent && !is_found))
            prt_error_set(error, PRT_DEVICE_ERROR,
                          "there is no OpenCL library that loads (%s): install a driver, or name its library in "
                          "PLUMBRT_OPENCL_LIBRARY",
                          reason);
        is_found |= !is_absent;
    }
    return PRT_DEVICE_ERROR;
}

static prt_status open_library(prt_cl_api *api, prt_error *error)
{
    const char *chosen = prt_os_trusted_variable("PLUMBRT_OPENCL_LIBRARY");
    const char *reason = NULL;

    if (chosen == NULL)
        return open_usual_library(api, error);
    api->library = prt_os_open_library(chosen, &reason);
    if (api->library == NULL)
        return prt_fail(error, PRT_DEVICE_ERROR, "cannot load the library in PLUMBRT_OPENCL_LIBRARY: %s", reason);
    return PRT_OK;
}

static bool store_function(void *table, const function_entry *entry, void *function)
{
    memcpy((char *)table + entry->offset, &function, sizeof function);
    return function != NULL;
}

typedef void *function_finder(const char *name);

/* The library on a Pixel must be switched on, and hands out its functions through one of its own. NULL for any other.
 */
static function_finder *open_pixel_wrapper(void *library)
{
    void (*enable)(void) = (void (*)(void))prt_os_find_symbol(library, "enableOpenCL");

    if (enable == NULL)
        return NULL;
    enable();
    return (function_finder *)prt_os_find_symbol(library, "loadOpenCLPointer");
}

static bool load_function(prt_cl_api *api, function_finder *find, const function_entry *entry)
{
    return store_function(api, entry, find ? find(entry->name) : prt_os_find_symbol(api->library, entry->name));
}

prt_status prt_cl_load(prt_cl_api *api, prt_error *error)
{
#define ENTRY(name) {#name, offsetof(prt_cl_api, name)},
    static const function_entry required[] = {PRT_CL_FUNCTIONS(ENTRY)},
                                optional[] = {ENTRY(clGetExtensionFunctionAddressForPlatform)};
#undef ENTRY

    *api = (prt_cl_api){0};
    PRT_TRY(prt_cl_check_driver(error));
    PRT_TRY(open_library(api, error));
    loading_process = prt_os_fork_count() + 1;

    function_finder *find = open_pixel_wrapper(api->library);
    for (size_t i = 0; i < PRT_COUNT(required); i++)
        if (!load_function(api, find, &required[i]))
            return prt_fail(error, PRT_DEVICE_ERROR, "the OpenCL library lacks %s: OpenCL 1.2 or later is needed",
                            required[i].name);
    for (size_t i = 0; i < PRT_COUNT(optional); i++)
        load_function(api, find, &optional[i]);
    return PRT_OK;
}

bool prt_cl_load_recorder(const prt_cl_api *api, cl_platform_id platform, prt_cl_recorder *recorder)
{
#define ENTRY(name) {#name, offsetof(prt_cl_recorder, name)},
    static const function_entry entries[] = {PRT_CL_RECORDER_FUNCTIONS(ENTRY)};
#undef ENTRY
    bool has_all = api->clGetExtensionFunctionAddressForPlatform != NULL;

    for (size_t i = 0; has_all && i < PRT_COUNT(entries); i++)
        has_all = store_function(recorder, &entries[i],
                                 api->clGetExtensionFunctionAddressForPlatform(platform, entries[i].name));
    return has_all;
}

void prt_cl_unload(prt_cl_api *api)
{
    if (api->library != NULL)
        prt_os_close_library(api->library);
    api->library = NULL;
}

static const char *explain(cl_int code)
{
    switch (code) {
    case CL_DEVICE_NOT_AVAILABLE:
        return "the device is not available";
    case CL_COMPILER_NOT_AVAILABLE:
        return "the driver has no compiler";
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
        return "the device is out of memory";
    case CL_OUT_OF_RESOURCES:
        return "the device is out of resources";
    case CL_OUT_OF_HOST_MEMORY:
        return "the driver is out of memory";
    case CL_BUILD_PROGRAM_FAILURE:
        return "the program does not build";
    case CL_INVALID_BUFFER_SIZE:
        return "the buffer is too large for the device";
    case CL_INVALID_WORK_GROUP_SIZE:
    case CL_INVALID_WORK_ITEM_SIZE:
        return "the work-group is too large for the device";
    default:
        return "the driver refused the call";
    }
}

void CL_CALLBACK prt_cl_take_notice(const char *message, const void *details, size_t details_size, void *data)
{
    (void)details;
    (void)details_size;
    (void)data;
    if (message == NULL || atomic_flag_test_and_set(&is_notice_in_use))
        return;
    snprintf(notice, sizeof notice, "%.*s", (int)strcspn(message, "\n"), message);
    atomic_flag_clear(&is_notice_in_use);
}

void prt_cl_describe_failure(cl_int code, const char *call, prt_error *error)
{
    prt_error_set(error, PRT_DEVICE_ERROR, "%s (%s returned %d)", explain(code), call, (int)code);
    if (atomic_flag_test_and_set(&is_notice_in_use))
        return;
    if (notice[0] != '\0')
        prt_error_append(error, "; the driver's last message was \"%s\"", notice);
    notice[0] = '\0';
    atomic_flag_clear(&is_notice_in_use);
}
