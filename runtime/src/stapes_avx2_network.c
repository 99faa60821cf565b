/* The causal forward pass for many steps at a time. Each layer takes all of the steps before the
 * next layer starts, so its weights stay close, and no step waits for the one before it. The state
 * ends up as if the steps had been run one by one. */
#include "stapes_network.h"

#if STAPES_AVX2

#define SCRATCH_BYTES 32768 /* of stack */
#define MAX_TENSORS 129

size_t stapes_batch_steps(const stapes_network *network) {
    uint32_t step_bytes = 0, longest_ring = 0, widest = 0;
    if (!network->causal || network->kernels.to != &stapes_avx2_layers) return 0;
    for (uint32_t tensor = 0; tensor <= network->layers; tensor++) {
        step_bytes += stapes_tensor_width(network, tensor);
        widest = stapes_larger(widest, stapes_tensor_width(network, tensor));
        longest_ring = stapes_larger(longest_ring, stapes_ring_bytes(network, tensor));
    }
    return longest_ring < SCRATCH_BYTES ? (SCRATCH_BYTES - longest_ring) / (step_bytes + widest)
                                        : 0;
}

typedef struct {
    int8_t *frames; /* [steps][width], in the scratch */
    uint32_t ring, ring_bytes, width;
} tensor;

/* Puts the ring's frames in `line`, oldest first, and the new ones after them. */
static void line_up(stapes_network *network, uint32_t index, const tensor *t, size_t steps,
                    int8_t *line) {
    uint32_t newer = network->newest[index] + t->width - t->ring, older = t->ring_bytes - newer;
    memcpy(line, stapes_at(network, t->ring + newer), older);
    memcpy(line + older, stapes_at(network, t->ring), newer);
    memcpy(line + t->ring_bytes, t->frames, steps * t->width);
}

/* Refills a ring with the frames just before `end`. */
static void remember(stapes_network *network, uint32_t index, const tensor *t, const int8_t *end) {
    memcpy(stapes_at(network, t->ring), end - t->ring_bytes, t->ring_bytes);
    network->newest[index] = t->ring + t->ring_bytes - t->width;
}

static void depthwise(stapes_network *network, const stapes_layer *layer, uint32_t index,
                      const tensor *input, size_t steps, int8_t *line) {
    const stapes_row *row = network->rows.to + index;
    uint32_t *offsets = stapes_tap_offsets(network);
    for (uint32_t tap = 0; tap < row->argument; tap++)
        offsets[tap] = (1 + tap * row->dilation) * input->width;
    line_up(network, index, input, steps, line);
    stapes_avx2_batches.depthwise(layer, line, offsets, row->argument, input[1].frames, steps);
    remember(network, index, input, line + input->ring_bytes + steps * input->width);
}

void stapes_batch_run(stapes_network *network, const int8_t *features, size_t steps,
                      int8_t (*logits)[3]) {
    STAPES_WORD_ALIGNED int8_t scratch[SCRATCH_BYTES + STAPES_READ_SLACK];
    tensor tensors[MAX_TENSORS], *last = tensors + network->layers;
    const stapes_row *rows = network->rows.to;
    const uint8_t *arrays = network->arrays.to;
    int8_t *line = scratch;
    for (uint32_t index = 0, ring = network->tensors; index <= network->layers; index++) {
        tensor t = {line, ring, stapes_ring_bytes(network, index),
                    stapes_tensor_width(network, index)};
        tensors[index] = t;
        line += steps * t.width;
        ring += t.ring_bytes;
    }
    memcpy(scratch, features, steps * tensors->width);

    for (uint32_t index = 0; index < network->layers; index++) {
        const tensor *input = tensors + index;
        const tensor *skip = tensors + (stapes_has_skip(rows + index) ? rows[index].argument : 0);
        stapes_layer layer;
        arrays = stapes_open_layer(network, index, arrays, &layer);
        if (rows[index].kind == STAPES_DEPTHWISE)
            depthwise(network, &layer, index, input, steps, line);
        else
            stapes_avx2_batches.pointwise(&layer, input->frames, skip->frames, input[1].frames,
                                          steps);
    }
    for (size_t step = 0; step < steps; step++) {
        const int8_t *frame = last->frames + step * last->width;
        const uint32_t outputs = rows[network->layers - 1].channels;
        logits[step][0] = frame[0];
        logits[step][1] = frame[outputs > 1];
        logits[step][2] = frame[outputs - 1];
    }
}

#endif
