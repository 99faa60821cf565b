/* What an instrumented build calls. Each routine spoils every register that it may. */
    .syntax unified
    .thumb
    .text

    .irp name, __cyg_profile_func_enter, __cyg_profile_func_exit, __sanitizer_cov_trace_pc
    .global \name
    .thumb_func
\name:
    .endr
    movs r0, #1
    movs r1, #1
    movs r2, #1
    movs r3, #1
    mov r12, r0
    bx lr

    .global __stack_chk_fail, __stack_chk_guard
    .thumb_func
__stack_chk_fail:
    bl harness_fault

    .balign 4
__stack_chk_guard:
    .word 0x0D0AFF00
