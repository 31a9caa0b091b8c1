/* Finds the OpenCL library and its functions, and words the driver's errors. */
#include "backends/opencl/device/api.h"

#include <string.h>

#include "runtime/base/os.h"

/* One more than prt_os_fork_count in the process that first loaded the library, or 0. */
static atomic_uint loading_process;

prt_status prt_cl_check_driver(prt_error *error)
{
    if (loading_process == 0 || loading_process == prt_os_fork_count() + 1)
        return PRT_OK;
    return prt_fail(error, PRT_DEVICE_ERROR,
                    "an OpenCL driver does not survive fork(): fork before the device is first used, or use the cpu "
                    "backend in the child");
}

static prt_status open_library(prt_cl_api *api, prt_error *error)
{
    static const char *const usual_names[] = {"libOpenCL.so.1", "libOpenCL.so"};
    const char *chosen = prt_os_trusted_variable("PLUMBRT_OPENCL_LIBRARY");
    const char *reason = NULL;

    if (chosen != NULL) {
        api->library = prt_os_open_library(chosen, &reason);
        if (api->library == NULL)
            return prt_fail(error, PRT_DEVICE_ERROR, "cannot load the library in PLUMBRT_OPENCL_LIBRARY: %s", reason);
        return PRT_OK;
    }
    for (size_t i = 0; i < PRT_COUNT(usual_names) && api->library == NULL; i++)
        api->library = prt_os_open_library(usual_names[i], &reason);
    if (api->library == NULL)
        return prt_fail(error, PRT_DEVICE_ERROR,
                        "there is no OpenCL library (libOpenCL.so.1): install a driver, or name its library in "
                        "PLUMBRT_OPENCL_LIBRARY");
    return PRT_OK;
}

prt_status prt_cl_load(prt_cl_api *api, prt_error *error)
{
#define ENTRY(name) {#name, offsetof(prt_cl_api, name)},
    static const struct {
        const char *name;
        size_t offset;
    } entries[] = {PRT_CL_FUNCTIONS(ENTRY)};
#undef ENTRY

    *api = (prt_cl_api){0};
    PRT_TRY(prt_cl_check_driver(error));
    PRT_TRY(open_library(api, error));
    loading_process = prt_os_fork_count() + 1;
    for (size_t i = 0; i < PRT_COUNT(entries); i++) {
        void *function = prt_os_find_symbol(api->library, entries[i].name);

        if (function == NULL)
            return prt_fail(error, PRT_DEVICE_ERROR, "the OpenCL library lacks %s", entries[i].name);
        memcpy((char *)api + entries[i].offset, &function, sizeof function);
    }
    return PRT_OK;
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
        return "the work-group is too large for the device";
    default:
        return "the driver refused the call";
    }
}

void prt_cl_describe_failure(cl_int code, const char *call, prt_error *error)
{
    prt_error_set(error, PRT_DEVICE_ERROR, "%s (%s returned %d)", explain(code), call, (int)code);
}
