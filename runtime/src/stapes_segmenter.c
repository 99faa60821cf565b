/* Probabilities to events, in constant memory.
 *
 * `floor` is the earliest sample that an event can still have: the open segment's start, or where
 * the next one's padding would begin. `mark` is where the current pause began. A segment opens at
 * its first speech, but its start is `announced` only once it has `heard` enough. */
#include "stapes.h"

enum { QUIET, SPEECH, PAUSE };

#define NO_CUT 0x10000u /* above every probability */
#define MAX_STEP_SAMPLES (1ul << 24)

stapes_settings stapes_default_settings(void) {
    stapes_settings settings;
    settings.start_threshold = 32768; /* 0.5 */
    settings.end_threshold = 22938;   /* 0.35 */
    settings.min_speech_samples = STAPES_SAMPLE_RATE / 1000 * 80;
    settings.min_silence_samples = STAPES_SAMPLE_RATE / 1000 * 300;
    settings.pad_samples = STAPES_SAMPLE_RATE / 1000 * 60;
    settings.max_segment_samples = 0;
    return settings;
}

stapes_status stapes_segmenter_configure(stapes_segmenter *s, const stapes_settings *settings) {
    uint64_t shortest =
        (uint64_t)settings->min_speech_samples + settings->pad_samples + 2 * s->step_samples;
    if (settings->end_threshold > settings->start_threshold ||
        (settings->max_segment_samples && settings->max_segment_samples < shortest))
        return STAPES_BAD_SETTING;
    s->settings = *settings;
    return STAPES_OK;
}

stapes_status stapes_segmenter_init(stapes_segmenter *s, uint32_t step_samples,
                                    const stapes_settings *settings) {
    stapes_settings defaults = stapes_default_settings();
    if (step_samples == 0 || step_samples > MAX_STEP_SAMPLES) return STAPES_BAD_SETTING;
    s->step_samples = step_samples;
    stapes_segmenter_reset(s, 0);
    return stapes_segmenter_configure(s, settings ? settings : &defaults);
}

void stapes_segmenter_reset(stapes_segmenter *s, uint64_t first_sample) {
    s->now = s->floor = s->mark = s->cut = first_sample;
    s->cut_probability = NO_CUT;
    s->phase = QUIET;
    s->announced = 0;
}

uint64_t stapes_segmenter_horizon(const stapes_segmenter *s) { return s->floor; }

static stapes_event *emit(stapes_segmenter *s, stapes_event *event, stapes_event_kind kind) {
    event->kind = kind;
    event->sample = s->floor;
    return event + 1;
}

/* The pause that ends a segment: it covers the padding, and fits within the maximum length. */
static uint32_t closing_pause(const stapes_segmenter *s) {
    uint32_t pause = s->settings.min_silence_samples, limit = s->settings.max_segment_samples;
    if (pause < s->settings.pad_samples) pause = s->settings.pad_samples;
    return limit && pause > limit - s->step_samples ? limit - s->step_samples : pause;
}

/* Announces the open segment once it has enough speech, splits it if what is sure to belong to it
 * is too long, and ends it if told to. */
static size_t report(stapes_segmenter *s, stapes_event *events, int ending) {
    uint32_t limit = s->settings.max_segment_samples;
    uint64_t reach = s->now;
    stapes_event *next = events;
    int too_long;
    if (s->phase == PAUSE && reach - s->mark > s->settings.pad_samples)
        reach = s->mark + s->settings.pad_samples;
    if (reach <= s->floor) reach = s->floor + 1; /* the padding was lowered after a split */
    too_long = limit && reach - s->floor > limit;

    /* A split cannot wait, so a segment that needs one is kept whatever it holds. */
    if (!s->announced && !ending && (too_long || s->heard >= s->settings.min_speech_samples)) {
        s->announced = 1;
        next = emit(s, next, STAPES_START);
    }
    if (s->announced && too_long) {
        int usable = s->cut_probability != NO_CUT && s->cut < reach && reach - s->cut <= limit;
        s->floor = usable ? s->cut : s->floor + limit;
        s->cut_probability = NO_CUT;
        next = emit(s, emit(s, next, STAPES_END), STAPES_START);
    }
    if (ending) {
        if (s->announced) s->floor = reach, next = emit(s, next, STAPES_END);
        s->phase = QUIET;
        s->announced = 0;
    }
    return (size_t)(next - events);
}

/* A split looks only at the second half of the limit. So no piece is tiny, and the next search
 * starts after this one ends, which is why one candidate is enough. */
static void consider_cut(stapes_segmenter *s, uint64_t sample, uint32_t probability) {
    uint32_t limit = s->settings.max_segment_samples;
    uint64_t length = sample - s->floor;
    if (length > limit / 2 && length <= limit && probability <= s->cut_probability) {
        s->cut = sample;
        s->cut_probability = probability;
    }
}

/* Moves over `samples` of one probability: `high` enough to start speech, or `low` enough to pause.
 */
static size_t advance(stapes_segmenter *s, uint32_t samples, uint32_t probability, int high,
                      int low, stapes_event *events) {
    uint64_t before = s->now;
    size_t count = 0;
    s->now += samples;

    if (high) {
        if (s->phase == QUIET) s->heard = 0, s->cut_probability = NO_CUT;
        s->phase = SPEECH;
    } else if (low && s->phase == SPEECH) {
        s->phase = PAUSE;
        s->mark = before;
    }
    if (s->phase == SPEECH)
        s->heard = s->heard + samples < samples ? UINT32_MAX : s->heard + samples;
    if (s->phase != QUIET) {
        consider_cut(s, before + samples / 2, probability);
        count = report(s, events, s->phase == PAUSE && s->now - s->mark >= closing_pause(s));
    }
    if (s->phase == QUIET && s->now - s->floor > s->settings.pad_samples)
        s->floor = s->now - s->settings.pad_samples;
    return count;
}

size_t stapes_segmenter_push(stapes_segmenter *s, uint16_t probability, stapes_event *events) {
    return advance(s, s->step_samples, probability, probability >= s->settings.start_threshold,
                   probability < s->settings.end_threshold, events);
}

size_t stapes_segmenter_flush(stapes_segmenter *s, uint32_t tail_samples, stapes_event *events) {
    size_t count = 0;
    s->now += tail_samples;
    if (s->phase != QUIET) count = report(s, events, 1);
    stapes_segmenter_reset(s, s->now);
    return count;
}

size_t stapes_segmenter_drop(stapes_segmenter *s, uint64_t samples, stapes_event *events) {
    size_t count;
    if (samples == 0) return 0;
    if (s->phase != QUIET && samples < closing_pause(s))
        return advance(s, (uint32_t)samples, 0, 0, 1, events);
    count = stapes_segmenter_flush(s, 0, events);
    stapes_segmenter_reset(s, s->now + samples);
    return count;
}
