/* The streaming frontend's kernels in AVX2. */
#include "stapes_avx2.h"
#include "stapes_streaming.h"

#if STAPES_AVX2 && STAPES_WITH_STREAMING

/* Returns a bit for each loud sample. */
STAPES_AVX2_HELPER uint32_t sixteen_differences(const int16_t *samples, int16_t *out) {
    __m256i values = load256(samples), marks = add16(values, _mm256_set1_epi16(STAPES_LOUD));
    store256(out, _mm256_sub_epi16(values, load256(samples - 1)));
    return (uint32_t)_mm256_movemask_epi8(marks) & 0xAAAAAAAAu;
}

STAPES_AVX2_KERNEL int differences(const int16_t *samples, int32_t before, uint32_t count,
                                   int16_t *out) {
    int loud = stapes_portable_streaming.differences(samples, before, count > 16 ? 1 : count, out);
    uint32_t marks;
    if (count <= 16) return loud;
    marks = sixteen_differences(samples + count - 16, out + count - 16);
    for (uint32_t n = 1; n < count - 16; n += 16)
        marks |= sixteen_differences(samples + n, out + n);
    return loud || marks;
}

STAPES_AVX2_KERNEL void energies(const int16_t *step, uint64_t out[4]) {
    for (int quarter = 0; quarter < 4; quarter++) {
        __m256i zero = _mm256_setzero_si256(), total = zero;
        __m128i half;
        for (int v = 0; v < 4; v++, step += 16) {
            __m256i squares = madd(load256(step), load256(step)); /* up to 2^31, so unsigned */
            total =
                _mm256_add_epi64(total, _mm256_add_epi64(_mm256_blend_epi32(squares, zero, 0xAA),
                                                         _mm256_srli_epi64(squares, 32)));
        }
        half = _mm_add_epi64(_mm256_castsi256_si128(total), _mm256_extracti128_si256(total, 1));
        out[quarter] = (uint64_t)_mm_cvtsi128_si64(_mm_add_epi64(half, _mm_srli_si128(half, 8)));
    }
}

const stapes_streaming_kernels stapes_avx2_streaming = {differences, energies};

#endif
