/* The input stage's filter with NEON. */
#include "stapes_input_filter.h"

#if STAPES_NEON
#include <arm_neon.h>

static inline int32_t dot(const int16_t *weights, const int16_t *samples, uint32_t taps) {
    int32x4_t low = vdupq_n_s32(0), high = low;
    for (uint32_t i = 0; i < taps; i += 8) {
        const int16x8_t w = vld1q_s16(weights + i), x = vld1q_s16(samples + i);
        low = vmlal_s16(low, vget_low_s16(w), vget_low_s16(x));
        high = vmlal_high_s16(high, w, x);
    }
    return vaddvq_s32(vaddq_s32(low, high));
}

static size_t run(const stapes_filter *filter, const int16_t *weights, const int16_t *samples,
                  uint32_t count, stapes_place *place, int16_t *out) {
    return stapes_filter_each(dot, filter, weights, samples, count, place, out);
}

const stapes_filter_kernels stapes_neon_filter = {run};

#endif
