/* The posing driver's objects, and its log of what is asked of them. */
#include "bench/gpu_report/posing_driver.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

/* NOLINTBEGIN(misc-unused-parameters): the signatures are OpenCL's. */

#define WAIT_LIST cl_uint num_events_in_wait_list, const cl_event *event_wait_list, cl_event *event

/* No kernel runs, so this stands for what one would have counted, such as the boxes that survive suppression. */
enum { POSED_COUNT = 8 };

/* Every kind of handle. It holds a buffer's contents, a program's source, or a kernel's name in the log. */
typedef struct object {
    size_t references, size;
    FILE *recording; /* a command buffer's lines of the log, written to `lines` */
    char *lines;
    char bytes[];
} object;

static void *create(size_t size, cl_int *code)
{
    object *made = calloc(1, sizeof *made + size + 1);

    if (code != NULL)
        *code = made != NULL ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
    if (made != NULL) {
        made->references = 1;
        made->size = size;
    }
    return made;
}

static char *bytes_of(void *handle)
{
    return ((object *)handle)->bytes;
}

static cl_int retain(void *handle)
{
    ((object *)handle)->references++;
    return CL_SUCCESS;
}

static cl_int release(void *handle)
{
    object *held = handle;

    if (--held->references > 0)
        return CL_SUCCESS;
    if (held->recording != NULL)
        fclose(held->recording);
    free(held->lines);
    free(held);
    return CL_SUCCESS;
}

static FILE *open_in_folder(const char *name, const char *suffix, const char *mode)
{
    const char *folder = getenv("PLUMBRT_POSE_FOLDER");
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/%s%s", folder != NULL ? folder : ".", name, suffix);
    return fopen(path, mode);
}

static cl_int log_call(const char *text, cl_event *event)
{
    FILE *log = open_in_folder("calls", ".txt", "a");

    if (log == NULL)
        return CL_OUT_OF_RESOURCES;
    fputs(text, log);
    fclose(log);
    if (event != NULL)
        *event = create(0, NULL);
    return CL_SUCCESS;
}

static cl_int log_transfer(const char *verb, size_t size, cl_bool blocks, cl_event *event)
{
    char line[64];

    snprintf(line, sizeof line, "%s %s %zu\n", blocks ? "wait" : "queue", verb, size);
    return log_call(line, event);
}

/* ---- Contexts, queues and events ---- */

cl_context clCreateContext(const cl_context_properties *properties, cl_uint num_devices, const cl_device_id *devices,
                           void (*pfn_notify)(const char *, const void *, size_t, void *), void *user_data,
                           cl_int *errcode_ret)
{
    return create(0, errcode_ret);
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device, cl_command_queue_properties properties,
                                      cl_int *errcode_ret)
{
    return create(0, errcode_ret);
}

#define COUNT_REFERENCES(Kind, type, name) \
    cl_int clRetain##Kind(type name)       \
    {                                      \
        return retain(name);               \
    }                                      \
    cl_int clRelease##Kind(type name)      \
    {                                      \
        return release(name);              \
    }
COUNT_REFERENCES(Context, cl_context, context)
COUNT_REFERENCES(CommandQueue, cl_command_queue, command_queue)
COUNT_REFERENCES(MemObject, cl_mem, memobj)
COUNT_REFERENCES(Program, cl_program, program)
COUNT_REFERENCES(Kernel, cl_kernel, kernel)
COUNT_REFERENCES(Event, cl_event, event)

cl_int clFlush(cl_command_queue command_queue)
{
    return CL_SUCCESS;
}

cl_int clFinish(cl_command_queue command_queue)
{
    return log_call("wait finish\n", NULL);
}

cl_int clWaitForEvents(cl_uint num_events, const cl_event *event_list)
{
    return log_call("wait event\n", NULL);
}

cl_int clEnqueueMarkerWithWaitList(cl_command_queue command_queue, WAIT_LIST)
{
    return log_call("", event);
}

/* ---- Memory ---- */

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host_ptr, cl_int *errcode_ret)
{
    cl_mem buffer = create(size, errcode_ret);

    if (buffer != NULL && host_ptr != NULL)
        memcpy(bytes_of(buffer), host_ptr, size);
    return buffer;
}

cl_mem clCreateSubBuffer(cl_mem buffer, cl_mem_flags flags, cl_buffer_create_type buffer_create_type,
                         const void *buffer_create_info, cl_int *errcode_ret)
{
    return create(0, errcode_ret);
}

