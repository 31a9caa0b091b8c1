/* Reading CPU quotas from both versions of the cgroup file system, at its usual mount points. */
#include "runtime/base/parallel/cpu_quota.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/memory.h"
#include "runtime/base/os.h"

enum { MAX_TEXT_BYTES = 4096 };

/* Gives an empty text if the file cannot be read. `text` has MAX_TEXT_BYTES. */
static void read_text(const char *folder, const char *name, char *text)
{
    prt_os_contents contents = {.allocator = prt_default_allocator(), .max_size = MAX_TEXT_BYTES};
    char path[PRT_OS_PATH_CAPACITY];
    const bool is_read = snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path &&
                         prt_os_read_file(path, &contents, NULL) == PRT_OK;

    snprintf(text, MAX_TEXT_BYTES, "%.*s", is_read ? (int)contents.size : 0, is_read ? contents.bytes : "");
    prt_release(contents.allocator, contents.bytes);
}

/* Version 2 has the quota and the period in one file, and "max" for no quota. Version 1 has two files, and -1. */
static size_t threads_of_group(const char *folder, bool is_version_2)
{
    char text[MAX_TEXT_BYTES], *rest;

    read_text(folder, is_version_2 ? "cpu.max" : "cpu.cfs_quota_us", text);

    const long long quota = strtoll(text, &rest, 10);
    if (quota <= 0)
        return SIZE_MAX;
    if (!is_version_2)
        read_text(folder, "cpu.cfs_period_us", text);

    const long long period = strtoll(is_version_2 ? rest : text, NULL, 10);
    return period > 0 ? (size_t)PRT_MAX(quota / period, 1) : SIZE_MAX;
}

/* A group is bound by its ancestors' quotas too. In a container the mount point is the container's own group, and the
 * longer paths may not exist. */
static size_t threads_of_lineage(const char *root, const char *group, bool is_version_2)
{
    char folder[PRT_OS_PATH_CAPACITY];
    const int length =
        snprintf(folder, sizeof folder, "%s/sys/fs/cgroup%s%s/", root, is_version_2 ? "" : "/cpu", group);
    size_t threads = SIZE_MAX;

    if (length >= (int)sizeof folder)
        return SIZE_MAX;

    const char *mount_end = folder + length - strlen(group) - 1;
    for (char *slash = strrchr(folder, '/'); slash >= mount_end; slash = strrchr(folder, '/')) {
        *slash = '\0';

        const size_t allowed = threads_of_group(folder, is_version_2);
        threads = PRT_MIN(threads, allowed);
    }
    return threads;
}

static bool lists_cpu(char *controllers)
{
    for (const char *name; (name = strsep(&controllers, ","));)
        if (strcmp(name, "cpu") == 0)
            return true;
    return false;
}

/* Each line of the list is NUMBER:CONTROLLERS:GROUP. That of version 2 names no controllers. */
size_t prt_cpu_quota_threads(const char *root)
{
    char text[MAX_TEXT_BYTES], *lines = text;
    size_t threads = SIZE_MAX;

    read_text(root, "proc/self/cgroup", text);
    for (char *group; (group = strsep(&lines, "\n"));) {
        strsep(&group, ":");

        char *controllers = strsep(&group, ":");
        if (!group)
            continue;

        const bool is_version_2 = *controllers == '\0';
        if (is_version_2 || lists_cpu(controllers)) {
            const size_t allowed = threads_of_lineage(root, group, is_version_2);
            threads = PRT_MIN(threads, allowed);
        }
    }
    return threads;
}
