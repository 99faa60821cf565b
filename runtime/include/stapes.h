/* Stapes: voice activity detection in integer C99, from 16 kHz samples to segments.
 *
 *     stapes_model model;
 *     stapes_detector *detector;
 *     stapes_model_load(&model, bytes, size);
 *     stapes_detector_init(&detector, memory, stapes_detector_size(&model), &model);
 *     while (count > 0) {
 *         stapes_result result;
 *         size_t used = stapes_detector_push(detector, samples, count, &result);
 *         samples += used, count -= used;
 *         ... result.events[0 .. result.event_count) ...
 *     }
 *
 * A detector is a scorer and a segmenter, and a scorer is a frontend and a network. Each piece
 * also works alone.
 *
 * A step has up to three probabilities. The live one is known as soon as the step ends. The settled
 * one is known `settled_steps` later, and is better for having heard what followed. Events come
 * from the settled one, and carry their true times. The second look comes `second_look_steps` late,
 * and decides whether a doubtful sound was speech.
 *
 * The caller owns all memory. A model's bytes are only read, may serve any number of states on any
 * number of threads, and must outlive them. Each *_size() is the same on every target, and each
 * *_init() wants that many bytes aligned to STAPES_STATE_ALIGNMENT. A state starts at that memory,
 * belongs to one thread at a time, may be forked with memcpy, and needs no clean-up. Times are
 * samples at 16 kHz.
 */
#ifndef STAPES_H
#define STAPES_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define STAPES_SAMPLE_RATE 16000
#define STAPES_FORMAT_VERSION 3
#define STAPES_MODEL_ALIGNMENT 4
#define STAPES_STATE_ALIGNMENT 8
#define STAPES_MAX_MODEL_BYTES (4ul << 20)
#define STAPES_MAX_SETTLED_STEPS 16 /* an export lowers this to its model's */
#define STAPES_MAX_SECOND_LOOK_STEPS 32
/* From one call. A flush or a drop also reports on the steps that had not yet settled. */
#define STAPES_MAX_EVENTS (4 + 2 * STAPES_MAX_SETTLED_STEPS)

/* A probability is a uint16_t in units of 1 / STAPES_PROBABILITY_ONE, so 32768 is one half. */
#define STAPES_PROBABILITY_ONE 65536l
/* Evidence is a uint16_t in units of 1 / STAPES_EVIDENCE_ONE. */
#define STAPES_EVIDENCE_ONE 1000
/* A number as Python takes it, in those units. With a constant, no float code is compiled. */
#define STAPES_PROBABILITY(p) ((uint16_t)((p) < 65535 / 65536.0 ? (p) * 65536.0 + 0.5 : 65535))
#define STAPES_EVIDENCE(e) ((uint16_t)((e) * 1000.0 + 0.5))

typedef enum {
    STAPES_OK = 0,
    STAPES_NOT_A_MODEL,  /* the bytes do not start as a model file does */
    STAPES_TRUNCATED,    /* fewer bytes than the file's header states */
    STAPES_OVERSIZED,    /* more bytes than it states, or a model past the engine's limits */
    STAPES_CORRUPT,      /* the checksum is wrong */
    STAPES_NEWER_FORMAT, /* written for a later release */
    STAPES_MALFORMED,    /* the checksum is right, but the contents make no sense */
    STAPES_UNSUPPORTED,  /* this build lacks something that the model needs */
    STAPES_MISALIGNED,   /* the model's bytes or the state's memory */
    STAPES_SMALL_MEMORY, /* fewer bytes than *_size() asks for */
    STAPES_BAD_SETTING
} stapes_status;

/* A short English phrase, such as "the model file is cut short". */
const char *stapes_status_text(stapes_status status);

/* All kernels give the same bits. To save space, a build for Arm's DSP extension or for WebAssembly
 * SIMD has no others. */
typedef enum {
    STAPES_KERNELS_PORTABLE = 0,
    STAPES_KERNELS_AVX2,
    STAPES_KERNELS_NEON,
    STAPES_KERNELS_ARM_DSP,
    STAPES_KERNELS_WASM
} stapes_kernels;

/* The fastest that this build has and this processor runs. Pass on only this, or PORTABLE. */
stapes_kernels stapes_best_kernels(void);

/* ---- Model ---------------------------------------------------------------------------------- */

/* A frontend's identity. What one computes never changes: a change is a new frontend. */
typedef enum { STAPES_STREAMING = 0, STAPES_WINDOW = 1, STAPES_FRUGAL = 2 } stapes_family;

typedef struct {
    uint16_t family;          /* a stapes_family */
    uint16_t bands;           /* window: 64; the others: 4..40 */
    uint16_t step_samples;    /* streaming: 256; frugal: 512; window: 160..16000 */
    uint16_t context_samples; /* window: 640..16000, a multiple of 160; the others: 512 */
} stapes_frontend_settings;

