/* The frugal frontend's kernels in WebAssembly SIMD. */
#include "stapes_frugal.h"
#include "stapes_wasm_fft.h"

#if STAPES_WASM && STAPES_WITH_FRUGAL

STAPES_INLINE v128_t weighted(const int16_t *x, int first, int second) {
    return madd(load(x), EVERY_PAIR(first, second));
}

STAPES_INLINE v128_t four_lows(const int16_t *x) {
    v128_t near = add32(weighted(x - 3, 9, 16), weighted(x - 1, 9, 0));
    v128_t far = madd(blend(load(x - 5), load(x)), every16(1));
    return wasm_i32x4_shr(add32(sub32(near, far), every32(16)), 5);
}

/* Every other one of eight, in the top halves. */
STAPES_INLINE v128_t four_highs_at_8khz(const int16_t *x) {
    v128_t early = add32(weighted(x - 6, -3 * 64, 28 * 64), weighted(x - 4, -85 * 64, 120 * 64));
    v128_t late = add32(weighted(x - 2, -85 * 64, 28 * 64), weighted(x - 1, 0, -3 * 64));
    return add32(add32(early, late), every32(0x8000));
}

/* Eight at a time, and the rest by `scalar`. */
STAPES_INLINE void split(const int16_t *x, int halving, uint32_t count, int16_t *out,
                         stapes_split_sums *sums, stapes_split *scalar) {
    v128_t energy = every32(0), marks = energy, low, high;
    for (; count >= 8; count -= 8, x += 8 << halving, out += 8) {
        if (halving) {
            low = narrow(four_lows(x), four_lows(x + 8));
            high = sub16(narrow(wasm_i32x4_shr(load(x - 3), 16), wasm_i32x4_shr(load(x + 5), 16)),
                         low);
        } else {
            high = tops(make(four_highs_at_8khz(x), four_highs_at_8khz(x + 1)));
            low = wasm_i16x8_sub_sat(load(x - 3), high);
        }
        store(out, low);
        marks = wasm_v128_or(marks, add16(low, every16(STAPES_LOUD)));
        energy = add_squares(energy, high);
    }
    sums->high_energy += sum64(energy);
    sums->loud |= wasm_i16x8_bitmask(marks);
    if (count) scalar(x, count, out, sums);
}

static void decimate(const int16_t *x, uint32_t count, int16_t *out, stapes_split_sums *sums) {
    split(x, 1, count, out, sums, stapes_decimate);
}

void stapes_wasm_split_8khz(const int16_t *x, uint32_t count, int16_t *out,
                            stapes_split_sums *sums) {
    split(x, 0, count, out, sums, stapes_portable_split_8khz);
}

static void differences(int16_t *frame, int32_t before, uint64_t energies[8]) {
    v128_t earlier = every16(before);
    for (int eighth = 0; eighth < 8; eighth++) {
        v128_t energy = every32(0);
        for (int v = 0; v < 4; v++, frame += 8) {
            v128_t samples = load(frame);
            v128_t found =
                sub16(samples, wasm_i16x8_shuffle(earlier, samples, 7, 8, 9, 10, 11, 12, 13, 14));
            store(frame, found);
            energy = add_squares(energy, found);
            earlier = samples;
        }
        energies[eighth] = sum64(energy);
    }
}

static void power(stapes_u32 *frame, uint32_t shift, uint32_t floor) {
    stapes_u32 points[STAPES_FRAME / 2];
    const v128_t half = every32(1 << (shift - 1));
    for (int n = 0; n < 128; n += 8) {
        const int16_t *samples = (const int16_t *)frame + n;
        v128_t window = load(stapes_frugal_hann + n);
        totals early = plus(windowed(samples, window), make(half, half));
        totals late = windowed(samples + 128, sub16(every16(16384), window));
        store(points + n / 2, scaled(plus(early, late), shift));
        store(points + n / 2 + 64, scaled(minus(early, late), shift));
    }
    stapes_wasm_transform(points, STAPES_FRAME / 2, floor, frame);
}

const stapes_frugal_kernels stapes_wasm_frugal = {decimate, differences, power};

#endif
