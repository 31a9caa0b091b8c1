/* PlumbRT: an inference runtime for embedded applications, which runs ONNX and .tflite files.
 *
 * A model is a validated file, a plan is a model prepared for chosen backends, and a context runs a plan.
 *
 * Threads    Any number of threads may share a model or a plan. One thread at a time uses an options object or a
 *            context, except where a function says otherwise.
 * Lifetimes  A model outlives its plans, and a plan its contexts. Options are copied by the call that takes them.
 *            Every destroy function accepts NULL.
 * Errors     A failing call returns a status and, unless `error` is NULL, describes the cause there. The library
 *            never prints, exits or aborts.
 * Rounding   The library computes, and calls back, in round-to-nearest, and restores the caller's mode on return.
 */
#ifndef PLUMBRT_H
#define PLUMBRT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#define PRT_API __attribute__((visibility("default")))
#define PRT_MUST_USE __attribute__((warn_unused_result))
#else
#define PRT_API
#define PRT_MUST_USE
#endif

#define PRT_VERSION "0.1.0"

/* The version of the library that is linked, which may be newer than PRT_VERSION. The text is static. */
PRT_API const char *prt_version(void);

/* ---- Errors ---- */

typedef enum prt_status {
    PRT_OK = 0,
    PRT_INVALID_ARGUMENT, /* the call itself is wrong */
    PRT_FILE_ERROR,       /* a file is missing or unreadable */
    PRT_INVALID_MODEL,    /* the model is damaged or breaks its format's specification */
    PRT_UNSUPPORTED,      /* the model is valid, but needs something that this build lacks */
    PRT_INVALID_INPUT,    /* an input has the wrong name, type, shape or values */
    PRT_OUT_OF_MEMORY,
    PRT_DEVICE_ERROR,
    PRT_LIMIT_EXCEEDED,
    PRT_CANCELLED
} prt_status;

#define PRT_MESSAGE_CAPACITY 1024

typedef struct prt_error {
    prt_status status;
    char message[PRT_MESSAGE_CAPACITY];
} prt_error;

/* ---- Memory ---- */

/* The source of all of the library's own memory. `allocate` returns NULL when it cannot give `size` bytes at a multiple
 * of `alignment`, a power of two up to 64. If contexts run on several threads, both functions must be thread-safe. */
typedef struct prt_allocator {
    void *(*allocate)(void *user_data, size_t size, size_t alignment);
    void (*release)(void *user_data, void *memory);
    void *user_data;
} prt_allocator;

/* ---- Values ---- */

/* Numbered as in ONNX. In memory, a bool and each element of a type of fewer than 8 bits take one byte. */
typedef enum prt_type {
    PRT_UNDEFINED = 0,
    PRT_FLOAT32 = 1,
    PRT_UINT8 = 2,
    PRT_INT8 = 3,
    PRT_UINT16 = 4,
    PRT_INT16 = 5,
    PRT_INT32 = 6,
    PRT_INT64 = 7,
    PRT_STRING = 8,
    PRT_BOOL = 9,
    PRT_FLOAT16 = 10,
    PRT_FLOAT64 = 11,
    PRT_UINT32 = 12,
    PRT_UINT64 = 13,
    PRT_COMPLEX64 = 14,
    PRT_COMPLEX128 = 15,
    PRT_BFLOAT16 = 16,
    PRT_FLOAT8_E4M3FN = 17,
    PRT_FLOAT8_E4M3FNUZ = 18,
    PRT_FLOAT8_E5M2 = 19,
    PRT_FLOAT8_E5M2FNUZ = 20,
    PRT_UINT4 = 21,
    PRT_INT4 = 22,
    PRT_FLOAT4_E2M1 = 23,
    PRT_FLOAT8_E8M0 = 24,
    PRT_UINT2 = 25,
    PRT_INT2 = 26,
    PRT_FLOAT6_E2M3 = 27,
    PRT_FLOAT6_E3M2 = 28
} prt_type;

/* A static name such as "float32"; "undefined" for a number that is no type. */
PRT_API const char *prt_type_name(prt_type type);

/* The bytes that one element takes in memory; 0 for a number that is no type. */
PRT_API size_t prt_type_size(prt_type type);

/* An element of a PRT_STRING tensor. The text need not end with a NUL. */
typedef struct prt_string {
    const char *text;
    size_t length;
} prt_string;

