/* The busiest loops of stapes_frugal_kernels.c, for the Cortex-M0, M0+ and M23. Names follow the C.
 */
#include "stapes_fft.h"

#if STAPES_THUMB1 && STAPES_WITH_FRUGAL
#include "stapes_frugal.h"
/* clang-format off */

#define SAMPLE(into, at)                                                                           \
    "   ldrh    " into ", [r0, #" at "]\n"                                                         \
    "   sxth    " into ", " into "\n"

/* r0: x - 5. r1: odd + 2. r2: the output, which ends at r12. r3: ahead. r4: last_sum. r5: the low
 * word of the high energy. lr: the sums. */
STAPES_NAKED void stapes_decimate(STAPES_DECIMATE_PARAMETERS) {
    __asm__("   .syntax unified\n"
            "   push    {r4-r7, lr}\n"
            "   lsls    r1, r1, #1\n"
            "   adds    r1, r1, r2\n"
            "   mov     r12, r1\n"
            "   mov     lr, r3\n"
            "   ldr     r5, [r3]\n"
            "   subs    r0, #10\n"
            SAMPLE("r7", "0")
            SAMPLE("r6", "4")
            SAMPLE("r1", "8")
            "   adds    r1, #2\n"
            "   adds    r4, r1, r6\n"
            "   movs    r3, #10\n"
            "   muls    r3, r4\n"
            "   subs    r3, r3, r6\n"
            "   subs    r3, r3, r7\n"
            "   subs    r3, #2\n"
            "1:\n"
            SAMPLE("r6", "12")
            "   adds    r7, r1, r6\n" /* sum */
            "   adds    r1, r6, #2\n"
            "   subs    r6, r3, r7\n"
            "   movs    r3, #10\n"
            "   muls    r3, r7\n"
            "   subs    r3, r3, r4\n"
            "   movs    r4, r7\n"
            SAMPLE("r7", "6")
            "   asrs    r6, r6, #4\n"
            "   adds    r6, r6, r7\n"
            "   asrs    r6, r6, #1\n" /* low */
            "   strh    r6, [r2]\n"
            "   subs    r7, r7, r6\n"
            "   lsls    r6, r6, #16\n" /* as it stays within 9/8 of full scale, two bits tell */
            "   adds    r6, r6, r6\n"
            "   bvs     4f\n"
            "2: sxth    r7, r7\n" /* high */
            "   muls    r7, r7\n"
            "   adds    r5, r5, r7\n"
            "   bcs     5f\n"
            "3: adds    r0, #4\n"
            "   adds    r2, #2\n"
            "   cmp     r2, r12\n"
            "   bne     1b\n"
            "   mov     r3, lr\n"
            "   str     r5, [r3]\n"
            "   pop     {r4-r7, pc}\n"

            "4: mov     r6, lr\n" /* loud */
            "   str     r6, [r6, #8]\n"
            SAMPLE("r6", "6")
            "   subs    r6, r6, r7\n"
            "   asrs    r6, r6, #15\n" /* 0 or -1 if it fits, or else 1 or -2 */
            "   beq     2b\n"
            "   adds    r6, #1\n"
            "   beq     2b\n"
            "   asrs    r6, r6, #31\n"
            "   mvns    r6, r6\n"
            "   movs    r7, #1\n"
            "   lsls    r7, r7, #15\n"
            "   adds    r6, r6, r7\n" /* 32767 or 32768 */
            "   strh    r6, [r2]\n"
            "   ldrh    r7, [r0, #6]\n"
            "   subs    r7, r7, r6\n"
            "   b       2b\n"

            "5: mov     r6, lr\n" /* a carry */
            "   ldr     r7, [r6, #4]\n"
            "   adds    r7, #1\n"
            "   str     r7, [r6, #4]\n"
            "   b       3b\n");
}

/* Joins the two samples at offset r3, where r6 is the earlier one's weight less 8192. */
#define JOIN                                                                                       \
    "   add     r6, lr\n"                                                                          \
    "   ldrsh   r4, [r0, r3]\n"                                                                    \
    "   ldrsh   r5, [r7, r3]\n"                                                                    \
    "   muls    r4, r6\n"                                                                          \
    "   add     r4, r12\n" /* early */                                                             \
    "   muls    r6, r5\n"                                                                          \
    "   lsls    r5, r5, #14\n"                                                                     \
    "   subs    r5, r5, r6\n" /* late */                                                           \
    "   adds    r6, r4, r5\n"                                                                      \
    "   subs    r4, r4, r5\n"                                                                      \
    "   asrs    r6, r2\n"                                                                          \
    "   asrs    r4, r2\n"                                                                          \
    "   strh    r6, [r0, r3]\n"                                                                    \
    "   strh    r4, [r7, r3]\n"                                                                    \
    "   subs    r3, #2\n"

/* r1: the cosines. r3: an offset that counts down. r7: the second half. r12: the rounding half.
 * lr: 8192. */
STAPES_NAKED void stapes_join_halves(STAPES_JOIN_HALVES_PARAMETERS) {
    __asm__("   .syntax unified\n"
            "   push    {r4-r7, lr}\n"
            "   movs    r3, #1\n"
            "   lsls    r4, r3, #13\n"
            "   mov     lr, r4\n"
            "   lsls    r7, r3, #8\n"
            "   adds    r7, r7, r0\n"
            "   lsls    r3, r3, r2\n"
            "   lsrs    r3, r3, #1\n"
            "   mov     r12, r3\n"
            "   movs    r3, #254\n"
            "1: adds    r1, #2\n"
            "   ldrh    r6, [r1]\n"
            "   lsrs    r6, r6, #2\n"
            JOIN
            "   cmp     r3, #128\n"
            "   bne     1b\n"
            "   subs    r1, #126\n"
            "2: ldrh    r6, [r1, r3]\n"
            "   lsrs    r6, r6, #2\n"
            "   negs    r6, r6\n"
            JOIN
            "   bcs     2b\n"
            "   pop     {r4-r7, pc}\n");
}

#endif
