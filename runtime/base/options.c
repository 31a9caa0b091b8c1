/* Making, copying and setting options. */
#include "runtime/base/options.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "runtime/base/memory.h"

const prt_options *prt_options_or_defaults(const prt_options *options)
{
    static const prt_options defaults = {.allocator = {prt_libc_allocate, prt_libc_release, NULL}, .device = -1};

    return options ? options : &defaults;
}

prt_status prt_options_create(const prt_allocator *allocator, prt_options **options, prt_error *error)
{
    if (!options)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "the place for the new options is NULL");
    *options = NULL;
    if (!allocator)
        allocator = prt_default_allocator();
    if (!allocator->allocate || !allocator->release)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "the allocator needs both of its functions");
    *options = prt_allocate(allocator, 1, sizeof **options);
    if (!*options)
        return prt_out_of_memory(error);
    **options = *prt_options_or_defaults(NULL);
    (*options)->allocator = *allocator;
    return PRT_OK;
}

prt_status prt_options_copy(const prt_options *source, prt_options *copy, prt_error *error)
{
    *copy = *source;
    copy->cache_directory = NULL;
    copy->custom_operators = NULL;
    copy->signature = NULL;
    copy->custom_memory = (prt_region){0};
    copy->pins = NULL;
    copy->pin_count = copy->pin_capacity = 0;
    copy->images = NULL;
    copy->image_count = copy->image_capacity = 0;
    for (size_t i = 0; i < source->image_count; i++) {
        const prt_image_input *image = &source->images[i];

        PRT_TRY(prt_options_add_image_input(copy, image->name, image->pixel_format, image->model_order, image->mean,
                                            image->scale, error));
    }
    for (size_t i = 0; i < source->pin_count; i++)
        PRT_TRY(prt_options_add_pin(copy, source->pins[i].name, source->pins[i].placement, error));
    return prt_options_set_cache_directory(copy, source->cache_directory, error);
}

void prt_options_release(prt_options *options)
{
    prt_options_truncate_pins(options, 0);
    prt_release(&options->allocator, options->pins);
    for (size_t i = 0; i < options->image_count; i++)
        prt_release(&options->allocator, options->images[i].name);
    prt_release(&options->allocator, options->images);
    prt_region_release(&options->custom_memory);
    prt_release(&options->allocator, options->cache_directory);
}

void prt_options_destroy(prt_options *options)
{
    if (!options)
        return;
    const prt_allocator allocator = options->allocator;
    prt_options_release(options);
    prt_release(&allocator, options);
}

void prt_options_set_backend(prt_options *options, prt_backend_choice backend)
{
    options->backend = backend;
}

void prt_options_set_precision(prt_options *options, prt_precision precision)
{
    options->precision = precision;
}

prt_status prt_options_set_signature(prt_options *options, const char *key, prt_error *error)
{
    options->custom_memory.allocator = &options->allocator;

    const char *copy = key ? prt_region_text(&options->custom_memory, key, strlen(key)) : NULL;
    if (key && !copy)
        return prt_out_of_memory(error);
    options->signature = copy;
    return PRT_OK;
}

void prt_options_set_threads(prt_options *options, size_t count)
{
    options->threads = count;
}

void prt_options_set_device(prt_options *options, int index)
{
    options->device = index;
}

void prt_options_set_device_variant(prt_options *options, prt_device_variant variant)
{
    options->device_variant = variant;
}

void prt_options_set_program_cache(prt_options *options, const void *bytes, size_t size)
{
    options->program_cache = bytes;
    options->program_cache_bytes = bytes ? size : 0;
}

void prt_options_set_opencl_queue(prt_options *options, void *queue)
{
    options->opencl_queue = queue;
}

void prt_options_set_tuning(prt_options *options, bool tunes)
{
    options->tune = tunes;
}

void prt_options_set_half_arithmetic(prt_options *options, bool allowed)
{
    options->half_arithmetic = allowed;
}

void prt_options_set_winograd(prt_options *options, bool allowed)
{
    options->forbid_winograd = !allowed;
}

void prt_options_set_flush_subnormals(prt_options *options, bool flushes)
{
    options->keep_subnormals = !flushes;
}

void prt_options_set_cache_precision(prt_options *options, prt_precision precision)
{
    options->cache_precision = precision;
}

