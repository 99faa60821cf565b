#include "stapes_tflite.h"

static const stapes_frontend_settings settings = {
    @family@, @bands@, STAPES_STEP_SAMPLES, @context_samples@};

stapes_status stapes_start_frontend(stapes_frontend **frontend, stapes_frontend_memory *memory)
{
    return stapes_frontend_init(frontend, memory, sizeof *memory, &settings, stapes_best_kernels());
}

uint16_t stapes_step_probability(const int8_t *features, int8_t logit)
{
    int heard = settings.family != STAPES_WINDOW;
    for (size_t i = 0; !heard && i < STAPES_FEATURE_BYTES; i++) heard = features[i] != 0;
    return heard ? stapes_probability(logit) : 0;
}

/* TFLite Micro wants this alignment, which C99 has no words for. */
__attribute__((aligned(16))) const uint8_t stapes_tflite_model[STAPES_TFLITE_BYTES] = {
@model_array@
};
