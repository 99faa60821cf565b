/* The layer kernels for the Cortex-M0, M0+ and M23, four channels at a time. The totals stay in
 * r8 to r11, which compiled C cannot use for arithmetic. */
#include "stapes_layer_fields.h"

#if STAPES_THUMB1
/* clang-format off */

/* Two variables and the arguments, on the stack. */
#define STRIDE "[sp, #0]\n"
#define SKIP_LEFT "[sp, #4]\n"
#define LAYER "[sp, #8]\n"
#define INPUT "[sp, #12]\n"
#define OTHER "[sp, #16]\n"
#define OUTPUT "[sp, #20]\n"
#define TAPS "[sp, #60]\n"

/* Adds the products of the outer bytes of r3 and r4 to two totals. */
#define OUTER_PRODUCTS(low, high)                                                                  \
    "   sxtb    r5, r3\n"                                                                          \
    "   sxtb    r6, r4\n"                                                                          \
    "   muls    r5, r6\n"                                                                          \
    "   add     " low ", r5\n"                                                                     \
    "   asrs    r5, r3, #24\n"                                                                     \
    "   asrs    r6, r4, #24\n"                                                                     \
    "   muls    r5, r6\n"                                                                          \
    "   add     " high ", r5\n"

/* Each of four channels in r3 times its own weight in r4. */
#define PRODUCTS                                                                                   \
    OUTER_PRODUCTS("r8", "r11")                                                                    \
    "   rev16   r3, r3\n"                                                                          \
    "   rev16   r4, r4\n"                                                                          \
    OUTER_PRODUCTS("r9", "r10")

#define OUTER_WEIGHTS(total, low, high)                                                            \
    "   sxtb    r3, r0\n"                                                                          \
    "   muls    r3, " low "\n"                                                                     \
    "   add     " total ", r3\n"                                                                   \
    "   asrs    r3, r0, #24\n"                                                                     \
    "   muls    r3, " high "\n"                                                                    \
    "   add     " total ", r3\n"

/* The four inputs in r4 to r7 times one channel's four weights. */
#define GROUP(total, offset)                                                                       \
    "   ldr     r0, [r1, #" offset "]\n"                                                           \
    OUTER_WEIGHTS(total, "r4", "r7")                                                               \
    "   rev16   r0, r0\n"                                                                          \
    OUTER_WEIGHTS(total, "r5", "r6")

