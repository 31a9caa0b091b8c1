/* Golden cases as test models. */
#ifndef TESTS_SUPPORT_CASE_MODEL_H
#define TESTS_SUPPORT_CASE_MODEL_H

#include "tests/support/model_text.h"

/* A file, without inputs. Its `text` is its path. */
test_model *model_from_file(const char *path);

/* The case's model, with the inputs and the expected outputs of one of its data sets. */
test_model *model_from_case(const char *folder, size_t data_set);

#endif
