/* Prints a model's processor time for one step, frontend and network apart, with each kernel set:
 *
 *     speed MODEL.stapes AUDIO.raw      (16 kHz mono int16) */
#include "files.h"

#include <time.h>

#define ROUNDS 40

static double seconds(void) { return (double)clock() / CLOCKS_PER_SEC; }

static void report(const stapes_model *model, const int16_t *samples, size_t count) {
    size_t steps = count / model->frontend.step_samples;
    size_t front_size = stapes_frontend_size(&model->frontend), size = stapes_scorer_size(model);
    void *front_memory = malloc(front_size), *memory = malloc(size);
    uint16_t *probabilities = malloc((steps + 1) * sizeof *probabilities);
    double best_front = 1e9, best_whole = 1e9;
    stapes_frontend *frontend;
    stapes_scorer *scorer;

    CHECK(!stapes_frontend_init(&frontend, front_memory, front_size, &model->frontend,
                                model->kernels));
    CHECK(!stapes_scorer_init(&scorer, memory, size, model));
    for (int round = 0; round < ROUNDS; round++) {
        double start = seconds(), middle, end;
        const int8_t *features;
        for (size_t at = 0; at < count;)
            at += stapes_frontend_push(frontend, samples + at, count - at, &features);
        middle = seconds();
        stapes_scorer_push(scorer, samples, count, probabilities);
        end = seconds();
        if (middle - start < best_front) best_front = middle - start;
        if (end - middle < best_whole) best_whole = end - middle;
    }
    printf("%-8s %7.2f us a step: frontend %.2f, network %.2f\n",
           model->kernels ? "vector" : "portable", 1e6 * best_whole / (double)steps,
           1e6 * best_front / (double)steps, 1e6 * (best_whole - best_front) / (double)steps);
    free(front_memory), free(memory), free(probabilities);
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
