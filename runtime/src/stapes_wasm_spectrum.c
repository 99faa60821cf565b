/* The spectrum kernels in WebAssembly SIMD. */
#include "stapes_wasm_fft.h"

#if STAPES_WASM

STAPES_INLINE void first_pass(const stapes_frame frame, stapes_u32 *out) {
    const v128_t full = every16(16384), half = every32(1 << (frame.shift - 1));
    for (int n = 0; n < 128; n += 8, out += 4) {
        v128_t early = load(frame.window + n), late = load(frame.window + n + 128);
        totals z[4];
        butterfly(plus(windowed(frame.first + n, early), make(half, half)),
                  windowed(frame.first + n + 128, late),
                  windowed(frame.second + n, sub16(full, early)),
                  windowed(frame.second + n + 128, sub16(full, late)), z);
        store(out, scaled(z[0], frame.shift));
        store(out + 64, scaled(z[1], frame.shift));
        store(out + 128, scaled(z[2], frame.shift));
        store(out + 192, scaled(z[3], frame.shift));
    }
}

static void power(const stapes_frame *frame, stapes_u32 *out) {
    stapes_u32 points[STAPES_BINS];
    first_pass(*frame, points);
    stapes_wasm_transform(points, STAPES_BINS, frame->floor, out);
}

/* A conversion to float finds the leading bit. Clearing the bit 16 places below it keeps any
 * rounding out of the nine bits that are used. */
static void logs(const stapes_u32 *values, uint32_t count, stapes_i16 *out) {
    for (uint32_t i = 0; i < count; i += 4) {
        v128_t value = load(values + i);
        v128_t bits = wasm_f32x4_convert_i32x4(wasm_v128_andnot(value, wasm_u32x4_shr(value, 16)));
        v128_t log = sub32(wasm_u32x4_shr(bits, 15), every32(127 * 256));
        v128_t fraction = wasm_v128_and(log, every32(255));
        v128_t bend = madd(madd(fraction, sub32(every32(256), fraction)), every32(91));
        log = add32(log, wasm_u32x4_shr(bend, 16));
        wasm_v128_store64_lane(out + i, narrow(log, log), 0);
    }
}

/* stapes_share() of four bins. */
STAPES_INLINE v128_t shares(v128_t whole, const uint16_t *positions, v128_t stretches) {
    v128_t weights = wasm_u16x8_shr(wasm_i16x8_mul(wasm_u32x4_load16x4(positions), stretches), 8);
    return add32(wasm_i32x4_mul(wasm_u32x4_shr(whole, 8), weights),
                 wasm_u32x4_shr(madd(wasm_v128_and(whole, every32(255)), weights), 8));
}

/* The last bin of each stretch, and then the top bin again. To spare the download a table, it is
 * worked out, and kept for the next call. */
static const uint8_t *find_last_bins(const stapes_filterbank *bank, uint32_t count) {
    static const stapes_filterbank *known_bank;
    static uint32_t known_count;
    static uint8_t last_bins[STAPES_MAX_BANDS + 1];
    if (bank == known_bank && count == known_count) return last_bins;
    known_bank = bank, known_count = count;
    for (uint32_t i = 0, k = 0; i <= STAPES_MAX_BANDS; i++) {
        while (k < bank->top_bin && bank->positions[k + 1] * (count + 1) >> 16 <= i) k++;
        last_bins[i] = (uint8_t)k;
    }
    return last_bins;
}

/* Each array holds, for every bin, the sum of it and every fourth bin before. Any four neighbours
 * then add up to the sum of all bins so far, so a stretch's sum is a difference of two loads. */
static void bands(const stapes_filterbank *bank, uint32_t count, const stapes_u32 *power,
                  stapes_i16 *out) {
    const uint8_t *last_bins = find_last_bins(bank, count);
    const uint16_t *positions = bank->positions;
    uint32_t rises[4 + STAPES_BINS], falls[4 + STAPES_BINS], sums[STAPES_MAX_BANDS];
    v128_t rise = every32(0), fall = rise, stretches = every16((int)count + 1);
    store(rises, rise);
    store(falls, fall);
    for (uint32_t k = 0, last = bank->top_bin; k <= last; k += 4) {
        v128_t whole = load(power + k), rising = shares(whole, positions + k, stretches);
        store(rises + 4 + k, rise = add32(rise, rising));
        store(falls + 4 + k, fall = add32(fall, sub32(whole, rising)));
    }
    for (uint32_t band = 0, start = 0; band < STAPES_ROUND_UP(count, 4u); band++) {
        uint32_t peak = last_bins[band], end = last_bins[band + 1];
        v128_t up = sub32(load(rises + peak + 1), load(rises + start + 1));
        v128_t down = sub32(load(falls + end + 1), load(falls + peak + 1));
        sums[band] = (uint32_t)sum32(add32(up, down)) + 1;
        start = peak;
    }
    logs(sums, count, out);
}

const stapes_spectrum_kernels stapes_wasm_spectrum = {power, bands, logs};

#endif
