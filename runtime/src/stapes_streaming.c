/* The streaming frontend: log-mel bands less their running means, then the cues. docs/engine.md
 * gives the formulas. Logs are in units of 1/256, and running values of them in 1/65536. */
#include "stapes_streaming.h"

#define MIN_BANDS 4
#define MAX_BANDS 40
#define MAX_GAIN 8
#define ENERGY_FLOOR 32 /* of 128 differences, and a power of two */
#define OVERLOAD 28672  /* below full scale, so that clipping still shows after resampling */

typedef struct {
    stapes_frontend common;
    uint64_t older_energy; /* at least the older half's part in the next frame's energy */
    int16_t halves[2][STAPES_STEP];
    uint32_t work[STAPES_BINS];
    stapes_fine_history history;
    int32_t means[MAX_BANDS], peak, floor;
    int32_t per_band;    /* 65536 / bands */
    int32_t older_level; /* the log energy of the older half's last 128, above the floor's */
    int8_t features[MAX_BANDS + STAPES_STREAMING_CUES];
    int16_t before_step, last_sample;
    uint8_t newer, has_sample, has_frame;
    uint8_t loud, older_loud, halved;
} streaming_state;

STAPES_INLINE const stapes_streaming_kernels *kernels_for(const stapes_frontend *frontend) {
    return STAPES_CHOOSE(frontend->kernels, streaming);
}

size_t stapes_streaming_size(const stapes_frontend_settings *s) {
    if (s->family != STAPES_STREAMING || s->bands < MIN_BANDS || s->bands > MAX_BANDS ||
        s->step_samples != STAPES_STEP || s->context_samples != 2 * STAPES_STEP)
        return 0;
    return sizeof(streaming_state);
}

void stapes_streaming_start(stapes_frontend *frontend) {
    int32_t share = 0, bands = frontend->settings.bands;
    for (int32_t bit = 65536 / MIN_BANDS; bit; bit >>= 1)
        if ((share + bit) * bands <= 65536) share += bit;
    ((streaming_state *)frontend)->per_band = share;
    stapes_filterbank_init(&frontend->bank, stapes_streaming_mel, (uint32_t)bands);
}

void stapes_streaming_drop(stapes_frontend *frontend) {
    ((streaming_state *)frontend)->has_sample = 0;
}

void stapes_streaming_take(stapes_frontend *frontend, const int16_t *samples, uint32_t count) {
    streaming_state *state = (streaming_state *)frontend;
    int16_t before = state->has_sample ? state->last_sample : samples[0];
    int16_t *out = state->halves[state->newer] + frontend->pending;
    if (frontend->pending == 0) {
        state->before_step = before;
        state->loud = 0;
    }
    state->loud |= (uint8_t)kernels_for(frontend)->differences(samples, before, count, out);
    state->last_sample = samples[count - 1];
    state->has_sample = 1;
}

static STAPES_NOINLINE int8_t code(int32_t value, int shift) {
    return stapes_saturate8(((value >> (shift - 1)) + 1) >> 1);
}

static STAPES_NOINLINE int32_t log_energy(const uint64_t quarters[2]) {
    uint64_t energy = quarters[0] + quarters[1] + ENERGY_FLOOR;
    int loud = energy >> 31 != 0;
    return stapes_log2((uint32_t)(loud ? energy >> 8 : energy)) + 256 * (8 * loud - 5);
}

/* A loud step's differences may have wrapped, and saturating them would bury the low harmonics. So
 * a frame with such a step is held at half scale. Returns how many new samples overload. */
static STAPES_NOINLINE int32_t fit_halves(streaming_state *state) {
    int16_t *newer = state->halves[state->newer], *older = state->halves[state->newer ^ 1];
    int32_t sample = state->before_step, overloads = 0;
    uint8_t halve = state->loud | state->older_loud;
    if (halve != state->halved)
        for (int n = 0; n < STAPES_STEP; n++)
            older[n] = (int16_t)(halve ? older[n] / 2 : older[n] * 2);
    if (halve)
        for (int n = 0; n < STAPES_STEP; n++) {
            int32_t before = sample;
            sample = (int16_t)(before + newer[n]);
            newer[n] = (int16_t)((sample >> 1) - (before >> 1));
            overloads += (uint32_t)(sample + OVERLOAD) > 2 * OVERLOAD;
        }
    state->older_loud = state->loud;
    state->halved = halve;
    return overloads;
}

