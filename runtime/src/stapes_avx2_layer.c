/* The layer kernels in AVX2. A vector holds the totals of eight channels, and a block is up to
 * sixteen. `vectors` is always a constant, so that totals stay in registers. */
#include "stapes_avx2.h"
#include "stapes_layer.h"

#if STAPES_AVX2

/* What a block of channels needs at both ends of its sums. */
typedef struct {
    __m256i bias[2], multipliers[2], shifts[2], offset;
    size_t channels; /* that the layer has from the block's first on */
} block;

STAPES_AVX2_HELPER block open_block(const stapes_layer *layer, size_t c, int vectors) {
    block b;
    for (int v = 0; v < 2; v++) {
        size_t first = v < vectors ? c + 8 * (size_t)v : c;
        b.bias[v] = load256(layer->bias + first);
        b.multipliers[v] = _mm256_cvtepu8_epi32(load64(layer->scales + first));
        b.shifts[v] = _mm256_cvtepu8_epi32(load64(layer->scales + layer->width + first));
    }
    b.offset = _mm256_set1_epi16((int16_t)(2 * layer->zero_point + 1));
    b.channels = layer->width - c;
    return b;
}

/* stapes_requantize() as far as twice the code. */
STAPES_AVX2_HELPER __m256i scale(const block *b, int v, __m256i total) {
    __m256i product = add32(_mm256_mullo_epi32(add32(total, b->bias[v]), b->multipliers[v]),
                            _mm256_set1_epi32(128));
    __m256i twice = _mm256_and_si256(_mm256_srai_epi32(product, 7), _mm256_set1_epi32(~1));
    return _mm256_srav_epi32(add32(twice, _mm256_srai_epi32(product, 31)), b->shifts[v]);
}

STAPES_AVX2_HELPER void finish(const block *b, int vectors, const __m256i *totals, int8_t *output) {
    __m256i low = scale(b, 0, totals[0]), high = vectors > 1 ? scale(b, 1, totals[1]) : low;
    __m256i codes =
        _mm256_srai_epi16(_mm256_adds_epi16(_mm256_packs_epi32(low, high), b->offset), 1);
    __m128i bytes = _mm_shuffle_epi32(
        _mm_packs_epi16(_mm256_castsi256_si128(codes), _mm256_extracti128_si256(codes, 1)), 0xD8);
    stapes_i32 *words = (stapes_i32 *)(void *)output;
    if (vectors > 1 && b->channels >= 16) {
        store128(output, bytes);
    } else if (b->channels >= 8) {
        _mm_storel_epi64((void *)output, bytes);
        if (vectors > 1) words[2] = _mm_extract_epi32(bytes, 2);
    } else {
        words[0] = _mm_cvtsi128_si32(bytes);
    }
}

STAPES_AVX2_HELPER __m256i widen(const int8_t *bytes) {
    return _mm256_cvtepi8_epi16(load128(bytes));
}

/* The products of sixteen bytes with sixteen others. Two still fit 16 bits if no weight is -128. */
STAPES_AVX2_HELPER __m256i products(const int8_t *weights, const int8_t *input) {
    return _mm256_mullo_epi16(widen(weights), widen(input));
}

/* Sixteen sums, kept as the even channels' and the odd ones', which needs no shuffle. */
typedef struct {
    __m256i even, odd;
} sums;

STAPES_AVX2_HELPER sums add_products(sums s, __m256i sixteen) {
    s.even = add32(s.even, madd(sixteen, _mm256_set1_epi32(1)));
    s.odd = add32(s.odd, _mm256_srai_epi32(sixteen, 16));
    return s;
}

STAPES_AVX2_HELPER void in_order(sums s, __m256i *totals) {
    __m256i low = _mm256_unpacklo_epi32(s.even, s.odd), high = _mm256_unpackhi_epi32(s.even, s.odd);
    totals[0] = _mm256_inserti128_si256(low, _mm256_castsi256_si128(high), 1);
    totals[1] = _mm256_permute2x128_si256(low, high, 0x31);
}

STAPES_AVX2_HELPER void depthwise_block(const stapes_layer *layer, size_t c, int vectors,
                                        const int8_t *arena, const uint32_t *offsets, size_t taps,
                                        int8_t *output, size_t frames) {
    const block b = open_block(layer, c, vectors);
    const size_t width = layer->width;
    for (size_t at = c; at < frames * width; at += width) {
        const int8_t *weights = layer->weights + c, *input = arena + at;
        sums s = {_mm256_setzero_si256(), _mm256_setzero_si256()};
        __m256i totals[2];
        size_t tap = 0;
        for (; tap + 2 <= taps; tap += 2, weights += 2 * width)
            s = add_products(s,
                             _mm256_add_epi16(products(weights, input + offsets[tap]),
                                              products(weights + width, input + offsets[tap + 1])));
        if (tap < taps) s = add_products(s, products(weights, input + offsets[tap]));
        in_order(s, totals);
        finish(&b, vectors, totals, output + at);
    }
}

STAPES_AVX2_HELPER void depthwise_frames(const stapes_layer *shared, const int8_t *arena,
                                         const uint32_t *offsets, uint32_t taps, int8_t *output,
                                         size_t frames) {
    const stapes_layer layer = *shared; /* a store to `output` could otherwise change it */
    size_t c = 0;
    for (; c + 8 < layer.width; c += 16)
        depthwise_block(&layer, c, 2, arena, offsets, taps, output, frames);
    if (c < layer.width) depthwise_block(&layer, c, 1, arena, offsets, taps, output, frames);
}

