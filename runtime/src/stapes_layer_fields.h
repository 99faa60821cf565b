/* What the Cortex-M layer kernels share. Each is one routine in assembly, for both kinds of layer.
 */
#ifndef STAPES_LAYER_FIELDS_H
#define STAPES_LAYER_FIELDS_H

#include "stapes_assembly.h"
#include "stapes_layer.h"

#if STAPES_DSP || STAPES_THUMB1

/* The fields of a stapes_layer, from r0. */
#define BIAS "[r0, #0]\n"
#define WEIGHTS "[r0, #4]\n"
#define ADDED "[r0, #8]\n"
#define SCALES "[r0, #12]\n"
#define WIDTH "[r0, #16]\n"
#define INPUT_WIDTH "[r0, #20]\n"
#define SKIP_WIDTH "[r0, #24]\n"
#define ZERO_POINT "[r0, #32]\n"
typedef char stapes_fields_are_as_above[offsetof(stapes_layer, zero_point) == 32 ? 1 : -1];

/* A depthwise layer if there are taps: `other` is then their offsets, and otherwise the skip. */
#define STAPES_FOUR_CHANNELS_AT_A_TIME                                                             \
    STAPES_NAKED void stapes_run_layer(                                                            \
        STAPES_UNUSED const stapes_layer *layer, STAPES_UNUSED const int8_t *input,                \
        STAPES_UNUSED const void *other, STAPES_UNUSED int8_t *output,                             \
        STAPES_UNUSED uint32_t taps)

#endif
#endif
