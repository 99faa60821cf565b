/* The scalar spectrum kernels. */
#include "stapes_spectrum.h"

#include "stapes_fft.h"
#include "stapes_pairs.h"

#if STAPES_WITH_STREAMING || STAPES_WITH_WINDOW
void stapes_spectrum_power(const stapes_frame *frame, stapes_u32 *points) {
    stapes_first_pass(frame, points);
    for (uint32_t span = 4, turn = 16; turn > 0; span *= 4, turn /= 4)
        stapes_next_pass(points, span, turn, STAPES_PASS_TABLE(stapes_twiddles, stapes_cosines));
    stapes_untangle(points, STAPES_BINS, stapes_cosines, frame->floor);
}
#endif

/* A bin at position 0 belongs to no band, and ends the walk. */
void stapes_spectrum_bands(const stapes_filterbank *bank, uint32_t count, const stapes_u32 *bins,
                           stapes_i16 *out) {
    const uint16_t *position = bank->positions + bank->top_bin;
    uint32_t stretches = count + 1, falling = 0, place = *position * stretches;
    bins += bank->top_bin;
    for (uint32_t i = stretches; i-- > 0;) {
        uint32_t start = i ? i << 16 : 1, whole = 0, rising = 0;
        if (place >= start) do {
                uint32_t value = *bins--;
                whole += value;
                rising += stapes_share(value, place << 16);
                place = *--position * stretches;
            } while (place >= start);
        if (i < count) out[i] = (int16_t)stapes_log2(rising + falling + 1);
        falling = whole - rising;
    }
}

/* The exponent, then eight bits of mantissa bent by a parabola. */
int32_t stapes_log2(uint32_t value) {
    uint32_t exponent = 31, fraction;
#if defined(__GNUC__) && (defined(__ARM_FEATURE_CLZ) || defined(__x86_64__))
    exponent -= (uint32_t)__builtin_clz(value);
    value <<= 31 - exponent;
#else
    if (!(value >> 16)) value <<= 16, exponent -= 16;
    if (!(value >> 24)) value <<= 8, exponent -= 8;
    if (!(value >> 28)) value <<= 4, exponent -= 4;
    if (!(value >> 30)) value <<= 2, exponent -= 2;
    if (!(value >> 31)) value <<= 1, exponent -= 1;
#endif
    fraction = value << 1 >> 24;
    return (int32_t)(256 * exponent + fraction + (fraction * (256 - fraction) * 91 >> 16));
}

void stapes_spectrum_logs(const stapes_u32 *values, uint32_t count, stapes_i16 *out) {
    const stapes_u32 *end = values + count;
    do *out++ = (int16_t)stapes_log2(*values++);
    while (values != end);
}

int32_t stapes_headroom(uint64_t energy, int32_t most) {
    int32_t gain = 15;
    uint32_t rest;
    /* The margin leaves a root of 32640, and five roundings can add 57. */
    for (energy += energy >> 7; energy >> 32; energy >>= 8) gain -= 4;
    for (rest = (uint32_t)energy; rest >> 8; rest >>= 8) gain -= 4;
    for (; rest; rest >>= 2) gain--;
    return gain < most ? gain : most;
}
