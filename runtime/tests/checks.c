/* The promises of stapes.h that Python does not reach. Build it with sanitizers:
 *
 *     checks MODEL.stapes SPEECH.raw      (16 kHz mono int16) */
#include "files.h"

#define MAX_STEPS 4096

typedef struct {
    uint16_t probabilities[MAX_STEPS];
    stapes_event events[MAX_STEPS];
    size_t steps, count;
} record;

static void note(record *to, const stapes_result *result) {
    CHECK(to->steps < MAX_STEPS && to->count + STAPES_MAX_EVENTS < MAX_STEPS);
    if (result->stepped) to->probabilities[to->steps++] = result->probability;
    for (int i = 0; i < result->event_count; i++) to->events[to->count++] = result->events[i];
}

static void push_all(stapes_detector *detector, const int16_t *samples, size_t count, record *to) {
    for (size_t at = 0; at < count;) {
        stapes_result result;
        at += stapes_detector_push(detector, samples + at, count - at, &result);
        note(to, &result);
    }
}

static void detect(stapes_detector *detector, file audio, record *to) {
    stapes_result result;
    to->steps = to->count = 0;
    push_all(detector, audio.data, audio.size / 2, to);
    stapes_detector_flush(detector, &result);
    note(to, &result);
}

static void check_same(const record *a, const record *b, uint64_t later) {
    CHECK(a->steps == b->steps && a->count == b->count);
    CHECK(memcmp(a->probabilities, b->probabilities, 2 * a->steps) == 0);
    for (size_t i = 0; i < a->count; i++)
        CHECK(a->events[i].kind == b->events[i].kind &&
              a->events[i].sample + later == b->events[i].sample);
}

static void check_loader(file bytes) {
    uint8_t *copy = malloc(bytes.size + 4);
    stapes_model model;
    memcpy(copy + 1, bytes.data, bytes.size);
    CHECK(stapes_model_load(&model, copy + 1, bytes.size) == STAPES_MISALIGNED);
    memmove(copy, copy + 1, bytes.size);
    CHECK(stapes_model_load(&model, copy, bytes.size + 4) == STAPES_OVERSIZED);
    CHECK(stapes_model_load(&model, NULL, 0) == STAPES_TRUNCATED);
    for (size_t at = 0; at < bytes.size; at++) {
        stapes_status status;
        CHECK(stapes_model_load(&model, copy, at) == STAPES_TRUNCATED);
        copy[at] ^= 16;
        status = stapes_model_load(&model, copy, bytes.size);
        copy[at] ^= 16;
        if (at < 4) CHECK(status == STAPES_NOT_A_MODEL);
        else if (at < 6) CHECK(status == STAPES_NEWER_FORMAT);
        else if (at >= 8 && at < 12)
            CHECK(status == STAPES_TRUNCATED || status == STAPES_OVERSIZED);
        else CHECK(status == STAPES_CORRUPT);
    }
    free(copy);
}

static void check_memory(const stapes_model *model) {
    size_t size = stapes_detector_size(model);
    uint8_t *memory = malloc(size + 4);
    stapes_frontend_settings unknown = model->frontend;
    stapes_detector *detector;
    stapes_frontend *frontend;
    CHECK(stapes_detector_init(&detector, memory, size - 1, model) == STAPES_SMALL_MEMORY);
    CHECK(stapes_detector_init(&detector, NULL, size, model) == STAPES_SMALL_MEMORY);
    CHECK(stapes_detector_init(&detector, memory + 4, size, model) == STAPES_MISALIGNED);
    unknown.family = 3;
    CHECK(stapes_frontend_init(&frontend, memory, size, &unknown, model->kernels) ==
          STAPES_BAD_SETTING);
    free(memory);
}

/* Thresholds at the model's mean probability, so that even a random one gives many events. */
static stapes_settings busy_settings(const record *seen, uint32_t step) {
    stapes_settings settings = {.pad_samples = 100, .min_evidence = STAPES_AUTO};
    uint32_t total = 0;
    for (size_t i = 0; i < seen->steps; i++) total += seen->probabilities[i];
    settings.start_threshold = settings.end_threshold = (uint16_t)(total / seen->steps);
    settings.max_segment_samples = 6 * step;
    return settings;
}

