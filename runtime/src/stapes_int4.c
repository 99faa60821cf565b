/* Four-bit weights are spread to bytes one layer at a time, so that every kernel can run them. */
#include "stapes_layer.h"

void stapes_int4_unpack(const uint8_t *packed, uint32_t count, int8_t *weights) {
    for (size_t i = 0; i < count / 2; i++) {
        int byte = packed[i];
        weights[2 * i] = (int8_t)(((byte & 15) ^ 8) - 8);
        weights[2 * i + 1] = (int8_t)(((byte >> 4) ^ 8) - 8);
    }
}
