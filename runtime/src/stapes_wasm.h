/* Helpers for the WebAssembly SIMD kernels. Unlike the others, these keep some tables in static
 * memory, so they are left out of a build whose threads share its memory. */
#ifndef STAPES_WASM_H
#define STAPES_WASM_H

#include "stapes_platform.h"

#if STAPES_WASM
#include <wasm_simd128.h>

#define EVERY_PAIR(low, high) wasm_i32x4_splat((int32_t)((uint32_t)(high) << 16 | (uint16_t)(low)))

STAPES_INLINE v128_t load(const void *from) { return wasm_v128_load(from); }
STAPES_INLINE v128_t widen(const int8_t *eight) { return wasm_i16x8_load8x8(eight); }
STAPES_INLINE void store(void *to, v128_t value) { wasm_v128_store(to, value); }
STAPES_INLINE v128_t every16(int value) { return wasm_i16x8_splat((int16_t)value); }
STAPES_INLINE v128_t every32(int32_t value) { return wasm_i32x4_splat(value); }
STAPES_INLINE v128_t add16(v128_t a, v128_t b) { return wasm_i16x8_add(a, b); }
STAPES_INLINE v128_t sub16(v128_t a, v128_t b) { return wasm_i16x8_sub(a, b); }
STAPES_INLINE v128_t add32(v128_t a, v128_t b) { return wasm_i32x4_add(a, b); }
STAPES_INLINE v128_t sub32(v128_t a, v128_t b) { return wasm_i32x4_sub(a, b); }
STAPES_INLINE v128_t madd(v128_t a, v128_t b) { return wasm_i32x4_dot_i16x8(a, b); }
STAPES_INLINE v128_t narrow(v128_t a, v128_t b) { return wasm_i16x8_narrow_i32x4(a, b); }

/* The sums of a's two pairs, then of b's. */
STAPES_INLINE v128_t sum_pairs(v128_t a, v128_t b) {
    return add32(wasm_i32x4_shuffle(a, b, 0, 2, 4, 6), wasm_i32x4_shuffle(a, b, 1, 3, 5, 7));
}

/* Lane i of the result is the sum of the lanes of rows[i]. */
STAPES_INLINE v128_t sum_rows(const v128_t rows[4]) {
    return sum_pairs(sum_pairs(rows[0], rows[1]), sum_pairs(rows[2], rows[3]));
}

STAPES_INLINE int32_t sum32(v128_t values) {
    values = add32(values, wasm_i32x4_shuffle(values, values, 2, 3, 0, 1));
    values = add32(values, wasm_i32x4_shuffle(values, values, 1, 0, 3, 2));
    return wasm_i32x4_extract_lane(values, 0);
}

/* Adds the squares of eight int16 to two uint64. A pair of squares can reach 2^31. */
STAPES_INLINE v128_t add_squares(v128_t total, v128_t x) {
    v128_t pairs = madd(x, x);
    return wasm_i64x2_add(
        wasm_i64x2_add(total, wasm_u64x2_shr(pairs, 32)),
        wasm_u64x2_extend_low_u32x4(wasm_i32x4_shuffle(pairs, pairs, 0, 2, 0, 2)));
}

STAPES_INLINE uint64_t sum64(v128_t values) {
    return (uint64_t)(wasm_i64x2_extract_lane(values, 0) + wasm_i64x2_extract_lane(values, 1));
}

#endif
#endif
