/* From the 32-bit words of an I2S microphone at 16 kHz to speech events, on any board. */
#ifndef LISTENER_H
#define LISTENER_H

#include <stddef.h>
#include <stdint.h>

#define LISTENER_RATE 16000
#define LISTENER_BLOCK 256 /* frames */

/* Returns 0 if it fails. */
int listener_start(void);

/* Takes one block: every `stride`th word, from the first. Prints each start and end of speech. */
void listener_hear(const volatile int32_t *words, size_t stride);

/* Tells of blocks that were lost, so that later times stay true. */
void listener_lose(uint32_t blocks);

/* The board's own: called when speech starts or ends. */
void show_speech(int speaking);

#endif
