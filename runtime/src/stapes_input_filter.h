/* The input stage's polyphase filter: its shape, its weights, and the kernels that run it. */
#ifndef STAPES_INPUT_FILTER_H
#define STAPES_INPUT_FILTER_H

#include "stapes_platform.h"

#define STAPES_FILTER_WEIGHT_BITS 14 /* a row of weights sums to 1 << this */
#define STAPES_FILTER_MIX_BITS 12
#define STAPES_FILTER_ROW_SHIFT 26

/* Row r is for an output that lies r / phases of the way from sample taps / 2 - 1 of a window to
 * the next. Where the rates' ratio is simple, every output has its own row. Elsewhere it is mixed
 * from the two rows around it, which keeps the table small at any rate. */
typedef struct {
    uint32_t row_scale;   /* a place's `part` times this is its row, shifted up by ROW_SHIFT */
    uint16_t taps;        /* a multiple of 16 */
    uint16_t whole, part; /* the way from one output to the next, as in a place */
    uint8_t phases;
    uint8_t mixed; /* 1 or 0; there are phases + mixed rows */
} stapes_filter;

/* Where an output's window starts: `part` 16,000ths of a sample after sample `whole`. */
typedef struct {
    uint32_t whole, part;
} stapes_place;

/* For any rate but 16 kHz. */
void stapes_filter_shape(stapes_filter *filter, uint32_t sample_rate);
void stapes_filter_design(const stapes_filter *filter, uint32_t sample_rate, int16_t *weights);

typedef struct {
    /* Writes each output whose window ends within `count` samples, moves `place` past them, and
     * returns how many. */
    size_t (*run)(const stapes_filter *filter, const int16_t *weights, const int16_t *samples,
                  uint32_t count, stapes_place *place, int16_t *out);
} stapes_filter_kernels;

extern const stapes_filter_kernels stapes_portable_filter, stapes_avx2_filter, stapes_neon_filter,
    stapes_wasm_filter;

STAPES_INLINE void stapes_filter_advance(const stapes_filter *filter, stapes_place *place) {
    const uint32_t part = place->part + filter->part, carry = part >= STAPES_SAMPLE_RATE;
    place->whole += filter->whole + carry;
    place->part = carry ? part - STAPES_SAMPLE_RATE : part;
}

STAPES_INLINE uint32_t stapes_filter_row(const stapes_filter *filter, stapes_place place) {
    return place.part * filter->row_scale >> STAPES_FILTER_ROW_SHIFT;
}

/* The share of the next row, in units of 2^-MIX_BITS. */
STAPES_INLINE int32_t stapes_filter_share(const stapes_filter *filter, stapes_place place) {
    const uint32_t shift = STAPES_FILTER_ROW_SHIFT - STAPES_FILTER_MIX_BITS;
    return (int32_t)(place.part * filter->row_scale >> shift &
                     ((1u << STAPES_FILTER_MIX_BITS) - 1));
}

/* Between two rows' sums. A row's magnitudes add up to less than 3, and those of its difference
 * from the next to less than 1, so no sum overflows. */
STAPES_INLINE int32_t stapes_filter_mix(int32_t first, int32_t second, int32_t share) {
    return first + ((second - first) >> STAPES_FILTER_MIX_BITS) * share;
}

STAPES_INLINE int16_t stapes_saturate16(int32_t value) {
    return (int16_t)((int16_t)value == value ? value : (value >> 31) ^ INT16_MAX);
}

STAPES_INLINE int16_t stapes_filter_round(int32_t sum) {
    return stapes_saturate16((sum + (1 << (STAPES_FILTER_WEIGHT_BITS - 1))) >>
                             STAPES_FILTER_WEIGHT_BITS);
}

/* The body of a kernel that makes one output at a time. `dot` is a sum of `taps` products. */
STAPES_INLINE size_t stapes_filter_each(int32_t (*dot)(const int16_t *, const int16_t *, uint32_t),
                                        const stapes_filter *shape, const int16_t *weights,
                                        const int16_t *samples, uint32_t count, stapes_place *place,
                                        int16_t *out) {
    const stapes_filter filter = *shape;
    stapes_place at = *place;
    size_t made = 0;
    for (; at.whole + filter.taps <= count; stapes_filter_advance(&filter, &at)) {
        const int16_t *row = weights + stapes_filter_row(&filter, at) * filter.taps;
        int32_t sum = dot(row, samples + at.whole, filter.taps);
        if (filter.mixed)
            sum = stapes_filter_mix(sum, dot(row + filter.taps, samples + at.whole, filter.taps),
                                    stapes_filter_share(&filter, at));
        out[made++] = stapes_filter_round(sum);
    }
    *place = at;
    return made;
}

#endif