static void check_detector(const stapes_model *model, file audio) {
    static record first, again;
    const uint64_t starts[] = {0, (1ull << 31) - 9999, (1ull << 32) - 9999, (1ull << 63) - 9999};
    size_t size = stapes_detector_size(model), step = model->frontend.step_samples;
    stapes_detector *detector, *fork = malloc(size);
    stapes_settings settings;
    stapes_result result;

    CHECK(stapes_detector_init(&detector, dirty_memory(size), size, model) == STAPES_OK);
    detect(detector, audio, &first);
    settings = busy_settings(&first, (uint32_t)step);
    CHECK(stapes_detector_configure(detector, &settings) == STAPES_OK);
    settings.end_threshold++;
    CHECK(stapes_detector_configure(detector, &settings) == STAPES_BAD_SETTING);
    stapes_detector_reset(detector, 0);
    detect(detector, audio, &first);
    CHECK(first.steps == audio.size / 2 / step && first.count >= 4);

    detect(detector, audio, &again); /* a flush forgets the audio, and keeps the clock */
    check_same(&first, &again, audio.size / 2);

    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++) {
        push_all(detector, audio.data, 5 * step + 7, &again);
        stapes_detector_reset(detector, starts[i]);
        detect(detector, audio, &again);
        check_same(&first, &again, starts[i]);
    }

    stapes_detector_reset(detector, 0); /* a long gap is a reset that keeps time */
    push_all(detector, audio.data, 5 * step + 7, &again);
    stapes_detector_drop(detector, 1ull << 32, &result);
    memcpy(fork, detector, size);
    free(detector);
    detect(fork, audio, &again);
    check_same(&first, &again, (1ull << 32) + 5 * step + 7);
    free(fork);
}

static void segment_all(stapes_segmenter *segmenter, const uint16_t *values, const uint16_t *looks,
                        size_t count, record *to) {
    for (size_t i = 0; i < count; i++)
        to->count +=
            stapes_segmenter_push_looks(segmenter, values[i], looks[i], to->events + to->count);
}

/* Through gaps and flushes at any point, a detector is a scorer's settled output in a segmenter. */
static void check_settled(const stapes_model *model, file audio, int at_8khz) {
    static record whole, pieces;
    size_t size = stapes_detector_size(model), count = audio.size / 2;
    uint32_t step = model->frontend.step_samples, seed = 4;
    uint8_t db = model->frontend.family == STAPES_WINDOW ? 0 : 10;
    stapes_detector *detector;
    stapes_scorer *scorer;
    stapes_segmenter segmenter;
    stapes_settings settings;
    stapes_result result;
    CHECK(stapes_detector_init(&detector, dirty_memory(size), size, model) == STAPES_OK);
    CHECK(stapes_scorer_init(&scorer, dirty_memory(size), size, model) == STAPES_OK);
    if (at_8khz) {
        stapes_status status =
            model->frontend.family == STAPES_FRUGAL ? STAPES_OK : STAPES_BAD_SETTING;
        CHECK(stapes_detector_take_8khz(detector) == status);
        CHECK(stapes_scorer_take_8khz(scorer) == status);
    }
    settings = stapes_default_settings();
    settings.ignore_below_db = 91;
    CHECK(stapes_detector_configure(detector, &settings) == STAPES_BAD_SETTING);
    settings.ignore_below_db = db;
    CHECK(!stapes_detector_configure(detector, &settings));
    CHECK(!stapes_scorer_ignore_below(scorer, db));
    detect(detector, audio, &whole);
    settings = busy_settings(&whole, step);
    settings.max_segment_samples = at_8khz ? 0 : 2 * step + settings.pad_samples;
    settings.ignore_below_db = db;
    CHECK(!stapes_detector_configure(detector, &settings));
    CHECK(!stapes_segmenter_init(&segmenter, step, &settings));
    stapes_segmenter_expect(&segmenter, stapes_model_lag(model), model->second_look_weight,
                            model->min_evidence);
    stapes_detector_reset(detector, 0);
    whole.steps = whole.count = pieces.steps = pieces.count = 0;

    for (size_t at = 0, length; at < count; at += length) {
        const int16_t *samples = (const int16_t *)audio.data + at;
        uint32_t gap = next_random(&seed) % 2 ? 50 : 20000, tail;
        uint16_t settled[32], looks[32];
        length = next_random(&seed) % (8 * step);
        if (length > count - at) length = count - at;
        push_all(detector, samples, length, &whole);
        segment_all(&segmenter, settled, looks,
                    stapes_scorer_push_looks(scorer, samples, length,
                                             pieces.probabilities + pieces.steps, settled, looks),
                    &pieces);
        pieces.steps = whole.steps;
        segment_all(&segmenter, settled, looks,
                    stapes_scorer_unsettled_looks(scorer, settled, looks), &pieces);
        tail = stapes_scorer_pending(scorer);
        if (next_random(&seed) % 3) {
            stapes_detector_drop(detector, gap, &result);
            stapes_scorer_drop(scorer, gap);
            pieces.count +=
                stapes_segmenter_drop(&segmenter, tail + gap, pieces.events + pieces.count);
        } else {
            stapes_detector_flush(detector, &result);
            stapes_scorer_drop(scorer, 1);
            while (stapes_segmenter_waits(&segmenter))
                stapes_segmenter_last_look(&segmenter, stapes_scorer_last_look(scorer));
            stapes_scorer_reset(scorer);
            pieces.count += stapes_segmenter_flush(&segmenter, tail, pieces.events + pieces.count);
        }
        note(&whole, &result);
        CHECK(stapes_detector_horizon(detector) == stapes_segmenter_horizon(&segmenter));
    }
    CHECK(whole.count >= 4);
    check_same(&whole, &pieces, 0);
    free(detector), free(scorer);
}

