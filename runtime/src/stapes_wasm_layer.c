/* The layer kernels in WebAssembly SIMD. A vector holds the totals of four channels. */
#include "stapes_layer.h"
#include "stapes_wasm.h"

#if STAPES_WASM

#define UNROLLED _Pragma("clang loop unroll(full)")
#define ROUNDER 0x4B400000 /* the float 1.5 * 2^23, whose last bit is worth one */

/* stapes_requantize(), before it saturates. Lanes cannot shift by different amounts, so a float's
 * exponent does it. That is exact, as `high` has at most 23 bits beside its sign. It leaves the
 * last bit of the float free, and setting that makes halves round away from zero. */
STAPES_INLINE v128_t scale(v128_t total, v128_t multipliers, v128_t shifts, v128_t offset) {
    v128_t high = wasm_i32x4_shr(add32(wasm_i32x4_mul(total, multipliers), every32(128)), 8);
    v128_t factor = wasm_i32x4_shl(sub32(every32(127), shifts), 23);
    v128_t exact = wasm_f32x4_mul(wasm_f32x4_convert_i32x4(high), factor);
    return add32(wasm_f32x4_add(wasm_v128_or(exact, every32(1)), every32(ROUNDER)), offset);
}

/* Writes the channels from `c`: eight, or the layer's last four. */
STAPES_INLINE void finish(const stapes_layer *layer, size_t c, v128_t low, v128_t high,
                          int8_t *output) {
    v128_t multipliers = wasm_u16x8_load8x8(layer->scales + c);
    v128_t shifts = wasm_u16x8_load8x8(layer->scales + layer->width + c);
    v128_t offset = every32(layer->zero_point - ROUNDER), codes;
    low = scale(add32(low, load(layer->bias + c)), wasm_u32x4_extend_low_u16x8(multipliers),
                wasm_u32x4_extend_low_u16x8(shifts), offset);
    high = scale(add32(high, load(layer->bias + c + 4)), wasm_u32x4_extend_high_u16x8(multipliers),
                 wasm_u32x4_extend_high_u16x8(shifts), offset);
    codes = narrow(low, high);
    codes = wasm_i8x16_narrow_i16x8(codes, codes);
    if (c + 8 <= layer->width) wasm_v128_store64_lane(output + c, codes, 0);
    else wasm_v128_store32_lane(output + c, codes, 0);
}

STAPES_INLINE v128_t products(const int8_t *weights, const int8_t *input) {
    return wasm_i16x8_mul(widen(weights), widen(input));
}

/* Each of `sums` holds two halves of the totals of two channels. `count` is a constant, so they
 * stay in registers. */
STAPES_INLINE const int8_t *accumulate(v128_t *sums, int count, const int8_t *weights,
                                       size_t stride, const int8_t *input, size_t inputs) {
    for (const int8_t *end = input + inputs; input != end; input += 4, weights += stride) {
        v128_t four = wasm_i16x8_extend_low_i8x16(wasm_v128_load32_splat(input));
        UNROLLED for (int v = 0; v < count; v++) sums[v] =
            add32(sums[v], madd(widen(weights + 8 * v), four));
    }
    return weights;
}

STAPES_INLINE size_t pointwise_block(const stapes_layer *layer, size_t c, int eights,
                                     const int8_t *input, const int8_t *skip, int8_t *output) {
    const int8_t *weights = layer->weights + 4 * c;
    v128_t sums[8];
    UNROLLED for (int v = 0; v < 4 * eights; v++) sums[v] = every32(0);
    weights = accumulate(sums, 4 * eights, weights, 4 * layer->width, input, layer->input_width);
    accumulate(sums, 4 * eights, weights, 4 * layer->width, skip, layer->skip_width);
    UNROLLED for (int i = 0; i < eights; i++, c += 8) {
        v128_t added = layer->added ? products(layer->added + c, skip + c) : every32(0);
        v128_t low = sum_pairs(sums[4 * i], sums[4 * i + 1]);
        v128_t high = sum_pairs(sums[4 * i + 2], sums[4 * i + 3]);
        finish(layer, c, add32(low, wasm_i32x4_extend_low_i16x8(added)),
               add32(high, wasm_i32x4_extend_high_i16x8(added)), output);
    }
    return c;
}

static void pointwise(const stapes_layer *shared, const int8_t *input, const int8_t *skip,
                      int8_t *output) {
    const stapes_layer layer = *shared; /* a store to `output` could otherwise change it */
    size_t c = 0;
    while (c + 8 < layer.width) c = pointwise_block(&layer, c, 2, input, skip, output);
    if (c < layer.width) pointwise_block(&layer, c, 1, input, skip, output);
}

/* Two products fit 16 bits, as no weight is -128. */
static void depthwise(const stapes_layer *shared, const int8_t *arena, const uint32_t *offsets,
                      uint32_t taps, int8_t *output) {
    const stapes_layer layer = *shared;
    for (size_t c = 0; c < layer.width; c += 8) {
        const int8_t *weights = layer.weights + c, *input = arena + c;
        v128_t low = every32(0), high = low;
        for (size_t tap = 0; tap < taps; tap += 2, weights += 2 * layer.width) {
            v128_t two = products(weights, input + offsets[tap]);
            if (tap + 1 < taps)
                two = add16(two, products(weights + layer.width, input + offsets[tap + 1]));
            low = add32(low, wasm_i32x4_extend_low_i16x8(two));
            high = add32(high, wasm_i32x4_extend_high_i16x8(two));
        }
        finish(&layer, c, low, high, output);
    }
}

const stapes_layer_kernels stapes_wasm_layers = {pointwise, depthwise};

#endif
