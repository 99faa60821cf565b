/* What the always-on loop needs from a product. Replace host_board.c with your own. */
#ifndef BOARD_H
#define BOARD_H

#include <stddef.h>
#include <stdint.h>

/* Starts circular DMA of 16 kHz mono audio into `buffer`. Call microphone_half_filled() from both
 * the half-transfer and the transfer-complete interrupt. */
void board_start_microphone(volatile int16_t *buffer, size_t samples);
void microphone_half_filled(void);

/* Waits for an interrupt, but not if one has come since the last call: WFE on a Cortex-M, or a
 * semaphore under an RTOS. Returns 0 to stop listening. */
int board_sleep(void);

/* The application: a keyword spotter, a codec or a radio. Each utterance is a start, its audio in
 * order from that sample on, and an end. The audio runs on through the pause that proved the end.
 * What was said before the start was announced comes from the ring, and has nothing above 4 kHz. */
void speech_started(uint64_t sample);
void speech_audio(const int16_t *samples, size_t count);
void speech_ended(uint64_t sample);

#endif
