/* The engine's calls among its own parts, which check nothing. */
#ifndef STAPES_UNCHECKED_H
#define STAPES_UNCHECKED_H

#include "stapes.h"

extern const stapes_settings stapes_defaults;

/* What each *_init() does once it has checked its memory. An export's stapes_start() comes straight
 * here, as its sizes are known when it is compiled. The memory is zeroed, and `size` is the
 * state's.
 */
void stapes_detector_start(stapes_detector *detector, size_t size, const stapes_model *model);
void stapes_scorer_start(stapes_scorer *scorer, size_t size, const stapes_model *model);
void stapes_frontend_start(stapes_frontend *frontend, const stapes_frontend_settings *settings,
                           stapes_kernels kernels);
void stapes_network_start(stapes_network *network, const stapes_model *model);

/* A scorer's two settings: whether it would take them, and then taking them. */
stapes_status stapes_scorer_check(const stapes_scorer *scorer, uint32_t db, uint32_t sleep);
void stapes_scorer_apply(stapes_scorer *scorer, const stapes_settings *settings);

/* One step's probabilities. The first steps have only the live one. */
enum { STAPES_LIVE, STAPES_SETTLED, STAPES_SECOND_LOOK, STAPES_OUTPUTS };
typedef struct {
    uint16_t values[STAPES_OUTPUTS];
    uint8_t is_complete, has_settled;
} stapes_step;

/* Takes samples up to the end of the current step, and returns how many. */
size_t stapes_scorer_take(stapes_scorer *scorer, const int16_t *samples, size_t count,
                          stapes_step *step);
/* Where the audio stops: settles the oldest step that waits, by its live value. 0 if none does. */
int stapes_scorer_settle(stapes_scorer *scorer, stapes_step *step);

#endif
