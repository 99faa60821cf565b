/* The layer kernels with Arm's DSP extension: four channels at a time, two products an instruction.
 * They follow stapes_thumb_layer.c. Compiled C takes a third more instructions, and more flash. */
#include "stapes_layer_fields.h"

#if STAPES_DSP
/* clang-format off */

/* A variable and the arguments, on the stack. */
#define SKIP_LEFT "[sp, #0]\n"
#define LAYER "[sp, #4]\n"
#define INPUT "[sp, #8]\n"
#define OTHER "[sp, #12]\n"
#define OUTPUT "[sp, #16]\n"
#define TAPS "[sp, #56]\n"

/* Each of four channels in r10 times its own weight in r11. */
#define PRODUCTS                                                                                   \
    "   sxtb16  ip, r10\n"                                                                         \
    "   sxtb16  lr, r11\n"                                                                         \
    "   smlabb  r4, ip, lr, r4\n"                                                                  \
    "   smlatt  r6, ip, lr, r6\n"                                                                  \
    "   sxtb16  ip, r10, ror #8\n"                                                                 \
    "   sxtb16  lr, r11, ror #8\n"                                                                 \
    "   smlabb  r5, ip, lr, r5\n"                                                                  \
    "   smlatt  r7, ip, lr, r7\n"

/* Four inputs, the even ones in r10 and the odd ones in r11, times one channel's four weights. */
#define GROUP(total, weights)                                                                      \
    "   sxtb16  r0, " weights "\n"                                                                 \
    "   smlad   " total ", r0, r10, " total "\n"                                                   \
    "   sxtb16  r0, " weights ", ror #8\n"                                                         \
    "   smlad   " total ", r0, r11, " total "\n"

/* stapes_requantize(). r1: multipliers. r2: shifts. r3: output. r10: 128. r11: ~1. ip: twice the
 * zero point, plus 1. */
#define FINISH(total, offset)                                                                      \
    "   ldrb    r0, [r1, #" offset "]\n"                                                           \
    "   mla     r0, r0, " total ", r10\n"                                                          \
    "   and     " total ", r11, r0, asr #7\n"                                                      \
    "   add     " total ", " total ", r0, asr #31\n"                                               \
    "   ldrb    r0, [r2, #" offset "]\n"                                                           \
    "   asrs    " total ", r0\n"                                                                   \
    "   add     " total ", ip\n"                                                                   \
    "   ssat    r0, #8, " total ", asr #1\n"                                                       \
    "   strb    r0, [r3, #" offset "]\n"

/* r4 to r7 are the totals, r8 is the first of their channels, and r9 is the width. r1 walks the
 * weights, and r2 walks on until it meets r3. */
STAPES_FOUR_CHANNELS_AT_A_TIME {
    __asm__("   .syntax unified\n"
            "   push    {r0-r11, lr}\n"
            "   sub     sp, #4\n"
            "   ldr     r9, " WIDTH
            "   mov     r8, #0\n"

            "1: ldr     r0, " LAYER
            "   ldrd    r2, r1, " BIAS /* and the weights */
            "   add     r2, r2, r8, lsl #2\n"
            "   ldmia   r2!, {r4-r7}\n"
            "   ldr     r2, " OTHER
            "   ldr     r3, " TAPS
            "   cbz     r3, 3f\n"

            /* Depthwise. */
            "   add     r1, r8\n"
            "   add     r3, r2, r3, lsl #2\n"
            "   ldr     r0, " INPUT
            "   add     r0, r8\n"
            "2: ldr     r10, [r2], #4\n"
            "   ldr     r10, [r0, r10]\n"
            "   ldr     r11, [r1]\n"
            "   add     r1, r9\n"
            PRODUCTS
            "   cmp     r2, r3\n"
            "   bne     2b\n"
            "   b       7f\n"

            /* Pointwise: an added skip, then the input, then a dense skip. */
            "3: add     r1, r1, r8, lsl #2\n"
            "   ldr     r3, " ADDED
            "   cbz     r3, 4f\n"
            "   ldr     r10, [r2, r8]\n"
            "   ldr     r11, [r3, r8]\n"
            PRODUCTS
            "4: ldr     r2, " INPUT
            "   ldrd    r3, r0, " INPUT_WIDTH /* and the skip's */
#if STAPES_WITH_DENSE
            "5: str     r0, " SKIP_LEFT
#endif
            "   add     r3, r2\n"
            "6: ldr     r11, [r2], #4\n"
            "   sxtb16  r10, r11\n"
            "   sxtb16  r11, r11, ror #8\n"
            "   ldrd    ip, lr, [r1]\n"
            GROUP("r4", "ip")
            GROUP("r5", "lr")
            "   ldrd    ip, lr, [r1, #8]\n"
            GROUP("r6", "ip")
            GROUP("r7", "lr")
            "   add     r1, r1, r9, lsl #2\n"
            "   cmp     r2, r3\n"
            "   bne     6b\n"
#if STAPES_WITH_DENSE
            "   ldr     r3, " SKIP_LEFT
            "   cbz     r3, 7f\n"
            "   movs    r0, #0\n"
            "   ldr     r2, " OTHER
            "   b       5b\n"
#endif

            "7: ldr     r0, " LAYER
            "   ldr     r1, " SCALES
            "   add     r1, r8\n"
            "   add     r2, r1, r9\n"
            "   ldr     r3, " OUTPUT
            "   add     r3, r8\n"
            "   ldr     r0, " ZERO_POINT
            "   mov     r10, #128\n"
            "   mvn     r11, #1\n"
            "   mvn     ip, r11\n"
            "   add     ip, ip, r0, lsl #1\n"
            FINISH("r4", "0")
            FINISH("r5", "1")
            FINISH("r6", "2")
            FINISH("r7", "3")
            "   add     r8, #4\n"
            "   cmp     r8, r9\n"
            "   bne     1b\n"

            "   add     sp, #20\n"
            "   pop     {r4-r11, pc}\n");
}
/* clang-format on */

#endif
