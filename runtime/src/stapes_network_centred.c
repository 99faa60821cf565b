/* The forward pass of a network that is not causal: all of a step's frames go through each layer,
 * and nothing is remembered.
 *
 * A frame of padding comes first. Then come two buffers, which the even and the odd tensors take in
 * turn, and last the tensors that a skip reads, which need room of their own. */
#include "stapes_network.h"

#include <string.h>

static int is_skipped_from(const stapes_network *network, uint32_t tensor) {
    const stapes_row *rows = network->rows.to;
    for (uint32_t index = tensor; index < network->layers; index++)
        if (stapes_has_skip(&rows[index]) && rows[index].argument == tensor) return 1;
    return 0;
}

static uint32_t tensor_bytes(const stapes_network *network, uint32_t tensor) {
    uint32_t frames = network->frames;
    for (uint32_t index = 0; index < tensor; index++)
        if (network->rows.to[index].kind == STAPES_MEAN) frames = 1;
    return frames * stapes_tensor_width(network, tensor);
}

typedef struct {
    uint32_t padding, shared[2], skipped;
} room;

static room measure(const stapes_network *network) {
    room r = {0, {0, 0}, 0};
    for (uint32_t tensor = 0; tensor <= network->layers; tensor++) {
        uint32_t bytes = tensor_bytes(network, tensor);
        r.padding = stapes_larger(r.padding, stapes_tensor_width(network, tensor));
        if (is_skipped_from(network, tensor)) r.skipped += bytes;
        else r.shared[tensor & 1] = stapes_larger(r.shared[tensor & 1], bytes);
    }
    return r;
}

uint32_t stapes_centred_bytes(const stapes_network *network) {
    room r = measure(network);
    return r.padding + r.shared[0] + r.shared[1] + r.skipped;
}

void stapes_centred_reset(stapes_network *network) {
    room r = measure(network);
    uint32_t even = network->tensors + r.padding, odd = even + r.shared[0], own = odd + r.shared[1];
    for (uint32_t tensor = 0; tensor <= network->layers; tensor++) {
        network->newest[tensor] = tensor & 1 ? odd : even;
        if (!is_skipped_from(network, tensor)) continue;
        network->newest[tensor] = own;
        own += tensor_bytes(network, tensor);
    }
}

static void mean(stapes_network *network, const stapes_layer *layer, uint32_t index,
                 uint32_t frames) {
    const int8_t *input = stapes_at(network, network->newest[index]);
    int8_t *output = stapes_at(network, network->newest[index + 1]);
    for (uint32_t c = 0; c < layer->width; c++) {
        int32_t total = 0;
        for (uint32_t frame = 0; frame < frames; frame++) total += input[frame * layer->width + c];
        output[c] = stapes_requantize((uint32_t)total + (uint32_t)layer->bias[c], layer->scales[c],
                                      layer->scales[layer->width + c], layer->zero_point);
    }
}

static void depthwise(stapes_network *network, const stapes_layer *layer, uint32_t index,
                      uint32_t frames) {
    const stapes_row *row = network->rows.to + index;
    uint32_t *offsets = stapes_tap_offsets(network), before = stapes_reach(row) / 2;
    uint32_t input = network->newest[index], padding = network->tensors;
    int8_t *output = stapes_at(network, network->newest[index + 1]);
    memset(stapes_at(network, padding), stapes_zero_point(network->rows.to, index), layer->width);
    for (uint32_t frame = 0; frame < frames; frame++, output += layer->width) {
        uint32_t at = frame - before; /* wraps to a large number before the first frame */
        for (uint32_t tap = 0; tap < row->argument; tap++, at += row->dilation)
            offsets[tap] = at < frames ? input + at * layer->width : padding;
        stapes_depthwise(network, layer, row->argument, output);
    }
}

static void pointwise(stapes_network *network, const stapes_layer *layer, uint32_t index,
                      uint32_t frames) {
    const stapes_row *row = network->rows.to + index;
    const int8_t *input = stapes_at(network, network->newest[index]);
    const int8_t *skip = stapes_at(network, network->newest[stapes_has_skip(row) * row->argument]);
    int8_t *output = stapes_at(network, network->newest[index + 1]);
    uint32_t skip_width = layer->added ? layer->width : layer->skip_width;
    for (uint32_t frame = 0; frame < frames; frame++)
        stapes_pointwise(network, layer, input + frame * layer->input_width,
                         skip + frame * skip_width, output + frame * layer->width);
}

void stapes_centred_run(stapes_network *network, const int8_t *features) {
    const uint8_t *arrays = network->arrays.to;
    uint32_t frames = network->frames;
    memcpy(stapes_at(network, network->newest[0]), features, (size_t)frames * network->features);

    for (uint32_t index = 0; index < network->layers; index++) {
        uint32_t kind = network->rows.to[index].kind;
        stapes_layer layer;
        arrays = stapes_open_layer(network, index, arrays, &layer);
        if (kind == STAPES_MEAN) mean(network, &layer, index, frames), frames = 1;
        else if (kind == STAPES_DEPTHWISE) depthwise(network, &layer, index, frames);
        else pointwise(network, &layer, index, frames);
    }
}
