/* All that the engine asks of the compiler and the processor. It also relies on two things that
 * C99 leaves to them: >> keeps the sign, and conversion to a narrower signed type wraps. */
#ifndef STAPES_PLATFORM_H
#define STAPES_PLATFORM_H

#include "stapes.h"
#include "stapes_config.h"

#include <limits.h>
#include <string.h>

#if INT_MAX < 2147483647
#error "Stapes needs an int of 32 bits"
#endif

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Stapes reads model files in place, so it needs a little-endian processor"
#endif

/* GCC for Windows does not align its stack for AVX. */
#if STAPES_WITH_HOST_SIMD && (defined(__x86_64__) || defined(_M_X64)) && !defined(_M_ARM64EC) &&   \
    !(defined(_WIN32) && defined(__GNUC__) && !defined(__clang__))
#define STAPES_AVX2 1
int stapes_avx2_usable(void);
#else
#define STAPES_AVX2 0
#endif

#if STAPES_WITH_HOST_SIMD && ((defined(__aarch64__) && defined(__ARM_NEON)) || defined(_M_ARM64))
#define STAPES_NEON 1
#else
#define STAPES_NEON 0
#endif

#if STAPES_WITH_HOST_SIMD && defined(__wasm_simd128__) && !defined(__wasm_atomics__)
#define STAPES_WASM 1
#else
#define STAPES_WASM 0
#endif

#if defined(__GNUC__) && defined(__thumb__) && !defined(__thumb2__) && __ARM_ARCH >= 6
#define STAPES_THUMB1 1
#else
#define STAPES_THUMB1 0
#endif

#if defined(__GNUC__) && defined(__thumb2__) && defined(__ARM_FEATURE_DSP)
#define STAPES_DSP 1
#else
#define STAPES_DSP 0
#endif

#ifdef __GNUC__
#define STAPES_INLINE static inline __attribute__((always_inline))
#define STAPES_NOINLINE __attribute__((noinline))
#define STAPES_MAY_ALIAS __attribute__((may_alias))
#define STAPES_WORD_ALIGNED __attribute__((aligned(4)))
#else
#define STAPES_INLINE static inline
#define STAPES_NOINLINE
#define STAPES_MAY_ALIAS
#ifdef _MSC_VER
#define STAPES_WORD_ALIGNED __declspec(align(4))
#else
#define STAPES_WORD_ALIGNED _Alignas(4)
#endif
#endif

/* Words that may overlay memory of any type. */
typedef int32_t STAPES_MAY_ALIAS stapes_i32;
typedef uint32_t STAPES_MAY_ALIAS stapes_u32;
typedef int16_t STAPES_MAY_ALIAS stapes_i16;
typedef uint16_t STAPES_MAY_ALIAS stapes_u16;

/* A pointer that takes eight bytes everywhere, so that a state has one size on every target. */
#define STAPES_POINTER(type)                                                                       \
    union {                                                                                        \
        type *to;                                                                                  \
        uint64_t space;                                                                            \
    }

#define STAPES_ROUND_UP(size, unit) (((size) + ((unit) - 1)) / (unit) * (unit))

STAPES_INLINE int8_t stapes_saturate8(int32_t value) {
#if STAPES_DSP
    __asm__("ssat %0, #8, %1" : "=r"(value) : "r"(value));
    return (int8_t)value;
#else
    return (int8_t)((int8_t)value == value ? value : (value >> 31) ^ 127);
#endif
}

/* The table stapes_portable_PART, or its vector twin if `kernels` names that. */
#if STAPES_AVX2
#define STAPES_CHOOSE(kernels, part)                                                               \
    ((kernels) == STAPES_KERNELS_AVX2 ? &stapes_avx2_##part : &stapes_portable_##part)
#elif STAPES_NEON
#define STAPES_CHOOSE(kernels, part)                                                               \
    ((kernels) == STAPES_KERNELS_NEON ? &stapes_neon_##part : &stapes_portable_##part)
#elif STAPES_WASM
#define STAPES_CHOOSE(kernels, part) ((void)(kernels), &stapes_wasm_##part)
#else
#define STAPES_CHOOSE(kernels, part) ((void)(kernels), &stapes_portable_##part)
#endif

/* For few bytes, or seldom. A firmware's C library spends up to 470 bytes on the real ones. */
#if STAPES_WITH_HOST_SIMD
#define stapes_copy memcpy
#define stapes_fill memset
#else
void stapes_copy(void *to, const void *from, size_t count);
void stapes_fill(void *to, int value, size_t count);
#endif

/* `size` is what the matching *_size() gave, or 0 if it refused. */
static inline stapes_status stapes_check_memory(const void *memory, size_t given, size_t size) {
    if (size == 0) return STAPES_BAD_SETTING;
    if (memory == NULL || given < size) return STAPES_SMALL_MEMORY;
    return (uintptr_t)memory % STAPES_STATE_ALIGNMENT ? STAPES_MISALIGNED : STAPES_OK;
}

#endif