/* An optional that holds a value is that value; an empty one is PRT_NONE. */
typedef enum prt_kind { PRT_TENSOR = 0, PRT_SEQUENCE, PRT_NONE } prt_kind;

/* A borrowed view of a value: a dense row-major tensor, or a sequence of them. */
typedef struct prt_array {
    prt_type type;
    size_t rank;
    const int64_t *dims;
    const void *data;
    prt_kind kind;
    size_t item_count;
    const struct prt_array *items;
} prt_array;

/* One declared axis. An open axis has length -1, and a name if the file gives one (else NULL). */
typedef struct prt_dimension {
    int64_t length;
    const char *name;
} prt_dimension;

/* What the file declares about an input or output. For a sequence, type and shape describe its items. */
typedef struct prt_port {
    const char *name;
    prt_type type; /* PRT_UNDEFINED where the file is silent */
    prt_kind kind;
    bool is_optional;
    bool has_shape;
    size_t rank;
    const prt_dimension *dims;

    /* These are a .tflite file's, and otherwise NULL and 0. Where a function takes a port's name, it also takes this
     * one. If the scale is not 0, an integer stands for (integer - zero_point) * scale. */
    const char *signature_name;
    float scale;
    int32_t zero_point;
} prt_port;

/* ---- Options ---- */

typedef struct prt_options prt_options;

/* Steps that the chosen backend lacks fall back toward PRT_BACKEND_REF. */
typedef enum prt_backend_choice {
    PRT_BACKEND_CPU = 0, /* the fastest CPU kernel for each step */
    PRT_BACKEND_REF,     /* reference kernels on the graph as written */
    PRT_BACKEND_XNNPACK, /* XNNPACK wherever it has the operator */
    PRT_BACKEND_GPU      /* OpenCL */
} prt_backend_choice;

/* How float32 weights and activations are stored. Inputs and outputs keep the file's types. The device computes in
 * float32 either way, unless half arithmetic is allowed. On the CPU, FP16 also multiplies and adds in half, in
 * convolutions and fully connected layers. That takes a 64-bit Arm with half arithmetic and a build with XNNPACK:
 * elsewhere, and for PRT_BACKEND_REF, prt_plan_create fails with PRT_INVALID_ARGUMENT. */
typedef enum prt_precision { PRT_PRECISION_FP32 = 0, PRT_PRECISION_FP16 } prt_precision;

/* Makes default options, which the caller destroys. `allocator` (NULL: the C library's) is copied, and serves every
 * object made with these options. Wherever a function takes options, NULL means the defaults. */
PRT_API PRT_MUST_USE prt_status prt_options_create(const prt_allocator *allocator, prt_options **options,
                                                   prt_error *error);
PRT_API void prt_options_destroy(prt_options *options);

PRT_API void prt_options_set_backend(prt_options *options, prt_backend_choice backend);
PRT_API void prt_options_set_precision(prt_options *options, prt_precision precision);

/* How a context keeps a float32 key-value cache that is tied as state. With PRT_PRECISION_FP16 it takes half the
 * memory, and half the time to read. PRT_BACKEND_REF ignores this. */
PRT_API void prt_options_set_cache_precision(prt_options *options, prt_precision precision);

/* Changes the numbers that the random operators draw, in every node. Contexts with one seed draw the same numbers. 0,
 * the default, leaves each node the seed that the file gives it. */
PRT_API void prt_options_set_seed(prt_options *options, uint64_t seed);

/* Which of a .tflite file's signatures the load functions read. The key is copied. NULL, the default, stands for the
 * file's first subgraph. */
PRT_API PRT_MUST_USE prt_status prt_options_set_signature(prt_options *options, const char *key, prt_error *error);

/* Threads for each context, the caller's included. 0, the default, means one for each big core that the calling
 * thread's affinity and the cgroup's CPU quota allow, and such contexts share their workers. Any other count gives a
 * context its own. Workers stay on the big cores unless there are more threads than those. */
PRT_API void prt_options_set_threads(prt_options *options, size_t count);

/* The OpenCL device, as prt_device_describe numbers them. -1, the default: the first GPU, failing that any device. */
PRT_API void prt_options_set_device(prt_options *options, int index);

/* With PRT_BACKEND_GPU and `allowed` false, a step that would compute on data off the device is an error. */
PRT_API void prt_options_set_fallback(prt_options *options, bool allowed);

