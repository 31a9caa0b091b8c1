/* Shuffles between three planes and interleaved triples, as between an image's colour planes and its pixels. */
#ifndef PRT_KERNELS_SIMD_MICRO_VECTOR_ZIP_H
#define PRT_KERNELS_SIMD_MICRO_VECTOR_ZIP_H

#include "kernels/simd/micro/vector.h"

/* MIX_THREE(a, b, c, how, part) is vector number `part` of the three that a, b and c become when ZIPPED or UNZIPPED. It
 * takes two shuffles: the first gathers the lanes that come from a and b, and the second adds those from c. */
#define ZIPPED_AT(lane, part) ((part)*LANES + (lane))
#define ZIPPED_FROM_TWO(lane, part) (ZIPPED_AT(lane, part) / 3 + (ZIPPED_AT(lane, part) % 3 == 1) * LANES)
#define ZIPPED_FROM_THIRD(lane, part) (ZIPPED_AT(lane, part) % 3 == 2 ? LANES + ZIPPED_AT(lane, part) / 3 : (lane))
#define UNZIPPED_FROM_TWO(lane, part) ((3 * (lane) + (part)) % (2 * LANES))
#define UNZIPPED_FROM_THIRD(lane, part) (3 * (lane) + (part) < 2 * LANES ? (lane) : 3 * (lane) + (part)-LANES)
#define MIX_THREE(a, b, c, how, part) \
    VECTOR_SHUFFLE(VECTOR_SHUFFLE(a, b, how##_FROM_TWO, part), c, how##_FROM_THIRD, part)

#endif