/* Leaves the frame's power in `work`, and returns what to add to a log of it. */
static STAPES_NOINLINE int32_t transform(streaming_state *state, int8_t *onset) {
    uint64_t quarters[4];
    int32_t gain, newest;
    stapes_frame frame;

    frame.second = state->halves[state->newer];
    frame.first = state->halves[state->newer ^= 1];
    frame.window = stapes_streaming_hann;
    kernels_for(&state->common)->energies(frame.second, quarters);
    if (state->halved)
        for (int i = 0; i < 4; i++) quarters[i] *= 4;
    newest = log_energy(quarters + 2);
    *onset = code(2 * newest - log_energy(quarters) - state->older_level, 5);
    state->older_level = newest;

    /* From the frame's edge inward, the squared window stays under 1/32, 1/4, 1 and 1. */
    gain = stapes_headroom(state->older_energy + quarters[0] + quarters[1] +
                               ((quarters[2] + (quarters[3] >> 3)) >> 2),
                           MAX_GAIN);
    state->older_energy = (((quarters[0] >> 3) + quarters[1]) >> 2) + quarters[2] + quarters[3];
    frame.shift = (uint32_t)(15 - gain - state->halved);
    frame.floor = gain > 3 ? 1u << (2 * gain - 6) : 1;
    stapes_spectrum_for(&state->common)->power(&frame, state->work);
    return 256 * (8 - 2 * gain);
}

static STAPES_NOINLINE void band_features(streaming_state *state, int32_t offset) {
    const stapes_spectrum_kernels *kernels = stapes_spectrum_for(&state->common);
    uint32_t bands = state->common.settings.bands, sums[MAX_BANDS];
    stapes_i16 *logs = (stapes_i16 *)sums;
    int32_t overall = 0, rate = state->has_frame ? 5 : 0;

    kernels->bands(&state->common.bank, state->work, sums);
    kernels->logs(sums, bands, logs);
    for (uint32_t b = 0; b < bands; b++) {
        state->means[b] += (256 * (logs[b] + offset) - state->means[b]) >> rate;
        overall += state->means[b];
    }
    overall = (overall >> 8) * state->per_band >> 8;
    offset = 512 * offset - overall + 8192;
    for (uint32_t b = 0; b < bands; b++)
        state->features[b] = stapes_saturate8((512 * logs[b] + offset - state->means[b]) >> 14);
}

/* The level of the speech band, against its recent peak, its recent floor, and a fixed one. */
static STAPES_NOINLINE void level_cues(streaming_state *state, int32_t offset, int8_t *cues) {
    uint32_t power = 0;
    int32_t level;
    for (const uint32_t *bins = state->work + 99; bins != state->work + 3; bins -= 16) {
        power >>= 1;
        for (int k = -16; k < 0; k += 2) power += bins[k] + bins[k + 1];
    }
    level = 256 * (stapes_log2(power) + offset);
    if (!state->has_frame) state->peak = state->floor = level;
    state->peak += (level - state->peak) >> (level > state->peak ? 2 : 7);
    state->floor += (level - state->floor) >> (level > state->floor ? 7 : 2);
    cues[13] = code(level - state->peak, 13);
    cues[14] = code(level - state->floor, 13);
    cues[16] = code(((level >> 8) - 24 * 256) * (65536 / 48), 16);
}

/* Uses the upper half of `work`, so it comes last. */
static STAPES_NOINLINE void fine_cues(streaming_state *state, int8_t *cues) {
    stapes_i16 *logs = (stapes_i16 *)(state->work + STAPES_BINS / 2);
    stapes_fine_sums sums;
    stapes_spectrum_for(&state->common)->logs(state->work + 1, STAPES_FINE_BINS + 3, logs + 3);
    logs[0] = logs[1] = logs[2] = logs[3];
    kernels_for(&state->common)->fine(logs, &state->history, &sums);
    for (int region = 0; region < 4; region++) {
        cues[region] = code(sums.with_last[region], 10);
        cues[4 + region] = code(3 * sums.with_usual[region], 11);
    }
    cues[8] = code(3 * sums.magnitude - 64 * 64, 6);
    cues[9] = code(sums.glide < 0 ? -sums.glide : sums.glide, 10);
    for (int octave = 0; octave < 3; octave++)
        cues[10 + octave] = stapes_saturate8(sums.combs[octave] - 32);
}

const int8_t *stapes_streaming_step(stapes_frontend *frontend) {
    streaming_state *state = (streaming_state *)frontend;
    int8_t *cues = state->features + frontend->settings.bands;
    int32_t offset;
    cues[17] = code(fit_halves(state), 1);
    offset = transform(state, cues + 15);
    band_features(state, offset);
    level_cues(state, offset, cues);
    fine_cues(state, cues);
    state->has_frame = 1;
    return state->features;
}
