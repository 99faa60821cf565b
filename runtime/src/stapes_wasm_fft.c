/* The FFT's later passes in WebAssembly SIMD. They see the points as stapes_avx2_neon.h tells. */
#include "stapes_wasm_fft.h"

#if STAPES_WASM

/* For four points: each (cos, sin), then each (-sin, cos). */
typedef struct {
    int16_t rows[2][8];
} twiddle;

typedef struct {
    twiddle passes[3][3 * STAPES_BINS / 16], untangling[STAPES_BINS / 8];
    int ready;
} plan;

/* For 128 points and for 256. They are worked out on first use, which spares the download a tenth
 * of its size. */
static plan plans[2];

/* Of `angle` 512ths of a turn. */
static int16_t cosine(uint32_t angle) {
    angle = angle & 256 ? -angle % 512 : angle % 512;
    return (int16_t)(angle > 128 ? -stapes_cosines[256 - angle] : stapes_cosines[angle]);
}

static STAPES_NOINLINE void set_lane(twiddle *w, uint32_t lane, uint32_t angle) {
    w->rows[0][2 * lane] = w->rows[1][2 * lane + 1] = cosine(angle);
    w->rows[0][2 * lane + 1] = cosine(angle - 128);
    w->rows[1][2 * lane] = cosine(angle + 128);
}

static void make_plan(plan *p, uint32_t count) {
    const uint32_t unit = 512 / count;
    for (uint32_t i = 0; i < count / 4; i++) {
        const uint32_t places[3] = {i & 48, 4 * i % (count / 4), i};
        for (uint32_t k = 0; k < 9; k++)
            set_lane(&p->passes[k / 3][i / 4 * 3 + k % 3], i % 4,
                     (k % 3 + 1) * places[k / 3] * unit);
    }
    for (uint32_t k = 0; k < count / 2; k++)
        set_lane(&p->untangling[k / 4], k % 4, (k + 1) * unit / 2);
    p->ready = 1;
}

STAPES_INLINE totals turned(v128_t points, const twiddle *w) {
    return make(madd(points, load(w->rows[0])), madd(points, load(w->rows[1])));
}

/* Times -32768, which unlike 32768 fits a multiplier. */
STAPES_INLINE totals negated(v128_t points) {
    return make(madd(points, EVERY_PAIR(-32768, 0)), madd(points, EVERY_PAIR(0, -32768)));
}

STAPES_INLINE totals halves(void) { return make(every32(0x8000), every32(0x8000)); }

/* Joins points that lie `step` apart into points that lie `quarter` apart. */
static void join(const stapes_u32 *in, uint32_t step, const twiddle *w, stapes_u32 *out,
                 uint32_t quarter) {
    for (uint32_t i = 0; i < quarter; i += 4, out += 4, w += 3) {
        const stapes_u32 *x = in + i + 3 * (i & -step);
        totals z[4];
        butterfly(minus(halves(), negated(load(x))), turned(load(x + step), w),
                  turned(load(x + 2 * step), w + 1), turned(load(x + 3 * step), w + 2), z);
        store(out, tops(z[0]));
        store(out + quarter, tops(z[1]));
        store(out + 2 * quarter, tops(z[2]));
        store(out + 3 * quarter, tops(z[3]));
    }
}

STAPES_INLINE v128_t low_pairs(v128_t a, v128_t b) { return wasm_i32x4_shuffle(a, b, 0, 4, 1, 5); }
STAPES_INLINE v128_t high_pairs(v128_t a, v128_t b) { return wasm_i32x4_shuffle(a, b, 2, 6, 3, 7); }

/* From `rows` rows of 16 points to 16 rows. */
static void transpose(const stapes_u32 *in, uint32_t rows, stapes_u32 *out) {
    for (uint32_t i = 0; i < rows; i++) {
        const stapes_u32 *from = in + 64 * (i / 4) + 4 * (i % 4);
        stapes_u32 *to = out + 4 * rows * (i % 4) + 4 * (i / 4);
        v128_t a = load(from), b = load(from + 16), c = load(from + 32), d = load(from + 48);
        store(to, low_pairs(low_pairs(a, c), low_pairs(b, d)));
        store(to + rows, high_pairs(low_pairs(a, c), low_pairs(b, d)));
        store(to + 2 * rows, low_pairs(high_pairs(a, c), high_pairs(b, d)));
        store(to + 3 * rows, high_pairs(high_pairs(a, c), high_pairs(b, d)));
    }
}

STAPES_INLINE v128_t reversed(v128_t x) { return wasm_i32x4_shuffle(x, x, 3, 2, 1, 0); }

STAPES_INLINE v128_t squared(v128_t real, v128_t imaginary, v128_t floor) {
    v128_t points = tops(make(real, imaginary));
    return add32(madd(points, points), floor);
}

static void untangle(const stapes_u32 *points, uint32_t count, const twiddle *w, uint32_t floor,
                     stapes_u32 *power) {
    const v128_t floors = every32((int32_t)floor);
    power[0] = floor;
    for (uint32_t k = 0; k < count / 2; k += 4, w++) {
        v128_t a = load(points + k + 1);
        v128_t b = wasm_i16x8_mul(reversed(load(points + count - 4 - k)), EVERY_PAIR(-1, 1));
        totals t = plus(turned(a, w), turned(b, w));
        totals s = plus(minus(negated(b), negated(a)), halves());
        store(power + count - 4 - k,
              reversed(squared(sub32(s.real, t.imaginary), add32(s.imaginary, t.real), floors)));
        store(power + k + 1,
              squared(add32(s.real, t.imaginary), sub32(s.imaginary, t.real), floors));
    }
}

void stapes_wasm_transform(stapes_u32 *points, uint32_t count, uint32_t floor, stapes_u32 *power) {
    plan *p = &plans[count == STAPES_BINS];
    stapes_u32 other[STAPES_BINS];
    if (!p->ready) make_plan(p, count);
    join(points, 16, p->passes[0], other, count / 4);
    transpose(other, count / 16, points);
    join(points, count / 4, p->passes[1], other, count / 4);
    join(other, count / 16, p->passes[2], points, count / 4);
    untangle(points, count, p->untangling, floor, power);
}

#endif
