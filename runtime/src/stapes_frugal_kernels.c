/* The portable kernels of the frugal frontend. */
#include "stapes_frugal.h"

#include "stapes_fft.h"
#include "stapes_pairs.h"

#if !STAPES_THUMB1 && !(STAPES_DSP && defined(__ARM_FEATURE_UNALIGNED))
/* With s the sum of two neighbouring odd samples, and 2 for rounding, the odd samples' part of the
 * total is 10 s' - s - s'', where s' and s'' are the sums before. */
void stapes_decimate(const int16_t *x, uint32_t count, int16_t *out, stapes_split_sums *sums) {
    int32_t odd = x[-1], last_sum = odd + x[-3] + 2, ahead = 10 * last_sum - (x[-3] + x[-5] + 2);
    const int16_t *end = out + count;
    uint64_t energy = sums->high_energy;
    do {
        int32_t sum = x[1] + odd + 2, low = (16 * x[-2] + ahead - sum) >> 5, high;
        odd = x[1];
        ahead = 10 * sum - last_sum;
        last_sum = sum;
        if (stapes_is_loud(low)) {
            sums->loud = 1;
            if ((int16_t)low != low) low = (low >> 31) ^ 32767;
        }
        high = (int16_t)(x[-2] - low);
        energy += (uint32_t)(high * high);
        *out++ = (int16_t)low;
        x += 2;
    } while (out != end);
    sums->high_energy = energy;
}
#endif

void stapes_frugal_differences(int16_t *frame, int32_t before, uint64_t energies[8]) {
    stapes_u32 *pairs = (stapes_u32 *)(void *)frame;
    for (const uint64_t *last = energies + 8; energies != last; energies++) {
        const stapes_u32 *end = pairs + STAPES_FRAME / 16;
        uint64_t energy = 0;
        do energy = stapes_add_differences_squared(pairs, &before, energy);
        while (++pairs != end);
        *energies = energy;
    }
}

#if !STAPES_DSP && !STAPES_THUMB1
void stapes_join_halves(stapes_u32 *points, const uint16_t *cosines, uint32_t shift) {
    stapes_i16 *frame = (stapes_i16 *)points;
    for (int n = 0; n < STAPES_FRAME / 2; n++) {
        int32_t weight = 8192 + (n < 64 ? -(cosines[n] >> 2) : cosines[128 - n] >> 2);
        int32_t early = frame[n] * weight + (1 << (shift - 1));
        int32_t late = frame[n + STAPES_FRAME / 2] * (16384 - weight);
        frame[n] = (int16_t)((early + late) >> shift);
        frame[n + STAPES_FRAME / 2] = (int16_t)((early - late) >> shift);
    }
}
#endif

STAPES_INLINE void swap(stapes_u32 *a, stapes_u32 *b) {
    uint32_t held = *a;
    *a = *b;
    *b = held;
}

/* Swaps each point with the one whose index has its seven bits reversed. The loop counts through
 * the five in the middle. */
static STAPES_NOINLINE void reverse_order(stapes_u32 *points) {
    uint32_t i = 0, j = 0;
    do {
        stapes_u32 *a = points + i, *b = points + j;
        swap(a + 1, b + 64);
        if (i < j) swap(a, b), swap(a + 65, b + 65);
        j = stapes_next_reversed(j, 32);
    } while ((i += 2) != 64);
}

void stapes_frugal_power(stapes_u32 *frame, uint32_t shift, uint32_t floor) {
    stapes_join_halves(frame, stapes_frugal_cosines, shift);
    reverse_order(frame);
    for (uint32_t span = 2, turn = 16; turn > 0; span *= 4, turn /= 4)
        stapes_next_pass(frame, span, turn,
                         STAPES_PASS_TABLE(stapes_frugal_twiddles, stapes_frugal_cosines));
    stapes_untangle(frame, STAPES_FRAME / 2, stapes_frugal_cosines, floor);
}
