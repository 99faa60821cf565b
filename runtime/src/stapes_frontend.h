/* What every frontend's state starts with, and what each family supplies. */
#ifndef STAPES_FRONTEND_H
#define STAPES_FRONTEND_H

#include "stapes_spectrum.h"

#define STAPES_STREAMING_CUES 18
#define STAPES_WINDOW_HOP 160

struct stapes_frontend {
    stapes_frontend_settings settings;
    uint32_t pending; /* samples taken since the last whole step */
    uint32_t kernels; /* a stapes_kernels */
    stapes_filterbank bank;
};

STAPES_INLINE const stapes_spectrum_kernels *stapes_spectrum_for(const stapes_frontend *frontend) {
    return STAPES_CHOOSE(frontend->kernels, spectrum);
}

/* Discards the pending samples, and keeps what was learned of the room. */
void stapes_frontend_drop(stapes_frontend *frontend);

/* _size() is 0 for settings out of range. _start() finds all that follows the common part zeroed.
 * _take() is given at least one sample and never more than the step lacks. _step() follows a full
 * step, and returns its features. */
size_t stapes_streaming_size(const stapes_frontend_settings *settings);
void stapes_streaming_start(stapes_frontend *frontend);
void stapes_streaming_take(stapes_frontend *frontend, const int16_t *samples, uint32_t count);
const int8_t *stapes_streaming_step(stapes_frontend *frontend);
void stapes_streaming_drop(stapes_frontend *frontend);

size_t stapes_window_size(const stapes_frontend_settings *settings);
void stapes_window_start(stapes_frontend *frontend);
void stapes_window_take(stapes_frontend *frontend, const int16_t *samples, uint32_t count);
const int8_t *stapes_window_step(stapes_frontend *frontend);

#endif
