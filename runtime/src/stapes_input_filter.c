/* Designs the low-pass filter for a rate: a sinc under a Kaiser window. It is all in 32-bit
 * integers, so that every target gets the same weights and no table takes flash. */
#include "stapes_input_filter.h"

#define ONE 32768 /* fractions here are in units of 1 / ONE */
#define MAX_EXACT_PHASES 16
/* Nothing at or above this may pass, as it would fold to below 6.5 kHz. */
#define STOP_HZ 9450u
/* The window's transition from pass to stop takes this many hundredths of rate / taps. */
#define TRANSITION 350u

static uint32_t common_divisor(uint32_t a, uint32_t b) {
    while (b) {
        const uint32_t rest = a % b;
        a = b, b = rest;
    }
    return a;
}

void stapes_filter_shape(stapes_filter *filter, uint32_t rate) {
    uint32_t phases = STAPES_SAMPLE_RATE / common_divisor(rate, STAPES_SAMPLE_RATE);
    filter->mixed = phases > MAX_EXACT_PHASES;
    if (filter->mixed) phases = rate < 32000 ? 16 : rate < 128000 ? 8 : 4;
    filter->phases = (uint8_t)phases;
    filter->row_scale = ((phases << STAPES_FILTER_ROW_SHIFT) - 1) / STAPES_SAMPLE_RATE + 1;
    filter->whole = (uint16_t)(rate / STAPES_SAMPLE_RATE);
    filter->part = (uint16_t)(rate % STAPES_SAMPLE_RATE);
    /* Going down, a window spans at least 1 ms. Going up, half of it must fit in 4 ms. */
    if (rate > STAPES_SAMPLE_RATE) filter->taps = (uint16_t)(16 * (filter->whole + !!filter->part));
    else filter->taps = rate >= 6000 ? 48 : 32;
}

/* Half cycles of the sinc in one sample: twice the cutoff over the rate. */
static uint32_t bandwidth(uint32_t rate, uint32_t taps) {
    const uint32_t stop = rate > STAPES_SAMPLE_RATE ? STOP_HZ : rate / 2;
    const uint32_t cutoff = stop - TRANSITION * rate / (200 * taps);
    return (cutoff < STAPES_SAMPLE_RATE / 2 ? cutoff : STAPES_SAMPLE_RATE / 2) * 2 * ONE / rate;
}

static int32_t polynomial(const int16_t *terms, int count, int32_t x) {
    int32_t sum = 0;
    while (count--) sum = terms[count] + ((sum * x + ONE / 2) >> 15);
    return sum;
}

/* sin(pi x) / (pi x), from its series within half a cycle of 0. */
static int32_t sinc(int32_t x) {
    static const int16_t in_twice_x_squared[] = {ONE - 1, -13475, 1662, -98, 3};
    const int32_t turns = (x + ONE / 2) / ONE, rest = x - turns * ONE;
    const int32_t near = polynomial(in_twice_x_squared, 5, rest * rest >> 13);
    return turns ? near * (turns & 1 ? -rest : rest) / x : near;
}

/* I0(beta sqrt(1 - t^2)) / I0(beta), for beta 5.3, as a series in 1 - t^2. */
static int32_t kaiser(int32_t t) {
    static const int16_t terms[] = {919, 6454, 11330, 8841, 3880, 1090, 213, 30, 3};
    return polynomial(terms, sizeof terms / sizeof *terms, ONE - (t * t >> 15));
}

void stapes_filter_design(const stapes_filter *filter, uint32_t rate, int16_t *weights) {
    const int32_t taps = filter->taps, phases = filter->phases,
                  unit = 1 << STAPES_FILTER_WEIGHT_BITS;
    const int32_t band = (int32_t)bandwidth(rate, filter->taps);
    for (int32_t row = 0; row < phases + filter->mixed; row++, weights += taps) {
        int32_t total = 0, left = unit;
        for (int32_t tap = 0; tap < taps; tap++) {
            const int32_t offset = (tap + 1 - taps / 2) * phases - row;
            const int32_t distance = offset < 0 ? -offset : offset; /* in phases */
            const int32_t window = kaiser(distance * ONE / (taps / 2 * phases));
            weights[tap] = (int16_t)((sinc(distance * band / phases) * window + ONE / 2) >> 15);
            total += weights[tap];
        }
        /* Each row sums to exactly one, or an offset in the audio would come out as a tone. */
        for (int32_t tap = 0; tap < taps; tap++) {
            const int32_t scaled = weights[tap] * unit;
            weights[tap] = (int16_t)((scaled + (scaled < 0 ? -total : total) / 2) / total);
            left -= weights[tap];
        }
        for (int32_t tap = taps / 2 - 1 - (left < 0 ? -left : left) / 2; left != 0; tap++) {
            const int32_t nudge = left < 0 ? -1 : 1;
            weights[tap] = (int16_t)(weights[tap] + nudge);
            left -= nudge;
        }
    }
}
