/* The scalar FFT. Real samples are taken in pairs as complex points, go through radix-4 passes
 * (decimation in time), and are then untangled. */
#include "stapes_fft.h"

#include "stapes_pairs.h"

#define HALF 0x8000u /* rounds a total whose top half is kept */

#if !STAPES_DSP && !STAPES_THUMB1

STAPES_INLINE void store(stapes_u32 *point, uint32_t real, uint32_t imaginary, uint32_t shift) {
    ((stapes_i16 *)point)[0] = (int16_t)((int32_t)real >> shift);
    ((stapes_i16 *)point)[1] = (int16_t)((int32_t)imaginary >> shift);
}

/* Stores p + s, m - it, p - s and m + it, where p and m are a + c and a - c, and s and t are b + d
 * and b - d. The totals are real, then imaginary, and may wrap on the way. */
STAPES_INLINE void butterfly(const uint32_t a[2], const uint32_t b[2], const uint32_t c[2],
                             const uint32_t d[2], uint32_t shift, stapes_u32 *out, uint32_t span) {
    uint32_t pr = a[0] + c[0], pi = a[1] + c[1], mr = a[0] - c[0], mi = a[1] - c[1];
    uint32_t sr = b[0] + d[0], si = b[1] + d[1], tr = b[0] - d[0], ti = b[1] - d[1];
    store(out, pr + sr, pi + si, shift);
    store(out + span, mr + ti, mi - tr, shift);
    store(out + 2 * span, pr - sr, pi - si, shift);
    store(out + 3 * span, mr - ti, mi + tr, shift);
}

STAPES_INLINE void windowed(const stapes_frame *frame, uint32_t n, uint32_t *early,
                            uint32_t *late) {
    *early = (uint32_t)(frame->first[n] * frame->window[n]);
    *late = (uint32_t)(frame->second[n] * (16384 - frame->window[n]));
}

void stapes_first_pass(const stapes_frame *shared, stapes_u32 *points) {
    const stapes_frame frame = *shared; /* a store to `points` could otherwise change it */
    for (uint32_t i = 0, n = 0; i < STAPES_BINS; i += 4, n = stapes_next_reversed(n, 64)) {
        uint32_t a[2], b[2], c[2], d[2];
        windowed(&frame, n, a, c);
        windowed(&frame, n + 1, a + 1, c + 1);
        windowed(&frame, n + 128, b, d);
        windowed(&frame, n + 129, b + 1, d + 1);
        a[0] += 1u << (frame.shift - 1);
        a[1] += 1u << (frame.shift - 1);
        butterfly(a, b, c, d, frame.shift, points + i, 1);
    }
}

/* The cosine and sine of an angle, in parts of which `quarter` make a quarter turn. */
static STAPES_NOINLINE void pick(const uint16_t *cosines, uint32_t quarter, uint32_t angle,
                                 int32_t twiddle[2]) {
    uint32_t rest = angle & (quarter - 1);
    int32_t cosine = cosines[2 * rest], sine = cosines[2 * (quarter - rest)];
    for (; angle != rest; angle -= quarter) {
        int32_t before = cosine;
        cosine = -sine, sine = before;
    }
    twiddle[0] = cosine, twiddle[1] = sine;
}

STAPES_INLINE void turned(const stapes_u32 *point, const int32_t w[2], uint32_t out[2]) {
    const stapes_i16 *x = (const stapes_i16 *)point;
    out[0] = (uint32_t)(x[0] * w[0] + x[1] * w[1]);
    out[1] = (uint32_t)(x[1] * w[0] - x[0] * w[1]);
}

void stapes_next_pass(stapes_u32 *points, uint32_t span, uint32_t turn, const void *table) {
    const uint32_t quarter = span * turn;
    for (uint32_t j = 0; j < span; j++) {
        int32_t twiddles[3][2];
        for (uint32_t k = 0; k < 3; k++) pick(table, quarter, (k + 1) * j * turn, twiddles[k]);
        for (uint32_t n = j; n < 4 * quarter; n += 4 * span) {
            stapes_u32 *x = points + n;
            uint32_t a[2], b[2], c[2], d[2];
            a[0] = (uint32_t)((stapes_i16 *)x)[0] * 32768 + HALF;
            a[1] = (uint32_t)((stapes_i16 *)x)[1] * 32768 + HALF;
            turned(x + 2 * span, twiddles[0], b);
            turned(x + span, twiddles[1], c);
            turned(x + 3 * span, twiddles[2], d);
            butterfly(a, b, c, d, 16, x, span);
        }
    }
}

#endif

void stapes_untangle(stapes_u32 *points, uint32_t count, const uint16_t *cosines, uint32_t floor) {
    const uint16_t *sines = cosines + count / 2;
    stapes_u32 *mirror = points + count;
    *points = floor;
    do {
        uint32_t a = *++points, b = *--mirror;
        int32_t dr = stapes_low(a) - stapes_low(b), di = stapes_high(a) + stapes_high(b);
        uint32_t sr = (uint32_t)(stapes_low(a) + stapes_low(b)) * 32768 + HALF;
        uint32_t si = (uint32_t)(stapes_high(a) - stapes_high(b)) * 32768 + HALF;
        int32_t cosine = *++cosines, sine = *--sines;
        uint32_t tr = (uint32_t)(cosine * di - sine * dr), ti = (uint32_t)(cosine * dr + sine * di);
        *mirror = stapes_add_tops_squared(sr - tr, si + ti, floor);
        *points = stapes_add_tops_squared(sr + tr, si - ti, floor);
    } while (points != mirror);
}
