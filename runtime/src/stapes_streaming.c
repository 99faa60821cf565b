/* The streaming frontend: every 16 ms, the spectrum of the last 512 differences of samples. */
#include "stapes_streaming.h"

typedef struct {
    stapes_frontend common;
    uint64_t older_energy; /* at least the older half's part in the next frame's energy */
    int32_t older_level;   /* the log energy of the older half's last 128 */
    int16_t before_step, last_sample;
    uint8_t newer, loud, older_loud, halved;
    int16_t halves[2][STAPES_STEP];
    uint32_t work[STAPES_BINS];
    stapes_trackers trackers;
} streaming_state;

STAPES_INLINE const stapes_streaming_kernels *kernels_for(const stapes_frontend *frontend) {
    return STAPES_CHOOSE(frontend->kernels, streaming);
}

static size_t stapes_streaming_size(const stapes_frontend_settings *settings) {
    return stapes_cued_size(settings, STAPES_STEP, sizeof(streaming_state));
}

static void stapes_streaming_take(stapes_frontend *frontend, const int16_t *samples,
                                  uint32_t count) {
    streaming_state *state = (streaming_state *)frontend;
    int16_t before = frontend->has_sample ? state->last_sample : samples[0];
    int16_t *out = state->halves[state->newer] + frontend->pending;
    if (frontend->pending == 0) {
        state->before_step = before;
        state->loud = 0;
    }
    state->loud |= (uint8_t)kernels_for(frontend)->differences(samples, before, count, out);
    state->last_sample = samples[count - 1];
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
            overloads += stapes_overloads(sample);
        }
    state->older_loud = state->loud;
    state->halved = halve;
    return overloads;
}

/* Leaves the frame's power in `work`, and measures the onset and the gain. */
static STAPES_NOINLINE void transform(streaming_state *state, stapes_measures *measures) {
    uint64_t quarters[4], older, newer;
    int32_t newest;
    stapes_frame frame;

    frame.second = state->halves[state->newer];
    frame.first = state->halves[state->newer ^= 1];
    frame.window = stapes_streaming_hann;
    kernels_for(&state->common)->energies(frame.second, quarters);
    if (state->halved)
        for (int i = 0; i < 4; i++) quarters[i] *= 4;
    older = quarters[0] + quarters[1];
    newer = quarters[2] + quarters[3];
    newest = stapes_log_energy(newer);
    measures->onset = 2 * newest - stapes_log_energy(older) - state->older_level;
    state->older_level = newest;

    measures->gain = stapes_headroom(state->older_energy +
                                         stapes_windowed_energy(quarters[3], quarters[2], older),
                                     STAPES_MAX_GAIN);
    state->older_energy = stapes_windowed_energy(quarters[0], quarters[1], newer);
    frame.shift = (uint32_t)(15 - measures->gain - state->halved);
    frame.floor = stapes_power_floor(measures->gain);
    stapes_spectrum_for(&state->common)->power(&frame, state->work);
}

static const int8_t *stapes_streaming_step(stapes_frontend *frontend) {
    streaming_state *state = (streaming_state *)frontend;
    stapes_measures measures;
    measures.bank = &stapes_streaming_bank;
    measures.overloads = fit_halves(state);
    transform(state, &measures);
    return stapes_cued_features(frontend, &state->trackers, &measures, state->work);
}

const stapes_frontend_methods stapes_streaming_methods = {
    stapes_streaming_size, stapes_streaming_take, stapes_streaming_step, 0};
