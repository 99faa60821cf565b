/* The input stage's filter in WebAssembly SIMD. */
#include "stapes_input_filter.h"
#include "stapes_wasm.h"

#if STAPES_WASM

STAPES_INLINE int32_t dot(const int16_t *weights, const int16_t *samples, uint32_t taps) {
    const int16_t *const end = weights + taps;
    v128_t total = every32(0);
    do {
        total = add32(total, add32(madd(load(weights), load(samples)),
                                   madd(load(weights + 8), load(samples + 8))));
        samples += 16;
    } while ((weights += 16) != end);
    return sum32(total);
}

/* Four outputs whose windows start `step` apart, and share a row of weights. */
STAPES_INLINE void four_outputs(const int16_t *weights, const int16_t *x, uint32_t taps,
                                uint32_t step, int16_t *out) {
    v128_t totals[4] = {{0}}, sums;
    for (const int16_t *end = weights + taps; weights != end; weights += 8, x += 8) {
#pragma clang loop unroll(full)
        for (uint32_t i = 0; i < 4; i++)
            totals[i] = add32(totals[i], madd(load(weights), load(x + i * step)));
    }
    sums = add32(sum_rows(totals), every32(1 << (STAPES_FILTER_WEIGHT_BITS - 1)));
    sums = wasm_i32x4_shr(sums, STAPES_FILTER_WEIGHT_BITS);
    wasm_v128_store64_lane(out, narrow(sums, sums), 0);
}

static STAPES_NOINLINE size_t run(const stapes_filter *filter, const int16_t *weights,
                                  const int16_t *samples, uint32_t count, stapes_place *place,
                                  int16_t *out) {
    const uint32_t taps = filter->taps, step = filter->whole;
    uint32_t at = place->whole, made = 0;
    if (filter->part == 0) /* a multiple of 16 kHz */
        for (; at + 3 * step + taps <= count; at += 4 * step, made += 4)
            four_outputs(weights, samples + at, taps, step, out + made);
    place->whole = at;
    return made + stapes_filter_each(dot, filter, weights, samples, count, place, out + made);
}

const stapes_filter_kernels stapes_wasm_filter = {run};

#endif