/* Filled by stapes_model_load(). States copy what they need, so it may live on the stack. */
typedef struct {
    const uint8_t *bytes;
    stapes_frontend_settings frontend;
    uint32_t layers;
    uint32_t parameters;    /* of the float network that it came from */
    uint32_t macs_per_step; /* the network's multiply-adds */
    uint8_t causal;         /* 1 if the network remembers earlier steps */
    uint8_t settled_steps;  /* how late the settled output is; 0 if the live one serves as both */
    uint8_t second_look_steps;  /* more than settled_steps; 0 if there is no second look */
    uint8_t second_look_weight; /* how many times its evidence counts */
    uint16_t min_evidence;      /* the default with this model */
    stapes_kernels kernels;     /* the best; the one field that a caller may change, to PORTABLE */
} stapes_model;

/* Steps from a settled probability to the same step's second look, or 0 if there is none. */
static inline uint8_t stapes_model_lag(const stapes_model *model) {
    return (uint8_t)(model->second_look_steps ? model->second_look_steps - model->settled_steps
                                              : 0);
}

/* Checks a model file in place and copies nothing. `bytes` is aligned to STAPES_MODEL_ALIGNMENT.
 * No file that passes can cause undefined behaviour, or a reach outside the file and the state. */
stapes_status stapes_model_load(stapes_model *model, const void *bytes, size_t size);

/* ---- Segmenter: probabilities to events ----------------------------------------------------- */

/* Three settings have these as their defaults. */
#define STAPES_AUTO 0xFFFFu
#define STAPES_AUTO_SAMPLES 0xFFFFFFFFu

typedef struct {
    uint16_t start_threshold;     /* speech starts at a probability of at least this */
    uint16_t end_threshold;       /* and pauses below this, which is no higher; STAPES_AUTO for
                                     0.15 below start_threshold, but at least half of it */
    uint32_t min_speech_samples;  /* a segment with less speech in all is dropped */
    uint32_t min_silence_samples; /* shorter pauses end no segment */
    uint32_t pad_samples;         /* sets both pads below, unless it is STAPES_AUTO_SAMPLES */
    uint32_t max_segment_samples; /* padding included; 0 for no limit, else at least
                                     min_speech_samples + pad_start_samples + two steps */
    uint32_t pad_start_samples;   /* added before a segment, where there is room */
    uint32_t pad_end_samples;     /* and after it */
    uint16_t min_evidence;        /* a segment with less is dropped; STAPES_AUTO for the model's */
    uint8_t ignore_below_db;      /* see stapes_scorer_ignore_below(), */
    uint8_t sleep;                /* and stapes_scorer_sleep(); a segmenter uses neither */
} stapes_settings;

stapes_settings stapes_default_settings(void);

/* A sound that has enough speech but too little evidence is forgotten this long after it began. */
#define STAPES_LONGEST_WAIT_SAMPLES 24000
/* A detector reports a start at most this many samples after its time, so a ring this long still
 * holds it. Speech may gather its minimum a step at a time, with a pause after each step. */
#define STAPES_START_DELAY(step, settled_steps, min_speech, min_silence, pad_start, pad_end)       \
    ((pad_start) + (1 + (settled_steps)) * (step) +                                                \
     STAPES_LARGER(STAPES_LONGEST_WAIT_SAMPLES,                                                    \
                   (min_speech) / (step) * ((step) + STAPES_LARGER(min_silence, pad_end))))
#define STAPES_LARGER(a, b) ((a) > (b) ? (a) : (b))

typedef enum { STAPES_START = 0, STAPES_END = 1 } stapes_event_kind;

/* Starts and ends alternate, and times never fall. A segment is [start, end). A split at the
 * maximum length is an end and a start at the same sample. */
typedef struct {
    uint64_t sample;
    stapes_event_kind kind;
} stapes_event;

/* The fields are private. They are here so that a segmenter can be a plain variable. */
typedef struct {
    uint64_t now, floor;
    uint8_t phase, announced, lag_steps, weight;
    uint16_t unseen, model_evidence;
    stapes_settings settings;
    uint32_t step_samples, heard, paused, cut, cut_probability, steps, evidence, second_look;
} stapes_segmenter;

/* Each probability will stand for the next `step_samples` (1..2^24). NULL settings: the defaults.
 */
stapes_status stapes_segmenter_init(stapes_segmenter *segmenter, uint32_t step_samples,
                                    const stapes_settings *settings);
/* Takes effect at the next step. Refused settings change nothing. */
stapes_status stapes_segmenter_configure(stapes_segmenter *segmenter,
                                         const stapes_settings *settings);
