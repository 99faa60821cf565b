/* The portable kernels of the cues. Each loop is short, to fit the registers of a Cortex-M0. */
#include "stapes_cues.h"

/* Leaves F at the start of `logs`. */
static STAPES_NOINLINE void fine_structure(stapes_u16 *logs) {
    const stapes_u16 *end = logs + STAPES_FINE_BINS;
    int32_t around = 0;
    for (int k = 0; k < 6; k++) around += logs[k];
    do {
        int32_t mean = (around += logs[6]) * 9363 >> 16;
        around -= logs[0];
        logs[0] = (uint16_t)stapes_saturate8((logs[3] - mean + 4) >> 3);
    } while (++logs != end);
}

STAPES_INLINE int32_t magnitude(const stapes_i16 *values) {
    const stapes_i16 *end = values + 32;
    int32_t total = 0;
    do total += *values < 0 ? -*values : *values;
    while (++values != end);
    return total;
}

STAPES_INLINE int32_t glide(const stapes_i16 *values, const int8_t *last) {
    const stapes_i16 *end = values + STAPES_FINE_BINS;
    int32_t total = 0;
    do total += *values * (last[0] - last[2]), last++;
    while (++values != end);
    return total;
}

/* Sums F times the last F over 16 bins, and keeps F for the next step. */
static STAPES_NOINLINE int32_t with_last(const stapes_i16 *values, int8_t *last) {
    const stapes_i16 *end = values + 16;
    int32_t total = 0;
    do {
        int32_t value = *values++;
        total += value * *last;
        *last++ = (int8_t)value;
    } while (values != end);
    return total;
}

/* Sums F times its running mean over 16 bins, gives their difference, and moves the mean. */
static STAPES_NOINLINE int32_t with_usual(const stapes_i16 *values, int16_t *held, int8_t *novel,
                                          uint32_t rate) {
    const stapes_i16 *end = values + 16;
    int32_t total = 0;
    if (!STAPES_WITH_STREAMING) rate = 2;
    do {
        int32_t value = *values++, before = *held, usual = (before + (1 << rate >> 1)) >> rate;
        total += value * usual;
        value -= usual;
        *held++ = (int16_t)(before + value);
        *novel++ = stapes_saturate8(value);
    } while (values != end);
    return total;
}

/* A pitch's even harmonics are those of its octave, so one walk serves three combs. `novel` starts
 * at bin 1, and is zero beyond the fine bins. */
STAPES_INLINE void comb(const int8_t *novel, uint32_t j, int32_t best[3]) {
    const uint8_t *gains = stapes_comb_gains + j;
    uint32_t pitch = stapes_pitches[j], place = pitch - 128;
    int32_t odd = 0, even = 0, fourth = 0;
    do {
        odd += novel[place >> 8], place += pitch;
        even += novel[place >> 8], place += pitch;
        odd += novel[place >> 8], place += pitch;
        fourth += novel[place >> 8], place += pitch;
    } while (place < 256 * STAPES_FINE_BINS);
    even += fourth;
    odd += even;
    if ((odd *= gains[0]) > best[0]) best[0] = odd;
    if ((even *= gains[STAPES_PITCHES]) > best[1]) best[1] = even;
    if ((fourth *= gains[2 * STAPES_PITCHES]) > best[2]) best[2] = fourth;
}

void stapes_fine(stapes_i16 *logs, uint32_t rate, stapes_fine_history *history,
                 stapes_fine_sums *sums) {
    int8_t *novel = (int8_t *)logs; /* it trails the values that are still to be read */
    fine_structure((stapes_u16 *)logs);
    sums->magnitude = magnitude(logs);
    sums->glide = glide(logs, history->last);
    for (int region = 0; region < 4; region++) {
        const int k = 16 * region;
        sums->with_last[region] = with_last(logs + k, history->last + 1 + k);
        sums->with_usual[region] = with_usual(logs + k, history->usual + k, novel + k, rate);
    }
    stapes_fill(novel + STAPES_FINE_BINS, 0, 16);
    sums->combs[0] = sums->combs[1] = sums->combs[2] = INT32_MIN;
    for (uint32_t j = 0; j < STAPES_PITCHES; j++) comb(novel, j, sums->combs);
    for (int octave = 0; octave < 3; octave++)
        sums->combs[octave] = (sums->combs[octave] + 512) >> 10;
}
