/* The streaming frontend's tables and cues. */
#ifndef STAPES_STREAMING_H
#define STAPES_STREAMING_H

#include "stapes_frontend.h"

#define STAPES_STEP 256
#define STAPES_FINE_BINS 64

extern const STAPES_WORD_ALIGNED int16_t stapes_streaming_hann[256]; /* the first half, x16384 */
extern const uint16_t stapes_streaming_mel[256];                     /* 60 to 7800 Hz */
extern const uint16_t stapes_streaming_block_weights[8]; /* most of hann^2 in 32 samples, x256 */
extern const uint16_t stapes_streaming_pitches[48];
extern const uint8_t stapes_streaming_comb_gains[27];

#endif
