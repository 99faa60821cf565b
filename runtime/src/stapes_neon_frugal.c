/* The frugal frontend's kernels in AArch64 NEON. */
#include "stapes_frugal.h"
#include "stapes_neon_fft.h"

#if STAPES_NEON && STAPES_WITH_FRUGAL

STAPES_INLINE int16x4_t four_lows(int16x4_t whole, int32x4_t near, int32x4_t far) {
    return vqrshrn_n_s32(vmlaq_n_s32(vsubq_s32(vshll_n_s16(whole, 4), far), near, 9), 5);
}

static void decimate(const int16_t *x, uint32_t count, int16_t *out, stapes_split_sums *sums) {
    int64x2_t energy = vdupq_n_s64(0);
    uint16x8_t marks = vdupq_n_u16(0);
    for (; count >= 8; count -= 8, x += 16, out += 8) {
        int16x8x2_t middle = vld2q_s16(x - 3);
        int16x8_t a = vld2q_s16(x - 5).val[0], b = middle.val[0], whole = middle.val[1];
        int16x8_t c = vld2q_s16(x - 1).val[0], d = vld2q_s16(x).val[1];
        int16x8_t low = vcombine_s16(
            four_lows(vget_low_s16(whole), vaddl_s16(vget_low_s16(b), vget_low_s16(c)),
                      vaddl_s16(vget_low_s16(a), vget_low_s16(d))),
            four_lows(vget_high_s16(whole), vaddl_high_s16(b, c), vaddl_high_s16(a, d)));
        uint16x8_t bits = vreinterpretq_u16_s16(low);
        vst1q_s16(out, low);
        marks = vorrq_u16(marks, vaddq_u16(bits, vdupq_n_u16(STAPES_LOUD)));
        energy = add_squares(energy,
                             vreinterpretq_s16_u16(vsubq_u16(vreinterpretq_u16_s16(whole), bits)));
    }
    sums->high_energy += (uint64_t)vaddvq_s64(energy);
    sums->loud |= (uint32_t)vmaxvq_u16(marks) >> 15;
    if (count) stapes_portable_frugal.decimate(x, count, out, sums);
}

void stapes_neon_split_8khz(const int16_t *x, uint32_t count, int16_t *out,
                            stapes_split_sums *sums) {
    static const int16_t weights[7] = {-3, 28, -85, 120, -85, 28, -3};
    int64x2_t energy = vdupq_n_s64(0);
    uint16x8_t marks = vdupq_n_u16(0);
    for (; count >= 8; count -= 8, x += 8, out += 8) {
        int32x4_t first = vdupq_n_s32(0), second = first;
        int16x8_t low, high;
        for (int i = 0; i < 7; i++) {
            first = vmlal_n_s16(first, vld1_s16(x - i), weights[i]);
            second = vmlal_n_s16(second, vld1_s16(x + 4 - i), weights[i]);
        }
        high = vrshrn_high_n_s32(vrshrn_n_s32(first, 10), second, 10);
        vst1q_s16(out, low = vqsubq_s16(vld1q_s16(x - 3), high));
        marks = vorrq_u16(marks, vaddq_u16(vreinterpretq_u16_s16(low), vdupq_n_u16(STAPES_LOUD)));
        energy = add_squares(energy, high);
    }
    sums->high_energy += (uint64_t)vaddvq_s64(energy);
    sums->loud |= (uint32_t)vmaxvq_u16(marks) >> 15;
    if (count) stapes_portable_split_8khz(x, count, out, sums);
}

static void differences(int16_t *frame, int32_t before, uint64_t energies[8]) {
    int16x8_t earlier = vdupq_n_s16((int16_t)before);
    for (int eighth = 0; eighth < 8; eighth++) {
        int64x2_t energy = vdupq_n_s64(0);
        for (int v = 0; v < 4; v++, frame += 8) {
            int16x8_t samples = vld1q_s16(frame),
                      found = vsubq_s16(samples, vextq_s16(earlier, samples, 7));
            vst1q_s16(frame, found);
            energy = add_squares(energy, found);
            earlier = samples;
        }
        energies[eighth] = (uint64_t)vaddvq_s64(energy);
    }
}

static void power(stapes_u32 *frame, uint32_t shift, uint32_t floor) {
    int16_t a[STAPES_FRAME], b[STAPES_FRAME];
    int16x4_t full = vdup_n_s16(16384);
    int32x4_t left_shift = vdupq_n_s32(-(int32_t)shift);
    for (int n = 0; n < 128; n += 8) {
        const int16_t *samples = (const int16_t *)frame + n;
        points window = vld2_s16(stapes_frugal_hann + n);
        totals early = windowed(samples, window.val[0], window.val[1]);
        totals late =
            windowed(samples + 128, vsub_s16(full, window.val[0]), vsub_s16(full, window.val[1]));
        store_rounded(a + n, plus(early, late), left_shift);
        store_rounded(a + n + 128, minus(early, late), left_shift);
    }
    for (int i = 0; i < 32; i += 4)
        join(a, i / 16 * 64 + i % 16, 16, stapes_second_twiddles + 192 * (i / 16), b, i, 32);
    for (int i = 0; i < 8; i++)
        transpose(b + 128 * (i / 4) + 8 * (i % 4), a + 64 * (i % 4) + 8 * (i / 4), 8);
    for (int i = 0; i < 32; i += 4) join(a, i, 32, stapes_frugal_third_twiddles, b, i, 32);
    for (int i = 0; i < 32; i += 4)
        join(b, i / 8 * 32 + i % 8, 8, stapes_frugal_fourth_twiddles + 96 * (i / 8), a, i, 32);
    untangle(a, STAPES_FRAME / 2, stapes_frugal_untangling_twiddles, floor, (uint32_t *)frame);
}

const stapes_frugal_kernels stapes_neon_frugal = {decimate, differences, power};

#endif
