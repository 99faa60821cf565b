/* The network as a TFLite file, and the frontend that makes its features. Include this header.
 *
 *     static stapes_frontend_memory memory;
 *     stapes_frontend *frontend;
 *     stapes_start_frontend(&frontend, &memory);
 *
 * Give 16 kHz mono samples to stapes_frontend_push(), its features to the interpreter, and
 * stapes_step_probability() of the logit to a stapes_segmenter. Of stapes.h, this folder holds the
 * frontend, the segmenter and stapes_probability().
 */
#ifndef STAPES_TFLITE_H
#define STAPES_TFLITE_H

#include "stapes.h"

#ifdef __cplusplus
extern "C" {
#endif

#define STAPES_STEP_SAMPLES @step_samples@
#define STAPES_FEATURE_BYTES @feature_bytes@ /* from one step */
#define STAPES_FRONTEND_BYTES @frontend_bytes@
#define STAPES_ARENA_BYTES @arena_bytes@ /* enough for TFLite Micro's reference kernels */
#define STAPES_TFLITE_BYTES @model_bytes@

extern const uint8_t stapes_tflite_model[STAPES_TFLITE_BYTES];

/* Room for one frontend, rightly aligned. */
typedef struct {
    uint64_t words[(STAPES_FRONTEND_BYTES + 7) / 8];
} stapes_frontend_memory;

stapes_status stapes_start_frontend(stapes_frontend **frontend, stapes_frontend_memory *memory);

/* The live probability that the engine gives for a step with these features and this logit. */
uint16_t stapes_step_probability(const int8_t *features, int8_t logit);

#ifdef __cplusplus
}
#endif

#endif
