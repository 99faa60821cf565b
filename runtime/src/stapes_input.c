/* Decodes frames into a buffer, and runs the filter along it. */
#include "stapes_input.h"
#include "stapes_input_filter.h"

#include <string.h>

#define BLOCK 256 /* samples between two moves of the buffer's end to its start */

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
STAPES_INLINE uint32_t capacity(const stapes_filter *filter) {
    return filter->taps + (filter->taps > BLOCK ? filter->taps : (uint32_t)BLOCK);
}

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

static size_t run_filter(stapes_input *input, uint32_t count, int16_t *out) {
    if (input->place.whole + input->filter.taps > count) return 0;
    return STAPES_CHOOSE(input->settings.kernels, filter)
        ->run(&input->filter, weights_of(input), buffer_of(input), count, &input->place, out);
}

/* Decodes at most `most` frames, and returns how many. */
static size_t take(const stapes_input_settings *settings, const void **frames, size_t *count,
                   int16_t *out, size_t most) {
    const size_t taken = *count < most ? *count : most;
    const size_t width = settings->encoding == STAPES_PCM32 ? 4 : 1u + !settings->encoding;
    if (taken == 0) return 0;
    stapes_input_decode(settings, *frames, taken, out);
    *frames = (const uint8_t *)*frames + taken * width * settings->channels;
    *count -= taken;
    return taken;
}

size_t stapes_input_push(stapes_input *input, const void **frames, size_t *count, int16_t *samples,
                         size_t room) {
    const stapes_filter *filter = &input->filter;
    /* Frames for 256 outputs, rounded down: 1,048 / 2^16 is just under 256 / 16,000. */
    const uint32_t pace = input->settings.sample_rate * 1048 >> 16;
    int16_t *buffer = buffer_of(input);
    size_t made = 0;
    if (!filter->taps) return take(&input->settings, frames, count, samples, room);
    for (;;) {
        const uint32_t space = capacity(filter) - input->held;
        const uint32_t fit = (uint32_t)(room - made < 4096 ? room - made : 4096) * pace >> 8;
        const size_t taken =
            take(&input->settings, frames, count, buffer + input->held, fit < space ? fit : space);
        if (taken == 0) return made;
        if (input->fresh) hold(buffer, input->held, buffer[input->held]);
        input->fresh = 0;
        input->held += (uint32_t)taken;
        made += run_filter(input, input->held, samples + made);
        if (taken == space) {
            input->held -= input->place.whole;
            memcpy(buffer, buffer + input->place.whole, input->held * sizeof *buffer);
            input->place.whole = 0;
        }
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
    made = run_filter(input, input->held + half, samples);
    /* That made every output that starts before the end. Take back one that reaches past it. */
    if (made > 0 && (input->place.whole + half - 1 > input->held || input->place.part > 0)) {
        const uint32_t borrow = input->place.part < filter->part;
        input->place.whole -= filter->whole + borrow;
        input->place.part += borrow * STAPES_SAMPLE_RATE - filter->part;
        made--;
    }
    return made;
}
