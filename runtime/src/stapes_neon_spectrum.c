/* The spectrum kernels in AArch64 NEON. A pair of vectors holds four complex points. */
#include "stapes_avx2_neon.h"
#include "stapes_spectrum.h"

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

/* The four results go 64 points apart. */
STAPES_INLINE void butterfly(totals a, totals b, totals c, totals d, int32_t shift, int16_t *out) {
    totals p = plus(a, c), m = minus(a, c), s = plus(b, d), t = quarter_turned(minus(b, d));
    int32x4_t left_shift = vdupq_n_s32(-shift);
    store_rounded(out, plus(p, s), left_shift);
    store_rounded(out + 128, plus(m, t), left_shift);
    store_rounded(out + 256, minus(p, s), left_shift);
    store_rounded(out + 384, minus(m, t), left_shift);
}

/* Joins the points from `from`, `step` apart, into those from `to`. */
STAPES_INLINE void join(const int16_t *in, int from, int step, const int16_t *rows, int16_t *out,
                        int to) {
    in += 2 * from;
    rows += 2 * (to & 4);
    butterfly(unturned(vld2_s16(in)), turned(vld2_s16(in + 2 * step), rows),
              turned(vld2_s16(in + 4 * step), rows + 32),
              turned(vld2_s16(in + 6 * step), rows + 64), 16, out + 2 * to);
}

/* Four rows of four points. */
STAPES_INLINE void transpose(const int16_t *in, int16_t *out) {
    int32x4_t rows[4];
    int32x4x2_t even, odd, left, right;
    for (int i = 0; i < 4; i++) rows[i] = vreinterpretq_s32_s16(vld1q_s16(in + 32 * i));
    even = vzipq_s32(rows[0], rows[2]);
    odd = vzipq_s32(rows[1], rows[3]);
    left = vzipq_s32(even.val[0], odd.val[0]);
    right = vzipq_s32(even.val[1], odd.val[1]);
    for (int i = 0; i < 2; i++) {
        vst1q_s16(out + 32 * i, vreinterpretq_s16_s32(left.val[i]));
        vst1q_s16(out + 64 + 32 * i, vreinterpretq_s16_s32(right.val[i]));
    }
}

STAPES_INLINE uint32x4_t squared(int32x4_t real, int32x4_t imaginary, uint32_t floor) {
    int16x4_t x = vrshrn_n_s32(real, 16), y = vrshrn_n_s32(imaginary, 16);
    return vreinterpretq_u32_s32(vmlal_s16(vmlal_s16(vdupq_n_s32((int32_t)floor), x, x), y, y));
}

STAPES_INLINE void untangle(const int16_t *in, uint32_t floor, uint32_t *power) {
    power[0] = floor;
    for (int k = 0; k < 128; k += 4) {
        const int16_t *row = stapes_untangling_twiddles + 32 * (k / 8) + 2 * (k & 4);
        points a = vld2_s16(in + 2 * (k + 1)), b = vld2_s16(in + 2 * (252 - k));
        totals s, t;
        uint32x4_t mirrored;
        b.val[0] = vneg_s16(vrev64_s16(b.val[0]));
        b.val[1] = vrev64_s16(b.val[1]);
        s = minus(unturned(a), unturned(b));
        t = plus(turned(a, row), turned(b, row));
        mirrored = vrev64q_u32(
            squared(vsubq_s32(s.val[0], t.val[1]), vaddq_s32(s.val[1], t.val[0]), floor));
        vst1q_u32(power + 252 - k, vextq_u32(mirrored, mirrored, 2));
        vst1q_u32(power + k + 1,
                  squared(vaddq_s32(s.val[0], t.val[1]), vsubq_s32(s.val[1], t.val[0]), floor));
    }
}

