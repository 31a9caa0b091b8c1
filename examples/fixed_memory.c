/* Runs a model that is compiled into the program, with no file system and no heap: the library's memory and the arena
 * both come from one static buffer. */
#include "check.h"

__asm__(".pushsection .rodata\n"
        "model_begin: .incbin \"examples/detector/detector.onnx\"\n"
        "model_end:\n"
        ".popsection");
extern const char model_begin[], model_end[];

enum { MAX_DETECTIONS = 16 };

static _Alignas(64) char budget[1536 * 1024];
static size_t used;

static void *allocate(void *user_data, size_t size, size_t alignment)
{
    const size_t start = (used + alignment - 1) / alignment * alignment;

    (void)user_data;
    if (size > sizeof budget - start)
        return NULL;
    used = start + size;
    return budget + start;
}

/* Runs take no memory once the first has passed, so none need ever come back. */
static void release(void *user_data, void *memory)
{
    (void)user_data;
    (void)memory;
}

int main(void)
{
    static uint8_t pixels[128 * 128 * 3 + PRT_BUFFER_SLACK];
    const prt_array image = {.type = PRT_UINT8, .rank = 4, .dims = (int64_t[]){1, 128, 128, 3}, .data = pixels};
    prt_options *options;
    prt_model *model;
    prt_plan *plan;
    prt_context *context;
    prt_array boxes;
    size_t arena_bytes;

    check(prt_options_create(&(prt_allocator){allocate, release, NULL}, &options, &error));
    prt_options_set_threads(options, 1);
    check(prt_options_set_limit(options, PRT_LIMIT_SELECTIONS, MAX_DETECTIONS, &error));
    check(prt_model_load_memory(model_begin, (uintptr_t)model_end - (uintptr_t)model_begin, options, &model, &error));
    check(prt_plan_create(model, options, &plan, &error));
    check(prt_context_create(plan, &context, &error));
    check(prt_context_bind_input(context, "image", &image, &error));
    check(prt_context_measure_arena(context, &arena_bytes, &error));

    void *arena = allocate(NULL, arena_bytes, 64);
    if (!arena)
        fail("the budget", "too small for the arena");
    check(prt_context_set_arena(context, arena, arena_bytes, &error));

    /* A red disc on black. */
    for (int y = 0; y < 128; y++) {
        for (int x = 0; x < 128; x++) {
            const bool is_in_disc = (y - 60) * (y - 60) + (x - 40) * (x - 40) <= 9 * 9;
            uint8_t *bgr = pixels + 3 * (128 * y + x);

            bgr[2] = is_in_disc ? 255 : 0;
        }
    }
    check(prt_context_run(context, &error));
    check(prt_context_get_output(context, "boxes", &boxes, &error));
    printf("%d found, in %zu of %zu bytes, of which the arena is %zu\n", (int)boxes.dims[0], used, sizeof budget,
           arena_bytes);

    prt_context_destroy(context);
    prt_plan_destroy(plan);
    prt_model_destroy(model);
    return 0;
}
