/* The portable spectrum kernels. 512 real samples are taken as 256 complex ones, go through four
 * radix-4 passes (decimation in time), and are then untangled. */
#include "stapes_spectrum.h"

#include "stapes_spectrum_pairs.h"

#define HALF 0x8000u /* rounds a total whose top half is kept */

/* Windows the frame and does the first pass, which has no twiddles, into digit-reversed order. */
static STAPES_NOINLINE void first_pass(const stapes_frame *frame, stapes_u32 *points) {
    const int16_t *first = frame->first, *second = frame->second, *window = frame->window;
    uint32_t shift = frame->shift;
    int32_t half = (int32_t)1 << (shift - 1);
    for (uint32_t n = 0; n < 128; n += 2) {
        stapes_i16 *out = (stapes_i16 *)(points + ((n & 6) << 5 | (n & 24) << 1 | (n & 96) >> 3));
        int32_t minus[2], odd[2];
        for (uint32_t part = 0; part < 2; part++) {
            uint32_t i = n + part;
            int32_t a = first[i] * window[i] + half, c = second[i] * (16384 - window[i]);
            int32_t b = first[i + 128] * window[i + 128];
            int32_t d = second[i + 128] * (16384 - window[i + 128]);
            out[part] = (int16_t)((a + c + (b + d)) >> shift);
            out[4 + part] = (int16_t)((a + c - (b + d)) >> shift);
            minus[part] = a - c;
            odd[part] = b - d;
        }
        out[2] = (int16_t)((minus[0] + odd[1]) >> shift);
        out[3] = (int16_t)((minus[1] - odd[0]) >> shift);
        out[6] = (int16_t)((minus[0] - odd[1]) >> shift);
        out[7] = (int16_t)((minus[1] + odd[0]) >> shift);
    }
}

/* Joins transforms of `span` points, four at a time. */
static STAPES_NOINLINE void next_pass(stapes_u32 *points, uint32_t span, uint32_t turn) {
    const stapes_u32 *twiddles = (const stapes_u32 *)(const void *)stapes_twiddles;
    for (uint32_t k = 0; k < span; k++) {
        uint32_t w1 = twiddles[k * turn], w2 = twiddles[2 * k * turn], w3 = twiddles[3 * k * turn];
        for (uint32_t at = k; at < STAPES_BINS; at += 4 * span) {
            stapes_u32 *x = points + at;
            uint32_t ar = (uint32_t)stapes_low(x[0]) * 32768 + HALF;
            uint32_t ai = (uint32_t)stapes_high(x[0]) * 32768 + HALF;
            uint32_t pr = stapes_dot(w2, x[2 * span], ar), pi = stapes_cross(w2, x[2 * span], ai);
            uint32_t br = stapes_dot(w1, x[span], 0), bi = stapes_cross(w1, x[span], 0);
            uint32_t sr = stapes_dot(w3, x[3 * span], br), si = stapes_cross(w3, x[3 * span], bi);
            uint32_t mr = 2 * ar - pr, mi = 2 * ai - pi, tr = 2 * br - sr, ti = 2 * bi - si;
            stapes_store_tops(x, pr + sr, pi + si);
            stapes_store_tops(x + span, mr + ti, mi - tr);
            stapes_store_tops(x + 2 * span, pr - sr, pi - si);
            stapes_store_tops(x + 3 * span, mr - ti, mi + tr);
        }
    }
}

STAPES_INLINE uint32_t squared(uint32_t real, uint32_t imaginary, uint32_t floor) {
    return floor + (uint32_t)(stapes_high(real) * stapes_high(real)) +
           (uint32_t)(stapes_high(imaginary) * stapes_high(imaginary));
}

