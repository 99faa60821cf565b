/* The Stapes voice activity detector with one model built in. Include this header.
 *
 *     static stapes_memory memory;
 *     stapes_detector *detector;
 *     stapes_start(&detector, &memory);
 *
 * Then give 16 kHz mono samples to stapes_detector_push(), as stapes.h describes. stapes_input.h
 * makes them from other rates and encodings.
 */
#ifndef STAPES_VAD_H
#define STAPES_VAD_H

#include <limits.h>

#include "stapes.h"
#include "stapes_defaults.h"

#if INT_MAX < 0x7FFFFFFF
#error "Stapes needs a processor whose int has at least 32 bits"
#endif

#ifdef __cplusplus
extern "C" {
#endif

#define STAPES_STEP_SAMPLES @step_samples@ /* audio for each probability */
#define STAPES_SETTLED_STEPS @settled_steps@ /* how much later than the live probability events come */
#define STAPES_STATE_BYTES @state_bytes@ /* all the RAM but the stack, on every target */
#define STAPES_MODEL_BYTES @model_bytes@
#define STAPES_TAKES_8KHZ @takes_8khz@ /* whether stapes_detector_take_8khz() works */

/* A start is announced at most this many samples after its own time, so a ring this long still
 * holds it. `pad` is the longer of the two. */
#define STAPES_PRE_ROLL_FOR(min_speech, min_silence, pad) \
    STAPES_START_DELAY(STAPES_STEP_SAMPLES, STAPES_SETTLED_STEPS, min_speech, min_silence, pad, pad)
/* The same, for the settings that were exported. */
#define STAPES_PRE_ROLL_SAMPLES                                                               \
    STAPES_START_DELAY(STAPES_STEP_SAMPLES, STAPES_SETTLED_STEPS,                             \
                       STAPES_DEFAULT_MIN_SPEECH_SAMPLES, STAPES_DEFAULT_MIN_SILENCE_SAMPLES, \
                       STAPES_DEFAULT_PAD_START_SAMPLES, STAPES_DEFAULT_PAD_END_SAMPLES)

/* Room for one detector, rightly aligned. Give each microphone its own. */
typedef struct {
    uint64_t words[(STAPES_STATE_BYTES + 7) / 8];
} stapes_memory;

/* The model file, for stapes_model_load(). */
typedef union {
    uint8_t bytes[STAPES_MODEL_BYTES];
    uint32_t alignment;
} stapes_model_file;

extern const stapes_model_file stapes_built_in_model;

/* Starts a detector for the built-in model in `memory`. */
stapes_status stapes_start(stapes_detector **detector, stapes_memory *memory);

#ifdef __cplusplus
}
#endif

#endif
