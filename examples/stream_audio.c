/* Finds speech in 16 kHz, 16-bit mono samples on standard input with Silero VAD, which carries a state from chunk to
 * chunk. The allocator counts, to show that only the first chunk takes memory. */
#include <string.h>

#include "check.h"

enum { RATE = 16000, CHUNK = 512, OVERLAP = 64 };

static void *allocate(void *count, size_t size, size_t alignment)
{
    ++*(size_t *)count;
    return aligned_alloc(alignment, (size + alignment - 1) / alignment * alignment);
}

static void release(void *count, void *memory)
{
    (void)count;
    free(memory);
}

static bool read_chunk(float *window)
{
    int16_t samples[CHUNK];

    if (fread(samples, sizeof samples, 1, stdin) != 1)
        return false;
    memcpy(window, window + CHUNK, OVERLAP * sizeof *window);
    for (size_t i = 0; i < CHUNK; i++)
        window[OVERLAP + i] = (float)samples[i] / 32768;
    return true;
}

int main(int argc, char **argv)
{
    static float window[OVERLAP + CHUNK + PRT_BUFFER_SLACK / sizeof(float)];
    const prt_array audio = {.type = PRT_FLOAT32, .rank = 2, .dims = (int64_t[]){1, OVERLAP + CHUNK}, .data = window};
    size_t allocations = 0, chunk = 0;
    bool was_speech = false;
    prt_options *options;
    prt_context *context;
    prt_array probability;

    if (argc != 2)
        fail("usage", "stream_audio silero_vad.onnx < SAMPLES.raw");
    check(prt_options_create(&(prt_allocator){allocate, release, &allocations}, &options, &error));
    prt_options_set_threads(options, 1);
    check(prt_context_open(argv[1], options, &context, &error));
    check(prt_context_set_input(context, "sr", &(prt_array){.type = PRT_INT64, .data = &(int64_t){RATE}}, &error));
    check(prt_context_tie(context, "stateN", "state", &error));
    check(prt_context_bind_input(context, "input", &audio, &error));

    for (; read_chunk(window); chunk++) {
        check(prt_context_run(context, &error));
        check(prt_context_get_output(context, "output", &probability, &error));

        const bool is_speech = *(const float *)probability.data > 0.5F;
        if (is_speech != was_speech)
            printf("%.2f s: speech %s\n", (double)chunk * CHUNK / RATE, is_speech ? "begins" : "ends");
        was_speech = is_speech;
        if (chunk == 0)
            allocations = 0;
    }
    printf("%zu chunks, %zu allocations after the first\n", chunk, allocations);

    prt_context_destroy(context);
    prt_options_destroy(options);
    return 0;
}
