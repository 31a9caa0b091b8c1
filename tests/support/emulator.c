/* Criterion starts its program anew for every test. Under qemu-user the kernel cannot run that program, so this stands
 * in for the C library's execve, and goes through the emulator that PLUMBRT_TEST_EMULATOR names. */
#if defined(__aarch64__)
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_ARGUMENTS = 64 };

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's names are reserved
__attribute__((visibility("default"))) int execve(const char *path, char *const arguments[], char *const environment[])
{
    const char *emulator = getenv("PLUMBRT_TEST_EMULATOR");
    const char *wrapped[MAX_ARGUMENTS] = {emulator, "-0", arguments[0], path};

    if (!emulator)
        return (int)syscall(SYS_execve, path, arguments, environment);
    for (size_t i = 1; arguments[i] && i + 4 < MAX_ARGUMENTS; i++)
        wrapped[3 + i] = arguments[i];
    return (int)syscall(SYS_execve, emulator, wrapped, environment);
}
#endif
