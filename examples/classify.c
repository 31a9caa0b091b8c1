/* Prints the five likeliest labels of a photograph, by an ImageNet classifier such as ResNet-18. */
#include <math.h>
#include <stb/stb_image.h>
#include <string.h>

#include "check.h"

enum { SIDE = 224, CLASSES = 1000, SHOWN = 5 };

static uint8_t square[SIDE][SIDE][3];
static char labels[CLASSES][256];

/* Samples the largest centred square. */
static void read_photograph(const char *path)
{
    int width, height, channels;
    uint8_t *pixels = stbi_load(path, &width, &height, &channels, 3);

    if (!pixels)
        fail(path, stbi_failure_reason());

    const size_t side = width < height ? width : height;
    const size_t left = (width - side) / 2, top = (height - side) / 2;

    for (size_t y = 0; y < SIDE; y++) {
        for (size_t x = 0; x < SIDE; x++) {
            const size_t row = top + y * side / SIDE, column = left + x * side / SIDE;

            memcpy(square[y][x], pixels + 3 * (row * width + column), 3);
        }
    }
    stbi_image_free(pixels);
}

static void read_labels(const char *path)
{
    FILE *file = fopen(path, "r");

    for (size_t i = 0; i < CLASSES; i++)
        if (!file || !fgets(labels[i], sizeof labels[i], file))
            fail(path, "cannot read 1000 labels");
    fclose(file);
}

static void print_best(const float *logits)
{
    bool is_shown[CLASSES] = {false};
    double total = 0;

    for (size_t i = 0; i < CLASSES; i++)
        total += exp((double)logits[i]);
    for (size_t place = 0; place < SHOWN; place++) {
        size_t best = CLASSES;

        for (size_t i = 0; i < CLASSES; i++)
            if (!is_shown[i] && (best == CLASSES || logits[i] > logits[best]))
                best = i;
        is_shown[best] = true;
        printf("%5.1f%%  %s", 100 * exp((double)logits[best]) / total, labels[best]);
    }
}

int main(int argc, char **argv)
{
    static const float mean[] = {123.675F, 116.28F, 103.53F}, scale[] = {1 / 58.395F, 1 / 57.12F, 1 / 57.375F};
    prt_options *options;
    prt_context *context;
    prt_array logits;

    if (argc != 4)
        fail("usage", "classify MODEL.onnx LABELS.txt PHOTOGRAPH.jpg");
    read_labels(argv[2]);
    read_photograph(argv[3]);

    check(prt_options_create(NULL, &options, &error));
    check(prt_options_add_image_input(options, NULL, PRT_PIXELS_RGB, PRT_PIXELS_RGB, mean, scale, &error));
    check(prt_context_open(argv[1], options, &context, &error));
    check(prt_context_set_image(context, NULL, square, SIDE, SIDE, sizeof square[0], &error));
    check(prt_context_run(context, &error));
    check(prt_context_get_output(context, NULL, &logits, &error));
    if (logits.type != PRT_FLOAT32 || logits.rank != 2 || logits.dims[1] != CLASSES)
        fail(argv[1], "it does not give 1000 scores");
    print_best(logits.data);

    prt_context_destroy(context);
    prt_options_destroy(options);
    return 0;
}