/* Where compiled device programs and tuning results are kept. The path is copied; NULL, the default, keeps none. */
PRT_API PRT_MUST_USE prt_status prt_options_set_cache_directory(prt_options *options, const char *path,
                                                                prt_error *error);

/* The kind of device for which the OpenCL kernels are shaped. Every variant is correct on every device. */
typedef enum prt_device_variant {
    PRT_VARIANT_AUTOMATIC = 0,
    PRT_VARIANT_CPU,
    PRT_VARIANT_DESKTOP,
    PRT_VARIANT_MOBILE,
    PRT_VARIANT_ADRENO /* as PRT_VARIANT_MOBILE, but reads through images where the device has them */
} prt_device_variant;

PRT_API void prt_options_set_device_variant(prt_options *options, prt_device_variant variant);

/* Times the ways to run each step, and keeps the best in the cache directory, where later plans find it whether they
 * tune or not. On a device, those are the tilings of each new product or convolution. With PRT_BACKEND_CPU, they are
 * PlumbRT's own kernels and XNNPACK's: a context that meets new input shapes first runs the model many times, in
 * contexts of its own. That takes seconds, counts against a deadline, and calls custom operators. */
PRT_API void prt_options_set_tuning(prt_options *options, bool tunes);

/* With PRT_PRECISION_FP16 on a device that has cl_khr_fp16: products and convolutions multiply and add in half, and
 * move their sums to float after a short run of terms. Elsewhere it has no effect but a warning. */
PRT_API void prt_options_set_half_arithmetic(prt_options *options, bool allowed);

/* Whether 3x3 float convolutions may use Winograd's method, as they do by default where it is faster. It rounds more
 * than a direct sum, and is never used before an operator that depends on an exact zero, such as Sqrt or Greater. */
PRT_API void prt_options_set_winograd(prt_options *options, bool allowed);

/* Whether the CPU's fast float products and convolutions treat subnormal numbers as zero, as they do by default,
 * because many processors are very slow with them. The caller's floating-point mode is restored after each. */
PRT_API void prt_options_set_flush_subnormals(prt_options *options, bool flushes);

/* Compiled programs and tuning results for where there is no file system: the files of a cache directory, joined in any
 * order. `bytes` are borrowed until the plans are destroyed. They are tried before the cache directory. */
PRT_API void prt_options_set_program_cache(prt_options *options, const void *bytes, size_t size);

/* Runs on the application's own in-order cl_command_queue, and so on its context and device. A plan retains it, and all
 * of the plan's contexts use it. NULL, the default: each context has a queue of its own. */
PRT_API void prt_options_set_opencl_queue(prt_options *options, void *queue);

/* Receives warnings, on the thread whose call raises them: contexts that share a plan may call it at the same time.
 * `message` lasts for the call. Among the warnings is one for each node of a plan that leaves the GPU, or that does
 * real work on a slow reference kernel, unless the node is pinned. It comes when a context first prepares that step. */
typedef void prt_warning_handler(void *user_data, const char *message);
PRT_API void prt_options_set_warning_handler(prt_options *options, prt_warning_handler *handler, void *user_data);

/* Runs contexts on the application's own pthreadpool, which must outlive them, instead of starting threads. Contexts
 * that share a pool take turns with it. NULL, the default, restores the thread count. */
struct pthreadpool;
PRT_API void prt_options_set_thread_pool(prt_options *options, struct pthreadpool *pool);

/* Runs every node of that name, which is copied, with its own backend and precision. A later pin of a name replaces an
 * earlier one. prt_plan_create refuses a name that the model lacks, and FP16 on a CPU that lacks it. */
PRT_API PRT_MUST_USE prt_status prt_options_pin_node(prt_options *options, const char *name, prt_backend_choice backend,
                                                     prt_precision precision, prt_error *error);

/* Adds the pins of a placement file, such as `rtcheck --repair` writes, or of its text. A failure adds none. */
PRT_API PRT_MUST_USE prt_status prt_options_load_placement(prt_options *options, const char *path, prt_error *error);
PRT_API PRT_MUST_USE prt_status prt_options_parse_placement(prt_options *options, const char *text, size_t length,
                                                            prt_error *error);

