/* board.h for every Cortex-M, in the instructions of the M0. Ticks are SysTick's. */
    .syntax unified
    .thumb

    .equ SYSTICK, 0xE000E010
    .equ CONTROL, 0
    .equ RELOAD, 4
    .equ CURRENT, 8
    .equ RUN_ON_CORE_CLOCK, 5

    .macro function name
    .global \name
    .thumb_func
\name:
    .endm

    .section .vectors, "a"
    .word stack_top, reset, harness_fault, harness_fault

    .text
function reset
    ldr r0, =SYSTICK
    ldr r1, =0xFFFFFF
    str r1, [r0, #RELOAD]
    str r1, [r0, #CURRENT]
    movs r1, #RUN_ON_CORE_CLOCK
    str r1, [r0, #CONTROL]
    bl harness_main

function board_ticks
    ldr r0, =SYSTICK
    ldr r0, [r0, #CURRENT]
    mvns r0, r0 /* SysTick counts down. */
    bx lr

function board_spin
    subs r0, #1
    bne board_spin
    bx lr

function board_stack_pointer
    mov r0, sp
    bx lr

function board_semihost
    bkpt 0xAB
    bx lr
