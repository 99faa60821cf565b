/* The frugal frontend's way in for samples at 8 kHz. A firmware that never calls it links none. */
#include "stapes_frugal.h"

/* Decimation weakens the top of the low band, and what it takes away counts as the high band. This
 * filter takes nearly the same from samples at 8 kHz, so that one model serves both rates. */
void stapes_portable_split_8khz(const int16_t *x, uint32_t count, int16_t *out,
                                stapes_split_sums *sums) {
    uint64_t energy = 0;
    int32_t marks = 0;
    for (const int16_t *end = x + count; x != end; x++) {
        int32_t high = (120 * x[-3] - 85 * (x[-2] + x[-4]) + 28 * (x[-1] + x[-5]) -
                        3 * (x[0] + x[-6]) + 512) >>
                       10;
        int32_t low = x[-3] - high;
        *out++ = (int16_t)(low > INT16_MAX ? INT16_MAX : low < INT16_MIN ? INT16_MIN : low);
        marks |= low + STAPES_LOUD;
        energy += (uint32_t)(high * high);
    }
    sums->high_energy += energy;
    sums->loud |= (uint32_t)marks >= 2 * STAPES_LOUD;
}

static void take(stapes_frontend *frontend, const int16_t *samples, uint32_t count) {
    stapes_take_through(STAPES_CHOOSE(frontend->kernels, split_8khz), 0,
                        (stapes_frugal_state *)frontend, samples, count);
}

static const stapes_frontend_methods methods = {stapes_frugal_size, take, stapes_frugal_step, 1};

stapes_status stapes_frontend_take_8khz(stapes_frontend *frontend) {
    if (frontend->settings.family != STAPES_FRUGAL) return STAPES_BAD_SETTING;
    frontend->methods.to = &methods;
    stapes_frontend_drop(frontend);
    return STAPES_OK;
}
