/* The float32 loops work on bit patterns, so that compilers vectorise them with no fast-math
 * flag. Each is called once with a constant stride for the same reason. */
#include "pcm.h"

#include <string.h>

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

int pcm_within(const pcm_view *pcm, float limit) {
    const ptrdiff_t stride = pcm->sample_stride;
    if (pcm->type == 'h' || pcm->count == 0) return 1;
    if (pcm->type == 'f' && stride == (ptrdiff_t)pcm->channels * 4 &&
        (pcm->channels == 1 || pcm->channel_stride == 4))
        return within(pcm->first, 4, pcm->count * pcm->channels, 'f', limit);
    for (size_t channel = 0; channel < pcm->channels; channel++) {
        const char *at = pcm->first + (ptrdiff_t)channel * pcm->channel_stride;
        if (!(pcm->type == 'f' ? within(at, stride, pcm->count, 'f', limit)
                               : within(at, stride, pcm->count, 'd', limit)))
            return 0;
    }
    return 1;
}

void pcm_read(const pcm_view *pcm, size_t channel, size_t start, size_t count, int16_t *out) {
    const ptrdiff_t stride = pcm->sample_stride;
    const char *at =
        pcm->first + (ptrdiff_t)channel * pcm->channel_stride + (ptrdiff_t)start * stride;
    if (pcm->type == 'd')
        narrow(at, stride, count, 'd', out);
    else if (pcm->type == 'f' && stride == 4)
        narrow(at, 4, count, 'f', out);
    else if (pcm->type == 'f')
        narrow(at, stride, count, 'f', out);
    else if (stride == 2)
        memcpy(out, at, count * 2);
    else
        for (size_t i = 0; i < count; i++) memcpy(out + i, at + (ptrdiff_t)i * stride, 2);
}
