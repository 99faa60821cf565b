/* What the frontends share: a power spectrum, mel bands and logarithms.
 *
 * The FFT keeps 16-bit values. Each pass sums in 32 bits, rounds once, and preserves energy. No
 * value can then pass the root of the frame's energy, so one shift chosen from that energy uses the
 * whole range, and nothing inside needs a check. */
#ifndef STAPES_SPECTRUM_H
#define STAPES_SPECTRUM_H

#include "stapes_platform.h"

#define STAPES_BINS 256
#define STAPES_MAX_BANDS 64

extern const STAPES_WORD_ALIGNED int16_t stapes_twiddles[380]; /* cos, sin of j/256 turns, x32767 */
extern const uint16_t stapes_cosines[129];                     /* cos of k/512 turns, x32767 */

/* 512 samples in two word-aligned halves. Sample n is weighted by window[n], and sample 256 + n by
 * 16384 - window[n]. The spectrum is that of the products over 2^(shift + 3). */
typedef struct {
    const int16_t *first, *second, *window;
    uint32_t shift; /* 1..20 */
    uint32_t floor; /* added to every bin: 1..2^22 */
} stapes_frame;

/* Triangles between bands + 2 points evenly spaced in mel. Stretch i lies between points i and
 * i + 1: band i rises over it, and band i - 1 falls. The first stretch starts at bin 1. */
typedef struct {
    const uint16_t *positions; /* of each bin, from 0 at the first point to 65535 at the last */
    uint32_t top_bin;          /* the highest that lies before the last point */
#if STAPES_AVX2 || STAPES_NEON
    /* For those two kernels: a row for each number of bands, from the fewest. It has the last bin
     * of each stretch, and then the top bin again. */
    const uint8_t *last_bins;
    uint32_t fewest_bands, row_length;
#endif
} stapes_filterbank;

extern const stapes_filterbank stapes_streaming_bank, stapes_window_bank, stapes_frugal_bank;

typedef struct {
    /* power[1..255] sum to at most 2^30 beside their floors. power[0] is the floor alone. */
    void (*power)(const stapes_frame *frame, stapes_u32 *power);
    /* The log of 1 more than each band's sum. The logs are written from the last band down, so they
     * may lie over the top bins. This and the next may round their count up to a multiple of 8. */
    void (*bands)(const stapes_filterbank *bank, uint32_t count, const stapes_u32 *power,
                  stapes_i16 *logs);
    /* stapes_log2() of each value. */
    void (*logs)(const stapes_u32 *values, uint32_t count, stapes_i16 *logs);
} stapes_spectrum_kernels;

extern const stapes_spectrum_kernels stapes_avx2_spectrum, stapes_neon_spectrum,
    stapes_wasm_spectrum;

/* Each portable table is in its header, so that a build with no other calls the kernels directly.
 */
void stapes_spectrum_power(const stapes_frame *frame, stapes_u32 *power);
void stapes_spectrum_bands(const stapes_filterbank *bank, uint32_t count, const stapes_u32 *power,
                           stapes_i16 *logs);
void stapes_spectrum_logs(const stapes_u32 *values, uint32_t count, stapes_i16 *logs);
static const stapes_spectrum_kernels stapes_portable_spectrum = {
#if STAPES_WITH_STREAMING || STAPES_WITH_WINDOW /* the frugal frontend has a smaller transform */
    .power = stapes_spectrum_power,
#endif
    .bands = stapes_spectrum_bands,
    .logs = stapes_spectrum_logs};

/* The largest g, at most `most`, for which a frame of this energy may be multiplied by 2^g before
 * the FFT. A frame's shift is then 15 - g, for a window whose full height is 16384. */
int32_t stapes_headroom(uint64_t energy, int32_t most);

/* 256 log2(value), within 3, for a value of 1..2^31 - 1. */
int32_t stapes_log2(uint32_t value);

#endif