/* A jump in the DC level across a short gap must sound like no jump. */
static void check_join(const stapes_model *model) {
    static record level, jump;
    static int16_t low[8192], high[8192];
    size_t size = stapes_detector_size(model), step = model->frontend.step_samples;
    for (size_t i = 0; i < 8192; i++) low[i] = -9000, high[i] = 9000;
    for (int jumps = 0; jumps < 2; jumps++) {
        stapes_detector *detector;
        stapes_result result;
        CHECK(stapes_detector_init(&detector, dirty_memory(size), size, model) == STAPES_OK);
        push_all(detector, low, 2 * step + 50, jumps ? &jump : &level);
        stapes_detector_drop(detector, 160, &result);
        push_all(detector, jumps ? high : low, 8192, jumps ? &jump : &level);
        free(detector);
    }
    check_same(&level, &jump, 0);
}

static stapes_settings random_settings(uint32_t *seed) {
    stapes_settings settings = stapes_default_settings();
    settings.start_threshold = (uint16_t)next_random(seed);
    settings.end_threshold = (uint16_t)next_random(seed);
    settings.min_speech_samples = next_random(seed) % 40;
    settings.min_silence_samples = next_random(seed) % 120;
    settings.pad_start_samples = next_random(seed) % 60;
    settings.pad_end_samples = next_random(seed) % 60;
    settings.min_evidence = (uint16_t)(next_random(seed) % 2 * (next_random(seed) % 12));
    settings.max_segment_samples = next_random(seed) % 2 * (next_random(seed) % 200);
    return settings;
}

/* Whatever is done to a running segmenter, events alternate, never go back, and never run ahead.
 * Nor does a run of calls give more than two each and two over, which STAPES_MAX_EVENTS relies on.
 */
static void check_segmenter(void) {
    uint64_t now = (1ull << 32) - 5000, last = now;
    uint32_t seed = 3, probability = 0, count = 0;
    size_t over = 0;
    stapes_segmenter segmenter;
    CHECK(stapes_segmenter_init(&segmenter, 0, NULL) == STAPES_BAD_SETTING);
    CHECK(stapes_segmenter_init(&segmenter, 10, NULL) == STAPES_OK);
    stapes_segmenter_expect(&segmenter, 9, 2, 0);
    stapes_segmenter_reset(&segmenter, now);
    for (int round = 0; round < 1000000; round++) {
        uint32_t choice = next_random(&seed) % 100, samples = next_random(&seed) % 150;
        uint64_t horizon = stapes_segmenter_horizon(&segmenter);
        stapes_settings settings = random_settings(&seed);
        stapes_event events[STAPES_MAX_EVENTS];
        size_t made = 0;
        if (next_random(&seed) % 6 == 0) probability = next_random(&seed);
        if (choice < 8) stapes_segmenter_configure(&segmenter, &settings);
        else if (choice < 11)
            made = stapes_segmenter_drop(&segmenter, samples, events), now += samples;
        else if (choice < 12)
            made = stapes_segmenter_flush(&segmenter, samples % 10, events), now += samples % 10;
        else
            made = stapes_segmenter_push_looks(&segmenter, (uint16_t)probability,
                                               (uint16_t)next_random(&seed), events),
            now += 10;
        for (size_t i = 0; i < made; i++, count++) {
            CHECK(events[i].kind == (count % 2 ? STAPES_END : STAPES_START));
            CHECK(events[i].sample >= last + count % 2 && events[i].sample >= horizon &&
                  events[i].sample <= now);
            last = events[i].sample;
        }
        over = over + made < 2 ? 0 : over + made - 2;
        CHECK(made <= 3 && over <= 2);
        if (choice < 12) over = 0;
        CHECK(choice != 11 || count % 2 == 0);
    }
    CHECK(count > 10000);
}

