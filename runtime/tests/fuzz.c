/* A libFuzzer target: the loader, then inference on whatever it accepts, with the portable kernels
 * and the best ones held to the same bits. docs/engine.md says how to run it. */
#include "files.h"

#define MAX_MACS 400000 /* larger models are only loaded, to keep the rate up */
#define MAX_SAMPLES 16000

static void put32(uint8_t *to, uint32_t value) { memcpy(to, &value, 4); }

/* Without a true size and checksum, almost no mutation would get past the envelope. */
static void repair(uint8_t *bytes, size_t size) {
    uint32_t crc = 0xFFFFFFFFu;
    put32(bytes + 8, (uint32_t)size);
    for (size_t i = 0; i < size - 4; i++) {
        crc ^= bytes[i];
        for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1) * 0xEDB88320u;
    }
    put32(bytes + size - 4, ~crc);
}

static size_t score(const stapes_model *model, const int16_t *samples, size_t count,
                    uint16_t *out) {
    size_t size = stapes_scorer_size(model);
    stapes_scorer *scorer;
    CHECK(stapes_scorer_init(&scorer, dirty_memory(size), size, model) == STAPES_OK);
    count = stapes_scorer_push(scorer, samples, count, out);
    free(scorer);
    return count;
}

/* The audio is the input itself, round and round, at a level that it also picks. */
static void infer(stapes_model *model, const uint8_t *data, size_t size) {
    static int16_t samples[MAX_SAMPLES];
    size_t step = model->frontend.step_samples, count = step <= 640 ? 4 * step : step, steps;
    uint16_t best[4], portable[4];
    for (size_t i = 0; i < count; i++)
        samples[i] = (int16_t)((int16_t)(data[2 * i % size] << 8 | data[(2 * i + 1) % size]) >>
                               data[12] % 16);
    steps = score(model, samples, count, best);
    model->kernels = STAPES_KERNELS_PORTABLE;
    CHECK(score(model, samples, count, portable) == steps &&
          memcmp(best, portable, 2 * steps) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    uint8_t *bytes = malloc(size);
    stapes_model model;
    if (size) memcpy(bytes, data, size);
    if (stapes_model_load(&model, bytes, size) != STAPES_OK && size >= 16) repair(bytes, size);
    if (stapes_model_load(&model, bytes, size) == STAPES_OK && model.macs_per_step <= MAX_MACS)
        infer(&model, data, size);
    free(bytes);
    return 0;
}
