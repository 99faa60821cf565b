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
    __m256i totals[4];
    for (int quarter = 0; quarter < 4; quarter++) {
        totals[quarter] = _mm256_setzero_si256();
        for (int v = 0; v < 4; v++, step += 16) /* a pair of squares can reach 2^31 */
            totals[quarter] =
                add64(totals[quarter], widened_pairs(madd(load256(step), load256(step))));
    }
    store256(out, sum_rows64(totals));
}

const stapes_streaming_kernels stapes_avx2_streaming = {differences, energies};

#endif