static void power(const stapes_frame *frame, stapes_u32 *out) {
    int16_t a[512], b[512];
    int16x4_t full = vdup_n_s16(16384);
    for (int n = 0; n < 128; n += 8) {
        points early = vld2_s16(frame->window + n), late = vld2_s16(frame->window + n + 128);
        butterfly(
            windowed(frame->first + n, early.val[0], early.val[1]),
            windowed(frame->first + n + 128, late.val[0], late.val[1]),
            windowed(frame->second + n, vsub_s16(full, early.val[0]), vsub_s16(full, early.val[1])),
            windowed(frame->second + n + 128, vsub_s16(full, late.val[0]),
                     vsub_s16(full, late.val[1])),
            (int32_t)frame->shift, a + n);
    }
    for (int i = 0; i < 64; i += 4)
        join(a, i / 16 * 64 + i % 16, 16, stapes_second_twiddles + 96 * (i / 16), b, i);
    for (int i = 0; i < 16; i++)
        transpose(b + 128 * (i / 4) + 8 * (i % 4), a + 128 * (i % 4) + 8 * (i / 4));
    for (int i = 0; i < 64; i += 4) join(a, i, 64, stapes_third_twiddles + 96 * (i / 8 % 2), b, i);
    for (int i = 0; i < 64; i += 4)
        join(b, i / 16 * 64 + i % 16, 16, stapes_fourth_twiddles + 96 * (i / 8), a, i);
    untangle(a, frame->floor, (uint32_t *)out);
}

/* Each array holds, for every bin, the sum of it and every fourth bin before. Any four neighbours
 * then add up to the sum of all bins so far, so a stretch's sum is a difference of two loads. */
static void bands(const stapes_filterbank *bank, const stapes_u32 *power, stapes_u32 *sums) {
    uint32_t rises[4 + STAPES_BINS], falls[4 + STAPES_BINS];
    uint32x4_t rise = vdupq_n_u32(0), fall = rise;
    vst1q_u32(rises, rise);
    vst1q_u32(falls, fall);
    for (int k = 0, last = bank->last_bins[STAPES_MAX_BANDS]; k <= last; k += 4) {
        uint32x4_t whole = vld1q_u32((const uint32_t *)power + k);
        uint16x4_t place =
            vmul_n_u16(vld1_u16(bank->positions.to + k), (uint16_t)(bank->bands + 1));
        int32x4_t weight = vreinterpretq_s32_u32(vshlq_n_u32(vmovl_u16(vshr_n_u16(place, 8)), 23));
        uint32x4_t rising =
            vreinterpretq_u32_s32(vqdmulhq_s32(vreinterpretq_s32_u32(whole), weight));
        vst1q_u32(rises + 4 + k, rise = vaddq_u32(rise, rising));
        vst1q_u32(falls + 4 + k, fall = vaddq_u32(fall, vsubq_u32(whole, rising)));
    }
    for (uint32_t band = 0, start = 0; band < STAPES_ROUND_UP(bank->bands, 8u); band++) {
        uint32_t peak = bank->last_bins[band], end = bank->last_bins[band + 1];
        uint32x4_t up = vsubq_u32(vld1q_u32(rises + peak + 1), vld1q_u32(rises + start + 1));
        uint32x4_t down = vsubq_u32(vld1q_u32(falls + end + 1), vld1q_u32(falls + peak + 1));
        sums[band] = vaddvq_u32(vaddq_u32(up, down)) + 1;
        start = peak;
    }
}

static void logs(const stapes_u32 *values, uint32_t count, stapes_i16 *out) {
    for (uint32_t i = 0; i < count; i += 4) {
        uint32x4_t value = vreinterpretq_u32_u8(vld1q_u8((const uint8_t *)(values + i)));
        uint32x4_t zeros = vclzq_u32(value);
        uint32x4_t fraction =
            vshrq_n_u32(vshlq_n_u32(vshlq_u32(value, vreinterpretq_s32_u32(zeros)), 1), 24);
        uint32x4_t bend =
            vmulq_n_u32(vmulq_u32(fraction, vsubq_u32(vdupq_n_u32(256), fraction)), 91);
        uint32x4_t log =
            vmlaq_n_u32(vsraq_n_u32(fraction, bend, 16), vsubq_u32(vdupq_n_u32(31), zeros), 256);
        vst1_u8((uint8_t *)(out + i), vreinterpret_u8_u16(vmovn_u32(log)));
    }
}

const stapes_spectrum_kernels stapes_neon_spectrum = {power, bands, logs};

#endif
