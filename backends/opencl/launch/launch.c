/* Describes jobs when a step is bound. */
#include "backends/opencl/launch/launch.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *prt_cl_type_name(prt_type type)
{
    static const char *const names[PRT_TYPE_COUNT] = {
        [PRT_FLOAT32] = "float",   [PRT_FLOAT16] = "half",  [PRT_BOOL] = "uchar",  [PRT_INT8] = "char",
        [PRT_UINT8] = "uchar",     [PRT_INT16] = "short",   [PRT_INT32] = "int",   [PRT_INT64] = "long",
        [PRT_UINT32] = "uint",     [PRT_UINT16] = "ushort", [PRT_INT4] = "char",   [PRT_UINT64] = "ulong",
        [PRT_UINT4] = "uchar",     [PRT_INT2] = "char",     [PRT_UINT2] = "uchar", [PRT_COMPLEX64] = "uint2",
        [PRT_COMPLEX128] = "uint4"};

    return names[type];
}

prt_cl_slot prt_cl_raw(const prt_step *step, prt_cl_slot slot)
{
    const prt_cl_device *device = step->shared;
    const prt_type of_eight = device->limits.has_int64 ? PRT_UINT64 : PRT_COMPLEX64;
    const size_t size = prt_type_size(slot.stored);

    slot.stored = size == 1   ? PRT_UINT8
                  : size == 2 ? PRT_UINT16
                  : size == 4 ? PRT_UINT32
                  : size == 8 ? of_eight
                              : PRT_COMPLEX128;
    return slot;
}

prt_cl_slot prt_cl_input(const prt_step *step, size_t index)
{
    const size_t count = step->call.input_count + step->call.node->extra_count;
    const prt_tensor *tensor = index < count ? step->call.inputs[index] : NULL;

    if (tensor == NULL)
        return (prt_cl_slot){.stored = PRT_FLOAT32};
    return (prt_cl_slot){.place = PRT_CL_INPUT, .stored = tensor->stored, .index = index};
}

prt_cl_slot prt_cl_output(const prt_step *step, size_t index)
{
    const prt_tensor *tensor = prt_output(&step->call, index);

    if (tensor == NULL)
        return (prt_cl_slot){.stored = PRT_FLOAT32};
    return (prt_cl_slot){.place = PRT_CL_OUTPUT, .stored = tensor->stored, .index = index};
}

/* The step's next buffer of its own. It is kept from bind to bind, and grows geometrically unless `is_exact`. */
static prt_status take_buffer(prt_step *step, size_t bytes, bool is_exact, prt_cl_slot *slot)
{
    prt_cl_state *state = step->state;

    if (!prt_reserve(step->allocator, &state->buffers, &state->buffer_capacity, state->buffer_count + 1,
                     sizeof *state->buffers))
        return prt_out_of_memory(step->call.error);

    prt_cl_buffer *own = &state->buffers[state->buffer_count++];

    if (own->handle == NULL || (is_exact ? bytes != own->capacity : bytes > own->capacity)) {
        const size_t capacity = is_exact ? bytes : PRT_MAX(bytes, 2 * own->capacity);
        void *handle = NULL;

        PRT_TRY(prt_cl_memory.allocate(step->shared, capacity + PRT_SLACK, NULL, &handle, step->call.error));
        prt_cl_memory.release(step->shared, own->handle);
        *own = (prt_cl_buffer){handle, capacity};
    }
    slot->place = PRT_CL_BUFFER;
    slot->buffer = own->handle;
    return PRT_OK;
}

