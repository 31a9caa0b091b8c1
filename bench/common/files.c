/* Whole-file reads, folder listings and atomic writes. */
#include "bench/common/files.h"

#include "bench/common/console.h"
#include "bench/common/text.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

/* Reads to the end, because a pipe has no size to ask for. Returns 0 or an errno. */
static int read_all(int descriptor, size_t capacity, prt_region *region, file_contents *contents)
{
    *contents = (file_contents){.bytes = prt_region_buffer(region, capacity)};
    while (contents->bytes) {
        const ssize_t count = read(descriptor, contents->bytes + contents->size, capacity - contents->size);
        if (count < 0)
            return errno;
        if (count == 0) {
            contents->bytes[contents->size] = '\0';
            return 0;
        }
        contents->size += (size_t)count;
        if (contents->size == capacity) {
            capacity *= 2;
            char *larger = prt_region_buffer(region, capacity);
            contents->bytes = larger ? memcpy(larger, contents->bytes, contents->size) : NULL;
        }
    }
    return ENOMEM;
}

prt_status read_file(const char *path, prt_region *region, file_contents *contents, prt_error *error)
{
    struct stat info;
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return prt_fail(error, PRT_FILE_ERROR, "%s: %s", path, strerror(errno));

    const bool is_file = fstat(descriptor, &info) == 0 && !S_ISCHR(info.st_mode);
    const int failure = is_file ? read_all(descriptor, (size_t)info.st_size + 64, region, contents) : 0;
    close(descriptor);
    if (!is_file || failure)
        return prt_fail(error, PRT_FILE_ERROR, "%s: %s", path,
                        is_file ? strerror(failure) : "this is a device, not a file");
    return PRT_OK;
}

/* Windows PowerShell writes UTF-16. Returns NULL if the text is damaged. */
static char *convert_utf16(file_contents file, prt_region *region)
{
    size_t room = 2 * file.size;
    char *text = must_allocate(region, room + 1, 1), *end = text;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");

    if ((intptr_t)converter == -1)
        return NULL;
    const size_t result = iconv(converter, &file.bytes, &file.size, &end, &room);
    iconv_close(converter);
    return result == (size_t)-1 ? NULL : text;
}

/* Returns the file's text in UTF-8, without a byte-order mark, or NULL if the file is not text. */
static char *decode_text(file_contents file, prt_region *region)
{
    static const char utf8_mark[] = "\xef\xbb\xbf";

    if (strncmp(file.bytes, "\xff\xfe", 2) == 0 || strncmp(file.bytes, "\xfe\xff", 2) == 0)
        return convert_utf16(file, region);
    if (strlen(file.bytes) < file.size)
        return NULL;
    if (strncmp(file.bytes, utf8_mark, strlen(utf8_mark)) == 0)
        return file.bytes + strlen(utf8_mark);
    return file.bytes;
}

prt_status read_text_file(const char *path, prt_region *region, char **text, prt_error *error)
{
    file_contents file;

    PRT_TRY(read_file(path, region, &file, error));
    *text = decode_text(file, region);
    return *text ? PRT_OK : prt_fail(error, PRT_FILE_ERROR, "%s: this is not a text file; save it as UTF-8", path);
}

/* Runs of digits compare as numbers. versionsort does that, but only glibc and musl have it. */
static int order_names(const struct dirent **first, const struct dirent **second)
{
    const char *a = (*first)->d_name, *b = (*second)->d_name;

    while (*a && *b) {
        char *a_end = (char *)a + 1, *b_end = (char *)b + 1;
        const bool are_numbers = isdigit((unsigned char)*a) && isdigit((unsigned char)*b);
        const unsigned long long x = are_numbers ? strtoull(a, &a_end, 10) : (unsigned char)*a;
        const unsigned long long y = are_numbers ? strtoull(b, &b_end, 10) : (unsigned char)*b;

        if (x != y)
            return x < y ? -1 : 1;
        a = a_end;
        b = b_end;
    }
    return *a || *b ? strcmp(a, b) : strcmp((*first)->d_name, (*second)->d_name);
}

