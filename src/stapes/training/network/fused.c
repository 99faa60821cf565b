/* One block of a streaming network in training, forward and backward:
 *
 *     y = relu(batch_norm(mix * depthwise(x)) + x)
 *
 * A block with no taps is the adapter, which has neither the depthwise step nor the skip.
 * Tensors are (batch, channels, padded). `padded` is a multiple of TILE, and `valid` is 0 in the
 * padding. One scene is worked on at a time, so that its rows stay in the processor's cache.
 */

#include <math.h>
#include <string.h>

#if defined(__AVX512F__)
#define LANES 16
#define WIDE 4
#elif defined(__AVX__)
#define LANES 8
#define WIDE 2
#else
#define LANES 4
#define WIDE 2
#endif
#define TALL 4
#define TILE (WIDE * LANES)

typedef float Vector __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef int Flags __attribute__((vector_size(4 * LANES)));

#define AT(pointer) (*(Vector *)(pointer))
#define EACH(index, count) for (long index = 0; index < (count); index++)
#define TIMES(t, step) for (long t = 0; t < block->padded; t += (step))

typedef struct {
    long batch, inputs, outputs, frames, padded, taps, dilation, now;
    float epsilon;
    const float *valid, *kernel, *mix, *gain, *offset, *x;
    float *mean, *variance, *mixed, *y, *scratch;
} Block;

typedef struct {
    const float *y;
    float *x, *kernel, *mix, *gain, *offset;
} Gradients;

/* Scratch rows are a cache line longer than a power of two, or they would evict one another. */
static long stride(const Block *block) { return block->padded + 16; }

static long reach(const Block *block) { return (block->taps * block->dilation + 15) / 16 * 16; }

static long capped(long index, long count) { return index < count ? index : count - 1; }

static Vector where_positive(Vector test, Vector values) {
    return (Vector)((Flags)values & (test > 0));
}

static float total(Vector values) {
    float sum = 0;
    EACH(lane, LANES) sum += values[lane];
    return sum;
}

/* The scratch area: a row with zeros on both sides, three matrices, and the sums of products. */
static float *line(const Block *block) { return block->scratch + reach(block); }

static long matrix_start(const Block *block, long number) {
    long rows = block->inputs > block->outputs ? block->inputs : block->outputs;
    return 2 * reach(block) + block->padded + number * rows * stride(block);
}

static float *matrix(const Block *block, long number) {
    return block->scratch + matrix_start(block, number);
}

long scratch_floats(const Block *block) {
    return matrix_start(block, 3) + (block->outputs + block->taps) * block->inputs * LANES;
}

/* Filter line() with one channel's taps. A direction of -1 gives the transpose. */
static void filter(const Block *block, long channel, long direction, float *out) {
    const float *taps = block->kernel + channel * block->taps, *in = line(block);
    TIMES(t, TILE) {
        Vector sums[WIDE] = {0};
        EACH(tap, block->taps) {
            const float *from = in + t + direction * (tap - block->now) * block->dilation;
            EACH(w, WIDE) sums[w] += taps[tap] * AT(from + w * LANES);
        }
        EACH(w, WIDE) AT(out + t + w * LANES) = sums[w];
    }
}

static void depthwise(const Block *block, const float *x, float *out) {
    EACH(c, block->inputs) {
        float *row = out + c * stride(block);
        memcpy(block->taps ? line(block) : row, x + c * block->padded, 4 * block->padded);
        if (block->taps) filter(block, c, 1, row);
    }
}

/* out = mix * in, or mix's transpose * in. Rows past the last repeat it. */
static void multiply(const Block *block, int transposed, const float *in, float *out) {
    long rows = transposed ? block->inputs : block->outputs;
    long depth = transposed ? block->outputs : block->inputs;
    long down = transposed ? 1 : block->inputs, across = transposed ? block->inputs : 1;
    long step = stride(block);
    TIMES(t, TILE) for (long first = 0; first < rows; first += TALL) {
        Vector sums[TALL][WIDE] = {0};
        EACH(k, depth) EACH(r, TALL) {
            float weight = block->mix[capped(first + r, rows) * down + k * across];
            EACH(w, WIDE) sums[r][w] += weight * AT(in + k * step + t + w * LANES);
        }
        EACH(r, TALL) EACH(w, WIDE) {
            AT(out + capped(first + r, rows) * step + t + w * LANES) = sums[r][w];
        }
    }
}

/* sums[o][i] += left[o] * right[i], with the lanes kept apart. */
static void correlate(const Block *block, const float *left, const float *right, float *sums) {
    long step = stride(block), outputs = block->outputs, inputs = block->inputs;
    for (long o = 0; o < outputs; o += TALL)
        for (long i = 0; i < inputs; i += WIDE) {
            Vector part[TALL][WIDE] = {0};
            TIMES(t, LANES) EACH(r, TALL) EACH(w, WIDE) {
                part[r][w] += AT(left + capped(o + r, outputs) * step + t) *
                              AT(right + capped(i + w, inputs) * step + t);
            }
            EACH(r, TALL) EACH(w, WIDE) if (o + r < outputs && i + w < inputs) {
                AT(sums + ((o + r) * inputs + i + w) * LANES) += part[r][w];
            }
        }
}

static float spread(const Block *block, long channel) {
    return sqrtf(block->variance[channel] + block->epsilon);
}

