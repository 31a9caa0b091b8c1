/* A stand-in for each OpenCL function that the backend calls. It counts, may fail, and calls the real one. */
#include "tests/backends/opencl/driver.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backends/opencl/device/api.h"
#include "tests/backends/opencl/slack.h"

driver_state driver;
static prt_cl_api real;
static prt_cl_recorder real_recorder;
static void (*context_callback)(const char *, const void *, size_t, void *);

static bool fails(const char *name)
{
    if (++driver.calls != driver.failing_call)
        return false;
    driver.failed = name;
    return true;
}

static void *refuse_object(cl_int *code)
{
    if (code != NULL)
        *code = CL_OUT_OF_RESOURCES;
    return NULL;
}

static void *count_object(void *object)
{
    driver.live_objects += object != NULL;
    return object;
}

static void wait_for_work(void)
{
    driver.waits++;
    if (driver.wait_seconds > 0)
        usleep((useconds_t)(driver.wait_seconds * 1e6));
}

/* Each defines the stand-in for a function, and evaluates `effect` before passing the call on. */
#define CALL(name, parameters, arguments, effect)                                          \
    static cl_int watched_##name parameters                                                \
    {                                                                                      \
        return fails(#name) ? CL_OUT_OF_RESOURCES : ((void)(effect), real.name arguments); \
    }
#define CREATE(type, name, parameters, arguments, effect)                                                \
    static type watched_##name parameters                                                                \
    {                                                                                                    \
        return fails(#name) ? refuse_object(code) : ((void)(effect), count_object(real.name arguments)); \
    }
#define RELEASE(type, name)                   \
    static cl_int watched_##name(type object) \
    {                                         \
        driver.live_objects--;                \
        return real.name(object);             \
    }

#define EVENTS cl_uint count, const cl_event *list, cl_event *event
#define ANSWER size_t size, void *value, size_t *length

typedef struct built_program {
    struct built_program *next;
    char kernel[64], definitions[];
} built_program;

static _Atomic(built_program *) built_programs;

static void note_program(const char *kernel, const char *definitions)
{
    const size_t size = strlen(definitions) + 1;
    built_program *program = malloc(sizeof *program + size);

    if (program == NULL)
        abort();
    snprintf(program->kernel, sizeof program->kernel, "%s", kernel);
    memcpy(program->definitions, definitions, size);
    program->next = atomic_exchange(&built_programs, program);
}

bool has_built(const char *kernel, const char *text)
{
    for (const built_program *program = built_programs; program != NULL; program = program->next)
        if ((kernel == NULL || strcmp(program->kernel, kernel) == 0) && strstr(program->definitions, text) != NULL)
            return true;
    return false;
}

void forget_built_programs(void)
{
    while (built_programs != NULL) {
        built_program *program = built_programs;

        built_programs = program->next;
        free(program);
    }
}

/* Programs that differ get different files, named for the kernel's own, which comes last. */
static void save_source(cl_uint count, const char **texts)
{
    const char *folder = getenv("PLUMBRT_TEST_PROGRAMS");
    char kernel[64] = "", path[4096];
    uint32_t hash = 0;

    driver.builds_from_source++;
    if (sscanf(texts[count - 1], "#line 1 \"%63[a-z_0-9]", kernel) != 1)
        return;
    note_program(kernel, texts[0]);
    if (folder == NULL || driver.built_ins != NULL)
        return;
    for (const char *letter = texts[0]; *letter != '\0'; letter++)
        hash = hash * 16777619 + (unsigned char)*letter;
    snprintf(path, sizeof path, "%s/%s-%08x.cl", folder, kernel, hash);

    FILE *file = fopen(path, "wx");

    for (cl_uint i = 0; file != NULL && i < count; i++)
        fputs(texts[i], file);
    if (file != NULL)
        fclose(file);
}

CALL(clGetPlatformIDs, (cl_uint room, cl_platform_id *ids, cl_uint *count), (room, ids, count), 0)
CALL(clBuildProgram,
     (cl_program program, cl_uint count, const cl_device_id *ids, const char *options,
      void (*notify)(cl_program, void *), void *data),
     (program, count, ids, options, notify, data), 0)
CALL(clGetProgramInfo, (cl_program program, cl_program_info name, ANSWER), (program, name, size, value, length), 0)
CALL(clGetProgramBuildInfo, (cl_program program, cl_device_id id, cl_program_build_info name, ANSWER),
     (program, id, name, size, value, length), 0)
CALL(clSetKernelArg, (cl_kernel kernel, cl_uint index, size_t size, const void *value), (kernel, index, size, value),
     driver.arguments_set++)
CALL(clEnqueueReadBuffer,
     (cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size, void *target, EVENTS),
     (queue, buffer, blocks, offset, size, target, count, list, event),
     (driver.waits += blocks, driver.bytes_read += size))
CALL(clEnqueueWriteBuffer,
     (cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size, const void *source, EVENTS),
     (queue, buffer, blocks, offset, size, source, count, list, event),
     (driver.waits += blocks, driver.bytes_written += size))
CALL(clEnqueueUnmapMemObject, (cl_command_queue queue, cl_mem buffer, void *mapped, EVENTS),
     (queue, buffer, mapped, count, list, event), 0)
CALL(clEnqueueCopyBuffer,
     (cl_command_queue queue, cl_mem source, cl_mem target, size_t from, size_t to, size_t size, EVENTS),
     (queue, source, target, from, to, size, count, list, event), 0)
CALL(clEnqueueCopyBufferRect,
     (cl_command_queue queue, cl_mem source, cl_mem target, const size_t *from, const size_t *to, const size_t *region,
      size_t source_row, size_t source_slice, size_t target_row, size_t target_slice, EVENTS),
     (queue, source, target, from, to, region, source_row, source_slice, target_row, target_slice, count, list, event),
     0)
CALL(clEnqueueMarkerWithWaitList, (cl_command_queue queue, EVENTS), (queue, count, list, event), driver.live_objects++)
CALL(clWaitForEvents, (cl_uint count, const cl_event *list), (count, list), wait_for_work())
CALL(clGetCommandQueueInfo, (cl_command_queue queue, cl_command_queue_info name, ANSWER),
     (queue, name, size, value, length), 0)
CALL(clGetMemObjectInfo, (cl_mem buffer, cl_mem_info name, ANSWER), (buffer, name, size, value, length), 0)
CALL(clRetainCommandQueue, (cl_command_queue queue), (queue), driver.live_objects++)
CALL(clRetainMemObject, (cl_mem buffer), (buffer), driver.live_objects++)
CALL(clGetEventProfilingInfo, (cl_event event, cl_profiling_info name, ANSWER), (event, name, size, value, length),
     driver.profiled_events++)
CALL(clFlush, (cl_command_queue queue), (queue), driver.flushes++)
CALL(clFinish, (cl_command_queue queue), (queue), wait_for_work())

CREATE(cl_context, clCreateContext,
       (const cl_context_properties *properties, cl_uint count, const cl_device_id *ids,
        void (*notify)(const char *, const void *, size_t, void *), void *data, cl_int *code),
       (properties, count, ids, notify, data, code), context_callback = notify)
CREATE(cl_command_queue, clCreateCommandQueue,
       (cl_context context, cl_device_id id, cl_command_queue_properties properties, cl_int *code),
       (context, id, properties, code), 0)
CREATE(cl_mem, clCreateBuffer, (cl_context context, cl_mem_flags flags, size_t size, void *contents, cl_int *code),
       (context, flags, size, contents, code), driver.buffers_made++)
CREATE(cl_mem, clCreateSubBuffer,
       (cl_mem buffer, cl_mem_flags flags, cl_buffer_create_type type, const void *region, cl_int *code),
       (buffer, flags, type, region, code), driver.buffers_made++)
CREATE(cl_mem, clCreateImage,
       (cl_context context, cl_mem_flags flags, const cl_image_format *format, const cl_image_desc *description,
        void *contents, cl_int *code),
       (context, flags, format, description, contents, code), driver.images++)
CREATE(cl_program, clCreateProgramWithBinary,
       (cl_context context, cl_uint count, const cl_device_id *ids, const size_t *sizes, const unsigned char **binaries,
        cl_int *statuses, cl_int *code),
       (context, count, ids, sizes, binaries, statuses, code), 0)
CREATE(cl_kernel, clCreateKernel, (cl_program program, const char *name, cl_int *code), (program, name, code),
       driver.kernels_made++)

RELEASE(cl_context, clReleaseContext)
RELEASE(cl_command_queue, clReleaseCommandQueue)
RELEASE(cl_mem, clReleaseMemObject)
RELEASE(cl_program, clReleaseProgram)
RELEASE(cl_kernel, clReleaseKernel)
RELEASE(cl_event, clReleaseEvent)

static cl_program watched_clCreateProgramWithSource(cl_context context, cl_uint count, const char **texts,
                                                    const size_t *lengths, cl_int *code)
{
    const char *all_texts[32] = {driver.built_ins != NULL ? driver.built_ins : "\n"};

    if (fails("clCreateProgramWithSource"))
        return refuse_object(code);
    if (lengths != NULL || count >= PRT_COUNT(all_texts))
        abort();
    memcpy(all_texts + 1, texts, count * sizeof *texts);
    save_source(count, texts);
    return count_object(real.clCreateProgramWithSource(context, count + 1, all_texts, NULL, code));
}

static void *watched_clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags,
                                        size_t offset, size_t size, EVENTS, cl_int *code)
{
    if (fails("clEnqueueMapBuffer"))
        return refuse_object(code);
    driver.waits++;
    *(flags & CL_MAP_READ ? &driver.bytes_read : &driver.bytes_written) += size;
    return real.clEnqueueMapBuffer(queue, buffer, blocks, flags, offset, size, count, list, event, code);
}

static cl_int watched_clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id id, cl_kernel_work_group_info name,
                                               ANSWER)
{
    const cl_int code = fails("clGetKernelWorkGroupInfo")
                            ? CL_OUT_OF_RESOURCES
                            : real.clGetKernelWorkGroupInfo(kernel, id, name, size, value, length);

    if (code == CL_SUCCESS && name == CL_KERNEL_WORK_GROUP_SIZE && driver.kernel_group_size != 0)
        *(size_t *)value = driver.kernel_group_size;
    return code;
}

