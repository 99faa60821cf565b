/* The frugal frontend: every 32 ms, the spectrum of 256 differences of samples at 8 kHz, and one
 * energy for all above 4 kHz. One buffer holds the samples, then the spectrum, then the features.
 */
#include "stapes_frugal.h"

#define HIGH_BAND_OFFSET (10 * 256) /* brings it near the other bands' logs, in white noise */

STAPES_INLINE const stapes_frugal_kernels *kernels_for(const stapes_frontend *frontend) {
    return STAPES_CHOOSE(frontend->kernels, frugal);
}

size_t stapes_frugal_size(const stapes_frontend_settings *settings) {
    return stapes_cued_size(settings, 2 * STAPES_FRAME, sizeof(stapes_frugal_state));
}

static void stapes_frugal_take(stapes_frontend *frontend, const int16_t *samples, uint32_t count) {
    stapes_take_through(kernels_for(frontend)->decimate, 1, (stapes_frugal_state *)frontend,
                        samples, count);
}

/* Returns how many of the samples overloaded. */
static int32_t halve(int16_t *samples) {
    int32_t overloads = 0;
    for (int n = STAPES_FRAME; n--;) {
        if (stapes_overloads(samples[n])) overloads++;
        samples[n] >>= 1;
    }
    return overloads;
}

/* Leaves the sum of two energies in the first, and gives its log. */
static STAPES_NOINLINE int32_t gather(uint64_t pair[2]) {
    return stapes_log_energy(pair[0] += pair[1]);
}

/* Turns the frame into its differences. Those of loud samples could pass 16 bits, so a frame that
 * has one is taken at half scale. Returns 1 if so. */
static STAPES_NOINLINE int32_t measure(stapes_frugal_state *state, stapes_measures *measures) {
    int32_t before = state->before_frame;
    int32_t halved = state->sums.loud || stapes_is_loud(before);
    uint64_t eighths[8], bound;

    state->before_frame = state->frame.samples[STAPES_FRAME - 1];
    measures->overloads = halved ? halve(state->frame.samples) : 0;
    kernels_for(&state->common)->differences(state->frame.samples, before >> halved, eighths);
    if (halved)
        for (int i = 0; i < 8; i++) eighths[i] *= 4;
    bound = stapes_windowed_energy(eighths[0] + eighths[7], eighths[1] + eighths[6], 0);
    measures->onset = 2 * gather(eighths + 6) - gather(eighths + 4) - gather(eighths + 2);
    /* The first pass joins two points and not four, which halves the energy. */
    measures->gain = stapes_headroom((bound + eighths[2] + eighths[4]) >> 1, STAPES_MAX_GAIN);
    return halved;
}

const int8_t *stapes_frugal_step(stapes_frontend *frontend) {
    stapes_frugal_state *state = (stapes_frugal_state *)frontend;
    stapes_measures measures;
    int32_t halved = measure(state, &measures);
    kernels_for(frontend)->power(state->frame.bins, (uint32_t)(15 - measures.gain - halved),
                                 stapes_power_floor(measures.gain));
    measures.bank = &stapes_frugal_bank;
    measures.high_band = stapes_log_energy(state->sums.high_energy) + HIGH_BAND_OFFSET;
    return stapes_cued_features(frontend, &state->trackers, &measures, state->frame.bins);
}

const stapes_frontend_methods stapes_frugal_methods = {stapes_frugal_size, stapes_frugal_take,
                                                       stapes_frugal_step, 0};
