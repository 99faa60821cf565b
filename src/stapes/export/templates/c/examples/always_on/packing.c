#include "packing.h"

#define RUNS (BLOCK_SAMPLES / RUN_SAMPLES)
#define CODES (RUN_SAMPLES / 2)

void pack(const int16_t samples[BLOCK_SAMPLES], packed_block *packed)
{
    int32_t heard = packed->first = samples[0]; /* what unpack() will have reached */
    for (int run = 0; run < RUNS; run++) {
        int32_t means[CODES], before = heard, widest = 0, shift = 0, half;
        uint32_t codes = 0;
        for (int i = 0; i < CODES; i++, samples += 2) {
            int32_t mean = means[i] = (samples[0] + samples[1]) >> 1, change = mean - before;
            widest |= change ^ (change >> 31);
            before = mean;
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
    int32_t heard = packed->first, before = packed->first;
    for (int n = 0; n < BLOCK_SAMPLES / 2; n++) {
        int run = n / CODES, code = packed->runs[run].codes[n % CODES / 2] >> (n % 2 ? 0 : 4) & 15;
        int32_t mean;
        heard += (code - 8) * (1 << packed->runs[run].shift);
        mean = heard > INT16_MAX ? INT16_MAX : heard < INT16_MIN ? INT16_MIN : heard;
        /* A mean lies between its two samples, so each is a quarter of the way to the next mean. */
        if (n > 0) samples[2 * n - 1] = (int16_t)((3 * before + mean + 2) >> 2);
        samples[2 * n] = (int16_t)(n > 0 ? (before + 3 * mean + 2) >> 2 : before);
        before = mean;
    }
    samples[BLOCK_SAMPLES - 1] = (int16_t)before;
}
