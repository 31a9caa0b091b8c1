/* Tensor files as people have them, and fitting what they hold to what a model wants. These functions stop on a fault,
 * with a message that names the file. */
#ifndef BENCH_TENSORS_TENSOR_FILE_H
#define BENCH_TENSORS_TENSOR_FILE_H

#include "bench/common/heap.h"

typedef enum tensor_format { FORMAT_PB, FORMAT_NPY, FORMAT_RAW } tensor_format;

typedef struct tensor_file {
    const char *path;
    tensor_format format;
    const char *name; /* the one inside a .pb file, or "" */
    prt_tensor value; /* for raw bytes, a list of uint8 */
} tensor_file;

/* `port` may be NULL. It tells whether a .pb file holds a sequence or an optional, and names the array to take from a
 * .npz file that has several. */
tensor_file read_tensor_file(const char *path, const prt_port *port, prt_region *region);

/* One of the arrays that list_npz gives. */
tensor_file read_npz_array(const char *path, const char *array, prt_region *region);

/* Converts the file's value to `type`, with a note. NumPy widens numbers freely, so a .npy file's floats may become
 * other floats, and its integers other integers if no value changes. Any other difference of type is refused. `subject`
 * reads like `input "x"`. */
void fit_type(tensor_file *file, prt_type type, const char *subject, prt_region *region);

/* The same conversion, for a file of any format. */
void convert_type(tensor_file *file, prt_type type, const char *subject, prt_region *region);

/* A view of a tensor of rank 3 or more, with its last axis moved to position 1, or the reverse. */
prt_tensor channels_moved_first(const prt_tensor *tensor);
prt_tensor channels_moved_last(const prt_tensor *tensor);

#endif
