/* The spectrum kernels in AVX2. A vector holds eight complex points, each a pair of int16. */
#include "stapes_avx2.h"
#include "stapes_spectrum.h"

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

STAPES_AVX2_HELPER void first_pass(const stapes_frame *frame, __m256i out[32]) {
    __m256i full = _mm256_set1_epi16(16384), shift = _mm256_set1_epi32((int)frame->shift);
    __m256i half = _mm256_set1_epi32(1 << (frame->shift - 1));
    for (int v = 0; v < 8; v++) {
        const int16_t *first = frame->first + 16 * v, *second = frame->second + 16 * v;
        __m256i early = load256(frame->window + 16 * v),
                late = load256(frame->window + 16 * v + 128);
        totals z[4];
        butterfly(plus(windowed(first, early), make(half, half)), windowed(first + 128, late),
                  windowed(second, _mm256_sub_epi16(full, early)),
                  windowed(second + 128, _mm256_sub_epi16(full, late)), z);
        out[v] = scaled(z[0], shift);
        out[v + 8] = scaled(z[1], shift);
        out[v + 16] = scaled(z[2], shift);
        out[v + 24] = scaled(z[3], shift);
    }
}

/* Joins four vectors that lie `step` apart, into four that lie eight apart. */
STAPES_AVX2_HELPER void join(const __m256i *in, int step, const int16_t *rows, __m256i *out) {
    __m256i half = _mm256_set1_epi32(0x8000);
    totals z[4];
    butterfly(minus(make(half, half), negated(in[0])), turned(in[step], rows),
              turned(in[2 * step], rows + 32), turned(in[3 * step], rows + 64), z);
    out[0] = tops(z[0]);
    out[8] = tops(z[1]);
    out[16] = tops(z[2]);
    out[24] = tops(z[3]);
}

/* Eight rows of eight points, with every other vector belonging to another block. */
STAPES_AVX2_HELPER void transpose(const __m256i *in, __m256i *out) {
    for (int half = 0; half < 2; half++) {
        const __m128i *quads = (const __m128i *)in + half;
        __m256i a = _mm256_loadu2_m128i(quads + 16, quads),
                b = _mm256_loadu2_m128i(quads + 20, quads + 4);
        __m256i c = _mm256_loadu2_m128i(quads + 24, quads + 8),
                d = _mm256_loadu2_m128i(quads + 28, quads + 12);
        __m256i ab_low = _mm256_unpacklo_epi32(a, b), ab_high = _mm256_unpackhi_epi32(a, b);
        __m256i cd_low = _mm256_unpacklo_epi32(c, d), cd_high = _mm256_unpackhi_epi32(c, d);
        out[8 * half] = _mm256_unpacklo_epi64(ab_low, cd_low);
        out[8 * half + 2] = _mm256_unpackhi_epi64(ab_low, cd_low);
        out[8 * half + 4] = _mm256_unpacklo_epi64(ab_high, cd_high);
        out[8 * half + 6] = _mm256_unpackhi_epi64(ab_high, cd_high);
    }
}

STAPES_AVX2_HELPER __m256i reversed(__m256i points) {
    return _mm256_permutevar8x32_epi32(points, _mm256_setr_epi32(7, 6, 5, 4, 3, 2, 1, 0));
}

STAPES_AVX2_HELPER __m256i squared(__m256i real, __m256i imaginary, __m256i floor) {
    __m256i points = tops(make(real, imaginary));
    return add32(madd(points, points), floor);
}

STAPES_AVX2_HELPER void untangle(const stapes_u32 *points, uint32_t floor, stapes_u32 *power) {
    __m256i floors = _mm256_set1_epi32((int)floor), half = _mm256_set1_epi32(0x8000);
    const int16_t *row = stapes_untangling_twiddles;
    power[0] = floor;
    for (int k = 1; k < 128; k += 8, row += 32) {
        __m256i a = load256(points + k);
        __m256i b = _mm256_sign_epi16(reversed(load256(points + 249 - k)), EVERY_PAIR(-1, 1));
        totals t = plus(turned(a, row), turned(b, row));
        totals s = plus(minus(negated(b), negated(a)), make(half, half));
        store256(power + 249 - k,
                 reversed(squared(sub32(s.real, t.imaginary), add32(s.imaginary, t.real), floors)));
        store256(power + k,
                 squared(add32(s.real, t.imaginary), sub32(s.imaginary, t.real), floors));
    }
}

