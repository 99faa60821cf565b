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
    CUE_LEVEL,
    CUE_OVERLOAD
};

/* The bins that are written over, once the bands and the level have read them. */
enum { FINE_LOGS_AT = 72, FEATURES_AT = 112 };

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

/* What to add to the log of a bin's power. */
STAPES_INLINE int32_t log_offset(const stapes_measures *measures) {
    return 256 * (8 - 2 * measures->gain);
}

static STAPES_NOINLINE void band_features(const stapes_frontend *frontend,
                                          stapes_trackers *trackers,
                                          const stapes_measures *measures, stapes_u32 *power) {
    const stapes_spectrum_kernels *kernels = stapes_spectrum_for(frontend);
    uint32_t bands = frontend->settings.bands, sums[STAPES_MAX_CUED_BANDS];
    uint32_t rate = trackers->has_frame ? 5 - pace(frontend) : 0;
    stapes_i16 *logs = (stapes_i16 *)sums;
    int32_t *means = (int32_t *)(trackers + 1), overall = 0, offset = log_offset(measures);
    int8_t *features = (int8_t *)(power + FEATURES_AT);

    kernels->bands(&frontend->bank, power, sums);
    kernels->logs(sums, frontend->bank.bands, logs);
    logs[frontend->bank.bands] = (int16_t)(measures->high_band - offset);
    for (uint32_t b = 0; b < bands; b++) {
        means[b] += (256 * (logs[b] + offset) - means[b]) >> rate;
        overall += means[b];
    }
    overall = (overall >> 8) * trackers->per_band >> 8;
    offset = 512 * offset - overall + 8192;
    for (uint32_t b = 0; b < bands; b++)
        features[b] = stapes_saturate8((512 * logs[b] + offset - means[b]) >> 14);
}

/* The level of the speech band, against its recent peak, its recent floor, and a fixed one. */
static STAPES_NOINLINE void level_cues(stapes_trackers *trackers, const stapes_u32 *power,
                                       int32_t offset, uint32_t faster, int8_t *cues) {
    uint32_t sum = 0, quick = 2 - faster, slow = 7 - faster;
    int32_t level;
    for (const stapes_u32 *bins = power + 99; bins != power + 3; bins -= 16) {
        sum >>= 1;
        for (int k = -16; k < 0; k += 2) sum += bins[k] + bins[k + 1];
    }
    level = 256 * (stapes_log2(sum) + offset);
    if (!trackers->has_frame) trackers->peak = trackers->floor = level;
    trackers->peak += (level - trackers->peak) >> (level > trackers->peak ? quick : slow);
    trackers->floor += (level - trackers->floor) >> (level > trackers->floor ? slow : quick);
    cues[CUE_BELOW_PEAK] = code(level - trackers->peak, 13);
    cues[CUE_ABOVE_FLOOR] = code(level - trackers->floor, 13);
    cues[CUE_LEVEL] = code(((level >> 8) - 24 * 256) * (65536 / 48), 16);
}

static STAPES_NOINLINE void fine_cues(const stapes_frontend *frontend, stapes_trackers *trackers,
                                      stapes_u32 *power, int8_t *cues) {
    stapes_i16 *logs = (stapes_i16 *)(power + FINE_LOGS_AT);
    stapes_fine_sums sums;
    stapes_spectrum_for(frontend)->logs(power + 1, STAPES_FINE_BINS + 3, logs + 3);
    logs[0] = logs[1] = logs[2] = logs[3];
    STAPES_CHOOSE(frontend->kernels, cues)
        ->fine(logs, 3 - pace(frontend), &trackers->history, &sums);
    for (int region = 0; region < 4; region++) {
        cues[CUE_LASTING + region] = code(sums.with_last[region], 10);
        cues[CUE_HELD + region] = code(3 * sums.with_usual[region], 11);
    }
    cues[CUE_DEPTH] = code(3 * sums.magnitude - 64 * 64, 6);
    cues[CUE_GLIDE] = code(sums.glide < 0 ? -sums.glide : sums.glide, 10);
    for (int octave = 0; octave < 3; octave++)
        cues[CUE_NEW_PITCH + octave] = stapes_saturate8(sums.combs[octave] - 32);
}

const int8_t *stapes_cued_features(const stapes_frontend *frontend, stapes_trackers *trackers,
                                   const stapes_measures *measures, stapes_u32 *power) {
    int8_t *features = (int8_t *)(power + FEATURES_AT), *cues = features + frontend->settings.bands;
    band_features(frontend, trackers, measures, power);
    level_cues(trackers, power, log_offset(measures), pace(frontend), cues);
    fine_cues(frontend, trackers, power, cues);
    cues[CUE_ONSET] = code(measures->onset, 5);
    cues[CUE_OVERLOAD] = code(measures->overloads, 1);
    trackers->has_frame = 1;
    return features;
}
