/* Reads a tensor file in whichever format it has, and converts its type or layout. */
#include "bench/tensors/tensor_file.h"

#include "bench/common/console.h"
#include "bench/common/graphs.h"
#include "bench/common/text.h"
#include "bench/tensors/compare.h"
#include "bench/tensors/npy.h"
#include "bench/tensors/npz.h"
#include "bench/tensors/onnx_value.h"

#include <math.h>
#include <string.h>

/* Files that people give in place of a tensor. Raw bytes can be anything, so the signatures are long enough to trust.
 */
static void refuse_other_formats(const char *path, file_contents file)
{
    static const struct {
        const char *signature, *advice;
    } formats[] = {
        {"PK\x03\x04", "a zip archive, such as a PyTorch file; save the arrays with numpy.savez, in a .npz file"},
        {"\x89PNG\r\n", "a PNG image; decode and preprocess it, and save the array with numpy.save"},
        {"\xff\xd8\xff\xe0", "a JPEG image; decode and preprocess it, and save the array with numpy.save"},
        {"\xff\xd8\xff\xe1", "a JPEG image; decode and preprocess it, and save the array with numpy.save"},
        {"version https://git-lfs", "a Git LFS pointer, not the file itself; fetch it with `git lfs pull`"},
    };

    for (size_t i = 0; i < PRT_COUNT(formats); i++)
        if (strncmp(file.bytes, formats[i].signature, strlen(formats[i].signature)) == 0)
            stop("%s: this is %s", path, formats[i].advice);
    if (has_extension(path, ".csv") || has_extension(path, ".txt") || has_extension(path, ".json"))
        stop("%s: tensors are not read from text; save the array with numpy.save", path);
}

tensor_file read_npz_array(const char *path, const char *array, prt_region *region)
{
    tensor_file file = {.path = format_text(region, "%s, array \"%s\"", path, array), .format = FORMAT_NPY, .name = ""};
    prt_error error;

    if (decode_npy(extract_npz(path, array, region), region, &file.value, &error) != PRT_OK)
        stop("%s: %s", file.path, error.message);
    return file;
}

static const char *choose_array(const char *path, const prt_port *port, prt_region *region)
{
    const text_list arrays = list_npz(path, region);

    if (arrays.count == 1)
        return arrays.items[0];
    if (!port)
        stop("%s: one array is needed, but the file has %s", path, quote_names(arrays, 12, region));
    if (port->signature_name && has_text(arrays, port->signature_name))
        return port->signature_name;
    if (!has_text(arrays, port->name))
        stop("%s has no array \"%s\"; its arrays are %s", path, port->name, quote_names(arrays, 12, region));
    return port->name;
}

tensor_file read_tensor_file(const char *path, const prt_port *port, prt_region *region)
{
    tensor_file file = {.path = path, .format = FORMAT_RAW, .name = ""};
    file_contents contents;
    prt_status status = PRT_OK;
    prt_error error;

    if (is_npz(path))
        return read_npz_array(path, choose_array(path, port, region), region);
    stop_on_failure(read_file(path, region, &contents, &error), &error);
    refuse_other_formats(path, contents);
    if (is_npy(contents) || has_extension(path, ".npy")) {
        file.format = FORMAT_NPY;
        status = decode_npy(contents, region, &file.value, &error);
    } else if (has_extension(path, ".pb")) {
        file.format = FORMAT_PB;
        status = decode_onnx_value(contents, port, region, &file.value, &file.name, &error);
    } else {
        file.value = prt_tensor_wrap(PRT_UINT8, &(prt_shape){1, {(int64_t)contents.size}}, contents.bytes);
    }
    if (status != PRT_OK)
        stop("%s: %s", path, error.message);
    return file;
}

/* Returns false if a float overflows or an integer changes. */
static bool convert_element(const prt_tensor *source, prt_tensor *target, size_t position)
{
    const double value = prt_get_double(source, position);

    if (prt_type_is_float(target->type)) {
        prt_set_double(target, position, value);
        return isfinite(prt_get_double(target, position)) || !isfinite(value);
    }
    prt_set_integer(target, position, prt_get_integer(source, position));
    return prt_get_double(target, position) == value;
}

void convert_type(tensor_file *file, prt_type type, const char *subject, prt_region *region)
{
    const prt_tensor *source = &file->value;
    const size_t count = prt_tensor_count(source);
    prt_tensor target = prt_tensor_wrap(type, &source->shape, must_allocate(region, count, prt_type_size(type)));
    for (size_t i = 0; i < count; i++)
        if (!convert_element(source, &target, i))
            stop("%s: %s is %s, which cannot hold the %s value %.17g at %s", file->path, subject, prt_type_name(type),
                 prt_type_name(source->type), prt_get_double(source, i), index_text(&source->shape, i).text);
    print_note("%s: converted from %s to %s for %s", file->path, prt_type_name(source->type), prt_type_name(type),
               subject);
    file->value = target;
}

void fit_type(tensor_file *file, prt_type type, const char *subject, prt_region *region)
{
    const prt_tensor *source = &file->value;
    const prt_type_set both = PRT_TYPE(source->type) | PRT_TYPE(type);

    if (type == PRT_UNDEFINED || source->kind == PRT_NONE || source->type == type)
        return;
    const bool are_floats = !(both & ~PRT_FLOAT_TYPES);
    const bool are_integers = !(both & ~(PRT_INTEGER_TYPES | PRT_SMALL_INTEGER_TYPES));
    if (file->format != FORMAT_NPY || !(are_floats || are_integers))
        stop("%s: wrong type: the file holds %s, but %s is %s", file->path, prt_type_name(source->type), subject,
             prt_type_name(type));
    convert_type(file, type, subject, region);
}

prt_tensor channels_moved_first(const prt_tensor *tensor)
{
    const size_t rank = tensor->shape.rank;
    prt_tensor view = *tensor;

    for (size_t axis = 1; axis < rank; axis++) {
        const size_t source = axis == 1 ? rank - 1 : axis - 1;
        view.shape.dims[axis] = tensor->shape.dims[source];
        view.strides[axis] = tensor->strides[source];
    }
    return view;
}

prt_tensor channels_moved_last(const prt_tensor *tensor)
{
    prt_tensor view = *tensor;

    /* Each call rotates the axes after the first by one place, so rank - 2 of them rotate it back by one. */
    for (size_t turn = 2; turn < tensor->shape.rank; turn++)
        view = channels_moved_first(&view);
    return view;
}