STAPES_AVX2_KERNEL void power(const stapes_frame *frame, stapes_u32 *out) {
    __m256i a[32], b[32];
    first_pass(frame, a);
    for (int v = 0; v < 8; v++)
        join(a + (v >> 1) * 8 + (v & 1), 2, stapes_second_twiddles + 96 * (v >> 1), b + v);
    for (int v = 0; v < 4; v++) transpose(b + (v >> 1) * 16 + (v & 1), a + (v & 1) * 16 + (v >> 1));
    for (int v = 0; v < 8; v++) join(a + v, 8, stapes_third_twiddles + 96 * (v & 1), b + v);
    for (int v = 0; v < 8; v++)
        join(b + (v >> 1) * 8 + (v & 1), 2, stapes_fourth_twiddles + 96 * v, a + v);
    untangle((const stapes_u32 *)a, frame->floor, out);
}

/* Each array holds, for every bin, the sum of it and every eighth bin before. Any eight neighbours
 * then add up to the sum of all bins so far, so a stretch's sum is a difference of two loads. */
STAPES_AVX2_KERNEL void bands(const stapes_filterbank *bank, const stapes_u32 *power,
                              stapes_u32 *sums) {
    uint32_t rises[8 + STAPES_BINS], falls[8 + STAPES_BINS], count = bank->bands;
    __m256i stretches = _mm256_set1_epi32((int)count + 1), one = _mm256_set1_epi32(1);
    __m256i rise = _mm256_setzero_si256(), fall = rise, before;
    store256(rises, rise);
    store256(falls, fall);
    for (int k = 0, last = bank->last_bins[STAPES_MAX_BANDS]; k <= last; k += 8) {
        __m256i whole = load256(power + k);
        __m256i place =
            _mm256_mullo_epi16(_mm256_cvtepu16_epi32(load128(bank->positions.to + k)), stretches);
        __m256i weight = _mm256_slli_epi32(_mm256_srli_epi32(place, 8), 24);
        __m256i even = _mm256_srli_epi64(_mm256_mul_epu32(whole, weight), 32);
        __m256i odd = _mm256_mul_epu32(_mm256_srli_epi64(whole, 32), _mm256_srli_epi64(weight, 32));
        __m256i rising = _mm256_blend_epi32(even, odd, 0xAA);
        store256(rises + 8 + k, rise = add32(rise, rising));
        store256(falls + 8 + k, fall = add32(fall, sub32(whole, rising)));
    }
    before = load256(rises + 1);
    for (uint32_t band = 0; band < count; band += 8) {
        __m256i rows[8];
        for (uint32_t i = 0; i < 8; i++) {
            uint32_t peak = bank->last_bins[band + i], end = bank->last_bins[band + i + 1];
            __m256i risen = load256(rises + peak + 1);
            rows[i] = add32(sub32(risen, before),
                            sub32(load256(falls + end + 1), load256(falls + peak + 1)));
            before = risen;
        }
        store256(sums + band, add32(sum_rows(rows), one));
    }
}

/* A conversion to float is AVX2's only way to find a leading bit. Clearing the bit 16 places below
 * it keeps any rounding out of the nine bits that are used. */
STAPES_AVX2_KERNEL void logs(const stapes_u32 *values, uint32_t count, stapes_i16 *out) {
    for (uint32_t i = 0; i < count; i += 8) {
        __m256i value = load256(values + i);
        __m256i bits = _mm256_castps_si256(
            _mm256_cvtepi32_ps(_mm256_andnot_si256(_mm256_srli_epi32(value, 16), value)));
        __m128i log = narrow(sub32(_mm256_srli_epi32(bits, 15), _mm256_set1_epi32(127 * 256)));
        __m128i fraction = _mm_and_si128(log, _mm_set1_epi16(255));
        __m128i bend = _mm_mullo_epi16(fraction, _mm_sub_epi16(_mm_set1_epi16(256), fraction));
        store128(out + i, _mm_add_epi16(log, _mm_mulhi_epi16(bend, _mm_set1_epi16(91))));
    }
}

const stapes_spectrum_kernels stapes_avx2_spectrum = {power, bands, logs};

#endif
