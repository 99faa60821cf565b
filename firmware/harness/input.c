/* Runs the input stage alone, 10 ms at a time, and writes its samples to samples.raw. RATE,
 * ENCODING and FRAME_BYTES come from the command line. At 16 kHz it only decodes. */
#include "host.h"
#include "stapes_input.h"

#define ROOM 256

static uint64_t memory[STAPES_INPUT_BYTES_TO_48KHZ / 8];
static uint32_t block[RATE / 100 * FRAME_BYTES / 4 + 1];
static int16_t samples[ROOM];

void harness_main(void)
{
    stapes_input_settings settings = stapes_input_defaults(RATE);
    const int resamples = RATE != STAPES_SAMPLE_RATE;
    stapes_input *input = NULL;
    int32_t output;

    begin();
    output = OPEN("samples.raw", MODE_WRITE);
    settings.encoding = ENCODING;
    if (resamples && stapes_input_init(&input, memory, sizeof memory, &settings)) harness_fault();

    for (size_t count; (count = read_audio(block, RATE / 100 * FRAME_BYTES) / FRAME_BYTES) > 0;) {
        for (const void *frames = block; count > 0;) {
            uint32_t start = board_ticks();
            size_t made = count;
            if (resamples) made = stapes_input_push(input, &frames, &count, samples, ROOM);
            else stapes_input_decode(&settings, frames, count, samples), count = 0;
            record(RECORD_STEP, 0, 0, 0, ticks_since(start));
            host_call(SYS_WRITE, output, (uintptr_t)samples, 2 * made);
        }
    }
    if (resamples)
        host_call(SYS_WRITE, output, (uintptr_t)samples, 2 * stapes_input_flush(input, samples));
    finish(resamples ? stapes_input_size(&settings) : 0);
}
