#include "listener.h"

#include <stdio.h>

#include "stapes_input.h"
#include "stapes_vad.h"

/* Up to 127. This suits talk at a metre from a microphone of -26 dBFS, such as the INMP441. Change
 * it until the peak that is printed for ordinary talk is between 2,000 and 20,000. */
#define GAIN 16

/* The offset is a mean over about 2^9 samples, which passes everything above 5 Hz. */
#define OFFSET_SHIFT 9

static stapes_memory memory;
static stapes_detector *detector;
static stapes_input_settings microphone;
static int32_t offset;
static int peak; /* since the last end */

int listener_start(void)
{
    microphone = stapes_input_defaults(LISTENER_RATE);
    microphone.encoding = STAPES_PCM32;
    microphone.gain = 2 * GAIN * STAPES_GAIN_ONE; /* centred() halves the words */
    return stapes_start(&detector, &memory) == STAPES_OK;
}

/* Takes away the microphone's DC offset, which the gain could lift to full scale. The result is
 * halved, so that it cannot overflow. */
static int32_t centred(int32_t word)
{
    int32_t sample = (word >> 1) - offset;
    offset += sample >> OFFSET_SHIFT;
    return sample;
}

static void report(const stapes_result *result)
{
    for (int i = 0; i < result->event_count; i++) {
        const stapes_event *event = &result->events[i];
        unsigned long seconds = (unsigned long)(event->sample / STAPES_SAMPLE_RATE);
        int milliseconds = (int)(event->sample % STAPES_SAMPLE_RATE * 1000 / STAPES_SAMPLE_RATE);
        show_speech(event->kind == STAPES_START);
        if (event->kind == STAPES_START) {
            printf("start %lu.%03d\n", seconds, milliseconds);
        } else {
            printf("end %lu.%03d, peak %d\n", seconds, milliseconds, peak);
            peak = 0;
        }
    }
}

void listener_hear(const volatile int32_t *words, size_t stride)
{
    static int32_t block[LISTENER_BLOCK];
    static int16_t samples[LISTENER_BLOCK];

    for (size_t i = 0; i < LISTENER_BLOCK; i++) block[i] = centred(words[i * stride]);
    stapes_input_decode(&microphone, block, LISTENER_BLOCK, samples);
    for (size_t i = 0; i < LISTENER_BLOCK; i++)
        if (samples[i] > peak) peak = samples[i];
    for (size_t done = 0; done < LISTENER_BLOCK;) {
        stapes_result result;
        done += stapes_detector_push(detector, samples + done, LISTENER_BLOCK - done, &result);
        report(&result);
    }
}

void listener_lose(uint32_t blocks)
{
    stapes_result result;
    stapes_detector_drop(detector, (uint64_t)blocks * LISTENER_BLOCK, &result);
    report(&result);
}
