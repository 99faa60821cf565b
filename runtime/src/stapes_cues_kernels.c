/* The portable kernels of the cues. */
#include "stapes_cues.h"

#include <string.h>

/* A pitch's even harmonics are those of its octave, so one walk serves three combs. `novel` is
 * indexed by bin, and is zero beyond the fine bins. */
static STAPES_NOINLINE void comb(const int8_t *novel, uint32_t pitch, int32_t sums[3]) {
    uint32_t place = 128 + pitch;
    int32_t odd = 0, even = 0, fourth = 0;
    do {
        odd += novel[place >> 8], place += pitch;
        even += novel[place >> 8], place += pitch;
        odd += novel[place >> 8], place += pitch;
        fourth += novel[place >> 8], place += pitch;
    } while (place >> 8 <= STAPES_FINE_BINS);
    sums[0] = odd + even + fourth;
    sums[1] = even + fourth;
    sums[2] = fourth;
}

static STAPES_NOINLINE void combs(const int8_t *novel, int32_t best[3]) {
    best[0] = best[1] = best[2] = INT32_MIN;
    for (uint32_t j = 0; j < STAPES_PITCHES; j++) {
        const uint8_t *gains = stapes_comb_gains + j;
        int32_t sums[3];
        comb(novel, stapes_pitches[j], sums);
        for (uint32_t octave = 0; octave < 3; octave++) {
            int32_t score = (sums[octave] * gains[STAPES_PITCHES * octave] + 512) >> 10;
            if (score > best[octave]) best[octave] = score;
        }
    }
}

static void fine(const stapes_i16 *logs, uint32_t rate, stapes_fine_history *history,
                 stapes_fine_sums *sums) {
    int8_t novel[1 + STAPES_FINE_BINS + 15];
    int32_t around = 0, below = 0, magnitude = 0, glide = 0;
    for (uint32_t k = 0; k < 6; k++) around += logs[k];
    for (uint32_t k = 0, region = 0; region < 4; region++) {
        int32_t with_last = 0, with_usual = 0;
        do {
            int32_t last = history->last[k + 1],
                    usual = ((history->usual[k] >> (rate - 1)) + 1) >> 1, value;
            around += logs[k + 6];
            value = stapes_saturate8((logs[k + 3] - (around * 9363 >> 16) + 4) >> 3);
            around -= logs[k];
            history->last[k + 1] = (int16_t)value;
            history->usual[k] = (int16_t)(history->usual[k] + value - usual);
            novel[k + 1] = stapes_saturate8(value - usual);
            with_last += value * last;
            with_usual += value * usual;
            glide += value * (below - history->last[k + 2]);
            magnitude += value < 0 ? -value : value;
            below = last;
        } while (++k % 16);
        sums->with_last[region] = with_last;
        sums->with_usual[region] = with_usual;
        if (region == 1) sums->magnitude = magnitude;
    }
    sums->glide = glide;
    memset(novel + 1 + STAPES_FINE_BINS, 0, 15);
    combs(novel, sums->combs);
}

const stapes_cues_kernels stapes_portable_cues = {fine};
