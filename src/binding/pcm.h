/* Reading int16, float32, float64 and G.711 samples from a caller's memory, aligned or not. */
#ifndef STAPES_BINDING_PCM_H
#define STAPES_BINDING_PCM_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    const char *first;
    size_t count, channels;
    ptrdiff_t sample_stride, channel_stride; /* bytes */
    char type; /* 'h', 'f', 'd', or interleaved mu-law 'u' or A-law 'a' */
} pcm_view;

/* Bytes in a sample of `type`, or 0 for an unknown one. */
size_t pcm_width(char type);

/* Whether every float is finite, and at most `limit` in magnitude. */
int pcm_within(const pcm_view *pcm, float limit);

/* Rounds part of one channel to int16, ties to even. Floats must be within 127. */
void pcm_read(const pcm_view *pcm, size_t channel, size_t start, size_t count, int16_t *out);

/* The same samples: where they lie if they are aligned int16 in a row, else read into `space`. */
const int16_t *pcm_samples(const pcm_view *pcm, size_t channel, size_t start, size_t count,
                           int16_t *space);

#endif
