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

/* Looks up two harmonics of each pitch, of which all lie from block `first` to block `last` of
 * `novel`, or past its end. Each block holds 16 bins, twice over. */
STAPES_AVX2_HELPER __m256i two_harmonics(const __m256i novel[4], int odd, int first, int last) {
    __m256i pitches = load256(stapes_pitches), found = _mm256_setzero_si256();
    __m256i place = add16(_mm256_mullo_epi16(pitches, _mm256_set1_epi16((int16_t)odd)),
                          _mm256_set1_epi16(-128));
    __m256i bins =
        _mm256_or_si256(_mm256_srli_epi16(place, 8),
                        _mm256_and_si256(add16(place, pitches), _mm256_set1_epi16(-256)));
    for (int i = first; i <= last; i++) {
        /* A bin outside the block gets its top bit set, and so gives zero. */
        __m256i index = _mm256_adds_epu8(_mm256_sub_epi8(bins, _mm256_set1_epi8((char)(16 * i))),
                                         _mm256_set1_epi8(0x70));
        found = _mm256_or_si256(found, _mm256_shuffle_epi8(novel[i], index));
    }
    return found;
}

/* A lane for each pitch. Pitches run from 2.4 to 4.6 bins, which limits the blocks to look in. */
STAPES_AVX2_HELPER void combs(const __m256i novel[4], int32_t best[3]) {
    const __m256i found[STAPES_HARMONICS / 2] = {
        two_harmonics(novel, 1, 0, 0),  two_harmonics(novel, 3, 0, 1),
        two_harmonics(novel, 5, 0, 1),  two_harmonics(novel, 7, 1, 2),
        two_harmonics(novel, 9, 1, 2),  two_harmonics(novel, 11, 1, 3),
        two_harmonics(novel, 13, 1, 3), two_harmonics(novel, 15, 2, 3),
        two_harmonics(novel, 17, 2, 3), two_harmonics(novel, 19, 2, 3),
        two_harmonics(novel, 21, 3, 3), two_harmonics(novel, 23, 3, 3),
        two_harmonics(novel, 25, 3, 3), two_harmonics(novel, 27, 3, 3)};
    __m256i both = _mm256_set1_epi8(1);
    __m256i all = _mm256_setzero_si256(), evens = all, fourths = all;
    for (int i = 0; i < STAPES_HARMONICS / 2; i += 2) {
        all = add16(all, add16(_mm256_maddubs_epi16(both, found[i]),
                               _mm256_maddubs_epi16(both, found[i + 1])));
        evens = add16(evens, _mm256_srai_epi16(found[i], 8));
        fourths = add16(fourths, _mm256_srai_epi16(found[i + 1], 8));
    }
    best[0] = best_comb(all, 0);
    best[1] = best_comb(add16(evens, fourths), 1);
    best[2] = best_comb(fourths, 2);
}

STAPES_AVX2_HELPER __m256i widened(const int8_t *from) {
    return _mm256_cvtepi8_epi16(load128(from));
}

STAPES_AVX2_KERNEL void fine(stapes_i16 *logs, uint32_t rate, stapes_fine_history *history,
                             stapes_fine_sums *sums) {
    __m256i products[8], values[4], novel[4], glide = _mm256_setzero_si256(), magnitude;
    for (int region = 0; region < 4; region++, logs += 16) {
        const int8_t *last = history->last + 1 + 16 * region;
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
        products[region] = madd(value, widened(last));
        products[4 + region] = madd(value, usual);
        glide = add32(glide, madd(value, _mm256_sub_epi16(widened(last - 1), widened(last + 1))));
    }
    for (int region = 0; region < 4; region += 2)
        store256(
            history->last + 1 + 16 * region,
            _mm256_permute4x64_epi64(_mm256_packs_epi16(values[region], values[region + 1]), 0xD8));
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