/* The bytes of one pixel of a camera frame, in their order in memory. An alpha byte is ignored. */
typedef enum prt_pixel_format {
    PRT_PIXELS_RGB = 0,
    PRT_PIXELS_BGR,
    PRT_PIXELS_RGBA,
    PRT_PIXELS_BGRA,
    PRT_PIXELS_GRAY
} prt_pixel_format;

/* Makes an image input take frames through prt_context_set_image. Steps at the head of the plan give the model
 * (pixel - mean) * scale, channels-first or channels-last as it declares. `model_order` is RGB, BGR or GRAY, and `mean`
 * and `scale` have a number for each channel in that order; NULL means 0 and 1. All is copied. `name` may be NULL for a
 * model with one input. To the other functions, the input is then uint8 [batch, height, width, bytes of a pixel]. */
PRT_API PRT_MUST_USE prt_status prt_options_add_image_input(prt_options *options, const char *name,
                                                            prt_pixel_format frame_format, prt_pixel_format model_order,
                                                            const float *mean, const float *scale, prt_error *error);

/* Past a limit, a call fails with PRT_LIMIT_EXCEEDED and names it. The defaults are well above what real models need.
 */
typedef enum prt_limit {
    PRT_LIMIT_RANK = 0,      /* axes of a tensor in the file. This and the two depths can only be lowered */
    PRT_LIMIT_NODES,         /* nodes in all of a model's graphs, with functions inlined */
    PRT_LIMIT_GRAPH_DEPTH,   /* bodies of If, Loop and Scan within one another */
    PRT_LIMIT_CALL_DEPTH,    /* model-local functions that call one another */
    PRT_LIMIT_INLINED_NODES, /* nodes that calls of such functions expand to */
    PRT_LIMIT_LOAD_BYTES,    /* memory for loading, beyond 32 times the size of the model's files */
    PRT_LIMIT_TENSOR_BYTES,  /* one tensor */
    PRT_LIMIT_FOLDED_BYTES,  /* the constants that a plan computes ahead of time */
    PRT_LIMIT_TOTAL_BYTES,   /* what a plan and its contexts hold from the allocator */
    PRT_LIMIT_LOOP_TRIPS,    /* runs of all If, Loop and Scan bodies in one run */
    PRT_LIMIT_SELECTIONS     /* what one NonMaxSuppression, NonZero or Compress selects */
} prt_limit;

/* A value of 0 restores the default. Getting an unknown limit gives 0. */
PRT_API PRT_MUST_USE prt_status prt_options_set_limit(prt_options *options, prt_limit limit, uint64_t value,
                                                      prt_error *error);
PRT_API uint64_t prt_options_get_limit(const prt_options *options, prt_limit limit);

/* ---- Custom operators ---- */

/* One node of a custom operator, for the length of a call to one of that operator's functions. */
typedef struct prt_operation prt_operation;

/* Called on the thread that runs the context, so on several at once if contexts share the model. */
typedef prt_status prt_operation_function(void *user_data, prt_operation *operation);

/* Defines an operator for the models that are loaded with these options, in place of any other with this domain and
 * name. It runs on the host and takes tensors. Texts are copied; `user_data` must outlive the models.
 *
 * `attributes` names those that a node may have, and ends with NULL; NULL means none. Any other is refused at load.
 * `describe` is called when the inputs' shapes change, and sets every output from their types and shapes.
 * `run` fills the outputs, and is skipped if all are empty. Where their shapes depend on the inputs' elements, pass
 * NULL for `describe`, and have `run` set them first.
 *
 * A .tflite file has no domains, so there the name alone counts. Attributes come from the operator's FlexBuffer map,
 * and one named "custom_options" has all of its options as bytes. */
PRT_API PRT_MUST_USE prt_status prt_options_add_operator(prt_options *options, const char *domain, const char *name,
                                                         const char *const *attributes,
                                                         prt_operation_function *describe, prt_operation_function *run,
                                                         void *user_data, prt_error *error);

PRT_API size_t prt_operation_input_count(const prt_operation *operation);
PRT_API size_t prt_operation_output_count(const prt_operation *operation);

/* Each gives a borrowed value, or returns false if the node has none. In `describe`, an input's data is NULL. An
 * attribute that is one float, integer or string has rank 0, and a list has rank 1. */
PRT_API bool prt_operation_input(const prt_operation *operation, size_t index, prt_array *value);
PRT_API bool prt_operation_attribute(const prt_operation *operation, const char *name, prt_array *value);

