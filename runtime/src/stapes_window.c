/* The window frontend: pre-emphasis, normalisation, 64 log-mel bands every 10 ms, and each band
 * standardised over the window. ../frontends.md gives the formulas. */
#include "stapes_window.h"

#include <string.h>

#define BANDS 64
#define FRAME 400
#define MARGIN ((512 - FRAME) / 2)
#define MAX_SAMPLES 16000

typedef struct {
    stapes_frontend common;
    uint32_t power[STAPES_BINS];
    int32_t centred[FRAME];
    int16_t frame[512];
    /* Then int16 logs[frames][BANDS], which become the int8 features in place, and the samples. */
} window_state;

/* The window's level, after pre-emphasis times 6400. */
typedef struct {
    int32_t mean;
    int32_t shift;     /* that brings every sample, less the mean, within 15 bits */
    uint32_t variance; /* after that shift */
} level;

static uint32_t held_samples(const stapes_frontend_settings *s) {
    return s->step_samples > s->context_samples ? s->step_samples : s->context_samples;
}

static stapes_i16 *logs_of(stapes_frontend *frontend) {
    return (stapes_i16 *)((window_state *)frontend + 1);
}

static int16_t *samples_of(stapes_frontend *frontend) {
    return logs_of(frontend) + BANDS * stapes_frontend_frames(&frontend->settings);
}

static size_t stapes_window_size(const stapes_frontend_settings *s) {
    size_t frames = stapes_frontend_frames(s);
    if (s->family != STAPES_WINDOW || s->bands != BANDS || s->step_samples < STAPES_WINDOW_HOP ||
        held_samples(s) > MAX_SAMPLES || frames < 5 ||
        s->context_samples != (frames - 1) * STAPES_WINDOW_HOP)
        return 0;
    return sizeof(window_state) + 2 * (BANDS * frames + held_samples(s));
}

static void stapes_window_take(stapes_frontend *frontend, const int16_t *samples, uint32_t count) {
    uint32_t kept = held_samples(&frontend->settings) - frontend->settings.step_samples;
    memcpy(samples_of(frontend) + kept + frontend->pending, samples, count * sizeof *samples);
}

STAPES_INLINE int32_t emphasised(int32_t sample, int32_t before) {
    return 6400 * sample - 6208 * before;
}

STAPES_INLINE uint32_t magnitude(int32_t value) { return (uint32_t)(value < 0 ? -value : value); }

/* The right shift, or if negative the left one, that gives these magnitudes 15 bits. */
static int32_t shift_for(uint32_t magnitudes) {
    int32_t shift = -15;
    for (; magnitudes; magnitudes >>= 1) shift++;
    return shift;
}

/* By a shift of shift_for(), for a value of 30 bits. */
STAPES_INLINE int32_t shifted(int32_t value, int32_t shift) {
    return (int32_t)((uint32_t)value << (16 - shift)) >> 16;
}

/* Returns 0 if every sample is the same. */
static int measure(const int16_t *x, uint32_t count, level *found) {
    int32_t total = 0, first;
    uint32_t sum, magnitudes;
    uint64_t energy;

    /* The emphasised samples sum to 64 (3 total + 97 (last - first)). An offset keeps it positive.
     */
    for (uint32_t n = 0; n < count; n++) total += x[n];
    sum = (uint32_t)(3 * total + 97 * (x[count - 1] - x[0])) + count * 131072u;
    found->mean =
        (int32_t)(sum / count * 64 + (sum % count * 64 + count / 2) / count) - 64 * 131072;
    first = emphasised(x[0], x[0]) - found->mean;
    magnitudes = magnitude(first);
    for (uint32_t n = 1; n < count; n++)
        magnitudes |= magnitude(emphasised(x[n], x[n - 1]) - found->mean);
    if (magnitudes == 0) return 0;

    found->shift = shift_for(magnitudes);
    first = shifted(first, found->shift);
    energy = (uint32_t)(first * first);
    for (uint32_t n = 1; n < count; n++) {
        int32_t value = shifted(emphasised(x[n], x[n - 1]) - found->mean, found->shift);
        energy += (uint32_t)(value * value);
    }
    /* The energy is 2^28..2^44: two short divisions stand in for a long one. */
    found->variance = (uint32_t)(energy >> 14) / count << 14;
    found->variance += ((uint32_t)(energy >> 14) % count << 14) / count;
    return 1;
}

/* Fills `centred` with the frame around a sample, reflected at the window's ends, and returns all
 * its magnitudes ORed. */
