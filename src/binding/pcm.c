/* The float32 loops work on bit patterns, so that compilers vectorise them with no fast-math
 * flag. Each is called with constant strides, for mono and stereo, for the same reason. */
#include "pcm.h"

#include <string.h>

#include "stapes_input.h"

/* A second copy for AVX2, chosen when the library is loaded. */
#if defined(__x86_64__) && defined(__GLIBC__) && defined(__GNUC__) && !defined(__clang__)
#define WITH_AVX2 __attribute__((target_clones("avx2", "default")))
#else
#define WITH_AVX2
#endif

size_t pcm_width(char type) {
    return type == 'd' ? 8 : type == 'f' ? 4 : type == 'h' ? 2 : type == 'u' || type == 'a';
}

static inline int32_t float_bits(float value) {
    int32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float load(const char *at, char type) {
    float narrow;
    double wide;
    if (type == 'f') {
        memcpy(&narrow, at, sizeof narrow);
        return narrow;
    }
    memcpy(&wide, at, sizeof wide);
    return (float)wide;
}

/* Magnitudes order as their bits do, with infinity and NaN above all others. */
static inline int within(const char *at, ptrdiff_t stride, size_t count, char type, float limit) {
    const int32_t highest = float_bits(limit);
    int32_t outside = 0;
    for (size_t i = 0; i < count; i++)
        outside |= highest - (float_bits(load(at + (ptrdiff_t)i * stride, type)) & INT32_MAX);
    return outside >= 0;
}

/* Adding 1.5 * 2^8 leaves the value in the mantissa, rounded to units of 2^-15. */
static inline void narrow(const char *at, ptrdiff_t stride, size_t count, char type, int16_t *out) {
    for (size_t i = 0; i < count; i++) {
        int32_t code = float_bits(load(at + (ptrdiff_t)i * stride, type) + 384.0f);
        code -= float_bits(384.0f);
        code = code > INT16_MAX ? INT16_MAX : code;
        out[i] = (int16_t)(code < INT16_MIN ? INT16_MIN : code);
    }
}

static inline void gather(const char *at, ptrdiff_t stride, size_t count, int16_t *out) {
    for (size_t i = 0; i < count; i++) {
        int16_t sample;
        memcpy(&sample, at + (ptrdiff_t)i * stride, sizeof sample);
        out[i] = sample;
    }
}

WITH_AVX2 static int run_within(const char *at, ptrdiff_t stride, size_t count, char type,
                                float limit) {
    if (type == 'f')
        return stride == 4 ? within(at, 4, count, 'f', limit)
                           : within(at, stride, count, 'f', limit);
    return stride == 8 ? within(at, 8, count, 'd', limit) : within(at, stride, count, 'd', limit);
}

int pcm_within(const pcm_view *pcm, float limit) {
    const ptrdiff_t stride = pcm->sample_stride, width = (ptrdiff_t)pcm_width(pcm->type);
    if (width < 4 || pcm->count == 0) return 1;
    if (pcm->channel_stride == width && stride == (ptrdiff_t)pcm->channels * width)
        return run_within(pcm->first, width, pcm->count * pcm->channels, pcm->type, limit);
    for (size_t channel = 0; channel < pcm->channels; channel++) {
        const char *at = pcm->first + (ptrdiff_t)channel * pcm->channel_stride;
        if (!run_within(at, stride, pcm->count, pcm->type, limit)) return 0;
    }
    return 1;
}

WITH_AVX2 static void read_run(const char *at, ptrdiff_t stride, size_t count, char type,
                               int16_t *out) {
    if (type == 'd' && stride == 8) narrow(at, 8, count, 'd', out);
    else if (type == 'd') narrow(at, stride, count, 'd', out);
    else if (type == 'f' && stride == 4) narrow(at, 4, count, 'f', out);
    else if (type == 'f' && stride == 8) narrow(at, 8, count, 'f', out);
    else if (type == 'f') narrow(at, stride, count, 'f', out);
    else if (stride == 2) memcpy(out, at, count * 2);
    else if (stride == 4) gather(at, 4, count, out);
    else gather(at, stride, count, out);
}

void pcm_read(const pcm_view *pcm, size_t channel, size_t start, size_t count, int16_t *out) {
    const ptrdiff_t stride = pcm->sample_stride;
    const char *at =
        pcm->first + (ptrdiff_t)channel * pcm->channel_stride + (ptrdiff_t)start * stride;
    if (pcm_width(pcm->type) == 1) {
        const stapes_input_settings settings = {.encoding =
                                                    pcm->type == 'u' ? STAPES_MULAW : STAPES_ALAW,
                                                .gain = STAPES_GAIN_ONE,
                                                .channels = (uint16_t)stride};
        stapes_input_decode(&settings, at, count, out);
    } else {
        read_run(at, stride, count, pcm->type, out);
    }
}

const int16_t *pcm_samples(const pcm_view *pcm, size_t channel, size_t start, size_t count,
                           int16_t *space) {
    const char *at = pcm->first + (ptrdiff_t)channel * pcm->channel_stride;
    if (pcm->type == 'h' && pcm->sample_stride == 2 && (uintptr_t)at % 2 == 0)
        return (const int16_t *)(const void *)at + start;
    pcm_read(pcm, channel, start, count, space);
    return space;
}
