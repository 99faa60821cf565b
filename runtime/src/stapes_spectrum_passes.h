/* The FFT's passes, which a Cortex-M runs in assembly. */
#ifndef STAPES_SPECTRUM_PASSES_H
#define STAPES_SPECTRUM_PASSES_H

#include "stapes_spectrum.h"

#include <stddef.h>

/* Windows the frame and does the first pass, which has no twiddles, into digit-reversed order. */
void stapes_first_pass(const stapes_frame *frame, stapes_u32 *points);

/* Joins transforms of `span` points, four at a time. `turn` is 64 / span. */
void stapes_next_pass(stapes_u32 *points, uint32_t span, uint32_t turn, const stapes_u32 *twiddles);

#if STAPES_DSP || STAPES_THUMB1
/* The assembly loads a frame's first four fields at once. */
typedef char stapes_frame_is_in_order[offsetof(stapes_frame, shift) == 12 ? 1 : -1];

#define STAPES_NAKED __attribute__((naked, noinline))
#define STAPES_UNUSED __attribute__((unused))
#define STAPES_FIRST_PASS_PARAMETERS                                                               \
    STAPES_UNUSED const stapes_frame *frame, STAPES_UNUSED stapes_u32 *points
#define STAPES_NEXT_PASS_PARAMETERS                                                                \
    STAPES_UNUSED stapes_u32 *points, STAPES_UNUSED uint32_t span, STAPES_UNUSED uint32_t turn,    \
        STAPES_UNUSED const stapes_u32 *twiddles
#endif

#endif
