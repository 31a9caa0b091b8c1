/* Valid files for mutations to start from. */
#ifndef TESTS_FUZZ_SEEDS_H
#define TESTS_FUZZ_SEEDS_H

#include "bench/common/files.h"
#include "bench/rtconform/cases.h"

typedef struct seed_list {
    file_contents *items;
    size_t count;
} seed_list;

/* The small ONNX models among the cases, with the tensors of the first data set as constants, except the first tensor:
 * so shapes and weights are valid, and within a mutation's reach. */
seed_list model_seeds(case_list cases, prt_region *region);

/* The small .tflite files among the cases. */
seed_list tflite_seeds(case_list cases, prt_region *region);

/* Inputs for exercise_reader: some of the cases' tensors, and a few files of each other kind. */
seed_list reader_seeds(case_list cases, prt_region *region);

#endif
