/* The scalar spectrum kernels. 512 real samples are taken as 256 complex ones, go through four
 * radix-4 passes (decimation in time), and are then untangled. */
#include "stapes_spectrum.h"

#include "stapes_spectrum_pairs.h"
#include "stapes_spectrum_passes.h"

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
    for (uint32_t n = 0; n < 128; n += 2) {
        uint32_t a[2], b[2], c[2], d[2], reversed = (n & 6) << 5 | (n & 24) << 1 | (n & 96) >> 3;
        windowed(&frame, n, a, c);
        windowed(&frame, n + 1, a + 1, c + 1);
        windowed(&frame, n + 128, b, d);
        windowed(&frame, n + 129, b + 1, d + 1);
        a[0] += 1u << (frame.shift - 1);
        a[1] += 1u << (frame.shift - 1);
        butterfly(a, b, c, d, frame.shift, points + reversed, 1);
    }
}

STAPES_INLINE void turned(const stapes_u32 *point, const stapes_u32 *twiddle, uint32_t out[2]) {
    const stapes_i16 *x = (const stapes_i16 *)point, *w = (const stapes_i16 *)twiddle;
    out[0] = (uint32_t)(x[0] * w[0] + x[1] * w[1]);
    out[1] = (uint32_t)(x[1] * w[0] - x[0] * w[1]);
}

void stapes_next_pass(stapes_u32 *points, uint32_t span, uint32_t turn,
                      const stapes_u32 *twiddles) {
    for (stapes_u32 *x = points; x != points + STAPES_BINS; x += 3 * span) {
        for (uint32_t j = 0; j < 64; j += turn, x++) {
            uint32_t a[2], b[2], c[2], d[2];
            a[0] = (uint32_t)((stapes_i16 *)x)[0] * 32768 + HALF;
            a[1] = (uint32_t)((stapes_i16 *)x)[1] * 32768 + HALF;
            turned(x + span, twiddles + j, b);
            turned(x + 2 * span, twiddles + 2 * j, c);
            turned(x + 3 * span, twiddles + 3 * j, d);
            butterfly(a, b, c, d, 16, x, span);
        }
    }
}

#endif

/* Points k and 256 - k give the power of the real signal's bins k and 256 - k. */
static STAPES_NOINLINE void untangle(stapes_u32 *points, uint32_t floor) {
    const uint16_t *cosines = stapes_cosines, *sines = cosines + 128;
    stapes_u32 *mirror = points + STAPES_BINS;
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

static void power(const stapes_frame *frame, stapes_u32 *points) {
    stapes_first_pass(frame, points);
    for (uint32_t span = 4, turn = 16; turn > 0; span *= 4, turn /= 4)
        stapes_next_pass(points, span, turn, (const stapes_u32 *)(const void *)stapes_twiddles);
    untangle(points, frame->floor);
}

/* Adds up the power from `bin` to `end`, and in `*rising` the share of the band that rises there.
 */
static STAPES_NOINLINE uint32_t stretch(const stapes_u32 *bin, const stapes_u32 *end,
                                        const uint16_t *position, uint32_t stretches,
                                        uint32_t *rising) {
    uint32_t whole = 0, share = 0;
    if (bin != end) do {
            uint32_t value = *bin++;
            whole += value;
            share += stapes_share(value, *position++ * (stretches << 16));
        } while (bin != end);
    *rising = share;
    return whole - share;
}

static void bands(const stapes_filterbank *bank, const stapes_u32 *power, stapes_u32 *sums) {
    uint32_t stretches = bank->bands + 1u, rising = 0, k = 1;
    for (uint32_t i = 0; i < stretches; i++) {
        uint32_t rose = rising, end = bank->last_bins[i] + 1u;
        uint32_t falling =
            stretch(power + k, power + end, bank->positions.to + k, stretches, &rising);
        if (i > 0) *sums++ = rose + falling + 1;
        k = end;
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
