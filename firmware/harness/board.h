/* What the harness needs from a processor. */
#ifndef BOARD_H
#define BOARD_H

#include <stdint.h>

/* A free-running count, of which the low 24 bits are valid. */
uint32_t board_ticks(void);
#define BOARD_TICK_MASK 0xFFFFFFu

/* Runs exactly two instructions a round. */
void board_spin(uint32_t rounds);

/* The caller's stack pointer. */
uint32_t *board_stack_pointer(void);

/* Asks the emulator for a service, by Arm's semihosting convention, which RISC-V shares. */
int32_t board_semihost(uint32_t operation, const void *argument);

/* The start-up code calls these. */
void harness_main(void);
void harness_fault(void);

#endif
