/* Listens for ever, and hands each utterance to the application from its first sample.
 *
 * A start is announced some time after the speech began, so the newest audio is kept in a ring.
 * The work for one step is done in one call, which must end before the DMA has filled another half.
 * A half is therefore one step long.
 */
#include "board.h"
#include "stapes_vad.h"

#define HALF_SAMPLES STAPES_STEP_SAMPLES
/* If you change the settings, use STAPES_PRE_ROLL_FOR(). A shorter ring can clip the first word. */
#define RING_HALVES (STAPES_PRE_ROLL_SAMPLES / HALF_SAMPLES + 1)
#define RING_SAMPLES (RING_HALVES * HALF_SAMPLES)

static volatile int16_t dma_buffer[2 * HALF_SAMPLES];
static volatile uint32_t halves_filled;

static stapes_memory memory;
static int16_t ring[RING_SAMPLES];
static uint64_t now;  /* samples since the start, lost ones included */
static uint64_t sent; /* the application has this utterance up to here */
static int in_speech;

void microphone_half_filled(void) { halves_filled++; }

static void send_audio(void)
{
    while (sent < now) {
        size_t at = (size_t)(sent % RING_SAMPLES), count = (size_t)(now - sent);
        if (count > RING_SAMPLES - at) count = RING_SAMPLES - at;
        speech_audio(ring + at, count);
        sent += count;
    }
}

static void act_on(const stapes_result *result)
{
    if (in_speech) send_audio();
    for (int i = 0; i < result->event_count; i++) {
        uint64_t sample = result->events[i].sample;
        in_speech = result->events[i].kind == STAPES_START;
        if (in_speech) {
            sent = now - sample > RING_SAMPLES ? now - RING_SAMPLES : sample;
            speech_started(sent);
            send_audio();
        } else {
            speech_ended(sample);
        }
    }
}

/* Takes the DMA's half number `index`. If the DMA has come round to it again, it is lost. */
static void take_half(stapes_detector *detector, uint32_t index)
{
    const volatile int16_t *half = dma_buffer + index % 2 * HALF_SAMPLES;
    int16_t *slot = ring + now % RING_SAMPLES;
    stapes_result result;

    for (size_t i = 0; i < HALF_SAMPLES; i++) slot[i] = half[i];
    now += HALF_SAMPLES;
    if (halves_filled - index > 1) {
        for (size_t i = 0; i < HALF_SAMPLES; i++) slot[i] = 0;
        stapes_detector_drop(detector, HALF_SAMPLES, &result);
        act_on(&result);
        return;
    }
    for (size_t done = 0; done < HALF_SAMPLES;) {
        done += stapes_detector_push(detector, slot + done, HALF_SAMPLES - done, &result);
        act_on(&result);
    }
}

int main(void)
{
    stapes_detector *detector;
    stapes_result result;
    uint32_t halves_taken = 0;

    if (stapes_start(&detector, &memory) != STAPES_OK) return 1;
    board_start_microphone(dma_buffer, 2 * HALF_SAMPLES);
    while (board_sleep()) {
        while (halves_taken != halves_filled) take_half(detector, halves_taken++);
    }
    stapes_detector_flush(detector, &result);
    act_on(&result);
    return 0;
}