static uint32_t gather(const int16_t *x, int32_t count, int32_t centre, int32_t mean,
                       int32_t *centred) {
    int32_t start = centre - FRAME / 2;
    int32_t from = start < 1 ? 1 - start : 0, to = start + FRAME > count ? count - start : FRAME;
    uint32_t magnitudes = 0;
    for (int32_t n = from; n < to; n++)
        centred[n] = emphasised(x[start + n], x[start + n - 1]) - mean;
    for (int32_t n = 0; n < from; n++) {
        int32_t at = -(start + n);
        centred[n] = emphasised(x[at], x[at ? at - 1 : 0]) - mean;
    }
    for (int32_t n = to; n < FRAME; n++) {
        int32_t at = 2 * (count - 1) - (start + n);
        centred[n] = emphasised(x[at], x[at - 1]) - mean;
    }
    for (int32_t n = 0; n < FRAME; n++) magnitudes |= magnitude(centred[n]);
    return magnitudes;
}

static void frame_logs(window_state *state, const int16_t *x, int32_t centre, const level *whole,
                       stapes_i16 *logs) {
    const stapes_spectrum_kernels *kernels = stapes_spectrum_for(&state->common);
    const int32_t *centred = state->centred;
    int16_t *out = state->frame + MARGIN;
    int32_t shift = shift_for(
        gather(x, state->common.settings.context_samples, centre, whole->mean, state->centred));
    int32_t gain, above;
    uint64_t energy = 0;
    stapes_frame frame;

    if (shift < whole->shift - 6) shift = whole->shift - 6; /* it is under the floor by then */
    for (int32_t n = 0; n < FRAME / 2; n++) {
        int32_t late = n + FRAME / 2, weight = stapes_window_hann[n];
        out[n] = (int16_t)((shifted(centred[n], shift) * weight + 16384) >> 15);
        out[late] = (int16_t)((shifted(centred[late], shift) * (32768 - weight) + 16384) >> 15);
    }
    for (int32_t n = 0; n < FRAME; n++) energy += (uint32_t)(out[n] * out[n]);

    gain = stapes_headroom(energy, 6 - (whole->shift - shift));
    above = gain + whole->shift - shift; /* this frame's scale over the variance's, in bits */
    frame.first = state->frame;
    frame.second = state->frame + 256;
    frame.window = stapes_window_flat;
    frame.shift = (uint32_t)(14 - gain);
    frame.floor = (whole->variance >> (20 - 2 * above)) + 1;
    kernels->power(&frame, state->power);
    kernels->bands(&stapes_window_bank, BANDS, state->power, logs);
    for (int32_t band = 0; band < BANDS; band++) logs[band] = (int16_t)(logs[band] - 512 * above);
}

static uint32_t square_root(uint32_t value) {
    uint32_t root = 0;
    for (uint32_t bit = 1u << 15; bit; bit >>= 1)
        if ((root | bit) * (root | bit) <= value) root |= bit;
    return root;
}

/* Logs lie within 2^13 of each other, so a band's squares fit in 32 bits. */
static void standardise(stapes_i16 *logs, uint32_t frames) {
    for (stapes_i16 *band = logs; band < logs + BANDS; band++) {
        uint32_t total = 0, squares = 0;
        int32_t mean, scale;
        for (uint32_t t = 0; t < frames; t++) total += (uint32_t)(band[t * BANDS] + 8192);
        mean = (int32_t)((total + frames / 2) / frames) - 8192;
        for (uint32_t t = 0; t < frames; t++)
            squares += (uint32_t)((band[t * BANDS] - mean) * (band[t * BANDS] - mean));
        scale = (int32_t)((1u << 24) / square_root(64 * (squares / frames + 16 * 16)));
        for (uint32_t t = 0; t < frames; t++)
            band[t * BANDS] = stapes_saturate8(((band[t * BANDS] - mean) * scale + 32768) >> 16);
    }
    for (uint32_t i = 0; i < frames * BANDS; i++) ((int8_t *)logs)[i] = (int8_t)logs[i];
}

static const int8_t *stapes_window_step(stapes_frontend *frontend) {
    uint32_t frames = (uint32_t)stapes_frontend_frames(&frontend->settings);
    uint32_t held = held_samples(&frontend->settings), step = frontend->settings.step_samples;
    int16_t *samples = samples_of(frontend);
    const int16_t *x = samples + held - frontend->settings.context_samples;
    stapes_i16 *logs = logs_of(frontend);
    level whole;

    if (measure(x, frontend->settings.context_samples, &whole)) {
        for (uint32_t t = 0; t < frames; t++)
            frame_logs((window_state *)frontend, x, (int32_t)t * STAPES_WINDOW_HOP, &whole,
                       logs + t * BANDS);
        standardise(logs, frames);
    } else {
        memset(logs, 0, frames * BANDS);
    }
    for (uint32_t n = step; n < held; n++) samples[n - step] = samples[n];
    return (const int8_t *)logs;
}

const stapes_frontend_methods stapes_window_methods = {stapes_window_size, stapes_window_take,
                                                       stapes_window_step, 0};
