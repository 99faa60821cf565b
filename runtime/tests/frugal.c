/* Writes the frugal frontend's features, for comparison with the NumPy reference:
 *
 *     frugal best|portable BANDS 16000|8000 AUDIO.raw FEATURES.out
 *
 * It prints the number of the kernels that ran. */
#include "files.h"

#include "../src/stapes_frontend.h"

/* Pushes a copy of the block, so that a sanitizer sees any read on either side of it. */
static size_t push(stapes_frontend *frontend, const int16_t *samples, size_t count, FILE *out) {
    size_t bytes = stapes_frontend_features(&frontend->settings);
    int16_t *copy = memcpy(malloc(2 * count), samples, 2 * count);
    const int8_t *features;
    size_t used = stapes_frontend_push(frontend, copy, count, &features);
    if (features && out) CHECK(fwrite(features, 1, bytes, out) == bytes);
    free(copy);
    return used;
}

int main(int argc, char **argv) {
    static const int16_t other_audio[77] = {-32768, 32767, 32767, -32768, [76] = 32767};
    stapes_frontend_settings settings = {STAPES_FRUGAL, 0, 512, 512};
    stapes_kernels kernels = stapes_best_kernels();
    stapes_frontend *frontend;
    uint32_t seed = 1;
    size_t size;
    file audio;
    FILE *out;
    CHECK(argc == 6 && (out = fopen(argv[5], "wb")));
    if (strcmp(argv[1], "portable") == 0) kernels = STAPES_KERNELS_PORTABLE;
    settings.bands = (uint16_t)atoi(argv[2]);
    audio = read_file(argv[4]);
    size = stapes_frontend_size(&settings);
    CHECK(!stapes_frontend_init(&frontend, dirty_memory(size), size, &settings, kernels));
    if (atoi(argv[3]) == 8000) CHECK(!stapes_frontend_take_8khz(frontend));

    /* Neither whole steps before a reset, nor part of one before a gap, may leave a trace. */
    for (int i = 0; i < 20; i++) push(frontend, other_audio, 77, NULL);
    stapes_frontend_reset(frontend);
    push(frontend, other_audio, 77, NULL);
    stapes_frontend_drop(frontend);

    for (size_t at = 0, count = audio.size / 2; at < count;) {
        size_t length = 1 + next_random(&seed) % (next_random(&seed) % 4 ? 48 : 1500);
        at += push(frontend, (int16_t *)audio.data + at, length < count - at ? length : count - at,
                   out);
    }
    printf("%d\n", (int)kernels);
    free(frontend), free(audio.data);
    return fclose(out);
}
