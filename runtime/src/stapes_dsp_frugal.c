/* The busiest loops of stapes_frugal_kernels.c, with Arm's DSP extension. */
#include "stapes_fft.h"

#if STAPES_DSP && STAPES_WITH_FRUGAL
#include "stapes_frugal.h"
/* clang-format off */

#ifdef __ARM_FEATURE_UNALIGNED

/* Adds a pair of samples to the totals of the next three low samples. */
#define ADVANCE(pair)                                                                              \
    "   smlad   r4, " pair ", r9, r5\n"                                                            \
    "   smlatt  r5, " pair ", r9, r6\n"                                                            \
    "   sub     r6, lr, " pair ", asr #16\n"

/* One low sample. Saturating it to 15 bits sets the sticky Q flag if it is loud. */
#define SPLIT(before, pair)                                                                        \
    "   ldr     " pair ", [r0], #4\n"                                                              \
    "   sub     r4, r4, " pair ", asr #16\n"                                                       \
    "   ssat    r4, #16, r4, asr #5\n"                                                             \
    "   strh    r4, [r2], #2\n"                                                                    \
    "   sub     " before ", r4\n"                                                                  \
    "   smlalbb r10, r11, " before ", " before "\n"                                                \
    "   ssat    r4, #15, r4\n"                                                                     \
    ADVANCE(pair)

/* r4, r5, r6: the totals. r7, r8: two pairs, in turn. r9: 16 and 9. r10, r11: the high energy.
 * lr: 16, for rounding. Pairs need not be aligned. */
STAPES_NAKED void stapes_decimate(STAPES_DECIMATE_PARAMETERS) {
    __asm__("   .syntax unified\n"
            "   push    {r4-r11, lr}\n"
            "   ldrd    r10, r11, [r3]\n"
            "   mov     lr, #16\n"
            "   msr     APSR_nzcvq, lr\n"
            "   add     r9, lr, #9 << 16\n"
            "   ldrsh   r6, [r0, #-10]\n"
            "   rsb     r6, r6, #16\n"
            "   ldrsh   r7, [r0, #-6]\n"
            "   smlabt  r5, r7, r9, r6\n"
            "   rsb     r6, r7, #16\n"
            "   ldr     r7, [r0, #-4]\n"
            ADVANCE("r7")
            "   mov     r8, r7\n"
            "   adds    r1, #1\n"
            "   lsrs    r1, r1, #1\n"
            "   bcc     2f\n"
            "1:\n"
            SPLIT("r7", "r8")
            "2:\n"
            SPLIT("r8", "r7")
            "   subs    r1, #1\n"
            "   bne     1b\n"
            "   strd    r10, r11, [r3]\n"
            "   mrs     r0, APSR\n"
            "   ands    r0, #1 << 27\n"
            "   it      ne\n"
            "   strne   r0, [r3, #8]\n"
            "   pop     {r4-r11, pc}\n");
}

#endif

/* r1: the cosines, up which the frame's first quarter walks by r8, and the second down. r3: the
 * rounding half. r9: -1 and then 1. r10: a pair of 8192. r12: the end of the quarter. */
STAPES_NAKED void stapes_join_halves(STAPES_JOIN_HALVES_PARAMETERS) {
    __asm__("   .syntax unified\n"
            "   push    {r4-r10, lr}\n"
            "   movs    r3, #1\n"
            "   rsb     r9, r3, #0\n"
            "   lsls    r3, r3, r2\n"
            "   lsrs    r3, r3, #1\n"
            "   mov     r10, #0x20002000\n"
            "2: add     r12, r0, #128\n"
            "   sub     r8, r9, r9, lsl #1\n"
            "   add     r8, r8\n"
            "1: ldrh    r4, [r1]\n"
            "   ldrh    lr, [r1, r8]\n"
            "   add     r1, r1, r8, lsl #1\n"
            "   lsrs    r4, r4, #2\n"
            "   pkhbt   lr, r4, lr, lsl #14\n"
            "   mla     lr, lr, r9, r10\n" /* the window */
            "   ldr     r5, [r0]\n"
            "   smlabb  r4, r5, lr, r3\n" /* early */
            "   smlatt  r5, r5, lr, r3\n"
            "   ldr     r7, [r0, #256]\n"
            "   rsb     lr, lr, #0x40004000\n"
            "   smlabb  r6, r7, lr, r4\n" /* early + late */
            "   smlatt  r7, r7, lr, r5\n"
            "   rsb     r4, r6, r4, lsl #1\n" /* early - late */
            "   rsb     r5, r7, r5, lsl #1\n"
            "   .irp    total, r4, r5, r6, r7\n"
            "   asrs    \\total, \\total, r2\n"
            "   .endr\n"
            "   pkhbt   r4, r4, r5, lsl #16\n"
            "   pkhbt   r6, r6, r7, lsl #16\n"
            "   str     r4, [r0, #256]\n"
            "   stm     r0!, {r6}\n"
            "   cmp     r0, r12\n"
            "   bne     1b\n"
            "   rsbs    r9, r9, #0\n"
            "   bpl     2b\n"
            "   pop     {r4-r10, pc}\n");
}

#endif