/* lr is the first of the four channels, r1 walks the weights, and r2 walks on until it meets ip. */
STAPES_FOUR_CHANNELS_AT_A_TIME {
    __asm__("   .syntax unified\n"
            "   push    {r4-r7, lr}\n"
            "   mov     r4, r8\n"
            "   mov     r5, r9\n"
            "   mov     r6, r10\n"
            "   mov     r7, r11\n"
            "   push    {r0-r7}\n"
            "   ldr     r1, " WIDTH
            "   lsls    r1, r1, #2\n"
            "   push    {r1, r2}\n"
            "   movs    r7, #0\n"

            "1: mov     lr, r7\n"
            "   lsls    r2, r7, #2\n"
            "   ldr     r1, " BIAS
            "   adds    r1, r2\n"
            "   ldmia   r1!, {r3-r6}\n"
            "   mov     r8, r3\n"
            "   mov     r9, r4\n"
            "   mov     r10, r5\n"
            "   mov     r11, r6\n"
            "   ldr     r1, " WEIGHTS
            "   ldr     r3, " TAPS
            "   lsls    r3, r3, #2\n"
            "   beq     3f\n"

            /* Depthwise. */
            "   adds    r1, r7\n"
            "   ldr     r2, " OTHER
            "   adds    r3, r2\n"
            "   mov     ip, r3\n"
            "   ldr     r3, " INPUT
            "   adds    r7, r3\n"
            "   ldr     r0, " WIDTH
            "2: ldmia   r2!, {r3}\n"
            "   ldr     r3, [r7, r3]\n"
            "   ldr     r4, [r1]\n"
            "   adds    r1, r0\n"
            PRODUCTS
            "   cmp     r2, ip\n"
            "   bne     2b\n"
            "   b       7f\n"

            /* Pointwise: an added skip, then the input, then a dense skip. */
            "3: adds    r1, r2\n"
            "   ldr     r4, " ADDED
            "   cmp     r4, #0\n"
            "   beq     4f\n"
            "   ldr     r4, [r4, r7]\n"
            "   ldr     r3, " OTHER
            "   ldr     r3, [r3, r7]\n"
            PRODUCTS
            "4: ldr     r2, " INPUT
            "   ldr     r3, " INPUT_WIDTH
#if STAPES_WITH_DENSE
            "   ldr     r0, " SKIP_WIDTH
            "5: str     r0, " SKIP_LEFT
#endif
            "   adds    r3, r2\n"
            "   mov     ip, r3\n"
            "6: ldmia   r2!, {r0}\n"
            "   sxtb    r4, r0\n"
            "   asrs    r7, r0, #24\n"
            "   rev16   r0, r0\n"
            "   sxtb    r5, r0\n"
            "   asrs    r6, r0, #24\n"
            GROUP("r8", "0")
            GROUP("r9", "4")
            GROUP("r10", "8")
            GROUP("r11", "12")
            "   ldr     r0, " STRIDE
            "   adds    r1, r0\n"
            "   cmp     r2, ip\n"
            "   bne     6b\n"
#if STAPES_WITH_DENSE
            "   movs    r0, #0\n"
            "   ldr     r2, " OTHER
            "   ldr     r3, " SKIP_LEFT
            "   cmp     r3, #0\n"
            "   bne     5b\n"
#endif

            "7: ldr     r0, " LAYER
            "   ldr     r1, " SCALES
            "   add     r1, lr\n"
            "   ldr     r7, " WIDTH
            "   ldr     r3, " OUTPUT
            "   add     r3, lr\n"
            "   ldr     r4, " ZERO_POINT
            "   adds    r4, r4\n"
            "   adds    r4, #1\n"
            "   mov     r0, r8\n"
            "   mov     r2, r9\n"
            "   mov     r5, r10\n"
            "   mov     r6, r11\n"
            "   push    {r0, r2, r5, r6}\n"
            "   movs    r0, #127\n"

            /* stapes_requantize() of each total. r1: its multiplier, whose shift is r7 further on.
             * r3: the output. r4: twice the zero point, plus 1. */
            "10: pop    {r5}\n"
            "   ldrb    r6, [r1]\n"
            "   muls    r5, r6\n"
            "   adds    r5, #128\n"
            "   asrs    r6, r5, #31\n"
            "   asrs    r5, r5, #8\n"
            "   adds    r6, r5\n"
            "   adds    r5, r6\n"
            "   ldrb    r6, [r1, r7]\n"
            "   asrs    r5, r6\n"
            "   adds    r5, r4\n"
            "   asrs    r5, r5, #1\n"
            "   sxtb    r6, r5\n"
            "   cmp     r6, r5\n"
            "   beq     9f\n"
            "   asrs    r6, r5, #31\n"
            "   eors    r6, r0\n"
            "9: strb    r6, [r3]\n"
            "   adds    r1, #1\n"
            "   adds    r3, #1\n"
            "   lsls    r6, r3, #30\n"
            "   bne     10b\n"

            "   movs    r6, r7\n"
            "   mov     r7, lr\n"
            "   adds    r7, #4\n"
            "   cmp     r7, r6\n"
            "   beq     8f\n"
            "   ldr     r0, " LAYER
            "   b       1b\n"

            "8: add     sp, #24\n"
            "   pop     {r4-r7}\n"
            "   mov     r8, r4\n"
            "   mov     r9, r5\n"
            "   mov     r10, r6\n"
            "   mov     r11, r7\n"
            "   pop     {r4-r7, pc}\n");
}
/* clang-format on */

#endif