prt_cl_slot prt_cl_workspace(prt_step *step, prt_type stored, size_t count)
{
    const prt_cl_device *device = step->shared;
    prt_cl_state *state = step->state;
    const size_t start = step->workspace_bytes, size = prt_type_size(stored);
    const size_t room = PRT_MIN(prt_cl_memory.largest_buffer(device) - start, PRT_CL_MAX_ELEMENTS);
    prt_cl_slot slot = {.place = PRT_CL_WORKSPACE, .stored = stored, .offset = (int64_t)(start / size)};

    if (state->status != PRT_OK)
        return slot;
    if (count > room / size || prt_round_up(count * size + PRT_SLACK, PRT_DEVICE_ALIGNMENT) > room)
        state->status = prt_fail(step->call.error, PRT_UNSUPPORTED, "its workspace is too large for the device");
    else if (device->options->separate_buffers)
        state->status = take_buffer(step, count * size, true, &slot);
    else
        step->workspace_bytes += prt_round_up(count * size + PRT_SLACK, PRT_DEVICE_ALIGNMENT);
    return slot;
}

prt_status prt_cl_upload_table(prt_step *step, const void *values, size_t count, prt_cl_slot *slot)
{
    const size_t bytes = count * sizeof(int32_t);

    *slot = (prt_cl_slot){.stored = PRT_INT32};
    if (count == 0)
        return PRT_OK;
    PRT_TRY(take_buffer(step, bytes, false, slot));
    return prt_cl_memory.upload(step->session, values, slot->buffer, 0, bytes, step->call.error);
}

void prt_cl_begin(prt_cl_builder *builder, prt_step *step, const prt_cl_file *file)
{
    const prt_cl_style *style = prt_cl_style_of(step);

    *builder = (prt_cl_builder){.step = step, .file = file, .width = style->width, .job.group = style->group};
}

static void refuse(prt_cl_builder *builder, const char *what)
{
    if (builder->status == PRT_OK)
        builder->status = prt_fail(builder->step->call.error, PRT_UNSUPPORTED, "the %s kernel cannot take %s",
                                   builder->file->name, what);
}

void prt_cl_write(prt_cl_builder *builder, const char *format, ...)
{
    prt_cl_session *session = builder->step->session;
    const size_t room = sizeof session->definitions - builder->length;
    va_list values;

    va_start(values, format);
    const int length = vsnprintf(session->definitions + builder->length, room, format, values);
    va_end(values);
    if (length < 0 || (size_t)length >= room)
        refuse(builder, "so long an expression");
    else
        builder->length += (size_t)length;
}

void prt_cl_define(prt_cl_builder *builder, const char *name, int64_t value)
{
    prt_cl_write(builder, "#define %s %" PRId64 "\n", name, value);
}

static void add_slot(prt_cl_builder *builder, prt_cl_slot slot)
{
    if (builder->job.slot_count == PRT_CL_MAX_SLOTS)
        refuse(builder, "so many tensors");
    else
        builder->job.slots[builder->job.slot_count++] = slot;
}

void prt_cl_tensor(prt_cl_builder *builder, const char *name, prt_cl_slot slot)
{
    const char *type_name = prt_cl_type_name(slot.stored);

    if (type_name == NULL)
        refuse(builder, prt_type_name(slot.stored));
    else
        prt_cl_write(builder, "#define %s_TYPE %s\n#define %s_HALF %d\n", name, type_name, name,
                     slot.stored == PRT_FLOAT16);
    add_slot(builder, slot);
}

void prt_cl_compute_in(prt_cl_builder *builder, prt_type stored)
{
    const size_t bits = 8 * prt_type_size(stored);

    if (prt_type_is_float(stored))
        return;
    builder->width = 1;
    prt_cl_write(builder, "#define NUMBER %s\n#define BITS %s\n", prt_cl_type_name(stored),
                 bits > 32 ? "ulong" : "uint");
    if (prt_type_in(stored, PRT_SIGNED_TYPES))
        prt_cl_write(builder, "#define LOWEST ((NUMBER)((BITS)1 << %zu))\n", bits - 1);
    else
        prt_cl_write(builder, "#define LOWEST ((NUMBER)0)\n");
    prt_cl_write(builder, "#define HIGHEST ((NUMBER)%s)\n", stored == PRT_BOOL ? "1" : "~LOWEST");
}

void prt_cl_fault(prt_cl_builder *builder, prt_cl_fault_kind kind)
{
    const prt_step *step = builder->step;
    cl_uint token = 0;

    if (builder->status == PRT_OK)
        builder->status = prt_cl_fault_token(step->session, step->call.node, kind, &token, step->call.error);
    add_slot(builder, (prt_cl_slot){.place = PRT_CL_FAULT, .offset = token});
}