/* Points k and 256 - k give the power of the real signal's bins k and 256 - k. */
static STAPES_NOINLINE void untangle(stapes_u32 *points, uint32_t floor) {
    points[0] = floor;
    for (uint32_t k = 1; k <= STAPES_BINS / 2; k++) {
        uint32_t a = points[k], b = points[STAPES_BINS - k];
        int32_t cosine = stapes_cosines[k], sine = stapes_cosines[128 - k];
        int32_t dr = stapes_low(a) - stapes_low(b), di = stapes_high(a) + stapes_high(b);
        uint32_t tr = (uint32_t)(cosine * di - sine * dr), ti = (uint32_t)(cosine * dr + sine * di);
        uint32_t sr = (uint32_t)(stapes_low(a) + stapes_low(b)) * 32768 + HALF;
        uint32_t si = (uint32_t)(stapes_high(a) - stapes_high(b)) * 32768 + HALF;
        points[STAPES_BINS - k] = squared(sr - tr, si + ti, floor);
        points[k] = squared(sr + tr, si - ti, floor);
    }
}

static void power(const stapes_frame *frame, stapes_u32 *points) {
    first_pass(frame, points);
    for (uint32_t span = 4, turn = 16; turn > 0; span *= 4, turn /= 4)
        next_pass(points, span, turn);
    untangle(points, frame->floor);
}

static void bands(const stapes_filterbank *bank, const stapes_u32 *power, stapes_u32 *sums) {
    const uint16_t *positions = bank->positions.to;
    uint32_t stretches = bank->bands + 1u, rose = 0, k = 1;
    for (uint32_t i = 0; i < stretches; i++) {
        uint32_t whole = 0, rising = 0;
        for (uint32_t last = bank->last_bins[i]; k <= last; k++) {
            uint32_t weight = (uint8_t)(positions[k] * stretches >> 8);
            whole += power[k];
            rising += (power[k] >> 8) * weight + ((power[k] & 255) * weight >> 8);
        }
        if (i > 0) *sums++ = rose + (whole - rising) + 1;
        rose = rising;
    }
}

/* The exponent, then eight bits of mantissa bent by a parabola. */
STAPES_INLINE int32_t log2_of(uint32_t value) {
    uint32_t exponent = 31, fraction;
#if defined(__GNUC__) && (defined(__ARM_FEATURE_CLZ) || defined(__x86_64__))
    exponent -= (uint32_t)__builtin_clz(value);
    value <<= 31 - exponent;
#else
    if (!(value >> 16)) value <<= 16, exponent -= 16;
    if (!(value >> 24)) value <<= 8, exponent -= 8;
    if (!(value >> 28)) value <<= 4, exponent -= 4;
    if (!(value >> 30)) value <<= 2, exponent -= 2;
    if (!(value >> 31)) value <<= 1, exponent -= 1;
#endif
    fraction = value << 1 >> 24;
    return (int32_t)(256 * exponent + fraction + (fraction * (256 - fraction) * 91 >> 16));
}

static void logs(const stapes_u32 *values, uint32_t count, stapes_i16 *out) {
    const stapes_u32 *end = values + count;
    do *out++ = (int16_t)log2_of(*values++);
    while (values != end);
}

int32_t stapes_log2(uint32_t value) {
    int16_t log;
    logs(&value, 1, &log);
    return log;
}

const stapes_spectrum_kernels stapes_portable_spectrum = {power, bands, logs};

void stapes_filterbank_init(stapes_filterbank *bank, const uint16_t *positions, uint32_t count) {
    uint32_t k = 1;
    bank->positions.to = positions;
    bank->bands = (uint8_t)count;
    for (uint32_t i = 0; i <= STAPES_MAX_BANDS; i++) {
        while (k < STAPES_BINS && positions[k] != 65535 && positions[k] * (count + 1) >> 16 == i)
            k++;
        bank->last_bins[i] = (uint8_t)(k - 1);
    }
}

int32_t stapes_headroom(uint64_t energy, int32_t most) {
    int32_t gain = 15;
    uint32_t rest;
    /* The margin leaves a root of 32640, and five roundings can add 57. */
    for (energy += energy >> 7; energy >> 32; energy >>= 8) gain -= 4;
    for (rest = (uint32_t)energy; rest >> 8; rest >>= 8) gain -= 4;
    for (; rest; rest >>= 2) gain--;
    return gain < most ? gain : most;
}
