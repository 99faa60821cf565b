/* A network's state, and what its two forward passes share. */
#ifndef STAPES_NETWORK_H
#define STAPES_NETWORK_H

#include "stapes_layer.h"

/* After `newest` come the taps' offsets, room to unpack four-bit weights, and the tensors. A tensor
 * is int8 [frames][width]. Places are counted in bytes from the start of the state. */
struct stapes_network {
    STAPES_POINTER(const stapes_row) rows;
    STAPES_POINTER(const uint8_t) arrays;
    STAPES_POINTER(const stapes_layer_kernels) kernels;
    uint32_t unpacked, tensors;
    uint16_t features, frames;
    uint8_t layers, causal;
    uint32_t newest[]; /* for each tensor, the place of the frames that this step gave it */
};

STAPES_INLINE int8_t *stapes_at(stapes_network *network, uint32_t place) {
    return (int8_t *)network + place;
}

STAPES_INLINE uint32_t *stapes_tap_offsets(stapes_network *network) {
    return network->newest + network->layers + 1;
}

STAPES_INLINE uint32_t stapes_tensor_width(const stapes_network *network, uint32_t tensor) {
    return stapes_width(network->rows.to, network->features, tensor);
}

/* What a causal network keeps of a tensor. */
static inline uint32_t stapes_ring_bytes(const stapes_network *network, uint32_t tensor) {
    const stapes_row *reader = network->rows.to + tensor;
    uint32_t frames = 1;
    if (tensor < network->layers && reader->kind == STAPES_DEPTHWISE)
        frames += stapes_reach(reader);
    return frames * stapes_tensor_width(network, tensor);
}

/* Points `layer` at its arrays, which start at `data`, and returns the start of the next layer's.
 */
STAPES_INLINE const uint8_t *stapes_open_layer(stapes_network *network, uint32_t index,
                                               const uint8_t *data, stapes_layer *layer) {
    const stapes_row *rows = network->rows.to, *row = rows + index;
    uint32_t weight_bytes = stapes_measure_layer(layer, rows, network->features, index);
    layer->zero_point = row->zero_point;
    layer->bias = (const stapes_i32 *)(const void *)data;
    data += 4 * layer->width;
    layer->weights = (const int8_t *)data;
#if STAPES_WITH_INT4
    if (row->bits == 4) {
        stapes_int4_unpack(data, layer->weight_count, stapes_at(network, network->unpacked));
        layer->weights = stapes_at(network, network->unpacked);
    }
#endif
    data += weight_bytes;
    layer->added = NULL;
    if (row->kind == STAPES_ADD_SKIP) {
        layer->added = (const int8_t *)data;
        data += layer->width;
    }
    layer->scales = data;
    return data + 2 * layer->width;
}

STAPES_INLINE void stapes_pointwise(stapes_network *network, const stapes_layer *layer,
                                    const int8_t *input, const int8_t *skip, int8_t *output) {
#if STAPES_DSP || STAPES_THUMB1
    (void)network;
    stapes_run_layer(layer, input, skip, output, 0);
#else
    network->kernels.to->pointwise(layer, input, skip, output);
#endif
}

/* Tap i reads the frame at stapes_tap_offsets()[i]. */
STAPES_INLINE void stapes_depthwise(stapes_network *network, const stapes_layer *layer,
                                    uint32_t taps, int8_t *output) {
#if STAPES_DSP || STAPES_THUMB1
    stapes_run_layer(layer, stapes_at(network, 0), stapes_tap_offsets(network), output, taps);
#else
    network->kernels.to->depthwise(layer, stapes_at(network, 0), stapes_tap_offsets(network), taps,
                                   output);
#endif
}

/* For each pass: the bytes that its tensors take, putting them in place, and one step. */
uint32_t stapes_causal_bytes(const stapes_network *network);
void stapes_causal_reset(stapes_network *network);
void stapes_causal_run(stapes_network *network, const int8_t *features);

uint32_t stapes_centred_bytes(const stapes_network *network);
void stapes_centred_reset(stapes_network *network);
void stapes_centred_run(stapes_network *network, const int8_t *features);

#if STAPES_AVX2
/* The most steps that stapes_batch_run() can take for this network, which may be 0. */
size_t stapes_batch_steps(const stapes_network *network);
/* `features` is [steps][width], padded with zeros. Writes each step's three logits. */
void stapes_batch_run(stapes_network *network, const int8_t *features, size_t steps,
                      int8_t (*logits)[3]);
#endif

#endif
