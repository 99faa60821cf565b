/* Lays a model's tensors out in the state, and runs its layers in order.
 *
 * A tensor is [frames][width] int8. In a window model its frames are the window's. In a streaming
 * model it has one, unless a depthwise layer reads it: then it is a ring of that layer's reach. */
#include "stapes_layer.h"

#include <string.h>

#define READ_SLACK 16

typedef struct {
    uint32_t start; /* from the start of the state */
    uint16_t frames, newest;
} tensor;

struct stapes_network {
    STAPES_POINTER(const uint8_t) file;
    STAPES_POINTER(const stapes_layer_kernels) kernels;
    uint32_t offsets, unpacked, padding; /* where the scratch for taps, weights and zeros starts */
    uint16_t features;
    uint8_t layers, window;
    tensor tensors[];
};

#define IS_WINDOW(network) (STAPES_WITH_WINDOW && (!STAPES_WITH_STREAMING || (network)->window))

static uint32_t larger(uint32_t a, uint32_t b) { return a > b ? a : b; }

/* Returns the state's size, and writes the layout to `network` unless that is NULL. Rings and
 * skipped-from tensors get room of their own. The others take turns in two shared buffers. */
static uint32_t plan(const stapes_model *model, stapes_network *network) {
    const stapes_row *rows = stapes_rows(model->bytes);
    uint32_t features = (uint32_t)stapes_frontend_features(&model->frontend);
    uint32_t frames = (uint32_t)stapes_frontend_frames(&model->frontend);
    uint32_t size = (uint32_t)(sizeof *network + (model->layers + 1) * sizeof(tensor));
    uint32_t shared[2] = {0, 0}, taps = 0, unpacked = 0, padding = 0;
    int window = STAPES_WITH_WINDOW && model->frontend.family == STAPES_WINDOW;

    for (uint32_t index = 0; index <= model->layers; index++) {
        uint32_t width = stapes_width(rows, features, index), held = frames, own = 0;
        const stapes_row *reader = &rows[index];
        if (index < model->layers) {
            stapes_layer layer;
            if (reader->kind == STAPES_DEPTHWISE) {
                taps = larger(taps, reader->argument);
                if (window) padding = larger(padding, width);
                else own = held = (reader->argument - 1u) * reader->dilation + 1;
            }
            if (reader->kind == STAPES_MEAN) frames = 1;
            if (STAPES_WITH_INT4 && reader->bits == 4) {
                stapes_measure_layer(&layer, rows, features, index);
                unpacked = larger(unpacked, layer.weight_count);
            }
        }
        for (; reader < rows + model->layers; reader++)
            if (stapes_has_skip(reader) && reader->argument == index) own = 1;
        if (network) {
            network->tensors[index].start = own ? size : 0;
            network->tensors[index].frames = (uint16_t)held;
        }
        if (own) size += held * width;
        else shared[index & 1] = larger(shared[index & 1], held * width);
    }
    if (network) {
        for (uint32_t index = 0; index <= model->layers; index++)
            if (network->tensors[index].start == 0)
                network->tensors[index].start = size + (index & 1) * shared[0];
        network->offsets = size + shared[0] + shared[1];
        network->unpacked = network->offsets + 4 * taps;
        network->padding = network->unpacked + unpacked;
        network->features = (uint16_t)features;
        network->window = (uint8_t)window;
    }
    size += shared[0] + shared[1] + 4 * taps + unpacked + padding + READ_SLACK;
    return STAPES_ROUND_UP(size, STAPES_STATE_ALIGNMENT);
}

static const stapes_layer_kernels *choose(stapes_kernels kernels) {
#if STAPES_DSP
    (void)kernels;
    return &stapes_dsp_layers;
#else
    return STAPES_CHOOSE(kernels, layers);
#endif
}

size_t stapes_network_size(const stapes_model *model) { return plan(model, NULL); }

stapes_status stapes_network_init(stapes_network **network, void *memory, size_t size,
                                  const stapes_model *model) {
    size_t needed = stapes_network_size(model);
    stapes_status status = stapes_check_memory(memory, size, needed);
    if (status != STAPES_OK) return status;
    *network = memset(memory, 0, needed);
    plan(model, *network);
    (*network)->file.to = model->bytes;
    (*network)->kernels.to = choose(model->kernels);
    (*network)->layers = (uint8_t)model->layers;
    stapes_network_reset(*network);
    return STAPES_OK;
}

void stapes_network_reset(stapes_network *network) {
    const stapes_row *rows = stapes_rows(network->file.to);
    for (uint32_t index = 0; index <= network->layers; index++) {
        tensor *t = &network->tensors[index];
        t->newest = 0;
        memset((int8_t *)network + t->start, index ? rows[index - 1].zero_point : 0,
               t->frames * stapes_width(rows, network->features, index));
    }
}

/* Points `layer` at its arrays, and returns the start of the next layer's. */
STAPES_INLINE const uint8_t *open_layer(stapes_network *network, const stapes_row *rows,
                                        uint32_t index, const uint8_t *data, stapes_layer *layer) {
    uint32_t weight_bytes = stapes_measure_layer(layer, rows, network->features, index);
    layer->zero_point = rows[index].zero_point;
    layer->bias = (const stapes_i32 *)(const void *)data;
    data += 4 * layer->width;
    layer->weights = (const int8_t *)data;
#if STAPES_WITH_INT4
    if (rows[index].bits == 4) {
        int8_t *unpacked = (int8_t *)network + network->unpacked;
        stapes_int4_unpack(data, layer->weight_count, unpacked);
        layer->weights = unpacked;
    }
#endif
    data += weight_bytes;
    layer->added = NULL;
    if (rows[index].kind == STAPES_ADD_SKIP) {
        layer->added = (const int8_t *)data;
        data += layer->width;
    }
    layer->scales = data;
    return data + 2 * layer->width;
}

