/* The input stage's filter on processors with no vector unit. */
#include "stapes_dsp.h"
#include "stapes_input_filter.h"

#include <string.h>

/* Adds two products. A window may start at any sample, which a Cortex-M4 can load as a word. */
STAPES_INLINE int32_t add_pair(int32_t sum, const int16_t *weights, const int16_t *samples) {
#if STAPES_DSP
    uint32_t pair;
    memcpy(&pair, samples, sizeof pair);
    return (int32_t)stapes_smlad(*(const stapes_u32 *)(const void *)weights, pair, (uint32_t)sum);
#else
    return sum + weights[0] * samples[0] + weights[1] * samples[1];
#endif
}

static int32_t dot(const int16_t *weights, const int16_t *samples, uint32_t taps) {
    const int16_t *const end = weights + taps;
    int32_t sum = 0;
    do {
        sum = add_pair(sum, weights, samples);
        sum = add_pair(sum, weights + 2, samples + 2);
        sum = add_pair(sum, weights + 4, samples + 4);
        sum = add_pair(sum, weights + 6, samples + 6);
        weights += 8, samples += 8;
    } while (weights != end);
    return sum;
}

static size_t run(const stapes_filter *filter, const int16_t *weights, const int16_t *samples,
                  uint32_t count, stapes_place *place, int16_t *out) {
    return stapes_filter_each(dot, filter, weights, samples, count, place, out);
}

const stapes_filter_kernels stapes_portable_filter = {run};
