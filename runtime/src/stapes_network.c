/* Sets up a network's state, and hands each step to the causal or the centred forward pass. */
#include "stapes_network.h"
#include "stapes_unchecked.h"

#include <string.h>

#if STAPES_WITH_CAUSAL && STAPES_WITH_CENTRED
#define PASS(network, name) ((network)->causal ? stapes_causal_##name : stapes_centred_##name)
#elif STAPES_WITH_CAUSAL
#define PASS(network, name) stapes_causal_##name
#else
#define PASS(network, name) stapes_centred_##name
#endif

/* Fills in the fixed part of a state. */
static void describe(stapes_network *network, const stapes_model *model) {
    const stapes_row *rows = stapes_rows(model->bytes);
    uint32_t most_taps = 0, most_packed = 0;
    network->rows.to = rows;
    network->arrays.to = stapes_arrays(model->bytes);
#if !STAPES_DSP && !STAPES_THUMB1
    network->kernels.to = STAPES_CHOOSE(model->kernels, layers);
#endif
    network->features = (uint16_t)stapes_frontend_features(&model->frontend);
    network->frames = (uint16_t)stapes_frontend_frames(&model->frontend);
    network->layers = (uint8_t)model->layers;
    network->causal = model->causal;

    for (uint32_t index = 0; index < model->layers; index++) {
        stapes_layer layer;
        if (rows[index].kind == STAPES_DEPTHWISE)
            most_taps = stapes_larger(most_taps, rows[index].argument);
        if (STAPES_WITH_INT4 && rows[index].bits == 4) {
            stapes_measure_layer(&layer, rows, network->features, index);
            most_packed = stapes_larger(most_packed, layer.weight_count);
        }
    }
    network->unpacked = (uint32_t)sizeof *network + 4 * (model->layers + 1 + most_taps);
    network->tensors = network->unpacked + most_packed;
}

size_t stapes_network_size(const stapes_model *model) {
    stapes_network fixed;
    describe(&fixed, model);
    return STAPES_ROUND_UP(fixed.tensors + PASS(&fixed, bytes)(&fixed) + STAPES_READ_SLACK,
                           STAPES_STATE_ALIGNMENT);
}

void stapes_network_start(stapes_network *network, const stapes_model *model) {
    describe(network, model);
    stapes_network_reset(network);
}

stapes_status stapes_network_init(stapes_network **network, void *memory, size_t size,
                                  const stapes_model *model) {
    size_t needed = stapes_network_size(model);
    stapes_status status = stapes_check_memory(memory, size, needed);
    if (status != STAPES_OK) return status;
    *network = memset(memory, 0, needed);
    stapes_network_start(*network, model);
    return STAPES_OK;
}

void stapes_network_reset(stapes_network *network) { PASS(network, reset)(network); }

int8_t stapes_network_run(stapes_network *network, const int8_t *features) {
    PASS(network, run)(network, features);
    return *stapes_at(network, network->newest[network->layers]);
}

int8_t stapes_network_settled(const stapes_network *network) {
    const int8_t *logits = (const int8_t *)network + network->newest[network->layers];
    return logits[network->rows.to[network->layers - 1].channels > 1];
}

int8_t stapes_network_second_look(const stapes_network *network) {
    const int8_t *logits = (const int8_t *)network + network->newest[network->layers];
    return logits[network->rows.to[network->layers - 1].channels - 1];
}