STAPES_INLINE int8_t *newest_frame(stapes_network *network, uint32_t index, uint32_t width) {
    const tensor *t = &network->tensors[index];
    return (int8_t *)network + t->start + t->newest * width;
}

/* Turns a ring, so that its oldest frame is the one to write. */
STAPES_INLINE int8_t *next_frame(stapes_network *network, uint32_t index, uint32_t width) {
    tensor *t = &network->tensors[index];
    t->newest = (uint16_t)(t->newest + 1 == t->frames ? 0 : t->newest + 1);
    return newest_frame(network, index, width);
}

static int8_t run_streaming(stapes_network *network, const int8_t *features) {
    const stapes_row *rows = stapes_rows(network->file.to);
    const uint8_t *data = network->file.to + sizeof(stapes_header);
    uint32_t *offsets = (uint32_t *)(void *)((int8_t *)network + network->offsets);
    int8_t *input = next_frame(network, 0, stapes_width(rows, network->features, 0));

    memcpy(input, features, network->features);
    for (uint32_t index = 0; index < network->layers; index++) {
        const stapes_row *row = &rows[index];
        stapes_layer layer;
        int8_t *output;
        data = open_layer(network, rows, index, data, &layer);
        output = next_frame(network, index + 1, layer.width);
        if (row->kind == STAPES_DEPTHWISE) {
            const tensor *ring = &network->tensors[index];
            uint32_t frame = ring->newest + 1u;
            for (uint32_t tap = 0; tap < row->argument; tap++, frame += row->dilation) {
                if (frame >= ring->frames) frame -= ring->frames;
                offsets[tap] = ring->start + frame * layer.width;
            }
            network->kernels.to->depthwise(&layer, (int8_t *)network, offsets, row->argument,
                                           output);
        } else {
            const int8_t *skip = NULL;
            if (row->kind != STAPES_POINTWISE)
                skip = newest_frame(network, row->argument,
                                    layer.added ? layer.width : layer.skip_width);
            network->kernels.to->pointwise(&layer, input, skip, output);
        }
        input = output;
    }
    return *input;
}

static void mean(const stapes_layer *layer, const int8_t *input, uint32_t frames, int8_t *output) {
    for (uint32_t c = 0; c < layer->width; c++) {
        int32_t total = 0;
        for (uint32_t frame = 0; frame < frames; frame++) total += input[frame * layer->width + c];
        output[c] = stapes_requantize((uint32_t)total + (uint32_t)layer->bias[c], layer->scales[c],
                                      layer->scales[layer->width + c], layer->zero_point);
    }
}

static void centred_depthwise(stapes_network *network, const stapes_layer *layer,
                              const stapes_row *row, const tensor *input, int8_t *output) {
    uint32_t *offsets = (uint32_t *)(void *)((int8_t *)network + network->offsets);
    uint32_t before = (uint32_t)((row->argument - 1) * row->dilation) / 2;
    for (uint32_t frame = 0; frame < input->frames; frame++, output += layer->width) {
        uint32_t at = frame - before; /* wraps to a large number before the first frame */
        for (uint32_t tap = 0; tap < row->argument; tap++, at += row->dilation)
            offsets[tap] = at < input->frames ? input->start + at * layer->width : network->padding;
        network->kernels.to->depthwise(layer, (int8_t *)network, offsets, row->argument, output);
    }
}

static int8_t run_window(stapes_network *network, const int8_t *features) {
    const stapes_row *rows = stapes_rows(network->file.to);
    const uint8_t *data = network->file.to + sizeof(stapes_header);
    int8_t *arena = (int8_t *)network;
    const tensor *tensors = network->tensors;

    memcpy(arena + tensors->start, features, (size_t)tensors->frames * network->features);
    for (uint32_t index = 0; index < network->layers; index++) {
        const stapes_row *row = &rows[index];
        const int8_t *input = arena + tensors[index].start;
        int8_t *output = arena + tensors[index + 1].start;
        stapes_layer layer;
        data = open_layer(network, rows, index, data, &layer);
        if (row->kind == STAPES_MEAN) {
            mean(&layer, input, tensors[index].frames, output);
        } else if (row->kind == STAPES_DEPTHWISE) {
            memset(arena + network->padding, index ? row[-1].zero_point : 0, layer.width);
            centred_depthwise(network, &layer, row, &tensors[index], output);
        } else {
            const int8_t *skip = arena + tensors[stapes_has_skip(row) ? row->argument : 0].start;
            uint32_t skip_width = layer.added ? layer.width : layer.skip_width;
            for (uint32_t frame = 0; frame < tensors[index].frames; frame++)
                network->kernels.to->pointwise(&layer, input + frame * layer.input_width,
                                               skip + frame * skip_width,
                                               output + frame * layer.width);
        }
    }
    return arena[tensors[network->layers].start];
}

int8_t stapes_network_run(stapes_network *network, const int8_t *features) {
    return IS_WINDOW(network) ? run_window(network, features) : run_streaming(network, features);
}
