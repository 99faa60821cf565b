/* Runs an exported detector over the host's audio.raw, and writes what happened to records.bin.
 *
 * A record is five 32-bit words: a tag and four values. The harness neither divides nor calls the C
 * library, so every helper in the binary is there for the detector.
 */
#include "board.h"
#include "stapes_vad.h"

enum { RECORD_STEP, RECORD_EVENT, RECORD_SUMMARY };
enum { SYS_OPEN = 1, SYS_WRITE = 5, SYS_READ = 6, SYS_EXIT = 0x18 };
enum { MODE_READ = 1, MODE_WRITE = 5 };
enum { EXIT_DONE = 0x20026, EXIT_FAULT = 0x20023 };

#define STACK_PAINT 0xC5A3E917u
#define BLOCK_SAMPLES 256

extern const uint8_t detector_start[], detector_end[];
extern uint32_t stack_bottom[];

static stapes_memory memory;
static int16_t block[BLOCK_SAMPLES];
static int32_t output;
static uint32_t frontend_ticks, network_ticks, total_ticks;

void harness_fault(void) { board_semihost(SYS_EXIT, (const void *)EXIT_FAULT); }

static int32_t host_call(uint32_t operation, uintptr_t first, uintptr_t second, uintptr_t third)
{
    const uintptr_t arguments[] = {first, second, third};
    return board_semihost(operation, arguments);
}

#define OPEN(name, mode) host_call(SYS_OPEN, (uintptr_t)(name), mode, sizeof(name) - 1)

static size_t read_block(int32_t input)
{
    size_t missing = (size_t)host_call(SYS_READ, input, (uintptr_t)block, sizeof block);
    return (sizeof block - missing) / sizeof *block;
}

static void record(uint32_t tag, uint32_t a, uint32_t b, uint32_t c, uint32_t d)
{
    const uint32_t words[] = {tag, a, b, c, d};
    host_call(SYS_WRITE, output, (uintptr_t)words, sizeof words);
}

static void record_result(const stapes_result *result)
{
    if (result->stepped) {
        record(RECORD_STEP, result->probability, frontend_ticks, network_ticks, total_ticks);
        frontend_ticks = network_ticks = total_ticks = 0;
    }
    for (unsigned i = 0; i < result->event_count; i++)
        record(RECORD_EVENT, result->events[i].kind, (uint32_t)result->events[i].sample, 0, 0);
}

static uint32_t ticks_since(uint32_t start) { return (board_ticks() - start) & BOARD_TICK_MASK; }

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
    uint32_t *const stack_start = board_stack_pointer();
    volatile uint32_t *word;
    stapes_detector *detector;
    stapes_result result;
    int32_t input;
    uint32_t start, spin_ticks;

    for (word = stack_bottom; word < stack_start; word++) *word = STACK_PAINT;
    input = OPEN("audio.raw", MODE_READ);
    output = OPEN("records.bin", MODE_WRITE);
    if (input < 0 || output < 0 || stapes_start(&detector, &memory) != STAPES_OK) harness_fault();

    start = board_ticks();
    board_spin(SPIN_INSTRUCTIONS / 2);
    spin_ticks = ticks_since(start);

    for (size_t count; (count = read_block(input)) > 0;) {
        for (size_t done = 0; done < count;) {
            start = board_ticks();
            done += stapes_detector_push(detector, block + done, count - done, &result);
            total_ticks += ticks_since(start);
            record_result(&result);
        }
    }
    stapes_detector_flush(detector, &result);
    record_result(&result);

    for (word = stack_bottom; *word == STACK_PAINT; word++) continue;
    if (word == stack_bottom) harness_fault();
    record(RECORD_SUMMARY, (uintptr_t)detector_end - (uintptr_t)detector_start, sizeof memory,
           (uintptr_t)stack_start - (uintptr_t)word, spin_ticks);
    board_semihost(SYS_EXIT, (const void *)EXIT_DONE);
}
