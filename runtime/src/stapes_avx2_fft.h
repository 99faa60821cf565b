/* The parts of an FFT in AVX2. A vector holds eight complex points, each a pair of int16. */
#ifndef STAPES_AVX2_FFT_H
#define STAPES_AVX2_FFT_H

#include "stapes_avx2.h"

#if STAPES_AVX2

#define EVERY_PAIR(low, high) _mm256_set1_epi32((int)((uint32_t)(high) << 16 | (uint16_t)(low)))

typedef struct {
    __m256i real, imaginary;
} totals;

STAPES_AVX2_HELPER __m256i tops(totals z) {
    return _mm256_blend_epi16(_mm256_srli_epi32(z.real, 16), z.imaginary, 0xAA);
}

STAPES_AVX2_HELPER totals make(__m256i real, __m256i imaginary) {
    totals z;
    z.real = real;
    z.imaginary = imaginary;
    return z;
}

STAPES_AVX2_HELPER totals plus(totals a, totals b) {
    return make(add32(a.real, b.real), add32(a.imaginary, b.imaginary));
}

STAPES_AVX2_HELPER totals minus(totals a, totals b) {
    return make(sub32(a.real, b.real), sub32(a.imaginary, b.imaginary));
}

STAPES_AVX2_HELPER totals turned(__m256i points, const int16_t *row) {
    return make(madd(points, load256(row)), madd(points, load256(row + 16)));
}

/* Times -32768, which unlike 32768 fits a multiplier. */
STAPES_AVX2_HELPER totals negated(__m256i points) {
    return make(madd(points, EVERY_PAIR(-32768, 0)), madd(points, EVERY_PAIR(0, -32768)));
}

STAPES_AVX2_HELPER totals windowed(const int16_t *samples, __m256i window) {
    __m256i points = load256(samples), low = _mm256_and_si256(window, EVERY_PAIR(-1, 0));
    return make(madd(points, low), madd(points, _mm256_xor_si256(window, low)));
}

STAPES_AVX2_HELPER void butterfly(totals a, totals b, totals c, totals d, totals out[4]) {
    totals p = plus(a, c), m = minus(a, c), s = plus(b, d), t = minus(b, d);
    out[0] = plus(p, s);
    out[1] = make(add32(m.real, t.imaginary), sub32(m.imaginary, t.real));
    out[2] = minus(p, s);
    out[3] = make(sub32(m.real, t.imaginary), add32(m.imaginary, t.real));
}

STAPES_AVX2_HELPER __m256i scaled(totals z, __m256i shift) {
    return _mm256_blend_epi16(_mm256_srav_epi32(z.real, shift),
                              _mm256_slli_epi32(_mm256_srav_epi32(z.imaginary, shift), 16), 0xAA);
}

/* Joins four vectors that lie `step` apart, into four that lie `apart`. */
STAPES_AVX2_HELPER void join(const __m256i *in, int step, const int16_t *rows, __m256i *out,
                             int apart) {
    __m256i half = _mm256_set1_epi32(0x8000);
    totals z[4];
    butterfly(minus(make(half, half), negated(in[0])), turned(in[step], rows),
              turned(in[2 * step], rows + 32), turned(in[3 * step], rows + 64), z);
    out[0] = tops(z[0]);
    out[apart] = tops(z[1]);
    out[2 * apart] = tops(z[2]);
    out[3 * apart] = tops(z[3]);
}

/* Eight rows of eight points, from every other vector into vectors that lie `apart`. */
STAPES_AVX2_HELPER void transpose(const __m256i *in, __m256i *out, int apart) {
    for (int half = 0; half < 2; half++) {
        const __m128i *quads = (const __m128i *)in + half;
        __m256i a = _mm256_loadu2_m128i(quads + 16, quads),
                b = _mm256_loadu2_m128i(quads + 20, quads + 4);
        __m256i c = _mm256_loadu2_m128i(quads + 24, quads + 8),
                d = _mm256_loadu2_m128i(quads + 28, quads + 12);
        __m256i ab_low = _mm256_unpacklo_epi32(a, b), ab_high = _mm256_unpackhi_epi32(a, b);
        __m256i cd_low = _mm256_unpacklo_epi32(c, d), cd_high = _mm256_unpackhi_epi32(c, d);
        out[4 * half * apart] = _mm256_unpacklo_epi64(ab_low, cd_low);
        out[(4 * half + 1) * apart] = _mm256_unpackhi_epi64(ab_low, cd_low);
        out[(4 * half + 2) * apart] = _mm256_unpacklo_epi64(ab_high, cd_high);
        out[(4 * half + 3) * apart] = _mm256_unpackhi_epi64(ab_high, cd_high);
    }
}

STAPES_AVX2_HELPER __m256i reversed(__m256i points) {
    return _mm256_permutevar8x32_epi32(points, _mm256_setr_epi32(7, 6, 5, 4, 3, 2, 1, 0));
}

STAPES_AVX2_HELPER __m256i squared(__m256i real, __m256i imaginary, __m256i floor) {
    __m256i points = tops(make(real, imaginary));
    return add32(madd(points, points), floor);
}

STAPES_AVX2_HELPER void untangle(const stapes_u32 *points, int count, const int16_t *row,
                                 uint32_t floor, stapes_u32 *power) {
    __m256i floors = _mm256_set1_epi32((int)floor), half = _mm256_set1_epi32(0x8000);
    power[0] = floor;
    for (int k = 1; k < count / 2; k += 8, row += 32) {
        __m256i a = load256(points + k);
        __m256i b = _mm256_sign_epi16(reversed(load256(points + count - 7 - k)), EVERY_PAIR(-1, 1));
        totals t = plus(turned(a, row), turned(b, row));
        totals s = plus(minus(negated(b), negated(a)), make(half, half));
        store256(power + count - 7 - k,
                 reversed(squared(sub32(s.real, t.imaginary), add32(s.imaginary, t.real), floors)));
        store256(power + k,
                 squared(add32(s.real, t.imaginary), sub32(s.imaginary, t.real), floors));
    }
}

#endif
#endif
