/* Asks the processor and the operating system whether AVX2 may be used. */
#include "stapes_platform.h"

#if STAPES_AVX2

#if defined(__GNUC__) || defined(__clang__)
static void cpuid(int leaf, int out[4]) {
    __asm__("cpuid" : "=a"(out[0]), "=b"(out[1]), "=c"(out[2]), "=d"(out[3]) : "a"(leaf), "c"(0));
}

static unsigned saved_registers(void) {
    unsigned low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}
#else
#include <immintrin.h>
#include <intrin.h>
static void cpuid(int leaf, int out[4]) { __cpuidex(out, leaf, 0); }
static unsigned saved_registers(void) { return (unsigned)_xgetbv(0); }
#endif

int stapes_avx2_usable(void) {
    const int osxsave_and_avx = 3 << 27, avx2 = 1 << 5;
    const unsigned xmm_and_ymm = 6;
    int out[4];
    cpuid(0, out);
    if (out[0] < 7) return 0;
    cpuid(1, out);
    if ((out[2] & osxsave_and_avx) != osxsave_and_avx) return 0;
    if ((saved_registers() & xmm_and_ymm) != xmm_and_ymm) return 0;
    cpuid(7, out);
    return (out[1] & avx2) != 0;
}

#endif