prt_status list_folder(const char *path, prt_region *region, text_list *names, prt_error *error)
{
    struct dirent **entries = NULL;
    const int count = scandir(path, &entries, NULL, order_names);
    if (count < 0)
        return prt_fail(error, PRT_FILE_ERROR, "%s: %s", path, strerror(errno));

    *names = (text_list){0};
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            *APPEND(region, names->items, names->count) = format_text(region, "%s", name);
        free(entries[i]);
    }
    free((void *)entries);
    return PRT_OK;
}

const char *file_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

bool path_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool is_folder(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

char *join_path(prt_region *region, const char *folder, const char *name)
{
    return format_text(region, text_ends_with(folder, "/") ? "%s%s" : "%s/%s", folder, name);
}

void expect_writable(const char *path, const char *model)
{
    struct stat target, source;

    if (stat(path, &target) == 0) {
        if (stat(model, &source) == 0 && source.st_dev == target.st_dev && source.st_ino == target.st_ino)
            stop("cannot write %s: it is the model itself", path);
        if (S_ISDIR(target.st_mode))
            stop("cannot write %s: it is a folder", path);
        return;
    }
    prt_region region = new_region();
    const char *slash = strrchr(path, '/');
    if (access(slash ? format_text(&region, "%.*s/", (int)(slash - path), path) : ".", W_OK) != 0)
        stop("cannot write %s: %s", path, strerror(errno));
    prt_region_release(&region);
}

void make_folder(const char *path)
{
    prt_region region = new_region();
    char *partial = format_text(&region, "%s/", path);

    for (char *slash = strchr(partial + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(partial, 0777) != 0) {
            const char *cause = errno == EEXIST ? "a file is in the way" : strerror(errno);
            if (!is_folder(partial))
                stop("cannot make the folder %s: %s", path, cause);
        }
        *slash = '/';
    }
    prt_region_release(&region);
}

/* Returns 0 or an errno. */
static int write_and_close(int descriptor, const char *bytes, size_t size)
{
    if (descriptor < 0)
        return errno;
    int failure = 0;
    while (size > 0 && !failure) {
        const ssize_t count = write(descriptor, bytes, size);
        if (count < 0) {
            failure = errno;
        } else {
            bytes += count;
            size -= (size_t)count;
        }
    }
    return close(descriptor) != 0 && !failure ? errno : failure;
}

static int replace_file(const char *path, const void *bytes, size_t size)
{
    prt_region region = new_region();
    char *resolved = realpath(path, NULL);
    const char *target = resolved ? resolved : path;
    const char *temporary = format_text(&region, "%s.%d.part", target, (int)getpid());

    const int descriptor = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    int failure = write_and_close(descriptor, bytes, size);
    if (!failure && rename(temporary, target) != 0)
        failure = errno;
    if (failure && descriptor >= 0)
        unlink(temporary);
    free(resolved);
    prt_region_release(&region);
    return failure;
}

void write_file(const char *path, const void *bytes, size_t size)
{
    struct stat info;
    const bool is_special = stat(path, &info) == 0 && !S_ISREG(info.st_mode);
    const int failure =
        is_special ? write_and_close(open(path, O_WRONLY | O_CLOEXEC), bytes, size) : replace_file(path, bytes, size);
    if (failure)
        stop("cannot write %s: %s", path, strerror(failure));
}

FILE *open_buffered_file(buffered_file *file)
{
    file->stream = open_memstream(&file->bytes, &file->size);
    if (!file->stream)
        stop("out of memory");
    return file->stream;
}

void commit_buffered_file(buffered_file *file, const char *path)
{
    const bool failed = ferror(file->stream);
    if (fclose(file->stream) != 0 || failed)
        stop("cannot write %s: out of memory", path);
    write_file(path, file->bytes, file->size);
    free(file->bytes);
}
