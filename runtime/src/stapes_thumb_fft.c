/* The FFT passes of stapes_fft.c for the Cortex-M0, M0+ and M23, whose arithmetic reaches only
 * eight registers. Compiled C takes half as many instructions again. Names follow the C. */
#include "stapes_fft.h"

#if STAPES_THUMB1
/* clang-format off */

#define SAVE                                                                                       \
    "   .syntax unified\n"                                                                         \
    "   push    {r4-r7, lr}\n"                                                                     \
    "   mov     r4, r8\n"                                                                          \
    "   mov     r5, r9\n"                                                                          \
    "   mov     r6, r10\n"                                                                         \
    "   mov     r7, r11\n"                                                                         \
    "   push    {r4-r7}\n"

#define RETURN                                                                                     \
    "   add     sp, #16\n"                                                                         \
    "   pop     {r4-r7}\n"                                                                         \
    "   mov     r8, r4\n"                                                                          \
    "   mov     r9, r5\n"                                                                          \
    "   mov     r10, r6\n"                                                                         \
    "   mov     r11, r7\n"                                                                         \
    "   pop     {r4-r7, pc}\n"

/* The two halves' samples at offset r0, times the window, in `early` and `late`. Uses r1. */
#define WINDOWED(early, late)                                                                      \
    "   mov     r1, r10\n"                                                                         \
    "   ldrh    r1, [r1, r0]\n"                                                                    \
    "   mov     " early ", r8\n"                                                                   \
    "   ldrsh   " early ", [" early ", r0]\n"                                                      \
    "   muls    " early ", r1\n"                                                                   \
    "   mov     " late ", r9\n"                                                                    \
    "   ldrsh   " late ", [" late ", r0]\n"                                                        \
    "   muls    r1, " late "\n"                                                                    \
    "   lsls    " late ", " late ", #14\n"                                                         \
    "   subs    " late ", " late ", r1\n"

/* One part, real or imaginary: stores p + s and p - s, and leaves m in r2 and t in r3. */
#define PART(sum_at, difference_at)                                                                \
    WINDOWED("r2", "r4")                                                                           \
    "   add     r2, r11\n"                                                                         \
    "   adds    r5, r2, r4\n"                                                                      \
    "   subs    r2, r2, r4\n"                                                                      \
    "   add     r0, lr\n"                                                                          \
    WINDOWED("r3", "r4")                                                                           \
    "   adds    r1, r3, r4\n"                                                                      \
    "   subs    r3, r3, r4\n"                                                                      \
    "   subs    r4, r5, r1\n"                                                                      \
    "   adds    r5, r5, r1\n"                                                                      \
    "   asrs    r5, r6\n"                                                                          \
    "   strh    r5, [r7, #" sum_at "]\n"                                                           \
    "   asrs    r4, r6\n"                                                                          \
    "   strh    r4, [r7, #" difference_at "]\n"

/* r0: the input's offset. r6: the shift. r7: the output. r8, r9, r10: the halves and the window.
 * r11: the rounding half. lr: 256. */
STAPES_NAKED void stapes_first_pass(STAPES_FIRST_PASS_PARAMETERS) {
    __asm__(SAVE
            "   sub     sp, #16\n"
            "   movs    r7, r1\n"
            "   ldm     r0!, {r1, r2, r3, r6}\n"
            "   mov     r8, r1\n"
            "   mov     r9, r2\n"
            "   mov     r10, r3\n"
            "   movs    r0, #1\n"
            "   lsls    r1, r0, #8\n"
            "   mov     lr, r1\n"
            "   lsls    r0, r6\n"
            "   lsrs    r0, r0, #1\n"
            "   mov     r11, r0\n"
            "   movs    r0, #0\n"
            "1:\n"
            PART("0", "8")
            "   mov     r12, r2\n"
            "   str     r3, [sp]\n"
            "   subs    r0, #254\n"
            PART("2", "10")
            "   mov     r1, r12\n"
            "   ldr     r4, [sp]\n"
            "   adds    r5, r1, r3\n" /* m - it */
            "   asrs    r5, r6\n"
            "   strh    r5, [r7, #4]\n"
            "   subs    r5, r2, r4\n"
            "   asrs    r5, r6\n"
            "   strh    r5, [r7, #6]\n"
            "   subs    r5, r1, r3\n" /* m + it */
            "   asrs    r5, r6\n"
            "   strh    r5, [r7, #12]\n"
            "   adds    r5, r2, r4\n"
            "   asrs    r5, r6\n"
            "   strh    r5, [r7, #14]\n"
            "   adds    r7, #16\n"
            "   subs    r0, #2\n"
            "   mov     r1, lr\n"
            "2: eors    r0, r1\n" /* the input counts in reversed bits, below the bit of 256 */
            "   lsrs    r1, r1, #1\n"
            "   tst     r0, r1\n"
            "   bne     2b\n"
            "   orrs    r0, r1\n"
            "   cmp     r1, #2\n"
            "   bne     1b\n"
            RETURN);
}

/* The point in r2 times a twiddle, as r4 and `imaginary`. Uses r3 and r6. */
#define TURNED(twiddle, imaginary)                                                                 \
    "   asrs    r3, r2, #16\n"                                                                     \
    "   sxth    r2, r2\n"                                                                          \
    "   mov     r6, " twiddle "\n"                                                                 \
    "   sxth    r4, r6\n"                                                                          \
    "   sxth    " imaginary ", r6\n"                                                               \
    "   asrs    r6, r6, #16\n"                                                                     \
    "   muls    r4, r2\n"                                                                          \
    "   muls    " imaginary ", r3\n"                                                               \
    "   muls    r3, r6\n"                                                                          \
    "   muls    r2, r6\n"                                                                          \
    "   adds    r4, r4, r3\n"                                                                      \
    "   subs    " imaginary ", " imaginary ", r2\n"

