/* A scorer, then a segmenter, in one block of memory. */
#include "stapes_platform.h"

struct stapes_detector {
    union {
        stapes_segmenter it;
        uint64_t space[9]; /* the same size whether or not the target aligns uint64_t to 8 */
    } segmenter;
    uint16_t probability, unused[3];
};

STAPES_INLINE stapes_scorer *scorer_of(stapes_detector *d) {
    return (stapes_scorer *)(void *)(d + 1);
}

size_t stapes_detector_size(const stapes_model *model) {
    return sizeof(stapes_detector) + stapes_scorer_size(model);
}

stapes_status stapes_detector_init(stapes_detector **detector, void *memory, size_t size,
                                   const stapes_model *model) {
    stapes_status status = stapes_check_memory(memory, size, stapes_detector_size(model));
    stapes_detector *d = memory;
    stapes_scorer *scorer;
    if (status != STAPES_OK) return status;
    *detector = d;
    d->probability = 0;
    stapes_segmenter_init(&d->segmenter.it, model->frontend.step_samples, NULL);
    return stapes_scorer_init(&scorer, d + 1, size - sizeof *d, model);
}

stapes_status stapes_detector_configure(stapes_detector *d, const stapes_settings *settings) {
    return stapes_segmenter_configure(&d->segmenter.it, settings);
}

void stapes_detector_reset(stapes_detector *d, uint64_t first_sample) {
    d->probability = 0;
    stapes_scorer_reset(scorer_of(d));
    stapes_segmenter_reset(&d->segmenter.it, first_sample);
}

static void report(const stapes_detector *d, size_t steps, size_t events, stapes_result *result) {
    result->probability = d->probability;
    result->stepped = (uint8_t)steps;
    result->event_count = (uint8_t)events;
}

size_t stapes_detector_push(stapes_detector *d, const int16_t *samples, size_t count,
                            stapes_result *result) {
    size_t room = d->segmenter.it.step_samples - stapes_scorer_pending(scorer_of(d)), steps;
    if (count > room) count = room;
    steps = stapes_scorer_push(scorer_of(d), samples, count, &d->probability);
    report(d, steps,
           steps ? stapes_segmenter_push(&d->segmenter.it, d->probability, result->events) : 0,
           result);
    return count;
}

void stapes_detector_drop(stapes_detector *d, uint64_t samples, stapes_result *result) {
    uint64_t gap = samples ? samples + stapes_scorer_pending(scorer_of(d)) : 0;
    stapes_scorer_drop(scorer_of(d), samples);
    report(d, 0, stapes_segmenter_drop(&d->segmenter.it, gap, result->events), result);
}

void stapes_detector_flush(stapes_detector *d, stapes_result *result) {
    uint32_t tail = stapes_scorer_pending(scorer_of(d));
    stapes_scorer_reset(scorer_of(d));
    report(d, 0, stapes_segmenter_flush(&d->segmenter.it, tail, result->events), result);
}
