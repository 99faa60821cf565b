/* A scorer, then a segmenter, in one block of memory. */
#include "stapes_platform.h"
#include "stapes_unchecked.h"

#include <string.h>

struct stapes_detector {
    union {
        stapes_segmenter it;
        uint64_t space[11]; /* the same size whether or not the target aligns uint64_t to 8 */
    } segmenter;
    uint16_t probability, unused[3];
};

STAPES_INLINE stapes_scorer *scorer_of(stapes_detector *d) {
    return (stapes_scorer *)(void *)(d + 1);
}

size_t stapes_detector_size(const stapes_model *model) {
    return sizeof(stapes_detector) + stapes_scorer_size(model);
}

void stapes_detector_start(stapes_detector *d, size_t size, const stapes_model *model) {
    d->segmenter.it.step_samples = model->frontend.step_samples;
    stapes_segmenter_expect(&d->segmenter.it, stapes_model_lag(model), model->second_look_weight,
                            model->min_evidence);
    stapes_scorer_start(scorer_of(d), size - sizeof *d, model);
    stapes_detector_configure(d, &stapes_defaults);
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
    return stapes_scorer_take_8khz(scorer_of(d));
}

stapes_status stapes_detector_configure(stapes_detector *d, const stapes_settings *settings) {
    stapes_status status =
        stapes_scorer_check(scorer_of(d), settings->ignore_below_db, settings->sleep);
    if (status == STAPES_OK) status = stapes_segmenter_configure(&d->segmenter.it, settings);
    if (status == STAPES_OK) stapes_scorer_apply(scorer_of(d), settings);
    return status;
}

void stapes_detector_reset(stapes_detector *d, uint64_t first_sample) {
    d->probability = 0;
    stapes_scorer_reset(scorer_of(d));
    stapes_segmenter_reset(&d->segmenter.it, first_sample);
}

STAPES_INLINE stapes_event *next_event(stapes_result *result) {
    return result->events + result->event_count;
}

static void segment(stapes_detector *d, const stapes_step *step, stapes_result *result) {
    result->event_count +=
        (uint8_t)stapes_segmenter_push_looks(&d->segmenter.it, step->values[STAPES_SETTLED],
                                             step->values[STAPES_SECOND_LOOK], next_event(result));
}

size_t stapes_detector_push(stapes_detector *d, const int16_t *samples, size_t count,
                            stapes_result *result) {
    stapes_step step;
    count = stapes_scorer_take(scorer_of(d), samples, count, &step);
    if (step.is_complete) d->probability = step.values[STAPES_LIVE];
    result->probability = d->probability;
    result->stepped = step.is_complete;
    result->event_count = 0;
    if (step.has_settled) segment(d, &step, result);
    return count;
}

/* Starts a result where the audio stops. Returns the samples after the last step. */
static uint32_t segment_unsettled(stapes_detector *d, stapes_result *result) {
    stapes_step step;
    stapes_detector_push(d, NULL, 0, result);
    while (stapes_scorer_settle(scorer_of(d), &step)) segment(d, &step, result);
    return stapes_scorer_pending(scorer_of(d));
}

void stapes_detector_drop(stapes_detector *d, uint64_t samples, stapes_result *result) {
    uint64_t gap;
    if (samples == 0) {
        stapes_detector_push(d, NULL, 0, result);
        return;
    }
    gap = samples + segment_unsettled(d, result);
    stapes_scorer_drop(scorer_of(d), samples);
    result->event_count +=
        (uint8_t)stapes_segmenter_drop(&d->segmenter.it, gap, next_event(result));
}

void stapes_detector_flush(stapes_detector *d, stapes_result *result) {
    uint32_t tail = segment_unsettled(d, result);
    stapes_scorer_drop(scorer_of(d), 1);
    while (stapes_segmenter_waits(&d->segmenter.it))
        stapes_segmenter_last_look(&d->segmenter.it, stapes_scorer_last_look(scorer_of(d)));
    stapes_scorer_reset(scorer_of(d));
    result->event_count +=
        (uint8_t)stapes_segmenter_flush(&d->segmenter.it, tail, next_event(result));
}

int stapes_detector_asleep(const stapes_detector *d) {
    return stapes_scorer_asleep((const stapes_scorer *)(const void *)(d + 1));
}

uint64_t stapes_detector_horizon(const stapes_detector *d) {
    return stapes_segmenter_horizon(&d->segmenter.it);
}
