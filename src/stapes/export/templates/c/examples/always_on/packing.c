#include "packing.h"

#define RUNS (BLOCK_SAMPLES / RUN_SAMPLES)
#define CODES (RUN_SAMPLES / 2)

void pack(const int16_t samples[BLOCK_SAMPLES], packed_block *packed)
{
    int32_t heard = packed->first = samples[0]; /* what unpack() will have reached */
    int32_t odd = 2 * samples[0] - samples[1];  /* stands for the sample before the block */
    for (int run = 0; run < RUNS; run++) {
        int32_t means[CODES], before = heard, widest = 0, shift = 0, half;
        uint32_t codes = 0;
        for (int i = 0; i < CODES; i++, samples += 2) {
            int32_t mean = (odd + 2 * samples[0] + samples[1]) >> 2, change = mean - before;
            widest |= change ^ (change >> 31);
            before = means[i] = mean;
            odd = samples[1];
        }
        while (widest >> shift > 7) shift++;
        half = 1 << shift >> 1;
        packed->runs[run].shift = (uint8_t)shift;
        for (int i = 0; i < CODES; i++) {
            int32_t code = (means[i] - heard + half) >> shift;
            code = code > 7 ? 7 : code < -8 ? -8 : code;
            heard += code * (1 << shift);
            codes = codes << 4 | (uint32_t)(code + 8);
            packed->runs[run].codes[i / 2] = (uint8_t)codes;
        }
    }
}

void unpack(const packed_block *packed, int16_t samples[BLOCK_SAMPLES])
{
    int32_t heard = packed->first;
    for (int n = 0; n < BLOCK_SAMPLES / 2; n++) {
        int run = n / CODES, code = packed->runs[run].codes[n % CODES / 2] >> (n % 2 ? 0 : 4) & 15;
        int32_t mean;
        heard += (code - 8) * (1 << packed->runs[run].shift);
        mean = heard > INT16_MAX ? INT16_MAX : heard < INT16_MIN ? INT16_MIN : heard;
        if (n > 0) samples[2 * n - 1] = (int16_t)((samples[2 * n - 1] + mean) >> 1);
        samples[2 * n] = samples[2 * n + 1] = (int16_t)mean;
    }
}
