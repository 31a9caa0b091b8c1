/* Stands between the backend and the real driver, to count calls and objects, fail a call, or pose as another device.
 * Each test has a process of its own, and so its own copy of this state. */
#ifndef TESTS_BACKENDS_OPENCL_DRIVER_H
#define TESTS_BACKENDS_OPENCL_DRIVER_H

#include "runtime/base/options.h"

typedef struct driver_state {
    /* Counted, over the calls that can fail. */
    size_t calls, builds_from_source, launches, waits, bytes_read, bytes_written, images, profiled_events;
    size_t buffers_made, kernels_made, arguments_set, flushes, launches_with_offsets, refusals, recordings, replays;
    long live_objects;

    size_t failing_call; /* counted from 1; 0 for none */
    const char *failed;  /* the name of that call, once it has been made */

    double wait_seconds; /* added to each wait for queued work */

    /* Enqueuing fails with `refusal`, if that is not 0, for work-groups that are larger than `accepted_group_size`. */
    int refusal;
    size_t accepted_group_size;
    const char *refused_kernel; /* the start of its name, or NULL for all */
    bool refuses_only_offsets;  /* so that a launch's first slice runs */
    const char *notice;         /* for the context's callback, with each refusal */

    int replay_error; /* what enqueuing a command buffer fails with, or 0 */
    bool has_old_gpu; /* which has OpenCL 1.1, and is listed before the real devices */

    /* What the device claims, where not zero. */
    size_t group_size, kernel_group_size, compute_units;
    uint64_t buffer_bytes;
    bool is_embedded, has_half;
    bool lacks_fma, divides_roughly; /* only in CL_DEVICE_SINGLE_FP_CONFIG: the arithmetic stays the real device's */

    const char *built_ins; /* OpenCL C that the compiler gets in front of every program */
} driver_state;

extern driver_state driver;

/* Also writes each program's source into the folder that PLUMBRT_TEST_PROGRAMS names, if it is set. */
void watch_driver(prt_options *options);

/* From now on the device, or its platform, answers that query so. The value is borrowed. */
void pose_answer(unsigned query, const void *value, size_t size);
void pose_text(unsigned query, const char *text);

/* The device lists only these extensions, and the environment disables none of them. */
void pose_extensions(const char *extensions);

/* Whether a program of this kernel, or of any for NULL, has been built from source with `text` in its definitions. */
bool has_built(const char *kernel, const char *text);
void forget_built_programs(void);

#endif
