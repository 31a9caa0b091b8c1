/* Prints how many GB/s some threads read from memory together. Usage: bandwidth THREADS */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { BUFFER_BYTES = 512 << 20, MAX_THREADS = 256, PASSES = 8 };

/* A core has more loads in flight when it reads from several places. */
enum { STREAMS = 4 };

typedef uint64_t cache_line __attribute__((vector_size(64)));

typedef struct share {
    const cache_line *lines;
    size_t count;
    volatile uint64_t checksum; /* keeps the loads from being optimised away */
} share;

static void *read_share(void *data)
{
    share *part = data;
    const size_t length = part->count / STREAMS;
    cache_line sum = {0};
    for (size_t i = 0; i < length; i++) {
        for (size_t stream = 0; stream < STREAMS; stream++) {
            sum ^= part->lines[stream * length + i];
        }
    }
    for (size_t lane = 0; lane < sizeof sum / sizeof sum[0]; lane++) {
        part->checksum ^= sum[lane];
    }
    return NULL;
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* The seconds that the threads take to read the buffer once. */
static double time_pass(const cache_line *lines, size_t thread_count)
{
    pthread_t threads[MAX_THREADS];
    share shares[MAX_THREADS];
    const size_t count = BUFFER_BYTES / sizeof *lines / thread_count;
    const double started = seconds();
    for (size_t i = 0; i < thread_count; i++) {
        shares[i] = (share){.lines = lines + i * count, .count = count};
        if (pthread_create(&threads[i], NULL, read_share, &shares[i]) != 0) {
            fputs("cannot start a thread\n", stderr);
            exit(2);
        }
    }
    for (size_t i = 0; i < thread_count; i++) {
        pthread_join(threads[i], NULL);
    }
    return seconds() - started;
}

int main(int argc, char **argv)
{
    const long thread_count = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    if (thread_count < 1 || thread_count > MAX_THREADS) {
        fprintf(stderr, "usage: bandwidth THREADS, from 1 to %d\n", MAX_THREADS);
        return 2;
    }
    cache_line *lines = aligned_alloc(sizeof *lines, BUFFER_BYTES);
    if (!lines) {
        fputs("out of memory\n", stderr);
        return 2;
    }
    memset(lines, 1, BUFFER_BYTES); /* untouched pages would all be the same page of zeros */
    double best = 0;
    for (int pass = 0; pass < PASSES; pass++) {
        const double rate = 1e-9 * BUFFER_BYTES / time_pass(lines, (size_t)thread_count);
        best = rate > best ? rate : best;
    }
    printf("%.2f\n", best);
    free(lines);
    return 0;
}
