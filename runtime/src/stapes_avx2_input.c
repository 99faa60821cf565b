/* The input stage's filter with AVX2, four outputs at a time. */
#include "stapes_avx2.h"
#include "stapes_input_filter.h"

#if STAPES_AVX2

typedef struct {
    __m256i first, second; /* products with two rows of weights, still to be summed across */
} products;

STAPES_AVX2_HELPER products multiply(const int16_t *row, const int16_t *window, uint32_t taps,
                                     int mixed) {
    products sums = {_mm256_setzero_si256(), _mm256_setzero_si256()};
    for (uint32_t i = 0; i < taps; i += 16) {
        const __m256i samples = load256(window + i);
        sums.first = add32(sums.first, madd(samples, load256(row + i)));
        if (mixed) sums.second = add32(sums.second, madd(samples, load256(row + taps + i)));
    }
    return sums;
}

/* These three in turn sum across four vectors. Unpacking is faster than a horizontal add. */
STAPES_AVX2_HELPER __m256i join2(__m256i a, __m256i b) {
    return add32(_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
}

STAPES_AVX2_HELPER __m256i join4(__m256i ab, __m256i cd) {
    return add32(_mm256_unpacklo_epi64(ab, cd), _mm256_unpackhi_epi64(ab, cd));
}

STAPES_AVX2_HELPER __m128i fold(__m256i abcd) {
    return _mm_add_epi32(_mm256_castsi256_si128(abcd), _mm256_extracti128_si256(abcd, 1));
}

STAPES_AVX2_HELPER void store_rounded(int16_t *out, __m128i sums) {
    sums = _mm_add_epi32(sums, _mm_set1_epi32(1 << (STAPES_FILTER_WEIGHT_BITS - 1)));
    sums = _mm_srai_epi32(sums, STAPES_FILTER_WEIGHT_BITS);
    _mm_storel_epi64((__m128i *)(void *)out, _mm_packs_epi32(sums, sums));
}

/* With one phase or two, the rows alternate and stay in registers. This serves 8, 24, 32 and
 * 48 kHz. */
STAPES_AVX2_HELPER size_t run_alternating(const stapes_filter *filter, const int16_t *weights,
                                          const int16_t *samples, uint32_t count,
                                          stapes_place *place, int16_t *out, uint32_t taps) {
    const size_t stride = 2u * filter->whole + (filter->part != 0);
    stapes_place next = *place;
    int16_t even[48], odd[48];
    size_t at = place->whole, made = 0;
    stapes_filter_advance(filter, &next);
    for (uint32_t i = 0; i < taps; i += 16) {
        store256(even + i, load256(weights + stapes_filter_row(filter, *place) * taps + i));
        store256(odd + i, load256(weights + stapes_filter_row(filter, next) * taps + i));
    }
    for (const size_t gap = next.whole - at; at + stride + gap + taps <= count; made += 4) {
        __m256i pairs[2];
        for (int i = 0; i < 2; i++, at += stride)
            pairs[i] = join2(multiply(even, samples + at, taps, 0).first,
                             multiply(odd, samples + at + gap, taps, 0).first);
        store_rounded(out + made, fold(join4(pairs[0], pairs[1])));
    }
    place->whole = (uint32_t)at;
    return made;
}

/* The next two outputs' products, joined. */
STAPES_AVX2_HELPER products next_pair(const stapes_filter *filter, const int16_t *weights,
                                      const int16_t *samples, stapes_place *at, uint32_t taps,
                                      int mixed) {
    products each[2];
    for (int i = 0; i < 2; i++, stapes_filter_advance(filter, at))
        each[i] = multiply(weights + (size_t)stapes_filter_row(filter, *at) * taps,
                           samples + at->whole, taps, mixed);
    each[0].first = join2(each[0].first, each[1].first);
    each[0].second = join2(each[0].second, each[1].second);
    return each[0];
}

/* stapes_filter_share and stapes_filter_mix, for four `parts` that are below 32,000. */
STAPES_AVX2_HELPER __m128i mix(const stapes_filter *filter, __m128i first, __m128i second,
                               __m128i parts) {
    const __m128i gaps = _mm_srai_epi32(_mm_sub_epi32(second, first), STAPES_FILTER_MIX_BITS);
    __m128i shares = _mm_min_epu32(parts, _mm_sub_epi32(parts, _mm_set1_epi32(STAPES_SAMPLE_RATE)));
    shares = _mm_mullo_epi32(shares, _mm_set1_epi32((int)filter->row_scale));
    shares = _mm_slli_epi32(shares, 32 - STAPES_FILTER_ROW_SHIFT);
    shares = _mm_srli_epi32(shares, 32 - STAPES_FILTER_MIX_BITS);
    return _mm_add_epi32(first, _mm_mullo_epi32(gaps, shares));
}

STAPES_AVX2_HELPER size_t run_any(const stapes_filter *shape, const int16_t *weights,
                                  const int16_t *samples, uint32_t count, stapes_place *place,
                                  int16_t *out, uint32_t taps, int mixed) {
    const stapes_filter filter = *shape;
    const int part = filter.part, rate = STAPES_SAMPLE_RATE;
    const __m128i ahead = _mm_setr_epi32(0, part, 2 * part % rate, 3 * part % rate);
    const uint32_t reach = 3u * (filter.whole + 1) + taps;
    stapes_place at = *place;
    size_t made = 0;
    for (; at.whole + reach <= count; made += 4) {
        const __m128i parts = _mm_add_epi32(ahead, _mm_set1_epi32((int)at.part));
        const products ab = next_pair(&filter, weights, samples, &at, taps, mixed);
        const products cd = next_pair(&filter, weights, samples, &at, taps, mixed);
        __m128i sums = fold(join4(ab.first, cd.first));
        if (mixed) sums = mix(&filter, sums, fold(join4(ab.second, cd.second)), parts);
        store_rounded(out + made, sums);
    }
    *place = at;
    return made;
}

STAPES_AVX2_HELPER int32_t dot(const int16_t *row, const int16_t *window, uint32_t taps) {
    __m128i sums = fold(multiply(row, window, taps, 0).first);
    sums = _mm_add_epi32(sums, _mm_unpackhi_epi64(sums, sums));
    return _mm_cvtsi128_si32(_mm_add_epi32(sums, _mm_srli_epi64(sums, 32)));
}

/* Constant lengths let the compiler unroll the rates up to 48 kHz. */
STAPES_AVX2_KERNEL size_t run(const stapes_filter *filter, const int16_t *weights,
                              const int16_t *samples, uint32_t count, stapes_place *place,
                              int16_t *out) {
#define ARGUMENTS filter, weights, samples, count, place, out
    const uint32_t taps = filter->taps;
    size_t made;
    if (filter->mixed)
        made = taps == 48   ? run_any(ARGUMENTS, 48, 1)
               : taps == 32 ? run_any(ARGUMENTS, 32, 1)
                            : run_any(ARGUMENTS, taps, 1);
    else if (filter->phases > 2 || taps > 48) made = run_any(ARGUMENTS, taps, 0);
    else made = taps == 48 ? run_alternating(ARGUMENTS, 48) : run_alternating(ARGUMENTS, 32);
    return made + stapes_filter_each(dot, filter, weights, samples, count, place, out + made);
}

const stapes_filter_kernels stapes_avx2_filter = {run};

#endif
