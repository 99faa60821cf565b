/* Helpers for the AVX2 kernels. These need no compiler flag, and run only if the processor can. */
#ifndef STAPES_AVX2_H
#define STAPES_AVX2_H

#include "stapes_avx2_neon.h"

#if STAPES_AVX2
#include <immintrin.h>

/* Older clang-cl leaves out of <immintrin.h> all that no flag has enabled. The order matters. */
#if defined(__clang__) && defined(_MSC_VER)
#include <smmintrin.h>

#include <avxintrin.h>

#include <avx2intrin.h>
#endif

#if defined(__GNUC__) || defined(__clang__)
#define STAPES_AVX2_KERNEL static __attribute__((target("avx2")))
#define STAPES_AVX2_HELPER static inline __attribute__((target("avx2"), always_inline))
#else
#define STAPES_AVX2_KERNEL static
#define STAPES_AVX2_HELPER static __forceinline
#endif

STAPES_AVX2_HELPER __m256i load256(const void *from) { return _mm256_loadu_si256(from); }
STAPES_AVX2_HELPER __m128i load128(const void *from) { return _mm_loadu_si128(from); }
STAPES_AVX2_HELPER __m128i load64(const void *from) { return _mm_loadl_epi64(from); }
STAPES_AVX2_HELPER void store256(void *to, __m256i value) { _mm256_storeu_si256(to, value); }
STAPES_AVX2_HELPER void store128(void *to, __m128i value) { _mm_storeu_si128(to, value); }
STAPES_AVX2_HELPER __m256i add16(__m256i a, __m256i b) { return _mm256_add_epi16(a, b); }
STAPES_AVX2_HELPER __m256i add32(__m256i a, __m256i b) { return _mm256_add_epi32(a, b); }
STAPES_AVX2_HELPER __m256i add64(__m256i a, __m256i b) { return _mm256_add_epi64(a, b); }
STAPES_AVX2_HELPER __m256i sub32(__m256i a, __m256i b) { return _mm256_sub_epi32(a, b); }
STAPES_AVX2_HELPER __m256i madd(__m256i a, __m256i b) { return _mm256_madd_epi16(a, b); }

/* Eight int32 to eight int16, saturating. */
STAPES_AVX2_HELPER __m128i narrow(__m256i values) {
    return _mm_packs_epi32(_mm256_castsi256_si128(values), _mm256_extracti128_si256(values, 1));
}

/* Lane i of the result is the sum of the lanes of rows[i]. */
STAPES_AVX2_HELPER __m256i sum_rows(const __m256i rows[8]) {
    __m256i a =
        _mm256_hadd_epi32(_mm256_hadd_epi32(rows[0], rows[1]), _mm256_hadd_epi32(rows[2], rows[3]));
    __m256i b =
        _mm256_hadd_epi32(_mm256_hadd_epi32(rows[4], rows[5]), _mm256_hadd_epi32(rows[6], rows[7]));
    return add32(_mm256_blend_epi32(a, b, 0xF0), _mm256_permute2x128_si256(a, b, 0x21));
}

/* Eight uint32 to the four sums of their pairs. */
STAPES_AVX2_HELPER __m256i widened_pairs(__m256i values) {
    return add64(_mm256_blend_epi32(values, _mm256_setzero_si256(), 0xAA),
                 _mm256_srli_epi64(values, 32));
}

STAPES_AVX2_HELPER uint64_t sum64(__m256i values) {
    __m128i half =
        _mm_add_epi64(_mm256_castsi256_si128(values), _mm256_extracti128_si256(values, 1));
    return (uint64_t)_mm_cvtsi128_si64(_mm_add_epi64(half, _mm_srli_si128(half, 8)));
}

/* As sum_rows(), for lanes of 64 bits. */
STAPES_AVX2_HELPER __m256i sum_rows64(const __m256i rows[4]) {
    __m256i a =
        add64(_mm256_unpacklo_epi64(rows[0], rows[1]), _mm256_unpackhi_epi64(rows[0], rows[1]));
    __m256i b =
        add64(_mm256_unpacklo_epi64(rows[2], rows[3]), _mm256_unpackhi_epi64(rows[2], rows[3]));
    return add64(_mm256_blend_epi32(a, b, 0xF0), _mm256_permute2x128_si256(a, b, 0x21));
}

#endif
#endif
