/* The shapes that a product's kernel can have, and which of them suits a device and a problem. */
#ifndef PRT_BACKENDS_OPENCL_COST_MODEL_H
#define PRT_BACKENDS_OPENCL_COST_MODEL_H

#include "backends/opencl/launch/launch.h"

enum { PRT_CL_MAX_TILES = 16 };

typedef struct prt_cl_problem {
    uint32_t batch, rows, columns, depth, is_half;
} prt_cl_problem;

typedef struct prt_cl_tile {
    uint32_t is_staged;     /* a work-group shares its operands through local memory */
    uint32_t rows, vectors; /* the sums that a work-item keeps */
    uint32_t group;
    uint32_t row_span; /* the rows of an item */
    uint32_t parts;    /* work-items that share a tile, each with a stretch of the depth */
} prt_cl_tile;

/* The columns in a panel. It depends on nothing that an input's shape could change, so weights are packed once. */
size_t prt_cl_panel_width(const prt_cl_style *style, size_t columns);

/* Lists the tiles that the device can run on the problem, with the likely best first. Returns how many there are. */
size_t prt_cl_list_tiles(const prt_cl_device *device, const prt_cl_problem *problem, prt_cl_tile *tiles);

#endif
