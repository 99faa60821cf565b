/* The portable layer kernels. They take a block of channels at a time, in loops that need few
 * registers. Totals are unsigned because they may wrap. */
#include "stapes_layer.h"

#if !STAPES_DSP && !STAPES_THUMB1

#define BLOCK 16

typedef struct {
    uint32_t totals[BLOCK], *end;
} block;

static void begin(block *b, const stapes_layer *layer, uint32_t c) {
    uint32_t count = layer->width - c < BLOCK ? layer->width - c : BLOCK, *total = b->totals;
    const stapes_u32 *bias = (const stapes_u32 *)layer->bias + c;
    b->end = total + count;
    do {
        total[0] = bias[0], total[1] = bias[1];
        bias += 2;
    } while ((total += 2) != b->end);
}

/* Each channel's input times its own weight. */
static STAPES_NOINLINE void add_products(uint32_t *total, const uint32_t *end,
                                         const int8_t *weights, const int8_t *input) {
    size_t i = 0;
    do {
        total[0] += (uint32_t)(weights[i] * input[i]), i++;
        total[1] += (uint32_t)(weights[i] * input[i]), i++;
    } while ((total += 2) != end);
}

/* The same four inputs times each channel's four weights. */
static STAPES_NOINLINE void add_group(uint32_t *total, const uint32_t *end, const int8_t *weights,
                                      const int8_t *input) {
    int32_t a = input[0], b = input[1], c = input[2], d = input[3];
    do {
        *total += (uint32_t)(weights[0] * a + weights[1] * b + weights[2] * c + weights[3] * d);
        weights += 4;
    } while (++total != end);
}

static STAPES_NOINLINE void finish(const block *b, const stapes_layer *layer, uint32_t c,
                                   int8_t *output) {
    const uint8_t *scales = layer->scales + c;
    const uint32_t *total = b->totals, *end = b->end;
    uint32_t width = layer->width;
    int32_t zero_point = layer->zero_point;
    do {
        *output++ = stapes_requantize(*total, scales[0], scales[width], zero_point);
        scales++;
    } while (++total != end);
}

static void pointwise(const stapes_layer *layer, const int8_t *input, const int8_t *skip,
                      int8_t *output) {
    for (uint32_t c = 0; c < layer->width; c += BLOCK) {
        const int8_t *weights = layer->weights + 4 * c;
        block b;
        begin(&b, layer, c);
        for (uint32_t i = 0; i < layer->input_width; i += 4, weights += 4 * layer->width)
            add_group(b.totals, b.end, weights, input + i);
        for (uint32_t i = 0; STAPES_WITH_DENSE && i < layer->skip_width; i += 4) {
            add_group(b.totals, b.end, weights, skip + i);
            weights += 4 * layer->width;
        }
        if (layer->added) add_products(b.totals, b.end, layer->added + c, skip + c);
        finish(&b, layer, c, output + c);
    }
}

static void depthwise(const stapes_layer *layer, const int8_t *arena, const uint32_t *offsets,
                      uint32_t taps, int8_t *output) {
    for (uint32_t c = 0; c < layer->width; c += BLOCK) {
        const int8_t *weights = layer->weights + c;
        block b;
        begin(&b, layer, c);
        for (uint32_t tap = 0; tap < taps; tap++, weights += layer->width)
            add_products(b.totals, b.end, weights, arena + offsets[tap] + c);
        finish(&b, layer, c, output + c);
    }
}

const stapes_layer_kernels stapes_portable_layers = {pointwise, depthwise};

#endif
