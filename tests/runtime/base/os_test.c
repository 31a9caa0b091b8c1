/* Reading, mapping and replacing files, and the environment. */
#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/base/memory.h"
#include "runtime/base/os.h"

static char folder[] = BUILD_DIRECTORY "/os-test-XXXXXX", inner[PRT_OS_PATH_CAPACITY], path[PRT_OS_PATH_CAPACITY];

/* `path` is a file in the folder `inner`, and neither exists yet. */
static void make_folder(void)
{
    cr_assert_not_null(mkdtemp(folder));
    snprintf(inner, sizeof inner, "%s/inner", folder);
    snprintf(path, sizeof path, "%s/inner/file", folder);
}

/* Fails if anything else was left behind, such as a temporary file. */
static void remove_folder(void)
{
    unlink(path);
    rmdir(inner);
    cr_expect_eq(rmdir(folder), 0);
}

static prt_os_contents room_for(size_t max_size)
{
    return (prt_os_contents){.allocator = prt_default_allocator(), .max_size = max_size};
}

Test(os, a_replaced_file_reads_and_maps_whole)
{
    prt_os_contents fitting = room_for(8), too_small = room_for(7);
    const void *mapped = NULL;
    size_t size = 0;

    make_folder();
    prt_os_replace_file(path, "an older ", 9, "and longer text", 15);
    prt_os_replace_file(path, "head", 4, "body", 4);
    cr_assert(prt_os_read_regular_file(path, &fitting));
    cr_expect(fitting.size == 8 && memcmp(fitting.bytes, "headbody", 8) == 0);
    cr_expect_not(prt_os_read_regular_file(path, &too_small));

    cr_assert_eq(prt_os_map_file(path, &mapped, &size, NULL), PRT_OK);
    prt_os_release_pages((const char *)mapped + 3, 2);
    cr_expect(size == 8 && memcmp(mapped, "headbody", 8) == 0);
    prt_os_unmap_file(mapped, size);
    prt_release(fitting.allocator, fitting.bytes);
    prt_release(too_small.allocator, too_small.bytes);
    remove_folder();
}

Test(os, what_is_no_regular_file_is_refused_at_once, .timeout = 60)
{
    prt_os_contents contents = room_for(100);
    const void *mapped = NULL;
    size_t size = 0;
    prt_error error;

    make_folder();
    cr_expect_eq(prt_os_read_file(path, &contents, &error), PRT_FILE_ERROR);
    cr_expect_str_eq(error.message, "no such file");
    cr_assert(mkdir(inner, 0700) == 0 && mkfifo(path, 0600) == 0);
    cr_expect(prt_os_is_pipe(path) && !prt_os_is_pipe(inner));
    cr_expect_not(prt_os_read_regular_file(path, &contents));
    cr_expect_eq(prt_os_map_file(path, &mapped, &size, NULL), PRT_FILE_ERROR);
    cr_expect_eq(prt_os_read_file(inner, &contents, &error), PRT_FILE_ERROR);
    cr_expect_not_null(strstr(error.message, "this is a directory"));
    prt_release(contents.allocator, contents.bytes);
    remove_folder();
}

Test(os, reading_an_endless_file_stops_past_the_limit)
{
    prt_os_contents contents = room_for(10000);

    cr_expect_eq(prt_os_read_file("/dev/zero", &contents, NULL), PRT_OK);
    cr_expect(contents.size > 10000 && contents.size <= 20000);
    prt_release(contents.allocator, contents.bytes);
}

Test(os, an_empty_variable_counts_as_unset)
{
    setenv("PLUMBRT_TEST_VARIABLE", "", 1);
    cr_expect_null(prt_os_variable("PLUMBRT_TEST_VARIABLE"));
    setenv("PLUMBRT_TEST_VARIABLE", "0", 1);
    cr_expect_str_eq(prt_os_variable("PLUMBRT_TEST_VARIABLE"), "0");
}
