/* The layer kernels with Arm's DSP extension: four channels at a time, two products an instruction.
 */
#include "stapes_dsp.h"
#include "stapes_layer.h"

#if STAPES_DSP

#define WORDS(bytes) ((const stapes_u32 *)(const void *)(bytes))

typedef struct {
    uint32_t a, b, c, d;
} totals;

STAPES_INLINE totals begin(const stapes_layer *layer, uint32_t c) {
    const stapes_u32 *bias = WORDS(layer->bias + c);
    totals t = {bias[0], bias[1], bias[2], bias[3]};
    return t;
}

/* stapes_requantize(), given 128, ~1, and twice the zero point plus 1, to keep in registers. */
STAPES_INLINE int8_t requantize(uint32_t total, uint32_t multiplier, uint32_t shift, uint32_t half,
                                uint32_t even, int32_t offset) {
    __asm__("mla %0, %0, %1, %3\n"
            "and %1, %4, %0, asr #7\n"
            "add %0, %1, %0, asr #31\n"
            "asr %0, %0, %2\n"
            "add %0, %0, %5\n"
            "ssat %0, #8, %0, asr #1"
            : "+&r"(total), "+&r"(multiplier)
            : "r"(shift), "r"(half), "r"(even), "r"(offset));
    return (int8_t)total;
}

STAPES_INLINE void finish(const stapes_layer *layer, uint32_t c, totals t, int8_t *output) {
    const uint8_t *multipliers = layer->scales + c, *shifts = multipliers + layer->width;
    int32_t offset = 2 * layer->zero_point + 1;
    output[c] = requantize(t.a, multipliers[0], shifts[0], 128, ~1u, offset);
    output[c + 1] = requantize(t.b, multipliers[1], shifts[1], 128, ~1u, offset);
    output[c + 2] = requantize(t.c, multipliers[2], shifts[2], 128, ~1u, offset);
    output[c + 3] = requantize(t.d, multipliers[3], shifts[3], 128, ~1u, offset);
}

/* Each of four channels times its own weight. */
STAPES_INLINE totals add_products(totals t, uint32_t weights, uint32_t inputs) {
    uint32_t w = stapes_even_bytes(weights), x = stapes_even_bytes(inputs);
    t.a = stapes_smlabb(w, x, t.a);
    t.c = stapes_smlatt(w, x, t.c);
    w = stapes_odd_bytes(weights), x = stapes_odd_bytes(inputs);
    t.b = stapes_smlabb(w, x, t.b);
    t.d = stapes_smlatt(w, x, t.d);
    return t;
}

STAPES_INLINE uint32_t add_group(uint32_t total, uint32_t weights, uint32_t even, uint32_t odd) {
    return stapes_smlad(stapes_odd_bytes(weights), odd,
                        stapes_smlad(stapes_even_bytes(weights), even, total));
}

static void pointwise(const stapes_layer *layer, const int8_t *input, const int8_t *skip,
                      int8_t *output) {
    uint32_t width = layer->width;
    for (uint32_t c = 0; c < width; c += 4) {
        const stapes_u32 *weights = WORDS(layer->weights) + c;
        const int8_t *x = input, *end = input + layer->input_width;
        totals t = begin(layer, c);
        if (layer->added) t = add_products(t, *WORDS(layer->added + c), *WORDS(skip + c));
        for (uint32_t more = layer->skip_width;; x = skip, end = skip + more, more = 0) {
            do {
                uint32_t even = stapes_even_bytes(*WORDS(x)), odd = stapes_odd_bytes(*WORDS(x));
                t.a = add_group(t.a, weights[0], even, odd);
                t.b = add_group(t.b, weights[1], even, odd);
                t.c = add_group(t.c, weights[2], even, odd);
                t.d = add_group(t.d, weights[3], even, odd);
                weights += width;
            } while ((x += 4) != end);
            if (!more) break;
        }
        finish(layer, c, t, output);
    }
}

static void depthwise(const stapes_layer *layer, const int8_t *arena, const uint32_t *offsets,
                      uint32_t taps, int8_t *output) {
    uint32_t width = layer->width;
    for (uint32_t c = 0; c < width; c += 4) {
        const int8_t *weights = layer->weights + c, *channels = arena + c;
        const uint32_t *offset = offsets, *end = offsets + taps;
        totals t = begin(layer, c);
        do {
            t = add_products(t, *WORDS(weights), *WORDS(channels + *offset++));
            weights += width;
        } while (offset != end);
        finish(layer, c, t, output);
    }
}

const stapes_layer_kernels stapes_dsp_layers = {pointwise, depthwise};

#endif
