/* The frugal frontend's state, tables and kernels. */
#ifndef STAPES_FRUGAL_H
#define STAPES_FRUGAL_H

#include "stapes_cues.h"

#define STAPES_FRAME 256 /* samples at 8 kHz */
#define STAPES_RECENT 6  /* samples that a filter may read before those that it is given */

extern const STAPES_WORD_ALIGNED int16_t stapes_frugal_twiddles[188]; /* cos, sin of j/128 turns */
extern const STAPES_WORD_ALIGNED int16_t stapes_frugal_hann[128];     /* the first half, x16384 */
extern const uint16_t stapes_frugal_cosines[65];                      /* cos of k/256 turns */

/* What a filter has found so far in a step. The assembly knows where each field lies. */
typedef struct {
    uint64_t high_energy;
    uint32_t loud; /* nonzero if any low sample is loud */
    uint32_t unused;
} stapes_split_sums;

/* Writes `count` samples of the band below 4 kHz, at least one, and adds to `sums`. */
typedef void stapes_split(const int16_t *samples, uint32_t count, int16_t *low,
                          stapes_split_sums *sums);

typedef struct {
    /* Takes two samples for each that it writes. The first is (9 (x[-1] + x[-3]) + 16 x[-2] - x[1]
     * - x[-5]) / 32, rounded and saturated. The high sample is x[-2] less the low one, wrapped. */
    stapes_split *decimate;
    /* Replaces each sample by itself less the one before, which must fit 16 bits. Gives the sums of
     * squares of the frame's eighths. */
    void (*differences)(int16_t *frame, int32_t before, uint64_t energies[8]);
    /* As stapes_spectrum_kernels.power, in place, for 256 samples under a Hann window. */
    void (*power)(stapes_u32 *frame, uint32_t shift, uint32_t floor);
} stapes_frugal_kernels;

extern const stapes_frugal_kernels stapes_avx2_frugal, stapes_neon_frugal, stapes_wasm_frugal;

/* For samples at 8 kHz. The first high sample is (120 x[-3] - 85 (x[-2] + x[-4]) + 28 (x[-1] +
 * x[-5]) - 3 (x[0] + x[-6])) / 1024, rounded. The low one is x[-3] less that, saturated. They are
 * not in the tables, so that a firmware links them only if it takes that rate. */
stapes_split stapes_portable_split_8khz, stapes_avx2_split_8khz, stapes_neon_split_8khz,
    stapes_wasm_split_8khz;

/* The parts of the scalar kernels that a Cortex-M runs in assembly. The second is the FFT's first
 * pass: it windows the frame, and joins each sample with the one half a frame later. To spare
 * flash, it works out the window from the cosines. */
stapes_split stapes_decimate;
void stapes_join_halves(stapes_u32 *points, const uint16_t *cosines, uint32_t shift);

void stapes_frugal_differences(int16_t *frame, int32_t before, uint64_t energies[8]);
void stapes_frugal_power(stapes_u32 *frame, uint32_t shift, uint32_t floor);
static const stapes_frugal_kernels stapes_portable_frugal = {
    stapes_decimate, stapes_frugal_differences, stapes_frugal_power};

#if STAPES_DSP || STAPES_THUMB1
#define STAPES_DECIMATE_PARAMETERS                                                                 \
    STAPES_UNUSED const int16_t *x, STAPES_UNUSED uint32_t count, STAPES_UNUSED int16_t *out,      \
        STAPES_UNUSED stapes_split_sums *sums
#define STAPES_JOIN_HALVES_PARAMETERS                                                              \
    STAPES_UNUSED stapes_u32 *points, STAPES_UNUSED const uint16_t *cosines,                       \
        STAPES_UNUSED uint32_t shift
#endif

typedef struct {
    stapes_frontend common;
    stapes_split_sums sums;
    int16_t joined[2 * STAPES_RECENT]; /* the last samples taken, and room for the next */
    int16_t before_frame;              /* the last low sample of the step before */
    union {
        int16_t samples[STAPES_FRAME];
        uint32_t bins[STAPES_FRAME / 2];
    } frame;
    stapes_trackers trackers;
} stapes_frugal_state;

/* The methods that do not depend on the rate of the samples. */
size_t stapes_frugal_size(const stapes_frontend_settings *settings);
const int8_t *stapes_frugal_step(stapes_frontend *frontend);

/* Runs a filter that takes 2^halving samples for each that it writes. The first few read from
 * both sides of the block's start, so they run on a joined copy. */
STAPES_INLINE void stapes_take_through(stapes_split *split, uint32_t halving,
                                       stapes_frugal_state *state, const int16_t *samples,
                                       uint32_t count) {
    int16_t *next = state->joined + STAPES_RECENT,
            *low = state->frame.samples + state->common.pending / 2;
    uint32_t odd = state->common.pending & 1, all = (count + odd) >> halving;
    uint32_t head = count < STAPES_RECENT ? count : STAPES_RECENT, early = (head + odd) >> halving;
    if (!state->common.has_sample) {
        for (int n = 0; n < STAPES_RECENT; n++) state->joined[n] = samples[0];
        state->before_frame = samples[0];
    }
    if (state->common.pending == 0) state->sums.high_energy = state->sums.loud = 0;
    for (uint32_t n = 0; n < head; n++) next[n] = samples[n];
    if (early) split(next - odd, early, low, &state->sums);
    if (all > early) split(samples + STAPES_RECENT - odd, all - early, low + early, &state->sums);
    samples = (count > head ? samples : next) + count - STAPES_RECENT;
    for (int n = 0; n < STAPES_RECENT; n++) state->joined[n] = samples[n];
}

#endif
