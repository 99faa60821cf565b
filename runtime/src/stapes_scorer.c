/* A frontend, then a network, in one block of memory. */
#include "stapes_frontend.h"
#include "stapes_unchecked.h"

#include <string.h>

#define RECENT 16 /* a power of two, and at least the most steps that a model settles late */

struct stapes_scorer {
    uint32_t frontend_size, size;
    uint16_t settled_steps;
    uint16_t unsettled;    /* steps that still wait for their settled value */
    uint32_t next;         /* where in `recent` the next step goes */
    int8_t recent[RECENT]; /* a ring of live logits */
};

STAPES_INLINE stapes_frontend *frontend_of(stapes_scorer *scorer) {
    return (stapes_frontend *)(void *)(scorer + 1);
}

STAPES_INLINE stapes_network *network_of(stapes_scorer *scorer) {
    return (stapes_network *)(void *)((uint8_t *)(scorer + 1) + scorer->frontend_size);
}

size_t stapes_scorer_size(const stapes_model *model) {
    return sizeof(stapes_scorer) + stapes_frontend_size(&model->frontend) +
           stapes_network_size(model);
}

void stapes_scorer_start(stapes_scorer *scorer, size_t size, const stapes_model *model) {
    stapes_frontend *frontend;
    scorer->size = (uint32_t)size;
    scorer->frontend_size = (uint32_t)stapes_frontend_size(&model->frontend);
    scorer->settled_steps = model->settled_steps;
    stapes_frontend_init(&frontend, scorer + 1, size, &model->frontend, model->kernels);
    stapes_network_start(network_of(scorer), model);
}

stapes_status stapes_scorer_init(stapes_scorer **scorer, void *memory, size_t size,
                                 const stapes_model *model) {
    size_t needed = stapes_scorer_size(model);
    stapes_status status = stapes_check_memory(memory, size, needed);
    if (status != STAPES_OK) return status;
    *scorer = memset(memory, 0, needed);
    stapes_scorer_start(*scorer, needed, model);
    return STAPES_OK;
}

stapes_status stapes_scorer_take_8khz(stapes_scorer *scorer) {
#if STAPES_WITH_FRUGAL
    return stapes_frontend_take_8khz(frontend_of(scorer));
#else
    (void)scorer;
    return STAPES_BAD_SETTING;
#endif
}

void stapes_scorer_reset(stapes_scorer *scorer) {
    scorer->unsettled = 0;
    stapes_frontend_reset(frontend_of(scorer));
    stapes_network_reset(network_of(scorer));
}

void stapes_scorer_copy(stapes_scorer *to, const stapes_scorer *from) {
    if (to != from) memcpy(to, from, from->size);
}

uint32_t stapes_scorer_pending(const stapes_scorer *scorer) {
    return ((const stapes_frontend *)(const void *)(scorer + 1))->pending;
}

void stapes_scorer_drop(stapes_scorer *scorer, uint64_t samples) {
    if (samples >= STAPES_SAMPLE_RATE) stapes_scorer_reset(scorer);
    else if (samples > 0) stapes_frontend_drop(frontend_of(scorer)), scorer->unsettled = 0;
}

static int is_silent_window(const stapes_frontend_settings *settings, const int8_t *features) {
    if (!STAPES_WITH_WINDOW || settings->family != STAPES_WINDOW) return 0;
    for (size_t i = stapes_frontend_frames(settings) * settings->bands; i > 0; i--)
        if (*features++) return 0;
    return 1;
}

/* Writes a step's live probability, and the settled one that it brings, if any. Returns how many
 * of those. */
static size_t score(stapes_scorer *scorer, const int8_t *features, uint16_t *live,
                    uint16_t *settled) {
    int8_t logit;
    if (is_silent_window(&frontend_of(scorer)->settings, features)) {
        *live = *settled = 0;
        return 1;
    }
    logit = stapes_network_run(network_of(scorer), features);
    *live = stapes_probability(logit);
    scorer->recent[scorer->next++ % RECENT] = logit;
    if (scorer->unsettled < scorer->settled_steps) {
        scorer->unsettled++;
        return 0;
    }
    *settled = stapes_probability(stapes_network_settled(network_of(scorer)));
    return 1;
}

size_t stapes_scorer_push_settled(stapes_scorer *scorer, const int16_t *samples, size_t count,
                                  uint16_t *live, uint16_t *settled) {
    size_t written = 0;
    while (count > 0) {
        const int8_t *features;
        uint16_t unwanted;
        size_t used = stapes_frontend_push(frontend_of(scorer), samples, count, &features);
        samples += used;
        count -= used;
        if (features == NULL) break;
        written += score(scorer, features, live ? live++ : &unwanted,
                         settled ? settled + written : &unwanted);
    }
    return written;
}

size_t stapes_scorer_push(stapes_scorer *scorer, const int16_t *samples, size_t count,
                          uint16_t *probabilities) {
    size_t waiting = scorer->unsettled;
    size_t settled = stapes_scorer_push_settled(scorer, samples, count, probabilities, NULL);
    return settled + scorer->unsettled - waiting;
}

size_t stapes_scorer_unsettled(const stapes_scorer *scorer, uint16_t *probabilities) {
    for (uint32_t step = scorer->next - scorer->unsettled; step != scorer->next; step++)
        *probabilities++ = stapes_probability(scorer->recent[step % RECENT]);
    return scorer->unsettled;
}
