/* Reading whole files, listing folders, and writing files whole or not at all. Messages name the path. */
#ifndef BENCH_COMMON_FILES_H
#define BENCH_COMMON_FILES_H

#include "bench/common/heap.h"

#include <stdio.h>

/* A NUL follows the bytes. */
typedef struct file_contents {
    char *bytes;
    size_t size;
} file_contents;

PRT_MUST_USE prt_status read_file(const char *path, prt_region *region, file_contents *contents, prt_error *error);

/* Reads a file that a person wrote: UTF-8 or UTF-16, with or without a byte-order mark. Gives UTF-8. */
PRT_MUST_USE prt_status read_text_file(const char *path, prt_region *region, char **text, prt_error *error);

/* The names in a folder, without "." and "..", sorted so that "set_2" comes before "set_10". */
PRT_MUST_USE prt_status list_folder(const char *path, prt_region *region, text_list *names, prt_error *error);

const char *file_name(const char *path); /* what follows the last slash */
bool path_exists(const char *path);
bool is_folder(const char *path);
bool has_extension(const char *path, const char *extension); /* in either case */
char *join_path(prt_region *region, const char *folder, const char *name);

/* Stops now, rather than after a long run, if `path` cannot be written or is the model. */
void expect_writable(const char *path, const char *model);

/* Makes a folder and its parents, or stops. */
void make_folder(const char *path);

/* A file's contents, gathered in memory. It must not move between open_buffered_file and commit_buffered_file. */
typedef struct buffered_file {
    FILE *stream;
    char *bytes;
    size_t size;
} buffered_file;

FILE *open_buffered_file(buffered_file *file);

/* Replaces `path` in one step, or stops and leaves it as it was. A device or a pipe is written directly. */
void commit_buffered_file(buffered_file *file, const char *path);
void write_file(const char *path, const void *bytes, size_t size);

#endif
