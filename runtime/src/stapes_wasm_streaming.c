/* The streaming frontend's kernels in WebAssembly SIMD. */
#include "stapes_streaming.h"
#include "stapes_wasm.h"

#if STAPES_WASM && STAPES_WITH_STREAMING

/* Returns lanes that are negative where a sample is loud. */
STAPES_INLINE v128_t eight_differences(const int16_t *samples, int16_t *out) {
    v128_t values = load(samples);
    store(out, sub16(values, load(samples - 1)));
    return add16(values, every16(STAPES_LOUD));
}

static int differences(const int16_t *samples, int32_t before, uint32_t count, int16_t *out) {
    int loud = stapes_portable_streaming.differences(samples, before, count > 8 ? 1 : count, out);
    v128_t marks;
    if (count <= 8) return loud;
    marks = eight_differences(samples + count - 8, out + count - 8);
    for (uint32_t n = 1; n < count - 8; n += 8)
        marks = wasm_v128_or(marks, eight_differences(samples + n, out + n));
    return loud || wasm_i16x8_bitmask(marks);
}

static void energies(const int16_t *step, uint64_t out[4]) {
    for (int quarter = 0; quarter < 4; quarter++) {
        v128_t total = every32(0);
        for (int v = 0; v < 8; v++, step += 8) total = add_squares(total, load(step));
        out[quarter] = sum64(total);
    }
}

const stapes_streaming_kernels stapes_wasm_streaming = {differences, energies};

#endif
