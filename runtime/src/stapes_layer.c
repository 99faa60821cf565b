/* The portable layer kernels. */
#include "stapes_layer.h"

#if !STAPES_DSP

/* One output's weights come four at a time, `stride` bytes apart. */
STAPES_INLINE int32_t dot(const int8_t *weights, uint32_t stride, const int8_t *input,
                          uint32_t count) {
    const int8_t *end = input + count;
    int32_t total = 0;
    for (;; weights += stride) {
        total += weights[0] * input[0];
        total += weights[1] * input[1];
        total += weights[2] * input[2];
        total += weights[3] * input[3];
        if ((input += 4) == end) return total;
    }
}

static void pointwise(const stapes_layer *layer, const int8_t *input, const int8_t *skip,
                      int8_t *output) {
    uint32_t width = layer->width;
    for (uint32_t c = 0; c < width; c++) {
        const int8_t *weights = layer->weights + 4 * c;
        int32_t total = dot(weights, 4 * width, input, layer->input_width);
        if (layer->added) total += layer->added[c] * skip[c];
        if (layer->skip_width)
            total += dot(weights + width * layer->input_width, 4 * width, skip, layer->skip_width);
        output[c] = stapes_requantize((uint32_t)total + (uint32_t)layer->bias[c], layer->scales[c],
                                      layer->scales[width + c], layer->zero_point);
    }
}

static void depthwise(const stapes_layer *layer, const int8_t *arena, const uint32_t *offsets,
                      uint32_t taps, int8_t *output) {
    uint32_t width = layer->width;
    for (uint32_t c = 0; c < width; c++) {
        int32_t total = 0;
        for (uint32_t tap = 0; tap < taps; tap++)
            total += layer->weights[tap * width + c] * arena[offsets[tap] + c];
        output[c] = stapes_requantize((uint32_t)total + (uint32_t)layer->bias[c], layer->scales[c],
                                      layer->scales[width + c], layer->zero_point);
    }
}

const stapes_layer_kernels stapes_portable_layers = {pointwise, depthwise};

#endif
