/* Lists and extracts the members of a .npz archive with minizip. */
#include "bench/tensors/npz.h"

#include "bench/common/console.h"
#include "bench/common/text.h"

#include <errno.h>
#include <minizip/unzip.h>
#include <string.h>
#include <unistd.h>

static const char suffix[] = ".npy";

static unzFile open_archive(const char *path)
{
    if (access(path, R_OK) != 0)
        stop("%s: %s", path, strerror(errno));

    unzFile archive = unzOpen64(path);
    if (!archive)
        stop("%s: this is not a whole zip archive; write it with numpy.savez", path);
    return archive;
}

/* Describes the archive's current member. Returns the name of its array, or NULL if it is some other file. */
static const char *describe_member(const char *path, unzFile archive, unz_file_info64 *info, prt_region *region)
{
    char name[UINT16_MAX + 1] = "";

    if (unzGetCurrentFileInfo64(archive, info, name, sizeof name - 1, NULL, 0, NULL, 0) != UNZ_OK)
        stop("%s: the zip archive is damaged", path);
    if (!text_ends_with(name, suffix))
        return NULL;
    return format_text(region, "%.*s", (int)(strlen(name) - strlen(suffix)), name);
}

text_list list_npz(const char *path, prt_region *region)
{
    unzFile archive = open_archive(path);
    text_list names = {0};
    unz_file_info64 info;

    for (int status = unzGoToFirstFile(archive); status == UNZ_OK; status = unzGoToNextFile(archive)) {
        const char *name = describe_member(path, archive, &info, region);

        if (name)
            *APPEND(region, names.items, names.count) = name;
    }
    unzClose(archive);
    if (names.count == 0)
        stop("%s: this zip archive holds no NumPy array; write it with numpy.savez", path);
    return names;
}

/* Closing the member checks its CRC. */
static bool read_member(unzFile archive, file_contents contents)
{
    enum { MAX_BYTES_AT_ONCE = 1 << 30 };

    if (unzOpenCurrentFile(archive) != UNZ_OK)
        return false;
    for (size_t done = 0; done < contents.size;) {
        const int count = unzReadCurrentFile(archive, contents.bytes + done,
                                             (unsigned)PRT_MIN(contents.size - done, MAX_BYTES_AT_ONCE));

        if (count <= 0)
            return false;
        done += (size_t)count;
    }
    return unzCloseCurrentFile(archive) == UNZ_OK;
}

file_contents extract_npz(const char *path, const char *array, prt_region *region)
{
    unzFile archive = open_archive(path);
    unz_file_info64 info = {0};
    int status = unzGoToFirstFile(archive);

    /* unzLocateFile takes names of at most 255 bytes. */
    for (; status == UNZ_OK; status = unzGoToNextFile(archive)) {
        const char *name = describe_member(path, archive, &info, region);

        if (name && strcmp(name, array) == 0)
            break;
    }
    if (info.uncompressed_size > physical_memory() / 2)
        stop("%s: there is not enough memory for array \"%s\" (%s)", path, array,
             size_text((double)info.uncompressed_size).text);

    const file_contents contents = {must_allocate(region, info.uncompressed_size + 1, 1), info.uncompressed_size};
    if (status != UNZ_OK || !read_member(archive, contents))
        stop("%s: array \"%s\" of the zip archive is damaged, or compressed otherwise than by NumPy", path, array);
    unzClose(archive);
    return contents;
}
