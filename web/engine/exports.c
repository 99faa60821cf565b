/* What JavaScript calls: the engine, behind the same channel and sample code as Python's binding.
 * web/src/engine.ts describes each function. It checks all arguments, and owns the memory from
 * arena() on. */
#include "channels.h"

#include <wasm_simd128.h>

#define EXPORT(name) __attribute__((export_name(#name))) name

#define BLOCK_BYTES 32768
#define BLOCK_FRAMES 8192
#define BLOCK_STEPS 512 /* more than a block can bring at the lowest rate and the shortest step */
#define MOST_UPSAMPLING (STAPES_SAMPLE_RATE / STAPES_INPUT_LOWEST_RATE)

/* A segmenter comes first, so that the functions for one take a stream too. */
typedef struct {
    stapes_segmenter segmenter;
    channels scorers;
} stream;

static float audio[BLOCK_BYTES / sizeof(float) + 4];
static int16_t workspace[(2 + MOST_UPSAMPLING) * BLOCK_FRAMES + STAPES_INPUT_MIN_ROOM];
static uint16_t codes[2 * BLOCK_STEPS]; /* a settled probability and a second look for each step */
static stapes_event events[3 * BLOCK_STEPS];
static stapes_model model;
static uint32_t tail;

extern char __heap_base;

void *EXPORT(arena)(void) { return &__heap_base; }
void *EXPORT(audioAt)(void) { return audio; }
void *EXPORT(codesAt)(void) { return codes; }
size_t EXPORT(blockSteps)(void) { return BLOCK_STEPS; }

size_t EXPORT(blockFrames)(size_t frame_bytes) {
    return frame_bytes > BLOCK_BYTES / BLOCK_FRAMES ? BLOCK_BYTES / frame_bytes : BLOCK_FRAMES;
}

const char *EXPORT(load)(size_t size) {
    const stapes_status status = stapes_model_load(&model, &__heap_base, size);
    return status ? stapes_status_text(status) : NULL;
}

uint32_t EXPORT(stepSamples)(void) { return model.frontend.step_samples; }
uint32_t EXPORT(settledSteps)(void) { return model.settled_steps; }
uint32_t EXPORT(parameters)(void) { return model.parameters; }
uint32_t EXPORT(lagSteps)(void) { return stapes_model_lag(&model); }
uint32_t EXPORT(secondLookWeight)(void) { return model.second_look_weight; }
uint32_t EXPORT(minEvidence)(void) { return model.min_evidence; }
int EXPORT(isWindow)(void) { return model.frontend.family == STAPES_WINDOW; }

size_t EXPORT(streamSize)(uint32_t rate, size_t count) {
    return offsetof(stream, scorers) + channels_size(&model, rate, count);
}

void EXPORT(streamStart)(stream *s, uint32_t rate, size_t count) {
    stapes_segmenter_init(&s->segmenter, model.frontend.step_samples, NULL);
    stapes_segmenter_expect(&s->segmenter, stapes_model_lag(&model), model.second_look_weight,
                            model.min_evidence);
    channels_init(&s->scorers, &model, rate, 0, count);
}

int EXPORT(configureScorer)(stream *s, uint32_t db, uint32_t sleep) {
    return channels_ignore_below(&s->scorers, db) || channels_sleep(&s->scorers, sleep);
}

void EXPORT(reset)(stream *s) {
    stapes_segmenter_reset(&s->segmenter, 0);
    channels_reset(&s->scorers);
}

/* In place, with the rounding of pcm_read(), whose loops are slow here unless they are large. */
int EXPORT(narrow)(size_t samples, float limit) {
    v128_t within = wasm_i32x4_splat(-1);
    wasm_v128_store(audio + samples, wasm_f32x4_splat(0));
    for (size_t i = 0; i < samples; i += 4) {
        v128_t x = wasm_v128_load(audio + i), rounder = wasm_f32x4_splat(384);
        within = wasm_v128_and(within, wasm_f32x4_le(wasm_f32x4_abs(x), wasm_f32x4_splat(limit)));
        x = wasm_i32x4_sub(wasm_f32x4_add(x, rounder), rounder);
        wasm_v128_store64_lane((int16_t *)audio + i, wasm_i16x8_narrow_i32x4(x, x), 0);
    }
    return wasm_i32x4_all_true(within);
}

