/* A frontend, then a network, in one block of memory. */
#include "stapes_frontend.h"
#include "stapes_network.h"
#include "stapes_unchecked.h"

#if STAPES_WITH_GATE
#include "stapes_gate.h"
#endif
#if STAPES_WITH_SLEEP
#include "stapes_sleep.h"
#endif

#include <string.h>

#define RECENT STAPES_MAX_SECOND_LOOK_STEPS /* a power of two */

struct stapes_scorer {
    uint32_t frontend_size, size;
    uint8_t settled_steps, lag_steps;
    uint16_t unsettled; /* steps that still wait for their settled value */
    uint32_t next;      /* where in `recent` the next step goes */
#if STAPES_WITH_GATE
    stapes_gate gate;
#endif
    int8_t recent[RECENT]; /* a ring of live logits */
#if STAPES_WITH_SLEEP
    stapes_sleep sleep;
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
    scorer->size = (uint32_t)size;
    scorer->frontend_size = (uint32_t)stapes_frontend_size(&model->frontend);
    scorer->settled_steps = model->settled_steps;
    scorer->lag_steps = stapes_model_lag(model);
    stapes_frontend_start(frontend_of(scorer), &model->frontend, model->kernels);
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

stapes_status stapes_scorer_check(const stapes_scorer *scorer, uint32_t db, uint32_t sleep) {
    const stapes_frontend *frontend = (const stapes_frontend *)(const void *)(scorer + 1);
    if (db > STAPES_MAX_IGNORE_BELOW_DB || sleep > 1) return STAPES_BAD_SETTING;
    if (STAPES_WITH_WINDOW && frontend->settings.family == STAPES_WINDOW && (db || sleep))
        return STAPES_BAD_SETTING;
    if ((db && !STAPES_WITH_GATE) || (sleep && !STAPES_WITH_SLEEP)) return STAPES_UNSUPPORTED;
    return STAPES_OK;
}

void stapes_scorer_apply(stapes_scorer *scorer, const stapes_settings *settings) {
    (void)scorer, (void)settings;
#if STAPES_WITH_GATE
    stapes_gate_configure(&scorer->gate, settings->ignore_below_db);
#endif
#if STAPES_WITH_SLEEP
    scorer->sleep.is_on = settings->sleep;
#endif
}

stapes_status stapes_scorer_ignore_below(stapes_scorer *scorer, uint32_t db) {
    stapes_status status = stapes_scorer_check(scorer, db, 0);
#if STAPES_WITH_GATE
    if (status == STAPES_OK) stapes_gate_configure(&scorer->gate, db);
#endif
    return status;
}

stapes_status stapes_scorer_sleep(stapes_scorer *scorer, uint32_t on) {
    stapes_status status = stapes_scorer_check(scorer, 0, on);
#if STAPES_WITH_SLEEP
    if (status == STAPES_OK) scorer->sleep.is_on = on;
#endif
    return status;
}

int stapes_scorer_asleep(const stapes_scorer *scorer) {
#if STAPES_WITH_SLEEP
    return stapes_is_asleep(&scorer->sleep);
#else
    (void)scorer;
    return 0;
#endif
}

STAPES_INLINE int may_sleep(const stapes_scorer *scorer) {
#if STAPES_WITH_SLEEP
    return stapes_sleep_is_in_use(&scorer->sleep);
#else
    (void)scorer;
    return 0;
#endif
}

void stapes_scorer_reset(stapes_scorer *scorer) {
#if STAPES_WITH_SLEEP
    stapes_sleep_reset(&scorer->sleep);
#endif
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

/* Finishes a step from its logits. `features` is NULL if it was slept through. */
STAPES_INLINE void complete(stapes_scorer *scorer, const int8_t *features,
                            int8_t logits[STAPES_OUTPUTS], stapes_step *step) {
#if STAPES_WITH_GATE
    if (scorer->gate.margin) {
        size_t cue = frontend_of(scorer)->settings.bands + STAPES_LEVEL_CUE;
        stapes_gate_step(&scorer->gate, STAPES_WITH_SLEEP && !features ? INT8_MIN : features[cue],
                         logits);
    }
#else
    (void)features;
#endif
    scorer->recent[scorer->next++ % RECENT] = logits[STAPES_LIVE];
    for (int i = 0; i < STAPES_OUTPUTS; i++) step->values[i] = stapes_probability(logits[i]);
    step->is_complete = 1;
    step->has_settled = scorer->unsettled >= scorer->settled_steps;
    if (!step->has_settled) scorer->unsettled++;
}

size_t stapes_scorer_take(stapes_scorer *scorer, const int16_t *samples, size_t count,
                          stapes_step *step) {
    stapes_frontend *frontend = frontend_of(scorer);
    const int8_t *features;
    int8_t logits[STAPES_OUTPUTS];
    step->is_complete = step->has_settled = 0;
#if STAPES_WITH_SLEEP
    if (may_sleep(scorer))
        count = stapes_sleep_push(&scorer->sleep, frontend, samples, count, &features);
    else
#endif
        count = stapes_frontend_push(frontend, samples, count, &features);

    if (!features) {
        if (!may_sleep(scorer) || count == 0 || frontend->pending) return count;
        logits[STAPES_LIVE] = logits[STAPES_SETTLED] = logits[STAPES_SECOND_LOOK] = INT8_MIN;
    } else if (is_silent_window(&frontend->settings, features)) {
        *step = (stapes_step){.is_complete = 1, .has_settled = 1};
        return count;
    } else {
        stapes_network *network = network_of(scorer);
        const int8_t *outputs;
        logits[STAPES_LIVE] = stapes_network_run(network, features);
        outputs = stapes_at(network, network->newest[network->layers]);
        if (scorer->settled_steps) outputs++;
        logits[STAPES_SETTLED] = *outputs;
        if (scorer->lag_steps) outputs++;
        logits[STAPES_SECOND_LOOK] = *outputs;
#if STAPES_WITH_SLEEP
        /* The first settled outputs are of steps before the start, and mean nothing. */
        stapes_sleep_heard(&scorer->sleep, frontend->settings.step_samples,
                           scorer->unsettled < scorer->settled_steps ? INT8_MIN
                                                                     : logits[STAPES_SETTLED]);
#endif
    }
    complete(scorer, features, logits, step);
    return count;
}

uint16_t stapes_scorer_last_look(stapes_scorer *scorer) {
    static const int16_t silence[STAPES_WITH_HOST_SIMD ? 256 : 4] = {0};
    stapes_step step;
    do stapes_scorer_take(scorer, silence, sizeof silence / sizeof *silence, &step);
    while (!step.has_settled);
    return step.values[STAPES_SECOND_LOOK];
}

/* A push in progress. Any output may be NULL. */
typedef struct {
    const int16_t *samples;
    size_t count;
    uint16_t *live, *settled, *second_looks;
    size_t settled_count;
} job;

STAPES_INLINE void write_step(job *j, const stapes_step *step) {
    if (step->is_complete && j->live) *j->live++ = step->values[STAPES_LIVE];
    if (!step->has_settled) return;
    if (j->settled) *j->settled++ = step->values[STAPES_SETTLED];
    if (j->second_looks) *j->second_looks++ = step->values[STAPES_SECOND_LOOK];
    j->settled_count++;
}

#if STAPES_AVX2
#define FEWEST_IN_A_BATCH 4
#define MOST_IN_A_BATCH 64
#define WIDEST_FEATURES 64

/* NULL once the samples have run out. */
STAPES_INLINE const int8_t *next_features(stapes_scorer *scorer, job *j) {
    const int8_t *features;
    size_t used = stapes_frontend_push(frontend_of(scorer), j->samples, j->count, &features);
    j->samples += used, j->count -= used;
    return features;
}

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
        for (size_t i = 0; i < steps; i++) {
            stapes_step step;
            complete(scorer, features + i * width, logits[i], &step);
            write_step(j, &step);
        }
    }
}
#endif

