/* The layer kernels in AVX2. A vector holds the totals of eight channels. */
#include "stapes_avx2.h"
#include "stapes_layer.h"

#if STAPES_AVX2

/* The products of eight bytes with eight others. */
STAPES_AVX2_HELPER __m256i products(const int8_t *weights, const int8_t *input) {
    __m256i low_halves = _mm256_cvtepu16_epi32(_mm_cvtepi8_epi16(load64(weights)));
    return madd(low_halves, _mm256_cvtepi8_epi32(load64(input)));
}

/* Requantizes and stores the eight channels from `c`, or the last four. */
STAPES_AVX2_HELPER void finish(const stapes_layer *layer, size_t c, __m256i total, int8_t *output) {
    __m256i multiplier = _mm256_cvtepu8_epi32(load64(layer->scales + c));
    __m256i shift = _mm256_cvtepu8_epi32(load64(layer->scales + layer->width + c));
    __m256i product = add32(_mm256_mullo_epi32(total, multiplier), _mm256_set1_epi32(128));
    __m256i twice = _mm256_and_si256(_mm256_srai_epi32(product, 7), _mm256_set1_epi32(~1));
    __m256i code = _mm256_srav_epi32(add32(twice, _mm256_srai_epi32(product, 31)), shift);
    __m128i bytes =
        narrow(_mm256_srai_epi32(add32(code, _mm256_set1_epi32(2 * layer->zero_point + 1)), 1));
    bytes = _mm_packs_epi16(bytes, bytes);
    if (c + 8 <= layer->width) _mm_storel_epi64((void *)(output + c), bytes);
    else *(stapes_i32 *)(void *)(output + c) = _mm_cvtsi128_si32(bytes);
}

/* Four inputs times eight channels' weights. The multiply takes one unsigned operand, so the
 * inputs' signs move to the weights. It cannot saturate, as no weight is -128. */
STAPES_AVX2_HELPER __m256i add_group(__m256i total, __m256i inputs, const int8_t *weights) {
    __m256i pairs =
        _mm256_maddubs_epi16(_mm256_abs_epi8(inputs), _mm256_sign_epi8(load256(weights), inputs));
    return add32(total, madd(pairs, _mm256_set1_epi16(1)));
}

STAPES_AVX2_HELPER const int8_t *accumulate(__m256i totals[4], int vectors, const int8_t *weights,
                                            size_t stride, const int8_t *input, size_t count) {
    for (size_t i = 0; i < count; i += 4, weights += stride) {
        __m256i inputs = _mm256_set1_epi32(*(const stapes_i32 *)(const void *)(input + i));
        totals[0] = add_group(totals[0], inputs, weights);
        if (vectors > 1) totals[1] = add_group(totals[1], inputs, weights + 32);
        if (vectors > 2) totals[2] = add_group(totals[2], inputs, weights + 64);
        if (vectors > 3) totals[3] = add_group(totals[3], inputs, weights + 96);
    }
    return weights;
}

STAPES_AVX2_HELPER __m256i begin(const stapes_layer *layer, size_t c, const int8_t *skip) {
    __m256i total = load256(layer->bias + c);
    return layer->added ? add32(total, products(layer->added + c, skip + c)) : total;
}

/* `vectors` is a constant, so the totals stay in registers. */
STAPES_AVX2_HELPER void pointwise_block(const stapes_layer *layer, size_t c, int vectors,
                                        const int8_t *input, const int8_t *skip, int8_t *output) {
    size_t stride = 4 * (size_t)layer->width;
    const int8_t *weights = layer->weights + 4 * c;
    __m256i totals[4];
    totals[0] = totals[1] = totals[2] = totals[3] = begin(layer, c, skip);
    if (vectors > 1) totals[1] = begin(layer, c + 8, skip);
    if (vectors > 2) totals[2] = begin(layer, c + 16, skip);
    if (vectors > 3) totals[3] = begin(layer, c + 24, skip);
    weights = accumulate(totals, vectors, weights, stride, input, layer->input_width);
    accumulate(totals, vectors, weights, stride, skip, layer->skip_width);
    finish(layer, c, totals[0], output);
    if (vectors > 1) finish(layer, c + 8, totals[1], output);
    if (vectors > 2) finish(layer, c + 16, totals[2], output);
    if (vectors > 3) finish(layer, c + 24, totals[3], output);
}

STAPES_AVX2_KERNEL void pointwise(const stapes_layer *shared, const int8_t *input,
                                  const int8_t *skip, int8_t *output) {
    const stapes_layer layer = *shared; /* a store to `output` could otherwise change it */
    for (size_t c = 0; c < layer.width; c += 32) {
        size_t left = layer.width - c;
        if (left <= 8) pointwise_block(&layer, c, 1, input, skip, output);
        else if (left <= 16) pointwise_block(&layer, c, 2, input, skip, output);
        else if (left <= 24) pointwise_block(&layer, c, 3, input, skip, output);
        else pointwise_block(&layer, c, 4, input, skip, output);
    }
}

STAPES_AVX2_KERNEL void depthwise(const stapes_layer *shared, const int8_t *arena,
                                  const uint32_t *offsets, uint32_t taps, int8_t *output) {
    const stapes_layer layer = *shared;
    for (size_t c = 0; c < layer.width; c += 8) {
        const int8_t *weights = layer.weights + c;
        __m256i total = load256(layer.bias + c);
        for (uint32_t tap = 0; tap < taps; tap++, weights += layer.width)
            total = add32(total, products(weights, arena + offsets[tap] + c));
        finish(&layer, c, total, output);
    }
}

const stapes_layer_kernels stapes_avx2_layers = {pointwise, depthwise};

#endif
