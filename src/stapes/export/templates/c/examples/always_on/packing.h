/* Packs a block of audio into a seventh of its size: 8 kHz, at about four bits a sample. It sounds
 * like a telephone line. If you have the RAM, make a packed block a plain copy. */
#ifndef PACKING_H
#define PACKING_H

#include <stdint.h>

#define BLOCK_SAMPLES 256
#define RUN_SAMPLES 32

/* Each four-bit code is a difference from the sample before, on the scale of its run. */
typedef struct {
    int16_t first;
    struct {
        uint8_t shift, codes[RUN_SAMPLES / 4];
    } runs[BLOCK_SAMPLES / RUN_SAMPLES];
} packed_block;

void pack(const int16_t samples[BLOCK_SAMPLES], packed_block *packed);
void unpack(const packed_block *packed, int16_t samples[BLOCK_SAMPLES]);

#endif
