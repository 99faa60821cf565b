/* The window frontend's tables. */
#ifndef STAPES_WINDOW_H
#define STAPES_WINDOW_H

#include "stapes_frontend.h"

extern const uint16_t stapes_window_hann[201]; /* the first half of 400 points, x32768 */
extern const STAPES_WORD_ALIGNED int16_t stapes_window_flat[256]; /* one half throughout */

#endif