/* ---- Launches and command buffers ---- */

static bool refuses(cl_kernel kernel, cl_uint axes, const size_t *offset, const size_t *group)
{
    __typeof__(clGetKernelInfo) *describe = (__typeof__(clGetKernelInfo) *)dlsym(real.library, "clGetKernelInfo");
    char name[64] = "";
    size_t group_size = 1;

    for (cl_uint axis = 0; axis < axes; axis++)
        group_size *= group[axis];
    describe(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
    return group_size > driver.accepted_group_size && (offset != NULL || !driver.refuses_only_offsets) &&
           (driver.refused_kernel == NULL || strstr(name, driver.refused_kernel) == name);
}

static cl_int watched_clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint axes,
                                             const size_t *offset, const size_t *all, const size_t *group, EVENTS)
{
    if (fails("clEnqueueNDRangeKernel"))
        return CL_OUT_OF_RESOURCES;
    if (driver.refusal != 0 && refuses(kernel, axes, offset, group)) {
        driver.refusals++;
        if (driver.notice != NULL && context_callback != NULL)
            context_callback(driver.notice, NULL, 0, NULL);
        return driver.refusal;
    }
    driver.launches++;
    driver.launches_with_offsets += offset != NULL;
    driver.live_objects += event != NULL;
    return real.clEnqueueNDRangeKernel(queue, kernel, axes, offset, all, group, count, list, event);
}

