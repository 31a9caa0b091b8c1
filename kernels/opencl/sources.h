/* The OpenCL C sources in this folder, embedded at build time. */
#ifndef PRT_KERNELS_OPENCL_SOURCES_H
#define PRT_KERNELS_OPENCL_SOURCES_H

enum { PRT_CL_MAX_INCLUDES = 9 };

/* A file's #include lines are taken out of its text and listed. Only a kernel's own file has any, so
 * a program is those files in that order, and then the kernel's. The list ends with NULL. */
typedef struct prt_cl_file {
    const char *name;
    const char *text;
    const struct prt_cl_file *includes[PRT_CL_MAX_INCLUDES];
} prt_cl_file;

/* Declares prt_cl_file_NAME for each NAME.cl, and for args.h. */
#include "opencl_files.h"

#endif
