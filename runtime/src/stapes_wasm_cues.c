/* The cues' kernels in WebAssembly SIMD. */
#include "stapes_cues.h"
#include "stapes_wasm.h"

#if STAPES_WASM

/* Two harmonics of eight pitches: the one at `place` in each low byte, and the next in each high
 * one. A lookup outside a block of 16 bins gives zero. */
STAPES_INLINE v128_t two_harmonics(const int8_t *novel, v128_t place, v128_t pitches) {
    v128_t next = wasm_v128_and(add16(place, pitches), every16(-256));
    v128_t bins = wasm_v128_or(wasm_u16x8_shr(place, 8), next), found = every32(0);
#pragma clang loop unroll(full)
    for (int first = 0; first < STAPES_FINE_BINS; first += 16) {
        v128_t index = wasm_i8x16_sub(bins, wasm_i8x16_splat((int8_t)first));
        found = wasm_v128_or(found, wasm_i8x16_swizzle(load(novel + first), index));
    }
    return found;
}

/* A lane for each of eight pitches. */
STAPES_INLINE void combs(const int8_t *novel, int32_t best[3]) {
    v128_t sums[3][2];
    for (int half = 0; half < 2; half++) {
        v128_t pitches = load(stapes_pitches + 8 * half), twice = add16(pitches, pitches);
        v128_t place = add16(pitches, every16(-128));
        v128_t all = every32(0), evens = all, fourths = all;
        for (int harmonic = 0; harmonic < STAPES_HARMONICS; harmonic += 4) {
            v128_t early = two_harmonics(novel, place, pitches);
            v128_t late = two_harmonics(novel, place = add16(place, twice), pitches);
            place = add16(place, twice);
            all = add16(all, add16(wasm_i16x8_extadd_pairwise_i8x16(early),
                                   wasm_i16x8_extadd_pairwise_i8x16(late)));
            evens = add16(evens, wasm_i16x8_shr(early, 8));
            fourths = add16(fourths, wasm_i16x8_shr(late, 8));
        }
        sums[0][half] = all, sums[1][half] = add16(evens, fourths), sums[2][half] = fourths;
    }
    for (int octave = 0; octave < 3; octave++) {
        v128_t top = every16(INT16_MIN);
        for (int half = 0; half < 2; half++) {
            v128_t gains =
                wasm_u16x8_load8x8(stapes_comb_gains + STAPES_PITCHES * octave + 8 * half);
            top = wasm_i16x8_max(
                top, wasm_i16x8_q15mulr_sat(sums[octave][half], wasm_i16x8_shl(gains, 5)));
        }
        top = wasm_i16x8_max(top, wasm_i32x4_shuffle(top, top, 2, 3, 0, 1));
        top = wasm_i16x8_max(top, wasm_i32x4_shuffle(top, top, 1, 0, 3, 2));
        best[octave] = wasm_i16x8_extract_lane(wasm_i16x8_max(top, wasm_u32x4_shr(top, 16)), 0);
    }
}

/* Eight bins of the fine structure. */
STAPES_INLINE v128_t structure(const stapes_i16 *logs) {
    v128_t around = load(logs), seventh = every16(9363), mean, value;
#pragma clang loop unroll(full)
    for (int k = 1; k < 7; k++) around = add16(around, load(logs + k));
    mean = narrow(wasm_u32x4_shr(wasm_u32x4_extmul_low_u16x8(around, seventh), 16),
                  wasm_u32x4_shr(wasm_u32x4_extmul_high_u16x8(around, seventh), 16));
    value = wasm_i16x8_shr(sub16(add16(load(logs + 3), every16(4)), mean), 3);
    return wasm_i16x8_max(wasm_i16x8_min(value, every16(127)), every16(-128));
}

STAPES_INLINE void store_bytes(int8_t *to, v128_t eight) {
    wasm_v128_store64_lane(to, wasm_i8x16_narrow_i16x8(eight, eight), 0);
}

static void fine(stapes_i16 *logs, uint32_t rate, stapes_fine_history *history,
                 stapes_fine_sums *sums) {
    int8_t novel[STAPES_FINE_BINS], values[STAPES_FINE_BINS];
    v128_t with_last[4], with_usual[4], glide = every32(0), magnitude = glide;
    for (int region = 0; region < 4; region++) {
        v128_t lasting = every32(0), holding = lasting;
        for (int k = 16 * region; k < 16 * region + 16; k += 8) {
            const int8_t *last = history->last + 1 + k;
            v128_t held = load(history->usual + k), value = structure(logs + k);
            v128_t usual = wasm_i16x8_q15mulr_sat(held, every16(32768 >> rate));
            v128_t change = sub16(value, usual);
            store(history->usual + k, add16(held, change));
            store_bytes(novel + k, change);
            store_bytes(values + k, value);
            lasting = add32(lasting, madd(value, widen(last)));
            holding = add32(holding, madd(value, usual));
            glide = add32(glide, madd(value, sub16(widen(last - 1), widen(last + 1))));
            if (region < 2) magnitude = add16(magnitude, wasm_i16x8_abs(value));
        }
        with_last[region] = lasting, with_usual[region] = holding;
    }
    for (int k = 0; k < STAPES_FINE_BINS; k += 16) store(history->last + 1 + k, load(values + k));
    store(sums->with_last, sum_rows(with_last));
    store(sums->with_usual, sum_rows(with_usual));
    sums->magnitude = sum32(wasm_i32x4_extadd_pairwise_i16x8(magnitude));
    sums->glide = sum32(glide);
    combs(novel, sums->combs);
}

const stapes_cues_kernels stapes_wasm_cues = {fine};

#endif
