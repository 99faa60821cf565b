/* The spectrum kernels in AArch64 NEON. */
#include "stapes_neon_fft.h"
#include "stapes_spectrum.h"

#if STAPES_NEON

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
            (int32_t)frame->shift, a + n, 64);
    }
    for (int i = 0; i < 64; i += 4)
        join(a, i / 16 * 64 + i % 16, 16, stapes_second_twiddles + 96 * (i / 16), b, i, 64);
    for (int i = 0; i < 16; i++)
        transpose(b + 128 * (i / 4) + 8 * (i % 4), a + 128 * (i % 4) + 8 * (i / 4), 16);
    for (int i = 0; i < 64; i += 4)
        join(a, i, 64, stapes_third_twiddles + 96 * (i / 8 % 2), b, i, 64);
    for (int i = 0; i < 64; i += 4)
        join(b, i / 16 * 64 + i % 16, 16, stapes_fourth_twiddles + 96 * (i / 8), a, i, 64);
    untangle(a, STAPES_BINS, stapes_untangling_twiddles, frame->floor, (uint32_t *)out);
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

/* Each array holds, for every bin, the sum of it and every fourth bin before. Any four neighbours
 * then add up to the sum of all bins so far, so a stretch's sum is a difference of two loads. */
static void bands(const stapes_filterbank *bank, uint32_t count, const stapes_u32 *power,
                  stapes_i16 *out) {
    const uint8_t *last_bins = bank->last_bins + (count - bank->fewest_bands) * bank->row_length;
    uint32_t rises[4 + STAPES_BINS], falls[4 + STAPES_BINS], sums[STAPES_MAX_BANDS];
    uint32x4_t rise = vdupq_n_u32(0), fall = rise;
    vst1q_u32(rises, rise);
    vst1q_u32(falls, fall);
    for (int k = 0, last = (int)bank->top_bin; k <= last; k += 4) {
        uint32x4_t whole = vld1q_u32((const uint32_t *)power + k);
        uint16x4_t place = vmul_n_u16(vld1_u16(bank->positions + k), (uint16_t)(count + 1));
        int32x4_t weight = vreinterpretq_s32_u32(vshlq_n_u32(vmovl_u16(vshr_n_u16(place, 8)), 23));
        uint32x4_t rising =
            vreinterpretq_u32_s32(vqdmulhq_s32(vreinterpretq_s32_u32(whole), weight));
        vst1q_u32(rises + 4 + k, rise = vaddq_u32(rise, rising));
        vst1q_u32(falls + 4 + k, fall = vaddq_u32(fall, vsubq_u32(whole, rising)));
    }
    for (uint32_t band = 0, start = 0; band < STAPES_ROUND_UP(count, 8u); band++) {
        uint32_t peak = last_bins[band], end = last_bins[band + 1];
        uint32x4_t up = vsubq_u32(vld1q_u32(rises + peak + 1), vld1q_u32(rises + start + 1));
        uint32x4_t down = vsubq_u32(vld1q_u32(falls + end + 1), vld1q_u32(falls + peak + 1));
        sums[band] = vaddvq_u32(vaddq_u32(up, down)) + 1;
        start = peak;
    }
    logs(sums, count, out);
}

const stapes_spectrum_kernels stapes_neon_spectrum = {power, bands, logs};

#endif
