/* The streaming frontend: log-mel bands less their running means, then the cues. docs/engine.md
 * gives the formulas. Logs are in units of 1/256, and running means of them in 1/65536. */
#include "stapes_streaming.h"

#include <string.h>

#define MIN_BANDS 8
#define MAX_BANDS 40
#define MAX_GAIN 8

typedef struct {
    stapes_frontend common;
    uint64_t older_energy; /* bounds the older half's part of the next frame's energy */
    int16_t halves[2][STAPES_STEP];
    uint32_t work[STAPES_BINS];
    int32_t means[MAX_BANDS];
    int8_t features[STAPES_ROUND_UP(MAX_BANDS + STAPES_STREAMING_CUES, 4)];
    int16_t last_sample;
    uint8_t newer, has_sample, has_means;
} streaming_state;

size_t stapes_streaming_size(const stapes_frontend_settings *s) {
    if (s->family != STAPES_STREAMING || s->bands < MIN_BANDS || s->bands > MAX_BANDS ||
        s->step_samples != STAPES_STEP || s->context_samples != 2 * STAPES_STEP)
        return 0;
    return sizeof(streaming_state);
}

void stapes_streaming_start(stapes_frontend *frontend) {
    stapes_filterbank_init(&frontend->bank, stapes_streaming_mel, frontend->settings.bands);
}

void stapes_streaming_drop(stapes_frontend *frontend) {
    ((streaming_state *)frontend)->has_sample = 0;
}

void stapes_streaming_take(stapes_frontend *frontend, const int16_t *samples, uint32_t count) {
    streaming_state *state = (streaming_state *)frontend;
    int16_t *out = state->halves[state->newer] + frontend->pending;
    int32_t before = state->has_sample ? state->last_sample : samples[0];
    for (uint32_t n = 0; n < count; n++) {
        out[n] = (int16_t)stapes_clamp(samples[n] - before, -32768, 32767);
        before = samples[n];
    }
    state->last_sample = (int16_t)before;
    state->has_sample = 1;
}

const int8_t *stapes_streaming_step(stapes_frontend *frontend) {
    streaming_state *state = (streaming_state *)frontend;
    const stapes_spectrum_kernels *kernels = stapes_spectrum_for(frontend);
    const int16_t *newer = state->halves[state->newer];
    uint64_t energy = state->older_energy;
    uint32_t bands = frontend->settings.bands, sums[MAX_BANDS];
    stapes_i16 *logs = (stapes_i16 *)sums;
    int32_t gain, total = 0;
    stapes_frame frame;

    state->older_energy = 0;
    for (uint32_t block = 0; block < 8; block++) {
        uint64_t e = 0;
        for (uint32_t n = 32 * block; n < 32 * block + 32; n++)
            e += (uint32_t)(newer[n] * newer[n]);
        energy += e * stapes_streaming_block_weights[7 - block];
        state->older_energy += e * stapes_streaming_block_weights[block];
    }
    gain = stapes_headroom(energy >> 8, MAX_GAIN);
    state->newer ^= 1;
    frame.first = state->halves[state->newer];
    frame.second = newer;
    frame.window = stapes_streaming_hann;
    frame.shift = (uint32_t)(15 - gain);
    frame.floor = gain > 3 ? 1u << (2 * gain - 6) : 1;
    kernels->power(&frame, state->work);
    kernels->bands(&frontend->bank, state->work, sums);
    kernels->logs(sums, STAPES_ROUND_UP(bands, 8u), logs);
    for (uint32_t b = 0; b < bands; b++) {
        int32_t log = (logs[b] + 256 * (8 - 2 * gain)) * 256;
        state->means[b] = state->has_means ? state->means[b] + ((log - state->means[b]) >> 6) : log;
        total += state->means[b];
    }
    state->has_means = 1;
    total /= (int32_t)bands;
    for (uint32_t b = 0; b < bands; b++) {
        int32_t log = (logs[b] + 256 * (8 - 2 * gain)) * 256;
        state->features[b] = stapes_saturate8((2 * log - state->means[b] - total + 8192) >> 14);
    }
    return state->features;
}
