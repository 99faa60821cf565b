/* A frontend, then a network, in one block of memory. */
#include "stapes_frontend.h"
#include "stapes_network.h"
#include "stapes_unchecked.h"

#if STAPES_WITH_GATE
#include "stapes_gate.h"
#endif

#include <string.h>

#define RECENT STAPES_MAX_SECOND_LOOK_STEPS /* a power of two */

struct stapes_scorer {
    uint32_t frontend_size, size;
    uint8_t settled_steps, lag_steps;
    uint16_t unsettled;    /* steps that still wait for their settled value */
    uint32_t next;         /* where in `recent` the next step goes */
    int8_t recent[RECENT]; /* a ring of live logits */
#if STAPES_WITH_GATE
    stapes_gate gate;
#endif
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
    scorer->lag_steps = stapes_model_lag(model);
    stapes_frontend_init(&frontend, scorer + 1, size, &model->frontend, model->kernels);
    stapes_network_start(network_of(scorer), model);
#if STAPES_WITH_GATE
    stapes_gate_start(&scorer->gate, model);
#endif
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

stapes_status stapes_scorer_ignore_below(stapes_scorer *scorer, uint32_t db) {
#if STAPES_WITH_GATE
    return stapes_gate_configure(&scorer->gate, db);
#else
    (void)scorer;
    return db ? STAPES_UNSUPPORTED : STAPES_OK;
#endif
}

void stapes_scorer_reset(stapes_scorer *scorer) {
#if STAPES_WITH_GATE
    stapes_gate_reset(&scorer->gate);
#endif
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

/* A push in progress. Any output may be NULL. */
typedef struct {
    const int16_t *samples;
    size_t count;
    uint16_t *live, *settled, *second_looks;
    size_t settled_count;
} job;

/* NULL once the samples have run out. */
STAPES_INLINE const int8_t *next_features(stapes_scorer *scorer, job *j) {
    const int8_t *features;
    size_t used = stapes_frontend_push(frontend_of(scorer), j->samples, j->count, &features);
    if (used) j->samples += used, j->count -= used;
    return features;
}

STAPES_INLINE void write_step(stapes_scorer *scorer, job *j, uint16_t live, uint16_t settled,
                              uint16_t second_look) {
    if (j->live) *j->live++ = live;
    if (scorer->unsettled < scorer->settled_steps) {
        scorer->unsettled++;
        return;
    }
    if (j->settled) *j->settled++ = settled;
    if (j->second_looks) *j->second_looks++ = second_look;
    j->settled_count++;
}

STAPES_INLINE void write_logits(stapes_scorer *scorer, job *j, const int8_t *features,
                                int8_t logits[3]) {
#if STAPES_WITH_GATE
    if (scorer->gate.margin) {
        size_t cue = frontend_of(scorer)->settings.bands + STAPES_LEVEL_CUE;
        stapes_gate_step(&scorer->gate, features[cue], logits);
    }
#else
    (void)features;
#endif
    scorer->recent[scorer->next++ % RECENT] = logits[0];
    write_step(scorer, j, stapes_probability(logits[0]), stapes_probability(logits[1]),
               stapes_probability(logits[2]));
}

#if STAPES_AVX2
#define FEWEST_IN_A_BATCH 4
#define MOST_IN_A_BATCH 64
#define WIDEST_FEATURES 64

/* Takes steps for as long as there are enough to gain from scoring them together. */
static STAPES_NOINLINE void score_batches(stapes_scorer *scorer, job *j) {
    stapes_network *network = network_of(scorer);
    size_t step_samples = frontend_of(scorer)->settings.step_samples;
    size_t most = stapes_batch_steps(network), width = stapes_tensor_width(network, 0);
    int8_t features[MOST_IN_A_BATCH * WIDEST_FEATURES] = {0}, logits[MOST_IN_A_BATCH][3];
    if (most < FEWEST_IN_A_BATCH || width > WIDEST_FEATURES) return;
    if (most > MOST_IN_A_BATCH) most = MOST_IN_A_BATCH;
    while (j->count >= FEWEST_IN_A_BATCH * step_samples) {
        const int8_t *next;
        size_t steps = 0;
        while (steps < most && (next = next_features(scorer, j)))
            memcpy(features + steps++ * width, next, network->features);
        stapes_batch_run(network, features, steps, logits);
        for (size_t i = 0; i < steps; i++) write_logits(scorer, j, features + i * width, logits[i]);
    }
}
#endif

size_t stapes_scorer_push_looks(stapes_scorer *scorer, const int16_t *samples, size_t count,
                                uint16_t *live, uint16_t *settled, uint16_t *second_looks) {
    const stapes_frontend_settings *settings = &frontend_of(scorer)->settings;
    job j = {samples, count, live, settled, second_looks, 0};
    const int8_t *features;
#if STAPES_AVX2
    if (count >= FEWEST_IN_A_BATCH * (size_t)settings->step_samples) score_batches(scorer, &j);
#endif
    while (j.count > 0 && (features = next_features(scorer, &j))) {
        if (is_silent_window(settings, features)) {
            write_step(scorer, &j, 0, 0, 0);
        } else {
            int8_t logits[3];
            logits[0] = stapes_network_run(network_of(scorer), features);
            logits[1] = stapes_network_settled(network_of(scorer));
            logits[2] = stapes_network_second_look(network_of(scorer));
            write_logits(scorer, &j, features, logits);
        }
    }
    return j.settled_count;
}

size_t stapes_scorer_push_settled(stapes_scorer *scorer, const int16_t *samples, size_t count,
                                  uint16_t *live, uint16_t *settled) {
    return stapes_scorer_push_looks(scorer, samples, count, live, settled, NULL);
}

size_t stapes_scorer_push(stapes_scorer *scorer, const int16_t *samples, size_t count,
                          uint16_t *probabilities) {
    size_t waiting = scorer->unsettled;
    size_t settled = stapes_scorer_push_settled(scorer, samples, count, probabilities, NULL);
    return settled + scorer->unsettled - waiting;
}

size_t stapes_scorer_unsettled_looks(const stapes_scorer *scorer, uint16_t *probabilities,
                                     uint16_t *second_looks) {
    for (uint32_t step = scorer->next - scorer->unsettled; step != scorer->next; step++) {
        *probabilities++ = stapes_probability(scorer->recent[step % RECENT]);
        *second_looks++ = stapes_probability(scorer->recent[(step - scorer->lag_steps) % RECENT]);
    }
    return scorer->unsettled;
}

size_t stapes_scorer_unsettled(const stapes_scorer *scorer, uint16_t *probabilities) {
    uint16_t unwanted[STAPES_MAX_SETTLED_STEPS + 1];
    return stapes_scorer_unsettled_looks(scorer, probabilities, unwanted);
}
