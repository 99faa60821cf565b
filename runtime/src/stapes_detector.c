/* A scorer, then a segmenter, in one block of memory. */
#include "stapes_platform.h"
#include "stapes_unchecked.h"

#include <string.h>

struct stapes_detector {
    union {
        stapes_segmenter it;
        uint64_t space[11]; /* the same size whether or not the target aligns uint64_t to 8 */
    } segmenter;
    uint16_t probability, unused[2];
    uint16_t slower; /* 1 if samples come at 8 kHz */
};

STAPES_INLINE stapes_scorer *scorer_of(stapes_detector *d) {
    return (stapes_scorer *)(void *)(d + 1);
}

size_t stapes_detector_size(const stapes_model *model) {
    return sizeof(stapes_detector) + stapes_scorer_size(model);
}

void stapes_detector_start(stapes_detector *d, size_t size, const stapes_model *model) {
    stapes_segmenter_start(&d->segmenter.it, model->frontend.step_samples);
    stapes_segmenter_expect(&d->segmenter.it, stapes_model_lag(model), model->second_look_weight,
                            model->min_evidence);
    stapes_scorer_start(scorer_of(d), size - sizeof *d, model);
}

stapes_status stapes_detector_init(stapes_detector **detector, void *memory, size_t size,
                                   const stapes_model *model) {
    size_t needed = stapes_detector_size(model);
    stapes_status status = stapes_check_memory(memory, size, needed);
    if (status != STAPES_OK) return status;
    *detector = memset(memory, 0, needed);
    stapes_detector_start(*detector, needed, model);
    return STAPES_OK;
}

stapes_status stapes_detector_take_8khz(stapes_detector *d) {
    stapes_status status = stapes_scorer_take_8khz(scorer_of(d));
    if (status == STAPES_OK) d->slower = 1;
    return status;
}

stapes_status stapes_detector_configure(stapes_detector *d, const stapes_settings *settings) {
    stapes_segmenter changed = d->segmenter.it;
    stapes_status status = stapes_segmenter_configure(&changed, settings);
    if (status == STAPES_OK)
        status = stapes_scorer_ignore_below(scorer_of(d), settings->ignore_below_db);
    if (status == STAPES_OK) d->segmenter.it = changed;
    return status;
}

void stapes_detector_reset(stapes_detector *d, uint64_t first_sample) {
    d->probability = 0;
    stapes_scorer_reset(scorer_of(d));
    stapes_segmenter_reset(&d->segmenter.it, first_sample);
}

/* Starts a result, with the events of `count` settled probabilities. */
static void segment(stapes_detector *d, const uint16_t *settled, const uint16_t *second_looks,
                    size_t count, stapes_result *result) {
    stapes_event *next = result->events;
    while (count--)
        next += stapes_segmenter_push_looks(&d->segmenter.it, *settled++, *second_looks++, next);
    result->probability = d->probability;
    result->stepped = 0;
    result->event_count = (uint8_t)(next - result->events);
}

size_t stapes_detector_push(stapes_detector *d, const int16_t *samples, size_t count,
                            stapes_result *result) {
    size_t room = d->segmenter.it.step_samples - stapes_scorer_pending(scorer_of(d)), settled;
    uint16_t probability, second_look;
    room >>= d->slower;
    if (count > room) count = room;
    settled = stapes_scorer_push_looks(scorer_of(d), samples, count, &d->probability, &probability,
                                       &second_look);
    segment(d, &probability, &second_look, settled, result);
    result->stepped = count == room;
    return count;
}

/* Where the audio stops, the steps that wait for a settled value take their live one. Returns the
 * samples after the last of them. */
static uint32_t segment_unsettled(stapes_detector *d, stapes_result *result) {
    uint16_t live[STAPES_MAX_SETTLED_STEPS + 1], earlier[STAPES_MAX_SETTLED_STEPS + 1];
    segment(d, live, earlier, stapes_scorer_unsettled_looks(scorer_of(d), live, earlier), result);
    return stapes_scorer_pending(scorer_of(d));
}

void stapes_detector_drop(stapes_detector *d, uint64_t samples, stapes_result *result) {
    uint64_t gap;
    if (samples == 0) {
        segment(d, NULL, NULL, 0, result);
        return;
    }
    gap = samples + segment_unsettled(d, result);
    stapes_scorer_drop(scorer_of(d), samples);
    result->event_count +=
        (uint8_t)stapes_segmenter_drop(&d->segmenter.it, gap, result->events + result->event_count);
}

void stapes_detector_flush(stapes_detector *d, stapes_result *result) {
    uint32_t tail = segment_unsettled(d, result);
    stapes_scorer_reset(scorer_of(d));
    result->event_count += (uint8_t)stapes_segmenter_flush(&d->segmenter.it, tail,
                                                           result->events + result->event_count);
}

uint64_t stapes_detector_horizon(const stapes_detector *d) {
    return stapes_segmenter_horizon(&d->segmenter.it);
}
