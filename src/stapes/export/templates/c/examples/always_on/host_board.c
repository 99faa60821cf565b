/* A computer in place of a board. The microphone is raw 16-bit audio on standard input, utterances
 * go to standard output, and their times to standard error:
 *
 *     arecord -q -t raw -f S16_LE -r 16000 | build/always_on > speech.raw
 */
#include <inttypes.h>
#include <stdio.h>

#include "board.h"

static volatile int16_t *dma;
static size_t dma_samples, dma_position, utterance_samples;

void board_start_microphone(volatile int16_t *buffer, size_t samples)
{
    dma = buffer;
    dma_samples = samples;
}

int board_sleep(void)
{
    for (size_t i = 0; i < dma_samples / 2; i++) {
        int16_t sample;
        if (fread(&sample, sizeof sample, 1, stdin) != 1) return 0;
        dma[dma_position++] = sample;
    }
    dma_position %= dma_samples;
    microphone_half_filled();
    return 1;
}

void speech_started(uint64_t sample)
{
    utterance_samples = 0;
    fprintf(stderr, "start %" PRIu64 "\n", sample);
}

void speech_audio(const int16_t *samples, size_t count)
{
    utterance_samples += fwrite(samples, sizeof *samples, count, stdout);
}

void speech_ended(uint64_t sample)
{
    fprintf(stderr, "end %" PRIu64 " (%zu samples written)\n", sample, utterance_samples);
}
