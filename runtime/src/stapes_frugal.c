/* The frugal frontend: every 32 ms, the spectrum of 256 differences of samples at 8 kHz, and one
 * energy for all above 4 kHz. One buffer holds the samples, then the spectrum, then the features.
 */
#include "stapes_frugal.h"

#include <string.h>

#define HIGH_BAND_OFFSET (10 * 256) /* brings it near the other bands' logs, in white noise */

typedef struct {
    stapes_frontend common;
    stapes_split_sums sums;
    int16_t recent[STAPES_RECENT]; /* the last samples taken */
    int16_t before_frame;          /* the last low sample of the step before */
    union {
        int16_t samples[STAPES_FRAME];
        uint32_t bins[STAPES_FRAME / 2];
    } frame;
    stapes_trackers trackers;
} frugal_state;

STAPES_INLINE const stapes_frugal_kernels *kernels_for(const stapes_frontend *frontend) {
    (void)frontend;
    return &stapes_portable_frugal;
}

static size_t stapes_frugal_size(const stapes_frontend_settings *settings) {
    return stapes_cued_size(settings, 2 * STAPES_FRAME, sizeof(frugal_state));
}

static void stapes_frugal_start(stapes_frontend *frontend) {
    stapes_trackers_start(&((frugal_state *)frontend)->trackers, frontend->settings.bands);
    stapes_filterbank_init(&frontend->bank, stapes_frugal_mel, frontend->settings.bands - 1u);
}

/* Runs a filter that takes 2^halving samples for each that it writes. The first few read from
 * both sides of the block's start, so they run on a joined copy. */
STAPES_INLINE void take_through(stapes_split *split, uint32_t halving, frugal_state *state,
                                const int16_t *samples, uint32_t count) {
    int16_t joined[2 * STAPES_RECENT], *low = state->frame.samples + state->common.pending / 2;
    uint32_t odd = state->common.pending & 1, all = (count + odd) >> halving;
    uint32_t head = count < STAPES_RECENT ? count : STAPES_RECENT, early = (head + odd) >> halving;
    if (!state->common.has_sample) {
        for (int n = 0; n < STAPES_RECENT; n++) state->recent[n] = samples[0];
        state->before_frame = samples[0];
    }
    if (state->common.pending == 0) state->sums.high_energy = state->sums.loud = 0;
    memcpy(joined, state->recent, sizeof state->recent);
    memcpy(joined + STAPES_RECENT, samples, head * sizeof *samples);
    if (early) split(joined + STAPES_RECENT - odd, early, low, &state->sums);
    if (all > early) split(samples + STAPES_RECENT - odd, all - early, low + early, &state->sums);
    memcpy(state->recent, count > head ? samples + count - head : joined + count,
           sizeof state->recent);
}

static void stapes_frugal_take(stapes_frontend *frontend, const int16_t *samples, uint32_t count) {
    take_through(kernels_for(frontend)->decimate, 1, (frugal_state *)frontend, samples, count);
}

/* Returns how many of the samples overloaded. */
static int32_t halve(int16_t *samples) {
    int32_t overloads = 0;
    for (int n = 0; n < STAPES_FRAME; n++) {
        overloads += stapes_overloads(samples[n]);
        samples[n] >>= 1;
    }
    return overloads;
}

/* Turns the frame into its power. The differences of loud samples could pass 16 bits, so a frame
 * that has one is taken at half scale. */
static STAPES_NOINLINE void transform(frugal_state *state, stapes_measures *measures) {
    const stapes_frugal_kernels *kernels = kernels_for(&state->common);
    int32_t before = state->before_frame;
    int32_t halved = state->sums.loud || (uint32_t)(before + STAPES_LOUD) >= 2 * STAPES_LOUD;
    uint64_t eighths[8], bound;

    state->before_frame = state->frame.samples[STAPES_FRAME - 1];
    measures->overloads = halved ? halve(state->frame.samples) : 0;
    kernels->differences(state->frame.samples, before >> halved, eighths);
    if (halved)
        for (int i = 0; i < 8; i++) eighths[i] *= 4;
    measures->onset = 2 * stapes_log_energy(eighths[6] + eighths[7]) -
                      stapes_log_energy(eighths[4] + eighths[5]) -
                      stapes_log_energy(eighths[2] + eighths[3]);
    bound = stapes_windowed_energy(eighths[0] + eighths[7], eighths[1] + eighths[6],
                                   eighths[2] + eighths[3] + eighths[4] + eighths[5]);
    /* The first pass joins two points and not four, which halves the energy. */
    measures->gain = stapes_headroom(bound >> 1, STAPES_MAX_GAIN);
    kernels->power(state->frame.bins, (uint32_t)(15 - measures->gain - halved),
                   stapes_power_floor(measures->gain));
}

static const int8_t *stapes_frugal_step(stapes_frontend *frontend) {
    frugal_state *state = (frugal_state *)frontend;
    stapes_measures measures;
    transform(state, &measures);
    measures.high_band = stapes_log_energy(state->sums.high_energy) + HIGH_BAND_OFFSET;
    return stapes_cued_features(frontend, &state->trackers, &measures, state->frame.bins);
}

const stapes_frontend_methods stapes_frugal_methods = {stapes_frugal_size, stapes_frugal_start,
                                                       stapes_frugal_take, stapes_frugal_step, 0};
