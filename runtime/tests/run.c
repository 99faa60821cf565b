/* Scores audio in blocks of uneven length, for comparison with the NumPy reference:
 *
 *     run best|portable MODEL.stapes AUDIO.raw FEATURES.out LIVE.out SETTLED.out
 *
 * It prints the number of the kernels that ran. */
#include "files.h"

static size_t block_length(uint32_t *seed, size_t left) {
    size_t length = next_random(seed) % (next_random(seed) % 2 ? 8 : 1500);
    if (next_random(seed) % 16 == 0) length = next_random(seed) % 40000;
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

static void write_probabilities(const stapes_model *model, file audio, FILE *live_out,
                                FILE *settled_out) {
    size_t size = stapes_scorer_size(model), count = audio.size / 2, made;
    size_t step = model->frontend.step_samples;
    uint16_t live[256], settled[256];
    stapes_scorer *scorer;
    uint32_t seed = 2;
    CHECK(!stapes_scorer_init(&scorer, dirty_memory(size), size, model));
    for (size_t at = 0; at < count;) {
        size_t length = block_length(&seed, count - at);
        size_t steps = (stapes_scorer_pending(scorer) + length) / step;
        made =
            stapes_scorer_push_settled(scorer, (int16_t *)audio.data + at, length, live, settled);
        CHECK(fwrite(live, 2, steps, live_out) == steps);
        CHECK(fwrite(settled, 2, made, settled_out) == made);
        at += length;
    }
    made = stapes_scorer_unsettled(scorer, settled);
    CHECK(fwrite(settled, 2, made, settled_out) == made);
    free(scorer);
}

int main(int argc, char **argv) {
    file bytes, audio;
    stapes_model model;
    FILE *features, *probabilities, *settled;
    CHECK(argc == 7);
    bytes = read_file(argv[2]);
    audio = read_file(argv[3]);
    CHECK((features = fopen(argv[4], "wb")) && (probabilities = fopen(argv[5], "wb")));
    CHECK((settled = fopen(argv[6], "wb")));
    CHECK(stapes_model_load(&model, bytes.data, bytes.size) == STAPES_OK);
    if (strcmp(argv[1], "portable") == 0) model.kernels = STAPES_KERNELS_PORTABLE;
    write_features(&model, audio, features);
    write_probabilities(&model, audio, probabilities, settled);
    printf("%d\n", (int)model.kernels);
    free(bytes.data), free(audio.data);
    return fclose(features) || fclose(probabilities) || fclose(settled);
}