prt_cl_job *prt_cl_job_at(const prt_step *step, size_t index)
{
    prt_cl_state *state = step->state;

    return index == 0 ? &state->first : &state->more[index - 1];
}

/* A kernel that needs many registers may allow smaller work-groups than the device does. */
static prt_status find_kernel(prt_cl_builder *builder, prt_cl_grain grain)
{
    prt_cl_session *session = builder->step->session;
    prt_error *error = builder->step->call.error;
    const prt_cl_recipe recipe = {builder->file, session->definitions};
    const size_t length = builder->length;
    prt_cl_job *job = &builder->job;

    for (size_t most = job->group;; builder->length = length) {
        while (job->group > most)
            job->group /= 2;
        prt_cl_define(builder, "GROUP", (int64_t)job->group);
        prt_cl_define(builder, "TEAM", grain == PRT_CL_EACH_GROUP ? (int64_t)job->group : 1);
        PRT_TRY(builder->status);
        PRT_TRY(prt_cl_get_kernel(session, &recipe, &job->kernel, &most, error));
        if (job->group <= most)
            return PRT_OK;
        if (builder->is_group_fixed || most == 0)
            return prt_fail(error, PRT_LIMIT_EXCEEDED,
                            "the %s kernel needs work-groups of %zu, but the device allows it %zu", builder->file->name,
                            job->group, most);
    }
}

prt_status prt_cl_add_job(prt_cl_builder *builder, prt_cl_grain grain, size_t items, const void *arguments,
                          size_t argument_bytes)
{
    prt_step *step = builder->step;
    prt_cl_session *session = step->session;
    prt_cl_state *state = step->state;
    prt_cl_job *job = &builder->job;
    const prt_cl_device *device = session->device;
    const size_t parameter_bytes = argument_bytes + (2 * job->slot_count + 1) * sizeof(uint64_t);

    prt_cl_define(builder, "WIDTH", builder->width);
    prt_cl_define(builder, "RUN", device->style.run);
    prt_cl_define(builder, "ON_CPU", device->style.variant == PRT_VARIANT_CPU);
    prt_cl_define(builder, "DIVIDES_EXACTLY", device->limits.divides_exactly);
    prt_cl_define(builder, "HAS_INT64", device->limits.has_int64);
    if (items > PRT_CL_MAX_ELEMENTS || (grain == PRT_CL_EACH_GROUP && items > UINT32_MAX / job->group))
        refuse(builder, "so many elements");
    if (argument_bytes > sizeof job->arguments || parameter_bytes > device->limits.parameter_bytes)
        refuse(builder, "so many arguments on this device");
    PRT_TRY(builder->status);
    PRT_TRY(state->status);
    PRT_TRY(find_kernel(builder, grain));
    if (state->job_count > 0 &&
        !prt_reserve(step->allocator, &state->more, &state->more_capacity, state->job_count, sizeof *state->more))
        return prt_out_of_memory(step->call.error);
    job->grain = grain;
    job->items = items;
    job->argument_bytes = argument_bytes;
    memcpy(job->arguments.bytes, arguments, argument_bytes);
    *prt_cl_job_at(step, state->job_count++) = *job;
    return PRT_OK;
}

prt_status prt_cl_bind(prt_step *step)
{
    prt_cl_state *state = step->state;

    state->job_count = state->buffer_count = 0;
    state->status = PRT_OK;
    step->workspace_bytes = 0;
    PRT_TRY(((const prt_cl_kernel *)step->kernel)->describe(step));
    return state->status;
}

void prt_cl_release(prt_step *step)
{
    prt_cl_state *state = step->state;

    prt_release(step->allocator, state->more);
    for (size_t i = 0; i < state->buffer_capacity; i++)
        prt_cl_memory.release(step->shared, state->buffers[i].handle);
    prt_release(step->allocator, state->buffers);
    *state = (prt_cl_state){0};
}
