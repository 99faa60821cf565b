/* Decodes frames into a buffer, and runs the filter along it. */
#include "stapes_input.h"
#include "stapes_input_filter.h"

#include <string.h>

/* The weights follow, and then the buffer. At 16 kHz there are neither, and `taps` is 0. */
struct stapes_input {
    stapes_input_settings settings;
    stapes_filter filter;
    stapes_place place; /* of the next output */
    uint32_t held;      /* samples in the buffer */
    uint32_t fresh;     /* 1 until the first frame says what those samples should be */
};

STAPES_INLINE uint32_t weight_count(const stapes_filter *filter) {
    return (uint32_t)(filter->phases + filter->mixed) * filter->taps;
}

/* At least two windows, so that the move never overlaps. A flush writes half a window more. */
STAPES_INLINE uint32_t capacity(const stapes_filter *filter) { return 3u * filter->taps; }

STAPES_INLINE int16_t *weights_of(stapes_input *input) { return (int16_t *)(void *)(input + 1); }

STAPES_INLINE int16_t *buffer_of(stapes_input *input) {
    return weights_of(input) + weight_count(&input->filter);
}

size_t stapes_input_size(const stapes_input_settings *settings) {
    size_t samples = 0;
    if (settings->sample_rate < STAPES_INPUT_LOWEST_RATE ||
        settings->sample_rate > STAPES_INPUT_HIGHEST_RATE || settings->encoding > STAPES_ALAW ||
        settings->gain == 0 || settings->channel >= settings->channels)
        return 0;
    if (settings->sample_rate != STAPES_SAMPLE_RATE) {
        stapes_filter filter;
        stapes_filter_shape(&filter, settings->sample_rate);
        samples = weight_count(&filter) + capacity(&filter) + filter.taps / 2;
    }
    return STAPES_ROUND_UP(sizeof(stapes_input) + samples * sizeof(int16_t),
                           STAPES_STATE_ALIGNMENT);
}

stapes_status stapes_input_init(stapes_input **input, void *memory, size_t size,
                                const stapes_input_settings *settings) {
    const stapes_status status = stapes_check_memory(memory, size, stapes_input_size(settings));
    stapes_input *state = memory;
    if (status != STAPES_OK) return status;
    memset(state, 0, sizeof *state);
    state->settings = *settings;
    if (settings->sample_rate != STAPES_SAMPLE_RATE) {
        stapes_filter_shape(&state->filter, settings->sample_rate);
        stapes_filter_design(&state->filter, settings->sample_rate, weights_of(state));
    }
    stapes_input_reset(state);
    *input = state;
    return STAPES_OK;
}

void stapes_input_reset(stapes_input *input) {
    input->place.whole = input->place.part = 0;
    input->held = input->filter.taps ? input->filter.taps / 2u - 1 : 0;
    input->fresh = 1;
}

/* The audio is taken to hold its first value before the start, and its last after the end, so
 * that an offset makes no click. */
static void hold(int16_t *samples, uint32_t count, int16_t value) {
    while (count--) *samples++ = value;
}

static size_t run_filter(stapes_input *input, const int16_t *samples, uint32_t count,
                         int16_t *out) {
    if (input->place.whole + input->filter.taps > count) return 0;
    return STAPES_CHOOSE(input->settings.kernels, filter)
        ->run(&input->filter, weights_of(input), samples, count, &input->place, out);
}

/* Moves what later windows need of `count` samples to the start of the buffer. */
static void keep_end(stapes_input *input, const int16_t *samples, uint32_t count) {
    input->held = count - input->place.whole;
    memcpy(buffer_of(input), samples + input->place.whole, input->held * sizeof *samples);
    input->place.whole = 0;
}

/* Moves past at most `most` frames, and returns how many. */
static size_t skip(const stapes_input_settings *settings, const void **frames, size_t *count,
                   size_t most) {
    const size_t taken = *count < most ? *count : most;
    const size_t width = settings->encoding == STAPES_PCM32   ? 4
                         : settings->encoding == STAPES_PCM16 ? 2
                                                              : 1;
    if (taken > 0) *frames = (const uint8_t *)*frames + taken * width * settings->channels;
    *count -= taken;
    return taken;
}

static size_t decode(const stapes_input_settings *settings, const void **frames, size_t *count,
                     int16_t *out, size_t most) {
    const void *first = *frames;
    const size_t taken = skip(settings, frames, count, most);
    stapes_input_decode(settings, first, taken, out);
    return taken;
}

/* Frames that give at most `room` samples. 1,048 / 2^16 is just under 256 / 16,000. */
static uint32_t frames_for(const stapes_input *input, size_t room) {
    return (uint32_t)(room < 65536 ? room : 65536) * (input->settings.sample_rate * 1048 >> 16) >>
           8;
}

/* Frames that need no decoding are filtered where they lie, once no window reaches back before
 * them. The buffer's last `taken` samples are the frames just before `*frames`. */
static size_t run_in_place(stapes_input *input, uint32_t taken, const void **frames, size_t *count,
                           int16_t *out, size_t room) {
    const stapes_input_settings *settings = &input->settings;
    const uint32_t needed = input->held - input->place.whole;
    if (settings->encoding != STAPES_PCM16 || settings->channels != 1 ||
        settings->gain != STAPES_GAIN_ONE || needed > taken)
        return 0;
    const int16_t *samples = (const int16_t *)*frames - needed;
    const uint32_t total =
        needed + (uint32_t)skip(settings, frames, count, frames_for(input, room));
    input->place.whole = 0;
    const size_t made = run_filter(input, samples, total, out);
    keep_end(input, samples, total);
    return made;
}

size_t stapes_input_push(stapes_input *input, const void **frames, size_t *count, int16_t *samples,
                         size_t room) {
    int16_t *buffer = buffer_of(input);
    size_t made = 0;
    if (!input->filter.taps) return decode(&input->settings, frames, count, samples, room);
    for (;;) {
        const uint32_t space = capacity(&input->filter) - input->held;
        const uint32_t fit = frames_for(input, room - made);
        const uint32_t taken = (uint32_t)decode(&input->settings, frames, count,
                                                buffer + input->held, fit < space ? fit : space);
        if (taken == 0) return made;
        if (input->fresh) hold(buffer, input->held, buffer[input->held]);
        input->fresh = 0;
        input->held += taken;
        made += run_filter(input, buffer, input->held, samples + made);
        if (taken == space) keep_end(input, buffer, input->held);
        made += run_in_place(input, taken, frames, count, samples + made, room - made);
    }
}

size_t stapes_input_flush(stapes_input *input, int16_t *samples) {
    const stapes_filter *filter = &input->filter;
    const uint32_t half = filter->taps / 2u;
    int16_t *buffer = buffer_of(input);
    size_t made = 0;
    if (input->fresh) return 0;
    input->fresh = 1;
    hold(buffer + input->held, half, buffer[input->held - 1]);
    made = run_filter(input, buffer, input->held + half, samples);
    /* That made every output that starts before the end. Take back one that reaches past it. */
    if (made > 0 && (input->place.whole + half - 1 > input->held || input->place.part > 0)) {
        const uint32_t borrow = input->place.part < filter->part;
        input->place.whole -= filter->whole + borrow;
        input->place.part += borrow * STAPES_SAMPLE_RATE - filter->part;
        made--;
    }
    return made;
}
