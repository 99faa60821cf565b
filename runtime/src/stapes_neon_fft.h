/* The parts of an FFT in AArch64 NEON. A pair of vectors holds four complex points. */
#ifndef STAPES_NEON_FFT_H
#define STAPES_NEON_FFT_H

#include "stapes_avx2_neon.h"

#if STAPES_NEON
#include <arm_neon.h>

/* Real parts, then imaginary ones. */
typedef int16x4x2_t points;
typedef int32x4x2_t totals;

STAPES_INLINE totals make(int32x4_t real, int32x4_t imaginary) {
    totals z;
    z.val[0] = real;
    z.val[1] = imaginary;
    return z;
}

STAPES_INLINE totals plus(totals a, totals b) {
    return make(vaddq_s32(a.val[0], b.val[0]), vaddq_s32(a.val[1], b.val[1]));
}

STAPES_INLINE totals minus(totals a, totals b) {
    return make(vsubq_s32(a.val[0], b.val[0]), vsubq_s32(a.val[1], b.val[1]));
}

/* Times -i. */
STAPES_INLINE totals quarter_turned(totals z) { return make(z.val[1], vnegq_s32(z.val[0])); }

STAPES_INLINE totals turned(points x, const int16_t *row) {
    points w = vld2_s16(row);
    return make(vmlal_s16(vmull_s16(x.val[0], w.val[0]), x.val[1], w.val[1]),
                vmlsl_s16(vmull_s16(x.val[1], w.val[0]), x.val[0], w.val[1]));
}

STAPES_INLINE totals unturned(points x) {
    return make(vshll_n_s16(x.val[0], 15), vshll_n_s16(x.val[1], 15));
}

STAPES_INLINE totals windowed(const int16_t *samples, int16x4_t even, int16x4_t odd) {
    points x = vld2_s16(samples);
    return make(vmull_s16(x.val[0], even), vmull_s16(x.val[1], odd));
}

STAPES_INLINE void store_rounded(int16_t *to, totals z, int32x4_t left_shift) {
    points x;
    x.val[0] = vmovn_s32(vrshlq_s32(z.val[0], left_shift));
    x.val[1] = vmovn_s32(vrshlq_s32(z.val[1], left_shift));
    vst2_s16(to, x);
}

/* The four results go `apart` points apart. */
STAPES_INLINE void butterfly(totals a, totals b, totals c, totals d, int32_t shift, int16_t *out,
                             int apart) {
    totals p = plus(a, c), m = minus(a, c), s = plus(b, d), t = quarter_turned(minus(b, d));
    int32x4_t left_shift = vdupq_n_s32(-shift);
    store_rounded(out, plus(p, s), left_shift);
    store_rounded(out + 2 * apart, plus(m, t), left_shift);
    store_rounded(out + 4 * apart, minus(p, s), left_shift);
    store_rounded(out + 6 * apart, minus(m, t), left_shift);
}

/* Joins the points from `from`, `step` apart, into those from `to`. */
STAPES_INLINE void join(const int16_t *in, int from, int step, const int16_t *rows, int16_t *out,
                        int to, int apart) {
    in += 2 * from;
    rows += 2 * (to & 4);
    butterfly(unturned(vld2_s16(in)), turned(vld2_s16(in + 2 * step), rows),
              turned(vld2_s16(in + 4 * step), rows + 32),
              turned(vld2_s16(in + 6 * step), rows + 64), 16, out + 2 * to, apart);
}

/* Four rows of four points, from rows of 16 into rows of `width`. */
STAPES_INLINE void transpose(const int16_t *in, int16_t *out, int width) {
    int32x4_t rows[4];
    int32x4x2_t even, odd, left, right;
    for (int i = 0; i < 4; i++) rows[i] = vreinterpretq_s32_s16(vld1q_s16(in + 32 * i));
    even = vzipq_s32(rows[0], rows[2]);
    odd = vzipq_s32(rows[1], rows[3]);
    left = vzipq_s32(even.val[0], odd.val[0]);
    right = vzipq_s32(even.val[1], odd.val[1]);
    for (int i = 0; i < 2; i++) {
        vst1q_s16(out + 2 * width * i, vreinterpretq_s16_s32(left.val[i]));
        vst1q_s16(out + 2 * width * (i + 2), vreinterpretq_s16_s32(right.val[i]));
    }
}

STAPES_INLINE uint32x4_t squared(int32x4_t real, int32x4_t imaginary, uint32_t floor) {
    int16x4_t x = vrshrn_n_s32(real, 16), y = vrshrn_n_s32(imaginary, 16);
    return vreinterpretq_u32_s32(vmlal_s16(vmlal_s16(vdupq_n_s32((int32_t)floor), x, x), y, y));
}

STAPES_INLINE void untangle(const int16_t *in, int count, const int16_t *rows, uint32_t floor,
                            uint32_t *power) {
    power[0] = floor;
    for (int k = 0; k < count / 2; k += 4) {
        const int16_t *row = rows + 32 * (k / 8) + 2 * (k & 4);
        points a = vld2_s16(in + 2 * (k + 1)), b = vld2_s16(in + 2 * (count - 4 - k));
        totals s, t;
        uint32x4_t mirrored;
        b.val[0] = vneg_s16(vrev64_s16(b.val[0]));
        b.val[1] = vrev64_s16(b.val[1]);
        s = minus(unturned(a), unturned(b));
        t = plus(turned(a, row), turned(b, row));
        mirrored = vrev64q_u32(
            squared(vsubq_s32(s.val[0], t.val[1]), vaddq_s32(s.val[1], t.val[0]), floor));
        vst1q_u32(power + count - 4 - k, vextq_u32(mirrored, mirrored, 2));
        vst1q_u32(power + k + 1,
                  squared(vaddq_s32(s.val[0], t.val[1]), vsubq_s32(s.val[1], t.val[0]), floor));
    }
}

/* For the energy that sets a frame's shift. */
STAPES_INLINE int64x2_t add_squares(int64x2_t total, int16x8_t x) {
    total = vpadalq_s32(total, vmull_s16(vget_low_s16(x), vget_low_s16(x)));
    return vpadalq_s32(total, vmull_high_s16(x, x));
}

#endif
#endif