/* Four inputs times eight channels' weights. The multiply takes one unsigned operand, so the
 * inputs' signs move to the weights. It cannot saturate, as no weight is -128. */
STAPES_AVX2_HELPER __m256i add_group(__m256i total, __m256i inputs, const int8_t *weights) {
    __m256i pairs =
        _mm256_maddubs_epi16(_mm256_abs_epi8(inputs), _mm256_sign_epi8(load256(weights), inputs));
    return add32(total, madd(pairs, _mm256_set1_epi16(1)));
}

STAPES_AVX2_HELPER const int8_t *accumulate(__m256i *totals, int vectors, const int8_t *weights,
                                            size_t stride, const int8_t *input, size_t count) {
    for (size_t i = 0; i < count; i += 4, weights += stride) {
        __m256i inputs = _mm256_set1_epi32(*(const stapes_i32 *)(const void *)(input + i));
        totals[0] = add_group(totals[0], inputs, weights);
        if (vectors > 1) totals[1] = add_group(totals[1], inputs, weights + 32);
        if (vectors > 2) totals[2] = add_group(totals[2], inputs, weights + 64);
        if (vectors > 3) totals[3] = add_group(totals[3], inputs, weights + 96);
        if (vectors > 4) totals[4] = add_group(totals[4], inputs, weights + 128);
        if (vectors > 5) totals[5] = add_group(totals[5], inputs, weights + 160);
    }
    return weights;
}

STAPES_AVX2_HELPER void begin(const stapes_layer *layer, size_t c, const int8_t *skip,
                              __m256i *totals) {
    __m256i added = layer->added ? products(layer->added + c, skip + c) : _mm256_setzero_si256();
    totals[0] = _mm256_cvtepi16_epi32(_mm256_castsi256_si128(added));
    totals[1] = _mm256_cvtepi16_epi32(_mm256_extracti128_si256(added, 1));
}

/* One, two or three blocks at once, which share the work on their inputs. */
STAPES_AVX2_HELPER size_t pointwise_blocks(const stapes_layer *layer, size_t c, int vectors,
                                           const int8_t *input, const int8_t *skip, int8_t *output,
                                           size_t frames) {
    const size_t width = layer->width, skip_width = layer->added ? width : layer->skip_width;
    const block first = open_block(layer, c, vectors);
    const block second = vectors > 2 ? open_block(layer, c + 16, 2) : first;
    const block third = vectors > 4 ? open_block(layer, c + 32, 2) : first;
    for (; frames--; input += layer->input_width, skip += skip_width, output += width) {
        const int8_t *weights = layer->weights + 4 * c;
        __m256i totals[6];
        begin(layer, c, skip, totals);
        if (vectors > 2) begin(layer, c + 16, skip, totals + 2);
        if (vectors > 4) begin(layer, c + 32, skip, totals + 4);
        weights = accumulate(totals, vectors, weights, 4 * width, input, layer->input_width);
        accumulate(totals, vectors, weights, 4 * width, skip, layer->skip_width);
        finish(&first, vectors, totals, output + c);
        if (vectors > 2) finish(&second, 2, totals + 2, output + c + 16);
        if (vectors > 4) finish(&third, 2, totals + 4, output + c + 32);
    }
    return 8 * (size_t)vectors;
}

STAPES_AVX2_HELPER void pointwise_frames(const stapes_layer *shared, const int8_t *input,
                                         const int8_t *skip, int8_t *output, size_t frames) {
    const stapes_layer layer = *shared;
    for (size_t c = 0; c < layer.width;) {
        size_t left = layer.width - c;
        if (left > 40) c += pointwise_blocks(&layer, c, 6, input, skip, output, frames);
        else if (left > 24) c += pointwise_blocks(&layer, c, 4, input, skip, output, frames);
        else if (left > 8) c += pointwise_blocks(&layer, c, 2, input, skip, output, frames);
        else c += pointwise_blocks(&layer, c, 1, input, skip, output, frames);
    }
}

STAPES_AVX2_KERNEL void pointwise(const stapes_layer *layer, const int8_t *input,
                                  const int8_t *skip, int8_t *output) {
    pointwise_frames(layer, input, skip, output, 1);
}

STAPES_AVX2_KERNEL void depthwise(const stapes_layer *layer, const int8_t *arena,
                                  const uint32_t *offsets, uint32_t taps, int8_t *output) {
    depthwise_frames(layer, arena, offsets, taps, output, 1);
}

STAPES_AVX2_KERNEL void pointwise_many(const stapes_layer *layer, const int8_t *input,
                                       const int8_t *skip, int8_t *output, size_t frames) {
    pointwise_frames(layer, input, skip, output, frames);
}

STAPES_AVX2_KERNEL void depthwise_many(const stapes_layer *layer, const int8_t *arena,
                                       const uint32_t *offsets, uint32_t taps, int8_t *output,
                                       size_t frames) {
    depthwise_frames(layer, arena, offsets, taps, output, frames);
}

const stapes_layer_kernels stapes_avx2_layers = {pointwise, depthwise};
const stapes_batch_kernels stapes_avx2_batches = {pointwise_many, depthwise_many};

#endif
