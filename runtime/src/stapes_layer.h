/* A model file's layers, as src/stapes/model_file/README.md lays them out, and the kernels that run
 * them. */
#ifndef STAPES_LAYER_H
#define STAPES_LAYER_H

#include "stapes_platform.h"

typedef struct STAPES_MAY_ALIAS {
    uint32_t magic;
    uint16_t version, layers;
    uint32_t size, parameters;
    uint16_t frontend, bands, step_samples, context_samples;
    uint16_t features; /* format 1 has none of the fields from here on */
    uint8_t causal, settled_steps;
    uint8_t second_look_steps, second_look_weight; /* and format 2 none from here on */
    uint16_t min_evidence;
} stapes_header;

enum { STAPES_POINTWISE, STAPES_ADD_SKIP, STAPES_DENSE_SKIP, STAPES_DEPTHWISE, STAPES_MEAN };

typedef struct STAPES_MAY_ALIAS {
    uint16_t channels, dilation;
    uint8_t kind, bits;
    uint8_t argument; /* the tensor to skip from, or a depthwise layer's taps */
    int8_t zero_point;
} stapes_row;

#define STAPES_READ_SLACK 16

/* One layer, ready for a kernel. Widths are channel counts rounded up to a multiple of four.
 * Kernels may read STAPES_READ_SLACK bytes past any of its arrays, and past a tensor. */
typedef struct {
    const stapes_i32 *bias; /* with the inputs' zero points folded in */
    const int8_t *weights;  /* -127..127: [inputs / 4][width][4], or [taps][width] */
    const int8_t *added;    /* [width] weights on the skip's own channels, or NULL */
    const uint8_t *scales;  /* [width] multipliers, then [width] shifts of 0..30 */
    uint32_t width, input_width;
    uint32_t skip_width; /* of a dense skip, whose weights follow the others; else 0 */
    uint32_t weight_count;
    int32_t zero_point;
} stapes_layer;

STAPES_INLINE uint32_t stapes_larger(uint32_t a, uint32_t b) { return a > b ? a : b; }

STAPES_INLINE const uint8_t *stapes_arrays(const uint8_t *file) {
    const stapes_header *header = (const stapes_header *)(const void *)file;
    /* Each format has added four bytes. */
    return file + offsetof(stapes_header, features) + 4 * (header->version - 1u);
}

STAPES_INLINE const stapes_row *stapes_rows(const uint8_t *file) {
    const stapes_header *header = (const stapes_header *)(const void *)file;
    return (const stapes_row *)(const void *)(file + header->size - 4) - header->layers;
}

STAPES_INLINE uint32_t stapes_channels(const stapes_row *rows, uint32_t features, uint32_t tensor) {
    return tensor == 0 ? features : rows[tensor - 1].channels;
}

STAPES_INLINE uint32_t stapes_width(const stapes_row *rows, uint32_t features, uint32_t tensor) {
    return STAPES_ROUND_UP(stapes_channels(rows, features, tensor), 4u);
}

STAPES_INLINE int stapes_zero_point(const stapes_row *rows, uint32_t tensor) {
    return tensor == 0 ? 0 : rows[tensor - 1].zero_point;
}

/* Frames from a depthwise layer's oldest tap to its newest. */
STAPES_INLINE uint32_t stapes_reach(const stapes_row *row) {
    return (row->argument - 1u) * row->dilation;
}

STAPES_INLINE int stapes_has_skip(const stapes_row *row) {
    return row->kind == STAPES_ADD_SKIP || row->kind == STAPES_DENSE_SKIP;
}

/* Fills in the layer's widths and counts, and returns the bytes that its weights take. */
STAPES_INLINE uint32_t stapes_measure_layer(stapes_layer *layer, const stapes_row *rows,
                                            uint32_t features, uint32_t index) {
    const stapes_row *row = &rows[index];
    layer->width = STAPES_ROUND_UP(row->channels, 4u);
    layer->input_width = stapes_width(rows, features, index);
    layer->skip_width = STAPES_WITH_DENSE && row->kind == STAPES_DENSE_SKIP
                            ? stapes_width(rows, features, row->argument)
                            : 0;
    layer->weight_count =
        layer->width *
        (row->kind >= STAPES_DEPTHWISE ? row->argument : layer->input_width + layer->skip_width);
    if (STAPES_WITH_INT4 && row->bits == 4) return STAPES_ROUND_UP(layer->weight_count / 2, 4u);
    return layer->weight_count;
}

/* TFLite's double rounding. The writer of a file makes sure that the product fits. In any other
 * file it wraps, the same way in every kernel. */
STAPES_INLINE int8_t stapes_requantize(uint32_t total, uint32_t multiplier, uint32_t shift,
                                       int32_t zero_point) {
    int32_t high = (int32_t)(total * multiplier + 128) >> 8;
    return stapes_saturate8(((((2 * high + (high >> 31)) >> shift) + 1) >> 1) + zero_point);
}

typedef struct {
    void (*pointwise)(const stapes_layer *layer, const int8_t *input, const int8_t *skip,
                      int8_t *output);
    /* Tap i reads the frame at arena + offsets[i]. */
    void (*depthwise)(const stapes_layer *layer, const int8_t *arena, const uint32_t *offsets,
                      uint32_t taps, int8_t *output);
} stapes_layer_kernels;

extern const stapes_layer_kernels stapes_portable_layers, stapes_avx2_layers, stapes_neon_layers,
    stapes_wasm_layers;

/* The same for `frames` frames that lie end to end, in every input and in the output. */
typedef struct {
    void (*pointwise)(const stapes_layer *layer, const int8_t *input, const int8_t *skip,
                      int8_t *output, size_t frames);
    void (*depthwise)(const stapes_layer *layer, const int8_t *arena, const uint32_t *offsets,
                      uint32_t taps, int8_t *output, size_t frames);
} stapes_batch_kernels;

extern const stapes_batch_kernels stapes_avx2_batches;

/* A Cortex-M has one kernel and no table. Without taps, the layer is pointwise. */
void stapes_run_layer(const stapes_layer *layer, const int8_t *input, const void *skip_or_offsets,
                      int8_t *output, uint32_t taps);

/* Spreads `count` four-bit weights, low half first, to a byte each. */
void stapes_int4_unpack(const uint8_t *packed, uint32_t count, int8_t *weights);

#endif
