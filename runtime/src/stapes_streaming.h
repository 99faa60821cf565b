/* The streaming frontend's tables and kernels. */
#ifndef STAPES_STREAMING_H
#define STAPES_STREAMING_H

#include "stapes_cues.h"

#define STAPES_STEP 256

extern const STAPES_WORD_ALIGNED int16_t stapes_streaming_hann[256]; /* the first half, x16384 */

typedef struct {
    /* out[n] = samples[n] - samples[n - 1], wrapped, with `before` ahead of the first. Returns 1 if
     * `before` or any of `samples` is loud, or else 0. */
    int (*differences)(const int16_t *samples, int32_t before, uint32_t count, int16_t *out);
    /* The sums of squares of a step's four quarters. */
    void (*energies)(const int16_t *step, uint64_t energies[4]);
} stapes_streaming_kernels;

extern const stapes_streaming_kernels stapes_portable_streaming, stapes_avx2_streaming,
    stapes_neon_streaming, stapes_wasm_streaming;

#endif
