#include "channels.h"

#include <string.h>

/* A block is about a second, so that the scorer can run many steps at once. */
#define BLOCK_SAMPLES 16384 /* at 16 kHz */
#define MAX_BLOCK_FRAMES 65536
#define SHORTEST_STEP 160
#define BLOCK_STEPS (BLOCK_SAMPLES / SHORTEST_STEP + 2)

/* What one channel gave for one block. */
typedef struct {
    size_t counts[2]; /* of live steps, and of settled ones */
    uint16_t values[3][BLOCK_STEPS];
} scores;

static stapes_input *input_of(channels *self, size_t channel) {
    return (void *)((char *)(self + 1) + channel * self->state_size);
}

static stapes_scorer *scorer_of(channels *self, size_t channel) {
    return (void *)((char *)input_of(self, channel) + self->input_size);
}

static int is_distinct(const channels *self, size_t channel) {
    return self->distinct >> channel & 1;
}

static int is_narrow(const stapes_model *model, uint32_t sample_rate) {
    return sample_rate == 8000 && model->frontend.family == STAPES_FRUGAL;
}

static stapes_input_settings input_settings(const stapes_model *model, uint32_t sample_rate) {
    if (is_narrow(model, sample_rate)) sample_rate = STAPES_SAMPLE_RATE; /* so it holds nothing */
    /* Not stapes_input_defaults(): asking for the best kernels is slow in a virtual machine. */
    return (stapes_input_settings){.sample_rate = sample_rate,
                                   .encoding = STAPES_PCM16,
                                   .gain = STAPES_GAIN_ONE,
                                   .channels = 1,
                                   .kernels = (uint16_t)model->kernels};
}

size_t channels_size(const stapes_model *model, uint32_t sample_rate, size_t count) {
    const stapes_input_settings settings = input_settings(model, sample_rate);
    return sizeof(channels) + count * (stapes_input_size(&settings) + stapes_scorer_size(model));
}

stapes_status channels_init(channels *self, const stapes_model *model, uint32_t sample_rate,
                            size_t first, size_t count) {
    const stapes_input_settings settings = input_settings(model, sample_rate);
    const size_t input_size = stapes_input_size(&settings), scorer_size = stapes_scorer_size(model);
    const uint64_t frames = (uint64_t)BLOCK_SAMPLES * sample_rate / STAPES_SAMPLE_RATE;
    stapes_input *input;
    stapes_scorer *scorer;
    *self =
        (channels){.distinct = 1,
                   .first = (uint32_t)first,
                   .count = (uint32_t)count,
                   .sample_rate = sample_rate,
                   .step_samples = model->frontend.step_samples,
                   .block_frames = frames < MAX_BLOCK_FRAMES ? (uint32_t)frames : MAX_BLOCK_FRAMES,
                   .narrow = (uint16_t)is_narrow(model, sample_rate),
                   .input_size = (uint32_t)input_size,
                   .state_size = (uint32_t)(input_size + scorer_size)};
    stapes_status status = stapes_input_init(&input, self + 1, input_size, &settings);
    if (!status) status = stapes_scorer_init(&scorer, scorer_of(self, 0), scorer_size, model);
    return !status && self->narrow ? stapes_scorer_take_8khz(scorer) : status;
}

stapes_status channels_ignore_below(channels *self, uint32_t db) {
    stapes_status status = STAPES_OK;
    for (size_t c = 0; c < self->count; c++)
        if (is_distinct(self, c)) status = stapes_scorer_ignore_below(scorer_of(self, c), db);
    return status;
}

stapes_status channels_sleep(channels *self, uint32_t on) {
    stapes_status status = STAPES_OK;
    for (size_t c = 0; c < self->count; c++)
        if (is_distinct(self, c)) status = stapes_scorer_sleep(scorer_of(self, c), on);
    return status;
}

int channels_asleep(channels *self) {
    for (size_t c = 0; c < self->count; c++)
        if (is_distinct(self, c) && !stapes_scorer_asleep(scorer_of(self, c))) return 0;
    return 1;
}

size_t channels_most_steps(const channels *self, size_t frames) {
    return frames / (SHORTEST_STEP * self->sample_rate / STAPES_SAMPLE_RATE) + 2;
}

/* A block of the first channel, one of another, and room to resample either. */
size_t channels_workspace(const channels *self, size_t frames) {
    const uint32_t block = frames < self->block_frames ? (uint32_t)frames : self->block_frames;
    return 2 * block + block * STAPES_SAMPLE_RATE / self->sample_rate + STAPES_INPUT_MIN_ROOM;
}

static void score(channels *self, size_t channel, const int16_t *samples, size_t count,
                  scores *out) {
    stapes_scorer *scorer = scorer_of(self, channel);
    const uint32_t steps =
        (stapes_scorer_pending(scorer) + ((uint32_t)count << self->narrow)) / self->step_samples;
    size_t *settled = &out->counts[CHANNELS_SETTLED];
    *settled += stapes_scorer_push_looks(
        scorer, samples, count, out->values[CHANNELS_LIVE] + out->counts[CHANNELS_LIVE],
        out->values[CHANNELS_SETTLED] + *settled, out->values[CHANNELS_LOOKS] + *settled);
    out->counts[CHANNELS_LIVE] += steps;
}

