/* The signatures of the files that people mistake for ONNX models. */
#include "loader/onnx/recognise.h"

#include <string.h>
#include <strings.h>

#include "runtime/base/error.h"

#define LFS_OPENING "version https://git-lfs"
#define SIGNATURE(at, text) .offset = (at), .signature = (text), .length = sizeof(text) - 1

static const struct {
    size_t offset;
    const char *signature;
    size_t length;
    const char *advice;
} formats[] = {
    {SIGNATURE(0, LFS_OPENING), .advice = "a Git LFS pointer, not the file itself; fetch it with `git lfs pull`"},
    {SIGNATURE(0, "PK\x03\x04"), .advice =
                                     "a zip archive, such as a PyTorch checkpoint or a Keras model, not an ONNX file; "
                                     "unpack it, or export the model with torch.onnx.export or tf2onnx"},
    {SIGNATURE(4, "ORTM"), .advice = "an ONNX Runtime .ort file; use the .onnx file that it was made from"},
    {SIGNATURE(0, "\x89HDF"),
     .advice = "an HDF5 file, such as a Keras model, not an ONNX file; convert it with tf2onnx"},
    {SIGNATURE(0, "GGUF"), .advice = "a GGUF file, not an ONNX file; export the original model to ONNX"},
    {SIGNATURE(0, "\x93NUMPY"), .advice = "a NumPy array, not an ONNX model; give it as an input instead"},
    {SIGNATURE(0, "\x1f\x8b"), .advice = "a gzip archive; unpack it first"},
    {SIGNATURE(257, "ustar"), .advice = "a tar archive; unpack it first"},
    {SIGNATURE(8, "{\""), .advice = "a safetensors file, which holds weights but no graph; export the model to ONNX"},
};

bool prt_is_lfs_pointer(const void *bytes, size_t size)
{
    return size >= strlen(LFS_OPENING) && memcmp(bytes, LFS_OPENING, strlen(LFS_OPENING)) == 0;
}

/* A pickle of protocol 2 to 5 begins with the opcode 0x80 and the protocol. */
static bool is_pickle(const uint8_t *bytes, size_t size)
{
    return size >= 2 && bytes[0] == 0x80 && bytes[1] >= 2 && bytes[1] <= 5;
}

static bool is_web_page(const char *text, size_t size)
{
    static const char *const openings[] = {"<!doctype html", "<html", "<head", "<?xml", "<!--"};
    static const char ignored[] = " \t\r\n\xef\xbb\xbf"; /* white space and a byte-order mark */

    while (size > 0 && memchr(ignored, *text, sizeof ignored - 1)) {
        text++;
        size--;
    }
    for (size_t i = 0; i < PRT_COUNT(openings); i++)
        if (size >= strlen(openings[i]) && strncasecmp(text, openings[i], strlen(openings[i])) == 0)
            return true;
    return false;
}

static bool is_text(const uint8_t *bytes, size_t size)
{
    enum { SAMPLE_BYTES = 512 };

    for (size_t i = 0; i < size && i < SAMPLE_BYTES; i++)
        if (bytes[i] < ' ' && bytes[i] != '\n' && bytes[i] != '\r' && bytes[i] != '\t')
            return false;
    return size > 0;
}

const char *prt_recognise_file(const void *bytes, size_t size)
{
    for (size_t i = 0; i < PRT_COUNT(formats); i++)
        if (size >= formats[i].offset + formats[i].length &&
            memcmp((const char *)bytes + formats[i].offset, formats[i].signature, formats[i].length) == 0)
            return formats[i].advice;
    if (is_pickle(bytes, size))
        return "a Python pickle, such as a PyTorch checkpoint, not an ONNX file; export the model with "
               "torch.onnx.export";
    if (is_web_page(bytes, size))
        return "an HTML page, not an ONNX file; download the raw file rather than the page that shows it";
    if (is_text(bytes, size))
        return "text, not a binary ONNX file; check the path, or save the model with onnx.save";
    return NULL;
}