cl_mem clCreateImage(cl_context context, cl_mem_flags flags, const cl_image_format *image_format,
                     const cl_image_desc *image_desc, void *host_ptr, cl_int *errcode_ret)
{
    return create(0, errcode_ret);
}

cl_int clGetMemObjectInfo(cl_mem memobj, QUERY)
{
    if (param_name == CL_MEM_ASSOCIATED_MEMOBJECT)
        return ANSWER(cl_mem, NULL);
    if (param_name == CL_MEM_OFFSET)
        return ANSWER(size_t, 0);
    return param_name == CL_MEM_SIZE ? ANSWER(size_t, ((object *)memobj)->size) : CL_INVALID_VALUE;
}

/* The backend reads a count as a word by itself. */
static void *bytes_to_read(cl_mem buffer, size_t offset, size_t size)
{
    const cl_uint count = POSED_COUNT;
    char *bytes = bytes_of(buffer) + offset;

    if (size == sizeof count)
        memcpy(bytes, &count, size);
    return bytes;
}

cl_int clEnqueueReadBuffer(cl_command_queue command_queue, cl_mem buffer, cl_bool blocking_read, size_t offset,
                           size_t size, void *ptr, WAIT_LIST)
{
    memcpy(ptr, bytes_to_read(buffer, offset, size), size);
    return log_transfer("read", size, blocking_read, event);
}

cl_int clEnqueueWriteBuffer(cl_command_queue command_queue, cl_mem buffer, cl_bool blocking_write, size_t offset,
                            size_t size, const void *ptr, WAIT_LIST)
{
    memcpy(bytes_of(buffer) + offset, ptr, size);
    return log_transfer("write", size, blocking_write, event);
}

void *clEnqueueMapBuffer(cl_command_queue command_queue, cl_mem buffer, cl_bool blocking_map, cl_map_flags map_flags,
                         size_t offset, size_t size, WAIT_LIST, cl_int *errcode_ret)
{
    const cl_int code = log_transfer(map_flags & CL_MAP_READ ? "read" : "write", size, blocking_map, event);

    if (errcode_ret != NULL)
        *errcode_ret = code;
    return map_flags & CL_MAP_READ ? bytes_to_read(buffer, offset, size) : bytes_of(buffer) + offset;
}

cl_int clEnqueueUnmapMemObject(cl_command_queue command_queue, cl_mem memobj, void *mapped_ptr, WAIT_LIST)
{
    return log_call("", event);
}

cl_int clEnqueueCopyBuffer(cl_command_queue command_queue, cl_mem src_buffer, cl_mem dst_buffer, size_t src_offset,
                           size_t dst_offset, size_t size, WAIT_LIST)
{
    memmove(bytes_of(dst_buffer) + dst_offset, bytes_of(src_buffer) + src_offset, size);
    return log_transfer("copy", size, CL_FALSE, event);
}

/* The backend copies one slice at a time. */
cl_int clEnqueueCopyBufferRect(cl_command_queue command_queue, cl_mem src_buffer, cl_mem dst_buffer,
                               const size_t *src_origin, const size_t *dst_origin, const size_t *region,
                               size_t src_row_pitch, size_t src_slice_pitch, size_t dst_row_pitch,
                               size_t dst_slice_pitch, WAIT_LIST)
{
    for (size_t row = 0; row < region[1]; row++)
        memmove(bytes_of(dst_buffer) + (dst_origin[1] + row) * dst_row_pitch + dst_origin[0],
                bytes_of(src_buffer) + (src_origin[1] + row) * src_row_pitch + src_origin[0], region[0]);
    return log_transfer("copy", region[0] * region[1], CL_FALSE, event);
}

/* ---- Programs and launches ---- */

enum { NAME_CAPACITY = 96, LINE_CAPACITY = 320 };

/* The backend's strings all end in a zero. */
cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings, const size_t *lengths,
                                     cl_int *errcode_ret)
{
    size_t size = 0;

    for (size_t i = 0; i < count; i++)
        size += strlen(strings[i]);

    cl_program program = create(size, errcode_ret);
    char *end = program != NULL ? bytes_of(program) : NULL;

    for (size_t i = 0; end != NULL && i < count; i++)
        end = stpcpy(end, strings[i]);
    return program;
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint num_devices, const cl_device_id *device_list,
                                     const size_t *lengths, const unsigned char **binaries, cl_int *binary_status,
                                     cl_int *errcode_ret)
{
    if (errcode_ret != NULL)
        *errcode_ret = CL_INVALID_BINARY;
    return NULL;
}

