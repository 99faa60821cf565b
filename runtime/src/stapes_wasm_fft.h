/* The parts of an FFT in WebAssembly SIMD. A vector holds four complex points, each a pair of
 * int16. */
#ifndef STAPES_WASM_FFT_H
#define STAPES_WASM_FFT_H

#include "stapes_spectrum.h"
#include "stapes_wasm.h"

#if STAPES_WASM

typedef struct {
    v128_t real, imaginary;
} totals;

STAPES_INLINE totals make(v128_t real, v128_t imaginary) { return (totals){real, imaginary}; }

STAPES_INLINE totals plus(totals a, totals b) {
    return make(add32(a.real, b.real), add32(a.imaginary, b.imaginary));
}

STAPES_INLINE totals minus(totals a, totals b) {
    return make(sub32(a.real, b.real), sub32(a.imaginary, b.imaginary));
}

/* The even int16 of `a`, between the odd ones of `b`. */
STAPES_INLINE v128_t blend(v128_t a, v128_t b) {
    return wasm_i16x8_shuffle(a, b, 0, 9, 2, 11, 4, 13, 6, 15);
}

STAPES_INLINE v128_t tops(totals z) { return blend(wasm_u32x4_shr(z.real, 16), z.imaginary); }

STAPES_INLINE v128_t scaled(totals z, uint32_t shift) {
    return blend(wasm_i32x4_shr(z.real, shift),
                 wasm_i32x4_shl(wasm_i32x4_shr(z.imaginary, shift), 16));
}

STAPES_INLINE totals windowed(const int16_t *samples, v128_t window) {
    v128_t points = load(samples), low = wasm_v128_and(window, EVERY_PAIR(-1, 0));
    return make(madd(points, low), madd(points, wasm_v128_xor(window, low)));
}

STAPES_INLINE void butterfly(totals a, totals b, totals c, totals d, totals out[4]) {
    totals p = plus(a, c), m = minus(a, c), s = plus(b, d), t = minus(b, d);
    out[0] = plus(p, s);
    out[1] = make(add32(m.real, t.imaginary), sub32(m.imaginary, t.real));
    out[2] = minus(p, s);
    out[3] = make(sub32(m.real, t.imaginary), add32(m.imaginary, t.real));
}

/* From the `count` points, 256 or 128, that a first pass left, to their power. It writes over
 * `points`. */
void stapes_wasm_transform(stapes_u32 *points, uint32_t count, uint32_t floor, stapes_u32 *power);

#endif
#endif