/* Tells a lone segmenter of the model that feeds it: stapes_model_lag(), and its
 * `second_look_weight` and `min_evidence`. Call it before the first push. */
void stapes_segmenter_expect(stapes_segmenter *segmenter, uint8_t lag_steps, uint8_t weight,
                             uint16_t min_evidence);
/* Forgets any open segment, keeps the settings, and sets the clock. */
void stapes_segmenter_reset(stapes_segmenter *segmenter, uint64_t first_sample);

/* These four write at most three events, and return how many. */
size_t stapes_segmenter_push(stapes_segmenter *segmenter, uint16_t probability,
                             stapes_event *events);
/* The same, with the second look at the step `lag_steps` before this one. */
size_t stapes_segmenter_push_looks(stapes_segmenter *segmenter, uint16_t probability,
                                   uint16_t second_look, stapes_event *events);
/* Moves the clock over audio that was lost. A short gap is a pause; a long one ends the segment. */
size_t stapes_segmenter_drop(stapes_segmenter *segmenter, uint64_t samples, stapes_event *events);
/* Ends an open segment. `tail_samples` is the audio after the last whole step. The clock runs on,
 * so more may be pushed afterwards. */
size_t stapes_segmenter_flush(stapes_segmenter *segmenter, uint32_t tail_samples,
                              stapes_event *events);
/* Before a flush, while this returns 1, give stapes_scorer_last_look() to the next. A segmenter
 * that is flushed while it waits keeps the sound. */
int stapes_segmenter_waits(const stapes_segmenter *segmenter);
void stapes_segmenter_last_look(stapes_segmenter *segmenter, uint16_t second_look);
/* No later event will be earlier than this, so a caller who keeps audio may let the rest go. */
uint64_t stapes_segmenter_horizon(const stapes_segmenter *segmenter);

/* ---- Detector: samples to events ------------------------------------------------------------ */

typedef struct stapes_detector stapes_detector;

typedef struct {
    stapes_event events[STAPES_MAX_EVENTS];
    uint16_t probability; /* the newest live one; 0 before the first */
    uint8_t stepped;      /* 1 if this call completed a step */
    uint8_t event_count;
} stapes_result;

size_t stapes_detector_size(const stapes_model *model);
/* Starts at sample 0, with the default settings. */
stapes_status stapes_detector_init(stapes_detector **detector, void *memory, size_t size,
                                   const stapes_model *model);
stapes_status stapes_detector_configure(stapes_detector *detector, const stapes_settings *settings);
/* From now on, push takes samples at 8 kHz, which saves resampling them. Only the frugal frontend
 * can. Call it before the first push. Times and gaps are still counted at 16 kHz. */
stapes_status stapes_detector_take_8khz(stapes_detector *detector);
/* Forgets all audio, keeps the settings, and sets the clock. */
void stapes_detector_reset(stapes_detector *detector, uint64_t first_sample);
/* Takes samples up to the end of the current step, and returns how many. Call again for the rest.
 */
size_t stapes_detector_push(stapes_detector *detector, const int16_t *samples, size_t count,
                            stapes_result *result);
/* Tells of lost samples, so that later times stay true and the join is not heard as a click. */
void stapes_detector_drop(stapes_detector *detector, uint64_t samples, stapes_result *result);
/* Ends an open segment, and forgets all audio. The clock runs on. */
void stapes_detector_flush(stapes_detector *detector, stapes_result *result);
/* No later event will be earlier than this sample. */
uint64_t stapes_detector_horizon(const stapes_detector *detector);
/* As stapes_scorer_asleep(). A firmware might lower its clock. */
int stapes_detector_asleep(const stapes_detector *detector);

/* ---- Scorer: samples to probabilities ------------------------------------------------------- */

typedef struct stapes_scorer stapes_scorer;

size_t stapes_scorer_size(const stapes_model *model);
stapes_status stapes_scorer_init(stapes_scorer **scorer, void *memory, size_t size,
                                 const stapes_model *model);
/* As stapes_detector_take_8khz(). Each sample then counts as two. */
stapes_status stapes_scorer_take_8khz(stapes_scorer *scorer);
/* From the next step, talk that is `db` below the main talker's is no speech in any output. Nor is
 * talk below about -65 dBFS. 0 turns that off. A window model cannot. A build without
 * STAPES_WITH_GATE gives STAPES_UNSUPPORTED, and its states are STAPES_GATE_BYTES smaller. */
stapes_status stapes_scorer_ignore_below(stapes_scorer *scorer, uint32_t db);
#define STAPES_MAX_IGNORE_BELOW_DB 90
#define STAPES_GATE_BYTES 32
/* With 1, a level check runs in place of the frontend and network while the sound stays at the
 * room's floor, and those steps have the lowest probability. A window model cannot. A build without
 * STAPES_WITH_SLEEP gives STAPES_UNSUPPORTED, and its states are STAPES_SLEEP_BYTES smaller. */