size_t EXPORT(score)(stream *s, size_t frames, char type, int planar) {
    const size_t width = pcm_width(type), count = s->scorers.count;
    const pcm_view pcm = {.first = (const char *)audio,
                          .count = frames,
                          .channels = count,
                          .sample_stride = (ptrdiff_t)(planar ? width : width * count),
                          .channel_stride = (ptrdiff_t)(planar ? width * frames : width),
                          .type = type};
    return channels_push(&s->scorers, &pcm, workspace, CHANNELS_LOOKS, codes);
}

size_t EXPORT(finish)(stream *s, double lost) {
    return channels_finish(&s->scorers, (uint64_t)lost, CHANNELS_LOOKS, codes, &tail);
}

size_t EXPORT(end)(stream *s, int look) {
    const size_t count = look || stapes_segmenter_waits(&s->segmenter) ? s->segmenter.lag_steps : 0;
    uint32_t no_tail;
    for (size_t i = 0; i < count; i++) codes[i] = channels_last_look(&s->scorers);
    channels_finish(&s->scorers, 0, CHANNELS_LOOKS, codes + count, &no_tail);
    return count;
}

uint32_t EXPORT(tailSamples)(void) { return tail; }
int EXPORT(asleep)(stream *s) { return channels_asleep(&s->scorers); }
uint32_t EXPORT(newest)(const stream *s) { return s->scorers.newest; }

uint32_t EXPORT(defaultSetting)(size_t index) {
    const stapes_settings s = stapes_default_settings();
    return (const uint32_t[]){s.start_threshold, s.min_speech_samples,
                              s.min_silence_samples, s.pad_start_samples, s.pad_end_samples}[index];
}

stapes_segmenter *EXPORT(loneSegmenter)(uint32_t step_samples, uint8_t lag, uint8_t weight,
                                        uint16_t evidence) {
    static stapes_segmenter segmenter;
    stapes_segmenter_init(&segmenter, step_samples, NULL);
    stapes_segmenter_expect(&segmenter, lag, weight, evidence);
    return &segmenter;
}

int EXPORT(configure)(stapes_segmenter *s, uint16_t start, uint16_t end, uint32_t speech,
                      uint32_t silence, uint32_t before, uint32_t after, uint32_t longest,
                      uint16_t evidence) {
    const stapes_settings settings = {.start_threshold = start,
                                      .end_threshold = end,
                                      .min_speech_samples = speech,
                                      .min_silence_samples = silence,
                                      .pad_samples = STAPES_AUTO_SAMPLES,
                                      .pad_start_samples = before,
                                      .pad_end_samples = after,
                                      .max_segment_samples = longest,
                                      .min_evidence = evidence};
    return stapes_segmenter_configure(s, &settings);
}

size_t EXPORT(segment)(stapes_segmenter *s, size_t steps) {
    size_t count = 0;
    for (const uint16_t *pair = codes; pair < codes + 2 * steps; pair += 2)
        count += stapes_segmenter_push_looks(s, pair[0], pair[1], events + count);
    return count;
}

size_t EXPORT(flush)(stapes_segmenter *s, size_t last_looks, uint32_t samples) {
    for (size_t i = 0; i < last_looks; i++) stapes_segmenter_last_look(s, codes[i]);
    return stapes_segmenter_flush(s, samples, events);
}

size_t EXPORT(drop)(stapes_segmenter *s, double samples) {
    return stapes_segmenter_drop(s, (uint64_t)samples, events);
}

double EXPORT(horizon)(const stapes_segmenter *s) { return (double)stapes_segmenter_horizon(s); }
int EXPORT(eventKind)(size_t index) { return events[index].kind; }
double EXPORT(eventSample)(size_t index) { return (double)events[index].sample; }
