/* Cuts blocks of any length into steps, and hands them to the model's frontend. */
#include "stapes_frontend.h"
#include "stapes_unchecked.h"

/* NULL for a frontend that this build lacks. */
static const stapes_frontend_methods *methods_of(const stapes_frontend_settings *settings) {
    switch (settings->family) {
#if STAPES_WITH_STREAMING
    case STAPES_STREAMING: return &stapes_streaming_methods;
#endif
#if STAPES_WITH_WINDOW
    case STAPES_WINDOW: return &stapes_window_methods;
#endif
#if STAPES_WITH_FRUGAL
    case STAPES_FRUGAL: return &stapes_frugal_methods;
#endif
    default: return NULL;
    }
}

stapes_kernels stapes_best_kernels(void) {
#if STAPES_AVX2
    return stapes_avx2_usable() ? STAPES_KERNELS_AVX2 : STAPES_KERNELS_PORTABLE;
#else
    return STAPES_NEON   ? STAPES_KERNELS_NEON
           : STAPES_WASM ? STAPES_KERNELS_WASM
           : STAPES_DSP  ? STAPES_KERNELS_ARM_DSP
                         : STAPES_KERNELS_PORTABLE;
#endif
}

size_t stapes_frontend_frames(const stapes_frontend_settings *settings) {
    if (!STAPES_WITH_WINDOW || settings->family != STAPES_WINDOW) return 1;
    return settings->context_samples * 52429u / (1ul << 23) + 1; /* / 160, with no divide */
}

size_t stapes_frontend_features(const stapes_frontend_settings *settings) {
    return settings->bands + (settings->family == STAPES_WINDOW ? 0u : STAPES_CUES);
}

size_t stapes_frontend_size(const stapes_frontend_settings *settings) {
    const stapes_frontend_methods *methods = methods_of(settings);
    size_t size = methods ? methods->size(settings) : 0;
    return STAPES_ROUND_UP(size, STAPES_STATE_ALIGNMENT);
}

void stapes_frontend_start(stapes_frontend *frontend, const stapes_frontend_settings *settings,
                           stapes_kernels kernels) {
    stapes_copy(&frontend->settings, settings, sizeof *settings);
    frontend->kernels = (uint8_t)kernels;
    frontend->methods.to = methods_of(settings);
}

stapes_status stapes_frontend_init(stapes_frontend **frontend, void *memory, size_t size,
                                   const stapes_frontend_settings *settings,
                                   stapes_kernels kernels) {
    stapes_status status = stapes_check_memory(memory, size, stapes_frontend_size(settings));
    if (status != STAPES_OK) return status;
    stapes_frontend_start(*frontend = memory, settings, kernels);
    stapes_frontend_reset(*frontend);
    return STAPES_OK;
}

void stapes_frontend_reset(stapes_frontend *frontend) {
    stapes_frontend_drop(frontend);
    stapes_fill(frontend + 1, 0, stapes_frontend_size(&frontend->settings) - sizeof *frontend);
}

size_t stapes_frontend_push(stapes_frontend *frontend, const int16_t *samples, size_t count,
                            const int8_t **features) {
    const stapes_frontend_methods *methods = frontend->methods.to;
    uint32_t room = (frontend->settings.step_samples - frontend->pending) >> methods->slower;
    *features = NULL;
    if (count == 0) return 0;
    if (count > room) count = room;
    methods->take(frontend, samples, (uint32_t)count);
    frontend->has_sample = 1;
    frontend->pending += (uint32_t)count << methods->slower;
    if (count == room) {
        frontend->pending = 0;
        *features = methods->step(frontend);
    }
    return count;
}