static void *watched_clCreateCommandBufferKHR(cl_uint count, const cl_command_queue *queues, const cl_ulong *properties,
                                              cl_int *code)
{
    if (fails("clCreateCommandBufferKHR"))
        return refuse_object(code);
    driver.recordings++;
    return count_object(real_recorder.clCreateCommandBufferKHR(count, queues, properties, code));
}

static cl_int watched_clCommandNDRangeKernelKHR(void *commands, cl_command_queue queue, const cl_ulong *properties,
                                                cl_kernel kernel, cl_uint axes, const size_t *offset, const size_t *all,
                                                const size_t *group, cl_uint count, const cl_uint *list, cl_uint *point,
                                                void **handle)
{
    if (fails("clCommandNDRangeKernelKHR"))
        return CL_OUT_OF_RESOURCES;
    return real_recorder.clCommandNDRangeKernelKHR(commands, queue, properties, kernel, axes, offset, all, group, count,
                                                   list, point, handle);
}

static cl_int watched_clFinalizeCommandBufferKHR(void *commands)
{
    return fails("clFinalizeCommandBufferKHR") ? CL_OUT_OF_RESOURCES
                                               : real_recorder.clFinalizeCommandBufferKHR(commands);
}

static cl_int watched_clEnqueueCommandBufferKHR(cl_uint queue_count, cl_command_queue *queues, void *commands, EVENTS)
{
    if (fails("clEnqueueCommandBufferKHR"))
        return CL_OUT_OF_RESOURCES;
    if (driver.replay_error != 0)
        return driver.replay_error;
    driver.replays++;
    return real_recorder.clEnqueueCommandBufferKHR(queue_count, queues, commands, count, list, event);
}

