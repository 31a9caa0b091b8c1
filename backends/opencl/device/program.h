/* Device programs: each is built once for a plan, from an embedded file and generated definitions. */
#ifndef PRT_BACKENDS_OPENCL_DEVICE_PROGRAM_H
#define PRT_BACKENDS_OPENCL_DEVICE_PROGRAM_H

#include "backends/opencl/device/device.h"
#include "kernels/opencl/sources.h"

/* What identifies a program. It holds one kernel, which has the name of its file. */
typedef struct prt_cl_program_key {
    const prt_cl_file *file;
    const char *definitions; /* goes in front of the file and its includes */
} prt_cl_program_key;

/* A program with this line among its definitions is built as OpenCL C 3.0, or failing that as the newest version that
 * the device has. Some compilers declare an extension's functions only there. */
#define PRT_CL_OPENCL_C_3 "#define OPENCL_C_3\n"

enum { PRT_CL_FAILURE_CAPACITY = 400 };

typedef struct prt_cl_program {
    struct prt_cl_program *next;
    const prt_cl_file *file;
    cl_program handle;            /* NULL if the compiler rejected it */
    atomic_size_t max_group_size; /* below any that the driver has refused to enqueue; it only falls, perhaps to 0 */
    char failure[PRT_CL_FAILURE_CAPACITY]; /* the compiler's log, or the last refusal; under the device's lock */
    char definitions[];
} prt_cl_program;

/* These are thread-safe. */

bool prt_cl_has_key(const prt_cl_program *program, const prt_cl_program_key *key);

/* Finds or builds the program, which belongs to the device. A failure to build is remembered. */
PRT_MUST_USE prt_status prt_cl_get_program(prt_cl_device *device, const prt_cl_program_key *key,
                                           prt_cl_program **program, prt_error *error);

/* Remembers that enqueuing work-groups of that size has failed with `code`. */
void prt_cl_note_refusal(prt_cl_device *device, prt_cl_program *program, size_t group_size, cl_int code);

/* Describes that refusal, as PRT_UNSUPPORTED. */
prt_status prt_cl_report_refusal(prt_cl_device *device, const prt_cl_program *program, prt_error *error);

void prt_cl_release_programs(prt_cl_device *device);

#endif
