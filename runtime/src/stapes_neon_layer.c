/* The layer kernels in AArch64 NEON. A vector holds the totals of four channels. */
#include "stapes_layer.h"

#if STAPES_NEON
#include <arm_neon.h>

STAPES_INLINE int16x4_t four_signed(const int8_t *from) {
    return vget_low_s16(vmovl_s8(vld1_s8(from)));
}

STAPES_INLINE int32x4_t four_unsigned(const uint8_t *from) {
    return vreinterpretq_s32_u32(vmovl_u16(vget_low_u16(vmovl_u8(vld1_u8(from)))));
}

/* Sums and products that may wrap are done unsigned. */
STAPES_INLINE void finish(const stapes_layer *layer, size_t c, int32x4_t total, int8_t *output) {
    uint32x4_t whole =
        vaddq_u32(vreinterpretq_u32_s32(total), vld1q_u32((const uint32_t *)layer->bias + c));
    uint32x4_t product =
        vmlaq_u32(vdupq_n_u32(128), whole, vreinterpretq_u32_s32(four_unsigned(layer->scales + c)));
    int32x4_t high = vshrq_n_s32(vreinterpretq_s32_u32(product), 8);
    int32x4_t code = vshlq_s32(vsraq_n_s32(vaddq_s32(high, high), high, 31),
                               vnegq_s32(four_unsigned(layer->scales + layer->width + c)));
    int16x4_t words = vqmovn_s32(vrsraq_n_s32(vdupq_n_s32(layer->zero_point), code, 1));
    int8x8_t bytes = vqmovn_s16(vcombine_s16(words, words));
    *(stapes_i32 *)(void *)(output + c) = vget_lane_s32(vreinterpret_s32_s8(bytes), 0);
}

/* Four inputs times four channels' weights. Two products fit 16 bits, as no weight is -128. */
STAPES_INLINE int32x4_t add_group(int32x4_t total, int8x16_t inputs, const int8_t *weights) {
    int8x16_t w = vld1q_s8(weights);
    return vpadalq_s16(
        total, vpaddq_s16(vmull_s8(vget_low_s8(w), vget_low_s8(inputs)), vmull_high_s8(w, inputs)));
}

STAPES_INLINE const int8_t *accumulate(int32x4_t *totals, size_t vectors, const int8_t *weights,
                                       size_t stride, const int8_t *input, size_t count) {
    for (size_t i = 0; i < count; i += 4, weights += stride) {
        int32_t four = *(const stapes_i32 *)(const void *)(input + i);
        for (size_t v = 0; v < vectors; v++)
            totals[v] =
                add_group(totals[v], vreinterpretq_s8_s32(vdupq_n_s32(four)), weights + 16 * v);
    }
    return weights;
}

/* `vectors` is a constant, so the totals stay in registers. */
STAPES_INLINE size_t pointwise_block(const stapes_layer *layer, size_t c, size_t vectors,
                                     const int8_t *input, const int8_t *skip, int8_t *output) {
    size_t stride = 4 * (size_t)layer->width;
    const int8_t *weights = layer->weights + 4 * c;
    int32x4_t totals[4];
    for (size_t v = 0; v < vectors; v++)
        totals[v] = layer->added ? vmull_s16(four_signed(layer->added + c + 4 * v),
                                             four_signed(skip + c + 4 * v))
                                 : vdupq_n_s32(0);
    weights = accumulate(totals, vectors, weights, stride, input, layer->input_width);
    accumulate(totals, vectors, weights, stride, skip, layer->skip_width);
    for (size_t v = 0; v < vectors; v++) finish(layer, c + 4 * v, totals[v], output);
    return 4 * vectors;
}

static void pointwise(const stapes_layer *shared, const int8_t *input, const int8_t *skip,
                      int8_t *output) {
    const stapes_layer layer = *shared; /* a store to `output` could otherwise change it */
    size_t c = 0;
    while (layer.width - c >= 16) c += pointwise_block(&layer, c, 4, input, skip, output);
    if (layer.width - c >= 8) c += pointwise_block(&layer, c, 2, input, skip, output);
    if (layer.width - c >= 4) pointwise_block(&layer, c, 1, input, skip, output);
}

static void depthwise(const stapes_layer *shared, const int8_t *arena, const uint32_t *offsets,
                      uint32_t taps, int8_t *output) {
    const stapes_layer layer = *shared;
    for (size_t c = 0; c < layer.width; c += 4) {
        int32x4_t total = vdupq_n_s32(0);
        for (size_t tap = 0; tap < taps; tap++)
            total = vmlal_s16(total, four_signed(layer.weights + tap * layer.width + c),
                              four_signed(arena + offsets[tap] + c));
        finish(&layer, c, total, output);
    }
}

const stapes_layer_kernels stapes_neon_layers = {pointwise, depthwise};

#endif
