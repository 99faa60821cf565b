/* Probabilities to events, in constant memory.
 *
 * `floor` is the earliest sample that an event can still have: the open segment's start, or where
 * the next one's padding would begin. A segment opens at its first speech, but its start is
 * `announced` only once it has `heard` enough. `paused` is the length of the current pause, and
 * `cut` is the best place so far for a split, counted from `floor`. */
#include "stapes_unchecked.h"

enum { QUIET, SPEECH, PAUSE };

#define NO_CUT 0x10000u /* above every probability */
#define MAX_STEP_SAMPLES (1ul << 24)

static const stapes_settings defaults = {
    .start_threshold = 32768, /* 0.5 */
    .end_threshold = 22938,   /* 0.35 */
    .min_speech_samples = STAPES_SAMPLE_RATE / 1000 * 80,
    .min_silence_samples = STAPES_SAMPLE_RATE / 1000 * 300,
    .pad_samples = STAPES_SAMPLE_RATE / 1000 * 60,
    .max_segment_samples = 0,
};

stapes_settings stapes_default_settings(void) { return defaults; }

static uint32_t saturating_sum(uint32_t a, uint32_t b) { return a + b < a ? UINT32_MAX : a + b; }

stapes_status stapes_segmenter_configure(stapes_segmenter *s, const stapes_settings *settings) {
    uint32_t shortest = saturating_sum(
        saturating_sum(settings->min_speech_samples, settings->pad_samples), 2 * s->step_samples);
    if (settings->end_threshold > settings->start_threshold ||
        (settings->max_segment_samples && settings->max_segment_samples < shortest))
        return STAPES_BAD_SETTING;
    s->settings = *settings;
    return STAPES_OK;
}

void stapes_segmenter_start(stapes_segmenter *s, uint32_t step_samples) {
    s->step_samples = step_samples;
    stapes_segmenter_configure(s, &defaults);
}

stapes_status stapes_segmenter_init(stapes_segmenter *s, uint32_t step_samples,
                                    const stapes_settings *settings) {
    const stapes_segmenter zeroed = {0};
    if (step_samples == 0 || step_samples > MAX_STEP_SAMPLES) return STAPES_BAD_SETTING;
    *s = zeroed;
    stapes_segmenter_start(s, step_samples);
    return settings ? stapes_segmenter_configure(s, settings) : STAPES_OK;
}

void stapes_segmenter_reset(stapes_segmenter *s, uint64_t first_sample) {
    s->now = s->floor = first_sample;
    s->phase = QUIET;
    s->announced = 0;
}

uint64_t stapes_segmenter_horizon(const stapes_segmenter *s) { return s->floor; }

static stapes_event *emit(const stapes_segmenter *s, stapes_event *event, stapes_event_kind kind) {
    event->kind = kind;
    event->sample = s->floor;
    return event + 1;
}

/* Samples from `floor` to `back` before now, or UINT32_MAX if there are more. */
static uint32_t length_until(const stapes_segmenter *s, uint32_t back) {
    uint64_t length = s->now - s->floor - back;
    return length >> 32 ? UINT32_MAX : (uint32_t)length;
}

/* The pause that ends a segment: it covers the padding, and fits within the maximum length. */
static uint32_t closing_pause(const stapes_segmenter *s) {
    uint32_t pause = s->settings.min_silence_samples, limit = s->settings.max_segment_samples;
    if (pause < s->settings.pad_samples) pause = s->settings.pad_samples;
    return limit && pause > limit - s->step_samples ? limit - s->step_samples : pause;
}

/* The newest samples that may not belong to the open segment: a pause, beyond its padding. They
 * leave it at least one sample, even if the padding was lowered after a split. */
static uint32_t doubtful(const stapes_segmenter *s) {
    uint32_t pad = s->settings.pad_samples, most = length_until(s, 1);
    uint32_t samples = s->paused > pad ? s->paused - pad : 0;
    return samples < most ? samples : most;
}

/* Announces the open segment once it has enough speech, splits it if what is sure to belong to it
 * is too long, and ends it if told to. */
static size_t report(stapes_segmenter *s, stapes_event *events, int ending) {
    uint32_t limit = s->settings.max_segment_samples, back = doubtful(s);
    uint32_t length = length_until(s, back);
    int too_long = limit && length > limit;
    stapes_event *next = events;

    /* A split cannot wait, so a segment that needs one is kept whatever it holds. */
    if (!s->announced && !ending && (too_long || s->heard >= s->settings.min_speech_samples)) {
        s->announced = 1;
        next = emit(s, next, STAPES_START);
    }
    if (s->announced && too_long) {
        int usable = s->cut_probability != NO_CUT && s->cut < length && length - s->cut <= limit;
        s->floor += usable ? s->cut : limit;
        s->cut_probability = NO_CUT;
        next = emit(s, emit(s, next, STAPES_END), STAPES_START);
    }
    if (ending) {
        if (s->announced) s->floor = s->now - back, next = emit(s, next, STAPES_END);
        s->phase = QUIET;
        s->announced = 0;
    }
    return (size_t)(next - events);
}

/* A split looks only at the second half of the limit. So no piece is tiny, and the next search
 * starts after this one ends, which is why one candidate is enough. */
static void consider_cut(stapes_segmenter *s, uint32_t length, uint32_t probability) {
    uint32_t limit = s->settings.max_segment_samples;
    if (length > limit / 2 && length <= limit && probability <= s->cut_probability) {
        s->cut = length;
        s->cut_probability = probability;
    }
}

/* Moves over `samples` of one probability, in the phase that it has led to. */
static size_t advance(stapes_segmenter *s, uint32_t samples, uint32_t probability,
                      stapes_event *events) {
    size_t count = 0;
    s->now += samples;
    if (s->phase != QUIET) {
        uint32_t *tally = s->phase == PAUSE ? &s->paused : &s->heard;
        *tally = saturating_sum(*tally, samples);
        consider_cut(s, length_until(s, samples - samples / 2), probability);
        count = report(s, events, s->phase == PAUSE && s->paused >= closing_pause(s));
    }
    if (s->phase == QUIET && length_until(s, 0) > s->settings.pad_samples)
        s->floor = s->now - s->settings.pad_samples;
    return count;
}

size_t stapes_segmenter_push(stapes_segmenter *s, uint16_t probability, stapes_event *events) {
    if (probability >= s->settings.start_threshold) {
        if (s->phase == QUIET) s->heard = 0, s->cut_probability = NO_CUT;
        s->phase = SPEECH;
        s->paused = 0;
    } else if (probability < s->settings.end_threshold && s->phase == SPEECH) {
        s->phase = PAUSE;
    }
    return advance(s, s->step_samples, probability, events);
}

size_t stapes_segmenter_flush(stapes_segmenter *s, uint32_t tail_samples, stapes_event *events) {
    size_t count = 0;
    s->now += tail_samples;
    if (s->phase == PAUSE) s->paused = saturating_sum(s->paused, tail_samples);
    if (s->phase != QUIET) count = report(s, events, 1);
    s->floor = s->now;
    return count;
}

size_t stapes_segmenter_drop(stapes_segmenter *s, uint64_t samples, stapes_event *events) {
    size_t count;
    if (samples == 0) return 0;
    if (s->phase != QUIET && samples < closing_pause(s)) {
        s->phase = PAUSE;
        return advance(s, (uint32_t)samples, 0, events);
    }
    count = stapes_segmenter_flush(s, 0, events);
    s->floor = s->now += samples;
    return count;
}
