/* Sleep: while the sound stays at the room's floor, a level check runs in place of the frontend and
 * the network. README.md in the folder above gives the rules. */
#ifndef STAPES_SLEEP_H
#define STAPES_SLEEP_H

#include "stapes_frontend.h"

#define STAPES_SLEEP_BANDS 4
#define STAPES_CHECKED_SAMPLES 256 /* at the end of each step */

/* A state is fit to be kept for the next word only once it is that of a quiet room. After the
 * start, the network takes this long to fill its memory. After speech, the frontend's peak level
 * must fall first, or the next word would seem faint beside it. */
#define STAPES_SETTLING_SAMPLES (112 * 512)
#define STAPES_FORGETTING_SAMPLES (144 * 512)

typedef struct {
    int32_t mean, spread; /* of the band's level, and of its distance from that mean */
    int32_t at_rest;      /* the mean when sleep began */
} stapes_sleep_band;

/* All zeros is off, and wide awake. */
typedef struct {
    uint32_t is_on;
    int32_t calm; /* samples counted towards STAPES_SETTLING_SAMPLES */
    stapes_sleep_band bands[STAPES_SLEEP_BANDS];
    int16_t checked[STAPES_CHECKED_SAMPLES];
} stapes_sleep;
typedef char stapes_sleep_has_its_stated_size[sizeof(stapes_sleep) == STAPES_SLEEP_BYTES ? 1 : -1];

STAPES_INLINE int stapes_is_asleep(const stapes_sleep *sleep) {
    return sleep->calm >= STAPES_SETTLING_SAMPLES;
}

/* Once turned off, it still has to finish a step that it began asleep. */
STAPES_INLINE int stapes_sleep_is_in_use(const stapes_sleep *sleep) {
    return sleep->is_on || sleep->calm;
}

STAPES_INLINE void stapes_sleep_reset(stapes_sleep *sleep) {
    stapes_fill(&sleep->calm, 0, sizeof *sleep - sizeof sleep->is_on);
}

/* As stapes_frontend_push(), but a step that is slept through has no features. */
size_t stapes_sleep_push(stapes_sleep *sleep, stapes_frontend *frontend, const int16_t *samples,
                         size_t count, const int8_t **features);

/* Follows each step that had features. The settled logit is the guide: the live one may jump at the
 * join on waking, and the second look is taught only about candidates. */
STAPES_INLINE void stapes_sleep_heard(stapes_sleep *sleep, uint32_t step_samples, int settled) {
    const int like_speech = -16; /* a logit of -1, which is a probability of 0.27 */
    if (!sleep->is_on) sleep->calm = 0;
    else if (settled > like_speech) sleep->calm = -STAPES_FORGETTING_SAMPLES;
    else sleep->calm += (int32_t)step_samples;
}

#endif
