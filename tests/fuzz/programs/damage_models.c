/* Runs truncated and bit-flipped models through rtbench. Each must end in exit 0 or 2, within 4 GiB and 10 seconds.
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
static int try_damaged(const char *rtbench, const char *folder, file_contents model, size_t number)
{
    static const char *const backends[] = {"--backend=cpu", "--backend=ref", "--backend=xnnpack"};
    prt_region region = new_region();
    const file_contents damaged = damage_bytes(model, number, &region);
    const char *path = format_text(&region, "%s/damaged-%zu.onnx", folder, number);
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

int main(int count, const char **arguments)
{
    prt_region region = new_region();
    size_t ran = 0, refused = 0;

    console_open("damage_models");
    if (count < 5)
        stop("usage: damage_models RTBENCH COUNT WORK_FOLDER CASE_PATH...");

    const size_t total = strtoul(arguments[2], NULL, 10);
    const seed_list seeds = model_seeds(find_cases((text_list){arguments + 4, (size_t)count - 4}, &region), &region);

    if (seeds.count == 0)
        stop("the cases hold no small model");
    make_folder(arguments[3]);
    for (size_t number = 0; number < total; number++) {
        const int status = try_damaged(arguments[1], arguments[3], seeds.items[number % seeds.count], number);

        ran += status == EXIT_FINE;
        refused += status == EXIT_CANNOT_RUN;
        show_progress("damaged models", number + 1, total);
    }
    print_line("%zu ran, %zu were refused, %zu failed", ran, refused, total - ran - refused);
    prt_region_release(&region);
    return console_close(ran + refused == total ? EXIT_FINE : EXIT_DISAGREES);
}
