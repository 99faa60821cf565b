/* Probabilities to events, in constant memory. README.md in the folder above gives the rules.
 *
 * `floor` is the earliest sample that an event can still have: the open segment's start, or where
 * the next one's padding would begin. A segment opens at its first speech, but its start is
 * `announced` only once it has `heard` enough speech, and has enough `evidence` or `second_look`.
 * Until then it is a candidate, `steps` long, whose last speech the second look reaches in `unseen`
 * more steps. `paused` is the length of the current pause, and `cut` is the best place so far for a
 * split, counted from `floor`. */
#include "stapes_defaults.h"
#include "stapes_platform.h"
#include "stapes_unchecked.h"

/* A candidate is WAITING if its closing pause is over, but its second look is not. */
enum { QUIET, SPEECH, PAUSE, WAITING };
typedef enum { GOES_ON, HAS_PAUSED, IS_INTERRUPTED, AUDIO_STOPS } outlook;

#define NO_CUT 0x10000u /* above every probability */
#define MAX_STEP_SAMPLES (1ul << 24)
#define THRESHOLD_GAP 9830 /* 0.15 */

/* Evidence is summed in sixteenths of a logit times samples. A sum stops above every setting, and
 * low enough to be multiplied by a weight. */
#define EVIDENCE_UNIT (16u * STAPES_SAMPLE_RATE / STAPES_EVIDENCE_ONE)
#define MOST_EVIDENCE 0xFFFFFFu

const stapes_settings stapes_defaults = {
    .start_threshold = STAPES_DEFAULT_START_THRESHOLD,
    .end_threshold = STAPES_DEFAULT_END_THRESHOLD,
    .min_speech_samples = STAPES_DEFAULT_MIN_SPEECH_SAMPLES,
    .min_silence_samples = STAPES_DEFAULT_MIN_SILENCE_SAMPLES,
    .pad_samples = STAPES_AUTO_SAMPLES,
    .max_segment_samples = STAPES_DEFAULT_MAX_SEGMENT_SAMPLES,
    .pad_start_samples = STAPES_DEFAULT_PAD_START_SAMPLES,
    .pad_end_samples = STAPES_DEFAULT_PAD_END_SAMPLES,
    .min_evidence = STAPES_DEFAULT_MIN_EVIDENCE,
    .ignore_below_db = STAPES_DEFAULT_IGNORE_BELOW_DB,
    .sleep = STAPES_DEFAULT_SLEEP,
};

stapes_settings stapes_default_settings(void) { return stapes_defaults; }

static uint32_t saturating_sum(uint32_t a, uint32_t b) { return a + b < a ? UINT32_MAX : a + b; }

stapes_status stapes_segmenter_configure(stapes_segmenter *s, const stapes_settings *settings) {
    uint32_t start = settings->start_threshold, end = settings->end_threshold;
    uint32_t before = settings->pad_samples, after = before, limit = settings->max_segment_samples;
    if (end == STAPES_AUTO)
        end = start > 2 * THRESHOLD_GAP ? start - THRESHOLD_GAP : (start + 1) / 2;
    if (before == STAPES_AUTO_SAMPLES)
        before = settings->pad_start_samples, after = settings->pad_end_samples;
    if (end > start ||
        (limit && limit < saturating_sum(saturating_sum(settings->min_speech_samples, before),
                                         2 * s->step_samples)))
        return STAPES_BAD_SETTING;
    stapes_copy(&s->settings, settings, sizeof *settings);
    s->settings.end_threshold = (uint16_t)end;
    s->settings.pad_start_samples = before;
    s->settings.pad_end_samples = after;
    return STAPES_OK;
}

void stapes_segmenter_expect(stapes_segmenter *s, uint8_t lag_steps, uint8_t weight,
                             uint16_t min_evidence) {
    s->lag_steps = lag_steps;
    s->weight = lag_steps ? weight : 0;
    s->model_evidence = min_evidence;
}

