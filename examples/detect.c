/* Runs the example detector wholly on the OpenCL device, and draws its boxes into a copy of the picture. */
#include <math.h>
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>
#include <string.h>

#include "check.h"

static int clamp(float position, int length)
{
    return (int)fminf(fmaxf(position, 0), (float)length - 1);
}

static void draw_box(uint8_t *pixels, int width, int height, const float box[4])
{
    const int top = clamp(box[0], height), left = clamp(box[1], width);
    const int bottom = clamp(box[2], height), right = clamp(box[3], width);

    for (int y = top; y <= bottom; y++)
        for (int x = left; x <= right; x++)
            if (y == top || y == bottom || x == left || x == right)
                memset(pixels + 3 * (y * width + x), 255, 3);
}

int main(int argc, char **argv)
{
    static const char *const colors[] = {"red", "green", "blue"};
    prt_array boxes, scores, classes;
    prt_options *options;
    prt_context *context;
    int width, height, channels;

    if (argc != 4)
        fail("usage", "detect detector.onnx PICTURE.png RESULT.png");

    uint8_t *pixels = stbi_load(argv[2], &width, &height, &channels, 3);
    if (!pixels)
        fail(argv[2], stbi_failure_reason());

    check(prt_options_create(NULL, &options, &error));
    prt_options_set_backend(options, PRT_BACKEND_GPU);
    prt_options_set_fallback(options, false);
    check(prt_options_add_image_input(options, "image", PRT_PIXELS_RGB, PRT_PIXELS_BGR, NULL, NULL, &error));
    check(prt_context_open(argv[1], options, &context, &error));
    check(prt_context_set_image(context, "image", pixels, width, height, 3 * (size_t)width, &error));
    check(prt_context_run(context, &error));
    check(prt_context_get_output(context, "boxes", &boxes, &error));
    check(prt_context_get_output(context, "scores", &scores, &error));
    check(prt_context_get_output(context, "classes", &classes, &error));

    for (int64_t i = 0; i < boxes.dims[0]; i++) {
        printf("%.2f %s disc\n", ((const float *)scores.data)[i], colors[((const int64_t *)classes.data)[i]]);
        draw_box(pixels, width, height, (const float *)boxes.data + 4 * i);
    }
    if (!stbi_write_png(argv[3], width, height, 3, pixels, 3 * width))
        fail(argv[3], "cannot write the file");

    prt_context_destroy(context);
    prt_options_destroy(options);
    stbi_image_free(pixels);
    return 0;
}