stapes_status stapes_scorer_sleep(stapes_scorer *scorer, uint32_t on);
#define STAPES_SLEEP_BYTES 568
/* 1 if the next step will get only the level check, unless that finds a change. */
int stapes_scorer_asleep(const stapes_scorer *scorer);
void stapes_scorer_reset(stapes_scorer *scorer);
/* Makes `to` go on as `from` would. Both were initialised with the same model. */
void stapes_scorer_copy(stapes_scorer *to, const stapes_scorer *from);
/* Takes all the samples, writes a live probability for each step that they complete, and returns
 * how many: (pending + count) / step_samples. */
size_t stapes_scorer_push(stapes_scorer *scorer, const int16_t *samples, size_t count,
                          uint16_t *probabilities);
/* The same, but it also writes the settled probabilities that those steps bring, and returns how
 * many of these. They are for consecutive steps, from the first on, so a segmenter takes them as
 * they are. Each array has room for one value a step, or is NULL. */
size_t stapes_scorer_push_settled(stapes_scorer *scorer, const int16_t *samples, size_t count,
                                  uint16_t *live, uint16_t *settled);
/* Writes the live probabilities of the steps that have no settled one yet, oldest first, and
 * returns how many: at most `settled_steps`. Before a reset or a drop, which forget those steps,
 * use these in place of the settled ones. */
size_t stapes_scorer_unsettled(const stapes_scorer *scorer, uint16_t *probabilities);
/* These two also write the second look that goes to stapes_segmenter_push_looks() with each settled
 * probability. Where the audio stops, that too is a live probability. */
size_t stapes_scorer_push_looks(stapes_scorer *scorer, const int16_t *samples, size_t count,
                                uint16_t *live, uint16_t *settled, uint16_t *second_looks);
size_t stapes_scorer_unsettled_looks(const stapes_scorer *scorer, uint16_t *probabilities,
                                     uint16_t *second_looks);
/* Where the audio ends, gives the next second look by hearing silence. Take the unsettled steps and
 * drop one sample before the first call, and reset the scorer after the last. */
uint16_t stapes_scorer_last_look(stapes_scorer *scorer);
/* Samples taken since the last whole step. */
uint32_t stapes_scorer_pending(const stapes_scorer *scorer);
/* Tells of lost samples, and discards the pending ones: add those to the gap that a segmenter is
 * told of. A gap of a second or more is a reset. */
void stapes_scorer_drop(stapes_scorer *scorer, uint64_t samples);

/* ---- Frontend: samples to features ---------------------------------------------------------- */

typedef struct stapes_frontend stapes_frontend;

/* One step gives int8 [frames][features], in units of 1/32. */
size_t stapes_frontend_frames(const stapes_frontend_settings *settings);
size_t stapes_frontend_features(const stapes_frontend_settings *settings);
/* 0 for settings that this build cannot run. */
size_t stapes_frontend_size(const stapes_frontend_settings *settings);
stapes_status stapes_frontend_init(stapes_frontend **frontend, void *memory, size_t size,
                                   const stapes_frontend_settings *settings,
                                   stapes_kernels kernels);
/* As stapes_detector_take_8khz(). */
stapes_status stapes_frontend_take_8khz(stapes_frontend *frontend);
void stapes_frontend_reset(stapes_frontend *frontend);
/* Takes samples up to the end of the current step, and returns how many. `*features` is NULL unless
 * the step is complete. It then points into the state, and is good until the next call. */
size_t stapes_frontend_push(stapes_frontend *frontend, const int16_t *samples, size_t count,
                            const int8_t **features);

/* ---- Network: features to a logit ----------------------------------------------------------- */

typedef struct stapes_network stapes_network;

size_t stapes_network_size(const stapes_model *model);
stapes_status stapes_network_init(stapes_network **network, void *memory, size_t size,
                                  const stapes_model *model);
void stapes_network_reset(stapes_network *network);
/* Runs one step, and returns its live logit, in units of 1/16. */
int8_t stapes_network_run(stapes_network *network, const int8_t *features);
/* From the last run: the settled logit of the step `settled_steps` before that one. */
int8_t stapes_network_settled(const stapes_network *network);
/* Likewise the second look, or the settled logit if the model has none. */
int8_t stapes_network_second_look(const stapes_network *network);

/* The logistic function. It rises strictly, from 22 through 32768 at 0 to 65513. A scorer gives
 * this of the logit, but 0 where a window model's features are all 0, as in digital silence. */
uint16_t stapes_probability(int8_t logit);

#ifdef __cplusplus
}
#endif

#endif
