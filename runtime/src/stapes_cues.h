/* What the streaming and frugal frontends share: the features of one step's spectrum, which are
 * log-mel bands less their running means, then the cues. ../frontends.md gives the formulas. Logs
 * are in units of 1/256, and running values of them in 1/65536. */
#ifndef STAPES_CUES_H
#define STAPES_CUES_H

#include "stapes_frontend.h"

#define STAPES_MIN_CUED_BANDS 4
#define STAPES_MAX_CUED_BANDS 40
#define STAPES_LOUD 16384   /* from -LOUD to LOUD - 1, differences of samples fit 16 bits */
#define STAPES_FINE_BINS 64 /* from bin 1 */
#define STAPES_PITCHES 16   /* in each of three octaves from 75 Hz */
#define STAPES_HARMONICS 28 /* enough for the lowest pitch, and a multiple of four */

extern const uint16_t stapes_pitches[STAPES_PITCHES];       /* in bins, x256 */
extern const uint8_t stapes_comb_gains[3 * STAPES_PITCHES]; /* 256 / sqrt(teeth) */

/* The fine structure F is each bin's log power less the mean of the seven around it, x32 in int8.
 */
typedef struct {
    int8_t last[1 + STAPES_FINE_BINS + 1]; /* F one step ago, between zeros */
    int16_t usual[STAPES_FINE_BINS];       /* F's running mean, x2^rate */
} stapes_fine_history;

typedef struct STAPES_MAY_ALIAS {
    int32_t with_last[4], with_usual[4]; /* sums of F times each, over 16 bins at a time */
    int32_t magnitude;                   /* the sum of |F| over the first 32 */
    int32_t glide;                       /* the sum of F times the slope of the last F */
    int32_t combs[3]; /* each octave's best sum of F less its running mean, times gain / 1024 */
} stapes_fine_sums;

typedef struct {
    /* `logs` are those of bins -2 to 67, and may be written over. F's running mean moves by
     * 1/2^rate, which is 1/4 or 1/8.
     */
    void (*fine)(stapes_i16 *logs, uint32_t rate, stapes_fine_history *history,
                 stapes_fine_sums *sums);
} stapes_cues_kernels;

extern const stapes_cues_kernels stapes_avx2_cues, stapes_neon_cues, stapes_wasm_cues;

void stapes_fine(stapes_i16 *logs, uint32_t rate, stapes_fine_history *history,
                 stapes_fine_sums *sums);
static const stapes_cues_kernels stapes_portable_cues = {stapes_fine};

/* What the features remember. It ends a state, and an int32 mean for each band follows it. */
typedef struct {
    int32_t peak, floor;
    uint16_t per_band; /* 65536 / bands, or 0 before the first step */
    stapes_fine_history history;
} stapes_trackers;

/* What a frontend tells of a step, beside its spectrum. */
typedef struct {
    const stapes_filterbank *bank;
    int32_t gain;      /* the frame was multiplied by 2^gain */
    int32_t onset;     /* twice the log energy of the newest 8 ms, less those of the two before */
    int32_t overloads; /* of 256 samples */
    int32_t high_band; /* the log of the frugal frontend's last band */
} stapes_measures;

/* The size of a state whose last member is the trackers, or 0 for settings out of range. */
STAPES_INLINE size_t stapes_cued_size(const stapes_frontend_settings *s, uint32_t step_samples,
                                      size_t state_size) {
    if (s->bands < STAPES_MIN_CUED_BANDS || s->bands > STAPES_MAX_CUED_BANDS ||
        s->step_samples != step_samples || s->context_samples != 512)
        return 0;
    return state_size + s->bands * sizeof(int32_t);
}

STAPES_INLINE int stapes_is_loud(int32_t sample) {
    return (uint32_t)(sample + STAPES_LOUD) >= 2 * STAPES_LOUD;
}

/* The limit is below full scale, so that clipping still shows after resampling. */
STAPES_INLINE int stapes_overloads(int32_t sample) {
    return (uint32_t)(sample + 28672) > 2 * 28672;
}

/* A bound on the part that half of a frame has in the frame's energy, from the energies of its
 * quarters. From the edge inward, the squared window stays under 1/32, 1/4, 1 and 1. */
STAPES_INLINE uint64_t stapes_windowed_energy(uint64_t edge, uint64_t next, uint64_t inner_two) {
    return (((edge >> 3) + next) >> 2) + inner_two;
}

#define STAPES_MAX_GAIN 8

/* The floor of 4 under every bin, for a frame that is multiplied by 2^gain. */
STAPES_INLINE uint32_t stapes_power_floor(int32_t gain) {
    return gain > 3 ? 1u << (2 * gain - 6) : 1;
}

/* 256 log2(1 + energy / 32), for an energy below 2^39. */
int32_t stapes_log_energy(uint64_t energy);

/* The step's features, which are written over `power`. */
const int8_t *stapes_cued_features(const stapes_frontend *frontend, stapes_trackers *trackers,
                                   const stapes_measures *measures, stapes_u32 *power);

#endif
