/* The scalar spectrum kernels. */
#include "stapes_spectrum.h"

#include "stapes_fft.h"
#include "stapes_pairs.h"

#if STAPES_WITH_STREAMING || STAPES_WITH_WINDOW
static void power(const stapes_frame *frame, stapes_u32 *points) {
    stapes_first_pass(frame, points);
    for (uint32_t span = 4, turn = 16; turn > 0; span *= 4, turn /= 4)
        stapes_next_pass(points, span, turn, (const stapes_u32 *)(const void *)stapes_twiddles);
    stapes_untangle(points, STAPES_BINS, stapes_cosines, frame->floor);
}
#else
#define power NULL /* the frugal frontend has a smaller one */
#endif

/* Adds up the power from `bin` to `end`, and in `*rising` the share of the band that rises there.
 */
static STAPES_NOINLINE uint32_t stretch(const stapes_u32 *bin, const stapes_u32 *end,
                                        const uint16_t *position, uint32_t stretches,
                                        uint32_t *rising) {
    uint32_t whole = 0, share = 0;
    if (bin != end) do {
            uint32_t value = *bin++;
            whole += value;
            share += stapes_share(value, *position++ * (stretches << 16));
        } while (bin != end);
    *rising = share;
    return whole - share;
}

static void bands(const stapes_filterbank *bank, const stapes_u32 *bins, stapes_i16 *out) {
    uint32_t stretches = bank->bands + 1u, falling = 0, end = bank->last_bins[stretches - 1] + 1u;
    for (uint32_t i = stretches; i-- > 0;) {
        uint32_t rising, fell = falling, k = i ? bank->last_bins[i - 1] + 1u : 1;
        falling = stretch(bins + k, bins + end, bank->positions.to + k, stretches, &rising);
        if (i + 1 < stretches) out[i] = (int16_t)stapes_log2(rising + fell + 1);
        end = k;
    }
}

/* The exponent, then eight bits of mantissa bent by a parabola. */
STAPES_INLINE int32_t log2_of(uint32_t value) {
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

static void logs(const stapes_u32 *values, uint32_t count, stapes_i16 *out) {
    const stapes_u32 *end = values + count;
    do *out++ = (int16_t)log2_of(*values++);
    while (values != end);
}

int32_t stapes_log2(uint32_t value) {
    int16_t log;
    if (STAPES_WITH_HOST_SIMD) return log2_of(value); /* a firmware has room for one copy */
    logs(&value, 1, &log);
    return log;
}

const stapes_spectrum_kernels stapes_portable_spectrum = {power, bands, logs};

void stapes_filterbank_init(stapes_filterbank *bank, const uint16_t *positions, uint32_t count) {
    uint32_t k = 1;
    bank->positions.to = positions;
    bank->bands = (uint8_t)count;
    for (uint32_t i = 0; i <= STAPES_MAX_BANDS; i++) {
        while (k < STAPES_BINS && positions[k] != 65535 && positions[k] * (count + 1) >> 16 == i)
            k++;
        bank->last_bins[i] = (uint8_t)(k - 1);
    }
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
