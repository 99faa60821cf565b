/* The cues' kernels in AArch64 NEON. */
#include "stapes_cues.h"

#if STAPES_NEON
#include <arm_neon.h>

STAPES_INLINE int32x4_t add_products(int32x4_t total, int16x8_t a, int16x8_t b) {
    return vmlal_high_s16(vmlal_s16(total, vget_low_s16(a), vget_low_s16(b)), a, b);
}

/* A lane for each of eight pitches. A lookup past the table gives zero. */
STAPES_INLINE void combs(const int8_t *novel, int32_t best[3]) {
    int8x16x4_t table;
    for (int i = 0; i < 4; i++) table.val[i] = vld1q_s8(novel + 16 * i);
    best[0] = best[1] = best[2] = INT32_MIN;
    for (int j = 0; j < STAPES_PITCHES; j += 8) {
        uint16x8_t pitches = vld1q_u16(stapes_pitches + j);
        uint16x8_t place = vdupq_n_u16((uint16_t)(128 - 256));
        int16x8_t sums[3];
        sums[0] = sums[1] = sums[2] = vdupq_n_s16(0);
        for (int harmonic = 0; harmonic < STAPES_HARMONICS; harmonic += 4) {
            for (int i = 0; i < 4; i++) {
                int octave = i % 2 ? 1 + i / 2 : 0;
                place = vaddq_u16(place, pitches);
                sums[octave] = vaddw_s8(sums[octave], vqtbl4_s8(table, vshrn_n_u16(place, 8)));
            }
        }
        sums[1] = vaddq_s16(sums[1], sums[2]);
        sums[0] = vaddq_s16(sums[0], sums[1]);
        for (int octave = 0; octave < 3; octave++) {
            uint16x8_t gains =
                vshll_n_u8(vld1_u8(stapes_comb_gains + STAPES_PITCHES * octave + j), 5);
            int32_t score = vmaxvq_s16(vqrdmulhq_s16(sums[octave], vreinterpretq_s16_u16(gains)));
            if (score > best[octave]) best[octave] = score;
        }
    }
}

static void fine(stapes_i16 *logs, uint32_t rate, stapes_fine_history *history,
                 stapes_fine_sums *sums) {
    int8_t novel[STAPES_FINE_BINS];
    int16x8_t values[STAPES_FINE_BINS / 8], magnitude = vdupq_n_s16(0);
    int32x4_t glide = vdupq_n_s32(0);
    for (int region = 0; region < 4; region++) {
        int32x4_t with_last = vdupq_n_s32(0), with_usual = with_last;
        for (int k = 16 * region; k < 16 * region + 16; k += 8) {
            const int8_t *last = history->last + 1 + k;
            int16x8_t held = vld1q_s16(history->usual + k),
                      usual = vrshlq_s16(held, vdupq_n_s16(-(int16_t)rate)), value, change;
            uint16x8_t around = vdupq_n_u16(0), mean;
            for (int i = 0; i < 7; i++)
                around = vaddq_u16(around, vld1q_u16((const uint16_t *)logs + k + i));
            mean = vshrn_high_n_u32(vshrn_n_u32(vmull_n_u16(vget_low_u16(around), 9363), 16),
                                    vmull_high_n_u16(around, 9363), 16);
            value =
                vsubq_s16(vld1q_s16((const int16_t *)logs + k + 3), vreinterpretq_s16_u16(mean));
            values[k / 8] = value = vmovl_s8(vqrshrn_n_s16(value, 3));
            change = vsubq_s16(value, usual);
            vst1q_s16(history->usual + k, vaddq_s16(held, change));
            vst1_s8(novel + k, vqmovn_s16(change));
            with_last = add_products(with_last, value, vmovl_s8(vld1_s8(last)));
            with_usual = add_products(with_usual, value, usual);
            glide = add_products(glide, value, vsubl_s8(vld1_s8(last - 1), vld1_s8(last + 1)));
            if (region < 2) magnitude = vaddq_s16(magnitude, vabsq_s16(value));
        }
        sums->with_last[region] = vaddvq_s32(with_last);
        sums->with_usual[region] = vaddvq_s32(with_usual);
    }
    for (int v = 0; v < STAPES_FINE_BINS / 8; v++)
        vst1_s8(history->last + 1 + 8 * v, vmovn_s16(values[v]));
    sums->magnitude = vaddvq_s16(magnitude);
    sums->glide = vaddvq_s32(glide);
    combs(novel, sums->combs);
}

const stapes_cues_kernels stapes_neon_cues = {fine};

#endif