/* Gives an output its type and shape. Does nothing for an output that the node omits. */
PRT_API PRT_MUST_USE prt_status prt_operation_set_output(prt_operation *operation, size_t index, prt_type type,
                                                         size_t rank, const int64_t *dims);

/* In `run`: an output's row-major elements, or NULL if the node omits it. Strings' text is copied when `run` returns,
 * and must last until then. */
PRT_API void *prt_operation_output(prt_operation *operation, size_t index);

/* Zeroed memory for this call, which may hold an output's text, and is reused from run to run. NULL when exhausted. */
PRT_API void *prt_operation_scratch(prt_operation *operation, size_t bytes);

/* Records why the operation fails, and returns the status to pass on. The library adds the node's name. */
PRT_API prt_status prt_operation_fail(prt_operation *operation, prt_status status, const char *message);

/* ---- Devices ---- */

typedef struct prt_device_info {
    char name[128];
    char platform[128];
    char driver[128];
    bool is_gpu;
    size_t compute_units;
    uint64_t memory_bytes;
} prt_device_info;

/* The number of OpenCL devices; 0 where there is no driver. Thread-safe, as is prt_device_describe. */
PRT_API size_t prt_device_count(void);
PRT_API PRT_MUST_USE prt_status prt_device_describe(size_t index, prt_device_info *info, prt_error *error);

/* ---- Models ---- */

typedef struct prt_model prt_model;

/* Maps and validates an ONNX or .tflite file, which is told by its contents. Weights are read in place, so the file
 * must not change while the model lives. A pipe is read to its end, into memory. */
PRT_API PRT_MUST_USE prt_status prt_model_load_file(const char *path, const prt_options *options, prt_model **model,
                                                    prt_error *error);

/* As prt_model_load_file. `bytes` are borrowed until the model is destroyed, and never written. */
PRT_API PRT_MUST_USE prt_status prt_model_load_memory(const void *bytes, size_t size, const prt_options *options,
                                                      prt_model **model, prt_error *error);
PRT_API void prt_model_destroy(prt_model *model);

/* Inputs leave out those that have an initializer. A port belongs to the model; a bad index gives NULL. */
PRT_API size_t prt_model_input_count(const prt_model *model);
PRT_API size_t prt_model_output_count(const prt_model *model);
PRT_API const prt_port *prt_model_input(const prt_model *model, size_t index);
PRT_API const prt_port *prt_model_output(const prt_model *model, size_t index);

/* The inputs that have an initializer. Each keeps that default, as a constant, until a context sets it by name. */
PRT_API size_t prt_model_default_input_count(const prt_model *model);
PRT_API const prt_port *prt_model_default_input(const prt_model *model, size_t index);

/* ---- Plans ---- */

typedef struct prt_plan prt_plan;

/* Folds constants, fuses nodes and opens the backends. Packed weights and device programs join the plan when a context
 * first needs them, and all of its contexts share them. */
PRT_API PRT_MUST_USE prt_status prt_plan_create(const prt_model *model, const prt_options *options, prt_plan **plan,
                                                prt_error *error);
PRT_API void prt_plan_destroy(prt_plan *plan);

/* The OpenCL device's name, which belongs to the plan; NULL if the plan uses none. */
PRT_API const char *prt_plan_device_name(const prt_plan *plan);

/* ---- Contexts ---- */

typedef struct prt_context prt_context;

PRT_API PRT_MUST_USE prt_status prt_context_create(const prt_plan *plan, prt_context **context, prt_error *error);

/* Loads, plans and makes a context in one call. The context owns its model and plan. */
PRT_API PRT_MUST_USE prt_status prt_context_open(const char *path, const prt_options *options, prt_context **context,
                                                 prt_error *error);
PRT_API void prt_context_destroy(prt_context *context);

/* The model that the context runs, borrowed. */
PRT_API const prt_model *prt_context_model(const prt_context *context);

/* Checks `value` against the declared input and copies it. It serves every run until it is set again. `name` may be
 * NULL for a model with one input. `value` may be an output of this context's last run. A scalar may have the shape
 * [1].
 *
 * For an input that has a default, a value of kind PRT_NONE restores that. The first run with a new choice of such
 * inputs folds and packs the model's constants again. */
PRT_API PRT_MUST_USE prt_status prt_context_set_input(prt_context *context, const char *name, const prt_array *value,
                                                      prt_error *error);

