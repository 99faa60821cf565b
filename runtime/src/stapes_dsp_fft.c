/* The FFT passes of stapes_fft.c with Arm's DSP extension. A butterfly needs every register,
 * and compiled C spends half of its instructions on spills. Names follow the C. */
#include "stapes_fft.h"

#if STAPES_DSP
/* clang-format off */

/* r0: a pair of the first half. r1: the output. r2, r3: from r0 to the second half's pair, and to
 * the window's. r4: butterflies done, x2^24. The stack holds the shift, its rounding half and the
 * first half. */
STAPES_NAKED void stapes_first_pass(STAPES_FIRST_PASS_PARAMETERS) {
    __asm__("   .syntax unified\n"
            "   push    {r4-r11, lr}\n"
            "   ldm     r0, {r0, r2, r3, r5}\n"
            "   subs    r2, r2, r0\n"
            "   subs    r3, r3, r0\n"
            "   movs    r6, #1\n"
            "   lsls    r6, r6, r5\n"
            "   lsrs    r6, r6, #1\n"
            "   push    {r0}\n"
            "   push    {r5, r6}\n"
            "   movs    r4, #0\n"
            "1: ldr     r8, [sp, #4]\n"
            "   ldr     r12, [r0]\n"
            "   ldr     lr, [r0, r3]\n"
            "   smlabb  r7, r12, lr, r8\n" /* a */
            "   smlatt  r8, r12, lr, r8\n"
            "   ldr     r12, [r0, r2]\n"
            "   rsb     lr, lr, #0x40004000\n"
            "   smlabb  r5, r12, lr, r7\n" /* p = a + c */
            "   smlatt  r6, r12, lr, r8\n"
            "   rsb     r7, r5, r7, lsl #1\n" /* m = a - c */
            "   rsb     r8, r6, r8, lsl #1\n"
            "   ldr     r12, [r0, #256]\n"
            "   add     r9, r0, #256\n"
            "   ldr     lr, [r9, r3]\n"
            "   smulbb  r11, r12, lr\n" /* b */
            "   smultt  r12, r12, lr\n"
            "   ldr     r10, [r9, r2]\n"
            "   rsb     lr, lr, #0x40004000\n"
            "   smlabb  r9, r10, lr, r11\n" /* s = b + d */
            "   smlatt  r10, r10, lr, r12\n"
            "   rsb     lr, r9, r11, lsl #1\n" /* t = b - d */
            "   rsb     r11, r10, r12, lsl #1\n"
            "   add     r5, r9\n" /* p + s */
            "   add     r6, r10\n"
            "   sub     r9, r5, r9, lsl #1\n" /* p - s */
            "   sub     r10, r6, r10, lsl #1\n"
            "   add     r7, r11\n" /* m - it */
            "   sub     r11, r7, r11, lsl #1\n" /* m + it */
            "   add     r12, r8, lr\n"
            "   sub     r8, lr\n"
            "   ldr     lr, [sp]\n"
            "   .irp    total, r5, r6, r7, r8, r9, r10, r11, r12\n"
            "   asr     \\total, \\total, lr\n"
            "   .endr\n"
            "   pkhbt   r5, r5, r6, lsl #16\n"
            "   pkhbt   r7, r7, r8, lsl #16\n"
            "   pkhbt   r9, r9, r10, lsl #16\n"
            "   pkhbt   r11, r11, r12, lsl #16\n"
            "   stm     r1!, {r5, r7, r9, r11}\n"
            "   add     r4, #1 << 24\n"
            "   rbit    r5, r4\n"
            "   ldr     r0, [sp, #8]\n"
            "   add     r0, r5\n"
            "   lsls    r5, r4, #2\n"
            "   bne     1b\n"
            "   pop     {r1-r11, pc}\n");
}

/* r0: a point. r1: the span in bytes. r2, r3, r4: the twiddles. lr: -32768. The stack holds the
 * end of the points, the first twiddle's offset, the turn and the table. */
STAPES_NAKED void stapes_next_pass(STAPES_NEXT_PASS_PARAMETERS) {
    __asm__("   .syntax unified\n"
            "   push    {r2-r11, lr}\n"
            "   lsls    r1, r1, #2\n"
            "   mul     r5, r1, r2\n"
            "   add     r5, r0, r5, lsl #2\n"
            "   movs    r6, #0\n"
            "   push    {r5, r6}\n"
            "   mov     lr, #32768\n"
            "   rsb     lr, lr, #0\n"
            "1: ldr     r2, [r3, r6, lsl #2]\n"
            "   add     r4, r6, r6, lsl #1\n"
            "   ldr     r4, [r3, r4, lsl #2]\n"
            "   ldr     r3, [r3, r6, lsl #3]\n"
            "2: ldr     r5, [r0]\n"
            "   smlatb  r6, r5, lr, lr\n" /* -a */
            "   smlabb  r5, r5, lr, lr\n"
            "   ldr     r9, [r0, r1]\n"
            "   smlad   r7, r3, r9, r5\n" /* -m */
            "   smlsdx  r8, r3, r9, r6\n"
            "   sub     r5, r7, r5, lsl #1\n" /* p */
            "   sub     r6, r8, r6, lsl #1\n"
            "   ldr     r10, [r0, r1, lsl #1]\n"
            "   smuad   r9, r2, r10\n" /* b */
            "   smusdx  r10, r2, r10\n"
            "   add     r12, r0, r1\n"
            "   ldr     r12, [r12, r1, lsl #1]\n"
            "   smlad   r11, r4, r12, r9\n" /* s */
            "   smlsdx  r12, r4, r12, r10\n"
            "   rsb     r9, r11, r9, lsl #1\n" /* t */
            "   rsb     r10, r12, r10, lsl #1\n"
            "   add     r5, r11\n" /* p + s */
            "   add     r6, r12\n"
            "   sub     r11, r5, r11, lsl #1\n" /* p - s */
            "   sub     r12, r6, r12, lsl #1\n"
            "   pkhtb   r5, r6, r5, asr #16\n"
            "   pkhtb   r6, r12, r11, asr #16\n"
            "   str     r6, [r0, r1, lsl #1]\n"
            "   str     r5, [r0]\n"
            "   sub     r5, r10, r7\n" /* m - it in r5 and r6, m + it in r11 and r12 */
            "   sub     r12, r9, r8\n"
            "   sub     r11, r5, r10, lsl #1\n"
            "   sub     r6, r12, r9, lsl #1\n"
            "   pkhtb   r5, r6, r5, asr #16\n"
            "   pkhtb   r6, r12, r11, asr #16\n"
            "   str     r5, [r0, r1]\n"
            "   add     r0, r0, r1, lsl #1\n"
            "   str     r6, [r0, r1]\n"
            "   add     r0, r0, r1, lsl #1\n"
            "   ldr     r5, [sp]\n"
            "   cmp     r0, r5\n"
            "   blo     2b\n"
            "   ldrd    r6, r2, [sp, #4]\n"
            "   ldr     r3, [sp, #12]\n"
            "   mul     r5, r1, r2\n"
            "   sub     r0, r0, r5, lsl #2\n"
            "   adds    r0, #4\n"
            "   add     r6, r2\n"
            "   str     r6, [sp, #4]\n"
            "   cmp     r6, r5, lsr #2\n"
            "   bne     1b\n"
            "   pop     {r0-r11, pc}\n");
}

#endif
