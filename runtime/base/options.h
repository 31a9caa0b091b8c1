/* The options' fields. The last group is for the tools and tests, and has no public setters. */
#ifndef PRT_RUNTIME_BASE_OPTIONS_H
#define PRT_RUNTIME_BASE_OPTIONS_H

#include "runtime/base/custom_definition.h"
#include "runtime/base/limit.h"

typedef struct prt_backend prt_backend;
struct prt_cl_api;
struct prt_step;

enum { PRT_MAX_BACKENDS = 6 };

/* Where and how a node runs. */
typedef struct prt_placement {
    prt_backend_choice backend;
    prt_precision precision;
    bool forbid_winograd;
} prt_placement;

/* The placement of every node with this name. */
typedef struct prt_pin {
    char *name;
    prt_placement placement;
} prt_pin;

typedef struct prt_image_input {
    char *name; /* or NULL */
    prt_pixel_format pixel_format, model_order;
    float mean[3], scale[3];
} prt_image_input;

struct prt_options {
    prt_allocator allocator;
    prt_backend_choice backend;
    prt_precision precision, cache_precision;
    uint64_t seed;
    size_t threads;
    int device;
    bool forbid_fallback;
    char *cache_directory;
    prt_device_variant device_variant;
    bool tune, half_arithmetic, forbid_winograd, keep_subnormals;
    const void *program_cache;
    size_t program_cache_bytes;
    void *opencl_queue;
    prt_warning_handler *warning_handler;
    void *warning_data;
    struct pthreadpool *thread_pool;
    prt_pin *pins;
    size_t pin_count, pin_capacity;
    prt_image_input *images;
    size_t image_count, image_capacity;
    const prt_custom_definition *custom_operators; /* the latest first; only loading reads them */
    const char *signature;                         /* or NULL; only loading reads it */
    prt_region custom_memory;                      /* holds those two */
    uint64_t limits[PRT_LIMIT_COUNT];              /* 0: the default */

    bool separate_buffers; /* one allocation for each tensor, so that sanitizers see an overrun */
    bool skip_fusion;
    bool forgets_variables; /* a context does not tie them, so each run begins with their first values */
    bool is_trial;          /* the plan is one that tuning times, and so follows no tuning itself */

    /* If set, tuning on the CPU reads this clock. It is given each step that has just run, and otherwise NULL. */
    double (*tuning_clock)(const struct prt_step *ended);

    /* If not 0, random operators repeat themselves: every run begins at the draw with this number, counted from 1. */
    uint32_t fixed_draw;

    /* If not 0, every GEMM on the device takes the candidate tile with this number, modulo the count of candidates. */
    unsigned forced_tile;

    /* The prt_cl_feature bits that the OpenCL backend must not use, beside those in PLUMBRT_OPENCL_DISABLE. */
    unsigned disabled_features;

    /* Gives the backend that a plan uses in place of each real one. It must outlive the plan. */
    const prt_backend *(*wrap_backend)(void *data, const prt_backend *backend);
    void *wrap_data;
    void (*patch_opencl)(struct prt_cl_api *api); /* may replace the functions that were loaded */
};

/* `options`, or the defaults for NULL. */
const prt_options *prt_options_or_defaults(const prt_options *options);

/* A deep copy, which prt_options_release frees, even after a failure. */
PRT_MUST_USE prt_status prt_options_copy(const prt_options *source, prt_options *copy, prt_error *error);
void prt_options_release(prt_options *options);

/* As prt_options_pin_node, with all that a placement can say. */
PRT_MUST_USE prt_status prt_options_add_pin(prt_options *options, const char *name, prt_placement placement,
                                            prt_error *error);

/* The placement of a node without a pin. */
static inline prt_placement prt_default_placement(const prt_options *options)
{
    return (prt_placement){options->backend, options->precision, options->forbid_winograd};
}

static inline bool prt_is_half_on_cpu(prt_placement placement)
{
    return placement.precision == PRT_PRECISION_FP16 && placement.backend != PRT_BACKEND_GPU;
}

/* Forgets the pins from number `count` on. */
void prt_options_truncate_pins(prt_options *options, size_t count);

/* Calls the options' warning handler, if there is one. */
void prt_warn(const prt_options *options, const char *format, ...) PRT_PRINTF(2);

#endif
