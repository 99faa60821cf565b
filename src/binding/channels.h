/* An input stage and a scorer for each channel, and the highest of their probabilities. It calls
 * nothing in Python, so it may run without the GIL. */
#ifndef STAPES_BINDING_CHANNELS_H
#define STAPES_BINDING_CHANNELS_H

#include "pcm.h"
#include "stapes_input.h"

#define CHANNELS_MAX 64
/* The most steps that channels_finish() writes. */
#define CHANNELS_FINISH_STEPS (1 + STAPES_MAX_SETTLED_STEPS)

/* The last gives two values a step: the settled one, and the second look that goes with it. */
typedef enum { CHANNELS_LIVE, CHANNELS_SETTLED, CHANNELS_LOOKS } channels_output;
#define CHANNELS_VALUES(output, steps) ((output) == CHANNELS_LOOKS ? 2 * (steps) : (steps))

/* The states follow it in one block, which may be forked with memcpy. */
typedef struct {
    /* One bit a channel. One that has so far equalled the first is not scored: most stereo is dual
     * mono. */
    uint64_t distinct;
    uint32_t first, count; /* the channels of the audio that are scored */
    uint32_t sample_rate, step_samples;
    uint32_t block_frames;
    uint32_t input_size, state_size; /* of one channel */
    uint16_t narrow;                 /* 1 if the scorers take 8 kHz samples as they are */
    uint16_t newest;                 /* live probability */
} channels;

size_t channels_size(const stapes_model *model, uint32_t sample_rate, size_t count);
stapes_status channels_init(channels *self, const stapes_model *model, uint32_t sample_rate,
                            size_t first, size_t count);
/* As stapes_scorer_ignore_below(). Each channel has its own main talker. */
stapes_status channels_ignore_below(channels *self, uint32_t db);
/* As stapes_scorer_sleep(). Each channel sleeps by itself, and the second tells whether all do. */
stapes_status channels_sleep(channels *self, uint32_t on);
int channels_asleep(channels *self);
/* At least as many steps as `frames` can bring. */
size_t channels_most_steps(const channels *self, size_t frames);
/* The int16 values of workspace that a push of `frames` needs. */
size_t channels_workspace(const channels *self, size_t frames);
/* These two return how many steps they wrote. */
size_t channels_push(channels *self, const pcm_view *pcm, int16_t *workspace,
                     channels_output output, uint16_t *out);
/* Scores what the input stage held back. Then it bridges a gap of `lost` samples at 16 kHz, or
 * with 0 forgets the audio. `*tail` is the samples after the last whole step. */
size_t channels_finish(channels *self, uint64_t lost, channels_output output, uint16_t *out,
                       uint32_t *tail);
/* As stapes_scorer_last_look(): after channels_finish() with 1 lost, and before one with 0. */
uint16_t channels_last_look(channels *self);
/* Back to time 0. */
void channels_reset(channels *self);

#endif
