/* The portable kernels of the frugal frontend. */
#include "stapes_frugal.h"

#include "stapes_fft.h"

static void decimate(const int16_t *x, uint32_t count, int16_t *out, stapes_split_sums *sums) {
    for (; count > 0; count--, x += 2) {
        int32_t low = (9 * (x[-1] + x[-3]) + 16 * x[-2] - x[1] - x[-5] + 16) >> 5, high;
        if ((uint32_t)(low + STAPES_LOUD) >= 2 * STAPES_LOUD) {
            sums->loud = 1;
            if ((int16_t)low != low) low = (low >> 31) ^ 32767;
        }
        *out++ = (int16_t)low;
        high = (int16_t)(x[-2] - low);
        sums->high_energy += (uint32_t)(high * high);
    }
}

static void differences(int16_t *frame, int32_t before, uint64_t energies[8]) {
    for (int eighth = 0; eighth < 8; eighth++) {
        uint64_t energy = 0;
        for (int n = 0; n < STAPES_FRAME / 8; n++) {
            int32_t difference = *frame - before;
            before = *frame;
            *frame++ = (int16_t)difference;
            energy += (uint32_t)(difference * difference);
        }
        energies[eighth] = energy;
    }
}

/* Windows the frame, and joins each sample with the one half a frame later. */
static void first_pass(stapes_i16 *frame, uint32_t shift) {
    for (int n = 0; n < STAPES_FRAME / 2; n++) {
        int32_t weight = n <= 64 ? 8192 - (stapes_frugal_cosines[n] >> 2)
                                 : 8192 + (stapes_frugal_cosines[128 - n] >> 2);
        int32_t early = frame[n] * weight + (1 << (shift - 1));
        int32_t late = frame[n + 128] * (16384 - weight);
        frame[n] = (int16_t)((early + late) >> shift);
        frame[n + 128] = (int16_t)((early - late) >> shift);
    }
}

STAPES_INLINE void swap(stapes_u32 *a, stapes_u32 *b) {
    uint32_t held = *a;
    *a = *b;
    *b = held;
}

/* Swaps each point with the one whose index has its seven bits reversed. The loop counts through
 * the five in the middle. */
static void reverse_order(stapes_u32 *points) {
    for (uint32_t i = 0, j = 0; i < 64; i += 2, j = stapes_next_reversed(j, 32)) {
        swap(points + i + 1, points + j + 64);
        if (i < j) swap(points + i, points + j), swap(points + i + 65, points + j + 65);
    }
}

static void power(stapes_u32 *frame, uint32_t shift, uint32_t floor) {
    first_pass((stapes_i16 *)frame, shift);
    reverse_order(frame);
    for (uint32_t span = 2, turn = 16; turn > 0; span *= 4, turn /= 4)
        stapes_next_pass(frame, span, turn,
                         (const stapes_u32 *)(const void *)stapes_frugal_twiddles);
    stapes_untangle(frame, STAPES_FRAME / 2, stapes_frugal_cosines, floor);
}

const stapes_frugal_kernels stapes_portable_frugal = {decimate, differences, power};
