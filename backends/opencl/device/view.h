/* Sub-buffers and images, through which a kernel sees a part of a buffer.
 *
 * OpenCL leaves it undefined to read an image while its buffer is written, and to use a sub-buffer while its parent is.
 * Tensors share the buffers of an arena, so a launch that reads one of them as an image sees each as a sub-buffer. */
#ifndef PRT_BACKENDS_OPENCL_DEVICE_VIEW_H
#define PRT_BACKENDS_OPENCL_DEVICE_VIEW_H

#include "backends/opencl/device/device.h"

/* A pixel is four elements. */
enum { PRT_CL_PIXEL_ELEMENTS = 4 };

typedef struct prt_cl_region {
    cl_mem buffer;
    size_t offset, bytes; /* the offset is a multiple of PRT_DEVICE_ALIGNMENT */
    prt_type pixel_type;  /* for an image, float32 or float16; otherwise PRT_UNDEFINED */
} prt_cl_region;

/* It keeps the buffer alive, so no other buffer can get that handle. */
typedef struct prt_cl_view {
    prt_cl_region region;
    cl_mem sub_buffer, image;
} prt_cl_view;

bool prt_cl_view_shows(const prt_cl_view *view, const prt_cl_region *region);

/* Replaces what the view holds. After a failure it is empty. */
PRT_MUST_USE prt_status prt_cl_make_view(prt_cl_device *device, const prt_cl_region *region, prt_cl_view *view,
                                         prt_error *error);
void prt_cl_release_view(prt_cl_device *device, prt_cl_view *view);

/* Whether the driver really makes images of sub-buffers, at the offsets that an arena has. */
bool prt_cl_can_make_images(prt_cl_device *device);

#endif
