/* How a harness reads the host's audio.raw and writes records.bin, and how it counts.
 *
 * A record is five 32-bit words: a tag and four values. A harness neither divides nor calls the C
 * library, so every helper in the binary is there for the engine.
 */
#ifndef HOST_H
#define HOST_H

#include <stddef.h>

#include "board.h"

enum { RECORD_STEP, RECORD_EVENT, RECORD_SUMMARY };
enum { SYS_OPEN = 1, SYS_WRITE = 5, SYS_READ = 6, SYS_EXIT = 0x18 };
enum { MODE_READ = 1, MODE_WRITE = 5 };
enum { EXIT_DONE = 0x20026, EXIT_FAULT = 0x20023 };

#define STACK_PAINT 0xC5A3E917u

extern const uint8_t detector_start[], detector_end[];
extern uint32_t stack_bottom[];

static int32_t audio_file, records_file;
static uint32_t spin_ticks, *stack_start;

void harness_fault(void) { board_semihost(SYS_EXIT, (const void *)EXIT_FAULT); }

static int32_t host_call(uint32_t operation, uintptr_t first, uintptr_t second, uintptr_t third)
{
    const uintptr_t arguments[] = {first, second, third};
    return board_semihost(operation, arguments);
}

#define OPEN(name, mode) host_call(SYS_OPEN, (uintptr_t)(name), mode, sizeof(name) - 1)

/* Returns the bytes read. */
static size_t read_audio(void *block, size_t size)
{
    return size - (size_t)host_call(SYS_READ, audio_file, (uintptr_t)block, size);
}

static void record(uint32_t tag, uint32_t a, uint32_t b, uint32_t c, uint32_t d)
{
    const uint32_t words[] = {tag, a, b, c, d};
    host_call(SYS_WRITE, records_file, (uintptr_t)words, sizeof words);
}

static uint32_t ticks_since(uint32_t start) { return (board_ticks() - start) & BOARD_TICK_MASK; }

/* Paints the stack below the caller's frame, opens the files, and times a known loop. */
static inline __attribute__((always_inline)) void begin(void)
{
    uint32_t start;
    stack_start = board_stack_pointer();
    for (volatile uint32_t *word = stack_bottom; word < stack_start; word++) *word = STACK_PAINT;
    audio_file = OPEN("audio.raw", MODE_READ);
    records_file = OPEN("records.bin", MODE_WRITE);
    if (audio_file < 0 || records_file < 0) harness_fault();
    start = board_ticks();
    board_spin(SPIN_INSTRUCTIONS / 2);
    spin_ticks = ticks_since(start);
}

static void finish(size_t state_bytes)
{
    volatile uint32_t *word = stack_bottom;
    while (*word == STACK_PAINT) word++;
    if (word == stack_bottom) harness_fault();
    record(RECORD_SUMMARY, (uintptr_t)detector_end - (uintptr_t)detector_start, state_bytes,
           (uintptr_t)stack_start - (uintptr_t)word, spin_ticks);
    board_semihost(SYS_EXIT, (const void *)EXIT_DONE);
}

#endif
