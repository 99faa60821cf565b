/* One step's features, from its spectrum and what the trackers remember. */
#include "stapes_cues.h"

/* Where each cue lies, after the bands. */
enum {
    CUE_LASTING = 0, /* one for each 16 of the fine bins */
    CUE_HELD = 4,    /* likewise */
    CUE_DEPTH = 8,
    CUE_GLIDE,
    CUE_NEW_PITCH, /* one for each of three octaves */
    CUE_BELOW_PEAK = CUE_NEW_PITCH + 3,
    CUE_ABOVE_FLOOR,
    CUE_ONSET,
    CUE_LEVEL = STAPES_LEVEL_CUE,
    CUE_OVERLOAD
};

/* 1 if steps last 32 ms and not 16. Trackers then move twice as far in each. */
STAPES_INLINE uint32_t pace(const stapes_frontend *frontend) {
    return !STAPES_WITH_STREAMING || frontend->settings.family == STAPES_FRUGAL;
}

static STAPES_NOINLINE int8_t code(int32_t value, int shift) {
    return stapes_saturate8(((value >> (shift - 1)) + 1) >> 1);
}

int32_t stapes_log_energy(uint64_t energy) {
    int loud = (energy += 32) >> 31 != 0;
    return stapes_log2((uint32_t)(loud ? energy >> 8 : energy)) + 256 * (8 * loud - 5);
}

/* The log of the power of the speech band. */
STAPES_INLINE int32_t speech_level(const stapes_u32 *power) {
    uint32_t sum = 0;
    for (const stapes_u32 *bins = power + 99; bins != power + 3; bins -= 16) {
        sum >>= 1;
        for (int k = -16; k < 0; k += 2) sum += bins[k] + bins[k + 1];
    }
    return stapes_log2(sum);
}

/* With no divide. */
STAPES_INLINE uint16_t share_of_65536(uint32_t bands) {
    uint32_t share = 0;
    for (uint32_t bit = 65536 / STAPES_MIN_CUED_BANDS; bit; bit >>= 1)
        if ((share + bit) * bands <= 65536) share += bit;
    return (uint16_t)share;
}

/* `offset` is what each of `logs` lacks. */
STAPES_INLINE void band_features(stapes_trackers *trackers, uint32_t faster, const stapes_i16 *logs,
                                 uint32_t bands, int32_t offset, int8_t *features) {
    int32_t *means = (int32_t *)(trackers + 1), overall = 0;
    uint32_t rate = 5 - faster;
    if (!trackers->per_band) trackers->per_band = share_of_65536(bands), rate = 0;
    for (uint32_t b = 0; b < bands; b++) {
        means[b] += (256 * (logs[b] + offset) - means[b]) >> rate;
        overall += means[b];
    }
    overall = (overall >> 8) * trackers->per_band >> 8;
    offset = 512 * offset - overall + 8192;
    for (uint32_t b = 0; b < bands; b++)
        features[b] = stapes_saturate8((512 * logs[b] + offset - means[b]) >> 14);
}

/* The level against its recent peak, its recent floor, and a fixed one. */
STAPES_INLINE void level_cues(stapes_trackers *trackers, uint32_t faster, int32_t level,
                              int8_t *cues) {
    uint32_t quick = 2 - faster, slow = 7 - faster;
    cues[CUE_LEVEL] = code((level - 24 * 256) * (65536 / 48), 16);
    level *= 256;
    if (!trackers->per_band) trackers->peak = trackers->floor = level;
    trackers->peak += (level - trackers->peak) >> (level > trackers->peak ? quick : slow);
    trackers->floor += (level - trackers->floor) >> (level > trackers->floor ? slow : quick);
    cues[CUE_BELOW_PEAK] = code(level - trackers->peak, 13);
    cues[CUE_ABOVE_FLOOR] = code(level - trackers->floor, 13);
}

STAPES_INLINE void fine_cues(const stapes_fine_sums *sums, int8_t *cues) {
    for (int region = 0; region < 4; region++) {
        cues[CUE_LASTING + region] = code(sums->with_last[region], 10);
        cues[CUE_HELD + region] = code(3 * sums->with_usual[region], 11);
    }
    cues[CUE_DEPTH] = code(3 * sums->magnitude - 64 * 64, 6);
    cues[CUE_GLIDE] = code(sums->glide < 0 ? -sums->glide : sums->glide, 10);
    for (int octave = 0; octave < 3; octave++)
        cues[CUE_NEW_PITCH + octave] = stapes_saturate8(sums->combs[octave] - 32);
}

/* To spare RAM, results lie over bins that have been read: first the bands' logs at the very top,
 * then the fine logs past the bins that they come from, then the features and the fine sums. */
enum { BAND_LOGS_WORDS = STAPES_MAX_CUED_BANDS / 2, FINE_LOGS_AT = 68, FINE_SUMS_AT = 16 };

const int8_t *stapes_cued_features(const stapes_frontend *frontend, stapes_trackers *trackers,
                                   const stapes_measures *measures, stapes_u32 *power) {
    const stapes_spectrum_kernels *spectrum = stapes_spectrum_for(frontend);
    const uint32_t faster = pace(frontend), bands = frontend->settings.bands;
    const int32_t offset = 256 * (8 - 2 * measures->gain), level = speech_level(power) + offset;
    stapes_i16 *band_logs = (stapes_i16 *)(power + (STAPES_BINS >> faster) - BAND_LOGS_WORDS);
    stapes_i16 *fine_logs = (stapes_i16 *)(power + FINE_LOGS_AT);
    stapes_fine_sums *sums = (stapes_fine_sums *)(power + FINE_SUMS_AT);
    int8_t *features = (int8_t *)power, *cues = features + bands;

    spectrum->bands(measures->bank, bands - faster, power, band_logs);
    if (faster) band_logs[bands - 1] = (int16_t)(measures->high_band - offset);
    spectrum->logs(power + 1, STAPES_FINE_BINS + 3, fine_logs + 3);
    fine_logs[0] = fine_logs[1] = fine_logs[2] = fine_logs[3];

    level_cues(trackers, faster, level, cues); /* while `per_band` still marks a first step */
    band_features(trackers, faster, band_logs, bands, offset, features);
    STAPES_CHOOSE(frontend->kernels, cues)->fine(fine_logs, 3 - faster, &trackers->history, sums);
    fine_cues(sums, cues);
    cues[CUE_ONSET] = code(measures->onset, 5);
    cues[CUE_OVERLOAD] = code(measures->overloads, 1);
    return features;
}
