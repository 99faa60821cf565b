/* One channel of any encoding to int16, with a gain. */
#include "stapes_input.h"
#include "stapes_input_filter.h"

#include <string.h>

stapes_input_settings stapes_input_defaults(uint32_t sample_rate) {
    stapes_input_settings settings;
    settings.sample_rate = sample_rate;
    settings.encoding = STAPES_PCM16;
    settings.gain = STAPES_GAIN_ONE;
    settings.channels = 1;
    settings.channel = 0;
    settings.kernels = (uint16_t)stapes_best_kernels();
    return settings;
}

/* A G.711 byte is a sign, a three-bit exponent and a four-bit mantissa, with some bits inverted. */
static int32_t from_mulaw(uint32_t byte) {
    const int32_t size = (int32_t)(((~byte & 15) * 8 + 132) << (~byte >> 4 & 7)) - 132;
    return byte & 128 ? size : -size;
}

static int32_t from_alaw(uint32_t byte) {
    const uint32_t code = byte ^ 0x55, exponent = code >> 4 & 7, mantissa = (code & 15) * 16 + 8;
    const int32_t size = (int32_t)(exponent ? (mantissa + 256) << (exponent - 1) : mantissa);
    return byte & 128 ? size : -size;
}

/* A sample's top 16 bits, and the 16 below them, which a gain brings into reach. */
STAPES_INLINE int16_t amplified(int32_t high, uint32_t low, uint32_t gain) {
    const int32_t scaled = high * (int32_t)gain + (int32_t)(low * gain >> 16);
    return stapes_saturate16((scaled + STAPES_GAIN_ONE / 2) >> 8);
}

void stapes_input_decode(const stapes_input_settings *settings, const void *frames, size_t count,
                         int16_t *samples) {
    const size_t stride = settings->channels;
    const uint32_t gain = settings->gain;
    stapes_i16 *out = samples;
    size_t at = settings->channel;
    if (settings->encoding == STAPES_PCM32) {
        for (; count > 0; count--, at += stride) {
            const int32_t sample = ((const stapes_i32 *)frames)[at];
            *out++ = amplified(sample >> 16, (uint16_t)sample, gain);
        }
    } else if (settings->encoding != STAPES_PCM16) {
        const int mulaw = settings->encoding == STAPES_MULAW;
        for (; count > 0; count--, at += stride) {
            const uint8_t byte = ((const uint8_t *)frames)[at];
            *out++ = amplified(mulaw ? from_mulaw(byte) : from_alaw(byte), 0, gain);
        }
    } else if (stride > 1 || gain != STAPES_GAIN_ONE) {
        for (; count > 0; count--, at += stride)
            *out++ = amplified(((const stapes_i16 *)frames)[at], 0, gain);
    } else if (count > 0 && frames != samples) {
        memcpy(samples, frames, count * sizeof *samples);
    }
}
