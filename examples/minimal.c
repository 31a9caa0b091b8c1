/* Runs the example detector on a black image. */
#include <plumbrt.h>
#include <stdio.h>

int main(void)
{
    static const uint8_t pixels[128][128][3];
    const prt_array image = {.type = PRT_UINT8, .rank = 4, .dims = (int64_t[]){1, 128, 128, 3}, .data = pixels};
    prt_context *context;
    prt_array boxes;
    prt_error error;
    const bool failed = prt_context_open("examples/detector/detector.onnx", NULL, &context, &error) ||
                        prt_context_set_input(context, "image", &image, &error) || prt_context_run(context, &error) ||
                        prt_context_get_output(context, "boxes", &boxes, &error);

    if (failed)
        puts(error.message);
    else
        printf("%d boxes\n", (int)boxes.dims[0]);
    prt_context_destroy(context);
    return failed;
}
