/* Listens for ever, and hands each utterance to the application from its first sample. With the
 * model tiny, it fits a part with 16 KB of RAM.
 *
 * A start is announced some time after the speech began, so the newest audio is packed into a ring.
 * The work for one step is done in one call, which must end before the DMA has filled another half.
 * A half is therefore at least one step long.
 */
#include "board.h"
#include "packing.h"
#include "stapes_vad.h"

#define HALF_BLOCKS ((STAPES_STEP_SAMPLES + BLOCK_SAMPLES - 1) / BLOCK_SAMPLES)
/* This suits the exported settings. If you configure others, use STAPES_PRE_ROLL_FOR(). */
#define RING_BLOCKS (STAPES_PRE_ROLL_SAMPLES / BLOCK_SAMPLES + 2)

static volatile int16_t dma_buffer[2 * HALF_BLOCKS * BLOCK_SAMPLES];
static volatile uint32_t halves_filled;

static stapes_memory memory;
static packed_block ring[RING_BLOCKS];
static unsigned newest; /* in the ring */
static uint64_t now;    /* samples since the start, lost ones included */
static int in_speech;

void microphone_half_filled(void) { halves_filled++; }

/* Starts an utterance, and sends what the ring holds of it. */
static void start_from(uint64_t sample)
{
    uint32_t left = RING_BLOCKS * BLOCK_SAMPLES;
    if (now - sample < left) left = (uint32_t)(now - sample);
    speech_started(now - left);
    while (left > 0) {
        int16_t samples[BLOCK_SAMPLES];
        uint32_t age = (left - 1) / BLOCK_SAMPLES, count = left - age * BLOCK_SAMPLES;
        unpack(&ring[(newest + RING_BLOCKS - age) % RING_BLOCKS], samples);
        speech_audio(samples + BLOCK_SAMPLES - count, count);
        left -= count;
    }
}

static void act_on(const stapes_result *result)
{
    for (int i = 0; i < result->event_count; i++) {
        in_speech = result->events[i].kind == STAPES_START;
        if (in_speech) start_from(result->events[i].sample);
        else speech_ended(result->events[i].sample);
    }
}

/* Takes a block of the DMA's half number `half`. It is lost if the DMA has come round again. */
static void take_block(stapes_detector *detector, uint32_t half, unsigned block)
{
    const volatile int16_t *filled = dma_buffer + (half % 2 * HALF_BLOCKS + block) * BLOCK_SAMPLES;
    static int16_t samples[BLOCK_SAMPLES];
    stapes_result result;
    int lost;

    for (size_t i = 0; i < BLOCK_SAMPLES; i++) samples[i] = filled[i];
    lost = halves_filled - half > 1;
    for (size_t i = 0; lost && i < BLOCK_SAMPLES; i++) samples[i] = 0;

    now += BLOCK_SAMPLES;
    if (++newest == RING_BLOCKS) newest = 0;
    pack(samples, &ring[newest]);
    if (in_speech) speech_audio(samples, BLOCK_SAMPLES);

    if (lost) {
        stapes_detector_drop(detector, BLOCK_SAMPLES, &result);
        act_on(&result);
        return;
    }
    for (size_t done = 0; done < BLOCK_SAMPLES;) {
        done += stapes_detector_push(detector, samples + done, BLOCK_SAMPLES - done, &result);
        act_on(&result);
    }
}

int main(void)
{
    stapes_detector *detector;
    stapes_result result;

    if (stapes_start(&detector, &memory) != STAPES_OK) return 1;
    board_start_microphone(dma_buffer, sizeof dma_buffer / sizeof *dma_buffer);
    for (uint32_t half = 0; board_sleep();) {
        for (; half != halves_filled; half++)
            for (unsigned block = 0; block < HALF_BLOCKS; block++) take_block(detector, half, block);
    }
    stapes_detector_flush(detector, &result);
    act_on(&result);
    return 0;
}