void prt_options_set_seed(prt_options *options, uint64_t seed)
{
    options->seed = seed;
}

void prt_options_set_fallback(prt_options *options, bool allowed)
{
    options->forbid_fallback = !allowed;
}

void prt_options_set_thread_pool(prt_options *options, struct pthreadpool *pool)
{
    options->thread_pool = pool;
}

static char *copy_text(const prt_options *options, const char *text)
{
    char *copy = prt_allocate(&options->allocator, strlen(text) + 1, 1);

    return copy ? memcpy(copy, text, strlen(text) + 1) : NULL;
}

prt_status prt_options_set_cache_directory(prt_options *options, const char *path, prt_error *error)
{
    char *copy = path ? copy_text(options, path) : NULL;

    if (path && !copy)
        return prt_out_of_memory(error);
    prt_release(&options->allocator, options->cache_directory);
    options->cache_directory = copy;
    return PRT_OK;
}

prt_status prt_options_add_pin(prt_options *options, const char *name, prt_placement placement, prt_error *error)
{
    const prt_backend_choice backend = placement.backend;
    const prt_precision precision = placement.precision;

    if (!options || !name || (unsigned)backend > PRT_BACKEND_GPU || (unsigned)precision > PRT_PRECISION_FP16)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "a pin needs options, a node's name, a backend and a precision");
    if (precision == PRT_PRECISION_FP16 && backend == PRT_BACKEND_REF)
        return prt_fail(error, PRT_INVALID_ARGUMENT, "node \"%.200s\" cannot be fp16: the ref backend has only fp32",
                        name);
    if (!prt_reserve(&options->allocator, &options->pins, &options->pin_capacity, options->pin_count + 1,
                     sizeof *options->pins))
        return prt_out_of_memory(error);

    char *copy = copy_text(options, name);
    if (!copy)
        return prt_out_of_memory(error);
    options->pins[options->pin_count++] = (prt_pin){copy, placement};
    return PRT_OK;
}

prt_status prt_options_pin_node(prt_options *options, const char *name, prt_backend_choice backend,
                                prt_precision precision, prt_error *error)
{
    return prt_options_add_pin(options, name, (prt_placement){.backend = backend, .precision = precision}, error);
}

void prt_options_truncate_pins(prt_options *options, size_t count)
{
    while (options->pin_count > count)
        prt_release(&options->allocator, options->pins[--options->pin_count].name);
}

prt_status prt_options_add_image_input(prt_options *options, const char *name, prt_pixel_format frame_format,
                                       prt_pixel_format model_order, const float *mean, const float *scale,
                                       prt_error *error)
{
    const bool is_gray = frame_format == PRT_PIXELS_GRAY;
    const bool is_color_order = model_order == PRT_PIXELS_RGB || model_order == PRT_PIXELS_BGR;
    const bool has_fitting_order = is_gray ? model_order == PRT_PIXELS_GRAY : is_color_order;
    prt_image_input image = {.pixel_format = frame_format, .model_order = model_order, .scale = {1, 1, 1}};

    if (!options || (unsigned)frame_format > PRT_PIXELS_GRAY || !has_fitting_order)
        return prt_fail(error, PRT_INVALID_ARGUMENT,
                        "an image input needs options, and a model order of GRAY for gray images, else RGB or BGR");
    for (size_t channel = 0; channel < (is_gray ? 1 : 3); channel++) {
        image.mean[channel] = mean ? mean[channel] : 0;
        image.scale[channel] = scale ? scale[channel] : 1;
    }
    if (!prt_reserve(&options->allocator, &options->images, &options->image_capacity, options->image_count + 1,
                     sizeof image))
        return prt_out_of_memory(error);
    image.name = name ? copy_text(options, name) : NULL;
    if (name && !image.name)
        return prt_out_of_memory(error);
    options->images[options->image_count++] = image;
    return PRT_OK;
}

void prt_options_set_warning_handler(prt_options *options, prt_warning_handler *handler, void *user_data)
{
    options->warning_handler = handler;
    options->warning_data = user_data;
}

void prt_warn(const prt_options *options, const char *format, ...)
{
    char message[PRT_MESSAGE_CAPACITY];
    va_list arguments;

    if (!options->warning_handler)
        return;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    options->warning_handler(options->warning_data, message);
}