/* Python's values for the same numbers. */
static void check_thresholds(void) {
    static const uint16_t starts[] = {STAPES_PROBABILITY(0.6), STAPES_PROBABILITY(0.2),
                                      STAPES_PROBABILITY(1)};
    static const uint16_t wanted[][2] = {{39322, 29492}, {13107, 6554}, {65535, 55705}};
    for (int i = 0; i < 3; i++) {
        stapes_settings settings = stapes_default_settings();
        stapes_segmenter segmenter;
        stapes_event events[STAPES_MAX_EVENTS];
        settings.start_threshold = starts[i];
        settings.min_speech_samples = settings.min_silence_samples = settings.pad_samples = 0;
        CHECK(starts[i] == wanted[i][0] && !stapes_segmenter_init(&segmenter, 10, &settings));
        CHECK(stapes_segmenter_push(&segmenter, starts[i] - 1, events) == 0);
        CHECK(stapes_segmenter_push(&segmenter, starts[i], events) == 1 && events[0].sample == 10);
        CHECK(stapes_segmenter_push(&segmenter, wanted[i][1], events) == 0);
        CHECK(stapes_segmenter_push(&segmenter, wanted[i][1] - 1, events) == 1 &&
              events[0].sample == 30);
    }
    CHECK(STAPES_EVIDENCE(0.29) == 290);
}

/* Steady hiss, then a burst at full scale, in chunks of random length. The two detectors have
 * different kernels, and only one has its samples in whole steps. */
static void check_sleep(stapes_model model, int at_8khz) {
    static int16_t samples[8 * STAPES_SAMPLE_RATE];
    static record records[2];
    const size_t count = sizeof samples / sizeof *samples, size = stapes_detector_size(&model);
    stapes_settings settings = stapes_default_settings();
    uint32_t seed = 9;
    if (at_8khz && model.frontend.family != STAPES_FRUGAL) return;
    for (size_t n = 0; n < count; n++)
        samples[n] = (int16_t)((int16_t)next_random(&seed) >> (n < count - 5000 ? 9 : 0));
    for (int which = 0; which < 2; which++, model.kernels = STAPES_KERNELS_PORTABLE) {
        stapes_detector *detector;
        CHECK(stapes_detector_init(&detector, dirty_memory(size), size, &model) == STAPES_OK);
        if (at_8khz) stapes_detector_take_8khz(detector);
        settings.sleep = 2;
        CHECK(stapes_detector_configure(detector, &settings) == STAPES_BAD_SETTING);
        settings.sleep = 1;
        CHECK(stapes_detector_configure(detector, &settings) ==
              (model.frontend.family == STAPES_WINDOW ? STAPES_BAD_SETTING : STAPES_OK));
        records[which].steps = records[which].count = 0;
        for (size_t at = 0, length; at < count; at += length) {
            length = which ? next_random(&seed) % 700 : count;
            if (length > count - at) length = count - at;
            push_all(detector, samples + at, length, &records[which]);
        }
        CHECK(!stapes_detector_asleep(detector));
        free(detector);
    }
    check_same(&records[0], &records[1], 0);
}

int main(int argc, char **argv) {
    file bytes, audio;
    stapes_model model;
    CHECK(argc == 3);
    bytes = read_file(argv[1]);
    audio = read_file(argv[2]);
    CHECK(stapes_model_load(&model, bytes.data, bytes.size) == STAPES_OK);
    check_loader(bytes);
    check_memory(&model);
    check_detector(&model, audio);
    check_settled(&model, audio, 0);
    check_settled(&model, audio, 1);
    check_sleep(model, 0);
    check_sleep(model, 1);
    check_join(&model);
    check_thresholds();
    check_segmenter();
    for (int logit = -127; logit < 128; logit++)
        CHECK(stapes_probability((int8_t)logit) > stapes_probability((int8_t)(logit - 1)));
    CHECK(stapes_probability(0) == STAPES_PROBABILITY_ONE / 2);
    free(bytes.data), free(audio.data);
    return 0;
}
