/* Small steps of arithmetic whose best form depends on the processor. A pair is two int16 in one
 * word, the first in the low half. */
#ifndef STAPES_PAIRS_H
#define STAPES_PAIRS_H

#include "stapes_dsp.h"

STAPES_INLINE int32_t stapes_low(uint32_t pair) { return (int16_t)pair; }
STAPES_INLINE int32_t stapes_high(uint32_t pair) { return (int32_t)pair >> 16; }

/* A value times the top byte of `weight`, over 256. */
STAPES_INLINE uint32_t stapes_share(uint32_t value, uint32_t weight) {
#if STAPES_THUMB1
    return (value >> 8) * (weight >> 24) + ((uint8_t)value * (weight >> 24) >> 8);
#else
    return (uint32_t)((uint64_t)value * (weight & 0xFF000000u) >> 32);
#endif
}

#if STAPES_DSP

STAPES_INLINE uint32_t stapes_add_tops_squared(uint32_t a, uint32_t b, uint32_t total) {
    return stapes_smlatt(a, a, stapes_smlatt(b, b, total));
}

STAPES_INLINE uint64_t stapes_add_squares(uint32_t pair, uint64_t total) {
    __asm__("smlald %Q0, %R0, %1, %1" : "+r"(total) : "r"(pair));
    return total;
}

/* Replaces each of a pair by itself less the sample before, and moves `before` on. */
STAPES_INLINE uint64_t stapes_add_differences_squared(stapes_u32 *pair, int32_t *before,
                                                      uint64_t total) {
    uint32_t samples = *pair, found;
    __asm__("pkhbt %0, %2, %1, lsl #16\n ssub16 %0, %1, %0"
            : "=&r"(found)
            : "r"(samples), "r"(*before)
            : "cc");
    *before = stapes_high(samples);
    return stapes_add_squares(*pair = found, total);
}

#else

STAPES_INLINE uint32_t stapes_add_tops_squared(uint32_t a, uint32_t b, uint32_t total) {
    return total + (uint32_t)(stapes_high(a) * stapes_high(a)) +
           (uint32_t)(stapes_high(b) * stapes_high(b));
}

STAPES_INLINE uint64_t stapes_add_squares(uint32_t pair, uint64_t total) {
    return total + stapes_add_tops_squared(pair, pair << 16, 0);
}

STAPES_INLINE uint64_t stapes_add_differences_squared(stapes_u32 *pair, int32_t *before,
                                                      uint64_t total) {
    int32_t first = stapes_low(*pair) - *before, second = stapes_high(*pair) - stapes_low(*pair);
    *before = stapes_high(*pair);
    ((stapes_i16 *)pair)[0] = (int16_t)first;
    ((stapes_i16 *)pair)[1] = (int16_t)second;
    return total + (uint32_t)(first * first + second * second);
}

#endif
#endif
