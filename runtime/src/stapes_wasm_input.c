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

static size_t run(const stapes_filter *filter, const int16_t *weights, const int16_t *samples,
                  uint32_t count, stapes_place *place, int16_t *out) {
    return stapes_filter_each(dot, filter, weights, samples, count, place, out);
}

const stapes_filter_kernels stapes_wasm_filter = {run};

#endif
