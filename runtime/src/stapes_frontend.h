/* What every frontend's state starts with, and what each frontend supplies. */
#ifndef STAPES_FRONTEND_H
#define STAPES_FRONTEND_H

#include "stapes_spectrum.h"

#define STAPES_CUES 18
#define STAPES_LEVEL_CUE 16 /* which of them is the absolute level */
#define STAPES_WINDOW_HOP 160

/* All that follows the common part of a state starts as zeros. */
typedef struct {
    /* 0 for settings out of range. */
    size_t (*size)(const stapes_frontend_settings *settings);
    /* Is given at least one sample, and never more than the step lacks. */
    void (*take)(stapes_frontend *frontend, const int16_t *samples, uint32_t count);
    /* Follows a full step, and returns its features. */
    const int8_t *(*step)(stapes_frontend *frontend);
    /* 1 if `take` wants samples at 8 kHz, of which each counts as two. */
    uint32_t slower;
} stapes_frontend_methods;

extern const stapes_frontend_methods stapes_streaming_methods, stapes_window_methods,
    stapes_frugal_methods;

struct stapes_frontend {
    stapes_frontend_settings settings;
    uint32_t pending;   /* samples taken since the last whole step, counted at 16 kHz */
    uint8_t kernels;    /* a stapes_kernels */
    uint8_t has_sample; /* 0 at the start and after a gap, where nothing precedes the next sample */
    STAPES_POINTER(const stapes_frontend_methods) methods;
};

STAPES_INLINE const stapes_spectrum_kernels *stapes_spectrum_for(const stapes_frontend *frontend) {
    return STAPES_CHOOSE(frontend->kernels, spectrum);
}

/* Discards the pending samples, and keeps what was learned of the room. */
STAPES_INLINE void stapes_frontend_drop(stapes_frontend *frontend) {
    frontend->pending = 0;
    frontend->has_sample = 0;
}

#endif