/* Keeps the options, for the first line of the program's file. */
cl_int clBuildProgram(cl_program program, cl_uint num_devices, const cl_device_id *device_list, const char *options,
                      void (*pfn_notify)(cl_program, void *), void *user_data)
{
    object *built = (object *)program;

    free(built->lines);
    built->lines = strdup(options != NULL ? options : "");
    return built->lines != NULL ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
}

/* FNV-1a. */
static uint32_t hash_text(const char *text)
{
    uint32_t hash = 2166136261U;

    for (; *text != '\0'; text++)
        hash = (hash ^ (unsigned char)*text) * 16777619U;
    return hash;
}

cl_kernel clCreateKernel(cl_program program, const char *kernel_name, cl_int *errcode_ret)
{
    cl_kernel kernel = create(NAME_CAPACITY, errcode_ret);

    if (kernel == NULL)
        return NULL;
    snprintf(bytes_of(kernel), NAME_CAPACITY, "%s-%08" PRIx32, kernel_name, hash_text(bytes_of(program)));

    FILE *file = open_in_folder(bytes_of(kernel), ".cl", "w");

    if (file != NULL) {
        fprintf(file, "// Options: %s\n%s", ((object *)program)->lines, bytes_of(program));
        fclose(file);
    }
    return kernel;
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint arg_index, size_t arg_size, const void *arg_value)
{
    return CL_SUCCESS;
}

static void describe_launch(char *line, cl_kernel kernel, cl_uint rank, const size_t *global, const size_t *local)
{
    size_t sides[2][3] = {{1, 1, 1}, {1, 1, 1}};

    for (size_t axis = 0; axis < rank; axis++) {
        sides[0][axis] = global[axis];
        sides[1][axis] = local != NULL ? local[axis] : 0;
    }
    snprintf(line, LINE_CAPACITY, "launch %s %zux%zux%zu %zux%zux%zu\n", bytes_of(kernel), sides[0][0], sides[0][1],
             sides[0][2], sides[1][0], sides[1][1], sides[1][2]);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue command_queue, cl_kernel kernel, cl_uint work_dim,
                              const size_t *global_work_offset, const size_t *global_work_size,
                              const size_t *local_work_size, WAIT_LIST)
{
    char line[LINE_CAPACITY];

    describe_launch(line, kernel, work_dim, global_work_size, local_work_size);
    return log_call(line, event);
}

/* ---- cl_khr_command_buffer. A replay logs the launches that were recorded. ---- */

static void *create_command_buffer(cl_uint queue_count, const cl_command_queue *queues, const void *properties,
                                   cl_int *code)
{
    object *made = create(0, code);

    if (made != NULL) {
        made->recording = open_memstream(&made->lines, &made->size);
        fputs("replay\n", made->recording);
    }
    return made;
}

static cl_int record_launch(object *commands, cl_command_queue queue, const void *properties, cl_kernel kernel,
                            cl_uint rank, const size_t *offset, const size_t *global, const size_t *local,
                            cl_uint wait_count, const cl_uint *waits, cl_uint *sync_point, void *mutable_handle)
{
    char line[LINE_CAPACITY];

    describe_launch(line, kernel, rank, global, local);
    fputs(line, commands->recording);
    if (sync_point != NULL)
        *sync_point = (cl_uint)ftell(commands->recording);
    return CL_SUCCESS;
}

static cl_int finalize_command_buffer(object *commands)
{
    return fflush(commands->recording) == 0 ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
}

static cl_int replay(cl_uint queue_count, cl_command_queue *queues, object *commands, WAIT_LIST)
{
    return log_call(commands->lines, event);
}

void *clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *func_name)
{
    static const struct {
        const char *name;
        void *function;
    } functions[] = {{"clCreateCommandBufferKHR", create_command_buffer},
                     {"clCommandNDRangeKernelKHR", record_launch},
                     {"clFinalizeCommandBufferKHR", finalize_command_buffer},
                     {"clEnqueueCommandBufferKHR", replay},
                     {"clRetainCommandBufferKHR", retain},
                     {"clReleaseCommandBufferKHR", release}};

    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        if (strcmp(functions[i].name, func_name) == 0)
            return functions[i].function;
    return NULL;
}

/* NOLINTEND(misc-unused-parameters) */
