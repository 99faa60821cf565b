/* The frugal frontend's kernels in AVX2. */
#include "stapes_avx2_fft.h"
#include "stapes_frugal.h"

#if STAPES_AVX2 && STAPES_WITH_FRUGAL

STAPES_AVX2_HELPER __m256i weighted(const int16_t *x, int first, int second) {
    return madd(load256(x), EVERY_PAIR(first, second));
}

STAPES_AVX2_HELPER __m256i eight_lows(const int16_t *x) {
    __m256i ends = _mm256_blend_epi16(load256(x - 5), load256(x), 0xAA);
    __m256i total =
        sub32(add32(weighted(x - 3, 9, 16), weighted(x - 1, 9, 0)), madd(ends, EVERY_PAIR(1, 1)));
    return _mm256_srai_epi32(add32(total, _mm256_set1_epi32(16)), 5);
}

/* Every other one of 16, in the top halves. */
STAPES_AVX2_HELPER __m256i eight_highs_at_8khz(const int16_t *x) {
    __m256i early = add32(weighted(x - 6, -3 * 64, 28 * 64), weighted(x - 4, -85 * 64, 120 * 64));
    __m256i late = add32(weighted(x - 2, -85 * 64, 28 * 64), weighted(x - 1, 0, -3 * 64));
    return add32(add32(early, late), _mm256_set1_epi32(0x8000));
}

/* Writes 16 low samples, and marks the loud ones with a top bit. Returns the high ones. If it
 * halves the rate, their second and third quarters are swapped. */
STAPES_AVX2_HELPER __m256i sixteen(const int16_t *x, int halving, int16_t *out, __m256i *marks) {
    __m256i low, high;
    if (halving) {
        low = _mm256_packs_epi32(eight_lows(x), eight_lows(x + 16));
        high = _mm256_sub_epi16(_mm256_packs_epi32(_mm256_srai_epi32(load256(x - 3), 16),
                                                   _mm256_srai_epi32(load256(x + 13), 16)),
                                low);
        low = _mm256_permute4x64_epi64(low, 0xD8);
    } else {
        high = tops(make(eight_highs_at_8khz(x), eight_highs_at_8khz(x + 1)));
        low = _mm256_subs_epi16(load256(x - 3), high);
    }
    *marks = _mm256_or_si256(*marks, add16(low, _mm256_set1_epi16(STAPES_LOUD)));
    store256(out, low);
    return high;
}

/* For a count of at least 16. Of the first 16, the loop does all but `n` again. */
STAPES_AVX2_HELPER void split(const int16_t *x, int halving, uint32_t count, int16_t *out,
                              stapes_split_sums *sums) {
    uint32_t n = (count - 1) % 16 + 1;
    __m256i marks = _mm256_setzero_si256(), high = sixteen(x, halving, out, &marks), energy;
    __m256i lanes = _mm256_setr_epi16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    if (halving) lanes = _mm256_permute4x64_epi64(lanes, 0xD8);
    high = _mm256_and_si256(high, _mm256_cmpgt_epi16(_mm256_set1_epi16((int16_t)n), lanes));
    energy = widened_pairs(madd(high, high));
    for (; n < count; n += 16) {
        high = sixteen(x + (n << halving), halving, out + n, &marks);
        energy = add64(energy, widened_pairs(madd(high, high)));
    }
    sums->high_energy += sum64(energy);
    sums->loud |= (uint32_t)_mm256_movemask_epi8(marks) & 0xAAAAAAAAu;
}

STAPES_AVX2_KERNEL void decimate(const int16_t *x, uint32_t count, int16_t *out,
                                 stapes_split_sums *sums) {
    if (count < 16) stapes_portable_frugal.decimate(x, count, out, sums);
    else split(x, 1, count, out, sums);
}

STAPES_AVX2_KERNEL void split_8khz(const int16_t *x, uint32_t count, int16_t *out,
                                   stapes_split_sums *sums) {
    split(x, 0, count, out, sums);
}

void stapes_avx2_split_8khz(const int16_t *x, uint32_t count, int16_t *out,
                            stapes_split_sums *sums) {
    (count < 16 ? stapes_portable_split_8khz : split_8khz)(x, count, out, sums);
}

/* The squares of 16 differences, in pairs. `*earlier` is the 16 samples before, and becomes these.
 */
STAPES_AVX2_HELPER __m256i sixteen_differences(int16_t *frame, __m256i *earlier) {
    __m256i samples = load256(frame), between = _mm256_permute2x128_si256(*earlier, samples, 0x21);
    __m256i found = _mm256_sub_epi16(samples, _mm256_alignr_epi8(samples, between, 14));
    store256(frame, found);
    *earlier = samples;
    return madd(found, found);
}

STAPES_AVX2_KERNEL void differences(int16_t *frame, int32_t before, uint64_t energies[8]) {
    __m256i earlier = _mm256_set1_epi16((int16_t)before), rows[4];
    for (int half = 0; half < 2; half++) {
        for (int i = 0; i < 4; i++, frame += 32) {
            __m256i first = sixteen_differences(frame, &earlier);
            rows[i] = widened_pairs(add32(first, sixteen_differences(frame + 16, &earlier)));
        }
        store256(energies + 4 * half, sum_rows64(rows));
    }
}

STAPES_AVX2_KERNEL void power(stapes_u32 *frame, uint32_t shift, uint32_t floor) {
    __m256i a[16], b[16], full = _mm256_set1_epi16(16384), shifts = _mm256_set1_epi32((int)shift);
    __m256i half = _mm256_set1_epi32(1 << (shift - 1));
    for (int v = 0; v < 8; v++) {
        const int16_t *samples = (const int16_t *)frame + 16 * v;
        __m256i window = load256(stapes_frugal_hann + 16 * v);
        totals early = plus(windowed(samples, window), make(half, half));
        totals late = windowed(samples + 128, _mm256_sub_epi16(full, window));
        a[v] = scaled(plus(early, late), shifts);
        a[v + 8] = scaled(minus(early, late), shifts);
    }
    for (int v = 0; v < 4; v++)
        join(a + (v >> 1) * 8 + (v & 1), 2, stapes_second_twiddles + 192 * (v >> 1), b + v, 4);
    for (int v = 0; v < 2; v++) transpose(b + v, a + 8 * v, 1);
    for (int v = 0; v < 4; v++) join(a + v, 4, stapes_frugal_third_twiddles, b + v, 4);
    for (int v = 0; v < 4; v++)
        join(b + 4 * v, 1, stapes_frugal_fourth_twiddles + 96 * v, a + v, 4);
    untangle((const stapes_u32 *)a, STAPES_FRAME / 2, stapes_frugal_untangling_twiddles, floor,
             frame);
}

const stapes_frugal_kernels stapes_avx2_frugal = {decimate, differences, power};

#endif
