/* The input stage: audio as a microphone or a network gives it, to the detector's 16 kHz int16.
 *
 *     stapes_input_settings settings = stapes_input_defaults(48000);
 *     stapes_input *input;
 *     settings.encoding = STAPES_PCM32, settings.gain = 8 * STAPES_GAIN_ONE;
 *     stapes_input_init(&input, memory, stapes_input_size(&settings), &settings);
 *     while (count > 0) {
 *         int16_t samples[128];
 *         size_t made = stapes_input_push(input, &frames, &count, samples, 128);
 *         ... give samples[0 .. made) to a detector ...
 *     }
 *
 * A frame is one sample of each channel. The output does not depend on how the input is cut up,
 * and is not shifted in time. At most 4 ms are held back. Memory follows the rules in stapes.h.
 */
#ifndef STAPES_INPUT_H
#define STAPES_INPUT_H

#include "stapes.h"

#ifdef __cplusplus
extern "C" {
#endif

#define STAPES_INPUT_LOWEST_RATE 4000
#define STAPES_INPUT_HIGHEST_RATE 768000
#define STAPES_INPUT_MIN_ROOM 72 /* samples that an output buffer must hold */
#define STAPES_GAIN_ONE 256

/* Enough memory for any settings at up to 48 kHz, for a static buffer. */
#define STAPES_INPUT_BYTES_TO_48KHZ 2016

typedef enum {
    STAPES_PCM16 = 0, /* int16_t */
    STAPES_PCM32,     /* int32_t, with full scale at 2^31, as I2S gives 18 or 24 bits */
    STAPES_MULAW,     /* G.711, one byte */
    STAPES_ALAW       /* G.711, one byte */
} stapes_encoding;

typedef struct {
    uint32_t sample_rate; /* whole hertz, from LOWEST_RATE to HIGHEST_RATE */
    uint16_t encoding;    /* a stapes_encoding */
    uint16_t gain;        /* in units of 1 / STAPES_GAIN_ONE, and not 0; loud samples saturate */
    uint16_t channels;    /* interleaved in each frame */
    uint16_t channel;     /* the one to take, from 0 */
    uint16_t kernels;     /* a stapes_kernels: the best, or PORTABLE */
} stapes_input_settings;

/* One channel of PCM16 at this rate, with no gain. */
stapes_input_settings stapes_input_defaults(uint32_t sample_rate);

/* Applies the encoding, channel and gain to `count` frames, and leaves the rate alone. It needs no
 * state, and is all that a 16 kHz source needs. Frames are aligned as their samples' type is.
 * `samples` may be the frames' own memory, unless a frame is a single byte. */
void stapes_input_decode(const stapes_input_settings *settings, const void *frames, size_t count,
                         int16_t *samples);

typedef struct stapes_input stapes_input;

/* 0 for settings out of range. */
size_t stapes_input_size(const stapes_input_settings *settings);
stapes_status stapes_input_init(stapes_input **input, void *memory, size_t size,
                                const stapes_input_settings *settings);
/* Forgets all audio, and starts again at time 0. */
void stapes_input_reset(stapes_input *input);
/* Takes as many of the `*count` frames as `room` has space for, moves `*frames` and `*count` past
 * them, and returns how many samples it wrote. `room` is at least STAPES_INPUT_MIN_ROOM. */
size_t stapes_input_push(stapes_input *input, const void **frames, size_t *count, int16_t *samples,
                         size_t room);
/* Writes the samples held back, at most STAPES_INPUT_MIN_ROOM, and returns how many. Call it at
 * the end of the audio and before a gap. It forgets the audio, but the clock runs on: after it,
 * n frames in all have given n * 16000 / sample_rate samples, rounded down. */
size_t stapes_input_flush(stapes_input *input, int16_t *samples);

#ifdef __cplusplus
}
#endif

#endif