stapes_status stapes_segmenter_init(stapes_segmenter *s, uint32_t step_samples,
                                    const stapes_settings *settings) {
    const stapes_segmenter zeroed = {0};
    if (step_samples == 0 || step_samples > MAX_STEP_SAMPLES) return STAPES_BAD_SETTING;
    *s = zeroed;
    s->step_samples = step_samples;
    return stapes_segmenter_configure(s, settings ? settings : &stapes_defaults);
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
static STAPES_NOINLINE uint32_t closing_pause(const stapes_segmenter *s) {
    uint32_t pause = s->settings.min_silence_samples, limit = s->settings.max_segment_samples;
    if (pause < s->settings.pad_end_samples) pause = s->settings.pad_end_samples;
    return limit && pause > limit - s->step_samples ? limit - s->step_samples : pause;
}

/* The newest samples that may not belong to the open segment: a pause, beyond its padding. They
 * leave it at least one sample, even if the padding was lowered after a split. */
static uint32_t doubtful(const stapes_segmenter *s) {
    uint32_t pad = s->settings.pad_end_samples, most = length_until(s, 1);
    uint32_t samples = s->paused > pad ? s->paused - pad : 0;
    return samples < most ? samples : most;
}

/* 128 more than the highest logit whose probability is at most this one. */
static int32_t rank(uint32_t probability) {
    int32_t found = 0;
    for (int32_t bit = 128; bit; bit >>= 1)
        if (stapes_probability((int8_t)(found + bit - 128)) <= probability) found += bit;
    return found;
}

static void add_evidence(const stapes_segmenter *s, uint32_t *sum, uint32_t probability) {
    if (probability < s->settings.start_threshold) return;
    *sum += (uint32_t)(rank(probability) - rank(s->settings.start_threshold)) * s->step_samples;
    if (*sum > MOST_EVIDENCE) *sum = MOST_EVIDENCE;
}

/* For a candidate that is `hurried` before the second look has seen half of it, the settled
 * evidence may stand in for the second look's. */
static STAPES_NOINLINE int has_evidence(const stapes_segmenter *s, int hurried) {
    uint32_t needed = s->settings.min_evidence, weighed = s->second_look;
    if (needed == STAPES_AUTO) needed = s->model_evidence;
    needed *= EVIDENCE_UNIT;
    if (hurried && (uint32_t)s->unseen + s->lag_steps > s->steps && s->evidence > weighed)
        weighed = s->evidence;
    return s->evidence >= needed || weighed * s->weight >= needed;
}

/* Announces a candidate, forgets it or lets it wait. Then splits the open segment if what is sure
 * to belong to it is too long, and ends it unless it goes on. */
static stapes_event *report(stapes_segmenter *s, stapes_event *next, outlook seen) {
    uint32_t limit = s->settings.max_segment_samples, back = doubtful(s);
    uint32_t length = length_until(s, back);
    int too_long = limit && length > limit, ending = seen != GOES_ON;

    if (!s->announced) {
        int has_speech = s->heard >= s->settings.min_speech_samples;
        /* A split cannot wait for more speech, and a sound is not lost for lack of a look. */
        if ((has_speech || (too_long && !ending)) &&
            ((seen == AUDIO_STOPS && s->unseen) ||
             has_evidence(s, too_long || seen == IS_INTERRUPTED))) {
            s->announced = 1;
            next = emit(s, next, STAPES_START);
            /* Its last moments passed the limit, and are not worth a segment of their own. */
            if (ending && too_long) back += length - limit, too_long = 0;
        } else if (too_long || (has_speech && length_until(s, 0) >=
                                                  saturating_sum(s->settings.pad_start_samples,
                                                                 STAPES_LONGEST_WAIT_SAMPLES))) {
            ending = 1;
        } else if (seen == HAS_PAUSED && has_speech && s->unseen) {
            s->phase = WAITING;
            ending = 0;
        }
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
    return next;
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

static STAPES_NOINLINE void raise_floor(stapes_segmenter *s) {
    if (s->phase == QUIET && length_until(s, 0) > s->settings.pad_start_samples)
        s->floor = s->now - s->settings.pad_start_samples;
}

/* Moves over `samples` of one probability, in the phase that it has led to. */
static stapes_event *advance(stapes_segmenter *s, uint32_t samples, uint32_t probability,
                             stapes_event *next) {
    s->now += samples;
    if (s->phase != QUIET) {
        uint32_t *tally = s->phase == SPEECH ? &s->heard : &s->paused;
        int closed;
        *tally = saturating_sum(*tally, samples);
        closed = s->phase == WAITING || (s->phase == PAUSE && s->paused >= closing_pause(s));
        consider_cut(s, length_until(s, samples - samples / 2), probability);
        next = report(s, next, closed ? HAS_PAUSED : GOES_ON);
    }
    raise_floor(s);
    return next;
}

int stapes_segmenter_waits(const stapes_segmenter *s) {
    return s->phase != QUIET && !s->announced && s->unseen;
}

/* Every second look at a candidate comes here, not only those after the audio. */
void stapes_segmenter_last_look(stapes_segmenter *s, uint16_t second_look) {
    if (s->unseen) {
        if (s->steps >= s->lag_steps) add_evidence(s, &s->second_look, second_look);
        s->unseen--;
    }
    s->steps++;
}

size_t stapes_segmenter_push_looks(stapes_segmenter *s, uint16_t probability, uint16_t second_look,
                                   stapes_event *events) {
    stapes_event *next = events;
    if (probability >= s->settings.start_threshold) {
        if (s->phase == WAITING) {
            next = report(s, next, IS_INTERRUPTED);
            raise_floor(s);
        }
        if (s->phase == QUIET) {
            s->heard = s->steps = s->evidence = s->second_look = 0;
            s->cut_probability = NO_CUT;
        }
        s->phase = SPEECH;
        s->paused = 0;
    } else if (probability < s->settings.end_threshold && s->phase == SPEECH) {
        s->phase = PAUSE;
    }
    if (s->phase != QUIET && !s->announced) {
        if (s->phase == SPEECH) s->unseen = (uint16_t)(s->lag_steps + 1);
        stapes_segmenter_last_look(s, second_look);
        add_evidence(s, &s->evidence, probability);
    }
    return (size_t)(advance(s, s->step_samples, probability, next) - events);
}

size_t stapes_segmenter_push(stapes_segmenter *s, uint16_t probability, stapes_event *events) {
    return stapes_segmenter_push_looks(s, probability, 0, events);
}

size_t stapes_segmenter_flush(stapes_segmenter *s, uint32_t tail_samples, stapes_event *events) {
    stapes_event *next = events;
    s->now += tail_samples;
    if (s->phase >= PAUSE) s->paused = saturating_sum(s->paused, tail_samples);
    if (s->phase != QUIET) next = report(s, next, AUDIO_STOPS);
    s->floor = s->now;
    return (size_t)(next - events);
}

size_t stapes_segmenter_drop(stapes_segmenter *s, uint64_t samples, stapes_event *events) {
    size_t count;
    if (samples == 0) return 0;
    if (s->phase != QUIET && samples < closing_pause(s)) {
        if (s->phase == SPEECH) s->phase = PAUSE;
        return (size_t)(advance(s, (uint32_t)samples, 0, events) - events);
    }
    count = stapes_segmenter_flush(s, 0, events);
    s->floor = s->now += samples;
    return count;
}
