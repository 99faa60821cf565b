/* The spectrum kernels in AVX2. */
#include "stapes_avx2_fft.h"
#include "stapes_spectrum.h"

#if STAPES_AVX2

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

STAPES_AVX2_KERNEL void power(const stapes_frame *frame, stapes_u32 *out) {
    __m256i a[32], b[32];
    first_pass(frame, a);
    for (int v = 0; v < 8; v++)
        join(a + (v >> 1) * 8 + (v & 1), 2, stapes_second_twiddles + 96 * (v >> 1), b + v, 8);
    for (int v = 0; v < 4; v++)
        transpose(b + (v >> 1) * 16 + (v & 1), a + (v & 1) * 16 + (v >> 1), 2);
    for (int v = 0; v < 8; v++) join(a + v, 8, stapes_third_twiddles + 96 * (v & 1), b + v, 8);
    for (int v = 0; v < 8; v++)
        join(b + (v >> 1) * 8 + (v & 1), 2, stapes_fourth_twiddles + 96 * v, a + v, 8);
    untangle((const stapes_u32 *)a, STAPES_BINS, stapes_untangling_twiddles, frame->floor, out);
}

/* A conversion to float is AVX2's only way to find a leading bit. Clearing the bit 16 places below
 * it keeps any rounding out of the nine bits that are used. */
STAPES_AVX2_HELPER __m128i eight_logs(__m256i value) {
    __m256i bits = _mm256_castps_si256(
        _mm256_cvtepi32_ps(_mm256_andnot_si256(_mm256_srli_epi32(value, 16), value)));
    __m128i log = narrow(sub32(_mm256_srli_epi32(bits, 15), _mm256_set1_epi32(127 * 256)));
    __m128i fraction = _mm_and_si128(log, _mm_set1_epi16(255));
    __m128i bend = _mm_mullo_epi16(fraction, _mm_sub_epi16(_mm_set1_epi16(256), fraction));
    return _mm_add_epi16(log, _mm_mulhi_epi16(bend, _mm_set1_epi16(91)));
}

STAPES_AVX2_KERNEL void logs(const stapes_u32 *values, uint32_t count, stapes_i16 *out) {
    for (uint32_t i = 0; i < count; i += 8) store128(out + i, eight_logs(load256(values + i)));
}

/* stapes_share() of eight bins, in products of 16 bits. Both halves of a lane hold its weight. */
STAPES_AVX2_HELPER __m256i shares(__m256i whole, const uint16_t *positions, __m256i stretches) {
    __m256i twice = _mm256_setr_epi32(0x01000100, 0x03020302, 0x05040504, 0x07060706, 0x09080908,
                                      0x0B0A0B0A, 0x0D0C0D0C, 0x0F0E0F0E);
    __m256i places = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(load128(positions)), twice);
    __m256i weights =
        _mm256_and_si256(_mm256_mullo_epi16(places, stretches), _mm256_set1_epi16(-256));
    return add32(_mm256_mulhi_epu16(whole, weights),
                 _mm256_srli_epi32(_mm256_mullo_epi16(whole, weights), 16));
}

/* Each array holds, for every bin, the sum of it and every eighth bin before. Any eight neighbours
 * then add up to the sum of all bins so far, so a stretch's sum is a difference of two loads. */
STAPES_AVX2_KERNEL void bands(const stapes_filterbank *bank, uint32_t count,
                              const stapes_u32 *power, stapes_i16 *out) {
    const uint8_t *last_bins = bank->last_bins + (count - bank->fewest_bands) * bank->row_length;
    const uint16_t *positions = bank->positions;
    __m256i aligned[2][1 + STAPES_BINS / 8];
    uint32_t *rises = (uint32_t *)aligned[0], *falls = (uint32_t *)aligned[1];
    __m256i stretches = _mm256_set1_epi16((int16_t)(count + 1)), one = _mm256_set1_epi32(1);
    __m256i rise = _mm256_setzero_si256(), fall = rise, before;
    store256(rises, rise);
    store256(falls, fall);
    for (int k = 0, last = (int)bank->top_bin; k <= last; k += 8) {
        __m256i whole = load256(power + k), rising = shares(whole, positions + k, stretches);
        store256(rises + 8 + k, rise = add32(rise, rising));
        store256(falls + 8 + k, fall = add32(fall, sub32(whole, rising)));
    }
    before = load256(rises + 1);
    for (uint32_t band = 0; band < count; band += 8) {
        __m256i rows[8];
        for (uint32_t i = 0; i < 8; i++) {
            uint32_t peak = last_bins[band + i], end = last_bins[band + i + 1];
            __m256i risen = load256(rises + peak + 1);
            rows[i] = add32(sub32(risen, before),
                            sub32(load256(falls + end + 1), load256(falls + peak + 1)));
            before = risen;
        }
        store128(out + band, eight_logs(add32(sum_rows(rows), one)));
    }
}

const stapes_spectrum_kernels stapes_avx2_spectrum = {power, bands, logs};

#endif
