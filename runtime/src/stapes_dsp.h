/* Instructions of Arm's DSP extension (Cortex-M4, M7, M33 and up). They are spelled in assembly
 * because the compilers that many boards ship with lack the intrinsics. */
#ifndef STAPES_DSP_H
#define STAPES_DSP_H

#include "stapes_platform.h"

#if STAPES_DSP

#define STAPES_DSP_SUM(name)                                                                       \
    STAPES_INLINE uint32_t stapes_##name(uint32_t a, uint32_t b, uint32_t total) {                 \
        __asm__(#name " %0, %1, %2, %3" : "=r"(total) : "r"(a), "r"(b), "r"(total));               \
        return total;                                                                              \
    }

STAPES_DSP_SUM(smlad)
STAPES_DSP_SUM(smlatt)

#endif
#endif