/* With `measure`, mean and variance are outputs: the batch's own. Otherwise they are inputs. */
void forward(const Block *block, int measure) {
    long padded = block->padded, outputs = block->outputs, count = block->batch * block->frames;
    double sums[outputs], squares[outputs];
    EACH(o, outputs) sums[o] = squares[o] = 0;
    EACH(b, block->batch) {
        depthwise(block, block->x + b * block->inputs * padded, matrix(block, 0));
        multiply(block, 0, matrix(block, 0), matrix(block, 1));
        EACH(o, outputs) {
            const float *from = matrix(block, 1) + o * stride(block);
            float *to = block->mixed + (b * outputs + o) * padded;
            Vector sum = {0}, square = {0};
            TIMES(t, LANES) {
                Vector value = AT(to + t) = AT(from + t) * AT(block->valid + t);
                sum += value, square += value * value;
            }
            sums[o] += total(sum), squares[o] += total(square);
        }
    }
    if (measure) EACH(o, outputs) {
            double mean = sums[o] / count;
            block->mean[o] = mean, block->variance[o] = fmax(squares[o] / count - mean * mean, 0);
        }
    EACH(b, block->batch) EACH(o, outputs) {
        long row = (b * outputs + o) * padded;
        float scale = block->gain[o] / spread(block, o);
        float shift = block->offset[o] - scale * block->mean[o];
        const float *mixed = block->mixed + row, *skip = block->taps ? block->x + row : 0;
        const float *valid = block->valid;
        float *y = block->y + row;
        TIMES(t, LANES) {
            Vector value = AT(mixed + t) * scale + shift;
            if (skip) value += AT(skip + t);
            AT(y + t) = where_positive(value, value) * AT(valid + t);
        }
    }
}

static void norm_gradients(const Block *block, const Gradients *to) {
    EACH(o, block->outputs) to->offset[o] = to->gain[o] = 0;
    EACH(b, block->batch) EACH(o, block->outputs) {
        long row = (b * block->outputs + o) * block->padded;
        Vector sum = {0}, product = {0};
        TIMES(t, LANES) {
            Vector passed = where_positive(AT(block->y + row + t), AT(to->y + row + t));
            sum += passed, product += passed * (AT(block->mixed + row + t) - block->mean[o]);
        }
        to->offset[o] += total(sum), to->gain[o] += total(product) / spread(block, o);
    }
}

/* The gradient of scene b before batch norm, and the skip's share of its input's. */
static void through_norm(const Block *block, const Gradients *to, long b, float *out) {
    long padded = block->padded, count = block->batch * block->frames;
    EACH(o, block->outputs) {
        long row = (b * block->outputs + o) * padded;
        float scale = block->gain[o] / spread(block, o);
        float slope = to->gain[o] / spread(block, o) / count;
        float level = to->offset[o] / count - slope * block->mean[o];
        const float *y = block->y + row, *above = to->y + row, *mixed = block->mixed + row;
        const float *valid = block->valid;
        float *skip = block->taps ? to->x + row : 0, *result = out + o * stride(block);
        for (long t = 0; t < padded; t += LANES) {
            Vector passed = where_positive(AT(y + t), AT(above + t));
            AT(result + t) = (passed - level - slope * AT(mixed + t)) * scale * AT(valid + t);
            if (skip) AT(skip + t) = passed;
        }
    }
}

static void through_depthwise(const Block *block, const Gradients *to, long b, float *tap_sums) {
    long padded = block->padded;
    float *spare = matrix(block, 0);
    EACH(c, block->inputs) {
        const float *x = block->x + (b * block->inputs + c) * padded;
        float *below = to->x + (b * block->inputs + c) * padded;
        memcpy(line(block), matrix(block, 2) + c * stride(block), 4 * padded);
        filter(block, c, -1, spare);
        for (long t = 0; t < padded; t += LANES) AT(below + t) += AT(spare + t);
        EACH(tap, block->taps) {
            const float *above = line(block) - (tap - block->now) * block->dilation;
            Vector sums[WIDE] = {0};
            TIMES(t, TILE)
            EACH(w, WIDE) sums[w] += AT(x + t + w * LANES) * AT(above + t + w * LANES);
            EACH(w, WIDE) AT(tap_sums + (c * block->taps + tap) * LANES) += sums[w];
        }
    }
}

/* After forward() with `measure`. The adapter's input gets no gradient. */
void backward(const Block *block, const Gradients *to) {
    long weights = block->outputs * block->inputs, taps = block->inputs * block->taps;
    float *mix_sums = matrix(block, 3), *tap_sums = mix_sums + weights * LANES;
    norm_gradients(block, to);
    EACH(b, block->batch) {
        depthwise(block, block->x + b * block->inputs * block->padded, matrix(block, 0));
        through_norm(block, to, b, matrix(block, 1));
        correlate(block, matrix(block, 1), matrix(block, 0), mix_sums);
        if (block->taps) {
            multiply(block, 1, matrix(block, 1), matrix(block, 2));
            through_depthwise(block, to, b, tap_sums);
        }
    }
    EACH(i, weights) to->mix[i] = total(AT(mix_sums + i * LANES));
    EACH(i, taps) to->kernel[i] = total(AT(tap_sums + i * LANES));
}
