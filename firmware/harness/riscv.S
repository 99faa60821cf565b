/* board.h for RV32 in machine mode. A tick is one retired instruction. */
    .option arch, +zicsr
    .global reset, board_ticks, board_spin, board_stack_pointer, board_semihost

    .section .vectors, "ax"
reset:
    la sp, stack_top
    la t0, trap
    csrw mtvec, t0
    j harness_main

    .balign 4
trap:
    j harness_fault

    .text
board_ticks:
    csrr a0, minstret
    ret

board_spin:
    addi a0, a0, -1
    bnez a0, board_spin
    ret

board_stack_pointer:
    mv a0, sp
    ret

/* The emulator knows the request by these three instructions, uncompressed and within one page. */
    .balign 16
    .option norvc
board_semihost:
    slli zero, zero, 0x1F
    ebreak
    srai zero, zero, 7
    ret
