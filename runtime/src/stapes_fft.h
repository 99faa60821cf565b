/* The scalar FFT's passes, of which a Cortex-M runs the busiest in assembly. */
#ifndef STAPES_FFT_H
#define STAPES_FFT_H

#include "stapes_assembly.h"
#include "stapes_spectrum.h"

#include <stddef.h>

/* Counts with the bits in reverse order, from `top` down. */
STAPES_INLINE uint32_t stapes_next_reversed(uint32_t value, uint32_t top) {
#if STAPES_DSP
    uint32_t one = 0x80000000u / top;
    __asm__("rbit %0, %0\n add %0, %0, %1\n rbit %0, %0" : "+r"(value) : "rI"(one));
    return value;
#else
    for (; value & top; top >>= 1) value ^= top;
    return value | top;
#endif
}

/* Windows a frame of 512 and does the first pass, which has no twiddles, into bit-reversed order.
 */
void stapes_first_pass(const stapes_frame *frame, stapes_u32 *points);

/* Joins transforms of `span` points, four at a time. There are 4 * span * turn points in all. With
 * the DSP extension, `table` has twiddles that divide a whole turn into as many parts. Elsewhere it
 * has the cosines of stapes_untangle(), from which the twiddles are picked, to spare flash. */
void stapes_next_pass(stapes_u32 *points, uint32_t span, uint32_t turn, const void *table);
#if STAPES_DSP
#define STAPES_PASS_TABLE(twiddles, cosines) twiddles
#else
#define STAPES_PASS_TABLE(twiddles, cosines) cosines
#endif

/* Points k and count - k become the power of the real signal's bins k and count - k. `cosines`
 * divide a quarter turn into count / 2 parts. */
void stapes_untangle(stapes_u32 *points, uint32_t count, const uint16_t *cosines, uint32_t floor);

#if STAPES_DSP || STAPES_THUMB1
/* The assembly loads a frame's first four fields at once. */
typedef char stapes_frame_is_in_order[offsetof(stapes_frame, shift) == 12 ? 1 : -1];

#define STAPES_FIRST_PASS_PARAMETERS                                                               \
    STAPES_UNUSED const stapes_frame *frame, STAPES_UNUSED stapes_u32 *points
#define STAPES_NEXT_PASS_PARAMETERS                                                                \
    STAPES_UNUSED stapes_u32 *points, STAPES_UNUSED uint32_t span, STAPES_UNUSED uint32_t turn,    \
        STAPES_UNUSED const void *table
#endif

#endif
