/* Makes and releases sub-buffers, and images of them. */
#include "backends/opencl/device/view.h"

#include "backends/opencl/device/session.h"

bool prt_cl_view_shows(const prt_cl_view *view, const prt_cl_region *region)
{
    const prt_cl_region *shown = &view->region;

    return shown->buffer == region->buffer && shown->offset == region->offset && shown->bytes == region->bytes &&
           shown->pixel_type == region->pixel_type;
}

/* An application's buffer may be a sub-buffer itself, and those do not nest. */
static prt_status make_sub_buffer(const prt_cl_api *api, const prt_cl_region *region, cl_mem *made, prt_error *error)
{
    cl_buffer_region part = {.size = region->bytes};
    cl_mem parent = NULL;
    cl_int code = CL_SUCCESS;

    PRT_TRY(PRT_CL_CALL(api, error, clGetMemObjectInfo, region->buffer, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(cl_mem),
                        &parent, NULL));
    PRT_TRY(PRT_CL_CALL(api, error, clGetMemObjectInfo, region->buffer, CL_MEM_OFFSET, sizeof part.origin, &part.origin,
                        NULL));
    part.origin += region->offset;
    *made =
        api->clCreateSubBuffer(parent != NULL ? parent : region->buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &part, &code);
    return prt_cl_check(code, "clCreateSubBuffer", error);
}

static prt_status make_image(const prt_cl_device *device, prt_cl_view *view, prt_error *error)
{
    const prt_type type = view->region.pixel_type;
    const cl_image_format format = {CL_RGBA, type == PRT_FLOAT16 ? CL_HALF_FLOAT : CL_FLOAT};
    cl_image_desc description = {.image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER,
                                 .image_width = view->region.bytes / (PRT_CL_PIXEL_ELEMENTS * prt_type_size(type))};
    cl_int code = CL_SUCCESS;

    PRT_ASSERT(type == PRT_FLOAT16 || type == PRT_FLOAT32);
    description.buffer = view->sub_buffer;
    view->image = device->api.clCreateImage(device->context, CL_MEM_READ_ONLY, &format, &description, NULL, &code);
    return prt_cl_check(code, "clCreateImage", error);
}

prt_status prt_cl_make_view(prt_cl_device *device, const prt_cl_region *region, prt_cl_view *view, prt_error *error)
{
    PRT_ASSERT(region->offset % PRT_DEVICE_ALIGNMENT == 0 && region->bytes > 0);
    prt_cl_release_view(device, view);
    view->region = *region;

    prt_status status = make_sub_buffer(&device->api, region, &view->sub_buffer, error);

    if (status == PRT_OK && region->pixel_type != PRT_UNDEFINED)
        status = make_image(device, view, error);
    if (status != PRT_OK)
        prt_cl_release_view(device, view);
    return status;
}

void prt_cl_release_view(prt_cl_device *device, prt_cl_view *view)
{
    prt_cl_memory.release(device, view->image);
    prt_cl_memory.release(device, view->sub_buffer);
    *view = (prt_cl_view){0};
}

bool prt_cl_can_make_images(prt_cl_device *device)
{
    prt_cl_view view = {0};
    void *buffer = NULL;

    if (prt_cl_memory.allocate(device, (size_t)2 * PRT_DEVICE_ALIGNMENT, NULL, &buffer, NULL) != PRT_OK)
        return false;

    const prt_cl_region region = {
        .buffer = buffer, .offset = PRT_DEVICE_ALIGNMENT, .bytes = PRT_DEVICE_ALIGNMENT, .pixel_type = PRT_FLOAT16};
    const bool can_make = prt_cl_make_view(device, &region, &view, NULL) == PRT_OK;

    prt_cl_release_view(device, &view);
    prt_cl_memory.release(device, buffer);
    return can_make;
}
