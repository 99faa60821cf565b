/* A libFuzzer target: the loader, inference on whatever it accepts, and the input stage, with the
 * portable kernels and the best ones held to the same bits. ../README.md says how to run it. */
#include "files.h"
#include "stapes_input.h"

#define MAX_MACS 400000 /* larger models are only loaded, to keep the rate up */
#define MAX_SAMPLES 16000
#define MAX_STEPS 6
#define MAX_RESAMPLED 2048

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

/* Writes the live probabilities, the settled ones and the second looks. All steps but the last come
 * in one push. */
static void score(const stapes_model *model, const int16_t *samples, size_t count, uint16_t *out) {
    size_t size = stapes_scorer_size(model), step = model->frontend.step_samples;
    uint16_t *settled = out + MAX_STEPS;
    stapes_scorer *scorer;
    CHECK(stapes_scorer_init(&scorer, dirty_memory(size), size, model) == STAPES_OK);
    stapes_scorer_ignore_below(scorer, samples[0] & 127); /* which may be refused */
    settled +=
        stapes_scorer_push_looks(scorer, samples, count - step, out, settled, settled + MAX_STEPS);
    settled += stapes_scorer_push_looks(scorer, samples + count - step, step,
                                        out + count / step - 1, settled, settled + MAX_STEPS);
    settled += stapes_scorer_unsettled_looks(scorer, settled, settled + MAX_STEPS);
    CHECK(settled == out + MAX_STEPS + count / step);
    free(scorer);
}

/* The audio is the input itself, round and round, at a level that it also picks. */
static void infer(stapes_model *model, const uint8_t *data, size_t size) {
    static int16_t samples[MAX_SAMPLES];
    size_t step = model->frontend.step_samples, count = step <= 640 ? MAX_STEPS * step : step;
    uint16_t best[3 * MAX_STEPS] = {0}, portable[3 * MAX_STEPS] = {0};
    for (size_t i = 0; i < count; i++)
        samples[i] = (int16_t)((int16_t)(data[2 * i % size] << 8 | data[(2 * i + 1) % size]) >>
                               data[12] % 16);
    score(model, samples, count, best);
    model->kernels = STAPES_KERNELS_PORTABLE;
    score(model, samples, count, portable);
    CHECK(memcmp(best, portable, sizeof best) == 0);
}

static size_t resample(const stapes_input_settings *settings, const void *frames, size_t count,
                       int16_t *out) {
    size_t size = stapes_input_size(settings), made = 0;
    stapes_input *input;
    CHECK(stapes_input_init(&input, dirty_memory(size), size, settings) == STAPES_OK);
    while (count > 0)
        made += stapes_input_push(input, &frames, &count, out + made, STAPES_INPUT_MIN_ROOM);
    made += stapes_input_flush(input, out + made);
    free(input);
    return made;
}

/* Eight bytes of settings, then frames. */
static void take_input(const uint8_t *bytes, size_t size) {
    static const size_t sample_bytes[] = {2, 4, 1, 1};
    static int16_t best[MAX_RESAMPLED], portable[MAX_RESAMPLED];
    stapes_input_settings settings =
        stapes_input_defaults((uint32_t)(bytes[0] | bytes[1] << 8) << bytes[2] % 5);
    size_t count, made;
    settings.encoding = bytes[3] % 5;
    settings.gain = (uint16_t)(bytes[4] | bytes[5] << 8);
    settings.channels = bytes[6] % 4;
    settings.channel = bytes[7] % 3;
    if (stapes_input_size(&settings) == 0) return;
    count = (size - 8) / (sample_bytes[settings.encoding] * settings.channels);
    if (count > 400) count = 400;
    made = resample(&settings, bytes + 8, count, best);
    CHECK(made == count * STAPES_SAMPLE_RATE / settings.sample_rate);
    settings.kernels = STAPES_KERNELS_PORTABLE;
    CHECK(resample(&settings, bytes + 8, count, portable) == made &&
          memcmp(best, portable, 2 * made) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    uint8_t *bytes = malloc(size);
    stapes_model model;
    if (size) memcpy(bytes, data, size);
    if (size >= 8 && memcmp(bytes, "STPS", 4) != 0) take_input(bytes, size);
    if (stapes_model_load(&model, bytes, size) != STAPES_OK && size >= 16) repair(bytes, size);
    if (stapes_model_load(&model, bytes, size) == STAPES_OK && model.macs_per_step <= MAX_MACS)
        infer(&model, data, size);
    free(bytes);
    return 0;
}
