/* Cuts blocks of any length into steps, and hands them to the model's family. */
#include "stapes_frontend.h"

#include <string.h>

#if STAPES_WITH_STREAMING && STAPES_WITH_WINDOW
#define BY_FAMILY(settings, name, arguments)                                                       \
    ((settings).family == STAPES_WINDOW ? stapes_window_##name arguments                           \
                                        : stapes_streaming_##name arguments)
#elif STAPES_WITH_WINDOW
#define BY_FAMILY(settings, name, arguments) stapes_window_##name arguments
#else
#define BY_FAMILY(settings, name, arguments) stapes_streaming_##name arguments
#endif

stapes_kernels stapes_best_kernels(void) {
#if STAPES_AVX2
    return stapes_avx2_usable() ? STAPES_KERNELS_AVX2 : STAPES_KERNELS_PORTABLE;
#else
    return STAPES_NEON  ? STAPES_KERNELS_NEON
           : STAPES_DSP ? STAPES_KERNELS_ARM_DSP
                        : STAPES_KERNELS_PORTABLE;
#endif
}

size_t stapes_frontend_frames(const stapes_frontend_settings *settings) {
    if (!STAPES_WITH_WINDOW || settings->family != STAPES_WINDOW) return 1;
    return settings->context_samples * 52429u / (1ul << 23) + 1; /* / 160, with no divide */
}

size_t stapes_frontend_features(const stapes_frontend_settings *settings) {
    return settings->bands + (settings->family == STAPES_STREAMING ? STAPES_STREAMING_CUES : 0u);
}

size_t stapes_frontend_size(const stapes_frontend_settings *settings) {
    size_t size = BY_FAMILY(*settings, size, (settings));
    return STAPES_ROUND_UP(size, STAPES_STATE_ALIGNMENT);
}

stapes_status stapes_frontend_init(stapes_frontend **frontend, void *memory, size_t size,
                                   const stapes_frontend_settings *settings,
                                   stapes_kernels kernels) {
    stapes_status status = stapes_check_memory(memory, size, stapes_frontend_size(settings));
    if (status != STAPES_OK) return status;
    *frontend = memory;
    memcpy(&(*frontend)->settings, settings, sizeof *settings);
    (*frontend)->kernels = kernels;
    stapes_frontend_reset(*frontend);
    return STAPES_OK;
}

void stapes_frontend_reset(stapes_frontend *frontend) {
    frontend->pending = 0;
    memset(frontend + 1, 0, stapes_frontend_size(&frontend->settings) - sizeof *frontend);
    BY_FAMILY(frontend->settings, start, (frontend));
}

void stapes_frontend_drop(stapes_frontend *frontend) {
    frontend->pending = 0;
#if STAPES_WITH_STREAMING
    if (frontend->settings.family == STAPES_STREAMING) stapes_streaming_drop(frontend);
#endif
}

size_t stapes_frontend_push(stapes_frontend *frontend, const int16_t *samples, size_t count,
                            const int8_t **features) {
    uint32_t room = frontend->settings.step_samples - frontend->pending;
    *features = NULL;
    if (count == 0) return 0;
    if (count > room) count = room;
    BY_FAMILY(frontend->settings, take, (frontend, samples, (uint32_t)count));
    frontend->pending += (uint32_t)count;
    if (count == room) {
        frontend->pending = 0;
        *features = BY_FAMILY(frontend->settings, step, (frontend));
    }
    return count;
}