#define STORE_TOP(total, at)                                                                       \
    "   lsrs    " total ", " total ", #16\n"                                                       \
    "   strh    " total ", [r0, #" at "]\n"

/* r0: a point. r1: the span in bytes. r8, r9, r10: the twiddles. The stack holds the end of the
 * points, the first twiddle's offset, the turn and the cosines. */
STAPES_NAKED void stapes_next_pass(STAPES_NEXT_PASS_PARAMETERS) {
    __asm__(SAVE
            "   push    {r0-r3}\n"
            "   lsls    r1, r1, #2\n"
            "   muls    r2, r1\n"
            "   movs    r7, r2\n"
            "   lsls    r2, r2, #2\n"
            "   adds    r2, r2, r0\n"
            "   str     r2, [sp]\n"
            "   movs    r2, #0\n"
            "1: str     r2, [sp, #4]\n"
            "   ldr     r3, [sp, #12]\n"
            "   movs    r4, r2\n"
            "   bl      3f\n"
            "   mov     r8, r5\n"
            "   bl      3f\n"
            "   mov     r9, r5\n"
            "   bl      3f\n"
            "   mov     r10, r5\n"
            "2: lsls    r2, r1, #1\n"
            "   ldr     r2, [r0, r2]\n"
            TURNED("r8", "r7") /* b */
            "   mov     r11, r4\n"
            "   lsls    r2, r1, #1\n"
            "   adds    r2, r2, r1\n"
            "   ldr     r2, [r0, r2]\n"
            TURNED("r10", "r5") /* d */
            "   mov     r2, r11\n" /* s in r11 and r12, t in lr and r7 */
            "   add     r11, r4\n"
            "   subs    r2, r2, r4\n"
            "   mov     lr, r2\n"
            "   adds    r2, r7, r5\n"
            "   mov     r12, r2\n"
            "   subs    r7, r7, r5\n"
            "   ldr     r2, [r0, r1]\n"
            TURNED("r9", "r5") /* c */
            "   ldr     r2, [r0]\n" /* a */
            "   asrs    r3, r2, #16\n"
            "   sxth    r2, r2\n"
            "   adds    r2, #1\n"
            "   adds    r3, #1\n"
            "   lsls    r2, r2, #15\n"
            "   lsls    r3, r3, #15\n"
            "   subs    r6, r2, r4\n" /* m in r6 and r4, p in r2 and r3 */
            "   adds    r2, r2, r4\n"
            "   subs    r4, r3, r5\n"
            "   adds    r3, r3, r5\n"
            "   mov     r5, r11\n" /* p + s */
            "   adds    r5, r5, r2\n"
            STORE_TOP("r5", "0")
            "   mov     r5, r12\n"
            "   adds    r5, r5, r3\n"
            STORE_TOP("r5", "2")
            "   adds    r0, r0, r1\n"
            "   adds    r5, r6, r7\n" /* m - it */
            STORE_TOP("r5", "0")
            "   subs    r6, r6, r7\n"
            "   mov     r7, lr\n"
            "   subs    r5, r4, r7\n"
            STORE_TOP("r5", "2")
            "   adds    r4, r4, r7\n"
            "   adds    r0, r0, r1\n"
            "   mov     r5, r11\n" /* p - s */
            "   subs    r2, r2, r5\n"
            STORE_TOP("r2", "0")
            "   mov     r5, r12\n"
            "   subs    r3, r3, r5\n"
            STORE_TOP("r3", "2")
            "   adds    r0, r0, r1\n"
            STORE_TOP("r6", "0") /* m + it */
            STORE_TOP("r4", "2")
            "   adds    r0, r0, r1\n"
            "   ldr     r2, [sp]\n"
            "   cmp     r0, r2\n"
            "   blo     2b\n"
            "   ldr     r2, [sp, #4]\n"
            "   ldr     r7, [sp, #8]\n"
            "   lsls    r4, r7, #2\n"
            "   adds    r2, r2, r4\n"
            "   muls    r7, r1\n"
            "   muls    r4, r1\n"
            "   subs    r0, r0, r4\n"
            "   adds    r0, #4\n"
            "   cmp     r2, r7\n"
            "   bne     1b\n"
            RETURN

            /* Gives in r5 the twiddle at offset r4 into the cosines at r3, whose quarter turn is
             * r7 bytes. Then moves r4 on by r2. */
            "3: subs    r6, r7, r4\n"
            "   bcc     5f\n"
            "   ldrh    r5, [r3, r4]\n"
            "   ldrh    r6, [r3, r6]\n"
            "4: lsls    r6, r6, #16\n"
            "   orrs    r5, r6\n"
            "   adds    r4, r4, r2\n"
            "   bx      lr\n"
            "5: adds    r5, r6, r7\n"
            "   bmi     6f\n"
            "   negs    r6, r6\n" /* the second quarter */
            "   ldrh    r6, [r3, r6]\n"
            "   b       7f\n"
            "6: negs    r5, r5\n" /* the third */
            "   subs    r6, r7, r5\n"
            "   ldrh    r6, [r3, r6]\n"
            "   negs    r6, r6\n"
            "7: ldrh    r5, [r3, r5]\n"
            "   negs    r5, r5\n"
            "   uxth    r5, r5\n"
            "   b       4b\n");
}

#endif
