/* The streaming frontend's tables and kernels. */
#ifndef STAPES_STREAMING_H
#define STAPES_STREAMING_H

#include "stapes_frontend.h"

#define STAPES_STEP 256
#define STAPES_LOUD 16384   /* from -LOUD to LOUD - 1, differences of samples fit 16 bits */
#define STAPES_FINE_BINS 64 /* from bin 1 */
#define STAPES_PITCHES 16   /* in each of three octaves from 75 Hz */
#define STAPES_HARMONICS 28 /* enough for the lowest pitch, and a multiple of four */

extern const STAPES_WORD_ALIGNED int16_t stapes_streaming_hann[256];  /* the first half, x16384 */
extern const uint16_t stapes_streaming_mel[256];                      /* 60 to 7800 Hz */
extern const uint16_t stapes_streaming_pitches[STAPES_PITCHES];       /* in bins, x256 */
extern const uint8_t stapes_streaming_comb_gains[3 * STAPES_PITCHES]; /* 256 / sqrt(teeth) */

/* The fine structure F is each bin's log power less the mean of the seven around it, x32 in int8.
 */
typedef struct {
    int16_t last[1 + STAPES_FINE_BINS + 1]; /* F one step ago, between zeros */
    int16_t usual[STAPES_FINE_BINS];        /* eight times F's running mean */
} stapes_fine_history;

typedef struct {
    int32_t with_last[4], with_usual[4]; /* sums of F times each, over 16 bins at a time */
    int32_t magnitude;                   /* the sum of |F| over the first 32 */
    int32_t glide;                       /* the sum of F times the slope of the last F */
    int32_t combs[3]; /* each octave's best sum of F less its running mean, times gain / 1024 */
} stapes_fine_sums;

typedef struct {
    /* out[n] = samples[n] - samples[n - 1], wrapped, with `before` ahead of the first. Returns 1 if
     * `before` or any of `samples` is loud, or else 0. */
    int (*differences)(const int16_t *samples, int32_t before, uint32_t count, int16_t *out);
    /* The sums of squares of a step's four quarters. */
    void (*energies)(const int16_t *step, uint64_t energies[4]);
    /* `logs` are those of bins -2 to 67. */
    void (*fine)(const stapes_i16 *logs, stapes_fine_history *history, stapes_fine_sums *sums);
} stapes_streaming_kernels;

extern const stapes_streaming_kernels stapes_portable_streaming, stapes_avx2_streaming,
    stapes_neon_streaming;

#endif
