/* Runs truncated and bit-flipped models through rtbench, COUNT of each format that the cases have. Each must end in
 * exit 0 or 2, within 4 GiB and 10 seconds.
 *
 * usage: damage_models RTBENCH COUNT WORK_FOLDER CASE_PATH... */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/common/console.h"
#include "tests/fuzz/mutate.h"
#include "tests/fuzz/seeds.h"

enum { MAX_SECONDS = 10, NOT_STARTED = 127 };

static _Noreturn void become_rtbench(const char *rtbench, const char *model, const char *backend)
{
    const struct rlimit memory = {(rlim_t)4 << 30, (rlim_t)4 << 30};
    const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);

    alarm(MAX_SECONDS);
    if (nowhere >= 0 && setrlimit(RLIMIT_AS, &memory) == 0 && dup2(nowhere, STDOUT_FILENO) >= 0 &&
        dup2(nowhere, STDERR_FILENO) >= 0)
        execl(rtbench, rtbench, model, backend, "--threads=1", "--runs=1", "--warmup=0", (char *)NULL);
    _exit(NOT_STARTED);
}

/* The exit status, or 128 plus the signal, as a shell gives it. */
static int run_rtbench(const char *rtbench, const char *model, const char *backend)
{
    const pid_t child = fork();
    int status = 0;

    if (child == 0)
        become_rtbench(rtbench, model, backend);
    if (child < 0 || waitpid(child, &status, 0) < 0 || (WIFEXITED(status) && WEXITSTATUS(status) == NOT_STARTED))
        stop("%s cannot be started", rtbench);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* A model that fails stays in the folder. */
static int try_damaged(const char *rtbench, const char *folder, const char *format, file_contents model, size_t number)
{
    static const char *const backends[] = {"--backend=cpu", "--backend=ref", "--backend=xnnpack"};
    prt_region region = new_region();
    const file_contents damaged = damage_bytes(model, number, &region);
    const char *path = format_text(&region, "%s/damaged-%zu.%s", folder, number, format);
    const char *backend = backends[number % PRT_COUNT(backends)];

    write_file(path, damaged.bytes, damaged.size);

    const int status = run_rtbench(rtbench, path, backend);
    if (status == EXIT_FINE || status == EXIT_CANNOT_RUN)
        unlink(path);
    else
        print_line("%s %s: exit %d", path, backend, status);
    prt_region_release(&region);
    return status;
}

/* Returns how many failed. */
static size_t try_format(const char *rtbench, const char *folder, const char *format, seed_list seeds, size_t total)
{
    size_t ran = 0, refused = 0;

    if (seeds.count == 0)
        return 0;
    for (size_t number = 0; number < total; number++) {
        const int status = try_damaged(rtbench, folder, format, seeds.items[number % seeds.count], number);

        ran += status == EXIT_FINE;
        refused += status == EXIT_CANNOT_RUN;
        show_progress("damaged models", number + 1, total);
    }
    print_line(".%s: %zu ran, %zu were refused, %zu failed", format, ran, refused, total - ran - refused);
    return total - ran - refused;
}

int main(int count, const char **arguments)
{
    prt_region region = new_region();

    console_open("damage_models");
    if (count < 5)
        stop("usage: damage_models RTBENCH COUNT WORK_FOLDER CASE_PATH...");

    const size_t total = strtoul(arguments[2], NULL, 10);
    const case_list cases = find_cases((text_list){arguments + 4, (size_t)count - 4}, &region);
    const seed_list onnx = model_seeds(cases, &region), tflite = tflite_seeds(cases, &region);

    if (onnx.count + tflite.count == 0)
        stop("the cases hold no small model");
    make_folder(arguments[3]);

    size_t failed = try_format(arguments[1], arguments[3], "onnx", onnx, total);
    failed += try_format(arguments[1], arguments[3], "tflite", tflite, total);
    prt_region_release(&region);
    return console_close(failed == 0 ? EXIT_FINE : EXIT_DISAGREES);
}
