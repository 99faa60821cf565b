/* The input stage's filter with AVX2, eight outputs at a time. */
#include "stapes_avx2.h"
#include "stapes_input_filter.h"

#if STAPES_AVX2

#include <string.h>

STAPES_AVX2_HELPER __m256i all32(uint32_t value) { return _mm256_set1_epi32((int32_t)value); }

STAPES_AVX2_HELPER __m256i products(const int16_t *row, const int16_t *window, uint32_t taps) {
    __m256i sum = madd(load256(row), load256(window));
    for (uint32_t i = 16; i < taps; i += 16)
        sum = add32(sum, madd(load256(row + i), load256(window + i)));
    return sum;
}

/* Adds to eight places. `part` is below 16,000. */
STAPES_AVX2_HELPER void advance(__m256i *wholes, __m256i *parts, __m256i whole, __m256i part) {
    const __m256i sum = add32(*parts, part);
    const __m256i carry = _mm256_cmpgt_epi32(sum, all32(STAPES_SAMPLE_RATE - 1));
    *parts = sub32(sum, _mm256_and_si256(carry, all32(STAPES_SAMPLE_RATE)));
    *wholes = sub32(add32(*wholes, whole), carry);
}

/* Eight outputs, from the windows at `wholes`. `scaled` is each one's part times row_scale. */
STAPES_AVX2_HELPER __m128i eight(const int16_t *weights, const int16_t *samples, __m256i wholes,
                                 __m256i scaled, uint32_t taps, int mixed) {
    uint32_t starts[8], rows[8];
    __m256i first[8], second[8], sums;
    store256(starts, wholes);
    store256(rows, madd(_mm256_srli_epi32(scaled, STAPES_FILTER_ROW_SHIFT), all32(taps)));
    for (int i = 0; i < 8; i++) {
        first[i] = products(weights + rows[i], samples + starts[i], taps);
        if (mixed) second[i] = products(weights + rows[i] + taps, samples + starts[i], taps);
    }
    sums = sum_rows(first);
    if (mixed) {
        const __m256i shares = _mm256_and_si256(
            _mm256_srli_epi32(scaled, STAPES_FILTER_ROW_SHIFT - STAPES_FILTER_MIX_BITS),
            all32((1 << STAPES_FILTER_MIX_BITS) - 1));
        const __m256i gaps =
            _mm256_srai_epi32(sub32(sum_rows(second), sums), STAPES_FILTER_MIX_BITS);
        sums = add32(sums, _mm256_mullo_epi32(gaps, shares));
    }
    sums = add32(sums, all32(1 << (STAPES_FILTER_WEIGHT_BITS - 1)));
    return narrow(_mm256_srai_epi32(sums, STAPES_FILTER_WEIGHT_BITS));
}

STAPES_AVX2_HELPER size_t run_shaped(const stapes_filter *filter, const int16_t *weights,
                                     const int16_t *samples, uint32_t count, stapes_place *place,
                                     int16_t *out, uint32_t taps, int mixed) {
    uint32_t whole_lanes[8], part_lanes[8];
    stapes_place ahead = {0, 0};
    size_t made = 0, rest = 0;
    for (int i = 0; i < 8; i++, stapes_filter_advance(filter, &ahead))
        whole_lanes[i] = ahead.whole, part_lanes[i] = ahead.part;

    const __m256i last = all32(count - taps), scale = all32(filter->row_scale);
    __m256i wholes = load256(whole_lanes), parts = load256(part_lanes);
    advance(&wholes, &parts, all32(place->whole), all32(place->part));
    for (; !_mm256_movemask_epi8(_mm256_cmpgt_epi32(wholes, last)); made += 8) {
        store128(out + made,
                 eight(weights, samples, wholes, _mm256_mullo_epi32(parts, scale), taps, mixed));
        advance(&wholes, &parts, all32(ahead.whole), all32(ahead.part));
    }

    /* Fewer than eight are left. The spare lanes read the last window, and are thrown away. */
    store256(whole_lanes, wholes);
    store256(part_lanes, parts);
    while (whole_lanes[rest] + taps <= count) rest++;
    if (rest) {
        int16_t lanes[8];
        store128(lanes, eight(weights, samples, _mm256_min_epi32(wholes, last),
                              _mm256_mullo_epi32(parts, scale), taps, mixed));
        memcpy(out + made, lanes, rest * sizeof *out);
    }
    place->whole = whole_lanes[rest], place->part = part_lanes[rest];
    return made + rest;
}

/* Constant shapes let the compiler unroll the rates up to 48 kHz. */
STAPES_AVX2_KERNEL size_t run(const stapes_filter *filter, const int16_t *weights,
                              const int16_t *samples, uint32_t count, stapes_place *place,
                              int16_t *out) {
#define RUN(taps)                                                                                  \
    (filter->mixed ? run_shaped(filter, weights, samples, count, place, out, taps, 1)              \
                   : run_shaped(filter, weights, samples, count, place, out, taps, 0))
    return filter->taps == 48 ? RUN(48) : filter->taps == 32 ? RUN(32) : RUN(filter->taps);
}

const stapes_filter_kernels stapes_avx2_filter = {run};

#endif