static cl_int watched_clReleaseCommandBufferKHR(void *commands)
{
    driver.live_objects--;
    return real_recorder.clReleaseCommandBufferKHR(commands);
}

static void *find_extension_function(cl_platform_id platform, const char *name)
{
    if (!prt_cl_load_recorder(&real, platform, &real_recorder))
        return NULL;
#define FIND(function)                \
    if (strcmp(name, #function) == 0) \
        return (void *)watched_##function;
    PRT_CL_RECORDER_FUNCTIONS(FIND)
    return NULL;
}

/* ---- What the devices say of themselves ---- */

typedef struct posed_answer {
    unsigned query;
    const void *value;
    size_t size;
} posed_answer;

static posed_answer posed_answers[64];
static size_t posed_count;
static char old_gpu;

void pose_answer(unsigned query, const void *value, size_t size)
{
    if (posed_count == PRT_COUNT(posed_answers))
        abort();
    posed_answers[posed_count++] = (posed_answer){query, value, size};
}

void pose_text(unsigned query, const char *text)
{
    pose_answer(query, text, strlen(text) + 1);
}

void pose_extensions(const char *extensions)
{
    unsetenv("PLUMBRT_OPENCL_DISABLE");
    pose_text(CL_DEVICE_EXTENSIONS, extensions);
}

static const posed_answer *find_answer(const posed_answer *answers, size_t count, unsigned query)
{
    while (count-- > 0)
        if (answers[count].query == query)
            return &answers[count];
    return NULL;
}

static cl_int give_answer(const posed_answer *answer, ANSWER)
{
    if (value != NULL && size < answer->size)
        return CL_INVALID_VALUE;
    if (value != NULL)
        memcpy(value, answer->value, answer->size);
    if (length != NULL)
        *length = answer->size;
    return CL_SUCCESS;
}

/* The rest of its answers are zeros. */
static cl_int describe_old_gpu(cl_device_info name, ANSWER)
{
    static const cl_device_type type = CL_DEVICE_TYPE_GPU;
    static const cl_bool yes = CL_TRUE;
    static const posed_answer zeros = {0, "\0\0\0", 4};
    static const posed_answer answers[] = {{CL_DEVICE_NAME, "old", sizeof "old"},
                                           {CL_DEVICE_VERSION, "OpenCL 1.1 Mesa", sizeof "OpenCL 1.1 Mesa"},
                                           {CL_DEVICE_TYPE, &type, sizeof type},
                                           {CL_DEVICE_AVAILABLE, &yes, sizeof yes},
                                           {CL_DEVICE_COMPILER_AVAILABLE, &yes, sizeof yes},
                                           {CL_DEVICE_ENDIAN_LITTLE, &yes, sizeof yes}};
    const posed_answer *answer = find_answer(answers, PRT_COUNT(answers), name);

    return give_answer(answer != NULL ? answer : &zeros, size, value, length);
}

static cl_int watched_clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *ids,
                                     cl_uint *count)
{
    const cl_uint posed = driver.has_old_gpu;

    if (fails("clGetDeviceIDs"))
        return CL_OUT_OF_RESOURCES;

    const cl_int code = real.clGetDeviceIDs(platform, type, room - posed, ids + posed, count);

    if (code == CL_SUCCESS && driver.has_old_gpu) {
        ids[0] = (cl_device_id)&old_gpu;
        ++*count;
    }
    return code;
}

static cl_int watched_clGetPlatformInfo(cl_platform_id id, cl_platform_info name, ANSWER)
{
    const posed_answer *answer = find_answer(posed_answers, posed_count, name);

    if (fails("clGetPlatformInfo"))
        return CL_OUT_OF_RESOURCES;
    return answer != NULL ? give_answer(answer, size, value, length)
                          : real.clGetPlatformInfo(id, name, size, value, length);
}

static cl_int watched_clGetDeviceInfo(cl_device_id id, cl_device_info name, ANSWER)
{
    const posed_answer *answer = find_answer(posed_answers, posed_count, name);

    if (fails("clGetDeviceInfo"))
        return CL_OUT_OF_RESOURCES;
    if (id == (cl_device_id)&old_gpu)
        return describe_old_gpu(name, size, value, length);
    if (answer != NULL)
        return give_answer(answer, size, value, length);

    const cl_int code = real.clGetDeviceInfo(id, name, size, value, length);

    if (code != CL_SUCCESS)
        return code;
    if (name == CL_DEVICE_MAX_WORK_GROUP_SIZE && driver.group_size != 0)
        *(size_t *)value = driver.group_size;
    if (name == CL_DEVICE_MAX_COMPUTE_UNITS && driver.compute_units != 0)
        *(cl_uint *)value = driver.compute_units;
    if (name == CL_DEVICE_MAX_MEM_ALLOC_SIZE && driver.buffer_bytes != 0)
        *(cl_ulong *)value = driver.buffer_bytes;
    if (name == CL_DEVICE_SINGLE_FP_CONFIG && driver.lacks_fma)
        *(cl_device_fp_config *)value &= ~(cl_device_fp_config)CL_FP_FMA;
    if (name == CL_DEVICE_SINGLE_FP_CONFIG && driver.divides_roughly)
        *(cl_device_fp_config *)value &= ~(cl_device_fp_config)CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    if (name == CL_DEVICE_PROFILE && driver.is_embedded && value != NULL)
        snprintf(value, size, "EMBEDDED_PROFILE");
    if (name == CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG && driver.is_embedded)
        *(cl_uint *)value = 0;
    if (name == CL_DEVICE_EXTENSIONS && driver.has_half && value != NULL)
        snprintf(value, size, "cl_khr_fp16");
    return code;
}

static void replace_functions(struct prt_cl_api *api)
{
    if (getenv("OCLGRIND_UNINITIALIZED") != NULL)
        initialise_slack(api);
    real = *api;
#define REPLACE(name) api->name = watched_##name;
    PRT_CL_FUNCTIONS(REPLACE)
    api->clGetExtensionFunctionAddressForPlatform = find_extension_function;
}

void watch_driver(prt_options *options)
{
    options->patch_opencl = replace_functions;
}
