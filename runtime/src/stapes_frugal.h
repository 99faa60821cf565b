/* The frugal frontend's state, tables and kernels. */
#ifndef STAPES_FRUGAL_H
#define STAPES_FRUGAL_H

#include "stapes_cues.h"

#define STAPES_FRAME 256 /* samples at 8 kHz */
#define STAPES_RECENT 6  /* samples that a filter may read before those that it is given */

extern const STAPES_WORD_ALIGNED int16_t stapes_frugal_twiddles[188]; /* cos, sin of j/128 turns */
extern const uint16_t stapes_frugal_cosines[65];                      /* cos of k/256 turns */
extern const uint16_t stapes_frugal_mel[128];                         /* 60 to 3800 Hz */

/* What a filter has found so far in a step. */
typedef struct {
    uint64_t high_energy;
    uint32_t loud; /* nonzero if any low sample is loud */
} stapes_split_sums;

/* Writes `count` samples of the band below 4 kHz, at least one, and adds to `sums`. */
typedef void stapes_split(const int16_t *samples, uint32_t count, int16_t *low,
                          stapes_split_sums *sums);

typedef struct {
    /* Takes two samples for each that it writes. With x[0] the later of them, the low sample is
     * (9 (x[-2] + x[-4]) + 16 x[-3] - x[0] - x[-6]) / 32, rounded and saturated. The high one is
     * x[-3] less the low one, wrapped. */
    stapes_split *decimate;
    /* Replaces each sample by itself less the one before, which must fit 16 bits. Gives the sums of
     * squares of the frame's eighths. */
    void (*differences)(int16_t *frame, int32_t before, uint64_t energies[8]);
    /* As stapes_spectrum_kernels.power, in place, for 256 samples under a Hann window. */
    void (*power)(stapes_u32 *frame, uint32_t shift, uint32_t floor);
} stapes_frugal_kernels;

extern const stapes_frugal_kernels stapes_portable_frugal, stapes_avx2_frugal, stapes_neon_frugal;

#endif