size_t stapes_scorer_push_looks(stapes_scorer *scorer, const int16_t *samples, size_t count,
                                uint16_t *live, uint16_t *settled, uint16_t *second_looks) {
    job j = {samples, count, live, settled, second_looks, 0};
#if STAPES_AVX2
    /* Sleep needs each step's logits before the next. */
    if (count >= FEWEST_IN_A_BATCH * (size_t)frontend_of(scorer)->settings.step_samples &&
        !may_sleep(scorer))
        score_batches(scorer, &j);
#endif
    while (j.count > 0) {
        stapes_step step;
        size_t used = stapes_scorer_take(scorer, j.samples, j.count, &step);
        j.samples += used, j.count -= used;
        write_step(&j, &step);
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

/* The live values that stand in for the others, of the step `age` before the next. */
STAPES_INLINE void stand_in(const stapes_scorer *scorer, uint32_t age, uint16_t *settled,
                            uint16_t *second_look) {
    uint32_t place = scorer->next - age;
    *settled = stapes_probability(scorer->recent[place % RECENT]);
    *second_look = stapes_probability(scorer->recent[(place - scorer->lag_steps) % RECENT]);
}

int stapes_scorer_settle(stapes_scorer *scorer, stapes_step *step) {
    if (!scorer->unsettled) return 0;
    stand_in(scorer, scorer->unsettled--, step->values + STAPES_SETTLED,
             step->values + STAPES_SECOND_LOOK);
    return 1;
}

size_t stapes_scorer_unsettled_looks(const stapes_scorer *scorer, uint16_t *probabilities,
                                     uint16_t *second_looks) {
    for (uint32_t age = scorer->unsettled; age > 0; age--)
        stand_in(scorer, age, probabilities++, second_looks++);
    return scorer->unsettled;
}

size_t stapes_scorer_unsettled(const stapes_scorer *scorer, uint16_t *probabilities) {
    uint16_t unwanted[STAPES_MAX_SETTLED_STEPS + 1];
    return stapes_scorer_unsettled_looks(scorer, probabilities, unwanted);
}
