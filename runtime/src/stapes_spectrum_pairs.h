/* Arithmetic on two int16 in one word, the first in the low half. With Arm's DSP extension each of
 * these is one instruction. Totals are unsigned because they may wrap on the way to a result. */
#ifndef STAPES_SPECTRUM_PAIRS_H
#define STAPES_SPECTRUM_PAIRS_H

#include "stapes_dsp.h"

STAPES_INLINE int32_t stapes_low(uint32_t pair) { return (int16_t)pair; }
STAPES_INLINE int32_t stapes_high(uint32_t pair) { return (int32_t)pair >> 16; }

#if STAPES_DSP

STAPES_INLINE uint32_t stapes_dot(uint32_t a, uint32_t b, uint32_t total) {
    return __builtin_constant_p(total) && total == 0 ? stapes_smuad(a, b)
                                                     : stapes_smlad(a, b, total);
}

STAPES_INLINE uint32_t stapes_cross(uint32_t a, uint32_t b, uint32_t total) {
    return __builtin_constant_p(total) && total == 0 ? stapes_smusdx(a, b)
                                                     : stapes_smlsdx(a, b, total);
}

STAPES_INLINE void stapes_store_tops(stapes_u32 *pair, uint32_t first, uint32_t second) {
    *pair = stapes_tops(first, second);
}

STAPES_INLINE uint64_t stapes_add_squares(uint32_t pair, uint64_t total) {
    __asm__("smlald %Q0, %R0, %1, %1" : "+r"(total) : "r"(pair));
    return total;
}

#else

STAPES_INLINE uint32_t stapes_dot(uint32_t a, uint32_t b, uint32_t total) {
    return total + (uint32_t)(stapes_low(a) * stapes_low(b)) +
           (uint32_t)(stapes_high(a) * stapes_high(b));
}

STAPES_INLINE uint32_t stapes_cross(uint32_t a, uint32_t b, uint32_t total) {
    return total + (uint32_t)(stapes_low(a) * stapes_high(b)) -
           (uint32_t)(stapes_high(a) * stapes_low(b));
}

STAPES_INLINE uint64_t stapes_add_squares(uint32_t pair, uint64_t total) {
    return total + stapes_dot(pair, pair, 0);
}

/* Stores the top halves of two totals as a pair. */
STAPES_INLINE void stapes_store_tops(stapes_u32 *pair, uint32_t first, uint32_t second) {
    ((stapes_u16 *)pair)[0] = (uint16_t)(first >> 16);
    ((stapes_u16 *)pair)[1] = (uint16_t)(second >> 16);
}

#endif
#endif
