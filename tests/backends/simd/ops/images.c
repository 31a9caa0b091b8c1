/* Seeded inputs of rank 4 in any layout. */
#include "tests/backends/simd/ops/images.h"

#include <math.h>
#include <stdio.h>

/* Lengths around the vectors' widths. */
#define DRAW_LENGTH(state) DRAW(state, 1, 1, 2, 2, 3, 4, 5, 8, 9, 15, 16, 17, 35)

const tolerance exactly = {0};

const char *draw_type(uint64_t *state)
{
    static const char *const types[] = {"float32", "float32", "float32", "uint8", "float16", "int64"};

    return types[draw_bits(state) % PRT_COUNT(types)];
}

image draw_image(uint64_t *state, const char *name, const char *type, const int *dims)
{
    static const int orders[][4] = {{0, 1, 2, 3}, {0, 2, 3, 1}, {0, 2, 3, 1}, {3, 1, 0, 2}, {1, 0, 3, 2}};
    const int *order = orders[draw_bits(state) % PRT_COUNT(orders)];
    image drawn = {{DRAW(state, 1, 1, 2), DRAW_LENGTH(state), DRAW_LENGTH(state), DRAW_LENGTH(state)}, ""};
    int perm[4];

    for (int place = 0; place < 4; place++) {
        perm[order[place]] = place;
        drawn.dims[place] = dims ? dims[place] : drawn.dims[place];
    }
    snprintf(drawn.text, sizeof drawn.text,
             "input %s0 %s[%d,%d,%d,%d] ~ %d %d; %s = Transpose(%s0) perm=[%d,%d,%d,%d];", name, type,
             drawn.dims[order[0]], drawn.dims[order[1]], drawn.dims[order[2]], drawn.dims[order[3]],
             *type == 'b' ? 0 : -100, *type == 'b' ? 1 : 100, name, name, perm[0], perm[1], perm[2], perm[3]);
    return drawn;
}

test_model *with_ties(test_model *model)
{
    const size_t count = prt_tensor_count(&model->inputs[0].tensor);
    float *elements = model->inputs[0].tensor.data;

    for (size_t i = 0; i < count; i++)
        elements[i] = i % 211 == 100 ? NAN : roundf(elements[i] / 8);
    return with_special_values(model);
}
