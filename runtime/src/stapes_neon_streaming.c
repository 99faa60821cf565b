/* The streaming frontend's kernels in AArch64 NEON. */
#include "stapes_neon_fft.h"
#include "stapes_streaming.h"

#if STAPES_NEON && STAPES_WITH_STREAMING

/* Returns lanes that are negative where a sample is loud. */
STAPES_INLINE int16x8_t eight_differences(const int16_t *samples, int16_t *out) {
    uint16x8_t values = vld1q_u16((const uint16_t *)samples);
    vst1q_u16((uint16_t *)out, vsubq_u16(values, vld1q_u16((const uint16_t *)samples - 1)));
    return vreinterpretq_s16_u16(vaddq_u16(values, vdupq_n_u16(STAPES_LOUD)));
}

static int differences(const int16_t *samples, int32_t before, uint32_t count, int16_t *out) {
    int loud = stapes_portable_streaming.differences(samples, before, count > 8 ? 1 : count, out);
    int16x8_t marks;
    if (count <= 8) return loud;
    marks = eight_differences(samples + count - 8, out + count - 8);
    for (uint32_t n = 1; n < count - 8; n += 8)
        marks = vorrq_s16(marks, eight_differences(samples + n, out + n));
    return loud || vminvq_s16(marks) < 0;
}

static void energies(const int16_t *step, uint64_t out[4]) {
    for (int quarter = 0; quarter < 4; quarter++) {
        int64x2_t total = vdupq_n_s64(0);
        for (int v = 0; v < 8; v++, step += 8) total = add_squares(total, vld1q_s16(step));
        out[quarter] = (uint64_t)vaddvq_s64(total);
    }
}

const stapes_streaming_kernels stapes_neon_streaming = {differences, energies};

#endif
