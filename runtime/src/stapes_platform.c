#include "stapes_platform.h"

#if !STAPES_WITH_HOST_SIMD

/* Without `volatile`, a compiler would turn these loops back into the C library's calls. */
void stapes_copy(void *to, const void *from, size_t count) {
    while (count--) ((volatile uint8_t *)to)[count] = ((const uint8_t *)from)[count];
}

void stapes_fill(void *to, int value, size_t count) {
    while (count--) ((volatile uint8_t *)to)[count] = (uint8_t)value;
}

#endif
