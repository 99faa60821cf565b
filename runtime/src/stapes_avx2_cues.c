/* The cues' kernels in AVX2. */
#include "stapes_avx2.h"
#include "stapes_cues.h"

#if STAPES_AVX2

STAPES_AVX2_HELPER int32_t best_comb(__m256i sums, int octave) {
    __m256i gains = _mm256_cvtepu8_epi16(load128(stapes_comb_gains + STAPES_PITCHES * octave));
    __m256i scores = _mm256_mulhrs_epi16(sums, _mm256_slli_epi16(gains, 5));
    __m128i best =
        _mm_max_epi16(_mm256_castsi256_si128(scores), _mm256_extracti128_si256(scores, 1));
    /* The only horizontal search is for the least unsigned value, and this XOR maps the order. */
    return (
        int16_t)(_mm_cvtsi128_si32(_mm_minpos_epu16(_mm_xor_si128(best, _mm_set1_epi16(0x7FFF)))) ^
                 0x7FFF);
}

/* A lane for each pitch, and two harmonics at a time. Each of `novel` holds 16 bins, twice over. */
STAPES_AVX2_HELPER void combs(const __m256i novel[4], int32_t best[3]) {
    __m256i pitches = load256(stapes_pitches), twice = add16(pitches, pitches);
    __m256i place = _mm256_set1_epi16(128 - 256), odds = _mm256_setzero_si256();
    __m256i evens = odds, earlier_evens = odds;
    for (int harmonic = 0; harmonic < STAPES_HARMONICS; harmonic += 2) {
        __m256i bins = _mm256_packus_epi16(_mm256_srli_epi16(add16(place, pitches), 8),
                                           _mm256_srli_epi16(add16(place, twice), 8));
        __m256i found = _mm256_setzero_si256(), older = earlier_evens;
        for (int i = 0; i < 4; i++) {
            /* A bin outside these 16 gets its top bit set, and so gives zero. */
            __m256i index = _mm256_adds_epu8(
                _mm256_sub_epi8(bins, _mm256_set1_epi8((char)(16 * i))), _mm256_set1_epi8(0x70));
            found = _mm256_or_si256(found, _mm256_shuffle_epi8(novel[i], index));
        }
        odds = add16(odds, _mm256_srai_epi16(_mm256_unpacklo_epi8(found, found), 8));
        earlier_evens = evens; /* the two take turns, and the multiples of four end in `evens` */
        evens = add16(older, _mm256_srai_epi16(_mm256_unpackhi_epi8(found, found), 8));
        place = add16(place, twice);
    }
    best[0] = best_comb(add16(add16(evens, earlier_evens), odds), 0);
    best[1] = best_comb(add16(evens, earlier_evens), 1);
    best[2] = best_comb(evens, 2);
}

STAPES_AVX2_KERNEL void fine(stapes_i16 *logs, uint32_t rate, stapes_fine_history *history,
                             stapes_fine_sums *sums) {
    __m256i products[8], values[4], novel[4], glide = _mm256_setzero_si256(), magnitude;
    for (int region = 0; region < 4; region++, logs += 16) {
        const int16_t *last = history->last + 1 + 16 * region;
        __m256i around = load256(logs), held = load256(history->usual + 16 * region), value, change;
        __m256i four = _mm256_set1_epi16(4),
                usual = _mm256_mulhrs_epi16(held, _mm256_set1_epi16((int16_t)(32768 >> rate)));
        for (int k = 1; k < 7; k++) around = add16(around, load256(logs + k));
        value = _mm256_sub_epi16(add16(load256(logs + 3), four),
                                 _mm256_mulhi_epu16(around, _mm256_set1_epi16(9363)));
        value = _mm256_min_epi16(_mm256_srai_epi16(value, 3), _mm256_set1_epi16(127));
        values[region] = value = _mm256_max_epi16(value, _mm256_set1_epi16(-128));
        change = _mm256_sub_epi16(value, usual);
        store256(history->usual + 16 * region, add16(held, change));
        novel[region] = _mm256_permute4x64_epi64(_mm256_packs_epi16(change, change), 0x88);
        products[region] = madd(value, load256(last));
        products[4 + region] = madd(value, usual);
        glide = add32(glide, madd(value, _mm256_sub_epi16(load256(last - 1), load256(last + 1))));
    }
    for (int region = 0; region < 4; region++)
        store256(history->last + 1 + 16 * region, values[region]);
    products[0] = sum_rows(products);
    store128(sums->with_last, _mm256_castsi256_si128(products[0]));
    store128(sums->with_usual, _mm256_extracti128_si256(products[0], 1));
    magnitude =
        madd(add16(_mm256_abs_epi16(values[0]), _mm256_abs_epi16(values[1])), _mm256_set1_epi16(1));
    glide = _mm256_hadd_epi32(glide, magnitude);
    glide = _mm256_hadd_epi32(glide, glide);
    sums->glide = _mm256_extract_epi32(glide, 0) + _mm256_extract_epi32(glide, 4);
    sums->magnitude = _mm256_extract_epi32(glide, 1) + _mm256_extract_epi32(glide, 5);
    combs(novel, sums->combs);
}

const stapes_cues_kernels stapes_avx2_cues = {fine};

#endif
