/* Describes a step's launches when it is bound: their tensors, their workspace and their programs. */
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

/* The complex types stand for vectors of two and four words; see prt_cl_type_name. */
static prt_type raw_type(size_t size, bool has_int64)
{
    switch (size) {
    case 1:
        return PRT_UINT8;
    case 2:
        return PRT_UINT16;
    case 4:
        return PRT_UINT32;
    case 8:
        return has_int64 ? PRT_UINT64 : PRT_COMPLEX64;
    default:
        return PRT_COMPLEX128;
    }
}

prt_cl_slot prt_cl_raw(const prt_step *step, prt_cl_slot slot)
{
    slot.stored = raw_type(prt_type_size(slot.stored), prt_cl_device_of(step)->limits.has_int64);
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

prt_cl_extent prt_cl_extent_of(const prt_step *step, const prt_cl_slot *slot)
{
    if (slot->place == PRT_CL_WORKSPACE || slot->place == PRT_CL_BUFFER)
        return (prt_cl_extent){.before = slot->before, .count = slot->count};
    PRT_ASSERT(slot->place == PRT_CL_INPUT || slot->place == PRT_CL_OUTPUT);

    const prt_tensor *tensor =
        slot->place == PRT_CL_INPUT ? step->call.inputs[slot->index] : step->call.outputs[slot->index];
    int64_t lowest = tensor->offset, highest = tensor->offset;

    for (size_t axis = 0; axis < tensor->shape.rank; axis++) {
        const int64_t reach = PRT_MAX(tensor->shape.dims[axis] - 1, 0) * tensor->strides[axis];

        lowest += PRT_MIN(reach, 0);
        highest += PRT_MAX(reach, 0);
    }
    lowest -= lowest % (int64_t)(PRT_DEVICE_ALIGNMENT / prt_type_size(slot->stored));
    return (prt_cl_extent){.before = (size_t)(tensor->offset + slot->offset - lowest),
                           .count = (size_t)(highest + 1 - lowest)};
}

/* The step's next buffer of its own. It is kept from bind to bind, and grows geometrically unless `is_exact`. */
static prt_status take_buffer(prt_step *step, size_t bytes, bool is_exact, prt_cl_slot *slot)
{
    prt_cl_state *state = PRT_STATE(step, prt_cl_state);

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
    const prt_cl_device *device = prt_cl_device_of(step);
    prt_cl_state *state = PRT_STATE(step, prt_cl_state);
    const size_t start = step->workspace_bytes, size = prt_type_size(stored);
    const size_t room = PRT_MIN(prt_cl_memory.largest_buffer(device) - start, PRT_CL_MAX_ELEMENTS);
    prt_cl_slot slot = {.place = PRT_CL_WORKSPACE, .stored = stored, .offset = (int64_t)(start / size), .count = count};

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
    const prt_cl_profile *profile = prt_cl_profile_of(step);

    *builder = (prt_cl_builder){.step = step,
                                .file = file,
                                .width = profile->width,
                                .may_align = !step->is_resized && !prt_cl_is_on_cpu(step),
                                .launch.group_size = profile->group_size};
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

/* Defines the name with a suffix. A growing cache has its launches described for every token, and vsnprintf would take
 * most of that time. */
static void define_as(prt_cl_builder *builder, const char *name, const char *suffix, const char *value)
{
    prt_cl_session *session = builder->step->session;
    char *end = session->definitions + builder->length;

    if (strlen(name) + strlen(suffix) + strlen(value) + sizeof "#define  \n" >
        sizeof session->definitions - builder->length) {
        refuse(builder, "so long an expression");
        return;
    }
    end = stpcpy(stpcpy(stpcpy(end, "#define "), name), suffix);
    end = stpcpy(stpcpy(stpcpy(end, " "), value), "\n");
    builder->length = (size_t)(end - session->definitions);
}

void prt_cl_define(prt_cl_builder *builder, const char *name, int64_t value)
{
    if (value >= 0 && value <= 9)
        define_as(builder, name, "", (char[]){(char)('0' + value), '\0'});
    else
        prt_cl_write(builder, "#define %s %" PRId64 "\n", name, value);
}

static void add_slot(prt_cl_builder *builder, prt_cl_slot slot)
{
    if (builder->launch.slot_count == PRT_CL_MAX_SLOTS)
        refuse(builder, "so many tensors");
    else
        builder->launch.slots[builder->launch.slot_count++] = slot;
}

bool prt_cl_is_aligned(const prt_cl_builder *builder, prt_cl_slot slot, int64_t steps)
{
    const prt_call *call = &builder->step->call;
    int64_t offset = slot.offset;

    if (slot.place == PRT_CL_INPUT)
        offset += call->inputs[slot.index]->offset;
    if (slot.place == PRT_CL_OUTPUT)
        offset += call->outputs[slot.index]->offset;
    return builder->may_align && builder->width > 1 && ((offset | steps) & (builder->width - 1)) == 0;
}

void prt_cl_vector_tensor(prt_cl_builder *builder, const char *name, prt_cl_slot slot, int64_t steps)
{
    slot.alignment = prt_cl_is_aligned(builder, slot, steps) ? builder->width : 0;
    prt_cl_tensor(builder, name, slot);
}

void prt_cl_tensor(prt_cl_builder *builder, const char *name, prt_cl_slot slot)
{
    const char *type_name = prt_cl_type_name(slot.stored);

    if (type_name == NULL)
        refuse(builder, prt_type_name(slot.stored));
    else
        define_as(builder, name, "_TYPE", type_name);
    define_as(builder, name, "_HALF", slot.stored == PRT_FLOAT16 ? "1" : "0");
    define_as(builder, name, "_ALIGNED", slot.alignment != 0 ? "1" : "0");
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

prt_cl_launch *prt_cl_launch_at(const prt_step *step, size_t index)
{
    prt_cl_state *state = PRT_STATE(step, prt_cl_state);

    PRT_ASSERT(index < state->launch_count);
    return index == 0 ? &state->first : &state->more[index - 1];
}

/* A kernel that needs many registers may allow smaller work-groups than the device does. */
static prt_status find_kernel(prt_cl_builder *builder, prt_cl_grain grain)
{
    prt_cl_session *session = builder->step->session;
    prt_error *error = builder->step->call.error;
    const prt_cl_program_key key = {builder->file, session->definitions};
    const size_t length = builder->length;
    prt_cl_launch *launch = &builder->launch;

    /* Where a work-group shares an item its size is compiled in, so each attempt writes that anew. */
    PRT_ASSERT(launch->group_size > 0 && (launch->group_size & (launch->group_size - 1)) == 0);
    for (size_t max_group_size = launch->group_size;;) {
        builder->length = length;
        while (launch->group_size > max_group_size)
            launch->group_size /= 2;
        prt_cl_define(builder, "GROUP_SIZE", grain == PRT_CL_EACH_GROUP ? (int64_t)launch->group_size : 0);
        prt_cl_define(builder, "LOCAL_SIZE", grain == PRT_CL_EACH_GROUP ? (int64_t)launch->group_size : 1);
        PRT_TRY(builder->status);
        PRT_TRY(prt_cl_take_kernel(session, &key, &launch->kernel, error));

        const prt_cl_program *program = launch->kernel->program;
        const size_t unrefused = program->max_group_size;

        max_group_size = PRT_MIN(launch->kernel->max_group_size, unrefused);
        if (launch->group_size <= max_group_size)
            return PRT_OK;
        prt_cl_give_back_kernel(session, launch->kernel);
        if (unrefused == 0)
            return prt_cl_report_refusal(session->device, program, error);
        if (builder->is_group_fixed || max_group_size == 0)
            return prt_fail(error, PRT_LIMIT_EXCEEDED,
                            "the %s kernel needs work-groups of %zu, but the device allows it %zu", builder->file->name,
                            launch->group_size, max_group_size);
    }
}

prt_status prt_cl_add_launch(prt_cl_builder *builder, prt_cl_grain grain, size_t items, const void *args,
                             size_t args_size)
{
    prt_step *step = builder->step;
    prt_cl_session *session = step->session;
    prt_cl_state *state = PRT_STATE(step, prt_cl_state);
    prt_cl_launch *launch = &builder->launch;
    const prt_cl_device *device = session->device;

    /* An upper bound: 8 bytes for the item count, and for each tensor's buffer and offset. */
    const size_t parameter_bytes = args_size + (2 * launch->slot_count + 1) * sizeof(uint64_t);

    prt_cl_define(builder, "WIDTH", builder->width);
    prt_cl_define(builder, "CHUNK_ITEMS", device->profile.chunk_items);
    prt_cl_define(builder, "ON_CPU", device->profile.variant == PRT_VARIANT_CPU);
    prt_cl_define(builder, "DIVIDES_EXACTLY", device->limits.divides_exactly);
    prt_cl_define(builder, "HAS_FMA", device->limits.has_fma);
    prt_cl_define(builder, "HAS_INT64", device->limits.has_int64);
    if (items > PRT_CL_MAX_ELEMENTS || (grain == PRT_CL_EACH_GROUP && items > UINT32_MAX / launch->group_size))
        refuse(builder, "so many elements");
    if (args_size > sizeof launch->args || parameter_bytes > device->limits.parameter_bytes)
        refuse(builder, "so many arguments on this device");
    PRT_TRY(builder->status);
    PRT_TRY(state->status);
    if (state->launch_count > 0 &&
        !prt_reserve(step->allocator, &state->more, &state->more_capacity, state->launch_count, sizeof *state->more))
        return prt_out_of_memory(step->call.error);
    PRT_TRY(find_kernel(builder, grain));
    launch->grain = grain;
    launch->is_group_fixed = grain == PRT_CL_EACH_GROUP || builder->is_group_fixed;
    launch->items = items;
    launch->args_size = args_size;
    memcpy(launch->args.bytes, args, args_size);
    state->launch_count++;
    *prt_cl_launch_at(step, state->launch_count - 1) = *launch;
    return PRT_OK;
}

size_t prt_cl_cut_into(size_t columns, size_t rows, size_t column_span, size_t row_span, prt_cl_patches *patches)
{
    PRT_ASSERT(column_span > 0 && row_span > 0);

    const size_t across = prt_divide_up(columns, column_span), down = prt_divide_up(rows, row_span);

    *patches = (prt_cl_patches){.columns = columns,
                                .rows = rows,
                                .column_span = column_span,
                                .row_span = row_span,
                                .across = across,
                                .down = down};
    return across * down;
}

/* Last first, so that describing the step again gives each launch the object that already has its arguments. */
static void drop_launches(const prt_step *step)
{
    prt_cl_state *state = PRT_STATE(step, prt_cl_state);

    for (; state->launch_count > 0; state->launch_count--)
        prt_cl_give_back_kernel(step->session, prt_cl_launch_at(step, state->launch_count - 1)->kernel);
}

prt_status prt_cl_bind(prt_step *step)
{
    prt_cl_state *state = PRT_STATE(step, prt_cl_state);

    PRT_ASSERT(step->kernel->bind == prt_cl_bind);
    drop_launches(step);
    state->buffer_count = 0;
    state->status = PRT_OK;
    step->workspace_bytes = 0;
    PRT_TRY(((const prt_cl_kernel *)step->kernel)->describe(step));
    return state->status;
}

void prt_cl_release(prt_step *step)
{
    prt_cl_state *state = PRT_STATE(step, prt_cl_state);

    drop_launches(step);
    prt_release(step->allocator, state->more);
    for (size_t i = 0; i < state->buffer_capacity; i++)
        prt_cl_memory.release(step->shared, state->buffers[i].handle);
    prt_release(step->allocator, state->buffers);
    *state = (prt_cl_state){0};
}
