/* Scores audio in blocks of uneven length, for comparison with the NumPy reference:
 *
 *     run best|portable MODEL.stapes AUDIO.raw FEATURES.out PROBABILITIES.out
 *
 * It prints the number of the kernels that ran. */
#include "files.h"

static size_t block_length(uint32_t *seed, size_t left) {
    size_t length = next_random(seed) % (next_random(seed) % 2 ? 8 : 1500);
    return length < left ? length : left;
}

static void write_features(const stapes_model *model, file audio, FILE *out) {
    const stapes_frontend_settings *settings = &model->frontend;
    size_t size = stapes_frontend_size(settings), count = audio.size / 2;
    size_t bytes = stapes_frontend_frames(settings) * stapes_frontend_features(settings);
    stapes_frontend *frontend;
    uint32_t seed = 1;
    CHECK(!stapes_frontend_init(&frontend, dirty_memory(size), size, settings, model->kernels));
    for (size_t at = 0; at < count;) {
        const int8_t *features;
        at += stapes_frontend_push(frontend, (int16_t *)audio.data + at,
                                   block_length(&seed, count - at), &features);
        if (features) CHECK(fwrite(features, 1, bytes, out) == bytes);
    }
    free(frontend);
}

static void write_probabilities(const stapes_model *model, file audio, FILE *out) {
    size_t size = stapes_detector_size(model), count = audio.size / 2;
    stapes_detector *detector;
    uint32_t seed = 2;
    CHECK(!stapes_detector_init(&detector, dirty_memory(size), size, model));
    for (size_t at = 0; at < count;) {
        stapes_result result;
        at += stapes_detector_push(detector, (int16_t *)audio.data + at,
                                   block_length(&seed, count - at), &result);
        if (result.stepped) CHECK(fwrite(&result.probability, 2, 1, out) == 1);
    }
    free(detector);
}

int main(int argc, char **argv) {
    file bytes, audio;
    stapes_model model;
    FILE *features, *probabilities;
    CHECK(argc == 6);
    bytes = read_file(argv[2]);
    audio = read_file(argv[3]);
    CHECK((features = fopen(argv[4], "wb")) && (probabilities = fopen(argv[5], "wb")));
    CHECK(stapes_model_load(&model, bytes.data, bytes.size) == STAPES_OK);
    if (strcmp(argv[1], "portable") == 0) model.kernels = STAPES_KERNELS_PORTABLE;
    write_features(&model, audio, features);
    write_probabilities(&model, audio, probabilities);
    printf("%d\n", (int)model.kernels);
    free(bytes.data), free(audio.data);
    return fclose(features) || fclose(probabilities);
}
