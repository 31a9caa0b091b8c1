/* Small models that together reach every part of the runtime. */
#ifndef TESTS_SUPPORT_SAMPLE_MODELS_H
#define TESTS_SUPPORT_SAMPLE_MODELS_H

#include "tests/support/model_text.h"

/* Convolutions with nodes folded and fused into them, over an image with open height and width. */
test_model *convolutional_sample(int side);

/* An embedding, attention and a normalisation, with shape arithmetic, over an open number of tokens. */
test_model *transformer_sample(int tokens);

/* NonMaxSuppression and what follows it. How much it selects depends on the threshold, which is an input. */
test_model *detector_sample(double threshold);

/* A Loop with an If inside it, which capture values, and a sequence. */
test_model *control_flow_sample(int trips);

enum { SAMPLE_COUNT = 4 };

/* One of the above, with inputs that differ from one `variation` to the next. */
test_model *sample_model(size_t index, int variation);

#endif
