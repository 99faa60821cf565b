/* Keeps each step's samples, checks their levels, and hands them to the frontend if it must wake.
 */
#include "stapes_sleep.h"

#if STAPES_WITH_FRUGAL
#include "stapes_frugal.h"
#endif

#define STIRRED_SAMPLES (16 * 512) /* how long a change of level keeps it awake */
#define LEAST_SPREAD 4             /* so that a few flickers of the last bit are no jump */
#define LEAST_LEVEL 16             /* so that digital silence is as steady as any floor */

/* The absolute value, or one less. */
STAPES_INLINE int32_t size_of(int32_t value) { return value ^ (value >> 31); }

#define RUN 6
typedef struct STAPES_MAY_ALIAS {
    uint32_t pairs[RUN / 2]; /* the most that a Cortex-M0's compiler moves in one instruction */
} run;

/* Copying is a good part of what sleep costs, so it goes by runs where they are aligned. */
static STAPES_NOINLINE void keep(int16_t *to, const int16_t *from, uint32_t count) {
    const int16_t *end = from + count;
    if (((uintptr_t)to | (uintptr_t)from) % 4 == 0 && count >= 2 * RUN) {
        const run *runs = (const run *)(const void *)from;
        run *kept = (run *)(void *)to;
        do *kept++ = *runs++, *kept++ = *runs++;
        while ((const int16_t *)(const void *)runs <= end - 2 * RUN);
        from = (const int16_t *)(const void *)runs, to = (int16_t *)(void *)kept;
    }
    while (from != end) *to++ = *from++;
}

/* Sums the samples in fours, and gives the level around 5 kHz. */
static STAPES_NOINLINE int32_t top_level(const int16_t *x, int32_t *sums) {
    const int16_t *end = x + STAPES_CHECKED_SAMPLES;
    int32_t level = LEAST_LEVEL;
    do {
        int32_t outer = x[0] + x[3], inner = x[1] + x[2];
        *sums++ = outer + inner;
        level += size_of(outer - inner);
    } while ((x += 4) != end);
    return level;
}

/* Gives the level of the top octave of `count` sums, and leaves the sums of their pairs. It is that
 * of second differences, which hum hardly reaches. */
static STAPES_NOINLINE int32_t octave_level(int32_t *sums, uint32_t count) {
    const int32_t *pair = sums + 2, *end = sums + count;
    int32_t last = sums[1], slope = last - sums[0], level = LEAST_LEVEL;
    *sums++ += last;
    do {
        int32_t first = pair[0], rise = first - last;
        level += size_of(rise - slope);
        last = pair[1];
        slope = last - first;
        level += size_of(slope - rise);
        *sums++ = first + last;
    } while ((pair += 2) != end);
    return level;
}

/* Whether any band has jumped above its floor, is unsteady, or has drifted during sleep. */
static STAPES_NOINLINE int has_stirred(stapes_sleep *sleep) {
    int32_t sums[STAPES_CHECKED_SAMPLES / 4], level = top_level(sleep->checked, sums);
    uint32_t count = STAPES_CHECKED_SAMPLES / 4;
    int stirred = 0;
    for (stapes_sleep_band *band = sleep->bands;; band++, count /= 2) {
        int32_t rise = 8 * level - band->mean;
        if (rise > band->mean || rise > 11 * ((band->spread >> 1) + LEAST_SPREAD)) stirred = 1;
        band->mean += rise >> 4;
        band->spread += (size_of(rise) - band->spread) >> 4;
        if (!stapes_is_asleep(sleep)) band->at_rest = band->mean;
        if (2 * band->spread > band->mean ||
            2 * size_of(band->mean - band->at_rest) > band->at_rest)
            stirred = 1;
        if (band == sleep->bands + STAPES_SLEEP_BANDS - 1) return stirred;
        level = octave_level(sums, count);
    }
}

/* Where the samples before the checked ones wait. Only the frugal frontend's steps have any, and
 * its frame is idle during sleep. */
STAPES_INLINE int16_t *early_samples(stapes_frontend *frontend) {
#if STAPES_WITH_FRUGAL
    return ((stapes_frugal_state *)frontend)->frame.samples;
#else
    (void)frontend;
    return NULL;
#endif
}

/* Gives the frontend the step that woke it. The early samples lie in the frame that they are
 * filtered into, at half the rate, so they go in pieces that never reach what they write. */
STAPES_INLINE void replay(stapes_sleep *sleep, stapes_frontend *frontend, uint32_t early,
                          const int8_t **features) {
    stapes_frontend_drop(frontend);
    for (uint32_t done = 0; done < early;)
        done += (uint32_t)stapes_frontend_push(frontend, early_samples(frontend) + done,
                                               done ? done : 1, features);
    stapes_frontend_push(frontend, sleep->checked, STAPES_CHECKED_SAMPLES, features);
}

size_t stapes_sleep_push(stapes_sleep *sleep, stapes_frontend *frontend, const int16_t *samples,
                         size_t count, const int8_t **features) {
    const uint32_t slower = frontend->methods.to->slower, at = frontend->pending >> slower;
    const uint32_t step = frontend->settings.step_samples >> slower;
    const uint32_t early = step - STAPES_CHECKED_SAMPLES;
    const int asleep = stapes_is_asleep(sleep);
    uint32_t head = at < early ? early - at : 0;
    if (count > step - at) count = step - at;
    if (head > count) head = (uint32_t)count;

    if (count > head)
        keep(sleep->checked + (at + head - early), samples + head, (uint32_t)count - head);
    if (asleep) {
        if (head) keep(early_samples(frontend) + at, samples, head);
        frontend->pending += (uint32_t)count << slower;
        *features = NULL;
    } else {
        stapes_frontend_push(frontend, samples, count, features);
    }
    if (at + count < step) return count;

    frontend->pending = 0;
    if (has_stirred(sleep) || !sleep->is_on) {
        if (sleep->calm > STAPES_SETTLING_SAMPLES - STIRRED_SAMPLES)
            sleep->calm = STAPES_SETTLING_SAMPLES - STIRRED_SAMPLES;
        if (asleep) replay(sleep, frontend, early, features);
    }
    return count;
}
