/* Runs an exported detector over the host's audio, and records each step and event. */
#include "host.h"
#include "stapes_vad.h"

#define BLOCK_SAMPLES 256

static stapes_memory memory;
static int16_t block[BLOCK_SAMPLES];
static uint32_t frontend_ticks, network_ticks, total_ticks;

static void record_result(const stapes_result *result)
{
    if (result->stepped) {
        record(RECORD_STEP, result->probability, frontend_ticks, network_ticks, total_ticks);
        frontend_ticks = network_ticks = total_ticks = 0;
    }
    for (unsigned i = 0; i < result->event_count; i++)
        record(RECORD_EVENT, result->events[i].kind, (uint32_t)result->events[i].sample, 0, 0);
}

/* The linker's --wrap sends the engine's own calls through these two. */
size_t __real_stapes_frontend_push(stapes_frontend *, const int16_t *, size_t, const int8_t **);
int8_t __real_stapes_network_run(stapes_network *, const int8_t *);

size_t __wrap_stapes_frontend_push(stapes_frontend *frontend, const int16_t *samples, size_t count,
                                   const int8_t **features)
{
    uint32_t start = board_ticks();
    size_t used = __real_stapes_frontend_push(frontend, samples, count, features);
    frontend_ticks += ticks_since(start);
    return used;
}

int8_t __wrap_stapes_network_run(stapes_network *network, const int8_t *features)
{
    uint32_t start = board_ticks();
    int8_t logit = __real_stapes_network_run(network, features);
    network_ticks += ticks_since(start);
    return logit;
}

void harness_main(void)
{
    stapes_detector *detector;
    stapes_result result;

    begin();
    if (stapes_start(&detector, &memory) != STAPES_OK) harness_fault();
    for (size_t count; (count = read_audio(block, sizeof block) / sizeof *block) > 0;) {
        for (size_t done = 0; done < count;) {
            uint32_t start = board_ticks();
            done += stapes_detector_push(detector, block + done, count - done, &result);
            total_ticks += ticks_since(start);
            record_result(&result);
        }
    }
    stapes_detector_flush(detector, &result);
    record_result(&result);
    finish(sizeof memory);
}