static void score_frames(channels *self, size_t channel, const void *frames, size_t count,
                         int16_t *resampled, scores *out) {
    out->counts[CHANNELS_LIVE] = out->counts[CHANNELS_SETTLED] = 0;
    if (self->sample_rate == STAPES_SAMPLE_RATE || self->narrow) {
        score(self, channel, frames, count, out);
        return;
    }
    const size_t room =
        (uint32_t)count * STAPES_SAMPLE_RATE / self->sample_rate + STAPES_INPUT_MIN_ROOM;
    while (count > 0) {
        const size_t made =
            stapes_input_push(input_of(self, channel), &frames, &count, resampled, room);
        score(self, channel, resampled, made, out);
    }
}

static void score_ending(channels *self, size_t channel, scores *out) {
    int16_t samples[STAPES_INPUT_MIN_ROOM];
    size_t *settled = &out->counts[CHANNELS_SETTLED];
    out->counts[CHANNELS_LIVE] = *settled = 0;
    score(self, channel, samples, stapes_input_flush(input_of(self, channel), samples), out);
    *settled += stapes_scorer_unsettled_looks(scorer_of(self, channel),
                                              out->values[CHANNELS_SETTLED] + *settled,
                                              out->values[CHANNELS_LOOKS] + *settled);
}

static void keep_highest(scores *best, const scores *other) {
    for (int output = 0; output <= CHANNELS_LOOKS; output++)
        for (size_t i = 0; i < best->counts[output != CHANNELS_LIVE]; i++)
            if (other->values[output][i] > best->values[output][i])
                best->values[output][i] = other->values[output][i];
}

static size_t report(channels *self, const scores *best, channels_output output, uint16_t *out) {
    const size_t steps = best->counts[output != CHANNELS_LIVE];
    if (best->counts[CHANNELS_LIVE])
        self->newest = best->values[CHANNELS_LIVE][best->counts[CHANNELS_LIVE] - 1];
    for (size_t i = 0; i < steps; i++) {
        if (output == CHANNELS_LOOKS) *out++ = best->values[CHANNELS_SETTLED][i];
        *out++ = best->values[output][i];
    }
    return steps;
}

static void score_block(channels *self, const pcm_view *pcm, size_t start, size_t count,
                        int16_t *workspace, scores *best) {
    int16_t *const spare = workspace + count, *const resampled = spare + count;
    const int16_t *first = pcm_samples(pcm, self->first, start, count, workspace);
    scores found;
    for (size_t c = 1; c < self->count; c++) {
        if (is_distinct(self, c)) continue;
        const int16_t *other = pcm_samples(pcm, self->first + c, start, count, spare);
        if (memcmp(first, other, count * sizeof *first) == 0) continue;
        memcpy(input_of(self, c), input_of(self, 0), self->state_size);
        self->distinct |= (uint64_t)1 << c;
    }
    score_frames(self, 0, first, count, resampled, best);
    for (size_t c = 1; c < self->count; c++) {
        if (!is_distinct(self, c)) continue;
        const int16_t *other = pcm_samples(pcm, self->first + c, start, count, spare);
        score_frames(self, c, other, count, resampled, &found);
        keep_highest(best, &found);
    }
}

size_t channels_push(channels *self, const pcm_view *pcm, int16_t *workspace,
                     channels_output output, uint16_t *out) {
    const size_t block = self->block_frames;
    size_t written = 0;
    for (size_t start = 0; start < pcm->count; start += block) {
        scores best;
        score_block(self, pcm, start, pcm->count - start < block ? pcm->count - start : block,
                    workspace, &best);
        written += report(self, &best, output, out + CHANNELS_VALUES(output, written));
    }
    return written;
}

size_t channels_finish(channels *self, uint64_t lost, channels_output output, uint16_t *out,
                       uint32_t *tail) {
    scores best, found;
    score_ending(self, 0, &best);
    *tail = stapes_scorer_pending(scorer_of(self, 0));
    for (size_t c = 1; c < self->count; c++) {
        if (!is_distinct(self, c)) continue;
        score_ending(self, c, &found);
        keep_highest(&best, &found);
        stapes_scorer_drop(scorer_of(self, c), lost);
    }
    if (lost) {
        stapes_scorer_drop(scorer_of(self, 0), lost);
    } else {
        stapes_scorer_reset(scorer_of(self, 0));
        self->distinct = 1;
    }
    return report(self, &best, output, out);
}

uint16_t channels_last_look(channels *self) {
    uint16_t best = 0;
    for (size_t c = 0; c < self->count; c++) {
        const uint16_t look = is_distinct(self, c) ? stapes_scorer_last_look(scorer_of(self, c)) : 0;
        if (look > best) best = look;
    }
    return best;
}

void channels_reset(channels *self) {
    stapes_input_reset(input_of(self, 0));
    stapes_scorer_reset(scorer_of(self, 0));
    self->distinct = 1;
    self->newest = 0;
}
