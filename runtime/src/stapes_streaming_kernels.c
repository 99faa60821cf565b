/* The portable kernels of the streaming frontend. */
#include "stapes_streaming.h"

#include "stapes_pairs.h"

static int differences(const int16_t *samples, int32_t before, uint32_t count, int16_t *out) {
    const int16_t *end = samples + count;
    int32_t marks = before + STAPES_LOUD;
    do {
        int32_t sample = *samples++;
        *out++ = (int16_t)(sample - before);
        marks |= sample + STAPES_LOUD;
        before = sample;
    } while (samples != end);
    return (uint32_t)marks >= 2 * STAPES_LOUD;
}

static void energies(const int16_t *step, uint64_t out[4]) {
    const stapes_u32 *pairs = (const stapes_u32 *)(const void *)step;
    for (uint64_t *last = out + 4; out != last; out++) {
        const stapes_u32 *end = pairs + STAPES_STEP / 8;
        uint64_t energy = 0;
        do energy = stapes_add_squares(pairs[1], stapes_add_squares(pairs[0], energy));
        while ((pairs += 2) != end);
        *out = energy;
    }
}

const stapes_streaming_kernels stapes_portable_streaming = {differences, energies};