/* Copies one frame, whose rows begin `row_stride` bytes apart, into an input named in prt_options_add_image_input. */
PRT_API PRT_MUST_USE prt_status prt_context_set_image(prt_context *context, const char *name, const void *pixels,
                                                      size_t width, size_t height, size_t row_stride, prt_error *error);

/* Does now what the next run would do first for the inputs' shapes: place the steps, pack weights, build device
 * programs and lay out the arena, as far as the first data-dependent shape. Calling it is optional. */
PRT_API PRT_MUST_USE prt_status prt_context_prepare(prt_context *context, prt_error *error);

/* Runs the model. With unchanged shapes it allocates nothing. After a failure the context is still usable. */
PRT_API PRT_MUST_USE prt_status prt_context_run(prt_context *context, prt_error *error);

/* Borrows an output of the last run. It is valid until the next call that prepares, runs, binds an output, or measures
 * or sets the arena. `name` may be NULL for a model with one output. */
PRT_API PRT_MUST_USE prt_status prt_context_get_output(prt_context *context, const char *name, prt_array *value,
                                                       prt_error *error);

/* The bytes of activations that the bound shapes need, on the host and the device together. */
PRT_API size_t prt_context_arena_bytes(const prt_context *context);

/* Gives back the memory that runs have needed for activations and workspaces, which otherwise stays at the size of the
 * largest input so far. The last run's outputs become invalid. Inputs stay set, packed weights stay in the plan, and
 * the next run binds again. */
PRT_API void prt_context_trim(prt_context *context);

/* ---- Skipping work ---- */

/* Makes runs compute only the `count` outputs that are named, and those that are tied to an input. NULL, the default,
 * selects all. Every input must still be set. */
PRT_API PRT_MUST_USE prt_status prt_context_select_outputs(prt_context *context, const char *const *names, size_t count,
                                                           prt_error *error);

/* With `keeps`, an output of [..., positions, values], such as a decoder's logits, has only its last position, and the
 * layers that would only serve the others skip them. `name` may be NULL for a model with one output. */
PRT_API PRT_MUST_USE prt_status prt_context_keep_last_position(prt_context *context, const char *name, bool keeps,
                                                               prt_error *error);

/* ---- State ---- */

/* Ties an output to an input that has not been set. What a run gives for the output is then the next run's input, and
 * stays in the context, on the device if there is one. A cache that Concat, TensorScatter or an attention operator
 * updates is not copied. With NULL for `output`, the context just keeps what the application sets.
 *
 * A state begins as zeros or as the input's default, and a cache that grows begins empty. Open axes take their lengths
 * from the other inputs' axes of the same name. prt_context_set_input gives a state any other value. A run that fails
 * or is cancelled leaves every state as it was. */
PRT_API PRT_MUST_USE prt_status prt_context_tie(prt_context *context, const char *output, const char *input,
                                                prt_error *error);

/* Ties each input "past_key_values.X" to the output "present.X", and likewise "pastX" to "presentX". A past without a
 * present is kept, and a present without elements leaves its cache as it is, as a cross-attention's keys need. Fails,
 * and ties nothing, if the model has no such pair, or one does not match. */
PRT_API PRT_MUST_USE prt_status prt_context_tie_caches(prt_context *context, prt_error *error);

PRT_API bool prt_context_is_tied(const prt_context *context, const char *input);

/* Gives the caches room for `length` positions, from the next run on. Runs that differ only in the caches' length then
 * allocate nothing, and one that would pass that length fails with PRT_LIMIT_EXCEEDED. With 0, the default, the caches
 * grow as they must. */
PRT_API PRT_MUST_USE prt_status prt_context_reserve(prt_context *context, size_t length, prt_error *error);

/* The positions that the longest growing cache holds. That is every token so far, unless all are sliding windows. */
PRT_API size_t prt_context_length(const prt_context *context);

/* Drops the positions from `length` on. Fails beyond the end, and if the context has a state that cannot go back,
 * such as a recurrent one or a sliding window. */
PRT_API PRT_MUST_USE prt_status prt_context_rewind(prt_context *context, size_t length, prt_error *error);

/* Makes each state that an output is tied to begin again, as a .tflite file's variables are from the start. Ties, the
 * reserved length and the memory stay. */
PRT_API void prt_context_reset(prt_context *context);

/* Makes a copy of the value that a tied input has now, and lends it until the next call that prepares, runs or trims.
 * prt_context_get_output does the same for a tied output. */
