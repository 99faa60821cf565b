/* The forward pass of a causal network: one new frame goes through every layer.
 *
 * The tensors lie end to end. Each is a ring of frames: as many as a depthwise layer reaches over
 * if one reads it, and otherwise one. */
#include "stapes_network.h"

uint32_t stapes_causal_bytes(const stapes_network *network) {
    uint32_t bytes = 0;
    for (uint32_t tensor = 0; tensor <= network->layers; tensor++)
        bytes += stapes_ring_bytes(network, tensor);
    return bytes;
}

/* Fills each ring with real zeros. */
void stapes_causal_reset(stapes_network *network) {
    uint32_t place = network->tensors;
    for (uint32_t tensor = 0; tensor <= network->layers; tensor++) {
        uint32_t bytes = stapes_ring_bytes(network, tensor);
        network->newest[tensor] = place;
        stapes_fill(stapes_at(network, place), stapes_zero_point(network->rows.to, tensor), bytes);
        place += bytes;
    }
}

typedef struct {
    uint32_t start, end;
} ring;

/* Moves on to the ring of `tensor`, and returns its oldest frame, which becomes the newest. */
STAPES_INLINE int8_t *turn(stapes_network *network, ring *r, uint32_t tensor, uint32_t width) {
    uint32_t place = network->newest[tensor] + width;
    r->start = r->end;
    r->end += stapes_ring_bytes(network, tensor);
    network->newest[tensor] = place = place == r->end ? r->start : place;
    return stapes_at(network, place);
}

STAPES_INLINE void depthwise(stapes_network *network, const stapes_layer *layer, uint32_t index,
                             ring input, int8_t *output) {
    const stapes_row *row = network->rows.to + index;
    uint32_t *offsets = stapes_tap_offsets(network), taps = row->argument;
    uint32_t place = network->newest[index] + layer->width, stride = row->dilation * layer->width;
    for (uint32_t tap = 0; tap < taps; tap++, place += stride) {
        if (place >= input.end) place -= input.end - input.start;
        offsets[tap] = place;
    }
    stapes_depthwise(network, layer, taps, output);
}

STAPES_INLINE void pointwise(stapes_network *network, const stapes_layer *layer, uint32_t index,
                             int8_t *output) {
    const stapes_row *row = network->rows.to + index;
    uint32_t skipped = row->kind == STAPES_POINTWISE ? 0 : row->argument;
    stapes_pointwise(network, layer, stapes_at(network, network->newest[index]),
                     stapes_at(network, network->newest[skipped]), output);
}

void stapes_causal_run(stapes_network *network, const int8_t *features) {
    const uint8_t *arrays = network->arrays.to;
    ring output = {0, network->tensors};
    stapes_copy(turn(network, &output, 0, stapes_tensor_width(network, 0)), features,
                network->features);

    for (uint32_t index = 0; index < network->layers; index++) {
        ring input = output;
        stapes_layer layer;
        int8_t *frame;
        arrays = stapes_open_layer(network, index, arrays, &layer);
        frame = turn(network, &output, index + 1, layer.width);
        if (network->rows.to[index].kind == STAPES_DEPTHWISE)
            depthwise(network, &layer, index, input, frame);
        else pointwise(network, &layer, index, frame);
    }
}
