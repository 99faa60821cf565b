/* Prints a model's processor time for one step, frontend and network apart, with each kernel set:
 *
 *     speed MODEL.stapes AUDIO.raw      (16 kHz mono int16) */
#include "files.h"

#include <time.h>

#define ROUNDS 40

static double seconds(void) { return (double)clock() / CLOCKS_PER_SEC; }

/* Seconds to push all the samples, `block` at a time. Without a scorer, only to the frontend. */
static double time_pass(stapes_frontend *frontend, stapes_scorer *scorer, const int16_t *samples,
                        size_t count, size_t block) {
    double start = seconds();
    for (size_t at = 0; at < count;) {
        size_t length = count - at < block ? count - at : block;
        const int8_t *features;
        if (scorer) stapes_scorer_push(scorer, samples + at, length, NULL), at += length;
        else at += stapes_frontend_push(frontend, samples + at, length, &features);
    }
    return seconds() - start;
}

static void report(const stapes_model *model, const int16_t *samples, size_t count) {
    size_t step = model->frontend.step_samples;
    size_t front_size = stapes_frontend_size(&model->frontend), size = stapes_scorer_size(model);
    double best[3] = {1e9, 1e9, 1e9}, unit = 1e6 / (double)(count / step);
    stapes_frontend *frontend;
    stapes_scorer *scorer;

    CHECK(!stapes_frontend_init(&frontend, malloc(front_size), front_size, &model->frontend,
                                model->kernels));
    CHECK(!stapes_scorer_init(&scorer, malloc(size), size, model));
    for (int round = 0; round < 3 * ROUNDS; round++) {
        int pass = round % 3;
        double took =
            time_pass(frontend, pass ? scorer : NULL, samples, count, pass == 1 ? step : count);
        if (took < best[pass]) best[pass] = took;
    }
    printf("%-8s us a step: frontend %.2f, network %.2f step by step and %.2f in one push\n",
           model->kernels ? "vector" : "portable", unit * best[0], unit * (best[1] - best[0]),
           unit * (best[2] - best[0]));
    free(frontend), free(scorer);
}

int main(int argc, char **argv) {
    file bytes, audio;
    stapes_model model;
    CHECK(argc == 3);
    bytes = read_file(argv[1]);
    audio = read_file(argv[2]);
    CHECK(stapes_model_load(&model, bytes.data, bytes.size) == STAPES_OK);
    report(&model, audio.data, audio.size / 2);
    model.kernels = STAPES_KERNELS_PORTABLE;
    report(&model, audio.data, audio.size / 2);
    free(bytes.data), free(audio.data);
    return 0;
}