PRT_API PRT_MUST_USE prt_status prt_context_get_state(prt_context *context, const char *input, prt_array *value,
                                                      prt_error *error);

/* ---- Stopping a run ---- */

/* Makes the run in progress, if there is one, return PRT_CANCELLED at its next step. A device first finishes the few
 * steps that it has been given. Any thread may call this at any time while the context lives, as may a signal
 * handler. */
PRT_API void prt_context_cancel(prt_context *context);

/* Makes every run that has taken `seconds` return PRT_CANCELLED at its next step. 0, the default, sets no deadline. */
PRT_API void prt_context_set_deadline(prt_context *context, double seconds);

/* ---- Intermediate values ---- */

/* Makes later runs keep a copy of the value of that name, in the main graph or a body. The plan stays as it is. */
PRT_API PRT_MUST_USE prt_status prt_context_observe(prt_context *context, const char *name, prt_error *error);

/* Ends all observations. */
PRT_API void prt_context_clear_observations(prt_context *context);

/* Borrows what an observed value last held in the last run. It is valid until the next run or
 * prt_context_clear_observations.
 * `*replayed` (may be NULL) tells that fusion removed the value, so that reference kernels computed it from the inputs
 * of the fused step. */
PRT_API PRT_MUST_USE prt_status prt_context_get_observed(prt_context *context, const char *name, prt_array *value,
                                                         bool *replayed, prt_error *error);

/* ---- The application's own memory ---- */

/* Kernels may read, but never write, this many bytes past a tensor. */
#define PRT_BUFFER_SLACK 64

/* As prt_context_set_input for a tensor of numbers, but every run reads `value->data` in place. It must be aligned for
 * its type, be followed by PRT_BUFFER_SLACK readable bytes, and last until the input is set again. */
PRT_API PRT_MUST_USE prt_status prt_context_bind_input(prt_context *context, const char *name, const prt_array *value,
                                                       prt_error *error);

/* Makes runs leave an output, a tensor of numbers, in `buffer`, which is subject to the same rules. A run fails if
 * the output exceeds `capacity` bytes, or if those overlap another bound buffer. A NULL buffer ends the binding. */
PRT_API PRT_MUST_USE prt_status prt_context_bind_output(prt_context *context, const char *name, void *buffer,
                                                        size_t capacity, prt_error *error);

/* As prt_context_bind_input, but `value->data` is a cl_mem in the context of prt_options_set_opencl_queue, which holds
 * the elements from its start and has PRT_BUFFER_SLACK bytes more. */
PRT_API PRT_MUST_USE prt_status prt_context_bind_device_input(prt_context *context, const char *name,
                                                              const prt_array *value, prt_error *error);

/* Makes runs copy an output, a tensor of numbers, to the start of such a cl_mem instead of to the host. It is borrowed,
 * and is no input's. prt_context_get_output then gives the shape, with NULL for the data. NULL ends the binding. */
PRT_API PRT_MUST_USE prt_status prt_context_bind_device_output(prt_context *context, const char *name, void *buffer,
                                                               prt_error *error);

/* As prt_context_run, but does not wait for the device at the end. `*event`, a cl_event that the caller releases,
 * completes with the run. It still waits wherever the host needs a value: for transfers and for shapes that depend on
 * the data. A fault in the data, such as a bad index, is reported by prt_context_wait or by the next run that waits. */
PRT_API PRT_MUST_USE prt_status prt_context_enqueue(prt_context *context, void **event, prt_error *error);
PRT_API PRT_MUST_USE prt_status prt_context_wait(prt_context *context, prt_error *error);

/* The bytes that prt_context_set_arena needs for the inputs' shapes, without allocating them. Operators that select
 * count at their most, which PRT_LIMIT_SELECTIONS can lower. Fails if any other shape depends on the data. */
PRT_API PRT_MUST_USE prt_status prt_context_measure_arena(prt_context *context, size_t *bytes, prt_error *error);

/* Keeps the main graph's host activations in `memory`, which must be aligned to 64 bytes and is the context's until it
 * is replaced or the context destroyed. A run that needs more fails. NULL returns to the allocator. */
PRT_API PRT_MUST_USE prt_status prt_context_set_arena(prt_context *context, void *memory, size_t bytes,
                                                      prt_error *error);

#ifdef __cplusplus
}
#endif

#endif
